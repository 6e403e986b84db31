#include "tools/print/terminal.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum { LEAST_COLUMNS = 20, MOST_COLUMNS = 10000 };

size_t terminal_width(void) {
    struct winsize size;
    const char *variable = getenv("COLUMNS");
    long width = 0;
    if (variable && text_to_long(variable, LEAST_COLUMNS, MOST_COLUMNS, &width))
        return (size_t)width;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
        return size.ws_col < LEAST_COLUMNS ? LEAST_COLUMNS : size.ws_col;
    return SIZE_MAX;
}

static bool takes_colour(void) {
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           isatty(STDOUT_FILENO);
}

void terminal_put(const char *colour, const char *text, size_t length) {
    bool is_coloured = *colour && takes_colour();
    if (is_coloured)
        fputs(colour, stdout);
    fwrite(text, 1, length, stdout);
    if (is_coloured)
        fputs("\033[0m", stdout);
}
