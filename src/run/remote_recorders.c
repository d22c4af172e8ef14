#include "run/remote_recorders.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/sampler.h"
#include "sched/slurm/overlap.h"

#define SECOND_FORM "'srun jobmeter run -- PROGRAM'"
#define PATIENCE_TO_START_NS (3 * JM_NS_PER_S)
#define PATIENCE_TO_END_NS (6 * JM_NS_PER_S)

enum {
    BIDE_EVERY_MS = 500
};

static struct jm_members *members_of(const struct jm_outposts *outposts)
{
    return &jm_monitor_host(outposts->monitor)->members;
}

static void record_gap(struct jm_outposts *outposts, const char *message)
{
    struct jm_event event = {.kind = JM_EVENT_HOST_GAP, .gpu = JM_NONE, .code = JM_NONE};
    JM_TEXT_SET(event.message, message);
    jm_monitor_post(outposts->monitor,
                    &(struct jm_record){.type = JM_RECORD_EVENT, .event = &event});
}

static void warn_of_refusal(struct jm_outposts *outposts, const char *cause)
{
    char message[512];
    if (outposts->warned)
        return;
    outposts->warned = true;
    jm_text_format(message, sizeof message,
                   "cannot record the job's other nodes (%s). The job runs on. Where overlapping "
                   "steps are refused, use " SECOND_FORM,
                   *outposts->complaint ? outposts->complaint : cause);
    outposts->recording->warn(outposts->recording->context, message);
}

static void start(struct jm_outposts *outposts)
{
    struct jm_members *members = members_of(outposts);
    const struct jm_slurm_allocation *allocation = &members->slurm.allocation;
    outposts->started = true;
    outposts->wanted = allocation->nodes - allocation->holds_node;
    if (outposts->wanted <= 0)
        return;
    members->limits.nodes = outposts->wanted + 1;
    jm_writer_name_by_node(outposts->recording->writer);
    int cause = jm_slurm_overlap(
        &outposts->srun,
        &(struct jm_overlap){.nodes = allocation->nodes,
                             .without = allocation->holds_node ? members->slurm.census.node : NULL,
                             .job_key = jm_monitor_header(outposts->monitor)->job_key,
                             .output = outposts->output,
                             .options = outposts->options});
    if (cause)
        warn_of_refusal(outposts, strerror(cause));
}

