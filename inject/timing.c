#include "inject/timing.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/names.h"
#include "inject/graphs.h"
#include "inject/notes.h"
#include "inject/overlap.h"
#include "inject/root.h"
#include "inject/waiting.h"

enum { LONG_KERNEL_NS = 2000000 };

/* Launches that await their record. An entry is correlation << 32 | (number + 1) << 1 | marked.
 * Where its neighbourhood is full, a launch takes the place of one whose record never came. */
enum { SLOTS = 1 << 17, NEIGHBOURHOOD = 16 };
static _Atomic uint64_t awaited[SLOTS];

/* The correlations of ignored replays, plus one; the newest of each set first. Under the root's
 * lock. */
enum { IGNORED_SETS = 4093, IGNORED_WAYS = 4 };
static uint64_t ignored[IGNORED_SETS][IGNORED_WAYS];

struct node_key {
    uint64_t symbol_checksum;
    uint32_t context_id;
    struct dimensions dimensions;
};

struct node {
    struct node_key key;
    struct shape *shape; /* NULL if kernels of one name share the shape. */
    UT_hash_handle hh;
};

static struct node *nodes;
static struct precision precision;

void timing_expect(uint32_t correlation, const struct shape *shape, bool marked) {
    uint64_t entry = (uint64_t)correlation << 32 | (uint64_t)(shape->number + 1) << 1 | marked;
    trace_expect_slots(1);
    for (uint32_t i = 0; i < NEIGHBOURHOOD; i++) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(&awaited[(correlation + i) % SLOTS], &empty, entry))
            return;
    }
    awaited[correlation % SLOTS] = entry;
}

static _Atomic uint64_t *find_slot(uint32_t correlation, uint64_t *entry) {
    for (uint32_t i = 0; i < NEIGHBOURHOOD; i++) {
        _Atomic uint64_t *slot = &awaited[(correlation + i) % SLOTS];
        *entry = *slot;
        if (*entry && *entry >> 32 == correlation)
            return slot;
    }
    return NULL;
}

