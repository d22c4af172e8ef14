#include "sched/launchers.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/text.h"
#include "host/proc/process_identity.h"

enum {
    MOST_RANKS = 10000000,
    MOST_ANCESTORS = 16
};

/* The names of the variables. A launcher has `ranks_here` or `nodes`. Hydra has none for `key`. */
static const struct launcher {
    const char *rank, *local_rank, *ranks, *ranks_here, *nodes, *key;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE", NULL, "PMIX_NAMESPACE"},
    {"PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", "MPI_LOCALNRANKS", NULL, NULL},
    {"PALS_RANKID", "PALS_LOCAL_RANKID", "PMI_SIZE", "PMI_LOCAL_SIZE", NULL, "PALS_APID"},
    {"FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE", NULL, "FLUX_JOB_NNODES",
     "FLUX_JOB_ID"},
};

/* -1 if it is not set. */
static int number_of(const struct jm_procfs *procfs, pid_t pid, const char *name)
{
    char text[16];
    if (!name || !jm_process_variable(procfs, pid, name, text, sizeof text))
        return -1;
    return (int)JM_MIN(JM_MAX(strtol(text, NULL, 10), 0), MOST_RANKS);
}

static void name_run(struct jm_rank_place *place, const char *key)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    jm_text_format(place->run_key, sizeof place->run_key, "run-%016" PRIx64, jm_text_hash(key));
    jm_text_format(place->meeting_name, sizeof place->meeting_name, "%s/%016" PRIx64,
                   place->run_key, jm_text_hash(host));
}

/* Hydra's proxy on each node is told where to find mpiexec, and that tells one run from another. */
static void find_hydra_address(char *key, size_t size)
{
    struct jm_proc_stat stat = {.parent = getpid()};
    for (int depth = 0; depth < MOST_ANCESTORS && !*key && stat.parent > 1; depth++) {
        char text[4096];
        ssize_t length = jm_read_proc_file(stat.parent, "cmdline", text, sizeof text);
        for (const char *word = text, *next;
             length > 0 && (next = word + strlen(word) + 1) < text + length; word = next)
            if (strcmp(word, "--control-port") == 0 || jm_text_starts_with(word, "--upstream-"))
                jm_append(key, size, "%s ", next);
        if (jm_read_proc_file(stat.parent, "stat", text, sizeof text) <= 0 ||
            !jm_parse_proc_stat(text, &stat))
            return;
    }
}

static bool is_rank_of(const struct launcher *launcher, struct jm_rank_place *place)
{
    int rank = number_of(NULL, JM_THIS_PROCESS, launcher->rank),
        ranks = number_of(NULL, JM_THIS_PROCESS, launcher->ranks);
    int nodes = number_of(NULL, JM_THIS_PROCESS, launcher->nodes);
    int here = nodes > 0 ? ranks / nodes : number_of(NULL, JM_THIS_PROCESS, launcher->ranks_here);
    char key[512] = "";
    if (rank < 0 || ranks < 2 || here < 1 || here > ranks)
        return false;
    if (launcher->key)
        jm_process_variable(NULL, JM_THIS_PROCESS, launcher->key, key, sizeof key);
    else
        find_hydra_address(key, sizeof key);
    /* Ranks are dealt to the nodes in blocks or in turn, and any of them may start the recorder. */
    int local_rank = number_of(NULL, JM_THIS_PROCESS, launcher->local_rank);
    int node_count = nodes > 0 ? nodes : (ranks + here - 1) / here;
    bool has_first_rank = rank == local_rank || rank == (int64_t)local_rank * node_count;
    *place = (struct jm_rank_place){.on_first_node = has_first_rank,
                                    .node_count = node_count,
                                    .ranks = nodes > 0 ? 0 : ranks,
                                    .ranks_here = here};
    name_run(place, key);
    return *key;
}

bool jm_find_launched_rank(struct jm_rank_place *place)
{
    for (size_t i = 0; i < JM_COUNT_OF(launchers); i++)
        if (is_rank_of(&launchers[i], place))
            return true;
    return false;
}

/* Of torchrun's options, which end at its script. It takes "-" and "_" alike. Empty if not given.
 */
