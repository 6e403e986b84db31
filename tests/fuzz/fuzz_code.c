/* A libFuzzer target for the readers of fatbins, cubins and PTX. `./dev fuzz` runs it. */
#include <stdlib.h>

#include "base/names.h"
#include "collectors/cubin/cubin.h"
#include "collectors/cubin/file/fatbin.h"
#include "collectors/cubin/file/kernel_symbols.h"
#include "collectors/cubin/ptx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads every byte, so that a name which leaves the input is noticed. */
static void read_symbol(struct bytes symbol, bool is_local, void *checksum) {
    *(uint64_t *)checksum ^= names_checksum(symbol.data, symbol.size, is_local);
}

static void list_kernels(struct bytes image) {
    uint64_t checksum = 0;
    kernel_symbols_of_cubin(image, read_symbol, &checksum);
    kernel_symbols_of_ptx(image, read_symbol, &checksum);
}

static bool read_entry(const struct code_entry *entry, void *unused, struct reason *why) {
    (void)unused;
    struct bytes image;
    void *buffer = NULL;
    struct cubin *cubin = NULL;
    if (fatbin_unpack(entry, &image, &buffer, why)) {
        list_kernels(image);
        cubin = cubin_read(image, why);
    }
    free(buffer);
    for (int i = 0; cubin && i < (int)cubin_kernel_count(cubin); i++)
        kernel_record_free(cubin_describe(cubin, i));
    cubin_free(cubin);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ptx_source source;
    list_kernels((struct bytes){data, size});
    fatbin_walk((struct bytes){data, size}, read_entry, NULL, &(struct reason){0});
    if (ptx_extract((struct bytes){data, size}, 90, &source))
        free(source.text);
    return 0;
}