void timing_cancel(uint32_t correlation) {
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

void timing_expect_node(const struct context *context, struct shape *shape,
                        const struct dimensions *dimensions) {
    struct dimensions as_run = catalog_dimensions_as_run(shape->kernel, *dimensions);
    add_node(key_of(context->id, shape->kernel->code->symbol, &as_run), shape);
}

void timing_ignore_replay(uint32_t correlation) {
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
    struct shape *shape = catalog_shape_by_name(context, record->symbol, &record->dimensions);
    if (shape && shape->dimensions.grid[0])
        add_node(key, shape);
    root.uncounted_launches += !shape;
    return shape;
}

static struct shape *shape_of_launch(const struct trace_record *record, bool *marked) {
    uint64_t entry = 0;
    _Atomic uint64_t *slot = find_slot(record->correlation, &entry);
    struct shape *shape = slot ? catalog_shape_numbered(((uint32_t)entry >> 1) - 1) : NULL;
    /* CUPTI's own kernel, WaitNs, carries the correlation of the launch that it precedes. */
    if (!shape || strcmp(shape->kernel->code->symbol, record->symbol) != 0)
        return NULL;
    atomic_compare_exchange_strong(slot, &entry, 0);
    *marked = entry & 1;
    return shape;
}

void timing_end_gaps(void) {
    root_lock();
    graphs_count_launches();
    struct shape *shape = NULL;
    for (size_t number = 0; (shape = catalog_shape_numbered(number)); number++) {
        int64_t launches = catalog_open_gap(shape);
        if (launches)
            estimate_note_gap(&shape->estimate,
                              (struct gap){shape->last_untraced_correlation, launches});
        shape->ended_gap_launches += launches;
    }
    root_unlock();
}

/* Whether a launch of a kernel that can wait may have waited for a thread that was held so long.
 * Not if the hold was a small part of it, or the shape has taken as long undisturbed. */
static bool may_be_stretched(const struct shape *shape, int64_t duration_ns, int64_t held_ns) {
    int64_t least_ns = shape->timed_launches ? 100 * MICROSECOND : 2 * MILLISECOND;
    return held_ns >= least_ns && held_ns >= duration_ns / 10 &&
           duration_ns > shape->longest_timed_ns + shape->longest_timed_ns / 10;
}

enum quality { UNDISTURBED, MARKED, ONLY_OUR_WAIT };

static enum quality judge_wait(struct shape *shape, const struct trace_record *record) {
    int64_t held_ns = waiting_held_ns(record->start_ns, record->duration_ns);
    if (!may_be_stretched(shape, record->duration_ns, held_ns))
        return UNDISTURBED;
    waiting_charge(shape->kernel->waiting_set, held_ns);
    if (held_ns < root.deadline_ns / 10 * 9)
        return MARKED;
    notes_remark("%.200s can wait, and ran while measuring held the program; that launch is not "
                 "among the timed ones",
                 shape->kernel->code->name);
    return held_ns >= record->duration_ns / 10 * 9 ? ONLY_OUR_WAIT : MARKED;
}

/* Takes the overlap with the kernel ahead of it off a dependent launch. */
static enum quality trim_overlap(struct trace_record *record, int64_t overlap_ns) {
    static bool is_said;
    if (overlap_ns > record->duration_ns)
        return MARKED; /* It did not wait, or the records have come out of order. */
    record->start_ns += (uint64_t)overlap_ns;
    record->duration_ns -= overlap_ns;
    if (!is_said)
        notes_remark("a dependent launch is timed from the end of the kernel ahead of it, if it "
                     "started earlier");
    is_said = true;
    return UNDISTURBED;
}

static void look_for_slowdown(struct shape *shape, bool has_ended) {
    double factor = slowdown_factor(&shape->slowdown, has_ended);
    if (factor == 0)
        return;
    notes_warn("since one launch was patched, %.200s has taken %.0f times as long; if the program "
               "does not explain that, use --sass never",
               shape->kernel->code->name, factor);
    shape->slowdown = (struct slowdown){0};
    for (struct context *context = contexts_all(); context; context = context->next)
        context->sass_failure = "patching was stopped, as a kernel stayed slow after it";
}

static void add_undisturbed(struct shape *shape, const struct trace_record *record) {
    int64_t duration_ns = record->duration_ns;
    shape->timed_launches++;
    shape->timed_ns += duration_ns;
    shape->timed_ns_squared += (double)duration_ns * (double)duration_ns;
    if (duration_ns > shape->longest_timed_ns)
        shape->longest_timed_ns = duration_ns;
    shape->is_long = shape->timed_ns / shape->timed_launches >= LONG_KERNEL_NS;
    estimate_note_time(&shape->estimate, record->correlation, record->start_ns, duration_ns);
    if (!shape->is_long)
        precision_note(&precision, &shape->spread, record->correlation, duration_ns,
                       (double)shape->timed_ns + shape->estimate.filled.ns);
    slowdown_note_time(&shape->slowdown, record->correlation, duration_ns);
    look_for_slowdown(shape, false);
}

static void add_time(struct shape *shape, struct trace_record record, bool marked,
                     int64_t overlap_ns) {
    enum quality quality =
        shape->is_dependent && overlap_ns ? trim_overlap(&record, overlap_ns) : UNDISTURBED;
    if (quality == UNDISTURBED && shape->kernel->waiting_set)
        quality = judge_wait(shape, &record);
    if (quality == ONLY_OUR_WAIT) {
        shape->held_launches++;
    } else if (marked || quality == MARKED) {
        shape->marked_launches++;
        shape->marked_ns += record.duration_ns;
    } else {
        add_undisturbed(shape, &record);
    }
}

void timing_finish(void) {
    root_lock();
    struct shape *shape = NULL;
    for (size_t number = 0; (shape = catalog_shape_numbered(number)); number++)
        look_for_slowdown(shape, true);
    root_unlock();
}

int64_t timing_longest_gap(int64_t launches) {
    return precision_longest_gap(&precision, launches);
}

void timing_deliver(const struct trace_record *record) {
    bool marked = false;
    root_lock();
    struct shape *shape =
        record->from_graph ? shape_of_node(record) : shape_of_launch(record, &marked);
    /* An untraced replay may have moved the end of one that is ignored. */
    bool is_sound = record->duration_ns >= 0 && (shape || !record->from_graph);
    int64_t overlap_ns = is_sound ? overlap_note_record(record) : 0;
    if (shape) {
        shape->traced_graph_launches += record->from_graph;
        root.bad_timestamps += !is_sound;
    }
    if (shape && is_sound)
        add_time(shape, *record, marked, overlap_ns);
    root_unlock();
}
