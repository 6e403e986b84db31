/* What kernels and functions are called: readable names and ids. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { KERNEL_ID_LENGTH = 8 };

/* A checksum of every byte. It is part of the stored format: kernel ids derive from it. */
uint64_t names_checksum(const void *bytes, size_t size, uint64_t seed);

/* A cubin's identity, as SQLite holds it. Never negative. */
int64_t names_cubin_key(uint64_t cubin_checksum);

/* A kernel's identity: the same for the same cubin and symbol, in any process. Never negative. */
int64_t names_kernel_key(uint64_t cubin_checksum, const char *symbol);

/* The short id that users see. It starts with a letter, so nothing takes it for a number. */
void names_kernel_id(int64_t key, char id[KERNEL_ID_LENGTH + 1]);

/* The demangled name, without the toolchain's prefixes and clone numbers. A symbol that is not
 * mangled comes back as it is. The caller frees it. NULL without memory. */
char *names_readable(const char *symbol);
