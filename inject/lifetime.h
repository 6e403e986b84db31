/* How the library starts and ends with the process. */
#pragma once

/* The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names. */
__attribute__((visibility("default"))) int InitializeInjection(void);

/* Exit handlers run last to first. This puts ours before those that have been added since. */
void lifetime_finish_first(void);
