#include "inject/bounds.h"

#include "inject/callbacks.h"
#include "inject/nvtx.h"
#include "inject/root.h"

static atomic_bool is_started;

bool bounds_include_now(void) {
    return (USUALLY(root.settings.number[SETTING_START] == START_AT_ONCE) || is_started) &&
           (USUALLY(!root.settings.text[SETTING_NVTX_RANGE]) || nvtx_bound_is_open());
}

static void after_start(const struct call *call) {
    (void)call;
    is_started = true;
}

static void after_stop(const struct call *call) {
    (void)call;
    is_started = false;
}

const struct hook bounds_hooks[] = {
    {DRIVER_CALL(cuProfilerStart), NULL, after_start},
    {DRIVER_CALL(cuProfilerStop), NULL, after_stop},
    {0},
};
