#include "monitor/visible_gpus.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"

struct environment {
    struct jm_variables variables;
    const struct jm_procfs *procfs;
    pid_t pid;
};

static bool read_variable(const struct jm_variables *variables, const char *name, char *value,
                          size_t size)
{
    const struct environment *environment = (const struct environment *)variables;
    return jm_process_variable(environment->procfs, environment->pid, name, value, size);
}

void jm_visible_gpus_read(struct jm_visible_gpus *visible, const struct jm_procfs *procfs,
                          pid_t pid)
{
    struct environment environment = {{read_variable}, procfs, pid};
    for (size_t i = 0; i < JM_GPU_VENDOR_COUNT; i++)
        jm_gpu_vendors[i]->list_visible(&environment.variables, visible->lists[i],
                                        sizeof visible->lists[i]);
}

static bool has_entry(const char *list, const char *entry, size_t length)
{
    for (const char *at = list; *at; at += strcspn(at, ","), at += *at == ',')
        if (strcspn(at, ",") == length && strncmp(at, entry, length) == 0)
            return true;
    return false;
}

static void add_entries(char *list, size_t size, const char *more)
{
    for (size_t length; (length = strcspn(more, ",")); more += length, more += *more == ',') {
        size_t used = strlen(list);
        if (!has_entry(list, more, length) && used + 1 + length < size)
            snprintf(list + used, size - used, "%s%.*s", used ? "," : "", (int)length, more);
    }
}

void jm_visible_gpus_add(struct jm_visible_gpus *visible, struct jm_visible_gpus more)
{
    for (size_t i = 0; i < JM_GPU_VENDOR_COUNT; i++) {
        more.lists[i][sizeof more.lists[i] - 1] = '\0';
        add_entries(visible->lists[i], sizeof visible->lists[i], more.lists[i]);
    }
}
