#include "monitor/monitor.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/sampler.h"
#include "monitor/gpu_source.h"
#include "monitor/header.h"
#include "monitor/mailbox.h"
#include "monitor/self_watch.h"
#include "monitor/ticks.h"

enum {
    OLDEST_READING_MS = 1000,
    LOOK_FOR_END_MS = 1000, /* between ticks that are further apart */
    EARLY_TICK_MS = 200,
    MOST_COMPANIONS = 4,
    AWAIT_DRIVER_MS = 8000
};

struct jm_monitor {
    struct jm_monitor_options options;
    struct jm_sink *sink;
    struct jm_header header;
    int64_t start_ns;
    int64_t ticks, time_ms;
    int64_t due_ms; /* of the tick in hand */
    struct jm_self_watch self;
    struct jm_limits told_limits;
    struct jm_companion *companions[MOST_COMPANIONS];
    size_t companion_count;
    bool told_of_end; /* by a companion */
    int wait_status;
    struct jm_mailbox mailbox;
    struct jm_host_sampler host;
    struct jm_gpu_source gpus;
};

bool jm_is_gpu_list(const char *list)
{
    for (const char *at = list;; at++) {
        size_t length = strcspn(at, ",");
        bool is_uuid = length > 4 && (!strncasecmp(at, "GPU-", 4) || !strncasecmp(at, "MIG-", 4));
        if (!is_uuid && (length == 0 || strspn(at, "0123456789") != length))
            return false;
        at += length;
        if (!*at)
            return true;
    }
}

static void set_up_gpus(struct jm_monitor *monitor)
{
    const struct jm_monitor_options *options = &monitor->options;
    struct jm_job_gpus job_gpus;
    jm_job_gpus_init(&job_gpus, &options->target, &monitor->host.table.procfs,
                     monitor->header.visible_devices);
    jm_gpu_source_init(&monitor->gpus, options, &job_gpus, &monitor->host.gpu_pids, monitor->sink);
}

struct jm_monitor *jm_monitor_open(const struct jm_monitor_options *options, struct jm_sink *sink,
                                   struct jm_error *error)
{
    const struct jm_launch *launch = options->target.launch;
    struct jm_monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor || !jm_mailbox_open(&monitor->mailbox)) {
        jm_fail(error, "out of memory or file descriptors");
        free(monitor);
        return NULL;
    }
    monitor->options = *options;
    monitor->sink = sink;
    monitor->start_ns = launch ? launch->start_ns : jm_monotonic_ns();
    if (jm_host_open(&monitor->host, &options->target, monitor->start_ns, sink, error) != 0) {
        jm_mailbox_close(&monitor->mailbox);
        free(monitor);
        return NULL;
    }
    monitor->host.records.pause_ms = options->processes_by_tick ? 0 : JM_PROCESS_PAUSE_MS;
    monitor->host.members.descendants.passive = options->gpu_processes_only;
    const struct jm_slurm_steps *slurm = &monitor->host.members.slurm;
    if (slurm->whole_job)
        monitor->options.target.pid = slurm->example;
    jm_header_describe(&monitor->header, &monitor->options.target, &monitor->host.table.procfs,
                       launch ? launch->start_unix_ms : jm_unix_ms(),
                       jm_interval_at(options->interval_ms, 0));
    if (slurm->whole_job)
        jm_header_describe_whole_job(&monitor->header, slurm);
    set_up_gpus(monitor);
    return monitor;
}

void jm_monitor_close(struct jm_monitor *monitor)
{
    if (!monitor)
        return;
    jm_gpu_source_free(&monitor->gpus);
    jm_host_close(&monitor->host);
    jm_mailbox_close(&monitor->mailbox);
    free(monitor);
}

struct jm_header *jm_monitor_header(struct jm_monitor *monitor)
{
    return &monitor->header;
}

void jm_monitor_stop(struct jm_monitor *monitor)
{
    jm_mailbox_stop(&monitor->mailbox);
}

void jm_monitor_post(struct jm_monitor *monitor, const struct jm_record *record)
{
    jm_mailbox_post(&monitor->mailbox, record);
}

void jm_monitor_accompany(struct jm_monitor *monitor, struct jm_companion *companion)
{
    monitor->companions[monitor->companion_count++] = companion;
}

struct jm_host_sampler *jm_monitor_host(struct jm_monitor *monitor)
{
    return &monitor->host;
}

void jm_monitor_add_devices(struct jm_monitor *monitor, const char *devices)
{
    jm_device_list_add(monitor->header.visible_devices, sizeof monitor->header.visible_devices,
                       devices);
    monitor->gpus.reader.gpus.changed = true;
}

void jm_monitor_end(struct jm_monitor *monitor, int wait_status)
{
    monitor->told_of_end = true;
    monitor->wait_status = wait_status;
    monitor->mailbox.stop = true;
}

