#include "sched/slurm/processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/proc/process_identity.h"

enum {
    DEEPEST_ANCESTRY = 64
};

/* A new process may yet run a program with other variables. */
#define SETTLES_IN_NS (300 * JM_NS_PER_MS)

#define READ_VARIABLE(name, text) jm_process_variable(procfs, pid, (name), (text), sizeof(text))

struct origin {
    char job[32];
    char step[16];
    pid_t keeper;
    bool by_variables; /* nothing else shows it */
};

/* A keeper calls itself "slurmstepd: [42.0]". */
static void ask_keeper(const struct jm_procfs *procfs, pid_t ancestor, struct origin *origin)
{
    struct jm_proc_stat stat;
    for (int depth = 0; depth < DEEPEST_ANCESTRY && jm_procfs_stat(procfs, ancestor, &stat);
         depth++, ancestor = stat.parent) {
        if (strcmp(stat.name, JM_SLURM_KEEPER) != 0)
            continue;
        char title[128];
        jm_procfs_read(procfs, ancestor, "cmdline", title, sizeof title);
        sscanf(title, JM_SLURM_KEEPER ": [%31[0-9].%15[0-9a-z]", origin->job, origin->step);
        origin->keeper = ancestor;
        return;
    }
}

/* The environment is asked last, since it is inherited by whatever a job starts or submits. */
static struct origin origin_of(const struct jm_procfs *procfs, pid_t pid, pid_t parent)
{
    struct origin origin = {0};
    char membership[8192];
    ask_keeper(procfs, parent, &origin);
    if (*origin.step)
        return origin;
    jm_procfs_read(procfs, pid, "cgroup", membership, sizeof membership);
    jm_slurm_cgroup_job(membership, origin.job, sizeof origin.job);
    jm_slurm_cgroup_step(membership, origin.step, sizeof origin.step);
    origin.by_variables = !*origin.step;
    if (!*origin.job)
        READ_VARIABLE("SLURM_JOB_ID", origin.job);
    if (*origin.job && !*origin.step && !READ_VARIABLE("SLURM_STEP_ID", origin.step) &&
        !READ_VARIABLE("SLURMD_NODENAME", membership))
        origin.job[0] = '\0'; /* a login shell of salloc's, which Slurm did not start */
    return origin;
}

void jm_slurm_own_step(char *step, size_t size)
{
    struct jm_procfs procfs;
    struct jm_error ignored;
    jm_procfs_open(&procfs, "/proc", &ignored);
    jm_text_copy(step, size, origin_of(&procfs, getpid(), getppid()).step);
    jm_procfs_close(&procfs);
}

/*
 * Whether what was read of its environment since `before` can be believed. A process shows none in
 * the middle of an exec or an exit. Nor does one that goes on without its main thread, but for
 * good.
 */
static bool ran_one_program(const struct jm_procfs *procfs, pid_t pid,
                            const struct jm_proc_stat *before)
{
    struct jm_proc_stat now;
    if (before->code_address == 0)
        return before->state == 'Z' && !jm_stat_ended(before);
    return jm_procfs_stat(procfs, pid, &now) && now.code_address == before->code_address &&
           strcmp(now.name, before->name) == 0;
}

/* One that has cleared its variables is taken to be. `in_doubt` answers when there is no telling.
 */
static bool is_on_node(const struct jm_slurm_census *census, const struct jm_procfs *procfs,
                       pid_t pid, const struct jm_proc_stat *stat, bool in_doubt)
{
    char node[sizeof census->node];
    if (!*census->node)
        return true;
    if (READ_VARIABLE("SLURMD_NODENAME", node))
        return strcmp(node, census->node) == 0;
    return in_doubt || ran_one_program(procfs, pid, stat);
}

static bool is_slurms_or_kernels(const struct jm_proc_stat *stat)
{
    return stat->kernel_thread || strcmp(stat->name, JM_SLURM_KEEPER) == 0;
}

static void identify(const struct jm_slurm_census *census, const struct jm_procfs *procfs,
                     struct jm_slurm_resident *resident)
{
    struct jm_proc_stat stat;
    char port[8];
    pid_t pid = resident->pid;
    bool was_in_job = resident->in_job;
    resident->in_job = false;
    if (!jm_procfs_stat(procfs, pid, &stat))
        return;
    /* A task bears its keeper's name until it runs its program. */
    resident->settled = stat.kernel_thread;
    if (is_slurms_or_kernels(&stat))
        return;
    struct origin origin = origin_of(procfs, pid, stat.parent);
    resident->in_job =
        census->cgroup.listing.count > 0 || (*origin.job && strcmp(origin.job, census->job) == 0 &&
                                             is_on_node(census, procfs, pid, &stat, was_in_job));
    resident->keeper = origin.keeper;
    JM_TEXT_SET(resident->job, origin.job);
    JM_TEXT_SET(resident->step, origin.step);
    if (resident->in_job && READ_VARIABLE("SLURM_SRUN_COMM_PORT", port))
        resident->port = (int)strtol(port, NULL, 10);
    int64_t age_ns = jm_clock_ns(CLOCK_BOOTTIME) - stat.start_ticks * procfs->tick_ns;
    resident->settled = resident->port > 0 || jm_stat_ended(&stat) ||
                        (age_ns > SETTLES_IN_NS && ran_one_program(procfs, pid, &stat));
}

struct roll_call {
    struct jm_slurm_census *census;
    const struct jm_procfs *procfs;
};

