#include "tools/source/code_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/common/memory.h"

/* In each walk, a file unpacks to at most this many times its size, or to the floor. */
enum { MAX_TOTAL_RATIO = 200, TOTAL_FLOOR_BYTES = 1 << 30, RELEASE_EVERY_BYTES = 8 << 20 };

bool code_file_open(struct code_file *file, const char *path, struct reason *why) {
    struct stat status;
    *file = (struct code_file){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail(why, "%s", strerror(errno));
    bool mapped = (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) ||
                  fail(why, "it is not a regular file");
    if (mapped && status.st_size) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        mapped = data != MAP_FAILED || fail(why, "%s", strerror(errno));
        if (mapped)
            file->contents = (struct bytes){data, (size_t)status.st_size};
    }
    close(descriptor);
    return mapped;
}

void code_file_close(struct code_file *file) {
    if (file->contents.data)
        munmap((void *)file->contents.data, file->contents.size);
    *file = (struct code_file){0};
}

static size_t position_of(const struct code_file *file, const struct code_entry *entry) {
    return entry->stored.data ? (size_t)(entry->stored.data - file->contents.data) : 0;
}

struct walk {
    struct code_file *file;
    fatbin_visitor *visit;
    void *state;
};

static bool visit_entry(const struct code_entry *entry, void *state, struct reason *why) {
    const struct walk *walk = state;
    struct code_file *file = walk->file;
    if (position_of(file, entry) - file->released_at >= RELEASE_EVERY_BYTES) {
        madvise((void *)file->contents.data, file->contents.size, MADV_DONTNEED);
        file->released_at = position_of(file, entry);
    }
    if (file->unpacked_bytes > TOTAL_FLOOR_BYTES &&
        file->unpacked_bytes / MAX_TOTAL_RATIO > file->contents.size)
        return fail(why, "it unpacks to more than the limit of %d times its size", MAX_TOTAL_RATIO);
    return walk->visit(entry, walk->state, why);
}

bool code_file_walk(struct code_file *file, fatbin_visitor *visit, void *state,
                    struct reason *why) {
    file->unpacked_bytes = 0;
    return fatbin_walk(file->contents, visit_entry, &(struct walk){file, visit, state}, why);
}

bool code_file_unpack(struct code_file *file, const struct code_entry *entry, struct bytes *image,
                      void **buffer, struct reason *why) {
    bool is_unpacked = fatbin_unpack(entry, image, buffer, why);
    file->unpacked_bytes += image->size;
    return is_unpacked;
}

/* An entry's header ends where its contents start, and states its own size. One of its words leads
 * to two more: the offset and the length of the options. */
char *code_file_ptxas_options(const struct code_file *file, const struct code_entry *entry) {
    enum { SIZE_AT = 4, OPTIONS_AT = 20, LEAST_BYTES = 48, MOST_BYTES = 1 << 16 };
    size_t end = position_of(file, entry);
    struct bytes options = {0};
    for (size_t size = LEAST_BYTES; size <= end && size <= MOST_BYTES; size++) {
        struct bytes header = bytes_slice(file->contents, end - size, size);
        if (bytes_number(header, 0, 2) != CODE_PTX || bytes_word(header, SIZE_AT) != size)
            continue;
        uint64_t at = bytes_word(header, OPTIONS_AT);
        if (at)
            options = bytes_slice(header, bytes_word(header, at), bytes_word(header, at + 4));
        break;
    }
    return memory_need(strndup(options.size ? (const char *)options.data : "", options.size));
}
