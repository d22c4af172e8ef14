#include "report/command_line.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/array.h"

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns;
}

static bool is_launcher(const char *argument)
{
    static const char *const names[] = {"torchrun",
                                        "torch.distributed.run",
                                        "torch.distributed.launch",
                                        "accelerate",
                                        "deepspeed",
                                        "horovodrun",
                                        "srun",
                                        "mpirun",
                                        "mpiexec",
                                        NULL};
    return matches_any(basename(argument), names);
}

static bool is_option(const char *argument)
{
    return argument[0] == '-' && argument[1] && !isdigit((unsigned char)argument[1]) &&
           argument[1] != '.';
}

static bool starts_script(const char *argument)
{
    static const char *const scripts[] = {"[!-]*.py", "[!-]*.sh", "-m", "--module", NULL};
    return matches_any(argument, scripts) || fnmatch("python*", basename(argument), 0) == 0;
}

struct jm_launcher_options jm_launcher_options_in(const struct jm_arguments *command)
{
    struct jm_launcher_options found = {0};
    const char *first = NULL;
    bool in_launcher = false;
    JM_FOR_EACH_ARGUMENT (argument, command) {
        if (is_launcher(argument)) {
            in_launcher = true;
        } else if (in_launcher && starts_script(argument)) {
            in_launcher = false;
            found = first ? (struct jm_launcher_options){first, argument} : found;
        } else if (in_launcher && !first && is_option(argument)) {
            first = argument;
        }
    }
    return found;
}

void jm_add_settings(struct jm_buffer *settings, const struct jm_arguments *command)
{
    static const char *const by_chance[] = {"--rdzv*", "--master[-_]*", "--main_process_*", NULL};
    struct jm_launcher_options launcher = jm_launcher_options_in(command);
    bool takes_value = false, is_left_out = false;
    JM_FOR_EACH_ARGUMENT (argument, command) {
        bool is_value = takes_value && !is_option(argument) && argument != launcher.end;
        if (!is_value)
            is_left_out =
                launcher.end && argument < launcher.end && matches_any(argument, by_chance);
        takes_value = (is_value || is_option(argument)) && !strchr(argument, '=');
        if (is_left_out || settings->failed)
            continue;
        if (is_value)
            settings->bytes[settings->length - 1] = ' ';
        jm_buffer_add(settings, argument, strlen(argument) + 1);
    }
}

bool jm_has_setting(const struct jm_buffer *settings, const char *setting)
{
    JM_FOR_EACH_SETTING(own, settings)
    if (strcmp(own, setting) == 0)
        return true;
    return false;
}
