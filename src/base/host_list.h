/* Lists of host names in the short form that clusters use: "gpu[01-03,07],login1". */
#ifndef JM_BASE_HOST_LIST_H
#define JM_BASE_HOST_LIST_H

#include <stdbool.h>

/* Calls `visit` with each name. Stops with false at a fault in the list, or past 65,536 names. */
bool jm_host_list_visit(const char *list, void (*visit)(const char *name, void *context),
                        void *context);

#endif
