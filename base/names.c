#include "base/names.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "base/thread.h"

enum {
    /* The demangler takes about 100 bytes of stack for each byte of the symbol. A program's thread
     * may have little, so longer symbols, such as CUTLASS's, get a thread of their own. */
    SHORT_SYMBOL_BYTES = 256,
    MAX_SYMBOL_BYTES = 64 << 10,
    DEMANGLER_STACK_BYTES = 64 << 20,
    /* Back-references let a short symbol expand exponentially. */
    MAX_NAME_BYTES = 64 << 10,
};

uint64_t names_checksum(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

int64_t names_cubin_key(uint64_t cubin_checksum) {
    return (int64_t)(cubin_checksum >> 1);
}

int64_t names_kernel_key(uint64_t cubin_checksum, const char *symbol) {
    return (int64_t)(names_checksum(symbol, strlen(symbol), cubin_checksum) >> 1);
}

void names_kernel_id(int64_t key, char id[KERNEL_ID_LENGTH + 1]) {
    static const char digits[] = "abcdefghjkmnpqrstvwxyz0123456789";
    uint64_t rest = (uint64_t)key;
    for (int i = 0; i < KERNEL_ID_LENGTH; i++) {
        unsigned base = i == 0 ? 22 : 32;
        id[i] = digits[rest % base];
        rest /= base;
    }
    id[KERNEL_ID_LENGTH] = '\0';
}

struct demangling {
    const char *symbol;
    bool done;
    size_t size;
    jmp_buf too_long;
    char name[MAX_NAME_BYTES];
};

static void append(const char *piece, size_t size, void *opaque) {
    struct demangling *job = opaque;
    if (size >= MAX_NAME_BYTES - job->size)
        longjmp(job->too_long, 1); /* This form of the demangler holds no heap memory. */
    memcpy(job->name + job->size, piece, size);
    job->size += size;
}

static void *demangle(void *opaque) {
    struct demangling *job = opaque;
    if (setjmp(job->too_long) == 0)
        job->done = cplus_demangle_v3_callback(
            job->symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, job);
    return NULL;
}

/* Skips "$kernel$" before a callee compiled into its kernel, and "__nv_static_N_" with the N
 * characters and "_" that -rdc puts before a static function. */
static const char *skip_prefixes(const char *symbol) {
    const char *second = symbol[0] == '$' ? strchr(symbol + 1, '$') : NULL;
    if (second && second[1])
        symbol = second + 1;
    static const char marker[] = "__nv_static_";
    if (text_starts_with(symbol, marker)) {
        char *end = NULL;
        size_t length = strtoul(symbol + strlen(marker), &end, 10);
        if (*end == '_' && length < strlen(end) && end[length + 1] == '_' && end[length + 2])
            return end + length + 2;
    }
    return symbol;
}

char *names_readable(const char *symbol) {
    symbol = skip_prefixes(symbol);
    if (!text_starts_with(symbol, "_Z") || strlen(symbol) > MAX_SYMBOL_BYTES)
        return strdup(symbol);

    char *name = NULL;
    char *mangled = strndup(symbol, strcspn(symbol, "$"));
    struct demangling *job = malloc(sizeof *job);
    if (mangled && job) {
        job->symbol = mangled;
        job->done = false;
        job->size = 0;
        pthread_t thread;
        if (strlen(mangled) <= SHORT_SYMBOL_BYTES)
            demangle(job);
        else if (thread_start(&thread, DEMANGLER_STACK_BYTES, demangle, job))
            pthread_join(thread, NULL);
        job->name[job->size] = '\0';
        size_t skip = text_starts_with(job->name, "void ") ? strlen("void ") : 0;
        name = strdup(job->done ? job->name + skip : symbol);
    }
    free(job);
    free(mangled);
    return name;
}
