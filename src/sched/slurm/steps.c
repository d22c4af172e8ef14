#include "sched/slurm/steps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "sched/slurm/sharing.h"

enum {
    AGE_PER_PAUSE = 40, /* so at most 2.5% of a step goes unseen */
    SHORTEST_PAUSE_MS = 20,
    LONGEST_PAUSE_BETWEEN_STEPS_MS = 250,
    PLAIN_AFTER_MS = 60000, /* without an srun by then, the ticks alone will look for one */
    FIRST_SHARING_CHECK_MS = 1500,
    SHARING_CHECK_EVERY_MS = 60000,
    DEEPEST_TREE = 64
};

int jm_slurm_steps_open(struct jm_slurm_steps *slurm, const struct jm_process_table *table,
                        const char *mount, const char *job, struct jm_error *error)
{
    if (!job && jm_slurm_number("SLURM_JOB_ID") < 0)
        return 0;
    slurm->active = true;
    slurm->whole_job = job != NULL;
    if (!job) {
        jm_slurm_census_open_own(&slurm->census, &table->procfs, mount,
                                 table->launch ? table->launch->parent : getpid());
    } else if (!(slurm->example =
                     jm_slurm_census_open(&slurm->census, &table->procfs, mount, job))) {
        jm_fail(error, "Slurm job %s has no process on this node that can be seen", job);
        return jm_hint(error,
                       "To reach the job's node, put 'srun --jobid=%s --overlap -N1 -n1' before "
                       "the command, with --pty for top.",
                       job);
    }
    slurm->allocation = jm_slurm_allocation_of(&table->procfs, slurm->example);
    /* Earlier kills are not the target's. */
    jm_slurm_cgroup_v1_oom_kills(&slurm->census.cgroup);
    slurm->census.cgroup.oom_kills = 0;
    return 0;
}

void jm_slurm_steps_close(struct jm_slurm_steps *slurm)
{
    jm_slurm_census_close(&slurm->census);
    free(slurm->sruns.list.items);
    free(slurm->steps.items);
}

/* It may be there already as a stranger, from having been seen on a GPU. */
static struct jm_host_process *take_in(struct jm_process_table *table, pid_t pid,
                                       const struct jm_proc_stat *stat, bool in_job)
{
    struct jm_host_process *process = jm_table_find(table, pid);
    if (!process && !(process = jm_table_add(table, pid, stat, in_job)))
        return NULL;
    process->in_job = in_job;
    process->changed = process->stale = process->redescribe = true;
    process->description_hash = 0;
    return process;
}

/* A recorder arrives on a node a little after the tasks do. */
static void count_its_past(struct jm_host_process *process)
{
    process->predates = false;
    process->booked = process->at_start = (struct jm_host_account){0};
}

struct jm_host_process *jm_slurm_adopt(struct jm_slurm_steps *slurm, struct jm_process_table *table,
                                       pid_t reaper)
{
    struct jm_proc_stat stat;
    struct jm_host_process *process =
        jm_procfs_stat(&table->procfs, reaper, &stat) ? take_in(table, reaper, &stat, false) : NULL;
    if (process)
        slurm->adopted = process->reaper = true;
    return process;
}

static void adopt_keeper(struct jm_slurm_steps *slurm, struct jm_process_table *table, pid_t pid)
{
    struct jm_host_process *keeper = jm_table_find(table, pid);
    if ((!keeper || !keeper->reaper) && (keeper = jm_slurm_adopt(slurm, table, pid)) &&
        !slurm->whole_job)
        count_its_past(keeper);
}

/* The table must hold parents before their children. */
static void adopt_resident(struct jm_slurm_steps *slurm, struct jm_process_table *table,
                           const struct jm_slurm_resident *resident, int depth)
{
    struct jm_host_process *process = jm_table_find(table, resident->pid);
    struct jm_proc_stat stat;
    if ((process && process->in_job) || resident->pid == getpid() ||
        !jm_procfs_stat(&table->procfs, resident->pid, &stat) || stat.parent == getpid())
        return;
    const struct jm_slurm_resident *parent = jm_map_get(&slurm->census.by_pid, stat.parent);
    if (stat.parent == resident->keeper)
        adopt_keeper(slurm, table, resident->keeper);
    else if (parent && parent->in_job && depth < DEEPEST_TREE)
        adopt_resident(slurm, table, parent, depth + 1);
    if (!(process = take_in(table, resident->pid, &stat, true)))
        return;
    slurm->adopted = true;
    if (!slurm->whole_job)
        count_its_past(process);
}

