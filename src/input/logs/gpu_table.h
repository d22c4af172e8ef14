/* The GPUs that the rows of a log speak of. */
#ifndef JM_INPUT_LOGS_GPU_TABLE_H
#define JM_INPUT_LOGS_GPU_TABLE_H

#include "base/array.h"
#include "input/logs/row.h"

struct jm_log_gpu {
    struct jm_gpu info;
    bool awaited; /* a survey has found it, but no row has named it yet */
    bool changed; /* `info` has, since this was last cleared */
    enum jm_log_entity entity;
    int number; /* as in jm_log_place */
    char bus[32], host[80];
};

/* It starts as all zeros. Release with free(gpu_table.gpus.items). */
struct jm_log_gpu_table {
    JM_ARRAY(struct jm_log_gpu) gpus; /* indexed by id */
    size_t next;                      /* where to look first */
    bool index_is_shared;             /* by different GPUs, so they are not of one node */
};

/*
 * The id of the row's GPU, which is added if it is new. `position` stands in where the row names
 * none. JM_NONE when there is no room.
 */
int jm_log_gpu_table_find(struct jm_log_gpu_table *gpu_table, const struct jm_log_row *row,
                          int position);

/* Keeps only the boards, as awaited, and gives them ids in the order of their indices. */
void jm_log_gpu_table_reset(struct jm_log_gpu_table *gpu_table);

/* Adds a board that the log does not list, with the lowest free index. JM_NONE without room. */
int jm_log_gpu_table_add_board(struct jm_log_gpu_table *gpu_table, const char *host);

bool jm_log_row_names_its_gpu(const struct jm_log_row *row);

#endif
