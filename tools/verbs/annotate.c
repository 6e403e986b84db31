/* `spillscope annotate`: prints one kernel's source or instructions, with figures beside them. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "tools/annotate/annotation_print.h"
#include "tools/cli/source_dirs.h"
#include "tools/print/export.h"
#include "tools/print/label_column.h"
#include "tools/print/quantity.h"
#include "tools/recording/one_kernel.h"

enum { NVDISASM_LIMIT_S = 600 };

static void print_for_people(enum format format, const struct annotation *annotation,
                             bool with_sass) {
    struct row kernel = {&annotation->kernel, 0};
    label_column(&annotation->kernel, 1, "kernel", NULL, "_label", WIDEST_LABEL);
    if (row_has(kernel, "architecture") && row_has(kernel, "registers"))
        print_line(format, "%s  %s: %.0f registers, sm_%.0f%s", row_text(kernel, "kernel_id"),
                   row_text(kernel, "_label"), row_number(kernel, "registers"),
                   row_number(kernel, "architecture"),
                   row_integer(kernel, "_compiled_from_ptx") ? ", compiled from PTX by inspect"
                                                             : "");
    else
        print_line(format, "%s  %s", row_text(kernel, "kernel_id"), row_text(kernel, "_label"));
    annotation_print_registers(format, &annotation->registers);
    if (with_sass || !annotation->source.rows)
        annotation_print_instructions(format, &annotation->instructions);
    else
        annotation_print_source(format, &annotation->source);

    if (row_has(kernel, "peak_live_registers") || row_has(kernel, "samples"))
        print_gap(format);
    if (row_has(kernel, "peak_live_registers"))
        print_item(format,
                   "live: the most live registers, with * at the peak. at peak, spilled: how "
                   "many of the registers that are live there, or spilled, were set here.");
    if (row_has(kernel, "samples"))
        print_item(format,
                   "samples: of the kernel's %s, each at the instruction that caused its stall. "
                   "charged: those of them that local accesses and calls caused.",
                   quantity_count(row_number(kernel, "samples")).text);
}

static void print_data(enum format format, const struct annotation *annotation, bool with_sass) {
    const struct {
        const char *name;
        const struct table *table;
    } parts[] = {{"kernel", &annotation->kernel},
                 {"registers", &annotation->registers},
                 {"files", &annotation->files},
                 {"lines", &annotation->lines},
                 {"instructions", &annotation->instructions}};
    FOR_ROWS (row, &annotation->registers)
        if (row_is(row, "role", "missing"))
            log_line("%s", row_text(row, "note"));
    FOR_ROWS (file, &annotation->files)
        if (row_has(file, "warning"))
            log_line("%s", row_text(file, "warning"));
    if (format == FORMAT_CSV) {
        print_table(format, with_sass ? &annotation->instructions : &annotation->lines, NULL, 0);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(parts) - !with_sass; i++) {
        printf("%s\"%s\": ", i ? ", " : "{", parts[i].name);
        export_json(stdout, parts[i].table);
    }
    puts("}");
}

static bool annotate(const struct invocation *invocation, const char *const *source_dirs,
                     struct reason *why) {
    struct annotation_options options = {.code_path = verb_flag(invocation, "code"),
                                         .source_dirs = source_dirs,
                                         .limit_s = NVDISASM_LIMIT_S,
                                         .reads_source = true};
    struct annotation annotation = {0};
    struct recording recording;
    long run_id = 0;
    int64_t key = 0;
    if (!verb_number(invocation, "run", 1, INT_MAX, &run_id, why) ||
        !recording_open(&recording, invocation, why))
        return false;
    bool made = one_kernel_choose(&recording, invocation->operands[1], run_id, &key, why) &&
                annotation_make(&annotation, &recording, key, options, why);
    if (made)
        (print_is_data(recording.format) ? print_data : print_for_people)(
            recording.format, &annotation, verb_flag(invocation, "sass") != NULL);
    annotation_clear(&annotation);
    recording_close(&recording);
    return made;
}

static int run(const struct invocation *invocation) {
    struct reason why;
    const char **source_dirs = source_dirs_read(invocation, &why);
    bool done = source_dirs && annotate(invocation, source_dirs, &why);
    free(source_dirs);
    return done ? STATUS_FINE : verb_refuse(&why);
}

const struct verb annotate_verb = {
    .name = "annotate",
    .operands = "RECORDING KERNEL",
    .summary = "a kernel's source or SASS, with live registers and local accesses",
    .details = "KERNEL is an id, a name, or a part of one name. Source lines need -lineinfo, and\n"
               "live registers and instructions need nvdisasm.",
    .flags =
        (const struct flag[]){
            {"sass", 0, NULL, "the instructions, in place of the source"},
            FLAG_SOURCE_DIR,
            {"code", 0, "FILE", "the program, library or cubin, if the recording lacks the code"},
            {"run", 0, "N", "the run; by default the one where it takes the longest"},
            {0}},
    .least_operands = 2,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
