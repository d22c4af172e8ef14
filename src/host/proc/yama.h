/* Yama, the kernel's limit on which processes may read the memory of others. */
#ifndef JM_HOST_PROC_YAMA_H
#define JM_HOST_PROC_YAMA_H

enum jm_ptrace_scope {
    JM_PTRACE_SAME_USER,
    JM_PTRACE_ANCESTORS,
    JM_PTRACE_ADMIN,
    JM_PTRACE_NOBODY
};

enum jm_ptrace_scope jm_ptrace_scope(void);

#endif
