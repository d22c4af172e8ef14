/*
 * Opens a process's memory in whatever way Yama allows. The kernel logs each refusal as an attempt
 * to trace, so few are risked.
 */
#ifndef JM_STACKS_ACCESS_H
#define JM_STACKS_ACCESS_H

#include "base/array.h"
#include "base/error.h"
#include "host/proc/procfs.h"
#include "host/proc/yama.h"

/* The socket of a launch/memory_opener.h, and the process that serves it. */
struct jm_opener {
    int socket;
    pid_t pid;
};

struct jm_access {
    enum jm_ptrace_scope scope;
    JM_ARRAY(struct jm_opener) openers;
    int refusals;
    bool is_exempt; /* from Yama, as root is */
};

void jm_access_init(struct jm_access *access);
/* Takes over the socket. */
void jm_access_add_opener(struct jm_access *access, int socket);
/* Returns a descriptor of /proc/PID/mem, or -1. Only a likely Python is worth a refusal. */
int jm_access_open(struct jm_access *access, const struct jm_procfs *procfs, pid_t pid,
                   bool is_likely_python, struct jm_error *error);

#endif
