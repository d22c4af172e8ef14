#include "top/view/headline.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/wording.h"

static struct jm_headline_total *add_total(struct jm_headline *headline, const char *label)
{
    assert(headline->total_count < JM_COUNT_OF(headline->totals));
    struct jm_headline_total *total = &headline->totals[headline->total_count++];
    JM_TEXT_SET(total->label, label);
    total->value.style = JM_STYLE_STRONG;
    return total;
}

static void add_figure(struct jm_headline *headline, const struct jm_view *view, const char *label,
                       enum jm_metric metric, jm_cell_writer *write)
{
    if (!isnan(view->total.figures[metric]))
        write(&(struct jm_cell_request){view, &view->total, metric, 0},
              &add_total(headline, label)->value);
}

/* Counts and names the GPUs, or says how many of them the totals cover when some are stale. */
static void add_gpus(struct jm_headline *headline, const struct jm_view *view)
{
    const struct jm_frame *frame = view->frame;
    const char *name = NULL;
    size_t boards = 0;
    for (size_t i = 0; i < frame->gpus.count; i++) {
        const struct jm_gpu *gpu = &frame->gpus.items[i].info;
        if (gpu->parent != JM_NONE)
            continue;
        bool all_alike = boards == 0 || strcmp(name, jm_top_gpu_name(gpu)) == 0;
        name = all_alike ? jm_top_gpu_name(gpu) : "";
        boards++;
    }
    if (boards == 0)
        return;
    struct jm_top_cell *cell = &add_total(headline, "")->value;
    cell->style = JM_STYLE_PLAIN;
    if (view->total.boards < boards && !isnan(view->total.figures[JM_GPU_POWER]))
        jm_text_format(cell->text, sizeof cell->text, "from %zu of %zu GPUs", view->total.boards,
                       boards);
    else if (*name)
        jm_text_format(cell->text, sizeof cell->text, "%zu× %s", boards, name);
    else
        jm_text_format(cell->text, sizeof cell->text, "%zu GPU%s", boards, boards > 1 ? "s" : "");
}

static void name_subject(const struct jm_view *view, struct jm_headline *headline)
{
    const struct jm_frame *frame = view->frame;
    char nodes[96];
    if (view->nodes.count == 1)
        JM_TEXT_SET(nodes, frame->nodes.items[0].name);
    else if (view->nodes_in_total < view->nodes.count)
        jm_text_format(nodes, sizeof nodes, "%zu of %zu nodes", view->nodes_in_total,
                       view->nodes.count);
    else
        jm_text_format(nodes, sizeof nodes, "%zu nodes", view->nodes.count);
    jm_text_format(headline->subject, sizeof headline->subject, "%s%s%s", nodes,
                   *nodes && *frame->title ? ": " : "", frame->title);
}

void jm_headline_of(const struct jm_view *view, struct jm_headline *headline)
{
    const struct jm_frame *frame = view->frame;
    const struct jm_header *header = &frame->header;
    memset(headline, 0, sizeof *headline);
    name_subject(view, headline);
    if (*frame->end)
        JM_TEXT_SET(headline->status, frame->end);
    else if (view->total.host_stale)
        jm_text_format(headline->status, sizeof headline->status, "STALE: no data for %s",
                       jm_top_time_text(view->total.age_ms).text);
    struct jm_phrase moment = jm_moment_text(header, frame->position_ms);
    if (header->start_kind != JM_START_UNKNOWN)
        JM_TEXT_SET(headline->clock, moment.text);
    add_figure(headline, view, "CPU ", JM_JOB_CPU_TIME, jm_cell_figure_of_limit);
    add_figure(headline, view, frame->memory_label, JM_JOB_MEMORY, jm_cell_figure_of_limit);
    add_figure(headline, view, "Power ", JM_GPU_POWER, jm_cell_figure);
    add_gpus(headline, view);
}
