/* Masks the secrets that command lines carry, before a command line enters any record. */
#ifndef JM_MODEL_SECRETS_H
#define JM_MODEL_SECRETS_H

#include "model/record.h"

/* What one argument leaves for the next. Starts as all zeros for each command line. */
struct jm_masking {
    bool value_is_next;
};

/*
 * As jm_arguments_add, with "***" for the value of an option or variable that is named like a
 * secret, and for the password in a URL. An argument may be a whole shell script.
 */
void jm_arguments_add_masked(struct jm_arguments *arguments, const char *argument,
                             struct jm_masking *masking);

#endif
