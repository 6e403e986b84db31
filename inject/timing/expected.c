#include "inject/timing/expected.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hot_path.h"
#include "base/names.h"
#include "inject/state/modules.h"
#include "inject/state/root.h"

/* The launches that await their record, as a hash table that needs no lock. An entry is
 * correlation << 32 | (shape's number + 1) << KIND_BITS | kind. Where all the slots that it may use
 * are full, a launch takes the place of one whose record never came. */
enum { SLOTS = 1 << 17, PROBES = 16, KIND_BITS = 2 };
static _Atomic uint64_t awaited[SLOTS];

/* The correlations of ignored graph launches, plus one; the newest of each set first. Under the
 * root lock. */
enum { IGNORED_SETS = 4093, IGNORED_WAYS = 4 };
static uint64_t ignored[IGNORED_SETS][IGNORED_WAYS];

struct node_key {
    uint64_t symbol_checksum;
    uint32_t context_id;
    struct dimensions dimensions;
};

struct node {
    struct node_key key;
    struct shape *shape; /* NULL if different kernels have this name and these sizes. */
    bool has_record;     /* One has come under its name. */
    /* By the trace's clock, or 0: when it was made, and a time after its module was unloaded. */
    uint64_t made_ns, gone_ns;
    UT_hash_handle hh;
};

static struct node *nodes; /* Under the root lock. */

static atomic_bool has_unloaded_since_load, may_have_stale_names;

void expected_add_launch(uint32_t correlation, const struct shape *shape, enum time_kind kind) {
    uint64_t entry =
        (uint64_t)correlation << 32 | (uint64_t)(shape->number + 1) << KIND_BITS | kind;
    trace_expect_slots(1);
    for (uint32_t i = 0; i < PROBES; i++) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(&awaited[(correlation + i) % SLOTS], &empty, entry))
            return;
    }
    awaited[correlation % SLOTS] = entry;
}

static _Atomic uint64_t *find_slot(uint32_t correlation, uint64_t *entry) {
    for (uint32_t i = 0; i < PROBES; i++) {
        _Atomic uint64_t *slot = &awaited[(correlation + i) % SLOTS];
        *entry = *slot;
        if (*entry && *entry >> 32 == correlation)
            return slot;
    }
    return NULL;
}

RARELY_CALLED void expected_cancel_launch(uint32_t correlation) {
    uint64_t entry = 0;
    _Atomic uint64_t *slot = find_slot(correlation, &entry);
    if (slot)
        atomic_compare_exchange_strong(slot, &entry, 0);
}

static struct node_key key_of(uint32_t context_id, const char *symbol,
                              const struct dimensions *dimensions) {
    return (struct node_key){names_checksum(symbol, strlen(symbol), 0), context_id, *dimensions};
}

static void add_node(struct node_key key, struct shape *shape, uint64_t now_ns) {
    struct node *node = NULL;
    HASH_FIND(hh, nodes, &key, sizeof key, node);
    if (node && node->shape != shape)
        node->shape = NULL;
    if (node)
        node->gone_ns = 0;
    if (node || !(node = malloc(sizeof *node)))
        return;
    *node = (struct node){.key = key, .shape = shape, .made_ns = now_ns};
    HASH_ADD(hh, nodes, key, sizeof key, node);
    if (!HASH_ADDED(node))
        free(node);
}

void expected_add_node(const struct context *context, struct shape *shape,
                       const struct dimensions *dimensions) {
    struct dimensions as_run = kernels_dimensions_as_run(shape->kernel, *dimensions);
    uint64_t now_ns = may_have_stale_names ? trace_now_ns() : 0;
    root_lock();
    add_node(key_of(context->id, shape->kernel->code->symbol, &as_run), shape, now_ns);
    root_unlock();
}

void expected_note_unload(void) {
    has_unloaded_since_load = true;
}

/* An unload waits for the GPU, so by the next load all that ran of that module has started. */
void expected_note_load(void) {
    if (!atomic_exchange(&has_unloaded_since_load, false))
        return;
    uint64_t now_ns = trace_now_ns();
    root_lock();
    may_have_stale_names = true;
    for (struct node *node = nodes; node; node = node->hh.next) {
        const struct kernel_record *code = node->shape ? node->shape->kernel->code : NULL;
        if (!node->gone_ns && code && !code->unread_reason && !modules_hold(code))
            node->gone_ns = now_ns;
    }
    root_unlock();
}

