/*
 * Rewrites the lines of logs that are no tables of rows into a header and rows, so that one parser
 * reads all: plain nvidia-smi, gpustat, and W&B's events. It also renames columns for --columns.
 */
#ifndef JM_INPUT_LOGS_TRANSLATOR_H
#define JM_INPUT_LOGS_TRANSLATOR_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct jm_log_translator {
    const char *renames;    /* "OLD=NEW" with commas between; may be NULL */
    uint64_t renames_used;  /* a bit for each of the first */
    struct jm_buffer lines; /* in place of the latest line, each followed by a NUL */

    enum {
        JM_OUTSIDE_TABLE,
        JM_AMONG_GPUS,
        JM_BELOW_GPUS
    } table;
    char gpu[192]; /* the start of a row, from the first of a GPU's lines in a table */
    bool has_gpustat_header, has_wandb_header;
    size_t unread_wandb_keys;
};

void jm_log_translator_init(struct jm_log_translator *translator, const char *renames);

/* Returns whether the line is to be replaced by `lines`, which may be none. */
bool jm_log_translate(struct jm_log_translator *translator, const char *line);
void jm_log_translator_free(struct jm_log_translator *translator);

/* Each returns as jm_log_translate does. */
bool jm_translate_smi_table(struct jm_log_translator *translator, const char *line);
bool jm_translate_gpustat(struct jm_log_translator *translator, const char *line);
bool jm_translate_wandb(struct jm_log_translator *translator, const char *line);

/* Adds one of `lines`. Its cells have bars between, which no other log's rows fit by chance. */
void jm_log_translator_add(struct jm_log_translator *translator, const char *format, ...)
    JM_PRINTF(2);

#endif
