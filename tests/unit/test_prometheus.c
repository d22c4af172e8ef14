#include "unit.h"

#include <string.h>

#include "base/array.h"
#include "export/prometheus.h"

static struct jm_buffer page_of_every_metric(void)
{
    struct jm_buffer page = {0};
    struct jm_prometheus_row row = {0};
    for (enum jm_metric metric = 0; metric < JM_METRIC_COUNT; metric++)
        row.values[metric] = jm_value_raw(metric, 1);
    for (enum jm_scope scope = 0; scope < JM_SCOPE_COUNT; scope++)
        jm_prometheus_rows(&page, "", scope, &row, 1);
    return page;
}

/* It fails when the catalogue gains a unit that has no base unit here. */
static void test_every_metric_with_a_unit_is_named_for_a_base_unit(void **state)
{
    (void)state;
    static const char *const endings[] = {
        "_ratio ", "_bytes ",   "_bytes_total ", "_joules_total ",    "_seconds_total ",
        "_watts ", "_celsius ", "_hertz ",       "_bytes_per_second "};
    struct jm_buffer page = page_of_every_metric();
    char *at = page.bytes;
    for (enum jm_metric metric = 0; metric < JM_METRIC_COUNT; metric++) {
        assert_non_null(at = strstr(at, "# TYPE "));
        const char *line = strsep(&at, "\n");
        bool in_base_unit = false;
        for (size_t i = 0; i < JM_COUNT_OF(endings); i++)
            in_base_unit |= strstr(line, endings[i]) != NULL;
        if (in_base_unit != (*jm_metrics[metric].unit->name != '\0'))
            fail_msg("%s", line);
        assert_string_equal(strrchr(line, ' '),
                            jm_metrics[metric].kind == JM_COUNTER ? " counter" : " gauge");
    }
    jm_buffer_free(&page);
}

static void test_a_metric_has_one_heading_and_only_its_present_values(void **state)
{
    (void)state;
    struct jm_buffer page = {0};
    struct jm_prometheus_row rows[3] = {0};
    jm_labels_add(&rows[0].labels, "gpu", "0");
    rows[0].values[JM_GPU_ENERGY] = jm_value_raw(JM_GPU_ENERGY, INT64_C(987654321098765));
    rows[1].values[JM_GPU_ENERGY] = (struct jm_value){7, JM_STALE};
    rows[2].values[JM_GPU_ENERGY] = jm_value_raw(JM_GPU_ENERGY, 0);
    jm_prometheus_rows(&page, "gpu_", JM_SCOPE_GPU, rows, JM_COUNT_OF(rows));
    assert_string_equal(strchr(page.bytes, '\n'),
                        "\n# TYPE jobmeter_gpu_energy_joules_total counter\n"
                        "jobmeter_gpu_energy_joules_total{gpu=\"0\"} 987654321098.765\n"
                        "jobmeter_gpu_energy_joules_total 0\n");
    jm_buffer_free(&page);
}

static void test_a_label_stays_text_and_is_never_cut_open(void **state)
{
    (void)state;
    struct jm_labels labels = {0};
    jm_labels_add(&labels, "none", "");
    jm_labels_add(&labels, "user", "LAB\\ann\"}\n\xff");
    assert_string_equal(labels.text, "user=\"LAB\\\\ann\\\"}??\"");
    char backslashes[1000] = "";
    memset(backslashes, '\\', sizeof backslashes - 1);
    for (int i = 0; i < 10; i++)
        jm_labels_add(&labels, "x", backslashes);
    assert_string_equal(labels.text + strlen(labels.text) - 3, "\\\\\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_metric_with_a_unit_is_named_for_a_base_unit),
        cmocka_unit_test(test_a_metric_has_one_heading_and_only_its_present_values),
        cmocka_unit_test(test_a_label_stays_text_and_is_never_cut_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
