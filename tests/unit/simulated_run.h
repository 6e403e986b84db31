/* A simulated program and GPU around the real trace schedule and estimate. The host launches up to
 * a queue's length ahead of the GPU, at a pace that wanders, and records arrive late. */
#pragma once

#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inject/policy/estimate.h"
#include "inject/policy/trace_schedule.h"

enum { SHAPES = 8, QUEUE = 1024, BUFFER = 1200, TRACING_NS = 2400, SWITCHING_NS = 20000 };

struct launch {
    int shape;
    int64_t ns;
};

struct program {
    struct launch (*launch)(int number);
    int launches;
    int64_t host_ns;
};

struct model {
    uint64_t seed;
    uint32_t first_correlation;
    bool keeps_to_budget;

    struct program program;
    int launched;
    int64_t call_ns; /* What the host takes for a launch, drawn anew for each window. */
    int64_t host_ns, gpu_ns, flushed_ns, ends_ns[QUEUE];
    struct record {
        struct launch launch;
        uint32_t correlation;
        int64_t start_ns;
    } records[BUFFER + QUEUE];
    int record_count, traced;
    struct precision precision;
    struct model_shape {
        struct estimate estimate;
        int64_t untraced;
        double true_ns, timed_ns;
    } shapes[SHAPES];
};

static inline void model_deliver(struct model *model, int64_t until_ns) {
    int done = 0;
    for (; done < model->record_count && model->records[done].start_ns <= until_ns; done++) {
        const struct record *record = &model->records[done];
        struct model_shape *shape = &model->shapes[record->launch.shape];
        shape->timed_ns += (double)record->launch.ns;
        estimate_note_time(&shape->estimate, &model->precision, record->correlation,
                           (uint64_t)record->start_ns, record->launch.ns);
    }
    model->record_count -= done;
    memmove(model->records, model->records + done,
            (size_t)model->record_count * sizeof *model->records);
    model->flushed_ns = model->host_ns;
}

static inline void model_launch(struct model *model, struct launch launch, int number,
                                bool is_traced) {
    int64_t *slot = &model->ends_ns[number % QUEUE];
    model->host_ns = *slot > model->host_ns ? *slot : model->host_ns;
    int64_t start_ns = model->gpu_ns > model->host_ns ? model->gpu_ns : model->host_ns;
    *slot = model->gpu_ns = start_ns + launch.ns + 1000;
    model->shapes[launch.shape].true_ns += (double)launch.ns;
    model->shapes[launch.shape].untraced += !is_traced;
    model->traced += is_traced;
    if (is_traced)
        model->records[model->record_count++] =
            (struct record){launch, model->first_correlation + (uint32_t)number, start_ns};
    if (model->record_count == BUFFER + QUEUE ||
        model->host_ns - model->flushed_ns > 100 * MILLISECOND)
        model_deliver(model, model->host_ns);
}

static struct model *running;

static int64_t model_now_ns(void) {
    return running->host_ns;
}

static bool model_may_switch(bool on) {
    (void)on;
    return true;
}

static bool model_switch_trace(bool on) {
    running->host_ns += SWITCHING_NS;
    if (!on)
        return true;
    uint32_t last_correlation = running->first_correlation + (uint32_t)running->launched - 1;
    for (struct model_shape *shape = running->shapes; shape < running->shapes + SHAPES; shape++) {
        if (shape->untraced)
            estimate_note_gap(&shape->estimate, (struct gap){last_correlation, shape->untraced});
        shape->untraced = 0;
    }
    int64_t least_ns = running->program.host_ns;
    running->call_ns = least_ns + unit_random(&running->seed) % (least_ns / 5);
    return true;
}

static int64_t model_longest_gap(int64_t launches) {
    return running->keeps_to_budget ? INT64_MAX
                                    : precision_longest_gap(&running->precision, launches);
}

/* With a budget of 1%. */
static inline void model_run(struct model *model, struct program program) {
    static const struct trace_controls controls = {model_now_ns, model_now_ns, model_may_switch,
                                                   model_switch_trace, model_longest_gap};
    struct trace_schedule schedule;
    struct launch_pace pace = {0};
    running = model;
    model->program = program;
    model->call_ns = program.host_ns;
    trace_schedule_start(&schedule, &controls, 0.01, 0);
    for (; model->launched < program.launches; model->launched++) {
        bool is_traced = trace_schedule_launch(&schedule, &pace, 1, false);
        model->host_ns += model->call_ns + (is_traced ? TRACING_NS : 0);
        model_launch(model, program.launch(model->launched), model->launched, is_traced);
    }
    model_deliver(model, INT64_MAX);
}

/* The estimated total over the true one. */
static inline double model_ratio(const struct model *model, int number) {
    const struct model_shape *shape = &model->shapes[number];
    return (shape->timed_ns + estimate_gaps(&shape->estimate, shape->untraced).ns) / shape->true_ns;
}
