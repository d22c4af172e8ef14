#include "serve/share_series.h"
#include "host/containers/identity.h"

#include <stdlib.h>
#include <string.h>

/* The processes' peaks came at different times, so they have no sum. */
static const enum jm_metric summed[] = {JM_GPU_PROCESS_SM_UTIL, JM_GPU_PROCESS_MEM_UTIL,
                                        JM_GPU_PROCESS_MEMORY};

struct shares {
    JM_ARRAY(struct jm_prometheus_row) rows;
    JM_ARRAY(int) processes; /* of each row */
};

/* A sum that lacks a member would pass for the whole, so it is left out instead. */
static void add_values(struct jm_value *sums, const struct jm_value *values, bool first)
{
    for (size_t i = 0; i < JM_COUNT_OF(summed); i++) {
        enum jm_metric metric = summed[i];
        int64_t raw =
            JM_MIN(sums[metric].raw + values[metric].raw, jm_metrics[metric].unit->max_raw);
        bool whole = jm_present(values[metric]) && (first || jm_present(sums[metric]));
        sums[metric] = (struct jm_value){raw, whole ? JM_OK : JM_ABSENT};
    }
}

static bool add_tenant(struct shares *shares, const struct jm_labels *labels,
                       const struct jm_gpu_tenant *tenant)
{
    size_t at = 0;
    while (at < shares->rows.count && strcmp(shares->rows.items[at].labels.text, labels->text) != 0)
        at++;
    if (!JM_ARRAY_EXTEND(&shares->processes, at + 1) || !JM_ARRAY_EXTEND(&shares->rows, at + 1))
        return false;
    shares->rows.items[at].labels = *labels;
    add_values(shares->rows.items[at].values, tenant->values, shares->processes.items[at]++ == 0);
    return true;
}

void jm_share_series_write(const struct jm_gpu_series *gpus, struct jm_user_names *names,
                           struct jm_buffer *out)
{
    struct shares shares = {0};
    for (size_t i = 0; i < gpus->tenants.count; i++) {
        const struct jm_gpu_tenant *tenant = &gpus->tenants.items[i];
        struct jm_labels labels = gpus->rows.items[tenant->gpu].labels;
        jm_labels_add(&labels, "slurm_job", tenant->job_id);
        struct jm_user_name user = jm_user_names_get(names, tenant->uid);
        jm_labels_add(&labels, "user", user.text);
        struct jm_pod pod = tenant->pid ? jm_pod_of_process(tenant->pid) : (struct jm_pod){"", ""};
        jm_labels_add(&labels, "namespace", pod.namespace);
        jm_labels_add(&labels, "pod", pod.name);
        if (!user.pending)
            out->failed |= !add_tenant(&shares, &labels, tenant);
    }
    struct jm_family family = {.name = "job_gpu_processes", .help = "Processes on the GPU"};
    for (size_t i = 0; i < shares.rows.count; i++)
        jm_prometheus_series(out, &family, &shares.rows.items[i].labels, shares.processes.items[i]);
    jm_prometheus_rows(out, "job_gpu_", JM_SCOPE_GPU_PROCESS, shares.rows.items, shares.rows.count);
    free(shares.rows.items);
    free(shares.processes.items);
}
