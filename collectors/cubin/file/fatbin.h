/* Finds the device code in a file: an executable, a shared or static library, an object, a fatbin
 * or a cubin. docs/cubins.md describes the formats. */
#pragma once

#include "base/reason.h"
#include "collectors/cubin/file/bytes.h"

#define FATBIN_MAGIC 0xba55ed50U

enum code_kind { CODE_PTX = 1, CODE_CUBIN = 2, CODE_LTO = 8 };

struct code_entry {
    unsigned kind;    /* enum code_kind, or one that is not known. */
    int architecture; /* 90 for sm_90. */
    char variant;     /* 'a' for sm_90a, 'f' for sm_100f, or '\0'. */
    int fatbin_no;    /* From 1 in the file. A cubin outside any fatbin counts as one. */
    struct bytes stored;
    uint64_t flags, unpacked_bytes;
};

enum { CODE_START_BYTES = 4096 };

/* Whether a file that starts so is an executable, a library, an object, a fatbin, a cubin or PTX.
 * It looks at no more than CODE_START_BYTES. */
bool fatbin_is_code(struct bytes start);

/* Returning false, with a reason, ends the walk. */
typedef bool fatbin_visitor(const struct code_entry *entry, void *state, struct reason *why);

/* Unpacks nothing. Fails for a damaged file, or one of no known kind. */
bool fatbin_walk(struct bytes file, fatbin_visitor *visit, void *state, struct reason *why);

/* Sets `image` to the entry's contents. Free `*buffer` afterwards, also after a failure. */
bool fatbin_unpack(const struct code_entry *entry, struct bytes *image, void **buffer,
                   struct reason *why);
