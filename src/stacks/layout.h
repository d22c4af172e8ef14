/*
 * Where each version of CPython keeps what a stack walk needs, in bytes, on a 64-bit machine. None
 * of it moves between patch releases. tests/e2e/stacks/ checks it against CPython's own headers.
 */
#ifndef JM_STACKS_LAYOUT_H
#define JM_STACKS_LAYOUT_H

#include <stddef.h>

/* The same in every version. */
enum {
    JM_PY_OBJECT_TYPE = 8,
    JM_PY_OBJECT_LENGTH = 16, /* of a str or bytes */
    JM_PY_BYTES_DATA = 32,
    JM_PY_STR_FLAGS = 32,
    JM_PY_THREAD_NEXT = 8,
    JM_PY_THREAD_INTERPRETER = 16,
    /* Enough of each struct to hold every field below. */

    JM_PY_FRAME_BYTES = 112,
    JM_PY_CODE_BYTES = 144
};

enum jm_line_format {
    JM_LINES_LNOTAB,   /* 3.9 */
    JM_LINES_PAIRS,    /* 3.10 */
    JM_LINES_LOCATIONS /* from 3.11 */
};

struct jm_python_layout {
    int minor;
    int cframe_frame; /* where thread_frame points to a struct that holds the frame; else -1 */
    /* 0 from 3.13, where the interpreter publishes these two itself. */
    size_t runtime_main_interpreter, interpreter_threads;
    size_t thread_frame;
    size_t frame_previous, frame_code, frame_instruction;
    size_t frame_owner; /* 0 before 3.11, where a frame is an object and has an instruction index */
    size_t code_first_line, code_file, code_name, code_lines, code_bytecode;
    size_t ascii_header, compact_header; /* of a str */
    enum jm_line_format line_format;
};

/* Of CPython 3.MINOR, or NULL. */
const struct jm_python_layout *jm_python_layout(int minor);

#define JM_PYTHON_VERSIONS "3.9 to 3.14"

#endif
