#include "sched/slurm/allocation.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/host_list.h"
#include "base/text.h"
#include "host/proc/process_identity.h"

enum {
    MOST_OF_ANYTHING = 1000000,
    MOST_MIB = 1 << 30
};

const char *const jm_slurm_job_variables[] = {
    "SLURM_JOB_NAME",
    "SLURM_JOB_NODELIST",
    "SLURM_RESTART_COUNT",
    "SLURM_STEP_ID",
    "SLURM_STEP_NODELIST",
    "SLURM_TASKS_PER_NODE",
    "SLURM_MEM_PER_NODE",
    "SLURM_MEM_PER_CPU",
    "SLURM_MEM_PER_GPU",
    "SLURM_JOB_CPUS_PER_NODE",
    NULL,
};

struct variables {
    const struct jm_procfs *procfs;
    pid_t pid;
    char text[8192];
};

/* Valid until the next call. */
static const char *text_of(struct variables *variables, const char *name)
{
    if (variables->pid == JM_THIS_PROCESS) /* a long list of nodes would not fit `text` */
        return getenv(name) ? getenv(name) : "";
    jm_process_variable(variables->procfs, variables->pid, name, variables->text,
                        sizeof variables->text);
    return variables->text;
}

static int64_t number_of(struct variables *variables, const char *name, int64_t most)
{
    const char *text = text_of(variables, name);
    int64_t number = jm_next_number(&text);
    return number > 0 && number <= most ? number : 0;
}

int64_t jm_slurm_number(const char *name)
{
    const char *text = getenv(name);
    return text ? jm_next_number(&text) : -1;
}

int jm_slurm_count_at(const char *counts, int64_t index)
{
    for (int64_t count; index >= 0 && (count = jm_next_number(&counts)) >= 0;) {
        int64_t repeats = 1;
        if (jm_text_starts_with(counts, "(x")) {
            counts += strlen("(x");
            repeats = jm_next_number(&counts);
        }
        if (index < repeats)
            return count <= MOST_OF_ANYTHING ? (int)count : 0;
        index -= repeats;
        counts += strspn(counts, "),");
    }
    return 0;
}

struct place {
    const char *node;
    int index, count;
};

static void count_node(const char *name, void *context)
{
    struct place *place = context;
    if (strcmp(name, place->node) == 0)
        place->index = place->count;
    place->count++;
}

static struct place place_in(const char *list, const char *node)
{
    struct place place = {node, -1, 0};
    jm_host_list_visit(list, count_node, &place);
    return place;
}

static int64_t memory_mib(struct variables *variables, int cpus)
{
    int64_t per_node = number_of(variables, "SLURM_MEM_PER_NODE", MOST_MIB);
    int64_t for_cpus = number_of(variables, "SLURM_MEM_PER_CPU", MOST_MIB) * cpus;
    int64_t for_gpus = number_of(variables, "SLURM_MEM_PER_GPU", MOST_MIB) *
                       number_of(variables, "SLURM_GPUS_ON_NODE", JM_MAX_GPUS);
    if (per_node)
        return per_node;
    return JM_MIN(for_cpus ? for_cpus : for_gpus, MOST_MIB);
}

struct jm_allocation jm_slurm_allocation_of(const struct jm_procfs *procfs, pid_t pid)
{
    struct variables variables = {.procfs = procfs, .pid = pid};
    char node[80];
    JM_TEXT_SET(node, text_of(&variables, "SLURMD_NODENAME"));
    struct place in_job = place_in(text_of(&variables, "SLURM_JOB_NODELIST"), node);
    struct jm_allocation allocation = {
        .nodes = in_job.count,
        .holds_node = in_job.index >= 0,
        .start_unix_s = number_of(&variables, "SLURM_JOB_START_TIME", UINT32_MAX),
        .end_unix_s = number_of(&variables, "SLURM_JOB_END_TIME", UINT32_MAX),
    };
    if (!allocation.holds_node)
        return allocation;
    /* Within a step, the tasks are listed for the step's nodes alone. */
    struct place in_step = place_in(text_of(&variables, "SLURM_STEP_NODELIST"), node);
    allocation.tasks = jm_slurm_count_at(text_of(&variables, "SLURM_TASKS_PER_NODE"),
                                         in_step.count ? in_step.index : in_job.index);
    allocation.cpus =
        jm_slurm_count_at(text_of(&variables, "SLURM_JOB_CPUS_PER_NODE"), in_job.index);
    allocation.memory_bytes = memory_mib(&variables, allocation.cpus) << 20;
    return allocation;
}
