#include "tools/recording/summary.h"

#include "schema/kept_summary.h"

extern const char summary_sql[], namesakes_sql[];

bool summary_make(const struct recording *recording, bool by_run, struct reason *why) {
    struct table none = {0};
    const char *sql = !by_run && kept_summary_is_current(recording->database)
                          ? "CREATE TEMP VIEW summary AS SELECT * FROM " KEPT_SUMMARY
                          : summary_sql;
    bool made = recording_query(recording, &none, sql, by_run, why);
    table_clear(&none);
    return made;
}

bool summary_make_namesakes(const struct recording *recording, struct reason *why) {
    struct table none = {0};
    bool made = recording_query(recording, &none, namesakes_sql, 0, why);
    table_clear(&none);
    return made;
}
