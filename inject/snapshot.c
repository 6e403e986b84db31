#include "inject/snapshot.h"

#include <stdlib.h>

#include "base/names.h"
#include "inject/catalog.h"
#include "inject/graphs.h"
#include "inject/notes.h"
#include "inject/root.h"

enum { LAUNCHES_TO_PATCH = 3 };

/* What the store has of a shape. */
struct stored {
    uint64_t checksum;
    bool has_counters, has_sass;
};

static ARRAY(struct stored) stored;
static size_t stored_warnings;

/* Why no launch of the shape was offered to the collectors, or NULL. */
static const char *why_passed_over(const struct shape *shape) {
    if (!shape->kernel->selected)
        return "not selected by --kernel";
    if (!shape->dimensions.grid[0])
        return "its launch shapes are past --max-shapes, or not known";
    if (!catalog_launches_of(shape))
        return root.settings.number[SETTING_GRAPHS] == GRAPHS_SPLIT
                   ? "it runs only in CUDA graphs that could not be split"
                   : "it runs only in CUDA graphs; --graphs split measures it";
    if (!shape->progress.attempts && !shape->progress.plain_launches && !shape->counters_failure &&
        !shape->sass_failure && shape->kernel->skipped)
        return "all its launches were within --skip";
    return NULL;
}

static const char *first_of(const char *reason, const char *otherwise) {
    return reason ? reason : otherwise;
}

static void explain(const struct shape *shape, struct shape_record *record) {
    const char *passed_over = why_passed_over(shape);
    if (!shape->timed_launches && !shape->marked_launches)
        record->time_reason = shape->held_launches
                                  ? "it can wait, and ran only while measuring held the program; "
                                    "--counters never --sass never times it"
                                  : first_of(root.trace_failure, "the trace has no record of it");
    if (!shape->counters)
        record->counters_reason =
            root.settings.number[SETTING_COUNTERS] == COUNTERS_NEVER
                ? "the counters are off (--counters never)"
                : first_of(passed_over,
                           first_of(shape->counters_failure,
                                    "the recording ended before the counters were read"));
    if (shape->sass)
        return;
    const char *reason = first_of(passed_over, first_of(shape->sass_refusal, shape->sass_failure));
    /* The counters come first, so what kept every launch from them kept it from being patched. */
    if (!reason && !shape->progress.attempts && catalog_launches_of(shape) >= LAUNCHES_TO_PATCH)
        reason = shape->counters_failure;
    record->sass_pending = !reason;
    record->sass_reason = first_of(reason, "launched too few times to be patched; --rerun does it");
}

static void describe(const struct shape *shape, struct shape_record *record) {
    /* The trace shows launches that no listing of a graph does: conditional, or from the device. */
    bool has_unlisted = shape->traced_graph_launches > shape->graph_launches;
    /* First, so that no launch is in a gap and not in the count. */
    struct stretch gaps = estimate_gaps(&shape->estimate, catalog_open_gap(shape));
    memset(record, 0, sizeof *record); /* Its padding is part of the checksum. */
    record->shape_no = shape->number;
    record->device = (int)shape->kernel->identity.device;
    record->kernel_key = shape->kernel->identity.key;
    record->dimensions = shape->dimensions;
    record->graph_launches = has_unlisted ? shape->traced_graph_launches : shape->graph_launches;
    record->launches = catalog_launches_of(shape) + record->graph_launches;
    record->launches_exact = !has_unlisted && !shape->launches_inexact && !root.uncounted_launches;
    memcpy(&record->occupancy, &shape->occupancy, sizeof record->occupancy);
    record->timed_launches = shape->timed_launches;
    record->timed_ns = shape->timed_ns;
    record->timed_ns_squared = shape->timed_ns_squared;
    record->gap_launches = (int64_t)gaps.launches;
    record->est_gap_ns = gaps.ns;
    const char *range = shape->nvtx_range;
    record->nvtx_range = range && *range ? range : NULL;
    record->marked_launches = shape->marked_launches;
    record->marked_ns = shape->marked_ns;
    record->alone_ns = shape->progress.alone_ns;
    explain(shape, record);
}

static void put_code(struct store *store, struct kernel *kernel) {
    if (!kernel->stored)
        store_put_kernel(store, kernel->code);
    kernel->stored = true;
}

/* The line table rides with the module's first kernel, launched or not. */
static void put_lines(struct store *store, struct kernel *kernel) {
    if (kernel->lines)
        store_put_line_table(store, kernel->lines);
    free(kernel->lines);
    kernel->lines = NULL;
}

/* False past the last shape. */
static bool put_shape(struct store *store, size_t number, bool *changed) {
    struct shape_record record;
    root_lock();
    const struct shape *shape = catalog_shape_numbered(number);
    const struct counters_record *counters = shape ? shape->counters : NULL;
    const struct sass_record *sass = shape ? shape->sass : NULL;
    if (shape)
        describe(shape, &record);
    root_unlock();
    if (!shape || (number == stored.count && !ARRAY_PUSH(stored, (struct stored){0})))
        return false;

    put_lines(store, shape->kernel);
    struct stored *before = &stored.items[number];
    struct stored now = {names_checksum(&record, sizeof record, 0), counters, sass};
    if (!record.launches || now.checksum == before->checksum)
        return true;
    put_code(store, shape->kernel);
    store_put_shape(store, &record);
    if (counters && !before->has_counters)
        store_put_counters(store, shape->number, counters);
    if (sass && !before->has_sass)
        store_put_sass(store, shape->number, shape->kernel->code, sass);
    *before = now;
    *changed = true;
    return true;
}

bool snapshot_take(struct store *store) {
    bool changed = false;
    root_lock();
    graphs_count_launches();
    root_unlock();
    for (size_t number = 0; put_shape(store, number, &changed);)
        number++;
    for (const struct device *device = contexts_devices(); device; device = device->next) {
        root_lock();
        struct device_record record = device->attributes.record;
        root_unlock();
        store_put_device(store, &record);
    }
    for (const char *warning; (warning = notes_warning(stored_warnings)); stored_warnings++) {
        store_put_note(store, warning);
        changed = true;
    }
    return changed;
}
