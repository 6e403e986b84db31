#include "base/reason.h"

#include <stdarg.h>
#include <stdio.h>

void reason_format(struct reason *why, const char *format, ...) {
    struct reason next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    next.code = REASON_FAILED;
    *why = next;
}

void reason_set(struct reason *why, enum reason_code code) {
    reason_format(why, "%s", explain(code)->sentence);
    why->code = code;
}
