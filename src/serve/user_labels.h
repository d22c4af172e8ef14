/* Users' names, looked up in a thread of their own because a directory server can hang. */
#ifndef JM_SERVE_USER_LABELS_H
#define JM_SERVE_USER_LABELS_H

#include "export/prometheus.h"

struct jm_user_labels;

/* NULL when memory or threads ran out. Closing does not wait for a look-up. */
struct jm_user_labels *jm_user_labels_open(void);
void jm_user_labels_close(struct jm_user_labels *names);

/*
 * Adds the label `user` without waiting: the name, else the number, and nothing for JM_NONE. For
 * the first seconds of a look-up it returns false, so that no series starts only to be renamed.
 */
bool jm_user_labels_add(struct jm_user_labels *names, int uid, struct jm_labels *labels);

#endif
