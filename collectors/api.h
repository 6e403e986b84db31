/* The driver and CUPTI, as a table of functions found at run time. The library links to neither,
 * so it loads anywhere and can share the CUPTI that a program brings. */
#pragma once

/* First, since the headers of CUPTI 13.1 and 13.2 use bool without including this. */
#include <stdbool.h>

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include "base/reason.h"

/* cuda.h renames some of these to their current versions, here as everywhere. */
// clang-format off
#define API_DRIVER_FUNCTIONS(X) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetLimit) X(cuCtxPopCurrent) X(cuCtxPushCurrent) \
    X(cuCtxRecordEvent) X(cuDeviceGetAttribute) X(cuDeviceGetName) X(cuDeviceGetUuid) \
    X(cuDriverGetVersion) X(cuEventCreate) X(cuEventQuery) X(cuFuncGetAttribute) \
    X(cuFuncGetModule) X(cuFuncGetName) X(cuGraphAddMemcpyNode) X(cuGraphAddMemsetNode) \
    X(cuGraphChildGraphNodeGetGraph) X(cuGraphClone) X(cuGraphCreate) X(cuGraphDestroy) \
    X(cuGraphExecDestroy) X(cuGraphGetEdges_v2) X(cuGraphGetNodes) X(cuGraphInstantiateWithFlags) \
    X(cuGraphKernelNodeGetAttribute) X(cuGraphKernelNodeGetParams) X(cuGraphKernelNodeSetParams) \
    X(cuGraphLaunch) X(cuGraphMemcpyNodeGetParams) X(cuGraphMemsetNodeGetParams) \
    X(cuGraphNodeFindInClone) X(cuGraphNodeGetType) X(cuKernelGetFunction) X(cuLaunchKernelEx) \
    X(cuKernelGetLibrary) X(cuStreamGetCtx) X(cuStreamGetCtx_v2) X(cuStreamIsCapturing) \
    /* For `sweep` and `apply`. */ \
    X(cuCtxSetLimit) X(cuDeviceGetCount) X(cuEventDestroy) X(cuFuncGetParamInfo) \
    X(cuFuncSetAttribute) X(cuMemAlloc) X(cuMemFree) X(cuMemGetAccess) X(cuMemGetInfo) \
    X(cuMemcpyDtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyHtoDAsync) X(cuMemsetD8Async) \
    X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadData) X(cuModuleUnload) \
    X(cuFuncSetCacheConfig) X(cuPointerGetAttributes)

#define API_CUPTI_FUNCTIONS(X) \
    X(cuptiActivityDisable) X(cuptiActivityEnable) X(cuptiActivityFlushAll) \
    X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityRegisterCallbacks) X(cuptiDeviceGetChipName) X(cuptiEnableCallback) \
    X(cuptiGetCallbackName) X(cuptiGetContextId) X(cuptiGetResultString) \
    X(cuptiGetTimestamp) X(cuptiGetVersion) \
    X(cuptiProfilerHostConfigAddMetrics) X(cuptiProfilerHostDeinitialize) \
    X(cuptiProfilerHostEvaluateToGpuValues) X(cuptiProfilerHostGetConfigImage) \
    X(cuptiProfilerHostGetConfigImageSize) X(cuptiProfilerHostGetNumOfPasses) \
    X(cuptiProfilerHostInitialize) X(cuptiProfilerInitialize) \
    X(cuptiProfilerGetCounterAvailability) \
    X(cuptiRangeProfilerCounterDataImageInitialize) X(cuptiRangeProfilerDecodeData) \
    X(cuptiRangeProfilerDisable) X(cuptiRangeProfilerEnable) \
    X(cuptiRangeProfilerGetCounterDataInfo) X(cuptiRangeProfilerGetCounterDataSize) \
    X(cuptiRangeProfilerPopRange) X(cuptiRangeProfilerPushRange) X(cuptiRangeProfilerSetConfig) \
    X(cuptiRangeProfilerStart) X(cuptiRangeProfilerStop) X(cuptiSassMetricsDisable) \
    X(cuptiSassMetricsEnable) X(cuptiSassMetricsFlushData) X(cuptiSassMetricsGetDataProperties) \
    X(cuptiSassMetricsGetProperties) X(cuptiSassMetricsSetConfig) X(cuptiSassMetricsUnsetConfig) \
    X(cuptiPCSamplingDisable) X(cuptiPCSamplingEnable) X(cuptiPCSamplingGetData) \
    X(cuptiPCSamplingGetNumStallReasons) X(cuptiPCSamplingGetStallReasons) \
    X(cuptiPCSamplingSetConfigurationAttribute) X(cuptiPCSamplingStart) X(cuptiPCSamplingStop) \
    X(cuptiRegisterComputeCrcCallback) X(cuptiSubscribe) X(cuptiUnsubscribe) \
    /* For --stop-after. */ \
    X(cuptiEnableDomain) X(cuptiFinalize) X(cuptiProfilerDeInitialize)
// clang-format on

struct api {
#define API_MEMBER(name) __typeof__(name) *(name);
    API_DRIVER_FUNCTIONS(API_MEMBER)
    API_CUPTI_FUNCTIONS(API_MEMBER)
#undef API_MEMBER
    char *cupti_path;
    char driver_version[32]; /* Empty if the driver's file name does not give it. */
    int cuda_version, cupti_version;
};

/* Fills the table from the loaded driver and the best CUPTI; see cupti_search.h for `hint`. */
bool api_load(struct api *api, const char *hint, struct reason *why);

/* True for success. Otherwise `why` names the call and the error, and the cure if one is known. */
bool api_check(const struct api *api, const char *call, CUptiResult result, struct reason *why);

#define CUPTI_CALL(api, why, function, ...) \
    api_check(api, #function, (api)->function(__VA_ARGS__), why)

/* Three tries, for a call whose failure would last: above all, one that undoes another. */
#define CUPTI_INSIST(...) \
    (CUPTI_CALL(__VA_ARGS__) || CUPTI_CALL(__VA_ARGS__) || CUPTI_CALL(__VA_ARGS__))
