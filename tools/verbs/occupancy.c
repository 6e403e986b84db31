/* `spillscope occupancy`: lists each launch shape's occupancy, what limits it, and what would
 * raise it. For code that did not run, or for another block, it calculates the same. */
#include <limits.h>
#include <stdlib.h>

#include "base/amounts.h"
#include "base/text.h"
#include "collectors/cubin/occupancy.h"
#include "tools/common/memory.h"
#include "tools/recording/recording.h"

extern const char occupancy_sql[], occupancy_launched_sql[], occupancy_asked_sql[];

enum { MOST_SHARED_BYTES = 1 << 30, SHARED_BYTES_UNASKED = 48 << 10, MOST_BLOCK_Z = 64 };

static const struct column launched_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_run", "run", STYLE_PLAIN, true},
    {"_runs", "runs", STYLE_PLAIN, true},
    {"_device", "GPU", STYLE_PLAIN, true},
    {"_blocks", "blocks", STYLE_COUNT, false},
    {"_threads", "threads", STYLE_PLAIN, false},
    {"waves", "waves", STYLE_COUNT, false},
    {"registers", "regs", STYLE_PLAIN, false},
    {"shared_bytes", "shared", STYLE_PLAIN, false},
    {"achieved_occupancy", "achieved", STYLE_PERCENT, false},
    {"_spread", "spread", STYLE_FIGURE, true},
    {"theoretical_occupancy", "theory", STYLE_PERCENT, false},
    {"occupancy_limiter", "limiter", STYLE_PLAIN, false},
    {"_slowest", "slowest", STYLE_PLAIN, true},
    {"_next", "next step", STYLE_PLAIN, false},
    {0},
};

static const struct column calculated_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_architecture", "on", STYLE_PLAIN, false},
    {"_threads", "threads", STYLE_PLAIN, false},
    {"registers", "regs", STYLE_PLAIN, false},
    {"shared_bytes", "shared", STYLE_PLAIN, false},
    {"blocks_per_multiprocessor", "fit", STYLE_PLAIN, false},
    {"theoretical_occupancy", "theory", STYLE_PERCENT, false},
    {"occupancy_limiter", "limiter", STYLE_PLAIN, false},
    {"_next", "next step", STYLE_PLAIN, false},
    {0},
};

/* Reads 256, 16x16 or 8,8,4. */
static bool read_block(const char *text, long block[3], struct reason *why) {
    char *copy = memory_need(strdup(text));
    char *rest = copy;
    bool is_read = true;
    for (int i = 0; i < 3; i++) {
        const char *size = strsep(&rest, "xX,");
        is_read &=
            amounts_read_whole(size ? size : "1", "THREADS", 1,
                               i < 2 ? OCCUPANCY_MOST_THREADS : MOST_BLOCK_Z, &block[i], why);
    }
    is_read = is_read && !rest && block[0] * block[1] * block[2] <= OCCUPANCY_MOST_THREADS;
    free(copy);
    return is_read || fail(why,
                           "--block: '%s' is not a block such as 256 or 16x16; one can launch with "
                           "1 to %d threads, at most %d deep",
                           text, OCCUPANCY_MOST_THREADS, MOST_BLOCK_Z);
}

static bool read_question(const struct invocation *invocation, struct table *asked,
                          struct reason *why) {
    const char *text = verb_flag(invocation, "block");
    long block[3] = {UNKNOWN, UNKNOWN, UNKNOWN};
    long shared_bytes = UNKNOWN;
    if ((text && !read_block(text, block, why)) ||
        !verb_number(invocation, "shared", 0, MOST_SHARED_BYTES, &shared_bytes, why))
        return false;
    *asked = table_with_columns("x y z shared");
    table_add_row(asked, (struct cell[]){cell_integer(block[0]), cell_integer(block[1]),
                                         cell_integer(block[2]), cell_integer(shared_bytes)});
    return true;
}

static int need_of(struct row row, const char *name) {
    int64_t need = row_integer(row, name);
    return need < 0 ? UNKNOWN : need > INT_MAX ? INT_MAX : (int)need;
}

