/* Proves that a kernel's local variables can move: that their addresses are only offset, compared
 * and accessed, and that nothing relies on more alignment than its widest scalar access needs. */
#pragma once

#include "tools/ptx/ptx_flow.h"
#include "tools/ptx/ptx_instruction.h"

/* A variable, or a register that is set in one place only, to a fixed place in a variable. */
struct ptx_place {
    int64_t alignment; /* The variable's. 0 where the place is not known. */
    int64_t offset;
    int definitions;
};

struct ptx_frame {
    const struct ptx_body *body;
    struct ptx_flow addresses; /* Marks the names that may hold an address in the frame. */
    struct ptx_place *places;  /* By name. */
    int word_bytes;            /* 4, or 8 if a scalar of that size is accessed. */
};

/* False if the kernel has no local variables, or the proof fails. Free `frame` either way. */
bool ptx_frame_prove(struct ptx_frame *frame, const struct ptx_body *body, struct reason *why);
void ptx_frame_free(struct ptx_frame *frame);

/* False unless the statement is a plain load or store whose address may be in the frame. */
bool ptx_frame_access(const struct ptx_frame *frame, const struct ptx_statement *statement,
                      struct ptx_access *access);

/* For an `or` of a known place and a number: what it adds. The compiler writes that for `add`
 * where the frame's alignment leaves the low bits zero. */
bool ptx_frame_or_adds(const struct ptx_frame *frame, const struct ptx_statement *statement,
                       int64_t *added);
