#include "inject/replay/builds.h"

#include <stdlib.h>

#include "base/files.h"
#include "inject/replay/cache_preferences.h"

struct loading {
    struct builds *builds;
    const struct context *context;
    const struct shape *shape;
    const struct program_launch *launch;
    ARRAY(const char *) names; /* Those of builds->variables. */
};

/* Keeps pointers into `text`. */
static bool find_variables(struct loading *loading, CUmodule module, char *text,
                           struct reason *why) {
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *name = line + 1;
        struct allocation variable = {.kind = ALLOCATION_VARIABLE};
        CUresult result =
            root_api()->cuModuleGetGlobal(&variable.address, &variable.bytes, module, name);
        if (result == CUDA_ERROR_NOT_FOUND && *line == TRIAL_MAY_WRITE)
            return fail(why, "the driver does not give the address of its variable %.200s", name);
        if (result == CUDA_ERROR_NOT_FOUND)
            continue;
        if (!queue_check("cuModuleGetGlobal", result, why))
            return false;
        if (!ARRAY_PUSH(loading->builds->variables.all, variable) ||
            !ARRAY_PUSH(loading->names, name))
            return fail_memory(why);
    }
    return true;
}

static bool match_variables(const struct loading *loading, struct build *build,
                            struct reason *why) {
    build->variables = calloc(loading->names.count + 1, sizeof *build->variables);
    if (!build->variables)
        return fail_memory(why);
    for (size_t i = 0; i < loading->names.count; i++) {
        size_t bytes = 0;
        CUresult result = root_api()->cuModuleGetGlobal(&build->variables[i], &bytes, build->module,
                                                        loading->names.items[i]);
        if (result == CUDA_ERROR_NOT_FOUND)
            build->variables[i] = 0;
        else if (!queue_check("cuModuleGetGlobal", result, why))
            return false;
        else if (bytes != loading->builds->variables.all.items[i].bytes)
            return fail(why, "its variable %.200s has another size", loading->names.items[i]);
    }
    return true;
}

/* Gives a variant what the program has set on its own function. */
static bool copy_attributes(const struct loading *loading, CUfunction function,
                            struct reason *why) {
    static const CUfunction_attribute attributes[] = {
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};
    const struct api *api = root_api();
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        int wanted = 0;
        int own = 0;
        /* A GPU without clusters does not know their attributes. */
        if (!api->cuFuncGetAttribute(&wanted, attributes[i], loading->builds->shipped_function) &&
            !api->cuFuncGetAttribute(&own, attributes[i], function) && own != wanted &&
            !DRIVER_TRY(why, cuFuncSetAttribute, function, attributes[i], wanted))
            return false;
    }
    CUfunc_cache preference =
        cache_preferences_get(loading->launch->handle, loading->builds->shipped_function);
    if (preference && !DRIVER_TRY(why, cuFuncSetCacheConfig, function, preference))
        return false;
    int shared_bytes = (int)loading->launch->config.sharedMemBytes;
    return !shared_bytes ||
           DRIVER_TRY(why, cuFuncSetAttribute, function,
                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
}

static double theoretical_occupancy(const struct loading *loading, CUfunction function) {
    struct function_attributes attributes;
    struct occupancy_record occupancy = {.theoretical = UNKNOWN};
    if (attributes_of_function(root_api(), function, &attributes))
        attributes_occupancy(&loading->context->device->attributes, &attributes,
                             loading->shape->kernel->code->barriers, &loading->shape->dimensions,
                             &occupancy);
    return occupancy.theoretical;
}

static void unload(struct build *build) {
    if (build->variant != SHIPPED && build->module)
        root_api()->cuModuleUnload(build->module);
    free(build->variables);
}

static void load_variant(const struct loading *loading, const void *cubin, struct build build) {
    struct reason *why = &build.outcome->reason;
    bool is_loaded = DRIVER_TRY(why, cuModuleLoadData, &build.module, cubin) &&
                     DRIVER_TRY(why, cuModuleGetFunction, &build.function, build.module,
                                loading->shape->kernel->code->symbol) &&
                     copy_attributes(loading, build.function, why) &&
                     match_variables(loading, &build, why) &&
                     (ARRAY_PUSH(loading->builds->all, build) || fail_memory(why));
    if (is_loaded) {
        *why = (struct reason){0};
        build.outcome->figures.theoretical_occupancy =
            theoretical_occupancy(loading, build.function);
    } else {
        reason_format(why, "it cannot be loaded: %s", why->text);
        unload(&build);
    }
}

/* Takes `path`. NULL if there is no such file. */
static char *read_file(char *path, struct reason *why) {
    size_t size = 0;
    reason_set(why, REASON_OUT_OF_MEMORY);
    char *bytes = path ? files_read(path, &size, why) : NULL;
    free(path);
    return bytes;
}

bool builds_load(struct builds *builds, const char *folder, const struct context *context,
                 const struct shape *shape, const struct program_launch *launch,
                 struct trial_outcome *outcome, struct reason *why) {
    struct loading loading = {builds, context, shape, launch, {0}};
    struct build shipped = {.variant = SHIPPED, .function = launch->handle};
    const char *symbol = NULL;
    int64_t key = shape->kernel->identity.key;
    char *names = read_file(trials_path(folder, key, "variables"), why);
    bool is_ready =
        names &&
        (shapes_identify(launch->handle, &builds->shipped_function, &shipped.module, &symbol) ||
         fail(why, "the driver does not give its module")) &&
        find_variables(&loading, shipped.module, names, why) &&
        (ARRAY_PUSH(builds->all, shipped) || fail_memory(why));
    for (int variant = 0; is_ready && variant < TRIAL_MOST_VARIANTS; variant++) {
        struct build build = {.variant = variant, .outcome = &outcome->variants[variant]};
        char *cubin = read_file(trials_cubin_path(folder, key, variant), &build.outcome->reason);
        if (cubin)
            load_variant(&loading, cubin, build);
        free(cubin);
    }
    free(loading.names.items);
    free(names);
    return is_ready;
}

void builds_clear(struct builds *builds) {
    FOR_EACH (build, builds->all)
        unload(build);
    free(builds->all.items);
    free(builds->variables.all.items);
}

bool builds_copy_variables(const struct builds *builds, const struct build *build,
                           enum variables_direction direction, const struct queue *queue,
                           struct reason *why) {
    for (size_t i = 0; build->variables && i < builds->variables.all.count; i++) {
        const struct allocation *shipped = &builds->variables.all.items[i];
        CUdeviceptr own = build->variables[i];
        bool is_inward = direction == INTO_VARIANT;
        if (own && !DRIVER_TRY(why, cuMemcpyDtoDAsync, is_inward ? own : shipped->address,
                               is_inward ? shipped->address : own, shipped->bytes, queue->stream))
            return false;
    }
    return true;
}
