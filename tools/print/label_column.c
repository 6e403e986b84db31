#include "tools/print/label_column.h"

#include <stdlib.h>

#include "tools/common/memory.h"
#include "tools/print/labels.h"

void label_column(const struct table *table, size_t rows, const char *from, const char *hints,
                  const char *into, size_t width) {
    rows = rows < table->rows ? rows : table->rows;
    struct label *labels = memory_need(calloc(rows + 1, sizeof *labels));
    for (size_t i = 0; i < rows; i++) {
        struct row row = {table, i};
        labels[i] = (struct label){row_text(row, from), hints ? row_text(row, hints) : "", NULL};
    }
    labels_make(labels, rows, width < WIDEST_LABEL ? width : WIDEST_LABEL);
    for (size_t i = 0; i < rows; i++) {
        if (row_has((struct row){table, i}, from))
            row_set_text((struct row){table, i}, into, labels[i].text);
        else
            free(labels[i].text);
    }
    free(labels);
}