void expected_ignore_graph_launch(uint32_t correlation) {
    uint64_t *set = ignored[correlation % IGNORED_SETS];
    root_lock();
    memmove(set + 1, set, (IGNORED_WAYS - 1) * sizeof *set);
    *set = (uint64_t)correlation + 1;
    root_unlock();
}

static bool is_ignored(uint32_t correlation) {
    for (int way = 0; way < IGNORED_WAYS; way++)
        if (ignored[correlation % IGNORED_SETS][way] == (uint64_t)correlation + 1)
            return true;
    return false;
}

static bool had_gone(const struct node *node, const struct trace_record *record) {
    return node->gone_ns && record->start_ns > node->gone_ns;
}

/* With a margin, as the GPU's clock is matched to the host's only to some microseconds. */
static bool was_made_later(const struct node *node, const struct trace_record *record) {
    return node->made_ns > record->start_ns + 200 * MICROSECOND;
}

static bool has_same_sizes(const struct dimensions *sizes, const struct trace_record *record) {
    return memcmp(sizes, &record->dimensions, sizeof *sizes) == 0;
}

/* For a record with a stale name: the one node of its sizes that has had none under its own. */
static struct shape *shape_by_sizes(const struct context *context,
                                    const struct trace_record *record) {
    struct shape *shape = NULL;
    int candidates = 0;
    for (const struct node *node = nodes; node; node = node->hh.next) {
        if (node->key.context_id == context->id && has_same_sizes(&node->key.dimensions, record) &&
            !node->has_record && !had_gone(node, record) && !was_made_later(node, record)) {
            shape = node->shape;
            candidates++;
        }
    }
    root.uncounted_launches += !candidates;
    return candidates == 1 ? shape : NULL;
}

static struct shape *shape_of_node(const struct trace_record *record) {
    if (is_ignored(record->correlation))
        return NULL;
    struct context *context = contexts_with_id(record->context_id);
    if (!context) {
        root.uncounted_launches += !contexts_with_id(0); /* Unless it is one with no known id. */
        return NULL;
    }
    struct node_key key = key_of(context->id, record->symbol, &record->dimensions);
    struct node *node = NULL;
    HASH_FIND(hh, nodes, &key, sizeof key, node);
    if (node && !had_gone(node, record)) {
        node->has_record = true;
        return node->shape;
    }
    const char *unused_reason = NULL;
    if (node || (may_have_stale_names &&
                 !modules_find(context->handle, NULL, record->symbol, UNKNOWN, &unused_reason)))
        return shape_by_sizes(context, record);
    /* The body of a conditional node cannot be listed, so its kernels are first seen here. */
    struct shape *shape = shapes_by_name(context, record->symbol, &record->dimensions);
    if (shape && shape->dimensions.grid[0])
        add_node(key, shape, 0);
    root.uncounted_launches += !shape;
    return shape;
}

/* For a record with the correlation of a launch of that shape. */
static bool is_of_shape(const struct trace_record *record, const struct shape *shape) {
    if (strcmp(shape->kernel->code->symbol, record->symbol) == 0)
        return true;
    return !trace_is_of_cupti(record) &&
           (has_same_sizes(&shape->dimensions, record) || shape == shape->kernel->other_shapes);
}

static struct shape *shape_of_launch(const struct trace_record *record, enum time_kind *kind) {
    uint64_t entry = 0;
    _Atomic uint64_t *slot = find_slot(record->correlation, &entry);
    struct shape *shape = slot ? shapes_numbered(((uint32_t)entry >> KIND_BITS) - 1) : NULL;
    if (!shape || !is_of_shape(record, shape))
        return NULL;
    atomic_compare_exchange_strong(slot, &entry, 0);
    *kind = (enum time_kind)(entry % (1 << KIND_BITS));
    return shape;
}

struct shape *expected_match(const struct trace_record *record, enum time_kind *kind) {
    assert(root_is_locked());
    *kind = TIME_UNDISTURBED;
    return record->from_graph ? shape_of_node(record) : shape_of_launch(record, kind);
}
