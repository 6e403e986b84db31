#include "tools/compare/comparison.h"

#include <limits.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "collectors/cubin/occupancy.h"
#include "schema/database.h"
#include "schema/records.h"
#include "tools/common/memory.h"
#include "tools/compare/matching.h"
#include "tools/recording/summary.h"
#include "tools/source/source_lines.h"

extern const char compared_sql[], compared_causes_sql[], compared_line_sql[],
    compared_indexes_sql[], compared_architectures_sql[], compared_skipped_sql[],
    compared_traffic_sql[], compared_blocks_sql[], compared_steps_sql[], compared_sites_sql[];

struct side_of {
    struct recording recording;
    struct table kernels, causes, skipped, blocks;
};

struct compared {
    const struct side_of *side;
    struct row row;
    char *line;
};

struct comparison {
    struct side_of sides[2];
    struct matched *matched;
    struct compared *compared;
    size_t count;
};

static bool read_side(struct side_of *side, const char *path, struct reason *why) {
    struct recording *recording = &side->recording;
    return recording_adopt(recording, path ? database_open(path, why) : database_create(why), path,
                           NULL, why) &&
           source_lines_register(recording->database, why) && summary_make(recording, false, why) &&
           recording_query(recording, &side->causes, compared_sites_sql, 0, why) &&
           recording_query(recording, &side->kernels, compared_sql, 0, why) &&
           recording_query(recording, &side->causes, compared_causes_sql, 0, why) &&
           recording_query(recording, &side->blocks, compared_blocks_sql, 0, why) &&
           recording_query(recording, &side->skipped, compared_skipped_sql, 0, why);
}

static const char *find_line(struct matched *kernel) {
    struct compared *compared = kernel->owner;
    if (!compared->line) {
        struct table found = {0};
        recording_query(&compared->side->recording, &found, compared_line_sql,
                        row_integer(compared->row, "kernel_key"), &(struct reason){0});
        compared->line =
            memory_need(strdup(found.rows ? row_text((struct row){&found, 0}, "line") : ""));
        table_clear(&found);
    }
    return compared->line;
}

static void list_kernels(struct comparison *comparison) {
    size_t most =
        comparison->sides[BEFORE].kernels.rows + comparison->sides[AFTER].kernels.rows + 1;
    comparison->matched = memory_need(calloc(most, sizeof *comparison->matched));
    comparison->compared = memory_need(calloc(most, sizeof *comparison->compared));
    for (enum side side = BEFORE; side <= AFTER; side++)
        FOR_ROWS (row, &comparison->sides[side].kernels) {
            struct compared *compared = &comparison->compared[comparison->count];
            *compared = (struct compared){&comparison->sides[side], row, NULL};
            comparison->matched[comparison->count++] = (struct matched){row_text(row, "kernel_id"),
                                                                        row_text(row, "kernel"),
                                                                        row_text(row, "shape"),
                                                                        find_line,
                                                                        compared,
                                                                        .side = side};
        }
}

/* By its id, its symbol, or its name with or without the arguments. */
static bool is_called(struct row kernel, const char *name, size_t length) {
    static const char *const columns[] = {"kernel_id", "mangled_name", "kernel"};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (matching_is_named(row_text(kernel, columns[i]), name, length))
            return true;
    return false;
}

static struct matched *find_named(const struct comparison *comparison, enum side side,
                                  const char *name, size_t length, struct reason *why) {
    struct matched *found = NULL;
    int count = 0;
    /* The start of an id counts only if it is no kernel's name. */
    for (int by_start = 0; by_start <= 1 && !count; by_start++)
        for (size_t i = 0; i < comparison->count; i++) {
            struct matched *kernel = &comparison->matched[i];
            if (kernel->side == side &&
                (by_start ? matching_starts_id(kernel->id, name, length)
                          : is_called(comparison->compared[i].row, name, length))) {
                found = kernel;
                count++;
            }
        }
    if (count == 1 && !found->partner)
        return found;
    reason_format(why, "--match: '%.*s' is %s in %s", (int)length, name,
                  count == 1 ? "matched twice"
                  : count    ? "several kernels"
                             : "no kernel",
                  side == BEFORE ? "the earlier recording" : "the later recording");
    return NULL;
}

/* Applies one --match A=B. */
static bool pair_as_told(const struct comparison *comparison, const char *text,
                         struct reason *why) {
    const char *sign = strchr(text, '=');
    if (!sign)
        return fail(why, "--match: '%s' is not A=B", text);
    struct matched *before = find_named(comparison, BEFORE, text, (size_t)(sign - text), why);
    struct matched *after =
        before ? find_named(comparison, AFTER, sign + 1, strlen(sign + 1), why) : NULL;
    if (after) {
        before->partner = after;
        after->partner = before;
    }
    return after != NULL;
}

