/* jobmeter plot */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/folders.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input_options.h"
#include "cli/painter.h"
#include "report/charts/picture.h"

enum {
    OPTION_FORMAT = 0x100,
    OPTION_METRICS,
    NAME_BYTES = 128
};

struct plotting {
    struct jm_job_loader loader;
    struct jm_cli_inputs inputs;
    const char *folder;
    bool chosen_metrics;
    struct jm_plan plan;
    struct jm_painter painter;
    json_t *paths_taken;
    bool drew_nothing; /* of some job */
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct plotting *plotting = state->input;
    struct jm_error error;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &plotting->inputs;
        return 0;
    case 'o':
        if (!*text)
            jm_cli_usage_error(state, "-o needs the name of a folder");
        plotting->folder = text;
        return 0;
    case OPTION_FORMAT:
        if (strcmp(text, "png") != 0 && strcmp(text, "svg") != 0)
            jm_cli_usage_error(state, "--format is png or svg, not '%s'", text);
        plotting->painter.format = text;
        return 0;
    case OPTION_METRICS:
        if (jm_plan_metrics(&plotting->plan, text, &error) != 0)
            jm_cli_usage_error(state, "--metrics: %s; 'jobmeter metrics' lists them",
                               error.message);
        plotting->chosen_metrics = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option option_table[] = {
    {"output", 'o', "DIR", 0, "Write into this folder, making it if need be (default: .)", 0},
    {"format", OPTION_FORMAT, "png|svg", 0, "The kind of file (default: png)", 0},
    {"metrics", OPTION_METRICS, "LIST", 0,
     "Draw only these, such as util_pct,power_w. Write node.NAME for the node's metric where a GPU "
     "or the job has one of the same name",
     0},
    {0},
};

static const struct argp parser = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "INPUT...",
    .doc =
        "Draw an overview of the job and a picture of each of its GPUs.\v"
        "The files are overview.png and gpu_N.png, with the node's name in front where a job has "
        "several. They replace any of the same name, and are listed on standard output. Of "
        "several jobs, each gets a folder named after its input.",
    .children = (const struct argp_child[]){{.argp = &jm_cli_inputs_argp}, {0}},
};

/* "FOLDER/NAME.ENDING", with a name that is safe in any shell and that no earlier path has. */
static void make_path(struct plotting *plotting, char path[PATH_MAX], const char *folder,
                      const char *name, const char *ending)
{
    char safe[NAME_BYTES];
    JM_TEXT_SET(safe, *name ? name : "job");
    for (char *at = safe; *at; at++)
        if ((*at & 0x80) || (!isalnum(*at) && (at == safe || !strchr("-.", *at))))
            *at = '_';
    bool here = strcmp(folder, ".") == 0;
    const char *slash = here || folder[strlen(folder) - 1] == '/' ? "" : "/";
    char number[16] = "";
    for (int copy = 2;; copy++) {
        snprintf(path, PATH_MAX, "%s%s%s%s%s%s", here ? "" : folder, slash, safe, number,
                 *ending ? "." : "", ending);
        if (!json_object_get(plotting->paths_taken, path) || strlen(path) == PATH_MAX - 1)
            break;
        snprintf(number, sizeof number, "-%d", copy);
    }
    json_object_set_new_nocheck(plotting->paths_taken, path, json_true());
}

/* Takes the picture over. The folder is made only once there is something to put into it. */
static int paint(struct plotting *plotting, json_t *picture, const char *folder, const char *name,
                 struct jm_error *error)
{
    if (picture && jm_picture_is_empty(picture)) {
        json_decref(picture);
        return 0;
    }
    char path[PATH_MAX];
    make_path(plotting, path, folder, name, plotting->painter.format);
    if (jm_make_parents(path, error) != 0) {
        json_decref(picture);
        return -1;
    }
    jm_painter_add(&plotting->painter, picture, path);
    return 0;
}

static int paint_job(struct plotting *plotting, const struct jm_pictures *pictures,
                     const char *folder, struct jm_error *error)
{
    struct jm_overview_options overview = {JM_PICTURE_POINTS, 1, JM_PICTURE_POINTS, false};
    int result =
        paint(plotting, jm_picture_overview(pictures, &overview), folder, "overview", error);
    for (size_t i = 0; i < pictures->gpus.count && result == 0 && !plotting->painter.failed; i++) {
        const struct jm_source *gpu = &pictures->gpus.items[i];
        char name[NAME_BYTES];
        jm_text_format(name, sizeof name, "%s%sgpu_%s", gpu->node_label,
                       *gpu->node_label ? "_" : "", jm_gpu_label(jm_source_gpu(gpu)).text);
        result = paint(plotting, jm_picture_of_gpu(pictures, gpu, JM_PICTURE_POINTS), folder, name,
                       error);
    }
    return result;
}

static void choose_folder(struct plotting *plotting, char folder[PATH_MAX], const char *input)
{
    if (plotting->loader.job_count == 1) {
        snprintf(folder, PATH_MAX, "%s", plotting->folder);
        return;
    }
    char name[NAME_BYTES];
    jm_text_format(name, sizeof name, "%.100s-plots", basename(input));
    make_path(plotting, folder, plotting->folder, name, "");
}

static int take(struct jm_job_loader *loader, const struct jm_job *job, const char *path,
                struct jm_error *error)
{
    struct plotting *plotting = JM_CONTAINER_OF(loader, struct plotting, loader);
    struct jm_pictures pictures;
    char folder[PATH_MAX];
    choose_folder(plotting, folder, path);
    jm_cli_say_warnings(job, path);
    size_t before = plotting->painter.started;
    int result = jm_pictures_open(&pictures, job, &plotting->plan, path)
                     ? paint_job(plotting, &pictures, folder, error)
                     : jm_fail(error, "%s: out of memory", path);
    jm_pictures_close(&pictures);
    if (result == 0 && !plotting->painter.failed && plotting->painter.started == before) {
        jm_cli_say(
            "%s: nothing to draw, for it has no values of %s; 'jobmeter report' tells what it has",
            path, plotting->chosen_metrics ? "those metrics" : "the usual metrics");
        plotting->drew_nothing = true;
    }
    return result;
}

static void prepare(struct jm_job_loader *loader, struct jm_summary *summary)
{
    const struct plotting *plotting = JM_CONTAINER_OF(loader, struct plotting, loader);
    jm_plan_prepare(&plotting->plan, summary, loader->node_count);
}

static void list_file(const char *path)
{
    char printable[PATH_MAX];
    jm_text_printable(printable, sizeof printable, path);
    puts(printable);
}

static int run(int argc, char **argv)
{
    struct plotting plotting = {
        .loader = {.prepare = prepare, .take = take},
        .folder = ".",
        .painter = {.format = "png", .saved = list_file},
    };
    jm_plan_default(&plotting.plan);
    jm_cli_parse(&parser, argc, argv, 0, &plotting);
    plotting.paths_taken = json_object();
    int status =
        jm_cli_load_jobs(&plotting.loader, &plotting.inputs.list, &plotting.inputs.options);
    if (!jm_painter_wait(&plotting.painter) || plotting.drew_nothing)
        status = JM_EXIT_FAILED;
    json_decref(plotting.paths_taken);
    jm_input_list_free(&plotting.inputs.list);
    return status;
}

const struct jm_command jm_plot_command = {"plot", "draw pictures of a job", &parser, run};
