/* What a verb of the command is, and how its arguments reach it. */
#pragma once

#include "base/containers.h"
#include "base/reason.h"
#include "tools/common/status.h"
#include "tools/print/print.h"

/* An option of a verb. A list ends with a zeroed one. */
struct flag {
    const char *name;
    char letter;
    const char *argument; /* NULL for a switch. For a number, its unit: see base/amounts.h. */
    const char *help;
};

struct given_flag {
    const char *name, *value, *argument;
};

/* A command line, parsed. */
struct invocation {
    ARRAY(struct given_flag) flags;
    char **operands; /* NULL-terminated. */
    int operand_count;
    enum format format;
};

struct verb {
    const char *name, *operands, *summary, *details;
    const struct flag *flags;
    int least_operands, most_operands;
    bool prints_tables;     /* It takes --format. */
    bool runs_program;      /* It takes the library's settings, and its operands are a command. */
    const char *own_format; /* A value of --format that it prints itself, or NULL. */
    int (*run)(const struct invocation *invocation);
};

/* Parses `words`, which start with the verb's name, and runs it. Returns the exit status. */
int verb_run(const struct verb *verb, int count, char **words);

void verb_print_help(const struct verb *verb);

/* The last value given, "" for a switch, or NULL. */
const char *verb_flag(const struct invocation *invocation, const char *name);

/* Reads a flag as a whole number of its unit, from `least` to `most`. Leaves `number` alone if the
 * flag was not given. */
bool verb_number(const struct invocation *invocation, const char *name, long least, long most,
                 long *number, struct reason *why);

/* The same for a number from 0 that may have a fraction. */
bool verb_amount(const struct invocation *invocation, const char *name, long most, double *number,
                 struct reason *why);

/* Prints the reason, and returns STATUS_BAD_INPUT. */
int verb_refuse(const struct reason *why);

// clang-format off
#define FLAG_OUTPUT(help) {"output", 'o', "FILE", help}
#define FLAG_FORCE {"force", 'f', NULL, "replace the output if it exists, unless it is code"}
#define FLAG_ALL {"all", 'a', NULL, "show every row, not only the first"}
#define FLAG_QUIET {"quiet", 'q', NULL, "print no report"}
// clang-format on
