#include "tools/advice/advice.h"

#include "tools/advice/facts_reader.h"
#include "tools/advice/rules.h"

static bool advise(const struct recording *recording, int64_t kernel_key, struct table *table,
                   struct reason *why) {
    struct facts_reader reader;
    bool read = facts_reader_open(&reader, recording, kernel_key, why);
    for (const char *id; read && (id = facts_reader_next(&reader));) {
        struct advice_list list = rules_apply_all(&reader.facts);
        FOR_EACH (item, list.advice)
            table_add_row(table,
                          kernel_key == UNKNOWN
                              ? (struct cell[]){cell_text(id), cell_text(item->text)}
                              : (struct cell[]){cell_text(item->cause), cell_text(item->line),
                                                cell_text(item->text), cell_text(item->rule)});
        advice_list_clear(&list);
    }
    facts_reader_close(&reader);
    return read;
}

bool advice_for_all(const struct recording *recording, struct table *advice, struct reason *why) {
    *advice = table_with_columns("kernel_id advice");
    return advise(recording, UNKNOWN, advice, why);
}

bool advice_for_kernel(const struct recording *recording, int64_t kernel_key, struct table *advice,
                       struct reason *why) {
    *advice = table_with_columns("cause line advice rule");
    return advise(recording, kernel_key, advice, why);
}
