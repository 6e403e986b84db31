#include "inject/policy/sampling_plan.h"

#include <math.h>

#include "base/clock.h"

enum { MAX_PHASES = 3 };

#define LEAST_SHARE 0.01

/* The time that a kernel must have had: more where samples only refine what is known. */
#define LEAST_UNCOUNTED_NS MILLISECOND
#define LEAST_COUNTED_NS (20 * MILLISECOND)

/* CUPTI decodes about 15 million samples a second, on one core. An H100 gives 8 million at the
 * usual period. A denser one is for a short phase only. */
enum { DENSEST_LOG2 = 14, USUAL_LOG2 = 15, SPARSEST_LOG2 = 20 };

bool sampling_plan_wants(const struct sampling_case *kernel) {
    if (kernel->mode == SAMPLING_NEVER || kernel->samples >= ENOUGH_SAMPLES ||
        kernel->phases >= MAX_PHASES)
        return false;
    if (kernel->mode == SAMPLING_FIRST && !kernel->phases && !kernel->samples)
        return true;
    /* A program that keeps bringing new shapes for the counters is not worth a phase for each. */
    double least_ns = (double)(kernel->has_sass ? LEAST_COUNTED_NS : LEAST_UNCOUNTED_NS) *
                      pow(4, kernel->interrupted_phases);
    return kernel->kernel_ns >= fmax(least_ns, LEAST_SHARE * kernel->gpu_ns);
}

int sampling_plan_period_log2(double kernel_ns, int multiprocessors, int clock_khz) {
    /* With a margin, since the grid may leave multiprocessors idle. */
    const double wanted_samples = 20.0 * ENOUGH_SAMPLES;
    double cycles = kernel_ns * clock_khz / 1e6 * multiprocessors;
    if (!(cycles > 0))
        return USUAL_LOG2;
    return (int)fmin(fmax(log2(cycles / wanted_samples), DENSEST_LOG2), SPARSEST_LOG2);
}
