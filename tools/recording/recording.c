#include "tools/recording/recording.h"

#include <stdlib.h>

#include "base/log.h"
#include "schema/database.h"
#include "tools/print/label_column.h"

extern const char choose_sql[], prelude_sql[];

static bool choose(const struct recording *recording, const char *kernel, struct reason *why) {
    sqlite3_stmt *statement = NULL;
    bool chosen = sqlite3_prepare_v2(recording->database, choose_sql, -1, &statement, NULL) == 0 &&
                  sqlite3_bind_text(statement, 1, kernel, -1, SQLITE_STATIC) == SQLITE_OK &&
                  sqlite3_step(statement) == SQLITE_DONE;
    if (!chosen)
        reason_format(why, "cannot read %s: %s", recording->path,
                      sqlite3_errmsg(recording->database));
    sqlite3_finalize(statement);
    return chosen &&
           (!kernel || sqlite3_changes(recording->database) ||
            fail(why,
                 "%s has no kernel with the id or name '%s'; 'spillscope report --all' lists them",
                 recording->path, kernel));
}

bool recording_adopt(struct recording *recording, sqlite3 *database, const char *path,
                     const char *kernel, struct reason *why) {
    struct table none = {0};
    *recording = (struct recording){database, path, FORMAT_TEXT, USUAL_ROWS, false};
    bool ready = database && recording_query(recording, &none, prelude_sql, 0, why) &&
                 choose(recording, kernel, why);
    table_clear(&none);
    if (!ready)
        recording_close(recording);
    return ready;
}

bool recording_open(struct recording *recording, const struct invocation *invocation,
                    struct reason *why) {
    const char *path = invocation->operands[0];
    if (!recording_adopt(recording, database_open(path, why), path, invocation->operands[1], why))
        return false;
    recording_follow(recording, invocation);
    return true;
}

void recording_follow(struct recording *recording, const struct invocation *invocation) {
    recording->format = invocation->format;
    recording->rows = verb_flag(invocation, "all") ? SIZE_MAX : USUAL_ROWS;
}

void recording_close(struct recording *recording) {
    sqlite3_close(recording->database);
    recording->database = NULL;
}

bool recording_query(const struct recording *recording, struct table *table, const char *sql,
                     int64_t parameter, struct reason *why) {
    return table_query(table, recording->database, sql, parameter, why) ||
           fail(why, "cannot read %s: %s", recording->path, why->text);
}

bool recording_warn_of_skipped(const struct recording *recording, struct reason *why) {
    struct table skipped = {0};
    bool read = recording_query(recording, &skipped, "SELECT * FROM skipped_sentences", 0, why);
    FOR_ROWS (row, &skipped)
        log_line("%s: inspect %s", recording->path, row_text(row, "sentence"));
    table_clear(&skipped);
    return read;
}

void recording_print_kernels(const struct recording *recording, const struct table *table,
                             const struct column *columns) {
    enum format format = recording->format;
    if (!print_is_data(format))
        label_column(table, recording->rows, "kernel", "_hint", "_label",
                     format == FORMAT_TEXT ? print_room(table, columns, recording->rows, "_label")
                                           : WIDEST_LABEL);
    print_table(format, table, columns, recording->rows);
    print_rest(format, table->rows, recording->rows);
}
