/* A stand-in for the CUDA driver and CUPTI, for tests alone. It loads real cubins, runs kernels as
 * timers, and has the traps that docs/cupti.md lists, the silent ones included.
 *
 * Every instruction of a kernel's section executes once in each warp, and a local access moves four
 * sectors, so tests can work out what each count must be. Variables:
 *
 *   STANDIN_FAIL=NAME:CODE   that CUPTI function always fails; it can be a list of such
 *   STANDIN_FAIL_TIMES=N     or only the first N times
 *   STANDIN_FAIL_CALL=N      the Nth call to CUPTI fails, and is named on standard error
 *   STANDIN_TAKEN_AT_START=1 another process takes the counters just before sampling starts
 *   STANDIN_UNPLACED=N       for each 100 PC samples, N more have no address, as a lost callee's
 *   STANDIN_ROUND_MS=N       a round of decoding PC samples takes so long
 *   STANDIN_DROP=N           the trace drops every Nth record, and PC sampling half of its samples
 *   STANDIN_BAD_TIME=N       every Nth record has a zero or reversed time
 *   STANDIN_LATE_RECORDS=N   only every Nth flush that is not forced gives records
 *   STANDIN_DELAY=NAME:MS    that CUPTI function takes so long
 *   STANDIN_LARGE=1          eager patching fails halfway, as in a large program or beside cuBLAS
 *   STANDIN_STAY_SLOW=1      a kernel that has been patched stays as slow
 *   STANDIN_DAMAGE=1         CUPTI shows each cubin with its second half overwritten
 *   STANDIN_ZERO=1           every SASS count is 0, as under another tool's trace
 *   STANDIN_GPU_MB=N         the GPU has so much memory
 *   STANDIN_BLIND=1          the library's kernel that compares memory finds no difference
 *   STANDIN_NAMELESS=1       no variable of a module is found by its name
 *   STANDIN_PAGEABLE=1       the GPU can reach the host's pageable memory
 *   STANDIN_CUPTI_VERSION=N  CUPTI gives this as its API version
 *   STANDIN_GPU_NAME=NAME    both GPUs have this name
 *   STANDIN_LOG=1            standard error shows when a collector starts or stops */
#pragma once

#include <stdbool.h>

#include "base/containers.h"
#include "collectors/cubin/file/bytes.h"

#pragma GCC visibility push(default)
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

/* What one build of a kernel does otherwise than the rest. */
enum oddity {
    ODDITY_NONE,
    ODDITY_WRONG,
    ODDITY_STRAYS,
    ODDITY_FAULTS,
    ODDITY_HANGS,
    ODDITY_REFUSED,
    ODDITY_JOINED, /* Another kernel runs beside it, for which CUPTI does not call back. */
};

/* How kernels of one name run. */
struct behaviour {
    char name[256];
    int64_t ns;
    int64_t ns_per_access;    /* For each local access in its code. */
    int64_t generic_loads;    /* For each warp. They reach local memory. */
    int64_t idle_threads;     /* Of each warp, in every instruction. */
    char waits_for[256];      /* It ends only once a later launch of this kernel has started. */
    char sampled_callee[256]; /* A function in a section of its own, which gets samples too. */
    char stale_name[256];     /* The trace gives it this one, as after a module was unloaded. */
    int64_t patience_ns;      /* Or after so long, which is then no hang; 0 for never. */
    int64_t patching_ns;      /* What a patched launch adds to its call. */
    uint32_t required_threads, cluster_blocks; /* As its code demands; 0 if it does not. */
    bool faults, is_left_slow;

    char variable[64]; /* Of its module. It counts the launches, and changes what they write. */
    CUdeviceptr other_buffer; /* It writes that too, although no argument points there. */
    bool races;               /* Its second byte differs from launch to launch. */
    int odd_registers;        /* The build with so many registers has the oddity. */
    enum oddity oddity;
};

struct behaviour *standin_behaviour(const char *name);

/* Whether a kernel has given up waiting for another. */
bool standin_has_hung(void);

/* Ends the wait of the kernels that have been launched and wait for "host". */
void standin_release(void);

/* What the collectors have left in the current context that slows it, or "nothing". Or else "no
 * trace", or "no CUPTI" once that is detached. */
const char *standin_leftovers(void);

/* A further context of the device. A green one shares the primary context's modules and work. */
CUcontext standin_create_context(int device, bool is_green);

/* Makes each node of the graph depend on no other. */
void standin_remove_edges(CUgraph graph);

/* How often kernels of this name have run. */
int64_t standin_executions(const char *name);

/* Device memory, from a call that CUPTI does not show. */
CUdeviceptr standin_allocate_unseen(size_t bytes);
size_t standin_used_bytes(void);
void *memory_at(CUdeviceptr address);

/* Begins a capture by a call that is newer than the headers. */
CUresult standin_begin_recapture(CUstream stream);

/* cuProfilerStart and cuProfilerStop. */
CUresult standin_profile(bool start);

/* Adds a conditional node to `graph`, whose body runs `rounds` times. */
void standin_add_conditional(CUgraph graph, CUgraph body, int rounds);

