#include "analysis/job_marks.h"
#include "report/json_parts.h"

json_t *jm_json_phases(const struct jm_job *job)
{
    json_t *list = json_array();
    for (struct jm_job_mark at = {.kind = JM_MARK_PHASE}; jm_job_next_mark(job, &at);) {
        struct jm_phase phase = jm_job_phase(job, at.mark);
        json_array_append_new(list,
                              JM_JSON_OBJECT({"name", json_string(at.mark->name)},
                                             {"count", json_integer(phase.count)},
                                             {"duration_s", jm_json_number(phase.duration_s)},
                                             {"util_pct", jm_json_number(phase.util_pct)},
                                             {"energy_j", jm_json_number(phase.energy_j)},
                                             {"is_estimate", json_boolean(phase.is_estimate)}));
    }
    return list;
}

json_t *jm_json_work(const struct jm_job *job)
{
    json_t *list = json_array();
    for (struct jm_job_mark at = {.kind = JM_MARK_COUNT}; jm_job_next_mark(job, &at);) {
        struct jm_work work = jm_job_work(job, at.mark);
        json_array_append_new(
            list, JM_JSON_OBJECT({"name", json_string(at.mark->name)},
                                 {"total", jm_json_precise(work.total)},
                                 {"per_s", jm_json_precise(work.per_s)},
                                 {"energy_j_each", jm_json_precise(work.energy_j_each)}));
    }
    return list;
}