static int64_t now_ms(const struct jm_monitor *monitor)
{
    return (jm_monotonic_ns() - monitor->start_ns) / JM_NS_PER_MS;
}

/* Returns at the deadline, or sooner when the worker, the mailbox or a companion had something. */
static void listen_until(struct jm_monitor *monitor, int64_t deadline_ns, size_t companions)
{
    struct pollfd sources[2 + MOST_COMPANIONS] = {{.fd = monitor->gpus.worker.fd, .events = POLLIN},
                                                  {.fd = monitor->mailbox.fd, .events = POLLIN}};
    for (size_t i = 0; i < companions; i++)
        sources[2 + i] = (struct pollfd){.fd = monitor->companions[i]->fd, .events = POLLIN};
    struct timespec timeout = jm_timespec_until(deadline_ns);
    if (ppoll(sources, 2 + companions, &timeout, NULL) <= 0)
        return;
    if (sources[0].revents)
        jm_worker_receive(&monitor->gpus.worker);
    if (sources[1].revents)
        jm_mailbox_deliver(&monitor->mailbox, now_ms(monitor), monitor->sink);
}

static void await_gpus(struct jm_monitor *monitor, int64_t patience_ns, bool even_if_stopped)
{
    const struct jm_worker *worker = &monitor->gpus.worker;
    int64_t deadline_ns = worker->asked_ns + patience_ns;
    /* Reading the host may have used up the time, with the reply long since there. */
    for (bool in_time = true; in_time && worker->fd >= 0 && worker->asked_ns;) {
        in_time = jm_monotonic_ns() < deadline_ns && (even_if_stopped || !monitor->mailbox.stop);
        listen_until(monitor, in_time ? deadline_ns : 0, 0);
    }
}

/* A launched command's last tick is dated by its end, which its parent saw a moment sooner. */
static int64_t time_of_tick(const struct jm_monitor *monitor)
{
    const struct jm_launch *launch = monitor->options.target.launch;
    if (!launch || launch->end_ns == 0)
        return now_ms(monitor);
    return JM_MAX((launch->end_ns - monitor->start_ns) / JM_NS_PER_MS, monitor->time_ms);
}

static bool is_over(const struct jm_monitor *monitor)
{
    const struct jm_launch *launch = monitor->options.target.launch;
    int64_t duration_ms = monitor->options.duration_ms;
    return monitor->mailbox.stop || (launch && launch->end_ns) ||
           (duration_ms && now_ms(monitor) >= duration_ms);
}

/* Returns whether it was the last. */
static bool tick(struct jm_monitor *monitor)
{
    bool last = is_over(monitor);
    monitor->time_ms = last ? time_of_tick(monitor) : now_ms(monitor);
    int64_t interval_ns =
        jm_interval_at(monitor->options.interval_ms, monitor->time_ms) * JM_NS_PER_MS;
    if (monitor->ticks > 0)
        monitor->self.missed_ticks += JM_MAX(monitor->time_ms - monitor->due_ms, 0) /
                                      jm_interval_at(monitor->options.interval_ms, monitor->due_ms);
    jm_gpu_source_ask(&monitor->gpus);
    jm_host_read(&monitor->host, monitor->time_ms, jm_monotonic_ns() + interval_ns / 4);
    last |= monitor->host.members.ended;
    await_gpus(monitor, jm_gpu_source_patience_ns(&monitor->gpus, interval_ns, last), last);
    jm_self_watch_add_cost(&monitor->self, &monitor->host.table, &monitor->gpus.worker,
                           &monitor->host.job.sample);

    jm_emit(monitor->sink, JM_RECORD_TICK, &monitor->time_ms);
    jm_self_watch_report_clock_jump(&monitor->self, monitor->sink, monitor->time_ms,
                                    monitor->start_ns, monitor->header.start_unix_ms);
    jm_self_watch_report_missed_ticks(&monitor->self, monitor->sink, monitor->time_ms, last);
    if (monitor->host.members.slurm.shared)
        jm_job_gpus_share(&monitor->gpus.reader.gpus);
    jm_gpu_source_emit(&monitor->gpus, monitor->time_ms, interval_ns, last);
    jm_host_emit(&monitor->host, monitor->time_ms, last);
    jm_emit(monitor->sink, JM_RECORD_TICK_END, NULL);
    monitor->ticks++;
    return last;
}

static void tell_limits(struct jm_monitor *monitor)
{
    struct jm_members *members = &monitor->host.members;
    jm_slurm_steps_limit(&members->slurm, &members->limits);
    if (!jm_limits_equal(&members->limits, &monitor->told_limits))
        jm_emit(monitor->sink, JM_RECORD_LIMITS, &members->limits);
    monitor->told_limits = members->limits;
}

