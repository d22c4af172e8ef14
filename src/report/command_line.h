/* What matters in a command line: the script, and how it differs from those of other runs. */
#ifndef JM_REPORT_COMMAND_LINE_H
#define JM_REPORT_COMMAND_LINE_H

#include "base/buffer.h"
#include "model/record.h"

/* The options between a launcher, such as torchrun, and its script. Both are NULL without any. */
struct jm_launcher_options {
    const char *first, *end;
};
struct jm_launcher_options jm_launcher_options_in(const struct jm_arguments *command);

/*
 * Adds the arguments, each followed by a NUL, with an option and its values as one: "--lr 0.1". A
 * launcher's ports and addresses differ by chance, and are left out.
 */
void jm_add_settings(struct jm_buffer *settings, const struct jm_arguments *command);
bool jm_has_setting(const struct jm_buffer *settings, const char *setting);

#define JM_FOR_EACH_SETTING(setting, settings)                                                     \
    for (const char *(setting) = (settings)->bytes;                                                \
         (setting) && (setting) < (settings)->bytes + (settings)->length;                          \
         (setting) += __builtin_strlen(setting) + 1)

#endif
