// Situations in which a profiler could harm a program or mix up its kernels.
//     hazards NAME [ARGUMENT]    runs the function of that name
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "cases.cuh"

KERNEL k_clean(const float *in, float *out, int n) {
    THREAD;
    out[i] = mix<48>(in, i, n);
}

KERNEL __launch_bounds__(256, 8) k_spill(const float *in, float *out, int n) {
    THREAD;
    out[i] = mix<48>(in, i, n);
}

KERNEL k_add(float *out, float amount) {
    out[threadIdx.x] += amount;
}

KERNEL k_dense(const float *in, float *out, int n) {
    THREAD;
    out[i] = mix<16>(in, i, n) + (now_ns() == 0);
}

// Runs for `ns`, or until the host sets `stop`.
KERNEL k_spin(long long ns, const volatile int *stop) {
    for (auto start = now_ns(); (long long)(now_ns() - start) < ns && !(stop && *stop);) {
    }
}

KERNEL k_count_down(cudaGraphConditionalHandle handle, float *left) {
    cudaGraphSetConditional(handle, --*left > 0);
}

static float *in, *out;
static const char *argument = "";

static void launch_small(bool spills, cudaStream_t stream = nullptr) {
    (spills ? k_spill : k_clean)<<<64, THREADS, 0, stream>>>(in, out, 8);
}

static void print_result() {
    float value = 0;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost));
    printf("result %g\n", value);
}

static void threads() {
    std::vector<std::thread> all;
    for (int t = 0; t < atoi(argument); t++)
        all.emplace_back([t] {
            for (int i = 0; i < 200; i++)
                launch_small(t % 2, cudaStreamPerThread);
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (auto &thread : all)
        thread.join();
}

// Eight launches, each in another way, the last in a second context.
static void forms() {
    float amount = 1;
    void *values[] = {&out, &amount};
    cudaLaunchConfig_t config = {1, 32};
    cudaFunction_t function;
    cudaKernel_t kernel;
    CUcontext second;
    k_add<<<1, 32>>>(out, amount);
    k_add<<<1, 32, 0, cudaStreamPerThread>>>(out, amount);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaLaunchKernelEx(&config, k_add, out, amount));
    CHECK(cudaLaunchCooperativeKernel((void *)k_add, 1, 32, values));
    CHECK(cudaGetFuncBySymbol(&function, (void *)k_add));
    DRIVER(cuLaunchKernel)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, values, nullptr);
    DRIVER(cuLaunchCooperativeKernel)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, values);
    void *per_thread = nullptr;
    CHECK(cudaGetDriverEntryPointByVersion("cuLaunchKernel", &per_thread, 12060,
                                           cudaEnablePerThreadDefaultStream));
    ((decltype(cuLaunchKernel) *)per_thread)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, values,
                                             nullptr);
    k_add<<<1, 2048>>>(out, amount); // Fails.
    cudaGetLastError();
    print_result();

    CHECK(cudaGetKernel(&kernel, (void *)k_add));
    DRIVER(cuCtxCreate)(&second, nullptr, 0, 0);
    float *elsewhere = zeros(1024);
    values[0] = &elsewhere;
    DRIVER(cuLaunchKernel)((CUfunction)kernel, 2, 1, 1, 32, 1, 1, 0, nullptr, values, nullptr);
    DRIVER(cuCtxDestroy)(second);
}

static void reset() {
    for (int life = 0; life < 2; life++) {
        for (int i = 0; i < 3 - life; i++) {
            launch_small(true);
            k_clean<<<1 + life, THREADS>>>(in, out, 8);
            if (life)
                for (int j = 0; j < 2; j++)
                    k_dense<<<1, THREADS>>>(in, out, 8);
        }
        CHECK(cudaDeviceReset());
        in = zeros(4 << 20), out = zeros(4 << 20);
    }
}

// Exits with the context gone, which had patched kernels.
static void ends() {
    CUcontext own = nullptr;
    if (!strcmp(argument, "destroy")) {
        DRIVER(cuCtxCreate)(&own, nullptr, 0, 0);
        in = zeros(4 << 20), out = zeros(4 << 20);
    }
    for (int i = 0; i < 5; i++)
        launch_small(true);
    CHECK(cudaDeviceSynchronize());
    if (own)
        DRIVER(cuCtxDestroy)(own);
    else if (!strcmp(argument, "release"))
        DRIVER(cuDevicePrimaryCtxRelease)(0);
    else
        CHECK(cudaDeviceReset());
    exit(0);
}

