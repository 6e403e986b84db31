#include "inject/policy/budget.h"

#include <math.h>

#include "base/clock.h"

/* The budget starts with what a run of this length would earn, so a short run is not starved. */
#define HEAD_START_NS (1000 * SECOND)

/* The minor shapes start with 15% of that, or with 1.5 s if that is more, and get half of what
 * the run earns. */
#define MINOR_PART 0.15
#define LEAST_MINOR_NS (1500 * MILLISECOND)

/* A major shape needs this share of the GPU's time once all is spent, and less before. */
#define LAST_MAJOR_SHARE 0.05

/* Measuring a shape takes about 12 ms, however short its launches are. */
#define LEAST_MAJOR_NS (100 * MICROSECOND)

enum grant budget_ask(const struct budget *budget, int64_t run_ns, double shape_ns, double gpu_ns) {
    double earned_ns = (double)run_ns * budget->share;
    double head_start_ns = HEAD_START_NS * budget->share;
    double used = (double)budget->spent_ns / (head_start_ns + earned_ns);
    if (!(used < 1))
        return GRANT_REFUSED;
    if (shape_ns >= fmax(LEAST_MAJOR_NS, gpu_ns * LAST_MAJOR_SHARE * used))
        return GRANT_MAJOR;
    double minor_ns = fmax(head_start_ns * MINOR_PART, LEAST_MINOR_NS) + earned_ns / 2;
    if ((double)budget->minor_spent_ns < minor_ns)
        return GRANT_MINOR;
    return shape_ns < 0 ? GRANT_TIME_FIRST : GRANT_REFUSED;
}

void budget_charge(struct budget *budget, enum grant grant, int64_t ns) {
    budget->spent_ns += ns;
    if (grant == GRANT_MINOR)
        budget->minor_spent_ns += ns;
}
