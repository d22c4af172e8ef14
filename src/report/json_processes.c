#include <math.h>

#include "analysis/accounting.h"
#include "analysis/tensor.h"
#include "report/json_parts.h"

static json_t *tensor_json(const struct jm_tensor *tensor)
{
    bool guessed = tensor->basis == JM_BASIS_HEURISTIC && tensor->verdict != JM_TENSOR_UNKNOWN;
    return JM_JSON_OBJECT({"verdict", json_string(jm_tensor_verdict_names[tensor->verdict])},
                          {"basis", json_string(jm_tensor_basis_names[tensor->basis])},
                          {"score", jm_json_code(guessed ? tensor->score : JM_NONE)},
                          {"confidence", jm_json_text(guessed ? tensor->confidence : NULL)},
                          {"active_pct", jm_json_number(tensor->active_pct)},
                          {"estimated_peak_pct", jm_json_number(tensor->peak_share_pct)});
}

static json_t *device_json(const struct jm_summary *node, const struct jm_account *account,
                           const struct jm_gpu_use *use)
{
    json_t *device = json_object();
    for (size_t i = 0; i < JM_DEVICE_FIGURE_COUNT; i++) {
        enum jm_metric metric = jm_device_figures[i].metric;
        json_object_set_new(device, jm_metrics[metric].name,
                            jm_json_number(jm_use_device(node, use, metric)));
    }
    json_t *xids = jm_use_sees_xids(node, use) ? json_array() : json_null();
    const struct jm_event *xid;
    for (size_t cursor = 0; (xid = jm_use_next_xid(node, account, use, &cursor));)
        json_array_append_new(xids, JM_JSON_OBJECT({"time_s", jm_json_seconds(xid->time_ms)},
                                                   {"code", jm_json_code(xid->code)}));
    json_object_set_new(device, "xid_errors", xids);
    return device;
}

static json_t *use_json(const struct jm_summary *node, const struct jm_account *account,
                        const struct jm_gpu_use *use)
{
    const struct jm_gpu *gpu = &node->state.gpus.items[use->gpu].info;
    struct jm_tensor tensor = jm_tensor_of(node, account, use);
    double peak_bytes = jm_use_peak_memory_bytes(use);
    const char *peak_source = jm_use_peak_is_exact(use) ? "accounting" : "sampled";
    int64_t end_ms;
    bool left = jm_use_end_ms(account, use, &end_ms);
    return JM_JSON_OBJECT(
        {"index", jm_json_code(gpu->index)}, {"mig", jm_json_code(gpu->mig)},
        {"uuid", jm_json_text(gpu->uuid)}, {"start_s", jm_json_seconds(use->start_ms)},
        {"end_s", left ? jm_json_seconds(end_ms) : json_null()},
        {"sm_util_pct", jm_json_number(jm_use_own_mean(use, JM_GPU_PROCESS_SM_UTIL))},
        {"mem_util_pct", jm_json_number(jm_use_own_mean(use, JM_GPU_PROCESS_MEM_UTIL))},
        {"peak_memory_bytes", jm_json_number(peak_bytes)},
        {"peak_memory_source", jm_json_text(isnan(peak_bytes) ? NULL : peak_source)},
        {"energy_j", jm_json_number(jm_use_energy_j(use))},
        {"energy_basis", json_string(use->shared ? "shared" : "exclusive")},
        {"tensor", tensor_json(&tensor)}, {"device", device_json(node, account, use)});
}

json_t *jm_json_process(const struct jm_summary *node, const struct jm_account *account)
{
    static const enum jm_metric figures[] = {
        JM_PROCESS_CPU_TIME, JM_PROCESS_CPU_SYSTEM, JM_PROCESS_PEAK_RSS,  JM_PROCESS_MAJOR_FAULTS,
        JM_PROCESS_READ,     JM_PROCESS_WRITE,      JM_PROCESS_DISK_READ, JM_PROCESS_DISK_WRITE};
    const struct jm_header *header = &node->state.header;
    const struct jm_process *info = &account->info;
    json_t *process = JM_JSON_OBJECT(
        {"node", jm_json_text(header->node)}, {"pid", json_integer(info->pid)},
        {"rank", jm_json_code(jm_account_rank(account))},
        {"name", info->known ? jm_json_text(info->name) : json_string("unknown")},
        {"command", jm_json_text(info->command)}, {"known", json_boolean(info->known)},
        {"in_job", json_boolean(info->in_job)},
        {"start", info->known ? jm_json_timestamp(header, info->start_ms) : json_null()},
        {"end", account->ended ? jm_json_timestamp(header, account->end_ms) : json_null()},
        {"peak_pss_bytes", jm_json_number(jm_account_figure(account, JM_PROCESS_PSS))},
        {"peak_swap_bytes", jm_json_number(jm_account_figure(account, JM_PROCESS_SWAP))},
        {"peak_threads", jm_json_number(jm_account_figure(account, JM_PROCESS_THREADS))});
    for (size_t i = 0; i < JM_COUNT_OF(figures); i++)
        json_object_set_new(process, jm_metrics[figures[i]].name,
                            jm_json_number(jm_account_figure(account, figures[i])));
    json_t *gpus = json_array();
    for (size_t i = 0; i < account->uses.count; i++)
        json_array_append_new(gpus, use_json(node, account, &account->uses.items[i]));
    json_object_set_new(process, "gpus", gpus);
    return process;
}
