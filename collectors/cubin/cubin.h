/* Reads a cubin into a compact description of its kernels: what each can call, where it touches
 * local memory, and why. */
#pragma once

#include "base/reason.h"
#include "collectors/cubin/file/bytes.h"
#include "collectors/cubin/file/cubin_header.h"
#include "schema/records.h"

struct cubin;

/* The result does not refer to `image`. NULL for a damaged or unsupported cubin. */
struct cubin *cubin_read(struct bytes image, struct reason *why);

/* Quicker, as it leaves out what only measuring needs: every kernel is taken to be able to wait,
 * and no function has an outline for charging samples. */
struct cubin *cubin_read_for_report(struct bytes image, struct reason *why);

void cubin_free(struct cubin *cubin);

/* A checksum of every byte of the image, from which the keys of its kernels derive. */
uint64_t cubin_checksum(const struct cubin *cubin);

/* Kernels have the positions from 0 up to this, in the order of their symbols. */
size_t cubin_kernel_count(const struct cubin *cubin);

/* A kernel's position, or UNKNOWN. */
int cubin_find_kernel(const struct cubin *cubin, const char *symbol);

/* A kernel with all the functions that it can reach. The caller frees it with
 * kernel_record_free. NULL without memory. */
struct kernel_record *cubin_describe(const struct cubin *cubin, int position);

/* The registers for each thread of the kernel at `position`. */
int cubin_registers(const struct cubin *cubin, int position);

/* Equal for kernels with the same instructions. */
uint64_t cubin_code_checksum(const struct cubin *cubin, int position);

/* NULL unless the cubin was built with -lineinfo or -G. It lives as long as the cubin. */
const struct line_table_record *cubin_line_table(const struct cubin *cubin);