__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
__typeof__(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
__typeof__(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;
#pragma GCC visibility pop

enum { DEVICES = 2, CONTEXTS = DEVICES + 2, STREAMS = 8 };

/* That of cuStreamBeginRecaptureToGraph is the last. */
enum { RECAPTURE_CALLBACK_ID = 900, CALLBACK_IDS };

struct code {
    char *name;
    uint8_t *text;
    size_t text_bytes;
    int registers, stack_bytes;
    int64_t loads, stores;
    uint64_t cubin_checksum; /* As samples give it. */
};

struct CUfunc_st {
    bool is_kernel_handle; /* A CUkernel, which the function calls refuse. */
    const struct code *code;
    struct CUmod_st *module;
    struct CUlib_st *library;
    int carveout; /* Plus one. */
    CUfunc_cache cache_preference;
};

struct CUmod_st {
    bool is_loaded;
    uint32_t id;
    struct CUctx_st *context;
    uint8_t *image;
    size_t image_bytes;
    struct CUfunc_st functions[64];
    int function_count;
};

struct CUstream_st {
    struct CUctx_st *context;
    struct CUgraph_st *capture;
    bool is_invalidated;
};

struct shape {
    uint32_t grid[3], block[3], shared_bytes;
    int priority;
    bool is_dependent; /* It starts beside the kernel ahead of it, and waits for that. */
    bool is_cooperative;
    void **values; /* The arguments, during the call. */
};

struct work {
    const struct code *code;
    struct shape shape;
    struct CUctx_st *context;
    const void *stream;
    uint32_t correlation, graph_id;
    uint32_t context_id, stream_id; /* As the trace gives them. */
    uint64_t number;
    int64_t ns, started_ns; /* started_ns is 0 while it is queued. */
    bool is_traced, is_signalled, holds_others;
};

struct totals {
    double instructions, thread_instructions, loads, stores, load_sectors, store_sectors, warps;
};

struct CUctx_st {
    bool is_live, has_faulted;
    int device, index;
    uint32_t id;
    size_t stack_limit;
    struct CUctx_st *primary; /* Itself, unless it is green. */
    struct CUstream_st streams[STREAMS];
    struct CUpti_RangeProfiler_Object *profiler;
    struct {
        bool is_on, is_lazy, has_hidden_code_from_sampling;
        int sessions;
        ARRAY(struct work) counted;
    } sass;
};

struct CUevent_st {
    struct CUctx_st *context;
    uint64_t last_work;
};

/* One recursive lock guards everything. It is never held during a callback. */
void gpu_lock(void);
void gpu_unlock(void);
int gpu_variable(const char *name);
void gpu_log(const char *event);
void *gpu_need(void *allocated);
void gpu_run(struct work work);
bool gpu_is_done(const struct CUctx_st *context, uint64_t last_work);
uint64_t gpu_last_work(void);
void gpu_wait(const struct CUctx_st *context);
void gpu_for_each_running(void (*visit)(const struct work *work));
int64_t gpu_warps(const struct work *work);

void code_read(struct CUmod_st *module, struct bytes image);
struct bytes code_cubin_of(const void *image);

/* Aborts unless the GPU can reach all of it. */
void memory_check_reach(CUdeviceptr address, size_t bytes);
CUdeviceptr memory_of_variable(const struct CUmod_st *module, const char *name, size_t *bytes);
void memory_end_module(const struct CUmod_st *module);
enum oddity effects_oddity_of(const struct code *code);
void effects_run(const struct CUfunc_st *function, void **values);

CUcontext driver_context(void);
void driver_wait_for_all_contexts(void);
CUfunction driver_function(CUfunction handle, CUcontext context);
const void *driver_stream(CUstream stream, bool per_thread);
void modules_end_context(CUcontext context);
CUresult launches_run(CUfunction handle, struct shape shape, CUstream stream, bool per_thread,
                      uint32_t correlation, uint32_t graph_id);

/* False if `stream` is not capturing. */
bool graphs_capture(CUstream stream, CUfunction function, struct shape shape);
void graphs_end_captures(struct CUctx_st *context);
void graphs_forbid_in_capture(const struct CUctx_st *context);

struct api_call {
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t correlation_data;
    CUresult result;
};

void callbacks_enter(struct api_call *call, CUpti_CallbackId id, const void *arguments);
CUresult callbacks_exit(struct api_call *call, CUresult result);
void callbacks_resource(CUpti_CallbackId id, CUcontext context, void *descriptor);
CUptiResult callbacks_injected_failure(const char *function);
bool callbacks_are_finalized(void);

/* Opens a driver call: `arguments` holds what the callback has left of them. */
#define DRIVER_CALL(name, ...)               \
    name##_params arguments = {__VA_ARGS__}; \
    struct api_call call;                    \
    callbacks_enter(&call, CUPTI_DRIVER_TRACE_CBID_##name, &arguments)

#define MAY_FAIL()                                                   \
    do {                                                             \
        CUptiResult injected = callbacks_injected_failure(__func__); \
        if (injected)                                                \
            return injected;                                         \
    } while (0)

/* Where a graph's nodes write their times. */
struct graph_slots {
    uint32_t correlation; /* Of the last traced replay, or 0. */
    int first_record;
};

bool trace_is_on(void);
void trace_replay(struct graph_slots *slots, uint32_t correlation, bool has_fills);
void trace_break(void);
void trace_add(const struct work *work, bool has_ended);
void trace_deliver_if_full(void);

bool counters_are_initialized(void);
bool counters_are_started(const struct CUctx_st *context);
/* Whether the context's range profiler has been started since it was enabled. */
bool counters_are_taken(const struct CUctx_st *context);
void counters_add(const struct work *work);
void counters_end_context(struct CUctx_st *context);

bool sass_is_on_anywhere(void);
void sass_add(struct work *work);

uint64_t sampling_checksum(struct bytes image);
bool sampling_is_enabled(const struct CUctx_st *context);
bool sampling_is_enabled_anywhere(void);
void sampling_add(const struct work *work);
void sampling_end_module(const struct CUmod_st *module);
void sampling_end_context(const struct CUctx_st *context);
