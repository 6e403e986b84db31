/* `spillscope inspect`: makes a recording from the device code in a file. It walks the file
 * twice: to list all its kernels and choose an architecture, and to read that one's cubins. Then it
 * compiles the PTX that has none. */
#include <pthread.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "collectors/cubin/cubin.h"
#include "collectors/cubin/file/elf_file.h"
#include "tools/common/memory.h"
#include "tools/recording/output.h"
#include "tools/source/kept_cubins.h"
#include "tools/verbs/inspect_ptx.h"
#include "tools/verbs/report.h"

struct seen {
    uint64_t checksum;
    UT_hash_handle hh;
};

struct inspection {
    struct target target;
    enum ptx_mode ptx_mode;
    bool keeps_code;

    struct code_file file;
    char *origin;
    char *contents; /* As inventory_describe gives them. */
    struct inventory inventory;
    struct ptx_work ptx;
    struct kept_cubins kept;
    struct store *store;
    struct seen *seen;
    int cubins, kernels;
};

/* The walk that lists. It shares nothing that the one that reads changes. */
struct listing_walk {
    struct code_file file;
    struct inventory *inventory;
    struct ptx_work *ptx;
    bool is_done;
    struct reason why;
};

/* An entry that does not unpack is no error yet: it may be for another architecture. */
static bool note_entry(const struct code_entry *entry, void *state, struct reason *why) {
    struct listing_walk *listing = state;
    struct bytes image = {0};
    void *buffer = NULL;
    if ((entry->kind == CODE_CUBIN || entry->kind == CODE_PTX) &&
        !code_file_unpack(&listing->file, entry, &image, &buffer, why))
        image = (struct bytes){0};
    bool has_kernels = false;
    bool noted = inventory_add(listing->inventory, entry, image, &has_kernels, why);
    inspect_ptx_note(listing->ptx, entry, image.size, has_kernels);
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

static void store_cubin(struct inspection *inspection, const struct code_entry *entry,
                        const struct cubin *cubin, bool is_linked, bool is_from_ptx) {
    struct offered_cubin offer = {.entry = *entry,
                                  .interest.has_lines = cubin_line_table(cubin) != NULL};
    if (!cubin_kernel_count(cubin))
        return;
    if (cubin_line_table(cubin))
        store_put_line_table(inspection->store, cubin_line_table(cubin));
    for (int i = 0; i < (int)cubin_kernel_count(cubin); i++) {
        struct kernel_record *kernel = memory_need(cubin_describe(cubin, i));
        struct shape_record shape = shape_record_empty(inspection->kernels++, kernel->key);
        shape.time_reason = shape.counters_reason = shape.sass_reason = explain(REASON_NOT_RUN);
        kernel->origin = memory_need(strdup(inspection->origin));
        kernel->compiled_from_ptx = is_from_ptx;
        store_put_kernel(inspection->store, kernel);
        if (!is_linked)
            store_put_unlinked(inspection->store, kernel->key);
        store_put_shape(inspection->store, &shape);
        offer.key = kernel->cubin_key;
        if (inspection->keeps_code)
            kept_cubins_weigh(&offer.interest, kernel);
        kernel_record_free(kernel);
    }
    if (inspection->keeps_code)
        kept_cubins_offer(&inspection->kept, offer);
}

static bool read_cubin(struct inspection *inspection, const struct code_entry *entry,
                       bool is_from_ptx, struct reason *why) {
    struct bytes image;
    void *buffer = NULL;
    struct cubin *cubin = code_file_unpack(&inspection->file, entry, &image, &buffer, why)
                              ? cubin_read_for_report(image, why)
                              : NULL;
    bool is_linked = cubin && !is_relocatable(image);
    free(buffer);
    inspection->cubins++;
    if (!cubin)
        return entry->stored.data != inspection->file.contents.data &&
               fail(why, "cubin %d for sm_%d: %s", inspection->cubins, entry->architecture,
                    why->text);
    if (is_new(inspection, cubin_checksum(cubin)))
        store_cubin(inspection, entry, cubin, is_linked, is_from_ptx);
    cubin_free(cubin);
    return true;
}

static bool read_entry(const struct code_entry *entry, void *state, struct reason *why) {
    struct inspection *inspection = state;
    return !inventory_match(inspection->target, entry) || read_cubin(inspection, entry, false, why);
}

static bool walk(struct code_file *file, fatbin_visitor *visit, void *state, struct reason *why) {
    struct code_entry text;
    return inspect_ptx_is_text(file->contents, &text) ? visit(&text, state, why)
                                                      : code_file_walk(file, visit, state, why);
}

static void *list_kernels(void *state) {
    struct listing_walk *listing = state;
    listing->is_done = walk(&listing->file, note_entry, listing, &listing->why);
    return NULL;
}

/* Settles the architecture, and compiles what it lacks. Fails if that leaves no cubin. */
static bool find_cubins(struct inspection *inspection, struct reason *why) {
    const struct target *target = &inspection->target;
    bool is_given = target->architecture != 0;
    inventory_choose(&inspection->inventory, &inspection->target);
    const char *contents = inspection->contents = inventory_describe(&inspection->inventory);
    if (!*contents)
        return fail(why, "it holds no CUDA device code");
    inspect_ptx_compile(&inspection->ptx, &inspection->file, *target, inspection->ptx_mode);
    FOR_EACH (cubin, inspection->ptx.compiled)
        if (!inventory_add(&inspection->inventory, cubin, cubin->stored, &(bool){false}, why))
            return false;

    const char *obstacle = inspection->ptx.obstacle.text;
    if (inventory_has_cubins(&inspection->inventory, *target)) {
        if (*obstacle)
            log_line("some PTX was not compiled for sm_%d: %s", target->architecture, obstacle);
        return true;
    }
    if (is_given)
        reason_format(why, "it has no cubin for sm_%d%.1s; it holds %s", target->architecture,
                      &target->variant, contents);
    else
        reason_format(why, "it has no cubin, only %s%s", contents,
                      *obstacle ? "" : "; build it with -arch=sm_NN");
    return *obstacle && fail(why, "%s. The PTX was not compiled: %s", why->text, obstacle);
}

/* Listing unpacks the code of every architecture, which takes as long as reading that of one. So if
 * the architecture is given, the two go side by side. */
static bool list_and_read(struct inspection *inspection, struct reason *why) {
    struct listing_walk listing = {
        inspection->file, &inspection->inventory, &inspection->ptx, false, {{0}, 0}};
    struct reason unread = {0};
    pthread_t thread;
    bool is_side_by_side = inspection->target.architecture &&
                           pthread_create(&thread, NULL, list_kernels, &listing) == 0;
    bool is_read = is_side_by_side && walk(&inspection->file, read_entry, inspection, &unread);
    if (is_side_by_side)
        pthread_join(thread, NULL);
    else
        list_kernels(&listing);
    if (!listing.is_done) {
        *why = listing.why;
        return false;
    }
    /* Whoever names a file of PTX expects it to be compiled. */
    if (inspection->ptx_mode == PTX_AUTO &&
        inspect_ptx_is_text(inspection->file.contents, &(struct code_entry){0}))
        inspection->ptx_mode = PTX_ALWAYS;
    if (!find_cubins(inspection, why))
        return false;
    if (!is_side_by_side)
        return walk(&inspection->file, read_entry, inspection, why);
    *why = unread;
    return is_read;
}

static sqlite3 *inspect(struct inspection *inspection, char *const *operands, struct reason *why) {
    struct run_record run;
    memory_check(run_record_start(&run, "inspect", operands));
    run.complete = true;
    run.pid = run.rank = UNKNOWN;
    bool read = code_file_open(&inspection->file, operands[0], why) &&
                ((inspection->origin = realpath(operands[0], NULL)) ||
                 (inspection->origin = files_absolute(operands[0], why))) &&
                (inspection->store = store_create(why)) && list_and_read(inspection, why);
    FOR_EACH (cubin, inspection->ptx.compiled)
        read = read && read_cubin(inspection, cubin, true, why);
    sqlite3 *database = NULL;
    if (read) {
        kept_cubins_put(&inspection->kept, inspection->store);
        inventory_put_skipped(&inspection->inventory, inspection->target, inspection->store);
        store_put_run(inspection->store, &run);
        database = store_finish(inspection->store, why);
    } else {
        store_free(inspection->store);
    }
    if (!database)
        reason_format(why, "cannot inspect %s: %s", operands[0], why->text);
    code_file_close(&inspection->file);
    HASH_RELEASE(inspection->seen, free);
    inventory_clear(&inspection->inventory);
    inspect_ptx_clear(&inspection->ptx);
    free(inspection->kept.offered.items);
    free(inspection->origin);
    run_record_clear(&run);
    return database;
}

/* In place of a report with nothing in it. It takes the database. */
static bool report_no_kernel(const struct invocation *invocation,
                             const struct inspection *inspection, sqlite3 *database,
                             struct reason *why) {
    struct recording recording;
    struct table skipped = {0};
    const char *path = invocation->operands[0];
    if (!recording_adopt(&recording, database, path, NULL, why))
        return false;
    bool read = recording_query(&recording, &skipped, "SELECT * FROM skipped_sentences", 0, why);
    char *sentence = memory_need(text_format(
        "%s: no kernel for sm_%d. It holds %s. What was read has only data or device functions%s.",
        path, inspection->target.architecture, inspection->contents,
        skipped.rows ? ""
                     : "; if it builds or unpacks its kernels at run time, as cuFFT does, record a "
                       "program that uses it"));
    bool is_for_people = !verb_flag(invocation, "quiet") && !print_is_data(invocation->format);
    if (is_for_people) {
        print_line(invocation->format, "%s", sentence);
        FOR_ROWS (row, &skipped)
            print_item(invocation->format, "inspect %s.", row_text(row, "sentence"));
    } else {
        log_line("%s", sentence);
        recording_follow(&recording, invocation);
        read = read && recording_warn_of_skipped(&recording, why) &&
               (verb_flag(invocation, "quiet") || report_print(&recording, false, why));
    }
    free(sentence);
    table_clear(&skipped);
    recording_close(&recording);
    return read;
}

static bool parse_ptx_mode(const char *text, enum ptx_mode *mode, struct reason *why) {
    static const char *const names[] = {
        [PTX_AUTO] = "auto", [PTX_ALWAYS] = "always", [PTX_NEVER] = "never"};
    for (*mode = PTX_AUTO; *mode < COUNT_OF(names); ++*mode)
        if (!text || strcmp(text, names[*mode]) == 0)
            return true;
    return fail(why, "--ptx: '%s' is not one of auto|always|never", text);
}

static int run(const struct invocation *invocation) {
    const char *architecture = verb_flag(invocation, "arch");
    const char *path = verb_flag(invocation, "output");
    struct inspection inspection = {.keeps_code = path != NULL};
    struct output output = {0};
    struct reason why;
    sqlite3 *database = NULL;
    bool done = (!architecture || inventory_parse_target(architecture, &inspection.target, &why)) &&
                parse_ptx_mode(verb_flag(invocation, "ptx"), &inspection.ptx_mode, &why) &&
                (!path || !files_are_same(path, invocation->operands[0]) ||
                 fail(&why, "%s is the file to inspect", path)) &&
                (!path || output_claim(&output, invocation, path, &why)) &&
                (database = inspect(&inspection, invocation->operands, &why)) &&
                (!path || output_save(&output, database, &why));
    if (!done)
        sqlite3_close(database);
    else if (inspection.kernels)
        done = report_print_new(invocation, database, path, &why);
    else
        done = report_no_kernel(invocation, &inspection, database, &why);
    free(inspection.contents);
    free(output.path);
    return done ? STATUS_FINE : verb_refuse(&why);
}

const struct verb inspect_verb = {
    .name = "inspect",
    .operands = "FILE",
    .summary = "read registers, stacks, causes and calls from a file; needs no GPU",
    .details =
        "Reads an executable, a shared or static library, an object, a fatbin, a cubin or\n"
        "PTX. Where there is no cubin for the architecture, it compiles the PTX with ptxas,\n"
        "or else says which kernels it skipped.\n"
        "With -o it writes a recording, in which all that needs a run is NULL.",
    .flags =
        (const struct flag[]){
            {"arch", 0, "sm_NN",
             "the architecture; by default the newest, unless it has few of the kernels"},
            {"ptx", 0, "auto|always|never",
             "whether to compile PTX; auto does so for up to 2 MiB of a binary's"},
            FLAG_OUTPUT("keep the result, for show, annotate, calls and query"),
            FLAG_FORCE,
            FLAG_QUIET,
            FLAG_ALL,
            {0}},
    .least_operands = 1,
    .most_operands = 1,
    .prints_tables = true,
    .run = run,
};
