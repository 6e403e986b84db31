#include "inject/captures.h"

#include "inject/callbacks.h"
#include "inject/root.h"
#include "inject/turn.h"

static atomic_int open_captures;

bool captures_any_open(void) {
    return open_captures > 0;
}

bool captures_include(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return captures_any_open() && root.api.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void open_capture(const struct call *call) {
    (void)call;
    open_captures++;
    turn_forbid();
}

static void close_capture(void) {
    turn_allow();
    open_captures--;
}

static void after_begin(const struct call *call) {
    if (!call->succeeded)
        close_capture();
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
    if (*call->data->correlationData && !ends_captured_stream(call))
        close_capture();
}

const struct hook capture_hooks[] = {
    {DRIVER_CALL_ON_STREAM(cuStreamBeginCapture), open_capture, after_begin},
    {DRIVER_CALL_ON_STREAM(cuStreamBeginCapture_v2), open_capture, after_begin},
    {DRIVER_CALL_ON_STREAM(cuStreamBeginCaptureToGraph), open_capture, after_begin},
    {DRIVER_CALL_ON_STREAM(cuStreamEndCapture), before_end, after_end},
    {0},
};
