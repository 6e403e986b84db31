/* Finds a kernel's peak of live registers, and the instructions that set what is live there and
 * what is spilled. */
#pragma once

#include "tools/annotate/listing.h"
#include "tools/print/table.h"

struct register_use {
    /* A row for each instruction: function_no, code_offset, instruction, label, live_registers,
     * defined_at_peak, defined_spills and is_peak. With an empty listing, only the first two. */
    struct table code;
    int unset_at_peak; /* Live there, and set by no instruction of that function. */
    bool has_calls;
    bool lacks_peak_setters, lacks_spills; /* The search for them was too long. */
};

/* `functions` has function_no, section, start_offset and size_bytes, and `spills` the address,
 * is_store and width_bytes of each access to a spill. Release `use->code` with table_clear, also
 * after a failure.
 */
bool register_use_find(struct register_use *use, const struct listing *listing,
                       const struct table *functions, const struct table *spills,
                       struct reason *why);
