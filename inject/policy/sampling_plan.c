#include "inject/policy/sampling_plan.h"

#include <math.h>

#include "base/clock.h"

/* What a kernel must have had of the GPU's time. That is little, so that the phase begins right
 * after its measured launches, where a program still warms up and does not time itself. */
#define LEAST_SHARE 0.01
#define LEAST_NS (50 * MICROSECOND)

/* At the densest period an H100 gives 8 million samples a second, which is about what CUPTI can
 * decode. */
enum { DENSEST_LOG2 = 15, SPARSEST_LOG2 = 20 };

bool sampling_plan_wants(const struct sampling_case *kernel) {
    if (kernel->mode == SAMPLING_NEVER || kernel->samples >= ENOUGH_SAMPLES ||
        kernel->phases >= MAX_PHASES)
        return false;
    /* A graph that is first launched with sampling disabled never gets samples. */
    if ((kernel->mode == SAMPLING_FIRST || kernel->is_in_graph) && !kernel->phases &&
        !kernel->samples)
        return true;
    /* A program that keeps bringing new shapes for the counters is not worth a phase for each. */
    double least_ns =
        kernel->interrupted_phases ? MILLISECOND * pow(4, kernel->interrupted_phases) : LEAST_NS;
    return kernel->kernel_ns >= fmax(least_ns, LEAST_SHARE * kernel->gpu_ns);
}

int sampling_plan_period_log2(double kernel_ns, int multiprocessors, int clock_khz) {
    /* With a margin, since the grid may leave multiprocessors idle. */
    const double wanted_samples = 20.0 * ENOUGH_SAMPLES;
    double cycles = kernel_ns * clock_khz / 1e6 * multiprocessors;
    if (!(cycles > 0))
        return DENSEST_LOG2;
    return (int)fmin(fmax(log2(cycles / wanted_samples), DENSEST_LOG2), SPARSEST_LOG2);
}

bool sampling_plan_is_worth_own_phase(int64_t launch_ns) {
    return launch_ns >= 10 * MILLISECOND;
}
