#include "tools/verbs/report_origins.h"

#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/quantity.h"
#include "tools/recording/origin.h"

void report_origins_label(const struct table *origins, const struct table *kernels) {
    FOR_ROWS (kernel, kernels) {
        const char *origin = row_text(kernel, "origin");
        const char *vendor = origin_vendor(origin);
        if (vendor)
            row_set_text(kernel, "vendor", strdup(vendor));
        if (*origin && origins->rows > 1)
            row_set_text(kernel, "_from", strdup(origin_label(origin)));
    }
}

static void print_only_origin(enum format format, struct row origin) {
    char *sentence = origin_sentence(row_text(origin, "origin"), "");
    if (sentence)
        print_item(format, "%s kernel is %s.", row_number(origin, "kernels") > 1 ? "Each" : "The",
                   sentence);
    free(sentence);
}

static void print_vendors(enum format format, const struct table *origins) {
    ARRAY(const char *) named = {0};
    char *list = NULL;
    double kernels = 0;
    double time_pct = 0;
    FOR_ROWS (origin, origins) {
        const char *vendor = origin_vendor(row_text(origin, "origin"));
        if (!vendor)
            continue;
        kernels += row_number(origin, "kernels");
        time_pct += row_number(origin, "gpu_time_pct");
        bool is_named = false;
        FOR_EACH (earlier, named)
            is_named |= strcmp(*earlier, vendor) == 0;
        if (is_named)
            continue;
        memory_check(ARRAY_PUSH(named, vendor));
        char *longer = memory_need(list ? text_format("%s, %s", list, vendor) : strdup(vendor));
        free(list);
        list = longer;
    }
    if (list)
        print_item(format, "Vendors' code (%s) is not yours to change: %.0f kernel%s%s%s%s.", list,
                   kernels, kernels == 1 ? "" : "s", time_pct > 0 ? ", with " : "",
                   time_pct > 0 ? quantity_percent(time_pct).text : "",
                   time_pct > 0 ? " of the GPU's time" : "");
    free(list);
    free((void *)named.items);
}

void report_origins_print(enum format format, const struct table *origins) {
    if (origins->rows == 1)
        print_only_origin(format, (struct row){origins, 0});
    else
        print_vendors(format, origins);
}

void report_origins_print_suspects(enum format format, const struct table *suspects) {
    FOR_ROWS (kernel, suspects) {
        if (!row_has(kernel, "vendor"))
            continue;
        char *sentence =
            origin_sentence(row_text(kernel, "origin"), row_text(kernel, "nvtx_range"));
        print_item(format, "%s (%s) is %s.%s", row_text(kernel, "_label"),
                   row_text(kernel, "kernel_id"), sentence,
                   row_has(kernel, "nvtx_range")
                       ? ""
                       : " An NVTX range around your calls would show which one launches it.");
        free(sentence);
    }
}
