#include "collectors/cubin/cubin.h"

#include <stdlib.h>

#include "base/names.h"
#include "collectors/cubin/causes/causes.h"
#include "collectors/cubin/code/build.h"
#include "collectors/cubin/code/functions.h"
#include "collectors/cubin/code/lines.h"
#include "collectors/cubin/code/model.h"
#include "collectors/cubin/code/outline.h"
#include "collectors/cubin/code/pressure.h"
#include "collectors/cubin/code/resources.h"
#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/code/warpgroups.h"
#include "collectors/cubin/waits/waits.h"

/* So that no crafted file takes long. The cubins of NVIDIA's libraries stay within it. */
enum { WORK_PER_BYTE = 64, WORK_FLOOR = 1 << 24 };

static bool check_supported(struct bytes image, struct reason *why) {
    int architecture = cubin_architecture(image);
    if (image.size > CUBIN_MAX_BYTES)
        return fail(why, "it is larger than the limit of %d MiB", CUBIN_MAX_BYTES >> 20);
    if (architecture == UNKNOWN)
        return fail(why, "it is not a cubin, or ends inside its header");
    if (architecture < CUBIN_OLDEST_ARCHITECTURE || architecture > CUBIN_NEWEST_ARCHITECTURE)
        return fail(why, "it is for sm_%d, and only sm_%d to sm_%d can be read", architecture,
                    CUBIN_OLDEST_ARCHITECTURE, CUBIN_NEWEST_ARCHITECTURE);
    return true;
}

static int compare_kernels(const void *left, const void *right) {
    return strcmp(((const struct kernel_entry *)left)->symbol,
                  ((const struct kernel_entry *)right)->symbol);
}

static bool index_kernels(struct cubin *cubin, struct reason *why) {
    FOR_EACH (function, cubin->functions) {
        function->code = function->info = (struct bytes){0};
        struct kernel_entry entry = {function->record.symbol,
                                     (int)(function - cubin->functions.items)};
        if (function->is_kernel && !ARRAY_PUSH(cubin->kernels, entry))
            return fail_memory(why);
    }
    if (cubin->kernels.count)
        qsort(cubin->kernels.items, cubin->kernels.count, sizeof(struct kernel_entry),
              compare_kernels);
    return true;
}

static bool read_for_running(struct reader *reader, int64_t work) {
    waits_find(reader);
    reader->work_left = work; /* The search for waits may have used it up. */
    return outline_keep(reader);
}

static struct cubin *read_cubin(struct bytes image, bool will_run, struct reason *why) {
    int64_t work = WORK_FLOOR + WORK_PER_BYTE * (int64_t)image.size;
    struct reader reader = {.why = why, .work_left = work};
    if (!check_supported(image, why) || !elf_file_open(&reader.elf, image, why))
        return NULL;
    struct cubin *cubin = reader.cubin = calloc(1, sizeof *cubin);
    if (!cubin) {
        reason_format(why, "out of memory");
        return NULL;
    }
    cubin->architecture = cubin_architecture(image);
    /* Not cuptiGetCubinCrc: it samples a few bytes, and gives different kernels the same value. */
    cubin->checksum = names_checksum(image.data, image.size, 0);
    bool read = functions_read(&reader) && resources_read(&reader) && sites_find(&reader) &&
                build_read(&reader) && causes_assign(&reader) && lines_read(&reader);
    reader.work_left = work; /* The search for causes may have left little. */
    read = read && warpgroups_read(&reader) && pressure_find(&reader);
    read = read && (!will_run || read_for_running(&reader, work)) && index_kernels(cubin, why);
    FOR_EACH (function, cubin->functions)
        function->can_wait |= !will_run;
    free(reader.function_of_symbol);
    free(reader.function_of_section);
    if (read)
        return cubin;
    cubin_free(cubin);
    return NULL;
}

struct cubin *cubin_read(struct bytes image, struct reason *why) {
    return read_cubin(image, true, why);
}

struct cubin *cubin_read_for_report(struct bytes image, struct reason *why) {
    return read_cubin(image, false, why);
}

void cubin_free(struct cubin *cubin) {
    if (!cubin)
        return;
    FOR_EACH (function, cubin->functions) {
        function_record_clear(&function->record);
        free(function->candidates.items);
    }
    free(cubin->functions.items);
    free(cubin->kernels.items);
    free(cubin->lines.debug_line);
    free(cubin->lines.debug_str);
    free(cubin);
}

uint64_t cubin_checksum(const struct cubin *cubin) {
    return cubin->checksum;
}

size_t cubin_kernel_count(const struct cubin *cubin) {
    return cubin->kernels.count;
}

int cubin_find_kernel(const struct cubin *cubin, const char *symbol) {
    struct kernel_entry key = {.symbol = symbol};
    const struct kernel_entry *found =
        cubin->kernels.count
            ? bsearch(&key, cubin->kernels.items, cubin->kernels.count, sizeof key, compare_kernels)
            : NULL;
    return found ? (int)(found - cubin->kernels.items) : UNKNOWN;
}

int cubin_registers(const struct cubin *cubin, int position) {
    return cubin->functions.items[cubin->kernels.items[position].function].record.registers;
}

uint64_t cubin_code_checksum(const struct cubin *cubin, int position) {
    return cubin->functions.items[cubin->kernels.items[position].function].code_checksum;
}

const struct line_table_record *cubin_line_table(const struct cubin *cubin) {
    return cubin->lines.debug_line ? &cubin->lines : NULL;
}
