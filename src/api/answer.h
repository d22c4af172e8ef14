/* Answers: the accounts of one pid, copied into the public structs. */
#ifndef JM_API_ANSWER_H
#define JM_API_ANSWER_H

#include <jobmeter/jobmeter.h>

#include "api/rolling.h"

/* As jobmeter_query, with arguments that have been checked. */
int jm_answer_make(const struct jm_rolling *rolling, pid_t pid, struct jobmeter_answer **answer,
                   char *message);

/* As jobmeter_pids. */
int jm_answer_pids(const struct jm_rolling *rolling, pid_t *pids, size_t room, char *message);

#endif
