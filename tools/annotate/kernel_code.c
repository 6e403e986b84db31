#include "tools/annotate/kernel_code.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/names.h"
#include "base/text.h"
#include "collectors/cubin/file/cubin_header.h"
#include "tools/common/memory.h"
#include "tools/source/code_file.h"

/* No cubin that is kept is larger. */
enum { MAX_KEPT_IMAGE_BYTES = 256 << 20 };

static bool is_cubin_of(struct bytes image, struct row kernel) {
    return image.size && names_cubin_key(names_checksum(image.data, image.size, 0)) ==
                             row_integer(kernel, "_cubin_key");
}

static struct bytes unpack_kept(sqlite3_stmt *row, struct row kernel) {
    const void *frame = sqlite3_column_blob(row, 0);
    size_t frame_bytes = (size_t)sqlite3_column_bytes(row, 0);
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_bytes);
    if (size > MAX_KEPT_IMAGE_BYTES)
        return (struct bytes){0};
    uint8_t *data = memory_need(malloc(size + 1));
    if (ZSTD_decompress(data, size, frame, frame_bytes) == size &&
        is_cubin_of((struct bytes){data, size}, kernel))
        return (struct bytes){data, size};
    free(data);
    return (struct bytes){0};
}

struct search {
    struct code_file file;
    struct row kernel;
    struct bytes found;
};

static bool try_entry(const struct code_entry *entry, void *state, struct reason *why) {
    struct search *search = state;
    struct bytes image;
    void *buffer = NULL;
    if (entry->kind == CODE_CUBIN &&
        entry->architecture == row_integer(search->kernel, "architecture") &&
        code_file_unpack(&search->file, entry, &image, &buffer, why) &&
        is_cubin_of(image, search->kernel))
        search->found = (struct bytes){
            memcpy(memory_need(malloc(image.size)), image.data, image.size), image.size};
    free(buffer);
    return !search->found.data;
}

struct bytes kernel_code_in_file(const char *path, struct row kernel, struct reason *why) {
    struct search search = {.kernel = kernel};
    if (code_file_open(&search.file, path, why) &&
        code_file_walk(&search.file, try_entry, &search, why))
        reason_format(why, "it does not have the cubin that was recorded; is it another build?");
    code_file_close(&search.file);
    return search.found;
}

/* The first word of the run's command, if that is a path and needed no quotes. The caller frees it.
 */
static char *program_of(struct row kernel) {
    const char *command = row_text(kernel, "_command");
    int length = (int)strcspn(command, " ");
    if (*command == '/')
        return memory_need(text_format("%.*s", length, command));
    return memory_need(text_format("%s/%.*s", row_text(kernel, "_directory"), length, command));
}

struct bytes kernel_code_find(const struct recording *recording, struct row kernel,
                              struct reason *why) {
    sqlite3_stmt *row = NULL;
    bool is_kept =
        sqlite3_prepare_v2(recording->database, "SELECT zstd FROM kept_cubins WHERE cubin_key = ?",
                           -1, &row, NULL) == SQLITE_OK &&
        sqlite3_bind_int64(row, 1, row_integer(kernel, "_cubin_key")) == SQLITE_OK &&
        sqlite3_step(row) == SQLITE_ROW;
    struct bytes image = is_kept ? unpack_kept(row, kernel) : (struct bytes){0};
    sqlite3_finalize(row);
    if (image.data)
        return image;

    char *path = row_has(kernel, "_origin") ? memory_need(strdup(row_text(kernel, "_origin")))
                                            : program_of(kernel);
    image = kernel_code_in_file(path, kernel, why);
    free(path);
    if (!image.data)
        reason_format(why, "%s. %s",
                      is_kept ? "the recording's copy of this kernel's code is damaged"
                              : "this kernel's code was not kept in the recording",
                      row_integer(kernel, "_compiled_from_ptx")
                          ? "Inspect its PTX alone, in a file of its own"
                          : "Give the program, library or cubin that has it: spillscope annotate "
                            "--code FILE");
    return image;
}
