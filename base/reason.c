#include "base/reason.h"

#include <stdarg.h>
#include <stdio.h>

void reason_format(struct reason *why, const char *format, ...) {
    struct reason next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    *why = next;
}
