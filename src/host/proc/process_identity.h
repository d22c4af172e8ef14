/* Who a process is: its name, owner, command line and, on a GPU, its libraries. */
#ifndef JM_HOST_PROC_PROCESS_IDENTITY_H
#define JM_HOST_PROC_PROCESS_IDENTITY_H

#include "host/proc/process_table.h"

/* Fills all of `identity` but its id and its job. */
void jm_process_identify(const struct jm_process_table *table,
                         const struct jm_host_process *process, struct jm_process *identity);

/* The command line, with secrets masked. Empty where it cannot be read. */
void jm_process_arguments(const struct jm_procfs *procfs, pid_t pid,
                          struct jm_arguments *arguments);

enum {
    JM_THIS_PROCESS = 0
};

/*
 * One variable of the environment that the process started with. False if unset or unreadable.
 * For JM_THIS_PROCESS it calls getenv, which the C library's thread must not; `procfs` may be NULL.
 */
bool jm_process_variable(const struct jm_procfs *procfs, pid_t pid, const char *name, char *value,
                         size_t size);

#endif
