/* Samples a target on absolute deadlines, and turns what it finds into records. */
#ifndef JM_MONITOR_MONITOR_H
#define JM_MONITOR_MONITOR_H

#include "base/error.h"
#include "base/thread.h"
#include "model/record.h"
#include "monitor/options.h"
#include "monitor/poll_hook.h"

struct jm_monitor;
struct jm_tracked_job;
struct jm_tree_totals;
struct jm_visible_gpus;

/* Whether the text has the form that the option `gpus` takes. */
bool jm_is_gpu_list(const char *list);

/*
 * Checks the target. No record is sent, and no process started, before jm_monitor_run. The strings
 * in `options` must outlive the monitor.
 */
struct jm_monitor *jm_monitor_open(const struct jm_monitor_options *options, struct jm_sink *sink,
                                   struct jm_error *error);
void jm_monitor_close(struct jm_monitor *monitor);

/* The header that jm_monitor_run will send; the caller may add to it until then. */
struct jm_header *jm_monitor_header(struct jm_monitor *monitor);

/*
 * Sends the header, ticks and the end, and returns when the target or the duration has ended or
 * jm_monitor_stop was called. Each tick's records come in one burst, after all waiting is over, so
 * a sink may hold a lock from JM_RECORD_TICK to JM_RECORD_TICK_END. It touches no signal's
 * handling, and may run in a thread.
 */
void jm_monitor_run(struct jm_monitor *monitor);

/* As jm_monitor_run, in a thread for the caller to join. Returns 0 or an errno. */
int jm_monitor_start(struct jm_monitor *monitor, pthread_t *thread);

/* Before jm_monitor_run. Hooks run in the order in which they were added. */
void jm_monitor_add_hook(struct jm_monitor *monitor, struct jm_poll_hook *hook);

/* From here to jm_monitor_end, call them from a hook or before jm_monitor_run. */

/* The scheduler's job that the target runs in. Never NULL. */
struct jm_tracked_job *jm_monitor_job(struct jm_monitor *monitor);

/* How many nodes the job is recorded on. It is sent with the limits. */
void jm_monitor_set_node_count(struct jm_monitor *monitor, int count);

/* Looks for the job's processes now, without waiting for the next tick. */
void jm_monitor_poll(struct jm_monitor *monitor, int64_t time_ms);

/* Signals each of the job's processes on this node, and counts them. Also after jm_monitor_run. */
size_t jm_monitor_signal_job(struct jm_monitor *monitor, int signal);
/* Whether the target has ended, or the monitor has been stopped. */
bool jm_monitor_is_over(const struct jm_monitor *monitor);
/* Keeps a process out of the job, whoever its parent is. */
void jm_monitor_exclude(struct jm_monitor *monitor, pid_t pid);

/* Adds the tree below `parent` to the job, and the GPUs that it has chosen. */
void jm_monitor_add_tree(struct jm_monitor *monitor, pid_t parent,
                         const struct jm_visible_gpus *visible);

/* Takes over the socket of a launch/memory_opener.h, unless it is -1. */
void jm_monitor_add_memory_opener(struct jm_monitor *monitor, int socket);
/* Takes over a socket of jm_marks_listen that was opened before the job, unless it is -1. */
void jm_monitor_add_early_marks(struct jm_monitor *monitor, int listener);
/* That tree has ended, and `parent` is still there. `totals` is NULL if they are not known. */
void jm_monitor_end_tree(struct jm_monitor *monitor, pid_t parent,
                         const struct jm_tree_totals *totals, int64_t time_ms);

/* Every tree has ended with its totals, so their sum is the job's exact CPU time. */
void jm_monitor_trust_tree_totals(struct jm_monitor *monitor);

/* The job has ended, with this wait status or an unknown one (JM_NONE). */
void jm_monitor_end(struct jm_monitor *monitor, int wait_status);

/* Safe from another thread, from a signal handler and from the sink. No tick is cut short. */
void jm_monitor_stop(struct jm_monitor *monitor);

/*
 * From another thread: has an event, limits or kernel record sent between ticks, at once. An
 * event's time is set when it is sent.
 */
void jm_monitor_post(struct jm_monitor *monitor, const struct jm_record *record);

#endif
