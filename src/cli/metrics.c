/* jobmeter metrics */
#include <libsmartcols.h>

#include "cli/commands.h"
#include "model/catalogue.h"

static const struct argp parser = {
    .doc = "List every metric that jobmeter records.\v"
           "A counter only rises; reports give its rise. READ says when a metric is read: on every "
           "tick, every few ticks (slow), through GPM or DCGM (counters), or on a time budget.",
};

static void add_metric(struct libscols_table *table, enum jm_scope scope, enum jm_metric metric)
{
    const struct jm_metric_info *info = &jm_metrics[metric];
    const char *cells[] = {jm_scopes[scope].name,
                           info->name,
                           *info->unit->name ? info->unit->name : "-",
                           jm_metric_kind_names[info->kind],
                           jm_metric_cost_names[info->cost],
                           info->help,
                           NULL};
    struct libscols_line *line = scols_table_new_line(table, NULL);
    for (size_t i = 0; cells[i]; i++)
        scols_line_set_data(line, i, cells[i]);
}

static int run(int argc, char **argv)
{
    static const char *const headings[] = {"SCOPE", "NAME", "UNIT", "KIND", "READ", NULL};
    static const enum jm_scope order[JM_SCOPE_COUNT] = {
        JM_SCOPE_GPU, JM_SCOPE_GPU_PROCESS, JM_SCOPE_JOB, JM_SCOPE_PROCESS, JM_SCOPE_NODE};
    jm_cli_parse(&parser, argc, argv, 0, NULL);
    struct libscols_table *table = scols_new_table();
    for (size_t i = 0; headings[i]; i++)
        scols_table_new_column(table, headings[i], 0, 0);
    scols_table_new_column(table, "MEANING", 0, SCOLS_FL_WRAP);
    for (size_t i = 0; i < JM_SCOPE_COUNT; i++)
        JM_FOR_EACH_METRIC (metric, order[i])
            add_metric(table, order[i], metric);
    int result = scols_print_table(table);
    scols_unref_table(table);
    return result == 0 ? JM_EXIT_OK : JM_EXIT_FAILED;
}

const struct jm_command jm_metrics_command = {"metrics", "list the metrics", &parser, run};
