#include "inject/output/results.h"

#include "base/names.h"
#include "inject/output/code_report.h"
#include "inject/output/sample_report.h"
#include "inject/output/shape_report.h"
#include "inject/state/graphs.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

/* What the store has of a shape. */
struct stored_shape {
    uint64_t checksum;
    bool has_counters, has_sass;
};

static int store_number; /* From 1. */
static ARRAY(struct stored_shape) stored_shapes;
static size_t stored_warnings;

void results_start_over(void) {
    store_number++;
    stored_shapes.count = stored_warnings = 0;
}

static void put_code(struct store *store, struct kernel *kernel) {
    if (kernel->code_stored_in != store_number)
        store_put_kernel(store, kernel->code);
    kernel->code_stored_in = store_number;
}

/* Also for a kernel that was never launched, since it has the lines of its whole module. */
static void put_lines(struct store *store, struct kernel *kernel) {
    if (kernel->lines && kernel->lines_stored_in != store_number)
        store_put_line_table(store, kernel->lines);
    kernel->lines_stored_in = store_number;
}

/* False past the last shape. The root lock is not held over the store's work. */
static bool put_shape(struct store *store, size_t number, bool *has_changed) {
    struct shape_record record;
    root_lock();
    const struct shape *shape = shapes_numbered(number);
    const struct counters_record *counters = shape ? shape->measuring.counters : NULL;
    const struct sass_record *sass = shape ? shape->measuring.sass : NULL;
    if (shape)
        shape_report(shape, &record);
    root_unlock();
    if (!shape ||
        (number == stored_shapes.count && !ARRAY_PUSH(stored_shapes, (struct stored_shape){0})))
        return false;

    put_lines(store, shape->kernel);
    if (record.launches) {
        put_code(store, shape->kernel);
        *has_changed |= sample_report_put(store, store_number, shape->kernel);
    }
    struct stored_shape *before = &stored_shapes.items[number];
    struct stored_shape now = {names_checksum(&record, sizeof record, 0), counters, sass};
    if (!record.launches || now.checksum == before->checksum)
        return true;
    store_put_shape(store, &record);
    if (counters && !before->has_counters)
        store_put_counters(store, shape->number, counters);
    if (sass && !before->has_sass)
        store_put_sass(store, shape->number, shape->kernel->code, sass);
    *before = now;
    *has_changed = true;
    return true;
}

bool results_update(struct store *store) {
    bool has_changed = false;
    root_lock();
    graphs_count_all_launches();
    root_unlock();
    for (size_t number = 0; put_shape(store, number, &has_changed);)
        number++;
    has_changed |= code_report_put(store, store_number);
    for (const struct device *device = contexts_devices(); device; device = device->next) {
        root_lock();
        struct device_record record = device->attributes.record;
        root_unlock();
        store_put_device(store, &record);
    }
    for (const char *warning; (warning = notes_warning(stored_warnings)); stored_warnings++) {
        store_put_note(store, warning);
        has_changed = true;
    }
    return has_changed;
}
