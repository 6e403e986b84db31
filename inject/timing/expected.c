#include "inject/timing/expected.h"

#include <stdlib.h>

#include "base/hot_path.h"
#include "base/names.h"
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
    UT_hash_handle hh;
};

static struct node *nodes;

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

static void add_node(struct node_key key, struct shape *shape) {
    struct node *node = NULL;
    HASH_FIND(hh, nodes, &key, sizeof key, node);
    if (node && node->shape != shape)
        node->shape = NULL;
    if (node || !(node = malloc(sizeof *node)))
        return;
    *node = (struct node){.key = key, .shape = shape};
    HASH_ADD(hh, nodes, key, sizeof key, node);
    if (!HASH_ADDED(node))
        free(node);
}

void expected_add_node(const struct context *context, struct shape *shape,
                       const struct dimensions *dimensions) {
    struct dimensions as_run = kernels_dimensions_as_run(shape->kernel, *dimensions);
    root_lock();
    add_node(key_of(context->id, shape->kernel->code->symbol, &as_run), shape);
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
    if (node)
        return node->shape;
    /* The body of a conditional node cannot be listed, so its kernels are first seen here. */
    struct shape *shape = shapes_by_name(context, record->symbol, &record->dimensions);
    if (shape && shape->dimensions.grid[0])
        add_node(key, shape);
    root.uncounted_launches += !shape;
    return shape;
}

static struct shape *shape_of_launch(const struct trace_record *record, enum time_kind *kind) {
    uint64_t entry = 0;
    _Atomic uint64_t *slot = find_slot(record->correlation, &entry);
    struct shape *shape = slot ? shapes_numbered(((uint32_t)entry >> KIND_BITS) - 1) : NULL;
    /* CUPTI's own kernel, WaitNs, carries the correlation of the launch that it precedes. */
    if (!shape || strcmp(shape->kernel->code->symbol, record->symbol) != 0)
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
