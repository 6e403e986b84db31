/* Preloaded, it fails the allocation that SCARCE_FAIL numbers, of those that the library's own code
 * makes. At exit it prints how many there were on the main thread, and in all. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static atomic_long allocations, on_main_thread;

static bool fails(void *caller) {
    struct dl_find_object found;
    if (_dl_find_object(caller, &found) != 0 ||
        !strstr(found.dlfo_link_map->l_name, "libspillscope"))
        return false;
    on_main_thread += gettid() == getpid();
    const char *number = getenv("SCARCE_FAIL");
    if (++allocations != (number ? strtol(number, NULL, 10) : 0))
        return false;
    errno = ENOMEM;
    return true;
}

#pragma GCC visibility push(default)

void *malloc(size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(ptr, size);
}

void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(ptr, nmemb * size);
}

__attribute__((destructor)) static void print_count(void) {
    fprintf(stderr, "allocations: %ld of %ld\n", (long)on_main_thread, (long)allocations);
}
