/* A kernel's instructions and source lines, with the figures of each. docs/annotate.md describes
 * the columns. */
#pragma once

#include "tools/recording/recording.h"

struct annotation_options {
    const char *code_path;          /* A file with the kernel's cubin, or NULL. */
    const char *const *source_dirs; /* Ends with NULL, or is NULL. */
    int limit_s;                    /* For nvdisasm. */
    bool is_quick;                  /* A very large kernel is not given to it. */
    bool reads_source;
};

struct annotation {
    struct table kernel;       /* One row. */
    struct table instructions; /* Without nvdisasm or the code, their text is NULL. */
    struct table registers;    /* Where they go, or what is missing to tell. */
    struct table lines;        /* Those that have instructions. */
    struct table source;       /* The same, with the lines around them, which have no figures. */
    struct table files;        /* Empty unless the source is read. */
};

/* For the run in the table `wanted_run`, or else that which `show` takes. That code, source or
 * nvdisasm is missing is no failure: the tables say so. Call annotation_clear also after a failure.
 */
bool annotation_make(struct annotation *annotation, const struct recording *recording,
                     int64_t kernel_key, struct annotation_options options, struct reason *why);

void annotation_clear(struct annotation *annotation);

/* These two give one table of an annotation, for other verbs. Release it with table_clear, also
 * after a failure. Each call runs nvdisasm, for a limited time. */

/* `registers`, for annotation_print_registers. */
bool annotation_registers(const struct recording *recording, int64_t kernel_key,
                          struct table *registers, struct reason *why);

/* `source`. Its column `warning` says, on a file's first row, if that is missing or has changed. */
bool annotation_source(const struct recording *recording, int64_t kernel_key,
                       const char *const *source_dirs, struct table *source, struct reason *why);