static struct jm_slurm_step *find_step(const struct jm_slurm_steps *slurm, const char *id)
{
    for (size_t i = 0; i < slurm->steps.count; i++)
        if (strcmp(slurm->steps.items[i].id, id) == 0)
            return &slurm->steps.items[i];
    return NULL;
}

static bool step_tells_its_port(const struct jm_slurm_census *census, const char *step)
{
    for (size_t i = 0; i < census->residents.count; i++) {
        const struct jm_slurm_resident *resident = census->residents.items[i];
        if (resident->in_job && resident->port && strcmp(resident->step, step) == 0)
            return true;
    }
    return false;
}

/*
 * A task may have cleared its environment. Its step is then taken to be that of an srun that is
 * older than it and has no other step here.
 */
static bool has_started(const struct jm_srun *srun, const struct jm_slurm_resident *resident,
                        const struct jm_slurm_census *census, int64_t start_ms)
{
    for (int i = 0; i < srun->port_count; i++)
        if (srun->ports[i] == resident->port)
            return true;
    return !srun->found && jm_srun_has_launched(srun) && start_ms >= srun->start_ms &&
           resident->settled && resident->port == 0 && !step_tells_its_port(census, resident->step);
}

static bool is_claimed(struct jm_slurm_steps *slurm, const struct jm_slurm_resident *resident,
                       int64_t start_ms)
{
    /* A batch script inherits the variables of the step that submitted it. */
    if (!isdigit((unsigned char)resident->step[0]))
        return false;
    for (size_t i = 0; i < slurm->sruns.list.count; i++) {
        struct jm_srun *srun = &slurm->sruns.list.items[i];
        if (!srun->ended && has_started(srun, resident, &slurm->census, start_ms))
            return srun->found = true;
    }
    return false;
}

static struct jm_slurm_step *open_step(struct jm_slurm_steps *slurm,
                                       const struct jm_process_table *table,
                                       const struct jm_slurm_resident *resident)
{
    struct jm_proc_stat stat;
    if (!jm_procfs_stat(&table->procfs, resident->pid, &stat) || jm_stat_ended(&stat))
        return NULL;
    int64_t start_ms = jm_table_start_ms(table, &stat);
    struct jm_slurm_step *step = slurm->whole_job || is_claimed(slurm, resident, start_ms)
                                     ? JM_ARRAY_PUSH(&slurm->steps)
                                     : NULL;
    if (step) {
        *step = (struct jm_slurm_step){.start_ms = start_ms, .cgroup_cpu_ns = -1};
        JM_TEXT_SET(step->id, resident->step);
    }
    return step;
}

static void adopt_residents(struct jm_slurm_steps *slurm, struct jm_process_table *table)
{
    for (size_t i = 0; i < slurm->census.residents.count; i++) {
        const struct jm_slurm_resident *resident = slurm->census.residents.items[i];
        if (!resident->in_job)
            continue;
        const struct jm_host_process *known = jm_table_find(table, resident->pid);
        struct jm_slurm_step *step = find_step(slurm, resident->step);
        if (!step && (slurm->whole_job || !known || !known->in_job))
            step = open_step(slurm, table, resident);
        if (!step)
            continue;
        step->present = true;
        adopt_resident(slurm, table, resident, 0);
    }
}

static void count_step_cpu(struct jm_slurm_steps *slurm, struct jm_slurm_step *step)
{
    int64_t cpu_ns = jm_slurm_cgroup_step_cpu_ns(&slurm->census.cgroup, step->id);
    if (cpu_ns > step->cgroup_cpu_ns) {
        slurm->cpu_ns += cpu_ns - JM_MAX(step->cgroup_cpu_ns, 0);
        step->cgroup_cpu_ns = cpu_ns;
    }
    slurm->lacks_cgroup_cpu |= step->cgroup_cpu_ns < 0;
    slurm->cpu_source = slurm->lacks_cgroup_cpu ? NULL : "cgroup";
}

