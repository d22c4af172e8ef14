#include "formats/input.h"

#include <stdlib.h>

#include "stream/decoder.h"
#include "stream/lines.h"

struct jm_input {
    const char *path;
    struct jm_input_options options;
    struct jm_lines *lines;
    struct jm_decoder *decoder;
    struct jm_line line;
};

static int name_the_file(const char *path, struct jm_error *error)
{
    struct jm_error cause = *error;
    jm_fail(error, "%s: %s", path, cause.message);
    return jm_hint(error, "%s", cause.hint);
}

struct jm_input *jm_input_open(const char *path, const struct jm_input_options *options,
                               struct jm_sink *sink, struct jm_error *error)
{
    struct jm_input *input = calloc(1, sizeof *input);
    jm_fail(error, "out of memory");
    if (input && (input->decoder = jm_decoder_open(sink)) &&
        (input->lines = jm_lines_open(path, options->follow, error))) {
        input->path = path;
        input->options = *options;
        return input;
    }
    jm_input_close(input);
    name_the_file(path, error);
    return NULL;
}

void jm_input_close(struct jm_input *input)
{
    if (!input)
        return;
    jm_lines_close(input->lines);
    jm_decoder_close(input->decoder);
    free(input);
}

static int step(struct jm_input *input, struct jm_error *error)
{
    struct jm_line *line = &input->line;
    int result = jm_lines_next(input->lines, line, error);
    if (result > 0)
        return jm_decoder_line(input->decoder, line->text, line->length, error) == 0 ? 1 : -1;
    if (result < 0)
        return -1;
    if (input->options.follow)
        jm_decoder_end_tick(input->decoder);
    else if (line->number == 0)
        return jm_fail(error, "the file is empty");
    else
        jm_decoder_finish(input->decoder, line->torn);
    return 0;
}

int jm_input_step(struct jm_input *input, struct jm_error *error)
{
    int result = step(input, error);
    return result < 0 ? name_the_file(input->path, error) : result;
}

double jm_input_progress(const struct jm_input *input)
{
    return jm_lines_progress(input->lines);
}
