/* How reports and advice speak of a scheduler. */
#ifndef JM_SCHED_WORDS_H
#define JM_SCHED_WORDS_H

struct jm_scheduler_words {
    const char *title; /* in a sentence, as in "... job 42" */
};

#endif