static void settle_steps(struct jm_slurm_steps *slurm)
{
    size_t kept = 0;
    for (size_t i = 0; i < slurm->steps.count; i++) {
        struct jm_slurm_step *step = &slurm->steps.items[i];
        if (!slurm->whole_job)
            count_step_cpu(slurm, step);
        if (step->present) {
            step->present = false;
            slurm->steps.items[kept++] = *step;
        }
    }
    slurm->steps.count = kept;
}

bool jm_slurm_steps_running(const struct jm_slurm_steps *slurm)
{
    return slurm->whole_job || slurm->steps.count > 0 || slurm->sruns.list.count > 0;
}

static bool sharing_check_is_due(const struct jm_slurm_steps *slurm, int64_t time_ms)
{
    int64_t last_ms = slurm->shared_checked_ms;
    return !slurm->whole_job && !slurm->shared && slurm->allocation.holds_node &&
           time_ms >= FIRST_SHARING_CHECK_MS &&
           time_ms - last_ms >= JM_MIN(last_ms / 2, SHARING_CHECK_EVERY_MS);
}

void jm_slurm_steps_update(struct jm_slurm_steps *slurm, struct jm_process_table *table,
                           int64_t time_ms)
{
    bool check_sharing = sharing_check_is_due(slurm, time_ms);
    slurm->v1_oom_kills = jm_slurm_cgroup_v1_oom_kills(&slurm->census.cgroup);
    if (!slurm->whole_job)
        jm_sruns_update(&slurm->sruns, table, time_ms);
    if (!jm_slurm_steps_running(slurm)) {
        jm_slurm_census_forget(&slurm->census);
        if (!check_sharing)
            return;
    }
    size_t residents = jm_slurm_census_take(&slurm->census, &table->procfs);
    const struct jm_cgroup *listing = &slurm->census.cgroup.listing;
    /* A job may rest between its steps, which only its cgroup can show. */
    slurm->job_ended = listing->count ? faccessat(listing->folders[0], "cgroup.procs", F_OK, 0) != 0
                                      : residents == 0;
    adopt_residents(slurm, table);
    settle_steps(slurm);
    if (check_sharing) {
        slurm->shared = jm_slurm_others_work(&slurm->census, table);
        slurm->shared_checked_ms = time_ms;
    }
}

int64_t jm_slurm_steps_pause_ms(const struct jm_slurm_steps *slurm, int64_t time_ms)
{
    int64_t youngest_ms = slurm->whole_job ? -JM_MAX_TIME_MS : slurm->sruns.changed_ms;
    for (size_t i = 0; i < slurm->steps.count; i++)
        youngest_ms = JM_MAX(youngest_ms, slurm->steps.items[i].start_ms);
    int64_t pause_ms = JM_MAX((time_ms - youngest_ms) / AGE_PER_PAUSE, SHORTEST_PAUSE_MS);
    bool awaits_srun =
        !jm_slurm_steps_running(slurm) && (slurm->sruns.changed_ms > 0 || time_ms < PLAIN_AFTER_MS);
    return awaits_srun ? JM_MIN(pause_ms, LONGEST_PAUSE_BETWEEN_STEPS_MS) : pause_ms;
}

/* Affinity is no guide here: a task may be bound to a part of what the job has. */
void jm_slurm_steps_limit(const struct jm_slurm_steps *slurm, struct jm_limits *limits)
{
    const struct jm_slurm_allocation *allocation = &slurm->allocation;
    if (!allocation->holds_node)
        return;
    limits->tasks = allocation->tasks;
    if (allocation->cpus > 0)
        limits->millicpus = (int64_t)allocation->cpus * 1000;
    if (allocation->memory_bytes > 0 &&
        (limits->memory_bytes == 0 || allocation->memory_bytes < limits->memory_bytes))
        limits->memory_bytes = allocation->memory_bytes;
    limits->requested = !slurm->shared && JM_MAX(limits->nodes, 1) >= allocation->nodes;
}
