/* A module's PTX with some of its kernels changed into variants, and what to make of the result. */
#pragma once

#include "tools/ptx/compile.h"
#include "tools/sweep/sweep_plan.h"

struct change {
    const struct swept_kernel *kernel;
    struct variant variant;
};

/* One at least, and all in one module. */
struct changes {
    ARRAY(struct change) all;
};

struct variant_text {
    ARRAY(char *) texts;
    bool is_relocatable;
    int architecture, callee_limit;
    const char *only_symbol;
};

enum kept_kernels { KEEP_ALL_KERNELS, KEEP_ONLY_THE_CHANGED };

/* Whether the variant compiles an -rdc program's units as one. */
bool variant_text_joins(enum variant_kind kind);

/* In -rdc code, the first change decides how callees are compiled. After a success, call
 * variant_text_clear. */
bool variant_text_make(struct variant_text *text, const struct plan *plan,
                       const struct changes *changes, enum kept_kernels kept, struct reason *why);
void variant_text_clear(struct variant_text *text);

/* It borrows `text` and `path`. */
struct compile_job variant_text_job(const struct variant_text *text, const char *path);

/* Where in `folder` the library looks for a cubin to load in the module's place. The caller frees
 * it. */
char *variant_text_image_path(const struct swept_module *module, const char *folder);

/* For a whole module. A kernel that is not to be touched is recompiled with it, and must come out
 * the same. */
bool variant_text_spares_others(const struct plan *plan, int module, const struct cubin *cubin,
                                struct reason *why);

/* A number that is equal for two cubins only if the kernel runs the same instructions in both. */
uint64_t variant_text_code(const struct swept_kernel *kernel, const struct cubin *cubin);

/* Sets `remark` if the compiled kernel is not the variant that was asked for. `control_code` is the
 * control's variant_text_code. */
void variant_text_judge(const struct swept_kernel *kernel, struct variant variant,
                        const struct cubin *cubin, uint64_t control_code, struct reason *remark);
