/* CUPTI's parameter structs, at the sizes that the oldest supported CUPTI knows.
 *
 * Each struct starts with its size. A release may add members at the end, and the headers' own
 * _STRUCT_SIZE then grows, but an older CUPTI refuses a size that it does not know. A newer one
 * takes the older sizes. So the size given is always that of 12.6, whatever the headers. */
#pragma once

#include <stddef.h>

#include "collectors/api.h"

/* Where each struct's size ends in CUPTI 12.6. A struct that is not listed does not compile. */
#define LAST_OF_CUpti_Profiler_Initialize_Params pPriv
#define LAST_OF_CUpti_Profiler_DeInitialize_Params pPriv
#define LAST_OF_CUpti_Profiler_GetCounterAvailability_Params pCounterAvailabilityImage
#define LAST_OF_CUpti_Device_GetChipName_Params pChipName
#define LAST_OF_CUpti_RangeProfiler_Enable_Params pRangeProfilerObject
#define LAST_OF_CUpti_Profiler_Host_Initialize_Params pHostObject
#define LAST_OF_CUpti_Profiler_Host_ConfigAddMetrics_Params numMetrics
#define LAST_OF_CUpti_Profiler_Host_GetConfigImageSize_Params configImageSize
#define LAST_OF_CUpti_Profiler_Host_GetConfigImage_Params pConfigImage
#define LAST_OF_CUpti_Profiler_Host_GetNumOfPasses_Params numOfPasses
#define LAST_OF_CUpti_RangeProfiler_GetCounterDataSize_Params counterDataSize
#define LAST_OF_CUpti_Profiler_Host_Deinitialize_Params pHostObject
#define LAST_OF_CUpti_RangeProfiler_CounterDataImage_Initialize_Params pCounterData
#define LAST_OF_CUpti_RangeProfiler_SetConfig_Params targetNestingLevel
#define LAST_OF_CUpti_RangeProfiler_Start_Params pRangeProfilerObject
#define LAST_OF_CUpti_RangeProfiler_PushRange_Params pRangeName
#define LAST_OF_CUpti_RangeProfiler_PopRange_Params pRangeProfilerObject
#define LAST_OF_CUpti_Profiler_Host_EvaluateToGpuValues_Params pMetricValues
#define LAST_OF_CUpti_RangeProfiler_Stop_Params isAllPassSubmitted
#define LAST_OF_CUpti_RangeProfiler_DecodeData_Params numOfRangeDropped
#define LAST_OF_CUpti_RangeProfiler_GetCounterDataInfo_Params numTotalRanges
#define LAST_OF_CUpti_RangeProfiler_Disable_Params pRangeProfilerObject
#define LAST_OF_CUpti_SassMetrics_GetProperties_Params metric
#define LAST_OF_CUpti_SassMetricsSetConfig_Params deviceIndex
#define LAST_OF_CUpti_SassMetricsUnsetConfig_Params deviceIndex
#define LAST_OF_CUpti_SassMetricsEnable_Params enableLazyPatching
#define LAST_OF_CUpti_SassMetricsGetDataProperties_Params numOfInstances
#define LAST_OF_CUpti_SassMetricsFlushData_Params numOfInstances
#define LAST_OF_CUpti_SassMetricsDisable_Params numOfDroppedRecords
#define LAST_OF_CUpti_PCSamplingGetNumStallReasonsParams numStallReasons
#define LAST_OF_CUpti_PCSamplingGetStallReasonsParams stallReasons
#define LAST_OF_CUpti_PCSamplingConfigurationInfoParams pPCSamplingConfigurationInfo
#define LAST_OF_CUpti_PCSamplingEnableParams ctx
#define LAST_OF_CUpti_PCSamplingStartParams ctx
#define LAST_OF_CUpti_PCSamplingGetDataParams pcSamplingData
#define LAST_OF_CUpti_PCSamplingStopParams ctx
#define LAST_OF_CUpti_PCSamplingDisableParams ctx

#define PARAMS_BYTES(type, last) (offsetof(type, last) + sizeof(__typeof__(((type *)0)->last)))

/* Declares a parameter struct with its size filled in. */
#define PROFILER_PARAMS(type, name, ...) \
    type name = {.structSize = PARAMS_BYTES(type, LAST_OF_##type), __VA_ARGS__}

/* The same for those of PC sampling, which name their size otherwise, and all have a context. */
#define SAMPLING_PARAMS(type, name, context, ...) \
    type name = {.size = PARAMS_BYTES(type, LAST_OF_##type), .ctx = (context), __VA_ARGS__}

/* These are passed in arrays, or filled by CUPTI, so their whole layout must be that of 12.6. The
 * kernel's trace record is named by its version, and never changes. */
_Static_assert(sizeof(CUpti_SassMetrics_Config) == 16 && sizeof(CUpti_SassMetrics_Data) == 48 &&
                   sizeof(CUpti_SassMetrics_InstanceValue) == 16 &&
                   sizeof(CUpti_SassMetrics_MetricDetails) == 24,
               "these headers have changed a struct of the SASS metrics");
_Static_assert(sizeof(CUpti_PCSamplingConfigurationInfo) == 32 &&
                   sizeof(CUpti_PCSamplingData) == 80 && sizeof(CUpti_PCSamplingPCData) == 64 &&
                   sizeof(CUpti_PCSamplingStallReason) == 8,
               "these headers have changed a struct of PC sampling");
