/* The calls that load code, under `spillscope apply`. No other call is hooked then. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "collectors/cubin/ptx.h"
#include "inject/hooks/applied_images.h"
#include "inject/hooks/hook.h"
#include "inject/state/notes.h"

/* Each of these calls has the image, or the name of its file, as its second argument. */
static void before_load_image(const struct call *call) {
    cuModuleLoadData_params *arguments = (cuModuleLoadData_params *)call->arguments;
    const struct bytes *cubin =
        arguments->image ? applied_images_find(ptx_image_at(arguments->image)) : NULL;
    if (cubin)
        arguments->image = cubin->data;
}

/* A file that is only in memory, and stays open since the driver may read it later. */
static const char *path_to(const struct bytes *cubin) {
    int file = memfd_create("spillscope", MFD_CLOEXEC);
    char *path = file >= 0 && write(file, cubin->data, cubin->size) == (ssize_t)cubin->size
                     ? text_format("/proc/self/fd/%d", file)
                     : NULL;
    const char *lasting = path ? notes_copy(path) : NULL;
    free(path);
    if (!lasting && file >= 0)
        close(file);
    if (!lasting)
        notes_warn("an image runs as shipped: out of memory");
    return lasting;
}

static void before_load_file(const struct call *call) {
    cuModuleLoad_params *arguments = (cuModuleLoad_params *)call->arguments;
    size_t size = 0;
    char *image =
        arguments->fname ? files_read(arguments->fname, &size, &(struct reason){0}) : NULL;
    const struct bytes *cubin =
        image ? applied_images_find((struct bytes){(const uint8_t *)image, size}) : NULL;
    const char *path = cubin ? path_to(cubin) : NULL;
    if (path)
        arguments->fname = path;
    free(image);
}

const struct hook applying_hooks[] = {
    {DRIVER_CALL(cuModuleLoad), before_load_file, NULL},
    {DRIVER_CALL(cuModuleLoadData), before_load_image, NULL},
    {DRIVER_CALL(cuModuleLoadDataEx), before_load_image, NULL},
    {DRIVER_CALL(cuModuleLoadFatBinary), before_load_image, NULL},
    {DRIVER_CALL(cuLibraryLoadData), before_load_image, NULL},
    {DRIVER_CALL(cuLibraryLoadFromFile), before_load_file, NULL},
    {0},
};
