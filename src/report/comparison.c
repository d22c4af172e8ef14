#include "report/comparison.h"

#include <math.h>
#include <string.h>

#include "report/page.h"

/* Shares and temperatures change by a difference; amounts by a percentage or a factor. */
static struct jm_phrase change_text(enum jm_metric like, double a, double b)
{
    const char *unit = jm_metrics[like].unit->name;
    if (isnan(a) || isnan(b))
        return jm_phrase("%s", "");
    if (strcmp(unit, "percent") == 0)
        return fabs(b - a) < 0.05 ? jm_phrase("same") : jm_phrase("%+.1f points", b - a);
    if (a == b)
        return jm_phrase("same");
    if (a == 0 || !*unit || strcmp(unit, "celsius") == 0)
        return jm_phrase("%c%s", b > a ? '+' : '-', jm_metric_text(like, fabs(b - a)).text);
    if (b >= 2 * a)
        return jm_phrase("%.1f times", b / a);
    double percent = 100 * (b - a) / a;
    return jm_phrase("%c%s", b > a ? '+' : '-', jm_percent_text(fabs(percent)).text);
}

static void add_row(struct jm_table *table, const char *label, const char *a, const char *b,
                    const char *change)
{
    if (strcmp(a, "-") == 0 && strcmp(b, "-") == 0)
        return;
    jm_table_row(table);
    jm_table_cell(table, JM_PLAIN, label);
    jm_table_cell(table, JM_PLAIN, a);
    jm_table_cell(table, JM_PLAIN, b);
    jm_table_cell(table, strcmp(change, "same") == 0 ? JM_FAINT : JM_STRONG, change);
}

static void write_name(struct jm_page *page, const char *label, const struct jm_digest *job)
{
    jm_page_label(page, JM_STRONG, label, 3);
    jm_page_write(page, JM_PLAIN, "%s%s", job->name.text, job->partial ? " *" : "");
    jm_page_write(page, JM_FAINT, " (%s)", jm_shortened(job->title.text, page->width - 6).text);
    jm_page_end_line(page);
}

static void write_findings(struct jm_page *page, const char *label, const struct jm_digest *job)
{
    bool judged = strcmp(job->findings.text, "-") != 0;
    jm_page_label(page, JM_STRONG, label, strlen(label) + 1);
    jm_page_write(page, JM_PLAIN, "%s", judged ? job->findings.text : "too little to judge by");
    jm_page_end_line(page);
}

void jm_report_comparison(const struct jm_digest *a, const struct jm_digest *b,
                          const struct jm_text_options *options, FILE *out)
{
    static const char *const headings[] = {"", ">A", ">B", ">Change"};
    struct jm_page page = jm_page_start(options, out);
    write_name(&page, "A:", a);
    write_name(&page, "B:", b);
    jm_page_gap(&page);
    struct jm_table table = jm_table_start(&page);
    for (size_t i = 0; i < JM_COUNT_OF(headings); i++)
        jm_table_column(&table, headings[i]);
    add_row(&table, "End", a->end.text, b->end.text, "");
    bool estimated[JM_DIGEST_FIGURE_COUNT];
    for (enum jm_digest_figure at = 0; at < JM_DIGEST_FIGURE_COUNT; at++) {
        const struct jm_digest_column *column = &jm_digest_columns[at];
        add_row(&table, column->label, jm_digest_text(a, at).text, jm_digest_text(b, at).text,
                change_text(column->like, a->figures[at], b->figures[at]).text);
        estimated[at] = a->estimated[at] || b->estimated[at];
    }
    jm_table_end(&table);
    jm_digest_write_key(&page, estimated, a->partial || b->partial);
    jm_page_gap(&page);
    write_findings(&page, "Findings in A:", a);
    write_findings(&page, "Findings in B:", b);
}
