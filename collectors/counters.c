#include "collectors/counters.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/cupti_search.h"
#include "collectors/params.h"

/* Restarting costs some 30 ms, so ranges are decoded in batches. Room for each range adds 1 ms to
 * the first start. */
enum { BATCH_RANGES = 32 };

enum metric {
    OCCUPANCY,
    INSTRUCTIONS,
    LOADS,
    STORES,
    LOAD_SECTORS,
    STORE_SECTORS,
    LOAD_MISSES,
    THREAD_INSTRUCTIONS,
    METRIC_COUNT
};

static const char *metric_names[METRIC_COUNT] = {
    [OCCUPANCY] = "sm__warps_active.avg.pct_of_peak_sustained_active",
    [INSTRUCTIONS] = "smsp__inst_executed.sum",
    [LOADS] = "smsp__inst_executed_op_local_ld.sum",
    [STORES] = "smsp__inst_executed_op_local_st.sum",
    [LOAD_SECTORS] = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum",
    [STORE_SECTORS] = "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
    [LOAD_MISSES] = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld_lookup_miss.sum",
    [THREAD_INSTRUCTIONS] = "smsp__thread_inst_executed.sum",
};

struct counters {
    struct counters *next_abandoned;
    const struct api *api;
    counters_receiver *receive;
    char chip[32];
    CUpti_RangeProfiler_Object *profiler;
    CUpti_Profiler_Host_Object *host;
    uint8_t *config, *image;
    size_t config_bytes, image_bytes;
    bool started, has_ever_started;
    size_t range_count;
    void *tags[BATCH_RANGES];
    char range_names[BATCH_RANGES][8]; /* Ranges of one name would be added up. */
};

static atomic_bool is_initialized;

bool counters_initialize(const struct api *api, struct reason *why) {
    cupti_load_perfworks(api->cupti_path);
    PROFILER_PARAMS(CUpti_Profiler_Initialize_Params, initialize);
    if (!CUPTI_CALL(api, why, cuptiProfilerInitialize, &initialize))
        return false;
    is_initialized = true;
    return true;
}

void counters_deinitialize(const struct api *api) {
    PROFILER_PARAMS(CUpti_Profiler_DeInitialize_Params, deinitialize);
    if (atomic_exchange(&is_initialized, false))
        api->cuptiProfilerDeInitialize(&deinitialize);
}

/* The first call gives only the size of the answer. */
bool counters_are_free(const struct api *api, CUcontext context, struct reason *why) {
    PROFILER_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, ask, .ctx = context);
    if (!counters_initialize(api, why) ||
        !CUPTI_CALL(api, why, cuptiProfilerGetCounterAvailability, &ask))
        return false;
    uint8_t *answer = ask.pCounterAvailabilityImage = malloc(ask.counterAvailabilityImageSize);
    bool are_free = (answer || fail_memory(why)) &&
                    CUPTI_CALL(api, why, cuptiProfilerGetCounterAvailability, &ask);
    free(answer);
    return are_free;
}

struct counters *counters_enable(const struct api *api, CUcontext context, int device,
                                 counters_receiver *receive, struct reason *why) {
    struct counters *session = calloc(1, sizeof *session);
    PROFILER_PARAMS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = (size_t)device);
    PROFILER_PARAMS(CUpti_RangeProfiler_Enable_Params, enable, .ctx = context);
    if (!(session || fail_memory(why)) || !counters_initialize(api, why) ||
        !CUPTI_CALL(api, why, cuptiDeviceGetChipName, &chip) ||
        !CUPTI_CALL(api, why, cuptiRangeProfilerEnable, &enable)) {
        free(session);
        return NULL;
    }
    session->api = api;
    session->receive = receive;
    session->profiler = enable.pRangeProfilerObject;
    snprintf(session->chip, sizeof session->chip, "%s", chip.pChipName);
    return session;
}

const char *counters_chip(const struct counters *session) {
    return session->chip;
}

