#include "tools/advice/facts_reader.h"

#include <stdlib.h>

#include "tools/common/memory.h"

extern const char advice_known_sql[], advice_summary_sql[], advice_kernels_sql[],
    advice_functions_sql[], advice_sites_sql[], advice_calls_sql[];

bool facts_reader_open(struct facts_reader *reader, const struct recording *recording,
                       int64_t kernel_key, struct reason *why) {
    *reader = (struct facts_reader){0};
    return recording_query(recording, &reader->kernels.table, advice_known_sql, 0, why) &&
           (kernel_key != UNKNOWN ||
            recording_query(recording, &reader->kernels.table, advice_summary_sql, 0, why)) &&
           recording_query(recording, &reader->kernels.table, advice_kernels_sql, kernel_key,
                           why) &&
           recording_query(recording, &reader->functions.table, advice_functions_sql, 0, why) &&
           recording_query(recording, &reader->sites.table, advice_sites_sql, 0, why) &&
           recording_query(recording, &reader->calls.table, advice_calls_sql, 0, why);
}

/* False once the kernel has no more rows. */
static bool take_row(struct cursor *cursor, int64_t kernel_key, struct row *row) {
    *row = (struct row){&cursor->table, cursor->next};
    bool is_own =
        cursor->next < cursor->table.rows && row_integer(*row, "kernel_key") == kernel_key;
    cursor->next += is_own;
    return is_own;
}

/* A file may be damaged, so whatever is no plausible count is UNKNOWN. */
static int count_in(struct row row, const char *name) {
    int64_t count = row_integer(row, name);
    return row_has(row, name) && count >= 0 && count < 1 << 24 ? (int)count : UNKNOWN;
}

static int function_in(const struct facts *facts, struct row row, const char *name) {
    int position = count_in(row, name);
    return position < (int)facts->functions.count ? position : UNKNOWN;
}

static double measured_in(struct row row, const char *name) {
    return row_has(row, name) ? row_number(row, name) : UNKNOWN;
}

/* The position of the cell's text in `names`, or 0. */
static int position_in(struct row row, const char *name, const char *const *names, int count) {
    const char *text = row_text(row, name);
    for (int i = 0; i < count; i++)
        if (names[i] && strcmp(names[i], text) == 0)
            return i;
    return 0;
}

static struct function_facts function_of(struct row row) {
    return (struct function_facts){
        .name = row_text(row, "name"),
        .is_helper = row_integer(row, "is_helper"),
        .address_taken = row_integer(row, "address_taken"),
        .section = count_in(row, "section"),
        .registers = count_in(row, "registers"),
        .instructions_per_call = row_number(row, "instructions_per_call"),
        .return_samples = row_number(row, "return_samples"),
    };
}

static struct site_facts site_of(const struct facts *facts, struct row row) {
    return (struct site_facts){
        .function = function_in(facts, row, "function_no"),
        .cause = position_in(row, "cause", cause_names, CAUSE_COUNT),
        .detail = position_in(row, "detail", detail_names, DETAIL_COUNT),
        .across_call = row_integer(row, "across_call"),
        .register_budget = row_has(row, "register_budget") ? count_in(row, "register_budget") : 0,
        .line = row_cell(row, "line")->text,
        .sites = count_in(row, "sites"),
        .sites_in_loops = count_in(row, "sites_in_loops"),
        .loop_depth = count_in(row, "loop_depth"),
        .executed = measured_in(row, "executed"),
        .sectors = row_number(row, "sectors"),
        .samples = row_number(row, "samples"),
    };
}

static struct call_facts call_of(const struct facts *facts, struct row row) {
    return (struct call_facts){
        .caller = function_in(facts, row, "caller_no"),
        .callee = function_in(facts, row, "callee_no"),
        .kind = position_in(row, "kind", call_kind_names, CALL_KIND_COUNT),
        .external_name = row_cell(row, "external_name")->text,
        .line = row_cell(row, "line")->text,
        .loop_depth = count_in(row, "loop_depth"),
        .saved_bytes = count_in(row, "saved_bytes"),
        .needed_registers = count_in(row, "needed_registers"),
        .takes_object = row_integer(row, "takes_object"),
        .takes_copy = row_integer(row, "takes_copy"),
        .takes_arguments = row_integer(row, "takes_arguments"),
        .calls = measured_in(row, "calls"),
        .samples = row_number(row, "samples"),
    };
}

static struct facts kernel_of(struct row row) {
    return (struct facts){
        .verdict = row_text(row, "verdict"),
        .main_cause = row_text(row, "main_cause"),
        .cause_candidates = row_text(row, "cause_candidates"),
        .cause_reason = row_text(row, "cause_reason"),
        .counts_source = row_text(row, "counts_source"),
        .registers_set_by = row_text(row, "registers_set_by"),
        .register_budgets = row_text(row, "register_budgets"),
        .occupancy_limiter = row_text(row, "occupancy_limiter"),
        .sass_reason = row_text(row, "sass_reason"),
        .uncounted_reason = row_text(row, "uncounted_reason"),
        .line = row_cell(row, "line")->text,
        .compiler_version = count_in(row, "compiler_version"),
        .registers = count_in(row, "registers"),
        .register_limit = count_in(row, "register_limit"),
        .launch_bound_threads = count_in(row, "launch_bound_threads"),
        .stack_bytes = count_in(row, "stack_bytes"),
        .by_samples = row_integer(row, "by_samples"),
        .has_details = row_integer(row, "has_details"),
        .is_linked = row_integer(row, "is_linked"),
        .is_debug = row_integer(row, "is_debug"),
        .is_rdc = row_integer(row, "is_rdc"),
        .serialises_wgmma = row_integer(row, "serialises_wgmma"),
        .is_stack_unbounded = row_integer(row, "is_stack_unbounded"),
        .samples = row_number(row, "samples"),
        .stall_pct = row_number(row, "stall_pct"),
        .sectors = row_number(row, "sectors"),
        .system_accesses = row_number(row, "system_accesses"),
    };
}

static void clear_facts(struct facts *facts) {
    free(facts->functions.items);
    free(facts->sites.items);
    free(facts->calls.items);
}

const char *facts_reader_next(struct facts_reader *reader) {
    if (reader->kernels.next == reader->kernels.table.rows)
        return NULL;
    struct row kernel = {&reader->kernels.table, reader->kernels.next++};
    int64_t key = row_integer(kernel, "kernel_key");
    struct facts *facts = &reader->facts;
    clear_facts(facts);
    *facts = kernel_of(kernel);
    for (struct row row; take_row(&reader->functions, key, &row);)
        memory_check(ARRAY_PUSH(facts->functions, function_of(row)));
    for (struct row row; take_row(&reader->sites, key, &row);)
        memory_check(ARRAY_PUSH(facts->sites, site_of(facts, row)));
    for (struct row row; take_row(&reader->calls, key, &row);)
        if (function_in(facts, row, "caller_no") != UNKNOWN)
            memory_check(ARRAY_PUSH(facts->calls, call_of(facts, row)));
    return row_text(kernel, "kernel_id");
}

void facts_reader_close(struct facts_reader *reader) {
    clear_facts(&reader->facts);
    table_clear(&reader->kernels.table);
    table_clear(&reader->functions.table);
    table_clear(&reader->sites.table);
    table_clear(&reader->calls.table);
}
