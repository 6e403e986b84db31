/* A libFuzzer target for the readers of fatbins, cubins and PTX, and for the charging of stalls.
 * `./dev fuzz` runs it. */
#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "collectors/cubin/charging.h"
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

/* Samples each function at its start, further in, and past its end. Aborts if a sample is lost. */
static void charge_stalls(const struct kernel_record *kernel) {
    enum { MOST_SAMPLED = 256 };
    static struct pc_samples samples[MOST_SAMPLED];
    uint64_t seed = (uint64_t)kernel->key;
    size_t count = 0;
    double unaccounted = 0;
    FOR_EACH (function, kernel->functions)
        for (uint64_t at = 0; at <= function->size_bytes && count < MOST_SAMPLED; count++) {
            samples[count].function = (int)(function - kernel->functions.items);
            samples[count].offset = function->start_offset + (uint32_t)at;
            seed = names_checksum(&seed, sizeof seed, 0);
            for (int stall = 0; stall < STALL_COUNT; stall++)
                unaccounted +=
                    (double)(samples[count].samples[stall] = (int)(seed >> 2 * stall & 3));
            at += 16 * (1 + (seed >> 32) % (1 + function->size_bytes / 256));
        }
    struct samples_record *result = charging_charge(kernel, samples, count);
    if (!result)
        return;
    FOR_EACH (site, result->sites)
        unaccounted -= site->charged.samples;
    for (size_t i = 0; i < kernel->functions.count; i++)
        unaccounted -=
            result->functions[i].returns.samples + result->functions[i].other_code.samples;
    if (!(fabs(unaccounted) < 1e-3))
        abort();
    samples_record_free(result);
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
    for (int i = 0; cubin && i < (int)cubin_kernel_count(cubin); i++) {
        struct kernel_record *kernel = cubin_describe(cubin, i);
        if (kernel)
            charge_stalls(kernel);
        kernel_record_free(kernel);
    }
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
