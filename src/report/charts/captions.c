#include "report/charts/captions.h"

#include <string.h>

#include "report/sections.h"

#define BETWEEN "  ·  "

enum {
    MOST_CAUTIONS = 5,
    LONGEST_NAME = 60
};

struct jm_phrase jm_pictures_title(const struct jm_pictures *pictures)
{
    struct jm_phrase title = jm_job_title(pictures->job);
    if (!jm_job_header(pictures->job)->lacks.subject || strcmp(pictures->path, "-") == 0)
        return title;
    return jm_phrase("%s (%s)", basename(pictures->path), title.text);
}

static void add_part(struct jm_phrase *subtitle, const char *text)
{
    if (*text)
        jm_phrase_add(subtitle, BETWEEN, "%s", jm_shortened(text, LONGEST_NAME).text);
}

static struct jm_phrase subtitle_of(const struct jm_pictures *pictures, const struct jm_source *gpu)
{
    const struct jm_job *job = pictures->job;
    const struct jm_header *header = jm_job_header(job);
    struct jm_phrase subtitle = {""};
    add_part(&subtitle, gpu ? jm_pictures_title(pictures).text : "");
    add_part(&subtitle, jm_job_place_text(job).text);
    if (!gpu && pictures->gpus.count > 0 && *jm_source_gpu(pictures->gpus.items)->name)
        add_part(&subtitle, jm_gpu_models_text(job).text);
    if (header->start_kind != JM_START_UNKNOWN)
        add_part(&subtitle, jm_phrase("from %s", jm_moment_text(header, 0).text).text);
    if (!gpu)
        add_part(&subtitle,
                 jm_phrase("%s%s", jm_end_text(job).text, jm_end_time_text(job).text).text);
    return subtitle;
}

static struct jm_phrase title_of(const struct jm_pictures *pictures, const struct jm_source *gpu)
{
    if (!gpu)
        return jm_pictures_title(pictures);
    struct jm_phrase title = jm_phrase("%s", gpu->label);
    if (*jm_source_gpu(gpu)->name)
        jm_phrase_add(&title, ": ", "%s", jm_source_gpu(gpu)->name);
    if (jm_gpu_has_instances(&gpu->node->state, gpu->gpu))
        jm_phrase_add(&title, " ", "(the whole board)");
    return title;
}

/* One that finds no memory or no room is left out. */
static void add_caution(json_t *cautions, struct jm_phrase caution)
{
    if (json_array_size(cautions) < MOST_CAUTIONS)
        json_array_append_new(cautions, json_string(caution.text));
}

static json_t *cautions_of(const struct jm_job *job, const struct jm_source *gpu)
{
    const struct jm_summary *node = gpu ? gpu->node : job->nodes[0];
    const char *cpu_source = jm_job_cpu_time_s(job).source;
    json_t *cautions = json_array();
    if (!gpu && *jm_absent_nodes_text(job).text)
        add_caution(cautions, jm_phrase("Nodes: %s.", jm_absent_nodes_text(job).text));
    if (!gpu && cpu_source && strcmp(cpu_source, "sampled") == 0)
        add_caution(cautions, jm_phrase("CPU use is %s.", jm_source_text(cpu_source).text));
    for (size_t i = 0; i < node->events.count; i++)
        if (strcmp(node->events.items[i].kind, JM_EVENT_WARNING) == 0)
            add_caution(cautions, jm_phrase("Warning: %s.", node->events.items[i].message));
    return cautions;
}

static struct jm_phrase note_of(const struct jm_summary *node, const jm_timeline *timeline)
{
    /* Where nothing is reduced, a job's first or last tick can still share a column. */
    if (timeline->count < 2 || node->state.ticks <= (int64_t)timeline->count + 2)
        return (struct jm_phrase){""};
    const struct jm_column *middle = &timeline->items[timeline->count / 2];
    double span_s = (double)(middle->last_ms - middle->start_ms) / 1000;
    return jm_phrase("A point stands for about %s: the line is its mean, and the shade runs from "
                     "its minimum to its maximum.",
                     span_s < 60 ? jm_phrase("%.2g s", span_s).text
                                 : jm_duration_text(span_s).text);
}

bool jm_captions_add(json_t *picture, const struct jm_pictures *pictures,
                     const struct jm_source *gpu, const jm_timeline *timeline)
{
    json_t *captions =
        json_pack("{ss ss ss ss so}", "label", gpu ? gpu->label : "", "title",
                  title_of(pictures, gpu).text, "subtitle", subtitle_of(pictures, gpu).text, "note",
                  note_of(gpu ? gpu->node : pictures->job->nodes[0], timeline).text, "cautions",
                  cautions_of(pictures->job, gpu));
    bool added = json_object_update(picture, captions) == 0;
    json_decref(captions);
    return added;
}
