#include "schema/store.h"

#include <assert.h>
#include <stdlib.h>

#include "base/names.h"
#include "schema/kept_summary.h"

extern const char writes_sql[];

/* Fewer are ranked within a tenth of a second when the file is read. */
enum { SHAPES_WORTH_A_SUMMARY = 1000 };

enum statement {
    PUT_RUN,
    PUT_SETTING,
    PUT_NOTE,
    PUT_DEVICE,
    PUT_KERNEL,
    PUT_FUNCTION,
    PUT_ACCESS_SITE,
    PUT_CALL_SITE,
    PUT_LINE_TABLE,
    PUT_KEPT_CUBIN,
    PUT_SHAPE,
    PUT_COUNTERS,
    PUT_SASS,
    PUT_FUNCTION_COUNT,
    PUT_SITE_COUNT,
    PUT_UNLINKED,
    PUT_SKIPPED,
    PUT_SAMPLED_KERNEL,
    PUT_STALL_SAMPLES,
    PUT_SITE_SAMPLES,
    PUT_FUNCTION_SAMPLES,
    CLEAR_SITE_SAMPLES,
    PUT_INSTRUCTION_SAMPLES,
    CLEAR_INSTRUCTION_SAMPLES,
    STATEMENT_COUNT
};

static const char *const space_names[] = {
    [SPACE_LOCAL] = "local", [SPACE_GENERIC] = "generic", [SPACE_SHARED] = "shared"};
static const char *const form_names[] = {[FORM_UNREADABLE] = "unreadable",
                                         [FORM_LTO_IR] = "lto_ir",
                                         [FORM_PTX] = "ptx",
                                         [FORM_CUBIN] = "cubin"};

struct store {
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    int64_t most_shape_no;
    bool failed;
    struct reason failure;
};

struct value {
    int type;
    int64_t integer; /* Also a blob's size. */
    double real;
    const void *bytes;
};

static struct value integer(int64_t number) {
    return (struct value){.type = number < 0 ? SQLITE_NULL : SQLITE_INTEGER, .integer = number};
}

static struct value unless_zero(int64_t number) {
    return integer(number ? number : UNKNOWN);
}

static struct value real(double number) {
    return (struct value){.type = number < 0 ? SQLITE_NULL : SQLITE_FLOAT, .real = number};
}

static struct value text(const char *string) {
    return (struct value){.type = SQLITE_TEXT, .bytes = string};
}

static struct value blob(const void *bytes, size_t size) {
    return (struct value){.type = SQLITE_BLOB, .bytes = bytes, .integer = (int64_t)size};
}

static int bind_value(sqlite3_stmt *statement, int position, const struct value *value) {
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, position, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, position, value->bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, position, value->bytes, (uint64_t)value->integer,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static void put(struct store *store, enum statement which, const struct value *values, int count) {
    sqlite3_stmt *statement = store->statements[which];
    assert(count == sqlite3_bind_parameter_count(statement));
    if (store->failed)
        return;
    bool done = !sqlite3_get_autocommit(store->database) ||
                database_run(store->database, "BEGIN", &store->failure);
    for (int i = 0; done && i < count; i++)
        done = bind_value(statement, i + 1, &values[i]) == SQLITE_OK;
    if (!done || sqlite3_step(statement) != SQLITE_DONE)
        store->failed = !database_fail(store->database, &store->failure);
    sqlite3_reset(statement);
}

#define PUT(store, which, ...)                        \
    do {                                              \
        const struct value row_[] = {__VA_ARGS__};    \
        put(store, which, row_, (int)COUNT_OF(row_)); \
    } while (0)

struct store *store_create(struct reason *why) {
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        reason_format(why, "out of memory");
        return NULL;
    }
    store->database = database_create(why);
    bool ready = store->database != NULL;
    const char *next = writes_sql;
    for (int i = 0; ready && i < STATEMENT_COUNT; i++)
        ready = sqlite3_prepare_v2(store->database, next, -1, &store->statements[i], &next) == 0 ||
                database_fail(store->database, why);
    if (ready)
        return store;
    store_free(store);
    return NULL;
}

void store_free(struct store *store) {
    if (!store)
        return;
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(store->statements[i]);
    sqlite3_close(store->database);
    free(store);
}

