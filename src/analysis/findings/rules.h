/*
 * The rules, by the file that holds them. Each is pure, and returns true when it has filled in the
 * claim. A missing figure is NAN and fails every comparison, so a condition is always written as
 * what must hold. findings.c has their table.
 */
#ifndef JM_ANALYSIS_FINDINGS_RULES_H
#define JM_ANALYSIS_FINDINGS_RULES_H

#include "analysis/findings/case.h"

typedef bool jm_gpu_rule(const struct jm_case *the_case, const struct jm_case_gpu *gpu,
                         struct jm_claim *claim);
typedef bool jm_node_rule(const struct jm_case *the_case, const struct jm_summary *node,
                          struct jm_claim *claim);
typedef bool jm_job_rule(const struct jm_case *the_case, struct jm_claim *claim);

/* Fills in the text, of `size` bytes, when there is something to remark on. */
typedef bool jm_remark_rule(const struct jm_case *the_case, char *text, size_t size);

/* idle.c */
jm_gpu_rule jm_rule_idle_gpu, jm_rule_idle_start, jm_rule_idle_tail;

/* waiting.c */
jm_gpu_rule jm_rule_cpu_bound, jm_rule_io_bound, jm_rule_low_utilization, jm_rule_possible_hang;
bool jm_waited_for_cores(const struct jm_case *the_case, const struct jm_case_gpu *gpu);

/* kernels.c */
jm_gpu_rule jm_rule_small_kernels, jm_rule_memory_bound, jm_rule_tensor_unused;
jm_gpu_rule jm_rule_oversized_gpu;

/* peers.c */
jm_gpu_rule jm_rule_outlier_gpu;
jm_remark_rule jm_remark_odd_node_cpu, jm_remark_odd_node_memory;
bool jm_compare_peers(struct jm_case *the_case); /* false when memory ran out */

/* hardware.c */
jm_gpu_rule jm_rule_hardware_errors, jm_rule_throttled, jm_rule_shared_gpu;
jm_node_rule jm_rule_node_hardware_errors;
jm_remark_rule jm_remark_power_cap;

/* memory.c */
jm_gpu_rule jm_rule_gpu_memory_growth;
jm_node_rule jm_rule_host_memory_growth, jm_rule_near_memory_limit;
double jm_needed_bytes(const struct jm_summary *node); /* at the peak; NAN when not known */
double jm_enough_bytes(const struct jm_summary *node); /* with headroom, in whole GiB */
bool jm_ran_out_of_memory(const struct jm_summary *node);

/* requests.c */
jm_job_rule jm_rule_over_requested_cpu, jm_rule_over_requested_memory, jm_rule_over_requested_time;
void jm_weigh_requests(struct jm_case *the_case);

/* sbatch.c */
void jm_advise_sbatch(const struct jm_case *the_case, struct jm_diagnosis *diagnosis);

#endif
