/* Messages on standard error. Safe inside a profiled program: no stdio stream is touched, errno
 * is kept, and a closed pipe raises no signal. */
#pragma once

/* Writes "spillscope: MESSAGE" as one line, with control characters escaped. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
