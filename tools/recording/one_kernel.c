#include "tools/recording/one_kernel.h"

#include "base/log.h"
#include "tools/print/label_column.h"

extern const char one_kernel_sql[];

enum { LISTED_MATCHES = 8 };

bool one_kernel_choose(const struct recording *recording, const char *wanted, long run_id,
                       int64_t *key, struct reason *why) {
    struct table matches = {0};
    bool chosen = recording_query(recording, &matches, one_kernel_sql, 0, why);
    if (chosen && matches.rows != 1) {
        label_column(&matches, matches.rows, "kernel", "_hint", "_label", WIDEST_LABEL);
        FOR_ROWS (match, &matches)
            if (match.index < LISTED_MATCHES)
                log_line("%s  %s, %.0f registers", row_text(match, "kernel_id"),
                         row_text(match, "_label"), row_number(match, "registers"));
        chosen = fail(why, "'%s' matches %s kernels; give an id", wanted,
                      matches.rows > LISTED_MATCHES ? "these and more" : "these");
    }
    chosen =
        chosen &&
        recording_query(recording, &matches,
                        "INSERT INTO wanted_run SELECT ?1 WHERE ?1; SELECT kernel_key FROM chosen",
                        run_id, why);
    if (chosen)
        *key = row_integer((struct row){&matches, 0}, "kernel_key");
    table_clear(&matches);
    return chosen;
}
