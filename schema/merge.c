#include "schema/merge.h"

#include "base/containers.h"

extern const char merge_maps_sql[], merge_runs_sql[], merge_rerun_sql[];

#define OF_MAPPED_RUNS "JOIN run_map map ON map.old_run = original.run_id"
#define OF_MAPPED_SHAPES \
    "JOIN shape_map map ON map.old_run = original.run_id AND map.old_shape = original.shape_no"

/* How the rows of a table find their place. merge_maps.sql describes the maps. */
struct route {
    const char *insert, *join;
    const char *remapped[3];
};

/* Equal keys mean equal code. */
static const struct route code = {"INSERT OR IGNORE", "", {NULL}};
static const struct route new_runs = {"INSERT", OF_MAPPED_RUNS " WHERE map.is_new", {"run_id"}};
static const struct route all_runs = {"INSERT OR IGNORE", OF_MAPPED_RUNS, {"run_id"}};
static const struct route counters = {
    "INSERT", OF_MAPPED_SHAPES " WHERE map.takes_counters", {"run_id", "shape_no"}};
static const struct route sass = {
    "INSERT", OF_MAPPED_SHAPES " WHERE map.takes_sass", {"run_id", "shape_no"}};
static const struct route samples = {
    "INSERT",
    OF_MAPPED_RUNS " WHERE map.is_new OR (original.device, original.kernel_key) IN resampled",
    {"run_id"}};

/* A row for each table of tables.sql. Columns are copied by name, so a new one needs nothing. */
static const struct {
    const char *name;
    const struct route *route;
} tables[] = {
    {"runs", &new_runs},
    {"run_settings", &new_runs},
    {"run_notes", &all_runs},
    {"devices", &new_runs},
    {"kernels", &code},
    {"functions", &code},
    {"access_sites", &code},
    {"call_sites", &code},
    {"line_tables", &code},
    {"kept_cubins", &code},
    {"skipped_code", &new_runs},
    {"shapes", &new_runs},
    {"counter_totals", &counters},
    {"sass_totals", &sass},
    {"function_counts", &sass},
    {"site_counts", &sass},
    {"sweep_variants", &new_runs},
    {"sweep_images", &new_runs},
    {"sampled_kernels", &samples},
    {"stall_samples", &samples},
    {"site_samples", &samples},
    {"function_samples", &samples},
    {"instruction_samples", &samples},
};

/* Checks each table of the source, and returns the statements that copy them, for sqlite3_free. */
static char *write_copies(const struct format_source *source, struct reason *why) {
    sqlite3_str *script = sqlite3_str_new(NULL);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *name = tables[i].name;
        const struct route *route = tables[i].route;
        if (!format_has_table(source, name))
            continue;
        char *select = format_select(source->database, source, name, route->remapped, why);
        if (!select) {
            sqlite3_free(sqlite3_str_finish(script));
            return NULL;
        }
        sqlite3_str_appendf(script, "%s INTO main.%s %z %s;", route->insert, name, select,
                            route->join);
    }
    char *copies = sqlite3_str_finish(script);
    if (!copies)
        reason_format(why, "out of memory");
    return copies;
}

bool merge_file(sqlite3 *database, const char *path, enum merge_mode mode, struct reason *why) {
    struct format_source source;
    if (!database_attach(database, path, &source, why))
        return false;
    char *copies = write_copies(&source, why);
    const char *steps[] = {"BEGIN", merge_maps_sql,
                           mode == MERGE_RUNS ? merge_runs_sql : merge_rerun_sql, copies, "COMMIT"};
    bool merged = copies != NULL;
    for (size_t i = 0; merged && i < COUNT_OF(steps); i++)
        merged = database_run(database, steps[i], why);
    if (!merged) {
        reason_format(why, copies ? "cannot merge %s: %s" : "%s is damaged: %s", path, why->text);
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    }
    sqlite3_exec(database, "DETACH input", NULL, NULL, NULL);
    sqlite3_free(copies);
    return merged;
}
