/* `spillscope occupancy`: lists each launch shape's occupancy, what limits it, and what would
 * raise it. */
#include "tools/recording/recording.h"

extern const char occupancy_sql[];

static const struct column columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_run", "run", STYLE_PLAIN, true},
    {"_device", "GPU", STYLE_PLAIN, true},
    {"_blocks", "blocks", STYLE_COUNT, false},
    {"_threads", "threads", STYLE_PLAIN, false},
    {"waves", "waves", STYLE_COUNT, false},
    {"registers", "regs", STYLE_PLAIN, false},
    {"shared_bytes", "shared", STYLE_PLAIN, false},
    {"achieved_occupancy", "achieved", STYLE_PERCENT, false},
    {"theoretical_occupancy", "theory", STYLE_PERCENT, false},
    {"occupancy_limiter", "limiter", STYLE_PLAIN, false},
    {"_next", "next step", STYLE_PLAIN, false},
    {0},
};

static void print_remarks(const struct recording *recording, const struct table *shapes) {
    print_gap(recording->format);
    print_item(recording->format,
               "Under one wave, the grid is too small to reach the theoretical occupancy. "
               "A higher occupancy is often slower: measure it.");
    for (size_t i = 0; i < shapes->rows && i < recording->rows; i++) {
        const char *reason = row_text((struct row){shapes, i}, "missing_reason");
        size_t first = 0;
        while (!row_is((struct row){shapes, first}, "missing_reason", reason))
            first++;
        if (*reason && first == i)
            print_item(recording->format, "Not measured (\"-\"): %s.", reason);
    }
}

static int run(const struct invocation *invocation) {
    struct recording recording;
    struct table shapes = {0};
    struct reason why;
    if (!recording_open(&recording, invocation, &why))
        return verb_refuse(&why);
    bool read = recording_query(&recording, &shapes, occupancy_sql, 0, &why);
    if (read && !shapes.rows && !print_is_data(recording.format)) {
        print_line(recording.format,
                   "No kernel was launched, and occupancy depends on the launch.");
    } else if (read) {
        recording_print_kernels(&recording, &shapes, columns);
        print_remarks(&recording, &shapes);
    }
    table_clear(&shapes);
    recording_close(&recording);
    return read ? STATUS_FINE : verb_refuse(&why);
}

const struct verb occupancy_verb = {
    .name = "occupancy",
    .operands = "RECORDING [KERNEL]",
    .summary = "theoretical and achieved occupancy, the limiter, and the next step",
    .details =
        "Lists each kernel and launch shape, by GPU time. The next step is the most registers\n"
        "and shared memory with which one more block fits on a multiprocessor.",
    .flags = (const struct flag[]){FLAG_ALL, {0}},
    .least_operands = 1,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
