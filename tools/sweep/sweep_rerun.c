#include "tools/sweep/sweep_rerun.h"

#include "base/log.h"
#include "tools/process/folder.h"
#include "tools/process/injection.h"
#include "tools/sweep/sweep_variant.h"

extern const char sweep_store_sql[];

static bool has_part(const struct swept_kernel *kernel, struct variant variant) {
    return !kernel->is_stored && sweep_plan_limit(kernel, variant);
}

static bool is_wanted(const struct plan *plan, struct variant variant) {
    FOR_EACH (kernel, plan->kernels)
        if (has_part(kernel, variant))
            return true;
    return false;
}

/* Makes the table `sentences`, with the reasons that sweep_store.sql finds by itself. */
static bool store_sentences(sqlite3 *database, struct reason *why) {
    static const enum reason_code codes[] = {REASON_VARIANT_NOT_RUN, REASON_OTHER_LAUNCHES,
                                             REASON_LIMIT_IGNORED, REASON_SAME_CODE};
    struct table sentences = table_with_columns("code sentence");
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        table_add_row(&sentences, (struct cell[]){cell_text(reason_code_name(codes[i])),
                                                  cell_text(explain(codes[i])->sentence)});
    bool stored = table_store(&sentences, database, "sentences", why);
    table_clear(&sentences);
    return stored;
}

/* Saves the variant with the runs of `recorded`, which is NULL if there was nothing to run. */
static bool store_variant(struct sweep *sweep, struct variant variant,
                          struct recorded_run *recorded, struct reason *why) {
    struct reason fault = sweep_fault_of(sweep, recorded ? recorded->child : sweep->shipped);
    int64_t earlier_runs = 0;
    struct table tried = table_with_columns(
        "shipped_key key variant register_limit reason reason_code fault fault_code "
        "method_reason block_threads");
    FOR_EACH (kernel, sweep->plan.kernels)
        if (has_part(kernel, variant))
            table_add_row(
                &tried,
                (struct cell[]){*row_cell(kernel->facts, "kernel_key"), cell_integer(kernel->key),
                                cell_text(variant_names[variant.kind]),
                                cell_integer(sweep_plan_limit(kernel, variant)),
                                sweep_sentence_cell(&kernel->reason),
                                sweep_code_cell(&kernel->reason), sweep_sentence_cell(&fault),
                                sweep_code_cell(&fault), sweep_sentence_cell(&kernel->not_replayed),
                                cell_integer(kernel->block_threads)});
    bool stored = sweep_last_run(sweep, &earlier_runs, why) &&
                  (!recorded || recorded_run_merge(recorded, sweep->database, MERGE_RUNS, why)) &&
                  table_store(&tried, sweep->database, "tried", why) &&
                  store_sentences(sweep->database, why) &&
                  table_query(&tried, sweep->database, sweep_store_sql, earlier_runs, why) &&
                  sweep_save(sweep, why);
    table_clear(&tried);
    return stored;
}

static void announce(struct sweep *sweep, struct variant variant, int count) {
    static const char *const phrases[VARIANT_KIND_COUNT] = {
        [VARIANT_CONTROL] = "the control, with no change",
        [VARIANT_SMEM_SPILL] = "spills in shared memory",
        [VARIANT_INLINED] = "callees inlined",
        [VARIANT_ARRAY_SHARED] = "arrays in shared memory",
        [VARIANT_WHOLE_PROGRAM] = "all files compiled as one"};
    int number = ++sweep->runs;
    if (variant.kind != VARIANT_LIMIT)
        log_line("run %d of %d: %s", number, count, phrases[variant.kind]);
    else if (sweep->wishes.limits.count)
        log_line("run %d of %d: at most %d registers", number, count,
                 sweep->wishes.limits.at[variant.step]);
    else
        log_line("run %d of %d: occupancy step %d", number, count, variant.step + 1);
}

static bool run_variant(struct sweep *sweep, struct variant variant, struct reason *why) {
    folder_empty(sweep->folder);
    bool is_worth_running =
        sweep->build
            ? sweep_variant_build(&sweep->plan, variant, sweep->build, sweep_first_limit_ns(sweep))
            : sweep_variant_compile(&sweep->plan, variant, sweep->folder);
    if (child_interruption())
        return true;
    if (!is_worth_running)
        return store_variant(sweep, variant, NULL, why);
    struct recorded_run recorded;
    if (!sweep_execute(sweep, 1, &recorded, why))
        return false;
    /* A run that the user has cut short is dropped. */
    bool done = child_interruption() || store_variant(sweep, variant, &recorded, why);
    recorded_run_end(&recorded, done);
    return done;
}

bool sweep_rerun(struct sweep *sweep, struct reason *why) {
    int count = sweep->runs;
    bool has_any_to_run = false;
    FOR_EACH (variant, sweep->plan.variants)
        count += is_wanted(&sweep->plan, *variant);
    FOR_EACH (kernel, sweep->plan.kernels)
        has_any_to_run |= kernel->is_selected && !kernel->is_stored && !kernel->refusal;
    injection_set(SETTING_CUBINS_FROM, sweep->build ? NULL : sweep->folder);
    FOR_EACH (variant, sweep->plan.variants) {
        if (child_interruption() || !is_wanted(&sweep->plan, *variant))
            continue;
        if (has_any_to_run)
            announce(sweep, *variant, count);
        if (!run_variant(sweep, *variant, why))
            return false;
    }
    return true;
}
