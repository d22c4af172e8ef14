#include "host/proc/yama.h"

#include <fcntl.h>
#include <stdbool.h>

#include "base/descriptors.h"

enum jm_ptrace_scope jm_ptrace_scope(void)
{
    char text[8];
    if (jm_read_file(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", text, sizeof text) <= 0)
        return JM_PTRACE_SAME_USER;
    bool is_known = text[0] >= '0' && text[0] <= '3';
    return is_known ? (enum jm_ptrace_scope)(text[0] - '0') : JM_PTRACE_NOBODY;
}
