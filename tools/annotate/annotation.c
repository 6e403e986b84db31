#include "tools/annotate/annotation.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "collectors/cubin/sass/instruction.h"
#include "tools/annotate/annotated_source.h"
#include "tools/annotate/kernel_code.h"
#include "tools/annotate/register_use.h"
#include "tools/common/memory.h"
#include "tools/source/source_lines.h"

extern const char annotation_kernel_sql[], annotation_code_sql[], annotation_lines_sql[],
    annotation_registers_sql[];

/* `show` should not keep its user waiting: nvdisasm takes about a second for each 4,000. */
enum { QUICK_INSTRUCTIONS = 20000, LIMIT_IN_OTHER_VERBS_S = 120 };

static bool define_source_lines(const struct recording *recording, struct reason *why) {
    sqlite3_stmt *probe = NULL;
    bool are_defined = sqlite3_prepare_v2(recording->database, "SELECT source_line(0, 0)", -1,
                                          &probe, NULL) == SQLITE_OK;
    sqlite3_finalize(probe);
    return are_defined || source_lines_register(recording->database, why);
}

static void add_missing(struct annotation *annotation, const char *what, const char *why) {
    char *note = memory_need(text_format("%s: %s.", what, why));
    const struct cell none = cell_text(NULL);
    table_add_row(&annotation->registers, (struct cell[]){cell_text("missing"), none, none, none,
                                                          none, none, cell_text(note)});
    free(note);
}

static bool list_functions(struct listing *listing, struct bytes cubin,
                           const struct table *functions, int limit_s, struct reason *why) {
    ARRAY(uint32_t) sections = {0};
    FOR_ROWS (function, functions) {
        uint32_t section = (uint32_t)row_integer(function, "section");
        if (!sections.count || sections.items[sections.count - 1] != section)
            memory_check(ARRAY_PUSH(sections, section));
    }
    bool listed = listing_make(listing, cubin, sections.items, sections.count, limit_s, why);
    free(sections.items);
    return listed;
}

/* Fails only if the code is not in the file that the user gave. Otherwise what keeps it from being
 * listed goes in `lack`. */
static bool list_code(struct listing *listing, const struct recording *recording, struct row kernel,
                      const struct table *functions, struct annotation_options options,
                      struct reason *lack, struct reason *why) {
    struct reason cause;
    if (!functions->rows) {
        reason_format(lack, "the kernel's code was not read, as %s",
                      row_text(kernel, "_unread_reason"));
        return true;
    }
    double code_bytes = 0;
    FOR_ROWS (function, functions)
        code_bytes += row_number(function, "size_bytes");
    if (options.is_quick && code_bytes > QUICK_INSTRUCTIONS * INSTRUCTION_BYTES) {
        reason_format(lack, "so large a kernel takes a while, and is left to spillscope annotate");
        return true;
    }
    struct bytes cubin = options.code_path ? kernel_code_in_file(options.code_path, kernel, &cause)
                                           : kernel_code_find(recording, kernel, &cause);
    if (!cubin.data && options.code_path)
        return fail(why, "--code %s: %s", options.code_path, cause.text);
    if (!cubin.data || !list_functions(listing, cubin, functions, options.limit_s, &cause))
        *lack = cause;
    free((void *)cubin.data);
    return true;
}

/* A note on the peak, where its count is not simply that of the values which lines have set. */
static void explain_peak(struct annotation *annotation, const struct register_use *use) {
    struct row peak = {&annotation->registers, 0};
    if (!annotation->registers.rows)
        return;
    *row_cell((struct row){&annotation->kernel, 0}, "peak_live_registers") =
        cell_integer(row_integer(peak, "registers"));
    char unset[80] = "";
    if (use->unset_at_peak)
        snprintf(unset, sizeof unset, "%d of them %s from outside that function.%s",
                 use->unset_at_peak, use->unset_at_peak == 1 ? "comes" : "come",
                 use->has_calls ? " " : "");
    if (*unset || use->has_calls)
        row_set_text(
            peak, "note",
            text_format(
                "%s%s", unset,
                use->has_calls
                    ? "Near calls the count is rough: nvdisasm takes each call to overwrite all the registers that it may."
                    : ""));
}

