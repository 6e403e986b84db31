/* CUPTI's SASS metrics. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/standin/cupti_checks.h"

enum metric { EXECUTED, LOADS, STORES, SECTORS, THREADS, METRIC_COUNT };
enum { FIRST_ID = 7000, SLOWDOWN = 10 };

static const char *const metric_names[METRIC_COUNT] = {
    "smsp__sass_inst_executed", "smsp__sass_inst_executed_op_local_ld",
    "smsp__sass_inst_executed_op_local_st", "smsp__sass_sectors_mem_local",
    "smsp__sass_thread_inst_executed_pred_on"};

static bool is_configured[DEVICES], was_configured[DEVICES];
/* The contexts whose memory a configuration holds. */
static struct {
    CUcontext context;
    uint32_t id;
} holders[CONTEXTS];

bool sass_is_on_anywhere(void) {
    bool is_on = false;
    for (int i = 0; i < CONTEXTS; i++)
        is_on |= holders[i].context && holders[i].context->sass.is_on;
    return is_on;
}

void sass_add(struct work *work) {
    struct CUctx_st *context = work->context;
    struct behaviour *behaviour = standin_behaviour(work->code->name);
    if (context->sass.is_on || behaviour->is_left_slow)
        work->ns *= SLOWDOWN;
    if (!context->sass.is_on)
        return;
    behaviour->is_left_slow = gpu_variable("STANDIN_STAY_SLOW");
    if (gpu_variable("STANDIN_LOG"))
        fprintf(stderr, "standin: patched %s\n", work->code->name);
    work->holds_others = context->sass.is_lazy;
    /* Without a range profiler only the first kernel has records, and tracing never resumes. */
    if (!context->profiler)
        trace_break();
    if ((context->profiler || context->sass.sessions == 1) &&
        !ARRAY_PUSH(context->sass.counted, *work))
        abort();
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *call) {
    CHECK_PARAMS(call, structSize, 56);
    for (int metric = 0; counters_are_initialized() && metric < METRIC_COUNT; metric++) {
        call->metric.metricId = FIRST_ID + metric;
        if (strcmp(call->pMetricName, metric_names[metric]) == 0)
            return CUPTI_SUCCESS;
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *call) {
    CHECK_PARAMS(call, structSize, 36);
    if (was_configured[call->deviceIndex])
        return CUPTI_ERROR_OUT_OF_MEMORY;
    is_configured[call->deviceIndex] = was_configured[call->deviceIndex] = true;
    return CUPTI_SUCCESS;
}

static void free_configuration(int device) {
    for (int i = 0; i < CONTEXTS; i++) {
        CUcontext context = holders[i].context;
        if (!holders[i].id || context->device != device)
            continue;
        if (!context->is_live || context->id != holders[i].id) {
            fputs("standin: CUPTI frees memory of a context that has ended\n", stderr);
            abort();
        }
        holders[i].id = 0;
    }
}

__attribute__((destructor)) static void free_configurations(void) {
    for (int device = 0; device < DEVICES; device++)
        free_configuration(device);
}

CUptiResult cuptiSassMetricsUnsetConfig(CUpti_SassMetricsUnsetConfig_Params *call) {
    CHECK_PARAMS(call, structSize, 20);
    free_configuration((int)call->deviceIndex);
    is_configured[call->deviceIndex] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *call) {
    CHECK_PARAMS(call, structSize, 25);
    CUcontext context = call->ctx;
    if (!is_configured[context->device] || context->sass.is_on)
        return CUPTI_ERROR_INVALID_OPERATION;
    bool fails_halfway = !call->enableLazyPatching && gpu_variable("STANDIN_LARGE");
    if (!fails_halfway)
        gpu_log(call->enableLazyPatching ? "patching lazily" : "patching eagerly");
    gpu_lock();
    holders[context->index].context = context;
    if (!holders[context->index].id)
        holders[context->index].id = context->id;
    context->sass.is_on = true;
    context->sass.is_lazy = call->enableLazyPatching;
    context->sass.sessions++;
    context->sass.has_hidden_code_from_sampling |= !sampling_is_enabled(context);
    gpu_unlock();
    return fails_halfway ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *call) {
    CHECK_PARAMS(call, structSize, 32);
    gpu_wait(call->ctx);
    gpu_lock();
    call->ctx->sass.is_on = false;
    gpu_unlock();
    return CUPTI_SUCCESS;
}

/* Negative where the metric does not apply to the instruction. */
static int64_t per_warp(const struct work *work, size_t offset, enum metric metric) {
    uint32_t opcode =
        bytes_word((struct bytes){work->code->text, work->code->text_bytes}, offset) & 0x1ff;
    int64_t generic = opcode == 0x180 ? standin_behaviour(work->code->name)->generic_loads : 0;
    int64_t loads = opcode == 0x183 ? 1 : generic;
    int64_t stores = opcode == 0x187;
    const int64_t values[METRIC_COUNT] = {1, loads, stores, 4 * (loads + stores), 32};
    return values[metric] ? values[metric] : -1;
}

/* A record holds one metric of one instruction. Under the trace, every count is 0. */
static size_t make_records(CUcontext context, CUpti_SassMetrics_Data *records) {
    size_t count = 0;
    gpu_lock();
    FOR_EACH (work, context->sass.counted)
        for (size_t i = 0; i < work->code->text_bytes / 16 * METRIC_COUNT; i++) {
            size_t offset = i / METRIC_COUNT * 16;
            int64_t value = per_warp(work, offset, i % METRIC_COUNT);
            if (value >= 0 && records) {
                records[count].functionName = work->code->name;
                records[count].pcOffset = (uint32_t)offset;
                records[count].pInstanceValues->metricId = FIRST_ID + i % METRIC_COUNT;
                records[count].pInstanceValues->value =
                    work->is_traced || gpu_variable("STANDIN_ZERO")
                        ? 0
                        : (uint64_t)(value * gpu_warps(work));
            }
            count += value >= 0;
        }
    gpu_unlock();
    return count;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *call) {
    CHECK_PARAMS(call, structSize, 40);
    call->numOfPatchedInstructionRecords = make_records(call->ctx, NULL);
    call->numOfInstances = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *call) {
    CHECK_PARAMS(call, structSize, 40);
    gpu_wait(call->ctx);
    gpu_lock();
    bool fits = call->numOfPatchedInstructionRecords == make_records(call->ctx, NULL);
    if (fits) {
        make_records(call->ctx, call->pMetricsData);
        call->ctx->sass.counted.count = 0;
    }
    gpu_unlock();
    return fits ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
