/* Compiles the PTX of an inspected file, where it has no cubin for the architecture. */
#pragma once

#include "tools/source/code_file.h"
#include "tools/source/inventory.h"

enum ptx_mode { PTX_AUTO, PTX_ALWAYS, PTX_NEVER };

struct ptx_module {
    struct code_entry entry;
    size_t text_bytes;
};

/* Zeroed, it is empty. Release it with inspect_ptx_clear. */
struct ptx_work {
    ARRAY(struct ptx_module) modules;  /* Those with kernels, in the file's order. */
    ARRAY(struct code_entry) cubins;   /* The file's own, likewise. */
    ARRAY(struct code_entry) compiled; /* Their bytes are owned. */
    struct reason obstacle;            /* Why the first module that was left was; or empty. */
};

/* Whether the file is PTX text, and then the one entry that stands for it. */
bool inspect_ptx_is_text(struct bytes file, struct code_entry *entry);

/* Call it for each entry, in the file's order, with its size unpacked. */
void inspect_ptx_note(struct ptx_work *work, const struct code_entry *entry, size_t bytes,
                      bool has_kernels);

/* For each fatbin without a cubin for `target`, compiles the newest PTX that suits it, and says so.
 * PTX_AUTO compiles nothing if that would take long. */
void inspect_ptx_compile(struct ptx_work *work, struct code_file *file, struct target target,
                         enum ptx_mode mode);

void inspect_ptx_clear(struct ptx_work *work);
