/* `srun jobmeter run`: the one recorder of a node's ranks. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/run_recorder.h"
#include "host/sampler.h"
#include "run/ranks.h"
#include "run/summary_election.h"

static void write_to_rank(void *ranks, const char *text)
{
    jm_ranks_say(ranks, text);
}

/* Every node must come to the same key by itself. The port tells reused job ids apart. */
static void describe_step(struct jm_monitor *monitor)
{
    struct jm_header *header = jm_monitor_header(monitor);
    const char *nodes = getenv("SLURM_STEP_NODELIST");
    int64_t node_count = jm_slurm_number("SLURM_STEP_NUM_NODES");
    header->target = JM_TARGET_COMMAND;
    header->node_count = (int)JM_MIN(JM_MAX(node_count, 1), 1000000);
    JM_TEXT_SET(header->job.node_list, nodes ? nodes : "");
    jm_text_format(header->job_key, sizeof header->job_key, "slurm-%s.%s-%d-%d-%s", header->job.id,
                   header->job.step, header->job.restart_count,
                   (int)jm_slurm_number("SLURM_SRUN_COMM_PORT"), header->job.cluster);
    jm_monitor_host(monitor)->members.limits.nodes = header->node_count;
}

static void record(struct jm_run_recorder *recorder)
{
    struct jm_buffer others = {0};
    struct jm_roll roll = {.header = jm_monitor_header(recorder->monitor),
                           .writer = recorder->recording.writer,
                           .is_first_node = jm_slurm_number("SLURM_NODEID") <= 0};
    if (recorder->options->quiet) {
        jm_run_recorder_run(recorder);
        jm_run_recorder_sum_up(recorder, &others);
        return;
    }
    jm_roll_open(&roll, recorder->monitor);
    jm_run_recorder_run(recorder);
    jm_run_recorder_bide(recorder);
    bool is_open = recorder->status.phase == JM_WRITER_OPEN;
    if (jm_roll_close(&roll, is_open ? &recorder->status.file : NULL, &others))
        jm_run_recorder_sum_up(recorder, &others);
    jm_buffer_free(&others);
}

void jm_run_record_ranks(int listener_fd, void *options)
{
    struct jm_ranks ranks = {.listener_fd = listener_fd};
    struct jm_run_recorder recorder = {
        .options = options, .write = write_to_rank, .context = &ranks};
    if (!jm_run_recorder_open(&recorder, (struct jm_target){.kind = JM_TARGET_JOB}))
        return;
    describe_step(recorder.monitor);
    if (jm_ranks_open(&ranks, recorder.monitor) && jm_run_recorder_start(&recorder, getpid()))
        record(&recorder);
    jm_ranks_close(&ranks);
}
