/* The calls that begin and end a stream capture. */
#include "inject/state/captures.h"
#include "inject/hooks/hook.h"
#include "inject/state/contexts.h"

/* Every form starts with its stream. */
static struct capture capture_of(const struct call *call) {
    const cuStreamEndCapture_params *arguments = call->arguments;
    CUstream stream = call_stream(call, arguments->hStream);
    CUcontext handle = contexts_of_stream(call->data->context, stream);
    const struct context *context = contexts_get(handle);
    return (struct capture){stream, handle, context ? context->handle : handle};
}

static void before_begin(const struct call *call) {
    struct capture capture = capture_of(call);
    CALL_REMEMBER(call, &capture);
    captures_open();
}

static void after_begin(const struct call *call) {
    struct capture capture;
    CALL_RECALL(call, &capture);
    if (call->succeeded)
        captures_remember(capture);
    else
        captures_close();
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
    captures_forget(capture.stream, capture.context);
    captures_close();
}

/* Destroying a stream ends its capture. It is forgotten before the call, since the driver may reuse
 * the handle at once. */
static void before_destroy(const struct call *call) {
    const cuStreamDestroy_v2_params *arguments = call->arguments;
    CUstream stream = arguments->hStream;
    *call->data->correlationData = captures_any_open() && stream &&
                                   stream != CU_STREAM_PER_THREAD && captures_forget(stream, NULL);
}

static void after_destroy(const struct call *call) {
    if (*call->data->correlationData)
        captures_close();
}

const struct hook begin_capture_hook = {0, 0, before_begin, after_begin};
const struct hook end_capture_hook = {0, 0, before_end, after_end};

const struct hook capture_hooks[] = {
    {DRIVER_CALL(cuStreamDestroy), before_destroy, after_destroy},
    {DRIVER_CALL(cuStreamDestroy_v2), before_destroy, after_destroy},
    {0},
};
