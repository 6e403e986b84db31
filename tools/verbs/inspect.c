/* `spillscope inspect`: makes a recording from the device code in a file. It walks the file
 * twice: to choose an architecture, and then to read that one's cubins. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "collectors/cubin/cubin.h"
#include "collectors/cubin/file/elf_file.h"
#include "schema/store.h"
#include "tools/common/memory.h"
#include "tools/recording/output.h"
#include "tools/source/inventory.h"
#include "tools/verbs/report.h"

/* In each walk, a file unpacks to at most this many times its size, or to the floor. */
enum { MAX_TOTAL_RATIO = 200, TOTAL_FLOOR_BYTES = 1 << 30, RELEASE_EVERY_BYTES = 8 << 20 };

struct seen {
    uint64_t checksum;
    UT_hash_handle hh;
};

struct inspection {
    struct bytes file;
    size_t released_at;
    uint64_t unpacked_bytes;
    struct target target;
    struct inventory inventory;
    struct store *store;
    struct seen *seen;
    int cubins, kernels;
};

static bool map_file(const char *path, struct bytes *file, struct reason *why) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail(why, "%s", strerror(errno));
    bool mapped = (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) ||
                  fail(why, "it is not a regular file");
    if (mapped && status.st_size) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        mapped = data != MAP_FAILED || fail(why, "%s", strerror(errno));
        *file = mapped ? (struct bytes){data, (size_t)status.st_size} : *file;
    }
    close(descriptor);
    return mapped;
}

/* Drops the file's pages that have been read, so that memory use follows the largest cubin and
 * not the file. */
static void release_pages(struct inspection *inspection, const struct code_entry *entry) {
    size_t at = entry->stored.data ? (size_t)(entry->stored.data - inspection->file.data) : 0;
    if (at - inspection->released_at < RELEASE_EVERY_BYTES)
        return;
    madvise((void *)inspection->file.data, inspection->file.size, MADV_DONTNEED);
    inspection->released_at = at;
}

static bool check_unpacked_total(const struct inspection *inspection, struct reason *why) {
    return inspection->unpacked_bytes <= TOTAL_FLOOR_BYTES ||
           inspection->unpacked_bytes / MAX_TOTAL_RATIO <= inspection->file.size ||
           fail(why, "it unpacks to more than the limit of %d times its size", MAX_TOTAL_RATIO);
}

/* An entry that does not unpack is no error yet: it may be for another architecture. */
static bool note_entry(const struct code_entry *entry, void *state, struct reason *why) {
    struct inspection *inspection = state;
    release_pages(inspection, entry);
    if (!check_unpacked_total(inspection, why))
        return false;
    struct bytes image = {0};
    void *buffer = NULL;
    bool is_unpacked = (entry->kind == CODE_CUBIN || entry->kind == CODE_PTX) &&
                       fatbin_unpack(entry, &image, &buffer, why);
    inspection->unpacked_bytes += image.size;
    bool noted =
        inventory_add(&inspection->inventory, entry, is_unpacked ? image : (struct bytes){0}, why);
    free(buffer);
    return noted;
}

/* -rdc code stays relocatable until its device link. */
static bool is_relocatable(struct bytes cubin) {
    return bytes_number(cubin, offsetof(Elf64_Ehdr, e_type), sizeof(Elf64_Half)) == ET_REL;
}

static bool is_new(struct inspection *inspection, uint64_t checksum) {
    struct seen *seen = NULL;
    HASH_FIND(hh, inspection->seen, &checksum, sizeof checksum, seen);
    if (seen)
        return false;
    seen = memory_need(calloc(1, sizeof *seen));
    seen->checksum = checksum;
    HASH_ADD(hh, inspection->seen, checksum, sizeof checksum, seen);
    memory_check(HASH_ADDED(seen));
    return true;
}

static void store_cubin(struct inspection *inspection, const struct cubin *cubin, bool is_linked) {
    if (cubin_kernel_count(cubin) && cubin_line_table(cubin))
        store_put_line_table(inspection->store, cubin_line_table(cubin));
    for (int i = 0; i < (int)cubin_kernel_count(cubin); i++) {
        struct kernel_record *kernel = memory_need(cubin_describe(cubin, i));
        struct shape_record shape = shape_record_empty(inspection->kernels++, kernel->key);
        shape.time_reason = shape.counters_reason = shape.sass_reason = explain(REASON_NOT_RUN);
        store_put_kernel(inspection->store, kernel);
        if (!is_linked)
            store_put_unlinked(inspection->store, kernel->key);
        store_put_shape(inspection->store, &shape);
        kernel_record_free(kernel);
    }
}

