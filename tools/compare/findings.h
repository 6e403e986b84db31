/* The rules of `check` and the rows of check.sql, in words. */
#pragma once

#include "tools/print/quantity.h"
#include "tools/print/table.h"

struct rule {
    const char *name, *title;
    const char *sentence; /* It takes the value, and then the bound. */
    struct quantity (*style)(double);
};

/* It ends with a zeroed one. */
extern const struct rule findings_rules[];

/* A whole sentence for a finding whose _label is filled in. The caller frees it. */
char *findings_sentence(struct row finding);
