/* The name of a user. */
#ifndef JM_BASE_USER_NAME_H
#define JM_BASE_USER_NAME_H

#include <stdbool.h>
#include <stddef.h>

/* Gives the number, and false, where there is no name. It may wait for a directory server. */
bool jm_look_up_user(int uid, char *name, size_t size);

#endif
