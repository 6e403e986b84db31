#include "inject/hooks/region.h"

#include "inject/hooks/hook.h"
#include "inject/hooks/nvtx/ranges.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

static atomic_bool is_started, is_closed;

bool region_is_open(void) {
    return !is_closed && (root.settings.number[SETTING_START] == START_AT_ONCE || is_started) &&
           (!root.settings.text[SETTING_NVTX_RANGE] || nvtx_selected_is_open());
}

void region_close(void) {
    is_closed = true;
}

void region_note_range(struct shape *shape) {
    if (!shape->launches.nvtx_range)
        shape->launches.nvtx_range = notes_copy(nvtx_current_range());
}

static void after_start(const struct call *call) {
    (void)call;
    is_started = true;
}

static void after_stop(const struct call *call) {
    (void)call;
    is_started = false;
}

const struct hook region_hooks[] = {
    {DRIVER_CALL(cuProfilerStart), NULL, after_start},
    {DRIVER_CALL(cuProfilerStop), NULL, after_stop},
    {0},
};
