// Launches that the trace or the driver describes otherwise than the program does.
//     launch_kinds NAME    runs the function of that name
#include <cooperative_groups.h>

#include "cases.cuh"

__device__ __forceinline__ void use_array(float *out, int n) {
    float table[32];
#pragma unroll 1
    for (int k = 0; k < 32; k++)
        table[k] = out[k];
    out[32 + threadIdx.x] = table[n & 31];
}

KERNEL k_both(float *out, int n) {
    use_array(out, n);
}

KERNEL k_ordinary(float *out, int n) {
    use_array(out, n + 1);
}

// Launched with a block of one thread, these have 128. The grid of the second counts clusters.
KERNEL __block_size__((128, 1, 1)) k_required(float *out, int n) {
    use_array(out, n);
}

KERNEL __block_size__((128, 1, 1), (2, 1, 1)) k_clustered(float *out, int n) {
    use_array(out, n);
}

KERNEL k_cluster_size(float *out) {
    *out = cooperative_groups::this_cluster().num_blocks();
}

KERNEL k_producer(float *out, int n) {
    cudaTriggerProgrammaticLaunchCompletion();
    out[threadIdx.x] = mix<16>(out, threadIdx.x, n);
}

KERNEL k_consumer(float *out) {
    cudaGridDependencySynchronize();
    out[threadIdx.x]++;
}

static float *out;
static cudaStream_t stream;

static void launch_five(void (*kernel)(float *, int), cudaStream_t in) {
    for (int i = 0; i < 5; i++)
        kernel<<<8, 64, 0, in>>>(out, i);
    CHECK(cudaStreamSynchronize(in));
}

static void green() {
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx context;
    CUcontext as_context;
    CUstream green_stream;
    unsigned parts = 1;
    if (DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM) ||
        DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &all, nullptr, 0, 16) ||
        DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1) ||
        DRIVER(cuGreenCtxCreate)(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) ||
        DRIVER(cuGreenCtxStreamCreate)(&green_stream, context, CU_STREAM_NON_BLOCKING, 0) ||
        DRIVER(cuCtxFromGreenCtx)(&as_context, context))
        exit(1);
    DRIVER(cuCtxPushCurrent)(as_context);
    launch_five(k_both, green_stream);
    DRIVER(cuCtxPopCurrent)(&as_context);
    launch_five(k_both, green_stream);
    launch_five(k_both, stream);
    launch_five(k_ordinary, stream);
}

static void required_sizes() {
    for (int i = 0; i < 5; i++) {
        k_required<<<3, 1>>>(out, i);
        k_clustered<<<3, 1>>>(out, i);
    }
}

template <class Launch> static void replay(int times, Launch launch) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < times; i++)
        CHECK(cudaGraphLaunch(executable, stream));
}

static void launch_pair() {
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 32, 0, stream, &early, 1};
    k_producer<<<1, 32, 0, stream>>>(out, 10000);
    CHECK(cudaLaunchKernelEx(&config, k_consumer, out));
}

static void dependent() {
    for (int i = 0; i < 50; i++)
        launch_pair();
}

static void dependent_in_graph() {
    replay(50, launch_pair);
}

static void cluster_in_graph() {
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {4, 1, 1};
    cudaLaunchConfig_t config = {8, 32, 0, stream, &cluster, 1};
    replay(1, [&] { CHECK(cudaLaunchKernelEx(&config, k_cluster_size, out)); });
    float blocks = 0;
    CHECK(cudaMemcpy(&blocks, out, sizeof blocks, cudaMemcpyDeviceToHost));
    printf("cluster of %g\n", blocks);
}

int main(int count, char **words) {
    const Case cases[] = {CASE(green), CASE(required_sizes), CASE(dependent),
                          CASE(dependent_in_graph), CASE(cluster_in_graph)};
    out = zeros(4 << 20);
    CHECK(cudaStreamCreate(&stream));
    return run_case(cases, count, words);
}
