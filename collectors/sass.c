#include "collectors/sass.h"

#include <stdlib.h>

#include "collectors/params.h"
#include "collectors/trace.h"

static const char *const metric_names[SASS_METRIC_COUNT] = {
    [SASS_EXECUTED] = "smsp__sass_inst_executed",
    [SASS_LOCAL_LOADS] = "smsp__sass_inst_executed_op_local_ld",
    [SASS_LOCAL_STORES] = "smsp__sass_inst_executed_op_local_st",
    [SASS_LOCAL_SECTORS] = "smsp__sass_sectors_mem_local",
    [SASS_ACTIVE_THREADS] = "smsp__sass_thread_inst_executed_pred_on",
};

bool sass_configure(const struct api *api, struct sass_config *config, CUcontext context,
                    int device, const char *chip, struct reason *why) {
    if (config->context && config->context != context)
        return fail_as(why, REASON_OTHER_CONTEXT_PATCHED);
    if (config->is_set)
        return true;
    CUpti_SassMetrics_Config metrics[SASS_METRIC_COUNT];
    for (int i = 0; i < SASS_METRIC_COUNT; i++) {
        PROFILER_PARAMS(CUpti_SassMetrics_GetProperties_Params, properties, .pChipName = chip,
                        .pMetricName = metric_names[i]);
        if (!CUPTI_CALL(api, why, cuptiSassMetricsGetProperties, &properties))
            return false;
        config->metric_ids[i] = properties.metric.metricId;
        metrics[i] = (CUpti_SassMetrics_Config){.metricId = properties.metric.metricId,
                                                .outputGranularity =
                                                    CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    PROFILER_PARAMS(CUpti_SassMetricsSetConfig_Params, set, .numOfMetricConfig = SASS_METRIC_COUNT,
                    .pConfigs = metrics, .deviceIndex = (uint32_t)device);
    if (!CUPTI_CALL(api, why, cuptiSassMetricsSetConfig, &set))
        return config->is_spent && fail_as(why, REASON_PATCHED_CONTEXT_ENDED);
    config->is_set = true;
    return true;
}

void sass_unconfigure(const struct api *api, struct sass_config *config, int device) {
    if (!config->is_set)
        return;
    PROFILER_PARAMS(CUpti_SassMetricsUnsetConfig_Params, unset, .deviceIndex = (uint32_t)device);
    struct reason why;
    config->is_set = !CUPTI_INSIST(api, &why, cuptiSassMetricsUnsetConfig, &unset);
    config->is_spent = true;
}

bool sass_begin(const struct api *api, struct sass_config *config, CUcontext context, bool lazy,
                bool *is_left_patched, struct reason *why) {
    /* While kernels are traced every count is 0, and no call fails. */
    if (!trace_pause(why))
        return false;
    PROFILER_PARAMS(CUpti_SassMetricsEnable_Params, enable, .ctx = context,
                    .enableLazyPatching = lazy);
    if (CUPTI_CALL(api, why, cuptiSassMetricsEnable, &enable)) {
        config->context = context;
        return true;
    }
    /* Enabling can fail halfway, as beside a cuBLAS handle, and leaves what it has patched. */
    *is_left_patched = !sass_end(api, context, &(struct reason){0});
    return false;
}

/* A record holds one metric of one instruction. */
static void add_record(const struct sass_config *config, const CUpti_SassMetrics_Data *record,
                       size_t instances, struct tally *tally) {
    for (size_t i = 0; i < instances; i++) {
        const CUpti_SassMetrics_InstanceValue *value = &record->pInstanceValues[i];
        for (int metric = 0; value->value && metric < SASS_METRIC_COUNT; metric++)
            if (value->metricId == config->metric_ids[metric])
                tally_add(tally, record->functionName ? record->functionName : "", record->pcOffset,
                          metric, (int64_t)value->value);
    }
}

bool sass_read(const struct api *api, const struct sass_config *config, CUcontext context,
               struct tally *tally, struct reason *why) {
    PROFILER_PARAMS(CUpti_SassMetricsGetDataProperties_Params, size, .ctx = context);
    if (!CUPTI_INSIST(api, why, cuptiSassMetricsGetDataProperties, &size))
        return false;
    size_t count = size.numOfPatchedInstructionRecords;
    size_t instances = size.numOfInstances;
    if (!count || !instances)
        return true;

    CUpti_SassMetrics_Data *records = calloc(count, sizeof *records);
    CUpti_SassMetrics_InstanceValue *values = calloc(count * instances, sizeof *values);
    bool read = (records && values) || fail_memory(why);
    for (size_t i = 0; read && i < count; i++)
        records[i] = (CUpti_SassMetrics_Data){.structSize = sizeof *records,
                                              .pInstanceValues = values + i * instances};
    PROFILER_PARAMS(CUpti_SassMetricsFlushData_Params, flush, .ctx = context,
                    .numOfPatchedInstructionRecords = count, .numOfInstances = instances,
                    .pMetricsData = records);
    read = read && CUPTI_INSIST(api, why, cuptiSassMetricsFlushData, &flush);
    for (size_t i = 0; read && i < count; i++)
        add_record(config, &records[i], instances, tally);
    free(records);
    free(values);
    return read;
}

bool sass_disable(const struct api *api, CUcontext context, struct reason *why) {
    PROFILER_PARAMS(CUpti_SassMetricsDisable_Params, disable, .ctx = context);
    return CUPTI_INSIST(api, why, cuptiSassMetricsDisable, &disable);
}

bool sass_end(const struct api *api, CUcontext context, struct reason *why) {
    /* In this order: CUPTI refuses to trace while SASS metrics are on. */
    bool disabled = sass_disable(api, context, why);
    trace_resume(&(struct reason){0});
    return disabled;
}
