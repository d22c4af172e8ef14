#include "run/hang_check.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/findings.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "run/other_nodes.h"

/* A recording that is further behind than this, or than three ticks, does not tell of the present.
 */
static const double STALE_MS = 60000;

struct jm_hang_check {
    struct jm_buffer paths;
    char job_key[sizeof((struct jm_header *)0)->job_key];
    pthread_t thread;
    atomic_bool is_done;
    bool found;
    struct jm_alert alert;
    int64_t took_ms;
};

static bool is_stale(const struct jm_summary *node)
{
    int64_t behind_ms = jm_unix_ms() - node->state.header.start_unix_ms - node->state.time_ms;
    return (double)behind_ms > JM_MAX(STALE_MS, 3 * node->weight_ms);
}

/* A node whose tasks have all ended is left out. False unless all the others could be read. */
static bool read_running_nodes(struct jm_hang_check *check, jm_node_list *nodes)
{
    for (size_t at = 0; at < check->paths.length; at += strlen(check->paths.bytes + at) + 1) {
        struct jm_summary *node = jm_read_node(check->paths.bytes + at, check->job_key, NULL, NULL);
        bool has_ended = node && node->state.ended;
        if (node && !has_ended && !is_stale(node) && jm_add_node(nodes, node))
            continue;
        jm_summary_close(node);
        if (!has_ended)
            return false;
    }
    for (size_t i = 0; i < nodes->count; i++)
        nodes->items[i]->state.header.node_count = (int)nodes->count;
    return nodes->count > 0;
}

static void judge(struct jm_hang_check *check, const struct jm_job *job)
{
    struct jm_diagnosis diagnosis;
    bool hangs = jm_diagnose(job, &diagnosis) && diagnosis.hung_for_s > 0;
    for (size_t i = 0; hangs && i < diagnosis.findings.count; i++) {
        if (diagnosis.findings.items[i].rule == JM_RULE_POSSIBLE_HANG) {
            check->alert = jm_alert_of(job, &diagnosis, &diagnosis.findings.items[i]);
            check->found = true;
        }
    }
    jm_diagnosis_free(&diagnosis);
}

static void *run_check(void *context)
{
    struct jm_hang_check *check = context;
    int64_t start_ns = jm_monotonic_ns();
    jm_node_list nodes = {0};
    if (read_running_nodes(check, &nodes)) {
        struct jm_job job = jm_job_of_nodes(&nodes);
        judge(check, &job);
    }
    for (size_t i = 0; i < nodes.count; i++)
        jm_summary_close(nodes.items[i]);
    free(nodes.items);
    check->took_ms = (jm_monotonic_ns() - start_ns) / JM_NS_PER_MS;
    check->is_done = true;
    return NULL;
}

static void free_check(struct jm_hang_check *check)
{
    jm_buffer_free(&check->paths);
    free(check);
}

struct jm_hang_check *jm_hang_check_start(const struct jm_buffer *paths, const char *job_key)
{
    struct jm_hang_check *check = calloc(1, sizeof *check);
    if (!check)
        return NULL;
    jm_buffer_add(&check->paths, paths->bytes, paths->length);
    JM_TEXT_SET(check->job_key, job_key);
    if (!check->paths.failed && jm_thread_start(&check->thread, run_check, check) == 0)
        return check;
    free_check(check);
    return NULL;
}

bool jm_hang_check_is_done(const struct jm_hang_check *check)
{
    return check->is_done;
}

bool jm_hang_check_finish(struct jm_hang_check *check, struct jm_alert *alert, int64_t *took_ms)
{
    pthread_join(check->thread, NULL);
    bool found = check->found;
    *alert = check->alert;
    *took_ms = check->took_ms;
    free_check(check);
    return found;
}
