/* The program's contexts and their devices. Neither is ever freed, so a pointer stays good. */
#pragma once

#include <stdatomic.h>

#include "collectors/attributes.h"
#include "collectors/counters.h"
#include "collectors/sass.h"
#include "inject/gate.h"
#include "inject/policy.h"

struct device {
    struct device_attributes attributes; /* The stack limit changes, under the root's lock. */
    struct sass_config sass;
    struct device *next;
};

struct measurement {
    struct shape *shape; /* NULL if none is open. */
    enum action action;
    int64_t intrusions; /* The gate's count at the start. */
    int64_t launched_ns, patience_ns;
    bool launch_failed;
};

struct context {
    CUcontext handle;
    uint32_t id; /* As the trace gives it; 0 if CUPTI did not say. */
    struct device *device;
    struct context *next;
    atomic_bool ended;
    atomic_bool awaits_release; /* It ended while another thread was using CUPTI. */

    struct gate gate;
    _Atomic(const void *) first_stream;
    atomic_bool uses_many_streams, eager_patching_failed, has_used_sass_config;
    _Atomic(const char *) counters_failure, sass_failure;
    _Atomic int64_t undecoded_since_ns; /* 0 if no result waits. */

    _Atomic int64_t last_measured_ns;

    /* For the thread that has the turn; see turn.h. */
    struct counters *counters;
    struct measurement measurement;
    bool is_left_patched;
    bool is_gone; /* The driver has destroyed it, so no call may name it. */
    int64_t launches_at_last_use;
    int rests, retries;
    int64_t retry_at_ns;
};

/* The context with this handle, which is made known on first sight. NULL on failure. A green
 * context gives its primary one: they share modules, and CUPTI's collectors work only on that. */
struct context *contexts_get(CUcontext handle);

/* NULL for a context that is not known yet, or is green. Takes no lock. */
struct context *contexts_find(CUcontext handle);

/* The context that a trace record names, as contexts_get gives it, or NULL. */
struct context *contexts_with_id(uint32_t id);

/* When the driver destroys a context. Does nothing unless it is a green one. */
void contexts_end_green(CUcontext handle);

/* The start of a list that only ever grows at its start. It includes those that have ended. */
struct context *contexts_all(void);
struct device *contexts_devices(void);

/* The context that work on `stream` goes to. */
CUcontext contexts_of_stream(CUcontext current, CUstream stream);

/* Whether that is the current one, as far as is known without asking the driver. */
bool contexts_surely_has_stream(CUcontext current, CUstream stream);

/* Makes `context` current for our own calls. Pass the result to contexts_leave. */
bool contexts_visit(CUcontext context);
void contexts_leave(bool switched);

void contexts_note_stream(struct context *context, CUstream stream);

/* Needs the context current. */
void contexts_note_stack_limit(struct context *context);

/* Counts the contexts that the program creates, also those never launched in. */
void contexts_note_created(void);
