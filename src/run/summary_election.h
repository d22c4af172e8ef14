/*
 * Picks the one node of a step that prints the summary: the last to end, so that none waits for
 * another. The nodes register_node a election, a hidden folder beside their recordings, which that
 * one removes. Where they share no disk, the step's first node prints what it has.
 */
#ifndef JM_RUN_SUMMARY_ELECTION_H
#define JM_RUN_SUMMARY_ELECTION_H

#include <pthread.h>

#include "base/buffer.h"
#include "monitor/monitor.h"
#include "stream/writer.h"

struct jm_election {
    const struct jm_header *header;
    struct jm_writer *writer;
    bool is_first_node;

    struct jm_poll_hook hook;
    int64_t start_ns;
    bool has_thread, is_registered;
    pthread_t thread;
    char recording[PATH_MAX];
    char folder[PATH_MAX];
};

/* Before jm_monitor_run. The node registers in the background, once the recording has a name. */
void jm_election_open(struct jm_election *election, struct jm_monitor *monitor,
                      struct jm_writer *writer, bool is_first_node);

/*
 * Once the recording is closed. Returns whether this node is to print the summary, and then gives
 * the other nodes' recordings, each followed by a NUL. `file` is NULL if there is no recording.
 */
bool jm_election_close(struct jm_election *election, const struct jm_output_file *file,
                       struct jm_buffer *others);

#endif