static bool make_config(struct counters *session, struct reason *why) {
    const struct api *api = session->api;
    PROFILER_PARAMS(CUpti_Profiler_Host_Initialize_Params, host,
                    .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = session->chip);
    if (!CUPTI_CALL(api, why, cuptiProfilerHostInitialize, &host))
        return false;
    session->host = host.pHostObject;
    PROFILER_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = session->host,
                    .ppMetricNames = metric_names, .numMetrics = METRIC_COUNT);
    PROFILER_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, size,
                    .pHostObject = session->host);
    if (!CUPTI_CALL(api, why, cuptiProfilerHostConfigAddMetrics, &add) ||
        !CUPTI_CALL(api, why, cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    session->config_bytes = size.configImageSize;
    session->config = calloc(1, session->config_bytes);
    PROFILER_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, get, .pHostObject = session->host,
                    .configImageSize = session->config_bytes, .pConfigImage = session->config);
    PROFILER_PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes,
                    .configImageSize = session->config_bytes, .pConfigImage = session->config);
    return (session->config || fail_memory(why)) &&
           CUPTI_CALL(api, why, cuptiProfilerHostGetConfigImage, &get) &&
           CUPTI_CALL(api, why, cuptiProfilerHostGetNumOfPasses, &passes) &&
           (passes.numOfPasses == 1 ||
            fail(why, "the counters take %zu passes on %s, and launches are never replayed",
                 passes.numOfPasses, session->chip));
}

static bool make_image(struct counters *session, struct reason *why) {
    PROFILER_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
                    .pRangeProfilerObject = session->profiler, .pMetricNames = metric_names,
                    .numMetrics = METRIC_COUNT, .maxNumOfRanges = BATCH_RANGES,
                    .maxNumRangeTreeNodes = BATCH_RANGES);
    if (!CUPTI_CALL(session->api, why, cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    session->image_bytes = size.counterDataSize;
    session->image = calloc(1, session->image_bytes);
    return session->image || fail_memory(why);
}

static void free_config(struct counters *session) {
    PROFILER_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, host, .pHostObject = session->host);
    if (session->host)
        session->api->cuptiProfilerHostDeinitialize(&host);
    free(session->config);
    session->host = NULL;
    session->config = NULL;
}

static bool start_batch(struct counters *session, struct reason *why) {
    PROFILER_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, clear,
                    .pRangeProfilerObject = session->profiler,
                    .counterDataSize = session->image_bytes, .pCounterData = session->image);
    /* User ranges, because automatic ones fail around a graph launch. */
    PROFILER_PARAMS(CUpti_RangeProfiler_SetConfig_Params, config,
                    .pRangeProfilerObject = session->profiler, .configSize = session->config_bytes,
                    .pConfig = session->config, .counterDataImageSize = session->image_bytes,
                    .pCounterDataImage = session->image, .range = CUPTI_UserRange,
                    .replayMode = CUPTI_UserReplay, .maxRangesPerPass = BATCH_RANGES,
                    .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
    PROFILER_PARAMS(CUpti_RangeProfiler_Start_Params, start,
                    .pRangeProfilerObject = session->profiler);
    session->started =
        CUPTI_CALL(session->api, why, cuptiRangeProfilerCounterDataImageInitialize, &clear) &&
        CUPTI_CALL(session->api, why, cuptiRangeProfilerSetConfig, &config) &&
        CUPTI_CALL(session->api, why, cuptiRangeProfilerStart, &start);
    return session->started;
}

bool counters_open_range(struct counters *session, struct reason *why) {
    char *name = session->range_names[session->range_count];
    snprintf(name, sizeof session->range_names[0], "%d",
             (int)(session->range_count % BATCH_RANGES));
    PROFILER_PARAMS(CUpti_RangeProfiler_PushRange_Params, push,
                    .pRangeProfilerObject = session->profiler, .pRangeName = name);
    return CUPTI_CALL(session->api, why, cuptiRangeProfilerPushRange, &push);
}

bool counters_close_range(struct counters *session, void *tag, struct reason *why) {
    PROFILER_PARAMS(CUpti_RangeProfiler_PopRange_Params, pop,
                    .pRangeProfilerObject = session->profiler);
    session->tags[session->range_count++] = tag;
    return CUPTI_INSIST(session->api, why, cuptiRangeProfilerPopRange, &pop);
}