// Loads each cubin in turn, three times over, and launches its k_clean.
static void reload() {
    int n = 8;
    void *values[] = {&in, &out, &n};
    for (int round = 0; round < 6; round++) {
        CUmodule module;
        CUfunction function;
        char path[4096];
        snprintf(path, sizeof path, "%s%d", argument, round % 2);
        if (DRIVER(cuModuleLoad)(&module, path) ||
            DRIVER(cuModuleGetFunction)(&function, module, "k_clean"))
            exit(1);
        for (int i = 0; i <= round % 2; i++)
            DRIVER(cuLaunchKernel)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, values, nullptr);
        CHECK(cudaDeviceSynchronize());
        DRIVER(cuModuleUnload)(module);
    }
}

// Each module's kernel has a new name, and runs three times: in every second one, from a graph.
static void new_names() {
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    for (int round = 10; round < 50; round++) {
        CUmodule module;
        CUfunction function;
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        char name[8], ptx[128];
        snprintf(name, sizeof name, "k_%d", round);
        snprintf(ptx, sizeof ptx, ".version 8.0 .target sm_90 .address_size 64 .entry %s() {ret;}",
                 name);
        if (DRIVER(cuModuleLoadData)(&module, ptx) ||
            DRIVER(cuModuleGetFunction)(&function, module, name))
            exit(1);
        if (round % 2)
            CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int i = 0; i < 3; i++)
            DRIVER(cuLaunchKernel)(function, 1, 1, 1, 64, 1, 1, 0, stream, nullptr, nullptr);
        if (round % 2) {
            CHECK(cudaStreamEndCapture(stream, &graph));
            CHECK(cudaGraphInstantiate(&executable, graph, 0));
            CHECK(cudaGraphLaunch(executable, stream));
            CHECK(cudaStreamSynchronize(stream));
            CHECK(cudaGraphExecDestroy(executable));
            CHECK(cudaGraphDestroy(graph));
        }
        CHECK(cudaStreamSynchronize(stream));
        DRIVER(cuModuleUnload)(module);
    }
}

// Prints the longest that a launch held the host while a kernel waited for the host.
static void persistent() {
    int *stop = nullptr;
    cudaStream_t background, other;
    CHECK(cudaHostAlloc(&stop, sizeof *stop, cudaHostAllocMapped));
    CHECK(cudaStreamCreateWithFlags(&background, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    *stop = 0;
    launch_small(true, other);
    double longest = 0;
    for (int i = 0; i < 50; i++) {
        double start = seconds();
        if (i == 0)
            k_spin<<<1, 1, 0, background>>>(4000000000, stop);
        else
            launch_small(true, other);
        longest = std::max(longest, seconds() - start);
    }
    printf("running %d held %.3f\n", cudaStreamQuery(background) == cudaErrorNotReady, longest);
    cudaGetLastError();
    *stop = 1;
}

static cudaGraph_t capture(cudaStream_t stream, int nodes, float amount) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < nodes; i++)
        k_add<<<1, 32, 0, stream>>>(out, amount);
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void capture_beside_launches() {
    std::thread other([] {
        cudaStream_t stream;
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        for (int i = 0; i < 300; i++) {
            CHECK(cudaGraphDestroy(capture(stream, 20, 1)));
            usleep(4000);
        }
    });
    for (int i = 0; i < 200; i++) {
        k_spill<<<1 + i % 20, THREADS, 0, cudaStreamPerThread>>>(in, out, 8);
        usleep(5000);
    }
    other.join();
}

// For about three seconds, 16 threads add 1 to a sum of their own, and another captures by fits.
static void busy_threads() {
    std::vector<std::thread> all;
    for (int t = 0; t < 16; t++)
        all.emplace_back([t] {
            for (int i = 0; i < 3000; i++, usleep(1000))
                k_add<<<1, 1, 0, cudaStreamPerThread>>>(out + t, 1);
            CHECK(cudaGetLastError());
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
        });
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int i = 0; i < 10; i++, usleep(150000)) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        k_add<<<1, 32, 0, stream>>>(out, 1);
        usleep(150000);
        CHECK(cudaStreamEndCapture(stream, &graph));
    }
    for (auto &thread : all)
        thread.join();
    printf("result %llx\n", checksum(out, 16 * sizeof *out));
}

// Launches for three seconds, and then makes a graph, a stream and a context anew.
static void lone_thread() {
    for (int i = 0; i < 3000; i++, usleep(1000))
        launch_small(true);
    cudaStream_t stream;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaGraphInstantiate(&executable, capture(stream, 3, 1), 0));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaDeviceSynchronize());
    printf("result %llx\n", checksum(out, 16 * sizeof *out));
    CHECK(cudaDeviceReset());
    out = zeros(4 << 20);
    k_add<<<1, 1>>>(out, 1);
}

