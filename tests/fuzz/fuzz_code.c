/* A libFuzzer target for the readers of fatbins, cubins and PTX. `./dev fuzz` runs it. */
#include <stdlib.h>

#include "collectors/cubin/cubin.h"
#include "collectors/cubin/fatbin.h"
#include "collectors/cubin/ptx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_entry(const struct code_entry *entry, void *unused, struct reason *why) {
    (void)unused;
    struct bytes image;
    void *buffer = NULL;
    struct cubin *cubin =
        fatbin_unpack(entry, &image, &buffer, why) ? cubin_read(image, why) : NULL;
    free(buffer);
    for (int i = 0; cubin && i < (int)cubin_kernel_count(cubin); i++)
        kernel_record_free(cubin_describe(cubin, i));
    cubin_free(cubin);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ptx_source source;
    fatbin_walk((struct bytes){data, size}, read_entry, NULL, &(struct reason){0});
    if (ptx_extract((struct bytes){data, size}, 90, &source))
        free(source.text);
    return 0;
}