static bool evaluate(const struct counters *session, size_t range, struct counters_record *record,
                     struct reason *why) {
    double values[METRIC_COUNT] = {0};
    PROFILER_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluation,
                    .pHostObject = session->host, .pCounterDataImage = session->image,
                    .counterDataImageSize = session->image_bytes, .rangeIndex = range,
                    .ppMetricNames = metric_names, .numMetrics = METRIC_COUNT,
                    .pMetricValues = values);
    if (!CUPTI_CALL(session->api, why, cuptiProfilerHostEvaluateToGpuValues, &evaluation))
        return false;
    for (int i = 0; i < METRIC_COUNT; i++)
        if (!(values[i] >= 0 && values[i] < 0x1p62))
            return fail(why, "CUPTI gave no value for %s", metric_names[i]);
    *record = (struct counters_record){
        .achieved_occupancy = values[OCCUPANCY],
        .traffic = {llround(values[INSTRUCTIONS]), llround(values[LOADS]), llround(values[STORES]),
                    llround(values[LOAD_SECTORS]), llround(values[STORE_SECTORS])},
        .load_miss_sectors = llround(values[LOAD_MISSES]),
        .thread_instructions = llround(values[THREAD_INSTRUCTIONS]),
    };
    return record->traffic.instructions > 0 || fail_as(why, REASON_COUNTERS_EMPTY);
}

static bool stop_and_decode(struct counters *session, struct reason *why) {
    PROFILER_PARAMS(CUpti_RangeProfiler_Stop_Params, stop,
                    .pRangeProfilerObject = session->profiler);
    PROFILER_PARAMS(CUpti_RangeProfiler_DecodeData_Params, decode,
                    .pRangeProfilerObject = session->profiler);
    PROFILER_PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params, info,
                    .pCounterDataImage = session->image,
                    .counterDataImageSize = session->image_bytes);
    session->started = false;
    /* Results are matched to launches by position, so one missing range spoils them all. */
    return CUPTI_INSIST(session->api, why, cuptiRangeProfilerStop, &stop) &&
           CUPTI_CALL(session->api, why, cuptiRangeProfilerDecodeData, &decode) &&
           CUPTI_CALL(session->api, why, cuptiRangeProfilerGetCounterDataInfo, &info) &&
           ((info.numTotalRanges == session->range_count && !decode.numOfRangeDropped) ||
            fail(why, "CUPTI returned %zu of %zu counter ranges", info.numTotalRanges,
                 session->range_count));
}

static void hand_over(struct counters *session, bool decoded, struct reason *why) {
    for (size_t i = 0; i < session->range_count; i++) {
        struct counters_record record;
        if (session->tags[i])
            session->receive(session->tags[i],
                             decoded && evaluate(session, i, &record, why) ? &record : NULL, why);
    }
    session->range_count = 0;
}

/* Once a kernel has been patched, the first decode of any later session can fail. So there an
 * empty batch goes first, which takes 20 ms. */
static bool start_first_batch(struct counters *session, struct reason *why) {
    static atomic_bool any_has_started;
    if (!start_batch(session, why))
        return false;
    session->has_ever_started = true;
    if (!atomic_exchange(&any_has_started, true))
        return true;
    stop_and_decode(session, &(struct reason){0});
    return start_batch(session, why);
}

bool counters_start(struct counters *session, struct reason *why) {
    if (session->range_count == BATCH_RANGES)
        counters_decode(session);
    if (session->started)
        return true;
    if (!session->image && !(make_config(session, why) && make_image(session, why))) {
        free_config(session);
        return false;
    }
    return session->has_ever_started ? start_batch(session, why) : start_first_batch(session, why);
}

bool counters_are_held(const struct counters *session) {
    return session->has_ever_started;
}

void counters_decode(struct counters *session) {
    struct reason why = {0};
    if (session->started)
        hand_over(session, stop_and_decode(session, &why), &why);
}

/* CUPTI still refers to the session's images, so they are kept, where a leak checker sees them. */
static void abandon(struct counters *session) {
    static _Atomic(struct counters *) abandoned;
    session->next_abandoned = atomic_exchange(&abandoned, session);
}

void counters_free(struct counters *session, bool idle) {
    struct reason why;
    if (!idle) {
        reason_set(&why, REASON_CONTEXT_ENDED_BUSY);
        hand_over(session, false, &why);
        abandon(session);
        return;
    }
    counters_decode(session);
    PROFILER_PARAMS(CUpti_RangeProfiler_Disable_Params, disable,
                    .pRangeProfilerObject = session->profiler);
    if (!CUPTI_INSIST(session->api, &why, cuptiRangeProfilerDisable, &disable)) {
        abandon(session);
        return;
    }
    free_config(session);
    free(session->image);
    free(session);
}
