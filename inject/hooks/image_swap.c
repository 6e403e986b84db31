#include "inject/hooks/image_swap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/names.h"
#include "base/text.h"
#include "collectors/cubin/ptx.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

/* The cubins that were swapped in. They are kept, as the driver may read one at any later time. */
static ARRAY(struct bytes) loaded;

static int device_architecture(void) {
    int major = 0;
    int minor = 0;
    root_api()->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    root_api()->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    return major * 10 + minor;
}

static void write_ptx(struct bytes image, const char *folder) {
    struct ptx_source source;
    struct reason why;
    if (!ptx_extract(image, device_architecture(), &source))
        return;
    uint64_t checksum = names_checksum(image.data, image.size, 0);
    for (size_t i = 0; i == 0 || i < source.cubin_count; i++) {
        char *path = text_format("%s/%" PRIx64 "-%" PRIx64 ".ptx", folder,
                                 source.cubin_count ? source.cubin_checksums[i] >> 1 : 0, checksum);
        if (path && !files_replace(path, source.text, strlen(source.text), &why))
            notes_warn("%s", why.text);
        free(path);
    }
    free(source.text);
}

/* The path of the cubin to load in place of `image`, or NULL. The caller frees it. */
static char *variant_of(struct bytes image) {
    const char *collecting = root.settings.text[SETTING_PTX_TO];
    const char *replacing = root.settings.text[SETTING_CUBINS_FROM];
    if (collecting && image.size)
        write_ptx(image, collecting);
    return replacing && image.size ? text_format("%s/%" PRIx64 ".cubin", replacing,
                                                 names_checksum(image.data, image.size, 0))
                                   : NULL;
}

static bool is_sweeping(void) {
    return root.settings.text[SETTING_PTX_TO] || root.settings.text[SETTING_CUBINS_FROM];
}

static struct bytes read_file(const char *path) {
    size_t size = 0;
    char *bytes = path ? files_read(path, &size, &(struct reason){0}) : NULL;
    return (struct bytes){(const uint8_t *)bytes, size};
}

/* CUPTI lets a callback change a call's arguments, although no manual says so. */
void image_swap_in_memory(const struct call *call) {
    cuModuleLoadData_params *arguments = (cuModuleLoadData_params *)call->arguments;
    if (!is_sweeping() || !arguments->image)
        return;
    char *path = variant_of(ptx_image_at(arguments->image));
    struct bytes cubin = read_file(path);
    free(path);
    root_lock();
    if (cubin.data && ARRAY_PUSH(loaded, cubin))
        arguments->image = cubin.data;
    else
        free((void *)cubin.data);
    root_unlock();
}

void image_swap_file(const struct call *call) {
    cuModuleLoad_params *arguments = (cuModuleLoad_params *)call->arguments;
    struct bytes image = read_file(is_sweeping() ? arguments->fname : NULL);
    char *path = variant_of(image);
    const char *lasting = path && access(path, R_OK) == 0 ? notes_copy(path) : NULL;
    if (lasting)
        arguments->fname = lasting;
    free(path);
    free((void *)image.data);
}
