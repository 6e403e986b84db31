#include "inject/captures.h"

#include "inject/callbacks.h"
#include "inject/contexts.h"
#include "inject/root.h"
#include "inject/turn.h"

/* Further ones are counted, but end only by cuStreamEndCapture. */
enum { MAX_KNOWN_CAPTURES = 1024 };

struct capture {
    CUstream stream;            /* The one on which it began. */
    CUcontext context, primary; /* They differ in a green context. */
};

static atomic_int open_captures;

/* Under the root's lock. */
static struct capture known[MAX_KNOWN_CAPTURES];
static size_t known_count;

bool captures_any_open(void) {
    return open_captures > 0;
}

bool captures_include(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return captures_any_open() && root.api.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Every form starts with its stream. */
static struct capture capture_of(const struct call *call) {
    const cuStreamEndCapture_params *arguments = call->arguments;
    CUstream stream = call_stream(call, arguments->hStream);
    CUcontext handle = contexts_of_stream(call->data->context, stream);
    const struct context *context = contexts_get(handle);
    return (struct capture){stream, handle, context ? context->handle : handle};
}

/* Forgets the first capture that has this stream and context, where NULL matches any. False if
 * there is none. */
static bool forget(CUstream stream, CUcontext context) {
    size_t i = 0;
    root_lock();
    while (i < known_count &&
           ((stream && known[i].stream != stream) ||
            (context && known[i].context != context && known[i].primary != context)))
        i++;
    bool is_known = i < known_count;
    if (is_known)
        known[i] = known[--known_count];
    root_unlock();
    return is_known;
}

static void before_begin(const struct call *call) {
    struct capture capture = capture_of(call);
    CALL_REMEMBER(call, &capture);
    open_captures++;
    turn_forbid();
}

static void close_capture(void) {
    turn_allow();
    open_captures--;
}

static void after_begin(const struct call *call) {
    if (!call->succeeded) {
        close_capture();
        return;
    }
    root_lock();
    if (known_count < MAX_KNOWN_CAPTURES)
        CALL_RECALL(call, &known[known_count++]);
    root_unlock();
}

static bool ends_captured_stream(const struct call *call) {
    const cuStreamEndCapture_params *arguments = call->arguments;
    return captures_include(call_stream(call, arguments->hStream));
}

static void before_end(const struct call *call) {
    *call->data->correlationData = ends_captured_stream(call);
}

/* The result does not say: an invalidated capture ends with an error, and other errors end none. */
static void after_end(const struct call *call) {
    if (!*call->data->correlationData || ends_captured_stream(call))
        return;
    struct capture capture = capture_of(call);
    forget(capture.stream, capture.context);
    close_capture();
}

/* Before the call, since the driver may reuse the handle at once. */
static void before_destroy(const struct call *call) {
    const cuStreamDestroy_v2_params *arguments = call->arguments;
    CUstream stream = arguments->hStream;
    *call->data->correlationData =
        captures_any_open() && stream && stream != CU_STREAM_PER_THREAD && forget(stream, NULL);
}

static void after_destroy(const struct call *call) {
    if (*call->data->correlationData)
        close_capture();
}

void captures_end_context(CUcontext context) {
    while (forget(NULL, context))
        close_capture();
}

const struct hook capture_hooks[] = {
    {DRIVER_CALL_ON_STREAM(cuStreamBeginCapture), before_begin, after_begin},
    {DRIVER_CALL_ON_STREAM(cuStreamBeginCapture_v2), before_begin, after_begin},
    {DRIVER_CALL_ON_STREAM(cuStreamBeginCaptureToGraph), before_begin, after_begin},
    {DRIVER_CALL_ON_STREAM(cuStreamEndCapture), before_end, after_end},
    {DRIVER_CALL(cuStreamDestroy), before_destroy, after_destroy},
    {DRIVER_CALL(cuStreamDestroy_v2), before_destroy, after_destroy},
    {0},
};
