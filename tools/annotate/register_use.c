#include "tools/annotate/register_use.h"

#include <stdlib.h>

#include "base/text.h"
#include "collectors/cubin/sass/instruction.h"
#include "schema/records.h"
#include "tools/annotate/setters.h"
#include "tools/common/memory.h"

/* What is known of one instruction of the listing. */
struct marks {
    int at_peak, spills;
    const char *label;
};

struct finder {
    const struct listing *listing;
    struct function_span *spans;
    size_t span_count;
    struct marks *marks;
    int peak; /* UNKNOWN without life ranges. */
};

/* The first of the highest. A section can hold functions that this kernel does not reach. A call is
 * never the peak: there, nvdisasm counts each register that a callee may overwrite, whether it
 * holds a value or not. */
static int find_peak(const struct finder *finder, bool *has_calls) {
    const struct listed_instruction *instructions = finder->listing->instructions.items;
    int count = (int)finder->listing->instructions.count;
    int peak = UNKNOWN;
    for (const struct function_span *span = finder->spans;
         span < finder->spans + finder->span_count; span++)
        for (int i = listing_find(finder->listing, span->start);
             i != UNKNOWN && i < count && instructions[i].address < span->end; i++)
            if (setters_is_call(instructions[i].text))
                *has_calls = true;
            else if (instructions[i].live_count >
                     (peak == UNKNOWN ? 0 : instructions[peak].live_count))
                peak = i;
    return peak;
}

static void mark_peak(struct register_use *use, const struct finder *finder,
                      struct setters *setters) {
    const struct listed_instruction *peak = &finder->listing->instructions.items[finder->peak];
    for (int number = 0; number < LISTED_REGISTERS; number++) {
        if (!register_set_has(&peak->live, number))
            continue;
        int setter = setters_find(setters, finder->peak, number);
        if (setter == UNKNOWN)
            use->unset_at_peak += !setters_gave_up(setters);
        else
            finder->marks[setter].at_peak++;
    }
}

static void note_spills(const struct finder *finder, struct setters *setters,
                        const struct table *spills) {
    FOR_ROWS (spill, spills) {
        int at = listing_find(finder->listing, (uint64_t)row_integer(spill, "address"));
        if (at != UNKNOWN)
            setters_note_spill(setters, at, row_integer(spill, "is_store"),
                               (int)row_integer(spill, "width_bytes"));
    }
}

static void mark_spills(const struct finder *finder, struct setters *setters) {
    for (int store = 0; store < (int)finder->listing->instructions.count; store++) {
        struct register_set spilled = setters_spilled(setters, store);
        for (int number = 0; number < LISTED_REGISTERS; number++) {
            int setter =
                register_set_has(&spilled, number) ? setters_find(setters, store, number) : UNKNOWN;
            if (setter != UNKNOWN)
                finder->marks[setter].spills++;
        }
    }
}

static void add_rows(struct register_use *use, const struct finder *finder, int64_t function_no,
                     struct function_span span) {
    const struct listing *listing = finder->listing;
    for (uint64_t address = span.start; address < span.end; address += INSTRUCTION_BYTES) {
        int at = listing_find(listing, address);
        if (at == UNKNOWN && listing->instructions.count) /* It is padding. */
            continue;
        const struct listed_instruction *listed =
            at == UNKNOWN ? NULL : &listing->instructions.items[at];
        bool has_ranges = listed && finder->peak != UNKNOWN;
        table_add_row(
            &use->code,
            (struct cell[]){
                cell_integer(function_no), cell_integer((uint32_t)address),
                cell_text(listed ? listed->text : NULL),
                cell_text(listed ? finder->marks[at].label : NULL),
                cell_integer(listed ? listed->live_count : UNKNOWN),
                cell_integer(has_ranges && !use->lacks_peak_setters ? finder->marks[at].at_peak
                                                                    : UNKNOWN),
                cell_integer(has_ranges && !use->lacks_spills ? finder->marks[at].spills : UNKNOWN),
                cell_integer(has_ranges ? at == finder->peak : UNKNOWN)});
    }
}

bool register_use_find(struct register_use *use, const struct listing *listing,
                       const struct table *functions, const struct table *spills,
                       struct reason *why) {
    *use = (struct register_use){
        .code = table_with_columns("function_no code_offset instruction label live_registers "
                                   "defined_at_peak defined_spills is_peak")};
    uint64_t code_bytes = 0;
    FOR_ROWS (function, functions)
        code_bytes += (uint32_t)row_integer(function, "size_bytes");
    if (code_bytes / INSTRUCTION_BYTES > TABLE_MAX_ROWS)
        return fail(why, "the kernel has more than the limit of %d instructions", TABLE_MAX_ROWS);

    struct finder finder = {
        listing, memory_need(calloc(functions->rows + 1, sizeof *finder.spans)), functions->rows,
        memory_need(calloc(listing->instructions.count + 1, sizeof *finder.marks)), UNKNOWN};
    FOR_ROWS (function, functions) {
        uint64_t start = (uint64_t)row_integer(function, "section") << 32 |
                         (uint32_t)row_integer(function, "start_offset");
        finder.spans[function.index] =
            (struct function_span){start, start + (uint32_t)row_integer(function, "size_bytes")};
    }
    FOR_EACH (label, listing->labels)
        if (text_starts_with(label->name, ".L") && listing_find(listing, label->address) != UNKNOWN)
            finder.marks[listing_find(listing, label->address)].label = label->name;
    finder.peak = find_peak(&finder, &use->has_calls);
    if (finder.peak != UNKNOWN) {
        struct setters *setters = setters_create(listing, finder.spans, finder.span_count);
        note_spills(&finder, setters, spills);
        mark_peak(use, &finder, setters);
        use->lacks_peak_setters = setters_gave_up(setters);
        mark_spills(&finder, setters);
        use->lacks_spills = setters_gave_up(setters);
        setters_free(setters);
    }
    FOR_ROWS (function, functions)
        add_rows(use, &finder, row_integer(function, "function_no"), finder.spans[function.index]);
    free(finder.spans);
    free(finder.marks);
    return true;
}
