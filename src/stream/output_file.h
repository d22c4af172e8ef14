/* Names and creates a recording's file. Nothing that exists is ever overwritten. */
#ifndef JM_STREAM_OUTPUT_FILE_H
#define JM_STREAM_OUTPUT_FILE_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

#define JM_DEFAULT_OUTPUT "jobmeter-%j-%N.jsonl"

struct jm_output_name {
    const char *pattern; /* NULL, or a folder, for the default name; "-" for standard output */
    char job[48];        /* what %j becomes */
    char node[80];       /* what %N becomes */
    bool one_per_node;   /* a pattern without %N then gets the node's name added */
};

struct jm_output_file {
    int fd;
    char path[PATH_MAX];
    bool renamed; /* the name was taken, and this is a numbered sibling */
    bool regular; /* not a pipe or a device */
};

int jm_output_create(const struct jm_output_name *name, struct jm_output_file *file,
                     struct jm_error *error);

/* Moves an open file to the name that it would have had as one of several nodes, if that differs.
 */
void jm_output_name_by_node(const struct jm_output_name *name, struct jm_output_file *file);

/* If the file was removed, makes it anew from the open descriptor. Returns whether it did. */
bool jm_output_restore(struct jm_output_file *file);

#endif
