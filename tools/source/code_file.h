/* A file of device code, mapped into memory. */
#pragma once

#include "collectors/cubin/file/fatbin.h"

/* Zeroed, it is closed. */
struct code_file {
    struct bytes contents;
    size_t released_at;
    uint64_t unpacked_bytes; /* In this walk. */
};

/* The reason does not name the file. Call code_file_close also after a failure. */
bool code_file_open(struct code_file *file, const char *path, struct reason *why);
void code_file_close(struct code_file *file);

/* As fatbin_walk, with memory use that follows the largest entry and not the file. It fails once
 * code_file_unpack has given far more than real code of that size holds. */
bool code_file_walk(struct code_file *file, fatbin_visitor *visit, void *state, struct reason *why);

/* As fatbin_unpack. */
bool code_file_unpack(struct code_file *file, const struct code_entry *entry, struct bytes *image,
                      void **buffer, struct reason *why);

/* What nvcc was told to pass to ptxas for an entry of PTX, such as "-v -maxrregcount=32". The
 * caller frees it. */
char *code_file_ptxas_options(const struct code_file *file, const struct code_entry *entry);