static const char *option_value(char *const *words, const char *pattern)
{
    for (; *words && fnmatch("[!-]*.py", *words, 0) != 0; words++) {
        char name[64];
        size_t length = strcspn(*words, "=");
        jm_text_format(name, sizeof name, "%.*s", (int)JM_MIN(length, sizeof name), *words);
        if (fnmatch(pattern, name, 0) == 0)
            return (*words)[length] ? *words + length + 1 : words[1] ? words[1] : "";
    }
    return "";
}

/* The first node may call itself localhost, where the others use its name. */
static void add_host(char *key, size_t size, const char *address)
{
    char own[256] = "";
    gethostname(own, sizeof own - 1);
    const char *port = strrchr(address, ':');
    bool is_own = jm_text_starts_with(address, "localhost") || jm_text_starts_with(address, "127.");
    const char *host = is_own ? own : address;
    bool is_numeric = strspn(host, "0123456789.") == strcspn(host, ":");
    jm_append(key, size, "%.*s%s ", (int)strcspn(host, is_numeric ? ":" : ".:"), host,
              port ? port : "");
}

bool jm_find_torchrun_node(char *const *command, struct jm_rank_place *place)
{
    while (*command && strcmp(basename(*command), "torchrun") != 0 &&
           fnmatch("torch.distributed.[rl]*", *command, 0) != 0)
        command++;
    long nodes = strtol(option_value(command, "--nnodes"), NULL, 10);
    if (nodes < 2 || nodes > MOST_RANKS)
        return false;
    char key[512] = "";
    const char *endpoint = option_value(command, "--rdzv[-_]endpoint");
    add_host(key, sizeof key, *endpoint ? endpoint : option_value(command, "--master[-_]addr"));
    jm_append(key, sizeof key, "%s %s", option_value(command, "--master[-_]port"),
              option_value(command, "--rdzv[-_]id"));
    *place = (struct jm_rank_place){
        .alone_on_node = true,
        .on_first_node = strtol(option_value(command, "--node[-_]rank"), NULL, 10) == 0,
        .node_count = (int)nodes};
    name_run(place, key);
    return true;
}

static bool is_mpirun(const struct jm_host_process *process)
{
    const char *name = process->stat.name;
    return jm_text_starts_with(name, "mpirun") || jm_text_starts_with(name, "mpiexec") ||
           !strcmp(name, "orterun") || !strcmp(name, "prterun");
}

/* A rank that knows of more than are here, or an ssh that starts the launcher's daemon elsewhere.
 */
static bool shows_remote_ranks(const struct jm_procfs *procfs, pid_t pid)
{
    static const char *const daemons[] = {"orted ", "prted ", "hydra_pmi_proxy"};
    char text[4096];
    for (size_t i = 0; i < JM_COUNT_OF(launchers); i++) {
        int here = number_of(procfs, pid, launchers[i].ranks_here);
        if (here > 0 && number_of(procfs, pid, launchers[i].ranks) > here)
            return true;
    }
    ssize_t length = jm_procfs_read(procfs, pid, "cmdline", text, sizeof text);
    size_t program_length = length > 0 ? strlen(text) : 0;
    for (size_t i = 0; length > 0 && i < JM_COUNT_OF(daemons); i++)
        if (memmem(text + program_length, (size_t)length - program_length, daemons[i],
                   strlen(daemons[i])))
            return true;
    return false;
}

const char *jm_warning_of_remote_ranks(const struct jm_process_table *table, bool may_span_nodes)
{
    bool has_mpirun = false, has_remote_ranks = false, has_local_ranks = false;
    JM_FOR_EACH_PROCESS (process, table)
        has_mpirun |= jm_live_member(process) && is_mpirun(process);
    JM_FOR_EACH_PROCESS (process, table) {
        if (!has_mpirun || has_remote_ranks || !jm_live_member(process))
            continue;
        has_remote_ranks = shows_remote_ranks(&table->procfs, process->pid);
        has_local_ranks |= number_of(&table->procfs, process->pid, "PMI_RANK") >= 0 ||
                           number_of(&table->procfs, process->pid, "OMPI_COMM_WORLD_RANK") >= 0;
    }
    /* PALS starts even this node's ranks through its daemon. */
    if (!has_remote_ranks && !(has_mpirun && !has_local_ranks && may_span_nodes))
        return NULL;
    return "MPI has ranks on other nodes, and jobmeter sees only this one. To see all, put it "
           "after the launcher: mpirun [OPTIONS] jobmeter run -- PROGRAM";
}
