#include "collectors/api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/containers.h"
#include "collectors/cupti_search.h"

#define SYMBOL_OF(name) #name
#define API_ROW(name) {SYMBOL_OF(name), offsetof(struct api, name)},

struct row {
    const char *symbol;
    size_t offset;
};

static const struct row driver_rows[] = {API_DRIVER_FUNCTIONS(API_ROW){0}};
static const struct row cupti_rows[] = {API_CUPTI_FUNCTIONS(API_ROW){0}};

/* Returns the first symbol that is missing, or NULL. */
static const char *fill(struct api *api, void *library, const struct row *rows) {
    for (; rows->symbol; rows++) {
        void *function = dlsym(library, rows->symbol);
        if (!function)
            return rows->symbol;
        memcpy((char *)api + rows->offset, &function, sizeof function);
    }
    return NULL;
}

/* The real path of the file that defines `symbol`. The caller frees it. */
static char *defining_file(void *library, const char *symbol) {
    Dl_info info;
    return dladdr(dlsym(library, symbol), &info) ? realpath(info.dli_fname, NULL) : NULL;
}

static bool load_driver(struct api *api, struct reason *why) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!driver)
        return fail(why, "cannot open the CUDA driver: %s", dlerror());
    const char *missing = fill(api, driver, driver_rows);
    if (missing)
        return fail(why, "the driver lacks %s; one for CUDA 12.6 or later is needed", missing);
    api->cuDriverGetVersion(&api->cuda_version);

    static const char stem[] = "/libcuda.so.";
    char *path = defining_file(driver, "cuDriverGetVersion");
    const char *name = path ? strstr(path, stem) : NULL;
    if (name && strchr(name + strlen(stem), '.'))
        snprintf(api->driver_version, sizeof api->driver_version, "%s", name + strlen(stem));
    free(path);
    return true;
}

bool api_load(struct api *api, const char *hint, struct reason *why) {
    if (!load_driver(api, why))
        return false;
    void *cupti = cupti_search(hint, api->cuda_version / 1000, why);
    if (!cupti)
        return false;
    api->cupti_path = defining_file(cupti, "cuptiGetVersion");
    const char *missing = fill(api, cupti, cupti_rows);
    if (missing)
        return fail(why, "%s lacks %s; CUPTI 12.6 or later is needed",
                    api->cupti_path ? api->cupti_path : "the CUPTI found", missing);
    uint32_t version = 0;
    api->cuptiGetVersion(&version);
    api->cupti_version = (int)version;
    return true;
}

/* The errors that a user can do something about. */
static const struct {
    CUptiResult result;
    enum reason_code code;
    const char *cure;
} known_errors[] = {
#define PERMIT "run as root, or load the driver with NVreg_RestrictProfilingToAdminUsers=0"
    {CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, REASON_COUNTERS_DENIED, PERMIT},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES, REASON_COUNTERS_DENIED, PERMIT},
#undef PERMIT
    {CUPTI_ERROR_HARDWARE_BUSY, REASON_COUNTERS_TAKEN,
     "another process holds the counters, so stop it (DCGM: dcgmi profile --pause)"},
    {CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, REASON_FAILED,
     "another profiler is attached to this process, so run without it"},
};

bool api_check(const struct api *api, const char *call, CUptiResult result, struct reason *why) {
    if (result == CUPTI_SUCCESS)
        return true;
    const char *name = NULL;
    api->cuptiGetResultString(result, &name);
    reason_format(why, "%s failed with %s (%d)", call, name ? name : "an error", (int)result);
    for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
        if (known_errors[i].result == result) {
            reason_format(why, "%s; %s", why->text, known_errors[i].cure);
            why->code = known_errors[i].code;
        }
    }
    return false;
}
