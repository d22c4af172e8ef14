/* An account for each process of a node, kept after its end. They start as all zeros. */
#ifndef JM_ANALYSIS_ACCOUNTS_H
#define JM_ANALYSIS_ACCOUNTS_H

#include "analysis/gpu_use.h"

enum {
    JM_MAX_ACCOUNTS = 500 /* of ended processes: the most significant stay, the rest are counted */
};

struct jm_account {
    struct jm_process info;
    bool ended;
    struct jm_value rank; /* as its launcher numbered it; known only of Python processes */
    int64_t end_ms;
    struct jm_value highest[JM_PROCESS_METRICS_END]; /* read it through jm_account_figure */
    JM_ARRAY(struct jm_gpu_use) uses;                /* in order of first use */
};

static inline int jm_account_rank(const struct jm_account *account)
{
    return jm_present(account->rank) ? (int)account->rank.raw : JM_NONE;
}

struct jm_accounts {
    JM_ARRAY(struct jm_account *) list; /* in order of id, once the stream has ended */
    struct jm_map by_id;
    size_t ended_count;
    int64_t left_out;
    int64_t gpu_users_of_job; /* how many of the job's processes were ever on a GPU */
    int wanted_pid;           /* may be set before the first record: that pid is never left out */
};

/* Takes PROCESS, PROCESS_END and SAMPLE records. False when memory ran out. */
bool jm_accounts_apply(struct jm_accounts *accounts, const struct jm_state *state,
                       const struct jm_record *record);

/* Now and then, leaves out the least significant of the processes that have ended. */
void jm_accounts_trim(struct jm_accounts *accounts);

/* Gives away the accounts that will not change again, for `take` to keep or close. */
void jm_accounts_hand_over(struct jm_accounts *accounts,
                           void (*take)(struct jm_account *account, void *context), void *context);
void jm_account_close(struct jm_account *account);

/* When no more records will come: leaves out all but the most significant, ended or not. */
void jm_accounts_finish(struct jm_accounts *accounts);
void jm_accounts_free(struct jm_accounts *accounts);

/* By the process's id in the stream. NULL when there is none. */
struct jm_account *jm_account_of(const struct jm_accounts *accounts, int process);

/* NULL when the process was never on that GPU. */
struct jm_gpu_use *jm_account_use(const struct jm_account *account, int gpu);

/* An order of significance: by time on GPUs, then by CPU time and memory. */
bool jm_account_outranks(const struct jm_account *a, const struct jm_account *b);

/* Of a metric in the process scope: a counter's total or a gauge's peak. NAN when missing. */
double jm_account_figure(const struct jm_account *account, enum jm_metric metric);

#endif
