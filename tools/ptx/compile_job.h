/* One cubin to be compiled from PTX, and what came of it. */
#pragma once

#include "collectors/cubin/cubin.h"

struct compile_job {
    const char *const *texts; /* Several are relocatable units, and are linked. */
    size_t text_count;
    bool is_relocatable; /* Treats even one text so. */
    int architecture;    /* 90 for sm_90. */
    /* If set, the cubin of a whole module need have no other kernel, which is far quicker. It still
     * has the variables. Units are always compiled whole. */
    const char *symbol;
    /* For units: the registers that any function may use, as -maxrregcount. A kernel's own limit
     * does not reach callees that are compiled apart, so give it here too. Other kernels without
     * a limit of their own get it as well. 0 for none. */
    int register_limit;
    const char *path; /* Of the cubin. No two jobs may share it. */

    struct cubin *cubin; /* The result, which the caller frees. If NULL, there is no file. */
    struct reason why;
};
