#include "tools/advice/advice.h"

#include "schema/database.h"

extern const char show_sql[], show_advice_sql[];

enum { ADVISED_KERNELS = 20 };

static bool advise(const struct recording *recording, struct row kernel, struct table *all,
                   struct reason *why) {
    struct table rows = {0};
    bool read =
        database_run(recording->database, "SAVEPOINT one", why) &&
        recording_query(recording, &rows, show_sql, row_integer(kernel, "_kernel_key"), why) &&
        recording_query(recording, &rows, show_advice_sql, 0, why);
    for (struct row row = {&rows, 0}; read && row.index < rows.rows; row.index++)
        table_add_row(all,
                      (struct cell[]){*row_cell(kernel, "kernel_id"), *row_cell(row, "advice")});
    table_clear(&rows);
    return read && database_run(recording->database, "ROLLBACK TO one; RELEASE one", why);
}

bool advice_for_all(const struct recording *recording, struct table *advice, struct reason *why) {
    struct table costly = {0};
    *advice = table_with_columns("kernel_id advice");
    bool read = recording_query(
        recording, &costly,
        "SELECT _kernel_key, kernel_id FROM summary "
        "WHERE verdict = 'costly' OR verdict = 'not_measured' AND stall_pct >= 1 "
        "GROUP BY 1 ORDER BY sum(coalesce(est_lost_ns, est_total_ns * stall_pct / 100)) DESC LIMIT ?1",
        ADVISED_KERNELS, why);
    FOR_ROWS (kernel, &costly)
        read = read && advise(recording, kernel, advice, why);
    table_clear(&costly);
    return read;
}
