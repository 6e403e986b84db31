#include "inject/state/shapes.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hot_path.h"
#include "inject/state/handles.h"
#include "inject/state/modules.h"
#include "inject/state/origins.h"
#include "inject/state/root.h"

static ARRAY(struct shape *) shapes;

/* Takes no lock: shapes are only ever added, at the start of the list. */
static struct shape *find_shape(const struct kernel *kernel, const struct dimensions *dimensions) {
    bool is_full = kernel->shape_count >= root.settings.number[SETTING_MAX_SHAPES];
    for (struct shape *shape = kernel->shapes; shape; shape = shape->next)
        if (memcmp(&shape->dimensions, dimensions, sizeof *dimensions) == 0)
            return shape;
    return is_full || !dimensions->grid[0] ? kernel->other_shapes : NULL;
}

/* A rerun goes on from what the first run measured, and measures no shape that it lacks. */
static void start_progress(struct shape *shape) {
    struct progress *progress = &shape->measuring.progress;
    const struct past_shape *past =
        history_find(&root.history, shape->kernel->identity.key, &shape->dimensions);
    progress->alone_ns = past ? past->alone_ns : UNKNOWN;
    progress->instructions = past ? past->instructions : 0;
    progress->has_result[COLLECTOR_COUNTERS] = past && past->has_counters;
    progress->has_result[COLLECTOR_SASS] = past && !past->sass_pending;
    shape->measuring.is_done =
        !shape->kernel->is_selected || !shape->dimensions.grid[0] || (root.is_rerun && !past);
}

static struct shape *get_shape(const struct context *context, struct kernel *kernel,
                               const struct dimensions *dimensions,
                               const struct function_attributes *attributes) {
    assert(root_is_locked());
    struct shape *shape = find_shape(kernel, dimensions);
    if (shape)
        return shape;
    shape = calloc(1, sizeof *shape);
    if (!shape || !ARRAY_PUSH(shapes, shape)) {
        free(shape);
        return NULL;
    }
    bool is_told_apart =
        dimensions->grid[0] && kernel->shape_count < root.settings.number[SETTING_MAX_SHAPES];
    shape->kernel = kernel;
    shape->first_launch_ns = clock_rough_ns();
    shape->number = (int)shapes.count - 1;
    shape->dimensions = is_told_apart ? *dimensions : (struct dimensions){0};
    shape->occupancy = shape_record_empty(0, 0).occupancy;
    start_progress(shape);
    if (!is_told_apart) {
        kernel->other_shapes = shape;
        return shape;
    }
    if (attributes)
        attributes_occupancy(&context->device->attributes, attributes, kernel->code->barriers,
                             dimensions, &shape->occupancy);
    shape->next = kernel->shapes;
    kernel->shapes = shape;
    kernel->shape_count++;
    return shape;
}

void shapes_note_module_of(CUkernel kernel, CUmodule module) {
    CUlibrary library = NULL;
    modules_name_watched(module);
    root_api()->cuKernelGetLibrary(&library, kernel);
    root_lock();
    origins_put(module, origins_find(library));
    root_unlock();
}

bool shapes_identify(CUfunction handle, CUfunction *function, CUmodule *module,
                     const char **symbol) {
    const struct api *api = root_api();
    *function = handle;
    if (api->cuFuncGetModule(module, handle) != CUDA_SUCCESS) {
        modules_watch();
        if (api->cuKernelGetFunction(function, (CUkernel)handle) != CUDA_SUCCESS ||
            api->cuFuncGetModule(module, *function) != CUDA_SUCCESS)
            return false;
        shapes_note_module_of((CUkernel)handle, *module);
    }
    return api->cuFuncGetName(symbol, *function) == CUDA_SUCCESS && *symbol;
}

/* `kernel` is NULL if the handle is new too. */
RARELY_CALLED static struct shape *add_shape_of_launch(struct context *context, CUfunction handle,
                                                       const struct dimensions *dimensions,
                                                       struct kernel *kernel) {
    CUfunction function = NULL;
    CUmodule module = NULL;
    const char *symbol = NULL;
    struct function_attributes attributes;
    bool switched = contexts_make_current(context->handle);
    bool identified = shapes_identify(handle, &function, &module, &symbol) &&
                      attributes_of_function(root_api(), function, &attributes);
    contexts_note_stack_limit(context);
    contexts_restore_current(switched);
    if (!identified)
        return NULL;
    root_lock();
    if (!kernel && (kernel = kernels_get(context, module, symbol, &attributes)))
        handles_put(context->handle, handle, kernel);
    struct dimensions as_run =
        kernel ? kernels_dimensions_as_run(kernel, *dimensions) : *dimensions;
    struct shape *shape = kernel ? get_shape(context, kernel, &as_run, &attributes) : NULL;
    root_unlock();
    return shape;
}

struct shape *shapes_of_launch(struct thread_state *thread, struct context *context,
                               CUfunction handle, const struct dimensions *dimensions) {
    struct kernel *kernel = handles_get(thread, context->handle, handle);
    struct dimensions as_run =
        kernel ? kernels_dimensions_as_run(kernel, *dimensions) : *dimensions;
    struct shape *shape = kernel ? find_shape(kernel, &as_run) : NULL;
    return shape || !handle ? shape : add_shape_of_launch(context, handle, dimensions, kernel);
}

struct shape *shapes_by_name(struct context *context, const char *symbol,
                             const struct dimensions *dimensions) {
    struct kernel *kernel = kernels_get(context, NULL, symbol, NULL);
    return kernel ? get_shape(context, kernel, dimensions, NULL) : NULL;
}

struct shape *shapes_numbered(size_t number) {
    assert(root_is_locked());
    return number < shapes.count ? shapes.items[number] : NULL;
}

int64_t shapes_launches_in_open_gap(const struct shape *shape) {
    assert(root_is_locked());
    return shape->launches.untraced + shape->launches.untraced_in_graphs -
           shape->times.launches_in_ended_gaps;
}

double shapes_time_so_far_ns(const struct shape *shape) {
    assert(root_is_locked());
    const struct shape_times *times = &shape->times;
    struct time_sum best = times->undisturbed.launches ? times->undisturbed
                           : times->marked.launches
                               ? times->marked
                               : (struct time_sum){1, shape->measuring.progress.alone_ns};
    int64_t launches = shapes_launches_outside_graphs(shape) + shape->launches.in_graphs;
    return (double)best.ns / (double)best.launches * (double)(launches ? launches : 1);
}
