#include "inject/hooks/applied_images.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/log.h"
#include "base/names.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"
#include "schema/database.h"

extern const char applied_images_sql[];

enum { MOST_CUBIN_BYTES = 1 << 30, GPU_NAME_BYTES = 128 };

struct applied_image {
    uint64_t checksum; /* Of the image that it replaces. */
    const char *gpu_name;
    struct bytes cubin;
};

static ARRAY(struct applied_image) images;
static const char *file_path;
static atomic_bool has_matched;

/* The driver trusts a cubin's own sizes, so a damaged one must never reach it. */
static bool add_image(sqlite3_stmt *row, struct reason *why) {
    const void *packed = sqlite3_column_blob(row, 3);
    size_t packed_bytes = (size_t)sqlite3_column_bytes(row, 3);
    unsigned long long size = ZSTD_getFrameContentSize(packed, packed_bytes);
    const char *gpu_name = (const char *)sqlite3_column_text(row, 1);
    if (!size || size > MOST_CUBIN_BYTES || !gpu_name)
        return fail(why, "%s is damaged: an image cannot be unpacked", file_path);
    uint8_t *cubin = malloc(size);
    struct applied_image image = {
        (uint64_t)sqlite3_column_int64(row, 0), notes_copy(gpu_name), {cubin, size}};
    bool is_added =
        ((cubin && image.gpu_name) || fail_memory(why)) &&
        ((ZSTD_decompress(cubin, size, packed, packed_bytes) == size &&
          names_cubin_key(names_checksum(cubin, size, 0)) == sqlite3_column_int64(row, 2)) ||
         fail(why, "%s is damaged: an image is not what was timed", file_path)) &&
        (ARRAY_PUSH(images, image) || fail_memory(why));
    if (!is_added)
        free(cubin);
    return is_added;
}

bool applied_images_read(const char *path, bool takes_unverified, struct reason *why) {
    sqlite3 *database = database_open(path, why);
    if (!database)
        return false;
    file_path = path;
    sqlite3_stmt *rows = NULL;
    int status = sqlite3_prepare_v2(database, applied_images_sql, -1, &rows, NULL);
    bool is_read = true;
    sqlite3_bind_int(rows, 1, takes_unverified);
    if (status == SQLITE_OK)
        while (is_read && (status = sqlite3_step(rows)) == SQLITE_ROW)
            is_read = add_image(rows, why);
    sqlite3_finalize(rows);
    sqlite3_close(database);
    return is_read &&
           (status == SQLITE_DONE ||
            fail(why, "cannot read %s: %s", path, sqlite3_errstr(status))) &&
           (images.count ||
            fail(why, "%s has no %swinner", path, takes_unverified ? "" : "verified "));
}

/* An image can be loaded for any of the process's GPUs later, so all must be of the kind. */
static bool is_for_these_gpus(const struct applied_image *image) {
    int count = 0;
    root_api()->cuDeviceGetCount(&count);
    for (int device = 0; device < count; device++) {
        char name[GPU_NAME_BYTES] = "";
        root_api()->cuDeviceGetName(name, sizeof name, device);
        if (strcmp(name, image->gpu_name) != 0) {
            notes_warn("the program runs as shipped: %s was measured on the GPU %s, and this is %s",
                       file_path, image->gpu_name, name);
            return false;
        }
    }
    return count > 0;
}

const struct bytes *applied_images_find(struct bytes image) {
    uint64_t checksum = names_checksum(image.data, image.size, 0);
    FOR_EACH (applied, images) {
        if (applied->checksum != checksum)
            continue;
        has_matched = true;
        return is_for_these_gpus(applied) ? &applied->cubin : NULL;
    }
    return NULL;
}

void applied_images_say_if_unused(void) {
    if (!has_matched)
        log_line("the program ran as shipped: it loaded none of the code that %s has winners for",
                 file_path);
}
