/* A program under the sampler: a host that launches up to a queue's length ahead of the GPU, at a
 * pace that wanders, and records that arrive late. */
#pragma once

#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inject/estimate.h"
#include "inject/precision.h"
#include "inject/window.h"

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
        struct spread spread;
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
        estimate_note_time(&shape->estimate, record->correlation, (uint64_t)record->start_ns,
                           record->launch.ns);
        precision_note(&model->precision, &shape->spread, record->correlation, record->launch.ns,
                       shape->timed_ns + shape->estimate.filled.ns);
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

static inline void model_end_gaps(struct model *model, int number) {
    uint32_t last_correlation = model->first_correlation + (uint32_t)number - 1;
    for (struct model_shape *shape = model->shapes; shape < model->shapes + SHAPES; shape++) {
        if (shape->untraced)
            estimate_note_gap(&shape->estimate, (struct gap){last_correlation, shape->untraced});
        shape->untraced = 0;
    }
}

/* With a budget of 1%. */
static inline void model_run(struct model *model, struct program program) {
    struct windows windows;
    windows_start(&windows, 0.01, 0);
    int64_t call_ns = program.host_ns;
    int64_t last_ns = 0;
    bool is_on = true;
    for (int i = 0; i < program.launches; i++) {
        struct moment now = {model->host_ns, i};
        int64_t longest_gap =
            model->keeps_to_budget ? INT64_MAX : precision_longest_gap(&model->precision, i);
        if (is_on && windows.left_ns < 0) {
            is_on = !windows_close(&windows, now, longest_gap);
            if (is_on)
                windows_open(&windows, now, unit_random(&model->seed));
            else
                windows_charge_switch(&windows, SWITCHING_NS);
        } else if (!is_on && windows_is_due(&windows, now, longest_gap)) {
            windows_charge_switch(&windows, SWITCHING_NS);
            windows_open(&windows, now, unit_random(&model->seed));
            model_end_gaps(model, i);
            call_ns = program.host_ns + unit_random(&model->seed) % (program.host_ns / 5);
            is_on = true;
        }
        if (is_on)
            windows_charge(&windows, 1, now.ns - last_ns);
        last_ns = now.ns;
        model->host_ns += call_ns + (is_on ? TRACING_NS : 0);
        model_launch(model, program.launch(i), i, is_on);
    }
    model_deliver(model, INT64_MAX);
}

/* The estimated total over the true one. */
static inline double model_ratio(const struct model *model, int number) {
    const struct model_shape *shape = &model->shapes[number];
    return (shape->timed_ns + estimate_gaps(&shape->estimate, shape->untraced).ns) / shape->true_ns;
}
