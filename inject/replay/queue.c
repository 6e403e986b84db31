#include "inject/replay/queue.h"

#include "base/clock.h"

/* Enough to copy the largest GPU's memory from the host many times. */
#define COPYING_LIMIT_NS (600 * SECOND)

bool queue_check(const char *call, CUresult result, struct reason *why) {
    return result == CUDA_SUCCESS || fail(why, "%s failed with error %d", call, (int)result);
}

bool queue_open(struct queue *queue, CUcontext context, CUstream stream, struct reason *why) {
    *queue = (struct queue){.context = context, .stream = stream};
    return DRIVER_TRY(why, cuEventCreate, &queue->event, CU_EVENT_DISABLE_TIMING);
}

void queue_close(struct queue *queue) {
    if (queue->event)
        root_api()->cuEventDestroy(queue->event);
    queue->event = NULL;
}

enum drained queue_wait(const struct queue *queue, int64_t limit_ns) {
    int64_t since_ns = clock_now_ns();
    CUresult result = root_api()->cuCtxRecordEvent(queue->context, queue->event);
    if (result != CUDA_SUCCESS)
        return DRAINED_FAULT;
    for (bool is_late = false; !is_late; clock_pause(since_ns)) {
        is_late = clock_now_ns() - since_ns > limit_ns;
        result = root_api()->cuEventQuery(queue->event);
        if (result != CUDA_ERROR_NOT_READY)
            return result == CUDA_SUCCESS ? DRAINED_IDLE : DRAINED_FAULT;
    }
    return DRAINED_BUSY;
}

bool queue_finish(const struct queue *queue, struct reason *why) {
    return queue_wait(queue, COPYING_LIMIT_NS) == DRAINED_IDLE || fail_as(why, REASON_GPU_FAILED);
}