static struct jm_slurm_resident *add_resident(struct jm_slurm_census *census, pid_t pid)
{
    size_t count = census->residents.count;
    struct jm_slurm_resident *resident = calloc(1, sizeof *resident);
    if (!resident || !JM_ARRAY_EXTEND(&census->residents, count + 1) ||
        !jm_map_put(&census->by_pid, pid, resident)) {
        census->residents.count = count;
        free(resident);
        return NULL;
    }
    resident->pid = pid;
    return census->residents.items[count] = resident;
}

static bool call_resident(pid_t pid, void *context)
{
    const struct roll_call *call = context;
    struct jm_slurm_resident *resident = jm_map_get(&call->census->by_pid, pid);
    if (!resident && !(resident = add_resident(call->census, pid)))
        return false;
    if (!resident->settled)
        identify(call->census, call->procfs, resident);
    resident->round = call->census->round;
    return true;
}

static size_t drop_the_absent(struct jm_slurm_census *census)
{
    size_t kept = 0;
    size_t in_job = 0;
    for (size_t i = 0; i < census->residents.count; i++) {
        struct jm_slurm_resident *resident = census->residents.items[i];
        if (resident->round == census->round) {
            census->residents.items[kept++] = resident;
            in_job += resident->in_job;
        } else {
            jm_map_remove(&census->by_pid, resident->pid);
            free(resident);
        }
    }
    census->residents.count = kept;
    return in_job;
}

size_t jm_slurm_census_take(struct jm_slurm_census *census, const struct jm_procfs *procfs)
{
    struct roll_call call = {census, procfs};
    census->round++;
    if (census->cgroup.listing.count > 0)
        jm_cgroup_list(census->cgroup.listing.folders[0], call_resident, &call);
    else
        jm_procfs_list(procfs, ".", call_resident, &call);
    return drop_the_absent(census);
}

void jm_slurm_census_open_own(struct jm_slurm_census *census, const struct jm_procfs *procfs,
                              const char *mount, pid_t like)
{
    const char *job = getenv("SLURM_JOB_ID");
    const char *node = getenv("SLURMD_NODENAME");
    char membership[8192];
    char around[sizeof census->job];
    JM_TEXT_SET(census->job, job ? job : "");
    JM_TEXT_SET(census->node, node ? node : "");
    /* salloc may have been called from within another job. */
    jm_procfs_read(procfs, like, "cgroup", membership, sizeof membership);
    jm_slurm_cgroup_job(membership, around, sizeof around);
    if (!*around || strcmp(around, census->job) == 0)
        jm_slurm_cgroup_open(&census->cgroup, mount, membership);
}

struct search {
    struct roll_call call;
    const char *wanted;
    pid_t found;
    int64_t rank; /* of the one found; lower is better */
};

static bool is_element(const struct jm_procfs *procfs, pid_t pid, const char *wanted)
{
    char array[24];
    char index[24];
    char element[64];
    if (!strchr(wanted, '_') || !READ_VARIABLE("SLURM_ARRAY_JOB_ID", array) ||
        !READ_VARIABLE("SLURM_ARRAY_TASK_ID", index))
        return false;
    snprintf(element, sizeof element, "%s_%s", array, index);
    return strcmp(element, wanted) == 0;
}

static bool try_process(pid_t pid, void *context)
{
    struct search *search = context;
    struct jm_slurm_census *census = search->call.census;
    const struct jm_procfs *procfs = search->call.procfs;
    struct jm_proc_stat stat;
    char id[sizeof census->job];
    if (!jm_procfs_stat(procfs, pid, &stat) || is_slurms_or_kernels(&stat))
        return true;
    struct origin origin = origin_of(procfs, pid, stat.parent);
    bool named = strcmp(origin.job, search->wanted) == 0 ||
                 (*origin.job && is_element(procfs, pid, search->wanted));
    if (!named || !is_on_node(census, procfs, pid, &stat, true))
        return true;
    int64_t rank = READ_VARIABLE("SLURM_JOB_ID", id) ? stat.start_ticks : JM_HUGE_NUMBER;
    rank += origin.by_variables ? 2 * JM_HUGE_NUMBER : 0;
    if (!search->found || rank < search->rank) {
        search->found = pid;
        search->rank = rank;
        JM_TEXT_SET(census->job, origin.job);
    }
    return true;
}

pid_t jm_slurm_census_open(struct jm_slurm_census *census, const struct jm_procfs *procfs,
                           const char *mount, const char *job)
{
    const char *node = getenv("SLURMD_NODENAME");
    char membership[8192];
    struct search search = {.call = {census, procfs}, .wanted = job};
    JM_TEXT_SET(census->node, node ? node : "");
    jm_procfs_list(procfs, ".", try_process, &search);
    if (!search.found)
        return 0;
    /* Were it the only one, and in an exec at the first census, the job would seem to be over. */
    struct jm_slurm_resident *first = add_resident(census, search.found);
    if (first)
        first->in_job = true;
    if (!*census->node)
        jm_process_variable(procfs, search.found, "SLURMD_NODENAME", census->node,
                            sizeof census->node);
    jm_procfs_read(procfs, search.found, "cgroup", membership, sizeof membership);
    jm_slurm_cgroup_open(&census->cgroup, mount, membership);
    return search.found;
}

void jm_slurm_census_forget(struct jm_slurm_census *census)
{
    census->round++;
    drop_the_absent(census);
}

void jm_slurm_census_close(struct jm_slurm_census *census)
{
    jm_slurm_census_forget(census);
    free(census->residents.items);
    jm_map_free(&census->by_pid);
    jm_slurm_cgroup_close(&census->cgroup);
}