static int64_t sooner(int64_t wake_ms, int64_t due_ms)
{
    return due_ms ? JM_MIN(wake_ms, due_ms) : wake_ms;
}

/* Returns when they next want the thread, if that is before `wake_ms`. */
static int64_t see_to_companions(struct jm_monitor *monitor, int64_t wake_ms)
{
    for (size_t i = 0; i < monitor->companion_count; i++) {
        struct jm_companion *companion = monitor->companions[i];
        companion->due_ms = 0;
        companion->attend(companion, now_ms(monitor));
        wake_ms = sooner(wake_ms, companion->due_ms);
    }
    tell_limits(monitor);
    return wake_ms;
}

static int64_t work_between_ticks(struct jm_monitor *monitor, int64_t time_ms, int64_t wake_ms)
{
    struct jm_host_sampler *host = &monitor->host;
    if (host->next_glance_ms && time_ms >= host->next_glance_ms)
        jm_host_glance(host, time_ms);
    wake_ms = see_to_companions(monitor, wake_ms);
    return is_over(monitor) ? time_ms : sooner(wake_ms, host->next_glance_ms);
}

static void sleep_until_next_tick(struct jm_monitor *monitor)
{
    const struct jm_monitor_options *options = &monitor->options;
    int64_t due_ms = jm_deadline_after(options->interval_ms, monitor->time_ms);
    if (options->early_tick && monitor->ticks == 1 && due_ms - monitor->time_ms > 2 * EARLY_TICK_MS)
        due_ms = monitor->time_ms + EARLY_TICK_MS;
    if (options->duration_ms)
        due_ms = JM_MIN(due_ms, options->duration_ms);
    bool watch_root = options->target.kind == JM_TARGET_PID;
    for (int64_t time_ms; !is_over(monitor) && (time_ms = now_ms(monitor)) < due_ms;) {
        /* Readings are dated by their tick, so one that came too late for its own gets another. */
        if (monitor->gpus.worker.reply_length && due_ms - time_ms > OLDEST_READING_MS)
            break;
        int64_t wake_ms = watch_root ? JM_MIN(due_ms, time_ms + LOOK_FOR_END_MS) : due_ms;
        wake_ms = work_between_ticks(monitor, time_ms, wake_ms);
        listen_until(monitor, monitor->start_ns + wake_ms * JM_NS_PER_MS, monitor->companion_count);
        if (watch_root && wake_ms < due_ms && jm_members_root_ended(&monitor->host.members))
            break;
    }
    monitor->due_ms = due_ms;
}

static struct jm_end describe_end(const struct jm_monitor *monitor)
{
    const struct jm_launch *launch = monitor->options.target.launch;
    struct jm_end end = {monitor->time_ms, JM_END_STOPPED, JM_NONE, JM_NONE};
    if (launch ? launch->end_ns != 0 : monitor->told_of_end && monitor->wait_status != JM_NONE) {
        int status = launch ? launch->wait_status : monitor->wait_status;
        end.reason = WIFSIGNALED(status) ? JM_END_SIGNAL : JM_END_EXIT;
        end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : JM_NONE;
        end.exit_code = WIFSIGNALED(status) ? JM_NONE : WEXITSTATUS(status);
    } else if (monitor->host.members.ended || monitor->told_of_end) {
        end.reason = JM_END_UNKNOWN;
    }
    return end;
}

/* The wait is no part of the recording, so time starts after it. */
static void await_driver(struct jm_monitor *monitor)
{
    jm_gpu_source_ask(&monitor->gpus);
    await_gpus(monitor, AWAIT_DRIVER_MS * JM_NS_PER_MS, false);
    int64_t waited_ns = jm_monotonic_ns() - monitor->start_ns;
    monitor->start_ns += waited_ns;
    monitor->host.table.start_boot_ns += waited_ns;
    monitor->header.start_unix_ms += waited_ns / JM_NS_PER_MS;
}

void jm_monitor_run(struct jm_monitor *monitor)
{
    if (monitor->options.await_driver)
        await_driver(monitor);
    jm_emit(monitor->sink, JM_RECORD_HEADER, &monitor->header);
    tell_limits(monitor);
    while (!tick(monitor)) {
        see_to_companions(monitor, 0);
        sleep_until_next_tick(monitor);
    }
    see_to_companions(monitor, 0);
    jm_mailbox_deliver(&monitor->mailbox, monitor->time_ms, monitor->sink);
    struct jm_end end = describe_end(monitor);
    jm_emit(monitor->sink, JM_RECORD_END, &end);
    jm_worker_stop(&monitor->gpus.worker);
}

static void *run_in_thread(void *monitor)
{
    jm_monitor_run(monitor);
    return NULL;
}

int jm_monitor_start(struct jm_monitor *monitor, pthread_t *thread)
{
    return jm_thread_start(thread, run_in_thread, monitor);
}
