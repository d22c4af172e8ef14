/* Writes records as the rows of a CSV layout: for export, and for the scripts that wrote CSV. */
#ifndef JM_CLI_CSV_OUTPUT_H
#define JM_CLI_CSV_OUTPUT_H

#include "export/csv.h"

/* It starts as all zeros, but for what comes before `state`. */
struct jm_csv_output {
    const struct jm_csv_layout *layout;
    const char *input; /* the name of where the records come from */
    int fd;
    struct jm_state state;
    struct jm_buffer text; /* not yet written */
    int64_t rows;
    int cause; /* the errno of the first failure */
};

/* Returns how many rows the record added to `text`. */
size_t jm_csv_output_add(struct jm_csv_output *output, const struct jm_record *record);

/* Writes `text`, and with `sync` waits for the disk. False once anything has failed. */
bool jm_csv_output_flush(struct jm_csv_output *output, bool sync);

/* Closes `fd` unless it is -1. Returns the exit code, after a message that names `path`. */
int jm_csv_output_close(struct jm_csv_output *output, const char *path);

/* For a live monitor: tells on stderr of an event that explains missing values. */
void jm_csv_tell_of_fault(const struct jm_record *record);

#endif
