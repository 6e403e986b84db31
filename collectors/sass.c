#include "collectors/sass.h"

#include <stdlib.h>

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
    if (config->context)
        return config->context == context || fail(why, "only one context of a GPU can be patched");
    CUpti_SassMetrics_Config metrics[SASS_METRIC_COUNT];
    for (int i = 0; i < SASS_METRIC_COUNT; i++) {
        CUPTI_PARAMS(CUpti_SassMetrics_GetProperties_Params, properties, .pChipName = chip,
                     .pMetricName = metric_names[i]);
        if (!CUPTI_CALL(api, why, cuptiSassMetricsGetProperties, &properties))
            return false;
        config->metric_ids[i] = properties.metric.metricId;
        metrics[i] = (CUpti_SassMetrics_Config){.metricId = properties.metric.metricId,
                                                .outputGranularity =
                                                    CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    CUPTI_PARAMS(CUpti_SassMetricsSetConfig_Params, set, .numOfMetricConfig = SASS_METRIC_COUNT,
                 .pConfigs = metrics, .deviceIndex = (uint32_t)device);
    if (!CUPTI_CALL(api, why, cuptiSassMetricsSetConfig, &set))
        return config->is_spent &&
               fail(why, "CUPTI patches nothing more once a patched context has ended");
    config->context = context;
    return true;
}

void sass_forget_context(const struct api *api, struct sass_config *config, CUcontext context,
                         int device) {
    if (config->context != context)
        return;
    CUPTI_PARAMS(CUpti_SassMetricsUnsetConfig_Params, unset, .deviceIndex = (uint32_t)device);
    api->cuptiSassMetricsUnsetConfig(&unset);
    *config = (struct sass_config){.is_spent = true};
}

bool sass_begin(const struct api *api, CUcontext context, bool lazy, struct reason *why) {
    /* While kernels are traced every count is 0, and no call fails. */
    if (!trace_pause(why))
        return false;
    CUPTI_PARAMS(CUpti_SassMetricsEnable_Params, enable, .ctx = context,
                 .enableLazyPatching = lazy);
    if (CUPTI_CALL(api, why, cuptiSassMetricsEnable, &enable))
        return true;
    trace_resume(&(struct reason){""});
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
    CUPTI_PARAMS(CUpti_SassMetricsGetDataProperties_Params, size, .ctx = context);
    if (!CUPTI_CALL(api, why, cuptiSassMetricsGetDataProperties, &size))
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
    CUPTI_PARAMS(CUpti_SassMetricsFlushData_Params, flush, .ctx = context,
                 .numOfPatchedInstructionRecords = count, .numOfInstances = instances,
                 .pMetricsData = records);
    read = read && CUPTI_CALL(api, why, cuptiSassMetricsFlushData, &flush);
    for (size_t i = 0; read && i < count; i++)
        add_record(config, &records[i], instances, tally);
    free(records);
    free(values);
    return read;
}

bool sass_end(const struct api *api, CUcontext context, struct reason *why) {
    CUPTI_PARAMS(CUpti_SassMetricsDisable_Params, disable, .ctx = context);
    bool disabled = CUPTI_CALL(api, why, cuptiSassMetricsDisable, &disable);
    /* In this order: CUPTI refuses to trace while SASS metrics are on. */
    return trace_resume(disabled ? why : &(struct reason){""}) && disabled;
}