static struct cell cell_percent(double percent) {
    return (struct cell){percent < 0 ? SQLITE_NULL : SQLITE_FLOAT, 0, percent, NULL};
}

/* Why the driver would refuse the launch, or NULL. The caller frees it. */
static char *refusal_of(struct row row, struct occupancy_record *occupancy) {
    int threads = need_of(row, "threads");
    int required = need_of(row, "required_block_threads");
    int bound = need_of(row, "launch_bound_threads");
    if ((required > 0 && threads != required) || (bound > 0 && threads > bound)) {
        *occupancy =
            (struct occupancy_record){0, 0, "launch_bounds", UNKNOWN, UNKNOWN, UNKNOWN, ""};
        return memory_need(text_format("it was compiled for blocks of %s %d threads",
                                       required > 0 ? "exactly" : "at most", bound));
    }
    if (occupancy->blocks_per_multiprocessor)
        return NULL;
    return memory_need(text_format("one block needs more %s than a multiprocessor has",
                                   occupancy->next_shared_bytes == UNKNOWN ? "registers"
                                   : occupancy->next_registers == UNKNOWN
                                       ? "shared memory"
                                       : "registers and shared memory"));
}

static void calculate(struct row row) {
    struct block_needs needs = {need_of(row, "architecture"), need_of(row, "threads"),
                                need_of(row, "registers"), need_of(row, "shared_bytes"),
                                row_has(row, "barriers") ? need_of(row, "barriers") : 1};
    struct occupancy_record occupancy;
    if (!occupancy_calculate(needs, &occupancy)) {
        row_set_text(row, "missing_reason",
                     text_format("the limits of sm_%d are not known", needs.architecture));
        return;
    }
    char *refusal = refusal_of(row, &occupancy);
    if (refusal)
        row_set_text(row, "missing_reason", refusal);
    *row_cell(row, "can_launch") = cell_integer(!refusal);
    *row_cell(row, "blocks_per_multiprocessor") = cell_integer(occupancy.blocks_per_multiprocessor);
    *row_cell(row, "theoretical_occupancy") = cell_percent(occupancy.theoretical);
    row_set_text(row, "occupancy_limiter", strdup(occupancy.limiter));
    *row_cell(row, "next_occupancy") = cell_percent(occupancy.next);
    *row_cell(row, "next_registers") = cell_integer(occupancy.next_registers);
    *row_cell(row, "next_shared_bytes") = cell_integer(occupancy.next_shared_bytes);
}

/* Makes the table `listed`, as occupancy_launched.sql would. */
static bool list_calculated(const struct recording *recording, const struct table *asked,
                            bool *lacks_barriers, struct reason *why) {
    struct table blocks = {0};
    bool listed = table_store(asked, recording->database, "asked", why) &&
                  recording_query(recording, &blocks, occupancy_asked_sql, 0, why);
    FOR_ROWS (row, &blocks) {
        if (!row_has(row, "missing_reason"))
            calculate(row);
        *lacks_barriers |= !row_has(row, "barriers") && row_integer(row, "architecture") >= 90;
    }
    listed = listed && table_store(&blocks, recording->database, "listed", why);
    table_clear(&blocks);
    return listed;
}

static bool is_refused(struct row row) {
    return row_has(row, "can_launch") && !row_integer(row, "can_launch");
}

/* Each reason of the rows that are shown, once. */
static void print_reasons(const struct recording *recording, const struct table *shapes,
                          const char *lack) {
    ARRAY(const char *) said = {0};
    for (struct row row = {shapes, 0}; row.index < shapes->rows && row.index < recording->rows;
         row.index++) {
        const char *reason = row_text(row, "missing_reason");
        bool is_new = *reason;
        FOR_EACH (earlier, said)
            is_new &= strcmp(*earlier, reason) != 0;
        if (!is_new)
            continue;
        memory_check(ARRAY_PUSH(said, reason));
        print_item(recording->format, "%s: %s.", is_refused(row) ? "Cannot launch (0 fit)" : lack,
                   reason);
    }
    free((void *)said.items);
}