static bool read_entry(const struct code_entry *entry, void *state, struct reason *why) {
    struct inspection *inspection = state;
    release_pages(inspection, entry);
    if (!inventory_match(inspection->target, entry))
        return true;
    if (!check_unpacked_total(inspection, why))
        return false;
    struct bytes image;
    void *buffer = NULL;
    struct cubin *cubin =
        fatbin_unpack(entry, &image, &buffer, why) ? cubin_read(image, why) : NULL;
    bool is_linked = cubin && !is_relocatable(image);
    free(buffer);
    inspection->cubins++;
    inspection->unpacked_bytes += image.size;
    if (!cubin)
        return entry->stored.data != inspection->file.data &&
               fail(why, "cubin %d for sm_%d: %s", inspection->cubins, entry->architecture,
                    why->text);
    if (is_new(inspection, cubin_checksum(cubin)))
        store_cubin(inspection, cubin, is_linked);
    cubin_free(cubin);
    return true;
}

static sqlite3 *inspect(char *const *operands, struct target target, struct reason *why) {
    struct inspection inspection = {.target = target};
    struct run_record run;
    memory_check(run_record_start(&run, "inspect", operands));
    run.complete = true;
    run.pid = run.rank = UNKNOWN;
    bool read = map_file(operands[0], &inspection.file, why) &&
                fatbin_walk(inspection.file, note_entry, &inspection, why) &&
                inventory_choose(&inspection.inventory, &inspection.target, why) &&
                (inspection.store = store_create(why));
    inspection.unpacked_bytes = 0;
    read = read && fatbin_walk(inspection.file, read_entry, &inspection, why);
    sqlite3 *database = NULL;
    if (read) {
        inventory_put_skipped(&inspection.inventory, inspection.target, inspection.store);
        store_put_run(inspection.store, &run);
        database = store_finish(inspection.store, why);
    } else {
        store_free(inspection.store);
    }
    if (!database)
        reason_format(why, "cannot inspect %s: %s", operands[0], why->text);
    if (inspection.file.data)
        munmap((void *)inspection.file.data, inspection.file.size);
    HASH_RELEASE(inspection.seen, free);
    inventory_clear(&inspection.inventory);
    run_record_clear(&run);
    return database;
}

static int run(const struct invocation *invocation) {
    const char *architecture = verb_flag(invocation, "arch");
    const char *path = verb_flag(invocation, "output");
    struct target target = {0};
    struct output output = {0};
    struct reason why;
    sqlite3 *database = NULL;
    bool done = (!architecture || inventory_parse_target(architecture, &target, &why)) &&
                (!path || !files_are_same(path, invocation->operands[0]) ||
                 fail(&why, "%s is the file to inspect", path)) &&
                (!path || output_claim(&output, invocation, path, &why)) &&
                (database = inspect(invocation->operands, target, &why)) &&
                (!path || output_save(&output, database, &why));
    if (done)
        done = report_print_new(invocation, database, path, &why);
    else
        sqlite3_close(database);
    free(output.path);
    return done ? STATUS_FINE : verb_refuse(&why);
}

const struct verb inspect_verb = {
    .name = "inspect",
    .operands = "FILE",
    .summary = "read registers, stacks, causes and calls from a file; needs no GPU",
    .details = "Reads an executable, a shared or static library, an object, a fatbin or a cubin.\n"
               "It says which kernels it skipped, having no cubin for the architecture.\n"
               "With -o it writes a recording, in which all that needs a run is NULL.",
    .flags =
        (const struct flag[]){
            {"arch", 0, "sm_NN",
             "the architecture; by default the newest, unless it has few of the kernels"},
            FLAG_OUTPUT("keep the result, for show, calls and query"),
            FLAG_FORCE,
            FLAG_QUIET,
            FLAG_ALL,
            {0}},
    .least_operands = 1,
    .most_operands = 1,
    .prints_tables = true,
    .run = run,
};
