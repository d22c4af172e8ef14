#include "sched/slurm/overlap.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "run/remote_recorders.h"
#include "sched/slurm/allocation.h"

enum {
    PROTOCOL_OF_22_05 = 38 << 8
};

static const char *const fixed_options[] = {
    "--overlap",  "--ntasks-per-node=1", "--mem=0",  "--immediate=20",
    "--mpi=none", "--job-name=jobmeter", "--wait=0", "--kill-on-bad-exit=0",
    "--no-kill",  "--export=ALL",        "--quiet",
};

/* srun takes most of its options from variables too, and the job's would shape this step. */
static const char *const dropped_prefixes[] = {"SLURM", "SRUN_", "PMI", "CUDA_VISIBLE_DEVICES="};
static const char *const kept_prefixes[] = {
    "SLURM_CONF",          "SLURM_JWT=",         "SLURM_JOB_ID=",      "SLURM_CLUSTER_NAME=",
    "SLURM_JOB_NODELIST=", "SLURM_WORKING_CLUS", "SLURM_NODE_ALIASES", "SLURM_SACK_SOCKET=",
};

struct words {
    JM_ARRAY(char *) list; /* ends with NULL */
    bool failed;
};

static JM_PRINTF(2) void add(struct words *words, const char *format, ...)
{
    size_t at = words->list.count ? words->list.count - 1 : 0;
    char *word;
    va_list arguments;
    va_start(arguments, format);
    if (JM_ARRAY_EXTEND(&words->list, at + 2) && vasprintf(&word, format, arguments) >= 0)
        words->list.items[at] = word;
    else
        words->failed = true;
    va_end(arguments);
}

static void free_words(struct words *words)
{
    for (size_t i = 0; i < words->list.count; i++)
        free(words->list.items[i]);
    free(words->list.items);
}

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (jm_text_starts_with(text, prefixes[i]))
            return true;
    return false;
}

/* "NAME:HOST:PORT:PROTOCOL". Before 22.05 an overlapping step keeps its GPUs from the others. */
static bool overlap_holds_gpus(void)
{
    const char *field = getenv("SLURM_WORKING_CLUSTER");
    for (int skipped = 0; field && skipped < 3; skipped++)
        field = strchr(field, ':') ? strchr(field, ':') + 1 : NULL;
    int64_t protocol = field ? jm_next_number(&field) : -1;
    return protocol > 0 && protocol < PROTOCOL_OF_22_05;
}

/*
 * A step inherits the job's way of asking for GPUs, and so gets them all if it has the job's nodes.
 * Only a count for each task would leave this step, with one task a node, a part of them.
 */
static void add_gpus(struct words *argv, int nodes)
{
    const char *per_task = getenv("SLURM_GPUS_PER_TASK");
    const char *tasks = getenv("SLURM_TASKS_PER_NODE");
    if (overlap_holds_gpus()) {
        add(argv, "--gres=none");
    } else if (per_task && tasks && !strchr(per_task, ',')) {
        const char *count = strchr(per_task, ':') ? strchr(per_task, ':') + 1 : per_task;
        int type_length = (int)(count - per_task);
        int64_t each = jm_next_number(&count);
        int64_t total = 0;
        for (int node = 0; node < nodes && each <= JM_MAX_GPUS; node++)
            total += each * jm_slurm_count_at(tasks, node);
        if (total >= nodes)
            add(argv, "--gpus=%.*s%" PRId64, type_length, per_task, total);
    }
}

static void add_srun(struct words *argv, const struct jm_overlap *overlap)
{
    add(argv, "srun");
    for (size_t i = 0; i < JM_COUNT_OF(fixed_options); i++)
        add(argv, "%s", fixed_options[i]);
    add(argv, "--nodes=%d", overlap->nodes);
    add(argv, "--ntasks=%d", overlap->nodes);
    add_gpus(argv, overlap->nodes);
}

static void add_outpost(struct words *argv, const char *program, const struct jm_overlap *overlap)
{
    const struct jm_monitor_options *options = overlap->options;
    add(argv, "%s", program);
    add(argv, JM_OUTPOST_COMMAND);
    add(argv, "--key=%s", overlap->job_key);
    add(argv, "--nodes=%d", overlap->nodes + !overlap->without);
    if (overlap->without)
        add(argv, "--without=%s", overlap->without);
    if (overlap->output)
        add(argv, "--output=%s", overlap->output);
    if (options->interval_ms)
        add(argv, "--interval=%.3f", (double)options->interval_ms / 1000);
    if (options->gpus)
        add(argv, "--gpus=%s", options->gpus);
    if (options->dcgm)
        add(argv, "--dcgm=%s", options->dcgm);
    if (options->no_counters)
        add(argv, "--no-counters");
    for (const char *const *name = jm_slurm_job_variables; *name; name++)
        add(argv, "%s=%s", *name, getenv(*name) ? getenv(*name) : "");
}

int jm_slurm_overlap(struct jm_slurm_line *line, const struct jm_overlap *overlap)
{
    char program[PATH_MAX] = "";
    struct words argv = {0};
    struct words environment = {0};
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return errno;
    add_srun(&argv, overlap);
    add_outpost(&argv, program, overlap);
    for (char **entry = environ; *entry; entry++)
        if (!starts_with_any(*entry, dropped_prefixes, JM_COUNT_OF(dropped_prefixes)) ||
            starts_with_any(*entry, kept_prefixes, JM_COUNT_OF(kept_prefixes)))
            add(&environment, "%s", *entry);
    int cause =
        argv.failed || environment.failed
            ? ENOMEM
            : jm_slurm_line_open(line, (const char **)argv.list.items, environment.list.items);
    free_words(&argv);
    free_words(&environment);
    return cause;
}