bool annotation_make(struct annotation *annotation, const struct recording *recording,
                     int64_t kernel_key, struct annotation_options options, struct reason *why) {
    struct table functions = {0};
    struct table spills = {0};
    struct listing listing = {0};
    struct register_use use = {0};
    struct reason lack = {0};
    struct row kernel = {&annotation->kernel, 0};
    *annotation = (struct annotation){0};
    bool made =
        define_source_lines(recording, why) &&
        recording_query(recording, &annotation->kernel, annotation_kernel_sql, kernel_key, why) &&
        (annotation->kernel.rows ||
         fail(why, "%s has no such kernel in that run", recording->path)) &&
        recording_query(recording, &functions,
                        "SELECT * FROM annotated_functions ORDER BY section, start_offset", 0,
                        why) &&
        recording_query(recording, &spills,
                        "SELECT (section << 32) + code_offset AS address, is_store, width_bytes "
                        "FROM annotated_sites JOIN annotated_functions USING (function_no) "
                        "WHERE cause IN ('spill', 'spill_shared')",
                        0, why) &&
        list_code(&listing, recording, kernel, &functions, options, &lack, why) &&
        register_use_find(&use, &listing, &functions, &spills, why) &&
        table_store(&use.code, recording->database, "listed_code", why) &&
        recording_query(recording, &annotation->instructions, annotation_code_sql,
                        row_integer(kernel, "_cubin_key"), why) &&
        recording_query(recording, &annotation->lines, annotation_lines_sql, 0, why) &&
        recording_query(recording, &annotation->registers, annotation_registers_sql, 0, why);
    if (made) {
        explain_peak(annotation, &use);
        if (*lack.text)
            add_missing(annotation, "Live registers and instructions are missing", lack.text);
        else if (!annotation->registers.rows)
            add_missing(annotation, "Live registers are missing",
                        *listing.ranges_lack.text ? listing.ranges_lack.text
                                                  : "nvdisasm gave none for this code");
        if (use.lacks_spills)
            add_missing(annotation,
                        use.lacks_peak_setters ? "Where the values were set is missing"
                                               : "Where the spilled values were set is missing",
                        "the kernel is past the limit on that search");
        if (functions.rows && !row_integer(kernel, "_has_lines"))
            add_missing(annotation, "Source lines are missing", "build the code with -lineinfo");
        if (options.reads_source)
            annotated_source_add(recording, kernel, options.source_dirs, &annotation->lines,
                                 &annotation->source, &annotation->files);
    }
    table_clear(&use.code);
    listing_clear(&listing);
    table_clear(&spills);
    table_clear(&functions);
    return made;
}

void annotation_clear(struct annotation *annotation) {
    table_clear(&annotation->kernel);
    table_clear(&annotation->instructions);
    table_clear(&annotation->registers);
    table_clear(&annotation->lines);
    table_clear(&annotation->source);
    table_clear(&annotation->files);
}

/* Takes one of the annotation's tables, and clears the rest. */
static void take(struct annotation *annotation, struct table *from, struct table *to) {
    table_clear(to);
    *to = *from;
    *from = (struct table){0};
    annotation_clear(annotation);
}

bool annotation_registers(const struct recording *recording, int64_t kernel_key,
                          struct table *registers, struct reason *why) {
    struct annotation annotation;
    struct annotation_options options = {.limit_s = LIMIT_IN_OTHER_VERBS_S, .is_quick = true};
    bool made = annotation_make(&annotation, recording, kernel_key, options, why);
    take(&annotation, &annotation.registers, registers);
    return made;
}

bool annotation_source(const struct recording *recording, int64_t kernel_key,
                       const char *const *source_dirs, struct table *source, struct reason *why) {
    struct annotation annotation;
    struct annotation_options options = {
        .source_dirs = source_dirs, .limit_s = LIMIT_IN_OTHER_VERBS_S, .reads_source = true};
    bool made = annotation_make(&annotation, recording, kernel_key, options, why);
    take(&annotation, &annotation.source, source);
    return made;
}