bool store_has_failed(const struct store *store) {
    return store->failed;
}

void store_put_run(struct store *store, const struct run_record *run) {
    PUT(store, PUT_RUN, text(run->uid), text(run->source), text(run->started_at),
        integer(run->elapsed_ns), text(run->command), text(run->directory), text(run->host),
        integer(run->pid), integer(run->rank), text(SPILLSCOPE_VERSION), text(run->driver_version),
        integer(run->cuda_version), integer(run->cupti_version), text(run->cupti_path),
        integer(run->complete), integer(run->dropped_records), integer(run->bad_timestamps),
        integer(run->uncounted_launches));
}

void store_put_setting(struct store *store, const char *name, const char *value) {
    PUT(store, PUT_SETTING, text(name), text(value));
}

void store_put_note(struct store *store, const char *note) {
    PUT(store, PUT_NOTE, text(note));
}

void store_put_device(struct store *store, const struct device_record *device) {
    PUT(store, PUT_DEVICE, integer(device->device), text(device->name), text(device->uuid),
        integer(device->architecture), integer(device->multiprocessors),
        integer(device->threads_per_multiprocessor), integer(device->registers_per_multiprocessor),
        integer(device->shared_bytes_per_multiprocessor), integer(device->clock_khz),
        integer(device->memory_clock_khz), integer(device->memory_bus_bits),
        integer(device->l2_bytes), integer(device->stack_limit_bytes));
}

static const char *basis_of(enum cause cause) {
    if (cause == CAUSE_UNKNOWN)
        return "none";
    return cause == CAUSE_SPILL || cause == CAUSE_SPILL_SHARED ? "mark" : "inference";
}

static void put_access(struct store *store, int64_t kernel_key, int function_no,
                       const struct access_record *access) {
    PUT(store, PUT_ACCESS_SITE, integer(kernel_key), integer(function_no), integer(access->offset),
        integer(access->is_store), text(space_names[access->space]), integer(access->width_bytes),
        text(cause_names[access->cause]), text(basis_of(access->cause)),
        integer(access->across_call), integer(access->loop_depth),
        text(detail_names[access->detail]), unless_zero(access->register_budget));
}

/* NULL for NULL. The caller frees it. */
static char *readable(struct store *store, const char *symbol) {
    char *name = symbol ? names_readable(symbol) : NULL;
    if (symbol && !name)
        store->failed = !fail_memory(&store->failure);
    return name;
}

static void put_call(struct store *store, int64_t kernel_key, int function_no,
                     const struct call_record *call) {
    char *name = readable(store, call->external_name);
    PUT(store, PUT_CALL_SITE, integer(kernel_key), integer(function_no), integer(call->offset),
        text(call_kind_names[call->kind]), integer(call->callee), text(name),
        integer(call->saved_bytes), integer(call->loop_depth), unless_zero(call->needed_registers),
        integer(call->takes_object), integer(call->takes_copy), integer(call->takes_arguments));
    free(name);
}

static void put_function(struct store *store, const struct kernel_record *kernel, int function_no) {
    const struct function_record *function = &kernel->functions.items[function_no];
    char *name = readable(store, function_no ? function->symbol : NULL);
    PUT(store, PUT_FUNCTION, integer(kernel->key), integer(function_no),
        text(function_no ? function->symbol : NULL), text(name), integer(function->is_helper),
        integer(function->address_taken), integer(function->section),
        integer(function->start_offset), integer(function->size_bytes),
        integer(function->registers), integer(function->frame_bytes),
        integer(function->loop_depth));
    free(name);
    FOR_EACH (access, function->accesses)
        if (access->space != SPACE_GENERIC)
            put_access(store, kernel->key, function_no, access);
    FOR_EACH (call, function->calls)
        put_call(store, kernel->key, function_no, call);
}

