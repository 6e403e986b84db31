/* The spillscope command: finds the verb that its first argument names, and runs it. */
#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>

#include "base/log.h"
#include "tools/cli/verb.h"

extern const struct verb record_verb, report_verb, show_verb, annotate_verb, calls_verb,
    occupancy_verb, sweep_verb, apply_verb, diff_verb, check_verb, html_verb, doctor_verb,
    inspect_verb, query_verb, merge_verb;

/* In the order of --help. */
static const struct verb *const verbs[] = {
    &record_verb,    &report_verb, &show_verb,  &annotate_verb, &calls_verb,
    &occupancy_verb, &sweep_verb,  &apply_verb, &diff_verb,     &check_verb,
    &inspect_verb,   &html_verb,   &query_verb, &merge_verb,    &doctor_verb,
};

static void print_help(FILE *out) {
    fputs("usage: spillscope VERB [OPTION...] [ARGUMENT...]\n\n"
          "Says what register spills and device-function calls cost a CUDA program,\n"
          "and why.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        fprintf(out, "  %-10s %s\n", verbs[i]->name, verbs[i]->summary);
    fputs("\nStart with: spillscope record -o run.db -- ./app\n"
          "'spillscope VERB --help' explains a verb, and --version gives the version.\n",
          out);
}

static bool is_either(const char *word, const char *one, const char *other) {
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int dispatch(int count, char **words) {
    if (count == 0) {
        print_help(stderr);
        return STATUS_BAD_INPUT;
    }
    if (is_either(words[0], "--version", "-V")) {
        puts("spillscope " SPILLSCOPE_VERSION);
        return STATUS_FINE;
    }
    bool wants_help = is_either(words[0], "--help", "-h") || strcmp(words[0], "help") == 0;
    if (wants_help && count == 1) {
        print_help(stdout);
        return STATUS_FINE;
    }
    const char *name = words[wants_help];
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(name, verbs[i]->name) != 0)
            continue;
        if (!wants_help)
            return verb_run(verbs[i], count, words);
        verb_print_help(verbs[i]);
        return STATUS_FINE;
    }
    log_line("unknown %s '%s'; see 'spillscope --help'", name[0] == '-' ? "option" : "verb", name);
    return STATUS_BAD_INPUT;
}

int main(int count, char **words) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* It would take a lock for each allocation. */
    int status = dispatch(count - 1, words + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    log_line("cannot write to standard output: %s", strerror(errno));
    return status == STATUS_FINE ? STATUS_BAD_INPUT : status;
}