// k_add runs 3 + 3 + 2 + 3 * 5 = 23 times.
static void graph_changes() {
    cudaStream_t stream;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo unused;
    cudaGraphNode_t nodes[3];
    size_t count = 3;
    CHECK(cudaStreamCreate(&stream));
    cudaGraph_t graph = capture(stream, 3, 1);
    CHECK(cudaGraphGetNodes(graph, nodes, &count));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, stream));
    float amount = 100;
    void *values[] = {&out, &amount};
    cudaKernelNodeParams wider = {(void *)k_add, 1, 64, 0, values};
    CHECK(cudaGraphExecKernelNodeSetParams(executable, nodes[1], &wider));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphNodeSetEnabled(executable, nodes[0], 0));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphNodeSetEnabled(executable, nodes[0], 1));
    CHECK(cudaGraphExecUpdate(executable, capture(stream, 3, 1000), &unused));
    for (int i = 0; i < 5; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    print_result();
}

static void graph_with_copies() {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemsetAsync(in, 0, 128, stream));
    k_add<<<1, 32, 0, stream>>>(in, 2);
    CHECK(cudaMemcpyAsync(out, in, 128, cudaMemcpyDeviceToDevice, stream));
    k_add<<<1, 32, 0, stream>>>(out, 5);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < 3; i++) {
        CHECK(cudaGraphLaunch(executable, stream));
        print_result();
    }
}

// The body runs seven times.
static void graph_conditional() {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaStream_t stream;
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    k_add<<<1, 32>>>(out, 7);
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                           cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    CHECK(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr,
                                        0, cudaStreamCaptureModeGlobal));
    k_count_down<<<1, 1, 0, stream>>>(loop.conditional.handle, out);
    CHECK(cudaStreamEndCapture(stream, nullptr));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, stream));
    print_result();
}

static void graph_replay() {
    cudaStream_t stream;
    cudaGraphExec_t executable;
    CHECK(cudaStreamCreate(&stream));
    k_add<<<1, 32, 0, stream>>>(out, 1);
    CHECK(cudaGraphInstantiate(&executable, capture(stream, 500, 1), 0));
    int replays = atoi(argument);
    double start = 0;
    for (int i = -5; i < replays; i++) {
        if (i == 0) {
            CHECK(cudaDeviceSynchronize());
            start = seconds();
        }
        CHECK(cudaGraphLaunch(executable, stream));
    }
    CHECK(cudaDeviceSynchronize());
    printf("us/replay %.1f\n", (seconds() - start) * 1e6 / replays);
    fflush(stdout);
}

// One kernel in three shapes: in a graph with a fill and a copy, in a graph that is rarely
// replayed, and launched by itself. Prints by how many MB the GPU's memory in use grew.
static void graphs_beside_launches() {
    cudaStream_t stream;
    cudaGraphExec_t executables[2];
    size_t free_before = 0, free_after = 0, total = 0;
    CHECK(cudaStreamCreate(&stream));
    for (int rare = 0; rare < 2; rare++) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int i = 0; i < 100; i++)
            k_spin<<<2 + rare, 1, 0, stream>>>(2000, nullptr);
        if (!rare) {
            CHECK(cudaMemsetAsync(in, 0, 128, stream));
            CHECK(cudaMemcpyAsync(out, in, 128, cudaMemcpyDeviceToDevice, stream));
        }
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&executables[rare], graph, 0));
    }
    for (int round = 0; round < 3000; round++) {
        CHECK(cudaGraphLaunch(executables[0], stream));
        if (round < 5 || round % 450 == 0)
            CHECK(cudaGraphLaunch(executables[1], stream));
        for (int i = 0; i < 150; i++)
            k_spin<<<1, 1, 0, stream>>>(2000, nullptr);
        if (round % 500 == 10) {
            CHECK(cudaDeviceSynchronize());
            usleep(120000);
            CHECK(cudaMemGetInfo(round == 10 ? &free_before : &free_after, &total));
        }
    }
    printf("grew %ld\n", (long)(free_before - free_after) >> 20);
}

static void children() {
    launch_small(true);
    fflush(stdout);
    if (fork() == 0)
        exit(0);
    int status = -1;
    wait(&status);
    printf("child %d, command %d\n", status, system(argument));
    launch_small(true);
}

static void fault() {
    for (int i = 0; i < 3; i++)
        launch_small(true);
    k_add<<<1, 32>>>(nullptr, 1);
}