/* "PID AGE PORT...", and no port once it has ended. Ages, because the nodes' clocks differ. */
static void tell_of_srun(const struct jm_outposts *outposts, const struct jm_srun *srun,
                         int64_t time_ms)
{
    char line[64 + 8 * JM_MAX_SRUN_PORTS];
    int length = sprintf(line, "%d %" PRId64, srun->pid, JM_MAX(time_ms - srun->start_ms, 0));
    for (int i = 0; i < srun->port_count && !srun->ended; i++)
        length += sprintf(line + length, " %hu", (unsigned short)srun->ports[i]);
    line[length++] = '\n';
    send(outposts->srun.fd, line, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool jm_outpost_parse_srun(const char *line, int64_t time_ms, struct jm_srun *srun)
{
    int64_t pid = jm_next_number(&line);
    int64_t age_ms = jm_next_number(&line);
    if (age_ms < 0 || pid > INT32_MAX)
        return false;
    *srun = (struct jm_srun){.pid = (pid_t)pid, .start_ms = time_ms - age_ms};
    for (int64_t port; srun->port_count < JM_MAX_SRUN_PORTS && (port = jm_next_number(&line)) > 0;)
        srun->ports[srun->port_count++] = (int)JM_MIN(port, UINT16_MAX);
    srun->ended = srun->port_count == 0;
    return true;
}

static const char *after(const char *line, const char *prefix)
{
    return jm_text_starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

/* What troubles one node tends to trouble all, so one warning is passed on. */
static void hear_outposts(struct jm_outposts *outposts)
{
    for (const char *line, *rest; (line = jm_slurm_line_next(&outposts->srun));) {
        if (after(line, JM_OUTPOST_READY)) {
            outposts->ready++;
        } else if (after(line, JM_OUTPOST_CALL)) {
            send(outposts->srun.fd, "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
        } else if ((rest = after(line, JM_OUTPOST_FILE))) {
            jm_buffer_add(&outposts->files, rest, strlen(rest) + 1);
        } else if ((rest = after(line, JM_OUTPOST_WARNING))) {
            if (!outposts->passed_on_warning)
                outposts->recording->warn(outposts->recording->context, rest);
            outposts->passed_on_warning = true;
        } else if (!*outposts->complaint) {
            JM_TEXT_SET(outposts->complaint, line);
        }
    }
    if (outposts->srun.fd < 0 && outposts->ready < outposts->wanted)
        warn_of_refusal(outposts, "srun ended without a word");
}

static void tell_of_brief_step(struct jm_outposts *outposts)
{
    if (!outposts->told_of_brief_step && !outposts->warned)
        record_gap(outposts, "a step ended before the other nodes' recorders had started, so what "
                             "it used there is not counted");
    outposts->told_of_brief_step = true;
}

/* Waiting until an srun has launched leaves its step the number that it would have had. */
static void pass_on_sruns(struct jm_outposts *outposts, int64_t time_ms)
{
    struct jm_sruns *sruns = &members_of(outposts)->slurm.sruns;
    for (size_t i = 0; i < sruns->list.count; i++) {
        struct jm_srun *srun = &sruns->list.items[i];
        bool made_step = srun->ended ? srun->port_count > 0 : jm_srun_has_launched(srun);
        if (made_step && !outposts->started)
            start(outposts);
        if (made_step && srun->news)
            tell_of_srun(outposts, srun, time_ms);
        if (made_step && srun->ended && outposts->ready < outposts->wanted)
            tell_of_brief_step(outposts);
        srun->news = false;
    }
}

/* Such an srun makes an allocation of its own, and there is no job yet to add a step to. */
static void warn_of_srun_outside_job(struct jm_outposts *outposts, int64_t time_ms)
{
    static const char message[] =
        "srun's tasks are not counted, because jobmeter runs outside their job. Use " SECOND_FORM
        ", or run jobmeter in a batch script or under salloc";
    if (time_ms < outposts->next_look_ms)
        return;
    outposts->next_look_ms = time_ms + time_ms / 4;
    JM_FOR_EACH_PROCESS (process, members_of(outposts)->table) {
        if (outposts->warned || !jm_is_srun(process))
            continue;
        outposts->warned = true;
        outposts->recording->warn(outposts->recording->context, message);
        record_gap(outposts, message);
    }
}

static void attend(struct jm_companion *companion, int64_t time_ms)
{
    struct jm_outposts *outposts = JM_CONTAINER_OF(companion, struct jm_outposts, companion);
    if (!members_of(outposts)->slurm.active) {
        warn_of_srun_outside_job(outposts, time_ms);
        return;
    }
    hear_outposts(outposts);
    pass_on_sruns(outposts, time_ms);
    companion->fd = outposts->srun.fd;
}

void jm_outposts_open(struct jm_outposts *outposts)
{
    outposts->srun.fd = -1;
    members_of(outposts)->slurm.sruns.passed_on = true;
    outposts->companion = (struct jm_companion){.fd = -1, .attend = attend};
    jm_monitor_accompany(outposts->monitor, &outposts->companion);
}

void jm_outposts_close(struct jm_outposts *outposts)
{
    int64_t start_ns = jm_monotonic_ns();
    shutdown(outposts->srun.fd, SHUT_WR);
    while (outposts->srun.fd >= 0 &&
           jm_monotonic_ns() - start_ns <
               (outposts->ready ? PATIENCE_TO_END_NS : PATIENCE_TO_START_NS)) {
        outposts->recording->bide(outposts->recording->context);
        poll(&(struct pollfd){.fd = outposts->srun.fd, .events = POLLIN}, 1, BIDE_EVERY_MS);
        hear_outposts(outposts);
    }
    if (outposts->ready < outposts->wanted)
        warn_of_refusal(outposts, "their step did not start in time");
    jm_slurm_line_close(&outposts->srun);
}
