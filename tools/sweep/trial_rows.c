#include "tools/sweep/trial_rows.h"

#define COLUMNS                                                                        \
    "shipped_kernel_key kernel_key variant register_limit reason reason_code results " \
    "method_reason block_threads trial_ns shipped_trial_ns trial_noise_ns "            \
    "theoretical_occupancy achieved_occupancy local_loads local_stores"

extern const char trial_rows_sql[];

/* NULL for a negative number. */
static struct cell figure_cell(double number) {
    return (struct cell){.type = number < 0 ? SQLITE_NULL : SQLITE_FLOAT, .real = number};
}

static void add_row(struct table *rows, const struct swept_kernel *kernel,
                    const struct trial_build *build, const struct trial_outcome *outcome) {
    struct variant_outcome untried = {
        .figures = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}};
    if (!outcome)
        reason_format(&untried.reason, "it was not replayed: %s", kernel->not_replayed.text);
    const struct variant_outcome *tried = outcome ? &outcome->variants[build->stand_in] : &untried;
    const struct trial_figures *figures = &tried->figures;
    /* The library says of a build that was left out only that it found no file. */
    const struct reason *reason = *build->remark.text ? &build->remark : &tried->reason;
    table_add_row(
        rows,
        (struct cell[]){
            *row_cell(kernel->facts, "kernel_key"), cell_integer(build->key),
            cell_text(variant_names[build->variant.kind]),
            cell_integer(sweep_plan_limit(kernel, build->variant)), sweep_sentence_cell(reason),
            sweep_code_cell(reason), cell_text(trials_comparison_name(tried->comparison)),
            sweep_sentence_cell(&kernel->not_replayed), cell_integer(kernel->block_threads),
            figure_cell(figures->ns), figure_cell(outcome ? outcome->shipped_ns : UNKNOWN),
            figure_cell(figures->noise_ns), figure_cell(figures->theoretical_occupancy),
            figure_cell(figures->achieved_occupancy), cell_integer(figures->local_loads),
            cell_integer(figures->local_stores)});
}

bool trial_rows_store(struct sweep *sweep, const struct trial_kernel *trial,
                      const struct trial_outcome *outcome, struct reason *why) {
    struct table rows = table_with_columns(COLUMNS);
    for (int i = 0; i < trial->build_count; i++)
        add_row(&rows, trial->kernel, &trial->builds[i], outcome);
    trial->kernel->is_stored = true;
    bool stored = table_store(&rows, sweep->database, "replayed", why) &&
                  database_run(sweep->database, trial_rows_sql, why);
    table_clear(&rows);
    return stored;
}
