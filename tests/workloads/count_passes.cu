// count_passes CHIP METRIC...: prints how many passes CUPTI needs for these. It uses no GPU.
#include <cstdio>
#include <vector>

#include <cupti.h>
#include <cupti_profiler_host.h>

#define PARAMS(type, name) type name = {type##_STRUCT_SIZE}

int main(int argc, char **argv) {
    PARAMS(CUpti_Profiler_Host_Initialize_Params, host);
    host.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
    host.pChipName = argv[1];
    if (argc < 3 || cuptiProfilerHostInitialize(&host))
        return 1;

    PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add);
    PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, size);
    add.pHostObject = size.pHostObject = host.pHostObject;
    add.ppMetricNames = const_cast<const char **>(argv + 2);
    add.numMetrics = argc - 2;
    if (cuptiProfilerHostConfigAddMetrics(&add) || cuptiProfilerHostGetConfigImageSize(&size))
        return 2;

    std::vector<uint8_t> image(size.configImageSize);
    PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, get);
    PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes);
    get.pHostObject = host.pHostObject;
    get.configImageSize = passes.configImageSize = image.size();
    get.pConfigImage = passes.pConfigImage = image.data();
    if (cuptiProfilerHostGetConfigImage(&get) || cuptiProfilerHostGetNumOfPasses(&passes))
        return 3;
    printf("%zu\n", passes.numOfPasses);
}
