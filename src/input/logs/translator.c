#include "input/logs/translator.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void jm_log_translator_init(struct jm_log_translator *translator, const char *renames)
{
    *translator = (struct jm_log_translator){.renames = renames};
}

void jm_log_translator_add(struct jm_log_translator *translator, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    jm_buffer_add(&translator->lines, line, strlen(line) + 1);
}

/* The new name if one of the old stands whole at `at`. Sets the length of each. */
static const char *rename_at(struct jm_log_translator *translator, const char *at,
                             size_t *old_length, size_t *new_length)
{
    unsigned number = 0;
    for (const char *entry = translator->renames; *entry;
         entry += strcspn(entry, ","), entry += *entry == ',', number++) {
        entry += strspn(entry, " ");
        *old_length = strcspn(entry, "=,");
        if (entry[*old_length] != '=' || *old_length == 0 || strncmp(at, entry, *old_length) != 0 ||
            !strchr(",;|\t\" ", at[*old_length]))
            continue;
        translator->renames_used |= UINT64_C(1) << number % 64;
        *new_length = strcspn(entry + *old_length + 1, ",");
        return entry + *old_length + 1;
    }
    return NULL;
}

static bool rename_columns(struct jm_log_translator *translator, const char *line)
{
    bool renamed = false;
    for (const char *at = line; *at;) {
        size_t old_length, new_length;
        bool starts_cell = at == line || strchr(",;|\t\" #", at[-1]);
        const char *name = starts_cell ? rename_at(translator, at, &old_length, &new_length) : NULL;
        jm_buffer_add(&translator->lines, name ? name : at, name ? new_length : 1);
        at += name ? old_length : 1;
        renamed |= name != NULL;
    }
    jm_buffer_add(&translator->lines, "", 1);
    return renamed;
}

bool jm_log_translate(struct jm_log_translator *translator, const char *line)
{
    translator->lines.length = 0;
    return jm_translate_smi_table(translator, line) || jm_translate_gpustat(translator, line) ||
           jm_translate_wandb(translator, line) ||
           (translator->renames && rename_columns(translator, line));
}

void jm_log_translator_free(struct jm_log_translator *translator)
{
    jm_buffer_free(&translator->lines);
}
