/*
 * A job's totals over processes that come and go: they never fall, and nothing counts twice.
 *
 * When a process is reaped the kernel adds its whole account to its parent's. What was already
 * counted of it is therefore owed, and the next rises in reaped accounts pay that off first.
 */
#ifndef JM_HOST_PROC_LEDGER_H
#define JM_HOST_PROC_LEDGER_H

#include <stdint.h>

enum jm_tally {
    JM_TALLY_CPU_NS,
    JM_TALLY_SYSTEM_NS,
    JM_TALLY_MAJOR_FAULTS,
    JM_TALLY_READ,
    JM_TALLY_WRITE,
    JM_TALLY_DISK_READ,
    JM_TALLY_DISK_WRITE,
    JM_TALLY_COUNT
};

/* Over a process's life. The kernel does not split I/O, so all of that stands under `reaped`. */
struct jm_host_account {
    int64_t own[JM_TALLY_COUNT], reaped[JM_TALLY_COUNT];
};

/* Starts as all zeros. */
struct jm_ledger {
    int64_t total[JM_TALLY_COUNT];
    int64_t reaped_rise[JM_TALLY_COUNT]; /* in this round */
    int64_t owed[JM_TALLY_COUNT], owed_before[JM_TALLY_COUNT];
};

/* Counts what `now` has beyond `booked`, and brings `booked` up to it. */
void jm_ledger_book(struct jm_ledger *ledger, struct jm_host_account *booked,
                    const struct jm_host_account *now);

/* A process is gone, and its account passes to another whose account is booked. */
void jm_ledger_pass_to_parent(struct jm_ledger *ledger, const struct jm_host_account *booked);

/* Ends a round in which every process was booked or found gone. */
void jm_ledger_settle(struct jm_ledger *ledger);

#endif
