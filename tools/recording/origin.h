/* Whose code a kernel is, by kernel_summary.origin: the file that it came from, or for code that
 * was made at run time, the file that had the driver load it. An origin that is not known is "". */
#pragma once

/* The product's name, such as "cuBLAS", if the file is a vendor's library. Otherwise NULL. */
const char *origin_vendor(const char *origin);

/* A word for a table: the vendor, "run time", or the file's name, which points into `origin`. */
const char *origin_label(const char *origin);

/* What to say of a kernel, without a subject or a full stop: "from cuBLAS (libcublas.so.13), so its
 * code is not yours to change; ...". `nvtx_range` may be "". The caller frees it. NULL if the
 * origin is not known. */
char *origin_sentence(const char *origin, const char *nvtx_range);
