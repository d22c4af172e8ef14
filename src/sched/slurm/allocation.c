#include "sched/slurm/allocation.h"

#include <ctype.h>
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
    "SLURM_GPUS_PER_NODE",
    "SLURM_GPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_NTASKS_PER_GPU",
    "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_ID",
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

/* "2", "a100:2" or "a100=2", up to a comma. */
static struct jm_slurm_gpu_count parse_gpus(const char *text)
{
    struct jm_slurm_gpu_count gpus = {0};
    size_t length = strcspn(text, ","), digits = length;
    while (digits > 0 && isdigit((unsigned char)text[digits - 1]))
        digits--;
    bool has_type = digits > 1 && strchr(":=", text[digits - 1]);
    if (has_type)
        jm_text_format(gpus.type, sizeof gpus.type, "%.*s:", (int)digits - 1, text);
    const char *number = text + digits;
    int64_t count = has_type || digits == 0 ? jm_next_number(&number) : 0;
    gpus.count = count > 0 && count <= JM_MAX_GPUS ? (int)count : 0;
    return gpus;
}

/* From 23.11 on, only SLURM_TRES_PER_TASK has it: "cpu=4,gres/gpu:a100=2". */
static struct jm_slurm_gpu_count gpus_per_task(struct variables *variables)
{
    const char *in_tres = strstr(text_of(variables, "SLURM_TRES_PER_TASK"), "gpu");
    if (in_tres && in_tres[strlen("gpu")])
        return parse_gpus(in_tres + strlen("gpu="));
    return parse_gpus(text_of(variables, "SLURM_GPUS_PER_TASK"));
}

static struct jm_slurm_gpu_count gpus_for_tasks(struct variables *variables, int tasks)
{
    struct jm_slurm_gpu_count gpus = gpus_per_task(variables);
    int tasks_per_gpu = (int)number_of(variables, "SLURM_NTASKS_PER_GPU", MOST_OF_ANYTHING);
    gpus.count = tasks_per_gpu ? (tasks + tasks_per_gpu - 1) / tasks_per_gpu : gpus.count * tasks;
    return gpus;
}

struct jm_slurm_gpu_count jm_slurm_gpus_for_tasks(int tasks)
{
    return gpus_for_tasks(&(struct variables){.pid = JM_THIS_PROCESS}, tasks);
}

static int gpus_on_node(struct variables *variables, int tasks)
{
    int count = gpus_for_tasks(variables, tasks).count;
    if (count == 0)
        count = parse_gpus(text_of(variables, "SLURM_GPUS_PER_NODE")).count;
    return count ? count : (int)number_of(variables, "SLURM_GPUS_ON_NODE", JM_MAX_GPUS);
}

/* --gres leaves no variable, so it is what remains. */
static void name_gpu_option(struct variables *variables, char *option, size_t size)
{
    struct jm_slurm_gpu_count gpus = gpus_per_task(variables);
    if (*text_of(variables, "SLURM_NTASKS_PER_GPU"))
        jm_text_copy(option, size, "--ntasks-per-gpu=");
    else if (gpus.count)
        jm_text_format(option, size, "--gpus-per-task=%s", gpus.type);
    else if ((gpus = parse_gpus(text_of(variables, "SLURM_GPUS_PER_NODE"))).count)
        jm_text_format(option, size, "--gpus-per-node=%s", gpus.type);
    else if ((gpus = parse_gpus(text_of(variables, "SLURM_GPUS"))).count)
        jm_text_format(option, size, "--gpus=%s", gpus.type);
    else
        jm_text_copy(option, size, "--gres=gpu:");
}

void jm_slurm_describe(const struct jm_procfs *procfs, pid_t pid, struct jm_scheduler_job *job)
{
    struct variables variables = {.procfs = procfs, .pid = pid};
    char array[16], gpu_option[56];
    if (job->step[0] == '-') /* the batch script, from 26.05 on */
        job->step[0] = '\0';
    JM_TEXT_SET(array, text_of(&variables, "SLURM_ARRAY_JOB_ID"));
    if (*array)
        jm_text_format(job->element, sizeof job->element, "%s_%s", array,
                       text_of(&variables, "SLURM_ARRAY_TASK_ID"));
    const char *memory = *text_of(&variables, "SLURM_MEM_PER_CPU")   ? " --mem-per-cpu"
                         : *text_of(&variables, "SLURM_MEM_PER_GPU") ? " --mem-per-gpu"
                                                                     : "";
    const char *cores = *text_of(&variables, "SLURM_CPUS_PER_GPU") ? " --cpus-per-gpu" : "";
    name_gpu_option(&variables, gpu_option, sizeof gpu_option);
    jm_text_format(job->request_forms, sizeof job->request_forms, "%s%s%s", gpu_option, memory,
                   cores);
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
    if (number_of(&variables, "SLURM_HET_SIZE", MOST_OF_ANYTHING) > 1)
        allocation.not_covered = "this job is heterogeneous, and only one of its components is "
                                 "recorded, so the figures are partial. Put 'jobmeter run --' in "
                                 "each component of srun";
    if (!allocation.holds_node)
        return allocation;
    /* Within a step, the tasks are listed for the step's nodes alone. */
    struct place in_step = place_in(text_of(&variables, "SLURM_STEP_NODELIST"), node);
    allocation.tasks = jm_slurm_count_at(text_of(&variables, "SLURM_TASKS_PER_NODE"),
                                         in_step.count ? in_step.index : in_job.index);
    allocation.cpus =
        jm_slurm_count_at(text_of(&variables, "SLURM_JOB_CPUS_PER_NODE"), in_job.index);
    allocation.gpus = gpus_on_node(&variables, allocation.tasks);
    allocation.memory_bytes = memory_mib(&variables, allocation.cpus) << 20;
    return allocation;
}
