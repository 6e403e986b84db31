#include "tools/process/driver.h"

#include <dlfcn.h>
#include <string.h>

#include "base/containers.h"

enum { NO_DEVICE = 100, MISMATCH = 803 };

bool driver_open(struct driver *driver, struct reason *why) {
    int (*initialize)(unsigned flags) = NULL;
    int (*retain)(void **context, int device) = NULL;
    int (*make_current)(void *context) = NULL;
    const struct {
        const char *symbol;
        void *pointer;
    } rows[] = {{"cuInit", &initialize},
                {"cuDevicePrimaryCtxRetain", &retain},
                {"cuCtxSetCurrent", &make_current},
                {"cuModuleLoadData", &driver->load_module},
                {"cuModuleGetFunction", &driver->get_function},
                {"cuLaunchKernel", &driver->launch},
                {"cuCtxSynchronize", &driver->synchronize},
                {"cuLinkCreate_v2", &driver->link_create},
                {"cuLinkAddData_v2", &driver->link_add},
                {"cuLinkComplete", &driver->link_complete}};
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return fail(
            why,
            "there is no libcuda.so.1; install NVIDIA's driver, or start the container with --gpus all");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        void *function = dlsym(library, rows[i].symbol);
        if (!function)
            return fail(why, "the driver lacks %s; update it", rows[i].symbol);
        memcpy(rows[i].pointer, &function, sizeof function);
    }
    void *context = NULL;
    int error = initialize(0);
    error = error ? error : retain(&context, 0);
    error = error ? error : make_current(context);
    return !error || fail(why, "the driver fails with error %d; %s", error,
                          error == NO_DEVICE  ? "no GPU is visible, so check CUDA_VISIBLE_DEVICES"
                          : error == MISMATCH ? "its library and kernel module differ, so reboot"
                                              : "see whether nvidia-smi works");
}
