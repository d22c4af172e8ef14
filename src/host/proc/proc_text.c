#include "host/proc/proc_text.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/array.h"

/* Field numbers as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_REAPED_MINOR_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_REAPED_MAJOR_FAULTS = 13,
    STAT_SYSTEM = 15,
    STAT_REAPED_USER = 16,
    STAT_REAPED_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_CODE_ADDRESS = 26,
    STAT_IGNORED_SIGNALS = 33
};

/* From the kernel's include/linux/sched.h. */
enum {
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x200000
};

int64_t jm_next_number(const char **text)
{
    const char *at = *text;
    while (*at == ' ' || *at == '\t' || *at == '\n')
        at++;
    if (*at < '0' || *at > '9')
        return -1;
    int64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = JM_MIN(number * 10 + (*at - '0'), JM_HUGE_NUMBER);
    *text = at;
    return number;
}

bool jm_parse_proc_stat(const char *text, struct jm_proc_stat *stat)
{
    /* The name may hold spaces, ')' and newlines, so fields count from the last ')'. */
    const char *name = strchr(text, '(');
    const char *at = strrchr(text, ')');
    if (!name || !at || at < name || at[1] != ' ' || !at[2])
        return false;
    size_t name_length = JM_MIN((size_t)(at - name - 1), sizeof stat->name - 1);
    char state = at[2];
    int64_t fields[STAT_IGNORED_SIGNALS + 1];
    at += 3;
    for (int field = STAT_PARENT; field <= STAT_IGNORED_SIGNALS; field++) {
        /* None of the fields used here can be negative. */
        at += at[0] == ' ' && at[1] == '-' ? 2 : 0;
        if ((fields[field] = jm_next_number(&at)) < 0)
            return false;
    }
    if (JM_MAX(fields[STAT_SYSTEM] + fields[STAT_REAPED_USER] + fields[STAT_REAPED_SYSTEM],
               fields[STAT_START]) > JM_MAX_PROC_COUNT)
        return false;
    *stat = (struct jm_proc_stat){
        .state = state,
        .parent = (pid_t)JM_MIN(fields[STAT_PARENT], INT_MAX),
        .threads = (int)JM_MIN(fields[STAT_THREADS], INT_MAX),
        .kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD,
        .forked_only = fields[STAT_FLAGS] & PF_FORKNOEXEC,
        .ignores_children = fields[STAT_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1,
        .minor_faults = fields[STAT_MINOR_FAULTS],
        .reaped_minor_faults = fields[STAT_REAPED_MINOR_FAULTS],
        .major_faults = fields[STAT_MAJOR_FAULTS],
        .reaped_major_faults = fields[STAT_REAPED_MAJOR_FAULTS],
        .system_ticks = fields[STAT_SYSTEM],
        .reaped_user_ticks = fields[STAT_REAPED_USER],
        .reaped_system_ticks = fields[STAT_REAPED_SYSTEM],
        .start_ticks = fields[STAT_START],
        .code_address = fields[STAT_CODE_ADDRESS],
    };
    memcpy(stat->name, name + 1, name_length);
    return true;
}

const char *jm_line_after(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return at + strlen(key);
    return NULL;
}

int64_t jm_number_after(const char *text, const char *key)
{
    const char *rest = jm_line_after(text, key);
    return rest ? jm_next_number(&rest) : -1;
}

int64_t jm_parse_pressure_us(const char *text)
{
    const char *some = jm_line_after(text, "some ");
    const char *total = some ? strstr(some, "total=") : NULL;
    return total ? jm_number_after(total, "total=") : -1;
}

int64_t jm_parse_cpu_count(const char *text)
{
    int64_t count = 0;
    for (int64_t first; (first = jm_next_number(&text)) >= 0; text += *text == ',') {
        int64_t last = first;
        if (*text == '-') {
            text++;
            last = jm_next_number(&text);
        }
        count = JM_MIN(count + JM_MAX(last - first + 1, 0), INT_MAX);
    }
    return count;
}

void jm_parse_io(const char *text, int64_t tallies[JM_TALLY_COUNT])
{
    static const char *const keys[JM_TALLY_COUNT] = {
        [JM_TALLY_READ] = "rchar:",
        [JM_TALLY_WRITE] = "wchar:",
        [JM_TALLY_DISK_READ] = "read_bytes:",
        [JM_TALLY_DISK_WRITE] = "write_bytes:",
    };
    for (int tally = JM_TALLY_READ; tally < JM_TALLY_COUNT; tally++) {
        int64_t bytes = jm_number_after(text, keys[tally]);
        tallies[tally] = JM_MAX(bytes, 0);
    }
}