void store_put_kernel(struct store *store, const struct kernel_record *kernel) {
    char id[KERNEL_ID_LENGTH + 1];
    names_kernel_id(kernel->key, id);
    PUT(store, PUT_KERNEL, integer(kernel->key), text(id), integer(kernel->cubin_key),
        text(kernel->symbol), text(kernel->name), integer(kernel->architecture),
        integer(kernel->compiler_version), integer(kernel->registers),
        integer(kernel->register_limit), text(kernel->registers_set_by),
        integer(kernel->stack_bytes), integer(kernel->stack_bounded),
        integer(kernel->static_shared_bytes), integer(kernel->launch_bound_threads),
        integer(kernel->may_use_local), integer(kernel->may_call), text(kernel->unread_reason),
        text(kernel->origin), integer(kernel->compiled_from_ptx), integer(kernel->is_debug),
        integer(kernel->serialises_wgmma), unless_zero(kernel->is_rdc),
        text(*kernel->register_budgets ? kernel->register_budgets : NULL),
        integer(kernel->barriers),
        integer(kernel->required_block[0] ? kernel->launch_bound_threads : UNKNOWN));
    for (size_t i = 0; i < kernel->functions.count; i++)
        put_function(store, kernel, (int)i);
}

static void put_charges(struct store *store, int device, const struct kernel_record *kernel,
                        const struct samples_record *samples) {
#define CHARGED(part) real((part).samples), real((part).idle_samples)
    for (int i = 0; i < (int)kernel->functions.count; i++)
        PUT(store, PUT_FUNCTION_SAMPLES, integer(device), integer(kernel->key), integer(i),
            CHARGED(samples->functions[i].returns), CHARGED(samples->functions[i].other_code));
    PUT(store, CLEAR_SITE_SAMPLES, integer(device), integer(kernel->key));
    FOR_EACH (site, samples->sites) {
        if (site->is_generic)
            put_access(store, kernel->key, site->function, &site->generic);
        PUT(store, PUT_SITE_SAMPLES, integer(device), integer(kernel->key), integer(site->function),
            integer(site->offset), CHARGED(site->charged), real(site->issued));
    }
#undef CHARGED
    PUT(store, CLEAR_INSTRUCTION_SAMPLES, integer(device), integer(kernel->key));
    FOR_EACH (other, samples->other_instructions)
        PUT(store, PUT_INSTRUCTION_SAMPLES, integer(device), integer(kernel->key),
            integer(other->function), integer(other->offset), real(other->samples),
            integer(other->is_return));
}

void store_put_samples(struct store *store, int device, const struct kernel_record *kernel,
                       const struct samples_record *samples, const struct explanation *reason) {
    int64_t total = 0;
    for (int stall = 0; samples && stall < STALL_COUNT; stall++) {
        total += samples->stalls[stall];
        if (samples->stalls[stall])
            PUT(store, PUT_STALL_SAMPLES, integer(device), integer(kernel->key),
                text(stall_names[stall]), integer(samples->stalls[stall]),
                integer(samples->idle_stalls[stall]));
    }
    if (samples)
        put_charges(store, device, kernel, samples);
    PUT(store, PUT_SAMPLED_KERNEL, integer(device), integer(kernel->key), integer(total),
        text(reason ? reason->sentence : NULL),
        text(reason ? reason_code_name(reason->code) : NULL));
}

void store_put_unlinked(struct store *store, int64_t kernel_key) {
    PUT(store, PUT_UNLINKED, integer(kernel_key));
}

void store_put_skipped(struct store *store, const struct skipped_record *skipped) {
    char *name = readable(store, skipped->symbol);
    PUT(store, PUT_SKIPPED, integer(skipped->fatbin_no), text(skipped->symbol), text(name),
        text(form_names[skipped->form]), integer(skipped->architecture));
    free(name);
}

void store_put_line_table(struct store *store, const struct line_table_record *lines) {
    PUT(store, PUT_LINE_TABLE, integer(lines->cubin_key),
        blob(lines->debug_line, lines->debug_line_bytes),
        blob(lines->debug_str, lines->debug_str_bytes));
}

void store_put_kept_cubin(struct store *store, int64_t cubin_key, const void *zstd, size_t bytes) {
    PUT(store, PUT_KEPT_CUBIN, integer(cubin_key), blob(zstd, bytes));
}

