#include "inject/state/origins.h"

#include <execinfo.h>
#include <link.h>
#include <stdlib.h>

#include "base/containers.h"
#include "base/text.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

enum { MOST_FRAMES = 32 };

struct origin {
    const void *handle;
    const char *path;
    UT_hash_handle hh;
};

static struct origin *origins;

struct search {
    uintptr_t address;
    const char *name; /* Empty for the executable. */
};

static int visit_object(struct dl_phdr_info *object, size_t size, void *state) {
    struct search *search = state;
    (void)size;
    for (int i = 0; i < object->dlpi_phnum && !search->name; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            search->name = object->dlpi_name;
    }
    return search->name != NULL;
}

/* Not dladdr: that waits for any constructor that is running, which may be waiting for a lock of
 * the CUDA runtime that this thread holds. */
static const char *object_at(const void *address) {
    struct search search = {.address = (uintptr_t)address};
    dl_iterate_phdr(visit_object, &search);
    return search.name;
}

static bool only_passes_calls_on(const char *name) {
    static const char *const starts[] = {"libcuda.so",    "libcudart", "libcupti",
                                         "libspillscope", "libasan",   "libtsan"};
    const char *slash = strrchr(name, '/');
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(slash ? slash + 1 : name, starts[i]))
            return true;
    return false;
}

static const char *caller_of_driver(void) {
    void *frames[MOST_FRAMES];
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        const char *name = object_at(frames[i]);
        if (!name || !only_passes_calls_on(name))
            return name;
    }
    return NULL;
}

/* The first backtrace loads a library, which must not happen inside a callback. */
void origins_prepare(void) {
    void *frame = NULL;
    backtrace(&frame, 1);
}

const char *origins_of_file(const char *path) {
    char *whole = path ? realpath(path, NULL) : NULL;
    const char *lasting = whole ? notes_copy(whole) : NULL;
    free(whole);
    return lasting;
}

const char *origins_of_image(const void *image) {
    const char *name = object_at(image);
    name = name ? name : caller_of_driver();
    /* A program can load thousands of images, so a library's own name is taken where it serves. */
    if (name && *name == '/')
        return notes_copy(name);
    return origins_of_file(name && !*name ? "/proc/self/exe" : name);
}

void origins_put(const void *handle, const char *origin) {
    assert(root_is_locked());
    struct origin *entry = NULL;
    HASH_FIND_PTR(origins, &handle, entry);
    if (entry) {
        entry->path = origin;
    } else if (origin && (entry = malloc(sizeof *entry))) {
        *entry = (struct origin){.handle = handle, .path = origin};
        HASH_ADD_PTR(origins, handle, entry);
        if (!HASH_ADDED(entry))
            free(entry);
    }
}

const char *origins_find(const void *handle) {
    assert(root_is_locked());
    const struct origin *entry = NULL;
    HASH_FIND_PTR(origins, &handle, entry);
    return entry ? entry->path : NULL;
}
