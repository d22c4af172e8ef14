/* jobmeter compare */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/input_options.h"
#include "cli/terminal.h"
#include "report/comparison.h"

struct side {
    struct jm_job_loader loader;
    const char *letter;
    struct jm_digest digest;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    (void)text;
    struct jm_cli_inputs *inputs = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = inputs;
    else if (key == ARGP_KEY_END && inputs->list.argument_count != 2)
        jm_cli_usage_error(state, "name two runs, A and B, not %zu", inputs->list.argument_count);
    return key == ARGP_KEY_INIT || key == ARGP_KEY_END ? 0 : ARGP_ERR_UNKNOWN;
}

static const struct argp_child children[] = {{.argp = &jm_cli_inputs_argp}, {0}};

static const struct argp parser = {
    .parser = parse_option,
    .args_doc = "A B",
    .doc = "Show two runs side by side, with the changes from A to B.\v"
           "Each is a recording, a log from nvidia-smi or dcgmi, or a folder that holds the "
           "recordings of one job's nodes.",
    .children = children,
};

static int take(struct jm_job_loader *loader, const struct jm_job *job, const char *path,
                struct jm_error *error)
{
    struct side *side = JM_CONTAINER_OF(loader, struct side, loader);
    if (loader->job_count > 1) {
        jm_fail(error, "the folder given as %s holds %zu jobs", side->letter, loader->job_count);
        return jm_hint(error, "Name one recording, or a folder with those of one job only.");
    }
    jm_cli_say_warnings(job, path);
    return jm_digest_of(job, path, &side->digest) ? 0 : jm_fail(error, "out of memory");
}

/* A view of the files that one argument stands for. They lie together in the list. */
static struct jm_input_list files_of(const struct jm_input_list *all, size_t argument)
{
    struct jm_input_list some = {.argument_count = 1};
    for (size_t i = 0; i < all->files.count; i++)
        if (all->files.items[i].argument == argument && some.files.count++ == 0)
            some.files.items = &all->files.items[i];
    return some;
}

static int run(int argc, char **argv)
{
    struct jm_cli_inputs inputs = {.optional = true};
    struct side sides[] = {{.loader.take = take, .letter = "A"},
                           {.loader.take = take, .letter = "B"}};
    jm_cli_parse(&parser, argc, argv, 0, &inputs);
    int status = JM_EXIT_OK;
    for (size_t i = 0; i < JM_COUNT_OF(sides) && status == JM_EXIT_OK; i++) {
        struct jm_input_list files = files_of(&inputs.list, i);
        status = jm_cli_load_jobs(&sides[i].loader, &files, &inputs.options);
    }
    struct jm_text_options text = jm_cli_text_options(STDOUT_FILENO);
    if (status == JM_EXIT_OK)
        jm_report_comparison(&sides[0].digest, &sides[1].digest, &text, stdout);
    jm_input_list_free(&inputs.list);
    return status;
}

const struct jm_command jm_compare_command = {"compare", "show two runs side by side", &parser,
                                              run};
