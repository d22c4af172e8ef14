#include "sched/slurm/ending.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "sched/line.h"

/* The controller calls a job running, and then completing, for a while after its last process. */
enum {
    PATIENCE_S = 20,
    FIRST_PAUSE_MS = 250
};

static const struct {
    const char *state;
    enum jm_end_reason reason;
} final_states[] = {{"COMPLETED", JM_END_EXIT},      {"FAILED", JM_END_EXIT},
                    {"TIMEOUT", JM_END_TIME_LIMIT},  {"DEADLINE", JM_END_TIME_LIMIT},
                    {"CANCELLED", JM_END_CANCELLED}, {"PREEMPTED", JM_END_CANCELLED},
                    {"PENDING", JM_END_CANCELLED},   {"OUT_OF_MEMORY", JM_END_OOM}};

/* "JobState=FAILED Reason=... ExitCode=3:0". A job that is pending again was requeued. */
static bool parse_end(const char *line, struct jm_end *end)
{
    const char *state = strstr(line, " JobState="),
               *status = state ? strstr(state, " ExitCode=") : NULL;
    for (size_t i = 0; status && i < JM_COUNT_OF(final_states); i++) {
        if (!jm_text_starts_with(state + strlen(" JobState="), final_states[i].state))
            continue;
        char *colon;
        int code = (int)(strtol(status + strlen(" ExitCode="), &colon, 10) & 255);
        int signal = *colon == ':' ? (int)(strtol(colon + 1, NULL, 10) & 127) : 0;
        end->reason = final_states[i].reason;
        if (end->reason == JM_END_EXIT)
            *end = signal ? (struct jm_end){end->time_ms, JM_END_SIGNAL, JM_NONE, signal, false}
                          : (struct jm_end){end->time_ms, JM_END_EXIT, code, JM_NONE, false};
        return true;
    }
    return false;
}

/* Returns whether it is worth asking again. */
static bool ask_once(const char *id, int64_t deadline_ns, struct jm_end *end)
{
    struct jm_line_pipe scontrol;
    bool is_known = false, is_final = false;
    if (jm_line_open(&scontrol, (const char *[]){"scontrol", "--oneliner", "show", "job", id, NULL},
                     environ) != 0)
        return false;
    while (scontrol.fd >= 0 && !is_known && jm_monotonic_ns() < deadline_ns) {
        poll(&(struct pollfd){.fd = scontrol.fd, .events = POLLIN}, 1, FIRST_PAUSE_MS);
        for (const char *line; !is_known && (line = jm_line_next(&scontrol));) {
            /* The id of an array's last element also shows all the others. */
            is_known = jm_text_starts_with(line, "JobId=") &&
                       strtol(line + strlen("JobId="), NULL, 10) == strtol(id, NULL, 10);
            is_final = is_known && parse_end(line, end);
        }
    }
    jm_line_close(&scontrol);
    return is_known && !is_final;
}

void jm_slurm_ask_end(const char *id, struct jm_end *end)
{
    int64_t deadline_ns = jm_monotonic_ns() + PATIENCE_S * JM_NS_PER_S;
    for (int pause_ms = FIRST_PAUSE_MS; ask_once(id, deadline_ns, end); pause_ms *= 2)
        poll(NULL, 0, pause_ms);
}
