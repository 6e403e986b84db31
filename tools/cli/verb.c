#include "tools/cli/verb.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/amounts.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/terminal.h"

enum { MAX_FLAGS = 32, FIRST_LONG_ONLY = 256 };

struct flags {
    struct flag all[MAX_FLAGS];
    const char *fallbacks[MAX_FLAGS];
    int count;
};

static const char table_formats[] = "text|csv|json|markdown";

static struct flags flags_of(const struct verb *verb) {
    struct flags flags = {0};
    for (const struct flag *flag = verb->flags; flag && flag->name; flag++)
        flags.all[flags.count++] = *flag;
    for (int id = 0; verb->runs_program && id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        if (!setting->help)
            continue;
        flags.fallbacks[flags.count] = setting->fallback;
        flags.all[flags.count++] = (struct flag){setting->option, id == SETTING_OUTPUT ? 'o' : '\0',
                                                 setting->argument, setting->help};
    }
    if (verb->prints_tables)
        flags.all[flags.count++] = (struct flag){"format", '\0', table_formats,
                                                 "csv and json have every row and column, exact"};
    flags.all[flags.count++] = (struct flag){"help", 'h', NULL, "show this help"};
    return flags;
}

/* Its lines suit 100 columns, and are filled again for fewer. */
static void print_details(const char *details) {
    if (terminal_width() >= 100) {
        puts(details);
        return;
    }
    char *joined = memory_need(strdup(details));
    for (char *end = joined; (end = strchr(end, '\n'));)
        *end = ' ';
    print_line(FORMAT_TEXT, "%s", joined);
    free(joined);
}

void verb_print_help(const struct verb *verb) {
    print_line(FORMAT_TEXT, "usage: spillscope %s [OPTION...]%s%s", verb->name,
               *verb->operands ? " " : "", verb->operands);
    print_gap(FORMAT_TEXT);
    print_details(verb->details);
    print_gap(FORMAT_TEXT);
    struct flags flags = flags_of(verb);
    for (int i = 0; i < flags.count; i++) {
        const struct flag *flag = &flags.all[i];
        printf("  ");
        if (flag->letter)
            printf("-%c, ", flag->letter);
        printf("--%s%s%s", flag->name, flag->argument ? " " : "",
               flag->argument ? flag->argument : "");
        if (flag->argument == table_formats && verb->own_format)
            printf("|%s", verb->own_format);
        if (flags.fallbacks[i])
            printf("  (default %s)", flags.fallbacks[i]);
        putchar('\n');
        print_line(FORMAT_TEXT, "        %s", flag->help);
    }
}

/* The value is NULL if the flag was not given. */
static struct given_flag last_given(const struct invocation *invocation, const char *name) {
    struct given_flag last = {0};
    FOR_EACH (flag, invocation->flags)
        if (strcmp(flag->name, name) == 0)
            last = *flag;
    return last;
}

const char *verb_flag(const struct invocation *invocation, const char *name) {
    return last_given(invocation, name).value;
}

bool verb_number(const struct invocation *invocation, const char *name, long least, long most,
                 long *number, struct reason *why) {
    struct given_flag flag = last_given(invocation, name);
    return !flag.value || amounts_read_whole(flag.value, flag.argument, least, most, number, why) ||
           fail(why, "--%s: %s", name, why->text);
}

bool verb_amount(const struct invocation *invocation, const char *name, long most, double *number,
                 struct reason *why) {
    struct given_flag flag = last_given(invocation, name);
    return !flag.value || amounts_read(flag.value, flag.argument, most, number, why) ||
           fail(why, "--%s: %s", name, why->text);
}

int verb_refuse(const struct reason *why) {
    log_line("%s", why->text);
    return STATUS_BAD_INPUT;
}

static int code_of(const struct flags *flags, int position) {
    return flags->all[position].letter ? flags->all[position].letter : FIRST_LONG_ONLY + position;
}

static bool fail_option(int code, const char *word, struct reason *why) {
    if (code == ':')
        return fail(why, "option '%s' needs a value", word);
    if (!text_starts_with(word, "--") && optopt)
        return fail(why, "unknown option '-%c'", optopt);
    return optopt ? fail(why, "option '%s' takes no value", word)
                  : fail(why, "unknown option '%s'", word);
}

static bool read_flags(const struct verb *verb, int count, char **words,
                       struct invocation *invocation, struct reason *why) {
    struct flags flags = flags_of(verb);
    struct option options[MAX_FLAGS + 1] = {0};
    /* A program's own options are not ours, so they end at its name. */
    char letters[2 * MAX_FLAGS + 3] = {verb->runs_program ? '+' : ':', ':'};
    size_t used = verb->runs_program ? 2 : 1;
    for (int i = 0; i < flags.count; i++) {
        const struct flag *flag = &flags.all[i];
        options[i] = (struct option){flag->name, flag->argument != NULL, NULL, code_of(&flags, i)};
        if (flag->letter)
            letters[used++] = flag->letter;
        if (flag->letter && flag->argument)
            letters[used++] = ':';
    }
    for (int code; (code = getopt_long(count, words, letters, options, NULL)) != -1;) {
        int position = 0;
        while (position < flags.count && code_of(&flags, position) != code)
            position++;
        if (position == flags.count)
            return fail_option(code, words[optind - 1], why);
        const struct flag *flag = &flags.all[position];
        if (!ARRAY_PUSH(invocation->flags,
                        (struct given_flag){flag->name, optarg ? optarg : "", flag->argument}))
            return fail_memory(why);
    }
    invocation->operands = words + optind;
    invocation->operand_count = count - optind;
    return true;
}

static bool check_call(const struct verb *verb, struct invocation *invocation, struct reason *why) {
    const char *format = verb_flag(invocation, "format");
    const char *own = verb->own_format;
    if (format && !(own && strcmp(format, own) == 0) &&
        !print_format_named(format, &invocation->format))
        return fail(why, "--format: '%s' is not one of %s%s%s", format, table_formats,
                    own ? "|" : "", own ? own : "");
    if (invocation->operand_count > verb->most_operands)
        return fail(why, "unexpected argument '%s'", invocation->operands[verb->most_operands]);
    return invocation->operand_count >= verb->least_operands ||
           fail(why, "%s needs %s", verb->name, verb->operands);
}

int verb_run(const struct verb *verb, int count, char **words) {
    struct invocation invocation = {0};
    struct reason why;
    int status = STATUS_BAD_INPUT;
    bool is_read = read_flags(verb, count, words, &invocation, &why);
    if (is_read && verb_flag(&invocation, "help")) {
        verb_print_help(verb);
        status = STATUS_FINE;
    } else if (is_read && check_call(verb, &invocation, &why)) {
        status = verb->run(&invocation);
    } else {
        log_line("%s; see 'spillscope %s --help'", why.text, verb->name);
    }
    free(invocation.flags.items);
    return status;
}
