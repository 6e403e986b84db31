#include "inject/hooks/image_swap.h"

#include <inttypes.h>
#include <stdio.h>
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

/* Writes the file under the key of each cubin that the image has for this GPU, or else under 0. */
static void write_for_cubins(struct bytes image, const uint64_t *cubin_checksums, size_t count,
                             const char *extension, const char *text, size_t size) {
    uint64_t checksum = names_checksum(image.data, image.size, 0);
    for (size_t i = 0; i == 0 || i < count; i++) {
        struct reason why;
        char *path =
            text_format("%s/%" PRIx64 "-%" PRIx64 ".%s", root.settings.text[SETTING_PTX_TO],
                        count ? cubin_checksums[i] >> 1 : 0, checksum, extension);
        if (path && !files_replace(path, text, size, &why))
            notes_warn("%s", why.text);
        free(path);
    }
}

/* False unless `given` is the runtime's wrapper of an -rdc image. */
static bool write_units(const void *given, struct bytes image) {
    struct ptx_units units;
    if (!ptx_extract_units(given, device_architecture(), &units))
        return false;
    char *joined = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&joined, &size);
    bool is_whole = out != NULL;
    FOR_EACH (text, units.texts)
        is_whole = is_whole && fwrite(*text, strlen(*text) + 1, 1, out) == 1;
    if (out && fclose(out) == 0 && is_whole)
        write_for_cubins(image, units.cubin_checksums, units.cubin_count, "units", joined, size);
    free(joined);
    ptx_units_free(&units);
    return true;
}

static void write_ptx(struct bytes image) {
    struct ptx_source source;
    if (!ptx_extract(image, device_architecture(), &source))
        return;
    write_for_cubins(image, source.cubin_checksums, source.cubin_count, "ptx", source.text,
                     strlen(source.text));
    free(source.text);
}

/* The path of the cubin to load in place of `image`, or NULL. The caller frees it. */
static char *variant_of(struct bytes image) {
    const char *folder = root.settings.text[SETTING_CUBINS_FROM];
    return folder && image.size ? text_format("%s/%" PRIx64 ".cubin", folder,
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
    struct bytes image = ptx_image_at(arguments->image);
    if (root.settings.text[SETTING_PTX_TO] && image.size && !write_units(arguments->image, image))
        write_ptx(image);
    char *path = variant_of(image);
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
    if (root.settings.text[SETTING_PTX_TO] && image.size)
        write_ptx(image);
    char *path = variant_of(image);
    const char *lasting = path && access(path, R_OK) == 0 ? notes_copy(path) : NULL;
    if (lasting)
        arguments->fname = lasting;
    free(path);
    free((void *)image.data);
}
