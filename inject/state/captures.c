#include "inject/state/captures.h"

#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"

/* Further ones are counted, but only cuStreamEndCapture closes them. */
enum { MAX_REMEMBERED = 1024 };

static atomic_int open_count;

/* Under the root lock. */
static struct capture remembered[MAX_REMEMBERED];
static size_t remembered_count;

bool captures_any_open(void) {
    return open_count > 0;
}

bool captures_include(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return captures_any_open() &&
           root_api()->cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void captures_open(void) {
    open_count++;
    profiler_lock_withhold();
}

void captures_close(void) {
    profiler_lock_allow();
    open_count--;
}

void captures_remember(struct capture capture) {
    root_lock();
    if (remembered_count < MAX_REMEMBERED)
        remembered[remembered_count++] = capture;
    root_unlock();
}

static bool matches(const struct capture *capture, CUstream stream, CUcontext context) {
    return (!stream || capture->stream == stream) &&
           (!context || capture->context == context || capture->primary == context);
}

bool captures_forget(CUstream stream, CUcontext context) {
    size_t i = 0;
    root_lock();
    while (i < remembered_count && !matches(&remembered[i], stream, context))
        i++;
    bool is_found = i < remembered_count;
    if (is_found)
        remembered[i] = remembered[--remembered_count];
    root_unlock();
    return is_found;
}