static void sudden_end() {
    for (int i = 0; i < 5; i++)
        launch_small(true);
    sleep(2);
    if (!strcmp(argument, "abort"))
        abort();
    _exit(7);
}

// Prints the launches so far, ten times a second, for up to a minute.
static void steady() {
    for (int launches = 1; launches <= 60000; launches++) {
        launch_small(true);
        usleep(1000);
        if (launches % 100 == 0)
            printf("%.3f %d\n", seconds(), launches), fflush(stdout);
    }
}

// 400,000 launches, of which the argument says which are slow.
static void uneven() {
    const struct {
        const char *name;
        int (*ns)(int);
    } patterns[] = {{"pattern", [](int i) { return (i % 10 == 0) * 20000; }},
                    {"late", [](int i) { return (i >= 390000) * 100000; }},
                    {"bursts", [](int i) { return (i % 1000 < 100) * 30000; }},
                    {"rare", [](int i) { return (i % 500 == 0) * 1000000; }}};
    for (auto &each : patterns)
        for (int i = 0; i < 400000 && !strcmp(argument, each.name); i++)
            k_spin<<<1, 1>>>(each.ns(i), nullptr);
}

// New shapes, each time after the counters have been given back.
static void late_kernels() {
    for (int round = 0; round < 4; round++) {
        for (double start = seconds(); round && seconds() - start < 1.5;)
            k_add<<<1, 32>>>(out, 1);
        k_clean<<<1 + round, THREADS>>>(in, out, 8);
        for (int i = 0; i < 5; i++)
            k_spill<<<1 + round, THREADS>>>(in, out, 8);
        for (int batch = 1; batch < atoi(argument); batch++) {
            usleep(400000); // The counters are read in a lull.
            k_clean<<<10 * batch + 1 + round, THREADS>>>(in, out, 8);
        }
    }
}

// Dense arithmetic, which patching slows a thousandfold, and then another kernel.
static void crawl() {
    for (int i = 0; i < 5; i++)
        k_dense<<<BLOCKS, THREADS>>>(in, out, atoi(argument));
    for (int i = 0; i < 5; i++)
        launch_small(true);
}

static void ranges() {
    launch_small(false);
    nvtxRangePushA("step");
    CHECK(cudaProfilerStart());
    nvtxRangePushA("solve");
    for (int i = 0; i < 5; i++)
        launch_small(true);
    nvtxRangePop();
    CHECK(cudaProfilerStop());
    k_add<<<1, 32>>>(out, 1);
    nvtxRangePop();
    launch_small(true);
}

static void push_range(nvtxDomainHandle_t domain, const char *name) {
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = name;
    nvtxDomainRangePushEx(domain, &event);
}

// The range opens three times, for 6 launches of 50 us, 2 of 5 ms and 1 of 1 ms. It closes in
// another way each time.
static void reopened_range() {
    nvtxDomainHandle_t own = nvtxDomainCreateA("own"), other = nvtxDomainCreateA("other");
    const int launches[] = {6, 2, 1}, ns[] = {50000, 5000000, 1000000};
    for (int round = 0; round < 3; round++) {
        CHECK(cudaProfilerStart());
        push_range(own, "step");
        for (int i = 0; i < launches[round]; i++)
            k_spin<<<1, 1>>>(ns[round], nullptr);
        if (round == 1)
            push_range(other, "left open");
        nvtxPayloadData_t payload = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, sizeof round, &round};
        if (round == 2)
            nvtxRangePopPayload(own, &payload, 1);
        else
            nvtxDomainRangePop(own);
        CHECK(cudaProfilerStop());
        k_spin<<<1, 1>>>(50000, nullptr);
        CHECK(cudaDeviceSynchronize());
    }
}

int main(int count, char **words) {
    const Case cases[] = {CASE(threads),
                          CASE(forms),
                          CASE(reset),
                          CASE(ends),
                          CASE(reload),
                          CASE(new_names),
                          CASE(persistent),
                          CASE(capture_beside_launches),
                          CASE(busy_threads),
                          CASE(lone_thread),
                          CASE(graph_changes),
                          CASE(graph_with_copies),
                          CASE(graph_conditional),
                          CASE(graph_replay),
                          CASE(graphs_beside_launches),
                          CASE(children),
                          CASE(fault),
                          CASE(sudden_end),
                          CASE(steady),
                          CASE(uneven),
                          CASE(late_kernels),
                          CASE(crawl),
                          CASE(ranges),
                          CASE(reopened_range)};
    argument = count > 2 ? words[2] : "";
    in = zeros(4 << 20), out = zeros(4 << 20);
    return run_case(cases, count, words);
}
