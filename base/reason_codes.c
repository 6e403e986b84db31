#include "base/reason_codes.h"

#include <assert.h>
#include <stddef.h>

static const struct {
    const char *name;
    struct explanation explanation;
} table[] = {
#define REASON_ROW(code, name, sentence) {name, {REASON_##code, sentence}},
    REASON_CODES(REASON_ROW)
#undef REASON_ROW
};

const struct explanation *explain(enum reason_code code) {
    assert(table[code].explanation.sentence);
    return &table[code].explanation;
}

const char *reason_code_name(enum reason_code code) {
    return table[code].name;
}
