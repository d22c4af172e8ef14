#include "stacks/layout.h"

#include "base/array.h"

/* clang-format off */
static const struct jm_python_layout layouts[] = {
    {.minor = 9, .runtime_main_interpreter = 40, .interpreter_threads = 8,
     .thread_frame = 24, .cframe_frame = -1,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 104,
     .code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
     .line_format = JM_LINES_LNOTAB,
     .ascii_header = 48, .compact_header = 72},
    {.minor = 10, .runtime_main_interpreter = 40, .interpreter_threads = 8,
     .thread_frame = 24, .cframe_frame = -1,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
     .code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
     .line_format = JM_LINES_PAIRS,
     .ascii_header = 48, .compact_header = 72},
    {.minor = 11, .runtime_main_interpreter = 48, .interpreter_threads = 16,
     .thread_frame = 56, .cframe_frame = 8,
     .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 69,
     .code_first_line = 72, .code_file = 112, .code_name = 120, .code_lines = 136,
     .code_bytecode = 184, .line_format = JM_LINES_LOCATIONS,
     .ascii_header = 48, .compact_header = 72},
    {.minor = 12, .runtime_main_interpreter = 48, .interpreter_threads = 72,
     .thread_frame = 56, .cframe_frame = 0,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_first_line = 68, .code_file = 112, .code_name = 120, .code_lines = 136,
     .code_bytecode = 192, .line_format = JM_LINES_LOCATIONS,
     .ascii_header = 40, .compact_header = 56},
    {.minor = 13,
     .thread_frame = 72, .cframe_frame = -1,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_first_line = 68, .code_file = 112, .code_name = 120, .code_lines = 136,
     .code_bytecode = 200, .line_format = JM_LINES_LOCATIONS,
     .ascii_header = 40, .compact_header = 56},
    {.minor = 14,
     .thread_frame = 72, .cframe_frame = -1,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 74,
     .code_first_line = 68, .code_file = 112, .code_name = 120, .code_lines = 136,
     .code_bytecode = 208, .line_format = JM_LINES_LOCATIONS,
     .ascii_header = 40, .compact_header = 56},
};
/* clang-format on */

const struct jm_python_layout *jm_python_layout(int minor)
{
    for (size_t i = 0; i < JM_COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
