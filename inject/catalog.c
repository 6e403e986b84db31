#include "inject/catalog.h"

#include <stdlib.h>

#include "base/names.h"
#include "inject/handles.h"
#include "inject/modules.h"
#include "inject/notes.h"
#include "inject/nvtx.h"
#include "inject/root.h"
#include "inject/waiting.h"

static struct kernel *kernels;
static ARRAY(struct shape *) shapes;

static bool is_selected(const struct kernel_record *code) {
    char id[KERNEL_ID_LENGTH + 1];
    names_kernel_id(code->key, id);
    return settings_selects_kernel(root.settings.text[SETTING_KERNEL], &root.kernel_pattern, id,
                                   code->name, code->symbol);
}

/* A kernel with no cubin to be known by is told from others by what the driver says of it. */
static uint64_t checksum_of(const struct module *module, const struct function_attributes *known) {
    int marks[] = {known ? known->registers : 0, known ? known->local_bytes : 0,
                   known ? known->static_shared_bytes : 0};
    return module ? module->checksum : names_checksum(marks, sizeof marks, 0);
}

static struct kernel_record *describe(const struct module *module, const char *symbol,
                                      const struct function_attributes *known, const char *reason) {
    bool is_read = module && module->cubin;
    struct kernel_record *code =
        is_read ? cubin_describe(module->cubin, cubin_find_kernel(module->cubin, symbol))
                : kernel_record_new(checksum_of(module, known), symbol);
    if (code && !is_read)
        code->unread_reason = strdup(module ? module->unread_reason : reason);
    if (code && known) {
        code->registers = known->registers;
        code->static_shared_bytes = known->static_shared_bytes;
        code->stack_bytes = is_read ? code->stack_bytes : known->local_bytes;
    }
    return code;
}

static struct line_table_record *take_lines(struct module *module) {
    const struct line_table_record *lines =
        module && module->cubin && !module->lines_taken ? cubin_line_table(module->cubin) : NULL;
    struct line_table_record *copy =
        lines ? malloc(sizeof *copy + lines->debug_line_bytes + lines->debug_str_bytes) : NULL;
    if (!copy)
        return NULL;
    *copy = *lines;
    copy->debug_line = memcpy(copy + 1, lines->debug_line, lines->debug_line_bytes);
    copy->debug_str = memcpy(copy->debug_line + lines->debug_line_bytes, lines->debug_str,
                             lines->debug_str_bytes);
    module->lines_taken = true;
    return copy;
}

static bool has_sites(const struct kernel_record *code) {
    return code->may_use_local || code->may_call;
}

static struct kernel *get_kernel(const struct context *context, CUmodule handle, const char *symbol,
                                 const struct function_attributes *known) {
    const char *reason = NULL;
    struct module *module =
        modules_find(context->handle, handle, symbol, known ? known->registers : UNKNOWN, &reason);
    struct kernel_identity identity = {names_kernel_key(checksum_of(module, known), symbol),
                                       context->device->attributes.record.device};
    struct kernel *kernel = NULL;
    HASH_FIND(hh, kernels, &identity, sizeof identity, kernel);
    if (kernel)
        return kernel;

    struct kernel_record *code = describe(module, symbol, known, reason);
    kernel = code ? calloc(1, sizeof *kernel) : NULL;
    if (kernel) {
        kernel->identity = identity;
        HASH_ADD(hh, kernels, identity, sizeof identity, kernel);
    }
    if (!kernel || !HASH_ADDED(kernel)) {
        kernel_record_free(code);
        free(kernel);
        return NULL;
    }
    kernel->code = code;
    kernel->selected = is_selected(code);
    kernel->communicates = policy_communicates(symbol);
    kernel->has_sites = has_sites(code);
    kernel->waiting_set = kernel->communicates || code->can_wait ? waiting_add_kernel() : 0;
    kernel->lines = take_lines(module);
    return kernel;
}

/* The driver takes a block of (1, 1, 1) for the size that the code requires, if it requires one. */
struct dimensions catalog_dimensions_as_run(const struct kernel *kernel, struct dimensions given) {
    const struct kernel_record *code = kernel->code;
    if (USUALLY(!code->required_block[0]))
        return given;
    if (given.block[0] == 1 && given.block[1] == 1 && given.block[2] == 1)
        memcpy(given.block, code->required_block, sizeof given.block);
    for (int axis = 0; code->grid_counts_clusters && code->required_cluster[0] && axis < 3; axis++)
        given.grid[axis] *= code->required_cluster[axis];
    return given;
}

/* Takes no lock: shapes are only ever added, at the start of the list. */
static struct shape *find_shape(const struct kernel *kernel, const struct dimensions *dimensions) {
    bool is_full = kernel->shape_count >= root.settings.number[SETTING_MAX_SHAPES];
    for (struct shape *shape = kernel->shapes; shape; shape = shape->next)
        if (memcmp(&shape->dimensions, dimensions, sizeof *dimensions) == 0)
            return shape;
    return is_full || !dimensions->grid[0] ? kernel->other_shapes : NULL;
}

