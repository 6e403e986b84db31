/* A kernel's instructions with their live registers, as nvdisasm prints them. */
#pragma once

#include "base/containers.h"
#include "base/reason.h"
#include "collectors/cubin/file/bytes.h"

enum { LISTED_REGISTERS = 256 };

struct register_set {
    uint64_t words[LISTED_REGISTERS / 64];
};

static inline bool register_set_has(const struct register_set *set, int number) {
    return set->words[number / 64] >> number % 64 & 1;
}

static inline void register_set_add(struct register_set *set, int number) {
    if (number >= 0 && number < LISTED_REGISTERS)
        set->words[number / 64] |= UINT64_C(1) << number % 64;
}

struct listed_instruction {
    uint64_t address; /* section << 32 | code_offset */
    char *text;       /* Such as "@!P0 BRA `(.L_x_14)". */
    int live_count;   /* UNKNOWN if nvdisasm gave no life ranges. */
    struct register_set live, written;
};

struct listed_label {
    char *name;
    uint64_t address;
};

/* Zeroed, it is empty. */
struct listing {
    ARRAY(struct listed_instruction) instructions; /* By address. */
    ARRAY(struct listed_label) labels;             /* By name. */
    struct reason ranges_lack; /* Empty, or why nvdisasm gave the instructions alone. */
};

/* Lists these sections of a cubin. Release the listing with listing_clear, also after a failure. */
bool listing_make(struct listing *listing, struct bytes cubin, const uint32_t *sections,
                  size_t section_count, int limit_s, struct reason *why);

void listing_clear(struct listing *listing);

/* The position of the instruction at `address`, or UNKNOWN. */
int listing_find(const struct listing *listing, uint64_t address);

/* The position of the instruction that the first `length` bytes of `name` label, or UNKNOWN. */
int listing_find_label(const struct listing *listing, const char *name, size_t length);
