#include "cli/terminal.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct jm_text_options jm_cli_text_options(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool dumb = terminal && strcmp(terminal, "dumb") == 0;
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    return (struct jm_text_options){
        .colour = isatty(fd) && !dumb && !(no_colour && *no_colour),
        .utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
        .width = size.ws_col,
        .height = size.ws_row,
    };
}