static void start_progress(struct shape *shape) {
    const struct past_shape *past =
        history_find(&root.history, shape->kernel->identity.key, &shape->dimensions);
    shape->progress.alone_ns = past ? past->alone_ns : UNKNOWN;
    shape->progress.instructions = past ? past->instructions : 0;
    shape->progress.has_counters = past && past->has_counters;
    shape->progress.has_sass = past && !past->sass_pending;
    shape->settled = shape->is_passed_over =
        !shape->kernel->selected || !shape->dimensions.grid[0] || (root.is_rerun && !past);
}

static struct shape *get_shape(const struct context *context, struct kernel *kernel,
                               const struct dimensions *dimensions,
                               const struct function_attributes *known) {
    struct shape *shape = find_shape(kernel, dimensions);
    if (shape)
        return shape;
    shape = calloc(1, sizeof *shape);
    if (!shape || !ARRAY_PUSH(shapes, shape)) {
        free(shape);
        return NULL;
    }
    bool is_apart =
        dimensions->grid[0] && kernel->shape_count < root.settings.number[SETTING_MAX_SHAPES];
    shape->kernel = kernel;
    shape->number = (int)shapes.count - 1;
    shape->dimensions = is_apart ? *dimensions : (struct dimensions){0};
    shape->occupancy = shape_record_empty(0, 0).occupancy;
    start_progress(shape);
    if (!is_apart) {
        kernel->other_shapes = shape;
        return shape;
    }
    if (known)
        attributes_occupancy(&context->device->attributes, known, kernel->code->barriers,
                             dimensions, &shape->occupancy);
    shape->next = kernel->shapes;
    kernel->shapes = shape;
    kernel->shape_count++;
    return shape;
}

/* The runtime launches by a CUkernel, which stands for a function in each context. Converting it
 * loads the module, as the launch would. */
static bool identify(CUfunction handle, CUfunction *function, CUmodule *module,
                     const char **symbol) {
    const struct api *api = &root.api;
    *function = handle;
    if (api->cuFuncGetModule(module, handle) != CUDA_SUCCESS) {
        modules_watch();
        if (api->cuKernelGetFunction(function, (CUkernel)handle) != CUDA_SUCCESS ||
            api->cuFuncGetModule(module, *function) != CUDA_SUCCESS)
            return false;
        modules_name_watched(*module);
    }
    return api->cuFuncGetName(symbol, *function) == CUDA_SUCCESS && *symbol;
}

OFF_USUAL_PATH static struct shape *meet(struct context *context, CUfunction handle,
                                         const struct dimensions *dimensions,
                                         struct kernel *kernel) {
    CUfunction function = NULL;
    CUmodule module = NULL;
    const char *symbol = NULL;
    struct function_attributes known;
    bool switched = contexts_visit(context->handle);
    bool identified = identify(handle, &function, &module, &symbol) &&
                      attributes_of_function(&root.api, function, &known);
    contexts_note_stack_limit(context);
    contexts_leave(switched);
    if (!identified)
        return NULL;
    root_lock();
    if (!kernel && (kernel = get_kernel(context, module, symbol, &known)))
        handles_put(context->handle, handle, kernel);
    struct dimensions as_run =
        kernel ? catalog_dimensions_as_run(kernel, *dimensions) : *dimensions;
    struct shape *shape = kernel ? get_shape(context, kernel, &as_run, &known) : NULL;
    root_unlock();
    return shape;
}

struct shape *catalog_shape(struct caller *caller, struct context *context, CUfunction handle,
                            const struct dimensions *dimensions) {
    struct kernel *kernel = handles_get(caller, context->handle, handle);
    struct dimensions as_run =
        kernel ? catalog_dimensions_as_run(kernel, *dimensions) : *dimensions;
    struct shape *shape = kernel ? find_shape(kernel, &as_run) : NULL;
    return shape || !handle ? shape : meet(context, handle, dimensions, kernel);
}

void catalog_reconsider(void) {
    root_lock();
    FOR_EACH (shape, shapes)
        (*shape)->settled_in = NULL;
    root_unlock();
}

void catalog_end_postponements(void) {
    root_lock();
    FOR_EACH (shape, shapes)
        if ((*shape)->is_postponed)
            (*shape)->is_postponed = false;
    root_unlock();
}

int64_t catalog_launches(void) {
    int64_t launches = 0;
    root_lock();
    FOR_EACH (shape, shapes)
        launches += catalog_launches_of(*shape);
    root_unlock();
    return launches;
}

void catalog_note_range(struct shape *shape) {
    if (!shape->nvtx_range)
        shape->nvtx_range = notes_copy(nvtx_current_range());
}

double catalog_time_so_far_ns(const struct shape *shape) {
    int64_t launches = catalog_launches_of(shape) + shape->graph_launches;
    double mean_ns = shape->timed_launches ? (double)shape->timed_ns / (double)shape->timed_launches
                     : shape->marked_launches
                         ? (double)shape->marked_ns / (double)shape->marked_launches
                         : (double)shape->progress.alone_ns;
    return mean_ns * (double)(launches ? launches : 1);
}

struct shape *catalog_shape_by_name(struct context *context, const char *symbol,
                                    const struct dimensions *dimensions) {
    struct kernel *kernel = get_kernel(context, NULL, symbol, NULL);
    return kernel ? get_shape(context, kernel, dimensions, NULL) : NULL;
}

struct shape *catalog_shape_numbered(size_t number) {
    return number < shapes.count ? shapes.items[number] : NULL;
}
