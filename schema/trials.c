#include "schema/trials.h"

#include <inttypes.h>

#include "base/text.h"

char *trials_orders_path(const char *folder) {
    return text_format("%s/orders", folder);
}

char *trials_path(const char *folder, int64_t kernel_key, const char *extension) {
    return text_format("%s/%" PRIx64 ".%s", folder, kernel_key, extension);
}

char *trials_cubin_path(const char *folder, int64_t kernel_key, int variant) {
    return text_format("%s/%" PRIx64 ".%d.cubin", folder, kernel_key, variant);
}

const char *trials_comparison_name(enum comparison comparison) {
    static const char *const names[] = {[COMPARISON_NONE] = "not_compared",
                                        [COMPARISON_IDENTICAL] = "identical",
                                        [COMPARISON_UNREPEATABLE] = "unrepeatable",
                                        [COMPARISON_DIFFERENT] = "different"};
    return names[comparison];
}
