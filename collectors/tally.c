#include "collectors/tally.h"

#include <stdlib.h>

#include "base/names.h"
#include "collectors/cubin/code/sites.h"

struct instruction_key {
    uint64_t symbol_checksum;
    uint64_t offset;
};

struct instruction_counts {
    struct instruction_key key;
    int64_t values[SASS_METRIC_COUNT];
    UT_hash_handle hh;
};

static struct instruction_key key_of(const char *symbol, uint32_t offset) {
    return (struct instruction_key){names_checksum(symbol, strlen(symbol), 0), offset};
}

static struct instruction_counts *find(const struct tally *tally, struct instruction_key key) {
    struct instruction_counts *counts = NULL;
    HASH_FIND(hh, tally->instructions, &key, sizeof key, counts);
    return counts;
}

void tally_add(struct tally *tally, const char *symbol, uint32_t offset, enum sass_metric metric,
               int64_t value) {
    struct instruction_key key = key_of(symbol, offset);
    struct instruction_counts *counts = find(tally, key);
    if (!counts && (counts = calloc(1, sizeof *counts))) {
        counts->key = key;
        HASH_ADD(hh, tally->instructions, key, sizeof key, counts);
        if (!HASH_ADDED(counts)) {
            free(counts);
            counts = NULL;
        }
    }
    if (counts)
        counts->values[metric] += value;
    else
        tally->out_of_memory = true;
}

static void add_totals(const struct tally *tally, struct traffic *traffic) {
    for (const struct instruction_counts *at = tally->instructions; at; at = at->hh.next) {
        traffic->instructions += at->values[SASS_EXECUTED];
        traffic->loads += at->values[SASS_LOCAL_LOADS];
        traffic->stores += at->values[SASS_LOCAL_STORES];
        *(at->values[SASS_LOCAL_STORES] ? &traffic->store_sectors : &traffic->load_sectors) +=
            at->values[SASS_LOCAL_SECTORS];
    }
}

static struct instruction_key start_of(const struct kernel_record *kernel, int function) {
    const struct function_record *record = &kernel->functions.items[function];
    return key_of(kernel->functions.items[record->section_owner].symbol, record->start_offset);
}

static int64_t executed_at(const struct tally *tally, struct instruction_key key) {
    const struct instruction_counts *counts = find(tally, key);
    return counts ? counts->values[SASS_EXECUTED] : 0;
}

static struct site_count count_access(const struct access_record *access, const int64_t *values) {
    return (struct site_count){
        .executed = access->space == SPACE_SHARED
                        ? values[SASS_EXECUTED]
                        : values[SASS_LOCAL_LOADS] + values[SASS_LOCAL_STORES],
        .sectors = values[SASS_LOCAL_SECTORS],
        .is_generic = access->space == SPACE_GENERIC,
        .generic = *access,
    };
}

static struct site_count count_call(const struct tally *tally, const struct call_record *call,
                                    const int64_t *values) {
    int64_t calls = values[SASS_EXECUTED];
    /* A warp executes a predicated call even if none of its threads takes it. */
    if (call->predicated && values[SASS_ACTIVE_THREADS] < calls)
        calls = values[SASS_ACTIVE_THREADS];
    if (call->predicated && call->callee != UNKNOWN) {
        int64_t entries = executed_at(tally, start_of(tally->kernel, call->callee));
        calls = entries < calls ? entries : calls;
    }
    return (struct site_count){.executed = calls};
}

static bool add_function(const struct tally *tally, int index, struct sass_record *result) {
    const struct function_record *function = &tally->kernel->functions.items[index];
    struct instruction_key key = start_of(tally->kernel, index);
    /* A first instruction can be the top of a loop, so callees are counted by their calls where
     * those are all known. */
    if (index == 0 || function->address_taken)
        result->functions[index].entries = executed_at(tally, key);
    for (; key.offset < (uint64_t)function->start_offset + function->size_bytes; key.offset += 16) {
        const struct instruction_counts *counts = find(tally, key);
        if (!counts)
            continue;
        result->functions[index].instructions += counts->values[SASS_EXECUTED];
        const struct access_record *access = sites_access_at(function, (uint32_t)key.offset);
        const struct call_record *call = sites_call_at(function, (uint32_t)key.offset);
        if (!access && !call)
            continue;
        struct site_count site =
            access ? count_access(access, counts->values) : count_call(tally, call, counts->values);
        site.function = index;
        site.offset = (uint32_t)key.offset;
        if (site.executed && !ARRAY_PUSH(result->sites, site))
            return false;
        if (access && access->space == SPACE_SHARED)
            result->shared_spills += site.executed;
        if (call && call->kind != CALL_HELPER)
            result->calls += site.executed;
        if (call && call->kind == CALL_SYSTEM)
            result->system_calls += site.executed;
        if (call && call->callee > 0 && !tally->kernel->functions.items[call->callee].address_taken)
            result->functions[call->callee].entries += site.executed;
    }
    return true;
}

struct sass_record *tally_result(const struct tally *tally, int64_t warps, struct reason *why) {
    const struct kernel_record *kernel = tally->kernel;
    struct sass_record *result = calloc(1, sizeof *result);
    bool sound =
        !tally->out_of_memory && result &&
        (result->functions = calloc(kernel->functions.count + 1, sizeof *result->functions));
    for (int i = 0; sound && i < (int)kernel->functions.count; i++)
        sound = add_function(tally, i, result);
    if (!sound) {
        reason_set(why, REASON_OUT_OF_MEMORY);
    } else {
        add_totals(tally, &result->traffic);
        int64_t started = executed_at(tally, key_of(kernel->symbol, 0));
        if (!started)
            sound = fail_as(why, REASON_SASS_EMPTY);
        else if (started > warps)
            sound = fail_as(why, REASON_SASS_MIXED);
    }
    if (sound)
        return result;
    sass_record_free(result);
    return NULL;
}

void tally_clear(struct tally *tally) {
    HASH_RELEASE(tally->instructions, free);
}