void store_put_shape(struct store *store, const struct shape_record *shape) {
    const struct dimensions *size = &shape->dimensions;
    const struct occupancy_record *occupancy = &shape->occupancy;
#define DIMENSION(field) integer(size->grid[0] ? (int64_t)size->field : UNKNOWN)
#define SENTENCE(field) text(shape->field ? shape->field->sentence : NULL)
#define CODE(field) text(shape->field ? reason_code_name(shape->field->code) : NULL)
    PUT(store, PUT_SHAPE, integer(shape->shape_no), integer(shape->device),
        integer(shape->kernel_key), DIMENSION(grid[0]), DIMENSION(grid[1]), DIMENSION(grid[2]),
        DIMENSION(block[0]), DIMENSION(block[1]), DIMENSION(block[2]),
        DIMENSION(dynamic_shared_bytes), integer(shape->launches), integer(shape->graph_launches),
        integer(shape->launches_exact), integer(occupancy->blocks_per_multiprocessor),
        real(occupancy->theoretical), text(occupancy->limiter), real(occupancy->next),
        integer(occupancy->next_registers), integer(occupancy->next_shared_bytes),
        text(*occupancy->register_steps ? occupancy->register_steps : NULL),
        text(shape->nvtx_range), integer(shape->timed_launches), integer(shape->timed_ns),
        real(shape->timed_ns_squared), integer(shape->gap_launches), real(shape->est_gap_ns),
        integer(shape->marked_launches), integer(shape->marked_ns), integer(shape->alone_ns),
        integer(shape->sass_pending), SENTENCE(time_reason), SENTENCE(counters_reason),
        SENTENCE(sass_reason), CODE(time_reason), CODE(counters_reason), CODE(sass_reason),
        integer(shape->first_launch_ns), integer(shape->last_launch_ns));
#undef CODE
#undef SENTENCE
#undef DIMENSION
    if (shape->shape_no > store->most_shape_no)
        store->most_shape_no = shape->shape_no;
}

#define TRAFFIC(traffic)                                                                  \
    integer((traffic).instructions), integer((traffic).loads), integer((traffic).stores), \
        integer((traffic).load_sectors), integer((traffic).store_sectors)

void store_put_counters(struct store *store, int shape_no, const struct counters_record *counters) {
    PUT(store, PUT_COUNTERS, integer(shape_no), real(counters->achieved_occupancy),
        TRAFFIC(counters->traffic), integer(counters->load_miss_sectors),
        integer(counters->thread_instructions));
}

void store_put_sass(struct store *store, int shape_no, const struct kernel_record *kernel,
                    const struct sass_record *sass) {
    PUT(store, PUT_SASS, integer(shape_no), TRAFFIC(sass->traffic), integer(sass->shared_spills),
        integer(sass->calls), integer(sass->system_calls));
    for (int i = 0; i < (int)kernel->functions.count; i++)
        if (sass->functions[i].instructions)
            PUT(store, PUT_FUNCTION_COUNT, integer(shape_no), integer(i),
                integer(sass->functions[i].entries), integer(sass->functions[i].instructions));
    FOR_EACH (site, sass->sites) {
        if (site->is_generic)
            put_access(store, kernel->key, site->function, &site->generic);
        PUT(store, PUT_SITE_COUNT, integer(shape_no), integer(site->function),
            integer(site->offset), integer(site->executed), integer(site->sectors));
    }
}

static bool commit(struct store *store, struct reason *why) {
    if (!store->failed && !sqlite3_get_autocommit(store->database))
        store->failed = !database_run(store->database, "COMMIT", &store->failure);
    return !store->failed || fail(why, "cannot build the recording: %s", store->failure.text);
}

void store_put_summary(struct store *store) {
    struct reason why;
    if (store->most_shape_no < SHAPES_WORTH_A_SUMMARY || !commit(store, &why))
        return;
    store->failed = !kept_summary_drop(store->database, &store->failure);
    if (!store->failed)
        kept_summary_add(store->database, &why);
}

char *store_save(struct store *store, const char *path, bool replace, struct reason *why) {
    return commit(store, why) ? database_save(store->database, path, replace, why) : NULL;
}

sqlite3 *store_finish(struct store *store, struct reason *why) {
    sqlite3 *database = NULL;
    if (commit(store, why)) {
        database = store->database;
        store->database = NULL;
    }
    store_free(store);
    return database;
}