static struct cell key_of(const struct matched *kernel) {
    return cell_integer(kernel ? row_integer(((struct compared *)kernel->owner)->row, "kernel_key")
                               : UNKNOWN);
}

/* NULL if an argument is, or if the architecture is not known. */
static void occupancy_of(sqlite3_context *call, int count, sqlite3_value **values) {
    struct block_needs needs;
    int *fields[] = {&needs.architecture, &needs.threads, &needs.registers, &needs.shared_bytes,
                     &needs.barriers};
    (void)count;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        int64_t value = sqlite3_value_int64(values[i]);
        if (sqlite3_value_type(values[i]) == SQLITE_NULL || value < 0 || value > INT_MAX)
            return;
        *fields[i] = (int)value;
    }
    struct occupancy_record occupancy;
    if (occupancy_calculate(needs, &occupancy))
        sqlite3_result_double(call, occupancy.theoretical);
}

static bool store(const struct comparison *comparison, struct reason *why) {
    const struct side_of *sides = comparison->sides;
    sqlite3 *database = sides[AFTER].recording.database;
    struct table pairs = table_with_columns("before_key after_key is_ambiguous");
    for (struct matched *kernel = comparison->matched;
         kernel < comparison->matched + comparison->count; kernel++)
        if (kernel->side == AFTER || !kernel->partner)
            table_add_row(&pairs,
                          (struct cell[]){key_of(kernel->side == AFTER ? kernel->partner : kernel),
                                          key_of(kernel->side == AFTER ? kernel : NULL),
                                          cell_integer(kernel->is_ambiguous)});
    bool stored = table_store(&pairs, database, "pairs", why) &&
                  table_store(&sides[BEFORE].kernels, database, "before", why) &&
                  table_store(&sides[AFTER].kernels, database, "after", why) &&
                  table_store(&sides[BEFORE].causes, database, "before_causes", why) &&
                  table_store(&sides[AFTER].causes, database, "after_causes", why) &&
                  table_store(&sides[BEFORE].skipped, database, "before_skipped", why) &&
                  table_store(&sides[AFTER].skipped, database, "after_skipped", why) &&
                  table_store(&sides[BEFORE].blocks, database, "before_blocks", why) &&
                  table_store(&sides[AFTER].blocks, database, "after_blocks", why) &&
                  (sqlite3_create_function(database, "occupancy_of", 5, SQLITE_UTF8, NULL,
                                           occupancy_of, NULL, NULL) == SQLITE_OK ||
                   database_fail(database, why)) &&
                  database_run(database, compared_indexes_sql, why) &&
                  database_run(database, compared_steps_sql, why) &&
                  database_run(database, compared_traffic_sql, why);
    table_clear(&pairs);
    return stored;
}

/* inspect picks an architecture itself, so adding one to a build changes what is compared. */
static bool warn_of_architectures(const struct comparison *comparison, struct reason *why) {
    const struct side_of *sides = comparison->sides;
    struct table found = {0};
    bool read =
        recording_query(&sides[AFTER].recording, &found, compared_architectures_sql, 0, why);
    FOR_ROWS (row, &found)
        log_line("%s is for sm_%.0f and %s for sm_%.0f, so their code differs whatever the source",
                 sides[BEFORE].recording.path, row_number(row, "earlier"),
                 sides[AFTER].recording.path, row_number(row, "later"));
    table_clear(&found);
    return read;
}

bool comparison_open(struct recording *recording, const char *before, const char *after,
                     const struct invocation *invocation, struct reason *why) {
    struct comparison comparison = {0};
    bool ready = read_side(&comparison.sides[BEFORE], before, why) &&
                 read_side(&comparison.sides[AFTER], after, why);
    if (ready)
        list_kernels(&comparison);
    FOR_EACH (flag, invocation->flags)
        ready = ready &&
                (strcmp(flag->name, "match") != 0 || pair_as_told(&comparison, flag->value, why));
    if (ready)
        matching_pair(comparison.matched, comparison.count);
    ready = ready && store(&comparison, why) && warn_of_architectures(&comparison, why);

    for (size_t i = 0; i < comparison.count; i++) {
        free(comparison.matched[i].plain_name);
        free(comparison.compared[i].line);
    }
    free(comparison.matched);
    free(comparison.compared);
    for (enum side side = BEFORE; side <= AFTER; side++) {
        table_clear(&comparison.sides[side].kernels);
        table_clear(&comparison.sides[side].causes);
        table_clear(&comparison.sides[side].skipped);
        table_clear(&comparison.sides[side].blocks);
        if (side == BEFORE || !ready)
            recording_close(&comparison.sides[side].recording);
    }
    *recording = comparison.sides[AFTER].recording;
    recording_follow(recording, invocation);
    return ready;
}
