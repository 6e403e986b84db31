/* Compiles each variant of the kernels to replay into a cubin of its own, side by side. */
#pragma once

#include "schema/store.h"
#include "schema/trials.h"
#include "tools/sweep/sweep_plan.h"

struct trial_build {
    struct variant variant;
    int64_t key;          /* UNKNOWN if it was not compiled. */
    uint64_t code;        /* Its variant_text_code. */
    int stand_in;         /* The first build with the same code, which alone is replayed. */
    struct reason remark; /* Empty if there is none. */
};

/* A build's position is its number in schema/trials.h. */
struct trial_kernel {
    struct swept_kernel *kernel;
    struct trial_build builds[TRIAL_MOST_VARIANTS];
    int build_count;
};

/* Fills in the builds, writes their cubins to `folder`, and puts their code in `store`. */
void trial_builds_make(struct trial_kernel *kernels, size_t count, const struct plan *plan,
                       const char *folder, struct store *store);

/* Keeps a build from being replayed, and gives the remark to all that it stands in for. */
void trial_builds_leave_out(struct trial_kernel *kernel, int number, const char *folder,
                            const struct reason *remark);
