/* libexec/jobmeter/plot png|svg: draws the picture that standard input describes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "plot/fonts.h"
#include "plot/image.h"

static int draw(bool svg, const json_t *picture, struct jm_error *error)
{
    FcCharSet *characters = jm_fonts_open(error);
    if (!characters)
        return -1;
    const char *fault = (svg ? jm_write_svg : jm_write_png)(picture, characters, stdout);
    FcCharSetDestroy(characters);
    if (fault)
        return jm_fail(error, "cannot draw a picture: %s", fault);
    if (fflush(stdout) != 0 || ferror(stdout))
        return jm_fail(error, "cannot write a picture: %s", strerror(errno));
    return 0;
}

int main(int argc, char **argv)
{
    bool svg = argc == 2 && strcmp(argv[1], "svg") == 0;
    json_t *picture = argc == 2 ? json_loadf(stdin, 0, NULL) : NULL;
    if (!picture) {
        fputs("jobmeter: this program is run by 'jobmeter plot', not by hand\n", stderr);
        return 2;
    }
    struct jm_error error;
    int result = draw(svg, picture, &error);
    json_decref(picture);
    if (result != 0)
        fprintf(stderr, *error.hint ? "jobmeter: %s\n  %s\n" : "jobmeter: %s\n", error.message,
                error.hint);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
