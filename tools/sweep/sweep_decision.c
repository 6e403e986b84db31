#include "tools/sweep/sweep_decision.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/quantity.h"

enum { LISTED_KERNELS = 8, LISTED_REMARKS = 4 };

struct table sweep_decision_rows_of_kernel(const struct table *all, size_t first) {
    struct table part = *all;
    part.cells.items += first * all->names.count;
    part.rows = (size_t)row_integer((struct row){all, first}, "_variants");
    return part;
}

static const char *outcome_of(struct row winner) {
    if (row_is(winner, "results", "identical"))
        return "It writes the same bits.";
    if (row_is(winner, "results", "unrepeatable"))
        return "Unverified: it writes the same bits only where the shipped kernel repeats itself.";
    return "Unverified: its results were not compared.";
}

void sweep_decision_print_winner(enum format format, const char *subject, struct row winner) {
    print_item(format, "%s%.2f times as fast %s, which saves %s. %s %s", subject,
               row_number(winner, "speedup"), row_text(winner, "_phrase"),
               quantity_time(row_number(winner, "saved_ns")).text, outcome_of(winner),
               row_text(winner, "change"));
}

static int by_time_saved(const void *left, const void *right) {
    double left_ns = row_number(*(const struct row *)left, "saved_ns");
    double right_ns = row_number(*(const struct row *)right, "saved_ns");
    return (left_ns < right_ns) - (left_ns > right_ns);
}

void sweep_decision_print_winners(enum format format, const struct table *all) {
    ARRAY(struct row) winners = {0};
    FOR_ROWS (row, all)
        if (row_integer(row, "is_winner"))
            memory_check(ARRAY_PUSH(winners, row));
    if (!winners.count) {
        print_line(format, "No faster build was found.");
        return;
    }
    qsort(winners.items, winners.count, sizeof *winners.items, by_time_saved);
    print_line(format, "Faster builds, by the time saved:");
    FOR_EACH (winner, winners) {
        char *subject = memory_need(
            text_format("%s (%s): ", row_text(*winner, "_label"), row_text(*winner, "kernel_id")));
        sweep_decision_print_winner(format, subject, *winner);
        free(subject);
    }
    free(winners.items);
}

void sweep_decision_print_total(const struct recording *recording, const struct table *total) {
    enum format format = recording->format;
    struct row row = {total, 0};
    if (!total->rows)
        return;
    double shipped_ns = row_number(row, "shipped_ns");
    print_gap(format);
    print_line(format, "The whole program's GPU time, measured:");
    print_item(format, "%s as shipped, and %s with the winners: %.2f times as fast.",
               quantity_time(shipped_ns).text, quantity_time(row_number(row, "applied_ns")).text,
               shipped_ns / row_number(row, "applied_ns"));
    if (row_has(row, "verified_ns"))
        print_item(format, "%s with the verified ones alone.",
                   quantity_time(row_number(row, "verified_ns")).text);
    bool has_verified = row_integer(row, "_has_verified");
    bool has_unverified = row_integer(row, "_has_unverified");
    char *path = memory_need(text_shell_line((char *[]){(char *)recording->path, NULL}));
    if (has_verified || has_unverified)
        print_item(format, "With no rebuild: spillscope apply %s%s -- PROGRAM%s",
                   has_verified ? "" : "--unverified ", path,
                   has_verified && has_unverified ? " (--unverified adds the others)" : "");
    free(path);
}

enum standing { HAS_WINNER, BEST_AS_SHIPPED, UNDECIDED };

/* A kernel is best as shipped only if something was tried, and nothing that was not sound was
 * faster or withdrawn. */
static enum standing standing_of(const struct table *variants) {
    bool has_sound = false;
    bool has_doubt = !row_integer((struct row){variants, 0}, "_has_control");
    FOR_ROWS (row, variants) {
        if (row_integer(row, "is_winner"))
            return HAS_WINNER;
        has_sound |= !row_is(row, "variant", "control") && row_integer(row, "_is_sound");
        has_doubt |= row_integer(row, "_is_faster") || row_is(row, "_reason_code", "withdrawn");
    }
    return has_sound && !has_doubt ? BEST_AS_SHIPPED : UNDECIDED;
}

/* Of those that stand so, and if `reason` is not NULL have that on their first row. */
static char *list_kernels(const struct table *all, enum standing standing, const char *reason) {
    char *list = NULL;
    size_t size = 0;
    size_t count = 0;
    FILE *out = memory_need(open_memstream(&list, &size));
    for (size_t first = 0; first < all->rows;) {
        struct table variants = sweep_decision_rows_of_kernel(all, first);
        struct row row = {&variants, 0};
        if (standing_of(&variants) == standing && (!reason || row_is(row, "reason", reason)) &&
            count++ < LISTED_KERNELS)
            fprintf(out, "%s%s", count > 1 ? ", " : "", row_text(row, "_label"));
        first += variants.rows;
    }
    if (count > LISTED_KERNELS)
        fprintf(out, " and %zu more", count - LISTED_KERNELS);
    memory_check(fclose(out) == 0);
    return list;
}

/* Variants that a user would otherwise miss. Returns how many there are. */
static size_t print_remarks(enum format format, const struct table *all) {
    size_t count = 0;
    FOR_ROWS (row, all) {
        bool is_different = row_integer(row, "_is_faster") && row_is(row, "results", "different");
        bool has_failed = row_is(row, "_reason_code", "withdrawn") ||
                          row_is(row, "_reason_code", "variant_faulted") ||
                          row_is(row, "_reason_code", "variant_hung");
        if ((!is_different && !has_failed) || count++ >= LISTED_REMARKS)
            continue;
        if (is_different)
            print_item(format, "%s is %.2f times as fast %s, but writes other bits.",
                       row_text(row, "_label"), row_number(row, "speedup"),
                       row_text(row, "_phrase"));
        else
            print_item(format, "%s %s: %s.", row_text(row, "_label"), row_text(row, "_phrase"),
                       row_text(row, "reason"));
    }
    return count;
}

/* One item for each reason that a control has, which is then that of the whole kernel. */
static void print_undecided(enum format format, const struct table *all) {
    ARRAY(const char *) reasons = {0};
    for (size_t first = 0; first < all->rows;) {
        struct table variants = sweep_decision_rows_of_kernel(all, first);
        const char *reason = row_text((struct row){&variants, 0}, "reason");
        bool is_new = standing_of(&variants) == UNDECIDED;
        FOR_EACH (known, reasons)
            is_new = is_new && strcmp(*known, reason) != 0;
        if (is_new)
            memory_check(ARRAY_PUSH(reasons, reason));
        first += variants.rows;
    }
    FOR_EACH (reason, reasons) {
        char *list = list_kernels(all, UNDECIDED, *reason);
        print_item(format, **reason ? "Not swept: %s: %s." : "Not decided: %s.%s", list, *reason);
        free(list);
    }
    free(reasons.items);
}

void sweep_decision_print_others(enum format format, const struct table *all) {
    char *list = list_kernels(all, BEST_AS_SHIPPED, NULL);
    print_gap(format);
    if (*list)
        print_item(format, "Best as shipped: %s.", list);
    free(list);
    print_undecided(format, all);
    size_t remarks = print_remarks(format, all);
    print_item(format, "--all shows every variant%s.",
               remarks > LISTED_REMARKS ? ", with more such remarks" : "");
}
