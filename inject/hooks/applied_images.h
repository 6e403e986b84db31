/* The images with a sweep's winners, which `spillscope apply` has the library load. */
#pragma once

#include "base/reason.h"
#include "collectors/cubin/file/bytes.h"

/* Once, when the library starts. Reads them all, so the file is not needed afterwards. */
bool applied_images_read(const char *path, bool takes_unverified, struct reason *why);

/* The cubin to load in place of `image`, which lasts as long as the process, or NULL. */
const struct bytes *applied_images_find(struct bytes image);

/* At exit. If none was found, one line says why. */
void applied_images_say_if_unused(void);