static void print_launched(const struct recording *recording, const struct table *shapes) {
    recording_print_kernels(recording, shapes, launched_columns);
    print_gap(recording->format);
    print_item(recording->format,
               "Under one wave, the grid is too small to reach the theoretical occupancy. "
               "A higher occupancy is often slower: measure it.");
    print_reasons(recording, shapes, "Not measured (\"-\")");
}

static void print_calculated(const struct recording *recording, const struct table *shapes,
                             bool lacks_barriers) {
    enum format format = recording->format;
    bool has_block = false;
    bool must_opt_in = false;
    FOR_ROWS (row, shapes) {
        has_block |= row_has(row, "_threads");
        must_opt_in |= row_integer(row, "can_launch") &&
                       row_integer(row, "shared_bytes") > SHARED_BYTES_UNASKED;
    }
    if (!has_block && !print_is_data(format)) {
        print_line(format, "No kernel was launched, and occupancy depends on the launch%s.",
                   shapes->rows ? ": give --block THREADS" : "");
        return;
    }
    recording_print_kernels(recording, shapes, calculated_columns);
    print_gap(format);
    print_item(format, "Calculated from the code: \"fit\" is the blocks on one multiprocessor. "
                       "--block and --shared describe the launch. "
                       "A higher occupancy is often slower: measure it.");
    if (must_opt_in)
        print_item(format, "Over 48 KiB of shared memory, a launch needs "
                           "cudaFuncAttributeMaxDynamicSharedMemorySize.");
    if (lacks_barriers)
        print_item(format, "This file does not count barriers. A kernel that has named ones can "
                           "fit fewer blocks.");
    print_reasons(recording, shapes, "Not calculated (\"-\")");
}

static bool print_all(const struct recording *recording, const struct invocation *invocation,
                      const struct table *asked, struct reason *why) {
    static const char launch_sql[] =
        "SELECT 1 FROM shapes WHERE launches IS NOT NULL AND kernel_key IN chosen LIMIT 1";
    struct table shapes = {0};
    bool lacks_barriers = false;
    bool read = recording_query(recording, &shapes, launch_sql, 0, why);
    bool is_as_launched =
        shapes.rows && !verb_flag(invocation, "block") && !verb_flag(invocation, "shared");
    bool joins_runs = !print_is_data(recording->format) && !verb_flag(invocation, "by-run");
    read = read &&
           (is_as_launched ? recording_query(recording, &shapes, occupancy_launched_sql, 0, why)
                           : list_calculated(recording, asked, &lacks_barriers, why) &&
                                 recording_warn_of_skipped(recording, why)) &&
           recording_query(recording, &shapes, occupancy_sql, joins_runs, why);
    if (read && is_as_launched)
        print_launched(recording, &shapes);
    else if (read)
        print_calculated(recording, &shapes, lacks_barriers);
    table_clear(&shapes);
    return read;
}

static int run(const struct invocation *invocation) {
    struct recording recording = {0};
    struct table asked = {0};
    struct reason why;
    bool printed = read_question(invocation, &asked, &why) &&
                   recording_open(&recording, invocation, &why) &&
                   print_all(&recording, invocation, &asked, &why);
    table_clear(&asked);
    recording_close(&recording);
    return printed ? STATUS_FINE : verb_refuse(&why);
}

const struct verb occupancy_verb = {
    .name = "occupancy",
    .operands = "RECORDING [KERNEL]",
    .summary = "theoretical and achieved occupancy, the limiter, and the next step",
    .details =
        "Lists each kernel and launch shape, by GPU time. The next step is the most registers\n"
        "and shared memory with which one more block fits on a multiprocessor. On the output of\n"
        "inspect, or with --block or --shared, it calculates that with no GPU.",
    .flags =
        (const struct flag[]){
            {"block", 0, "THREADS",
             "a block such as 256 or 16x16; by default as launched, or the launch bounds"},
            {"shared", 0, "BYTES",
             "dynamic shared memory for each block; by default as launched, or 0"},
            {"by-run", 0, NULL, "a row for each run, and not one for all"},
            FLAG_ALL,
            {0}},
    .least_operands = 1,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
