/* Under LD_PRELOAD, two variables are all it takes for the driver and NVTX to call in. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/other_profiler.h"
#include "inject/state/root.h"

static const char cuda_variable[] = "CUDA_INJECTION64_PATH";
static const char nvtx_variable[] = "NVTX_INJECTION64_PATH";

static bool is_empty(const char *variable) {
    const char *value = getenv(variable);
    return !value || !*value;
}

static bool names_library(const char *variable) {
    const char *value = getenv(variable);
    return value && strstr(value, "libspillscope");
}

static void offer(const char *variable) {
    Dl_info self;
    char *path = is_empty(variable) && dladdr(&root, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (path)
        setenv(variable, path, 1);
    free(path);
}

static void withdraw(const char *variable) {
    if (names_library(variable))
        unsetenv(variable);
}

/* When the driver loads the library, other threads may be reading the environment, so it is left
 * alone. Nsight Compute looks at the environment of its program before this runs there, so what a
 * shell has passed down is taken back in ncu itself. */
__attribute__((constructor)) static void offer_library(void) {
    int saved_errno = errno;
    bool is_early =
        is_empty(cuda_variable) || (names_library("LD_PRELOAD") && names_library(cuda_variable));
    bool gives_way =
        other_profiler_is_nsight_compute() || !strcmp(program_invocation_short_name, "ncu");
    if (is_early) {
        (gives_way ? withdraw : offer)(cuda_variable);
        (gives_way ? withdraw : offer)(nvtx_variable);
    }
    errno = saved_errno;
}

/* Preloaded beside another tool, the library is never called. Only a CUDA process is told. */
__attribute__((destructor)) static void say_if_displaced(void) {
    struct reason why;
    if (!root.started_ns && !other_profiler_is_absent(&why) &&
        dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD))
        log_line("nothing was recorded: %s", why.text);
}
