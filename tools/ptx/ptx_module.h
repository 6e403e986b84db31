/* The top level of a PTX module: its functions, variables and directives, in order. Bodies are only
 * skipped here; ptx_body.h reads those that are needed. */
#pragma once

#include "base/containers.h"
#include "base/reason.h"
#include "tools/ptx/ptx_declaration.h"
#include "tools/ptx/ptx_table.h"

enum { PTX_MOST_THREADS = 1024 };

enum ptx_item_kind {
    PTX_KERNEL,
    PTX_FUNCTION,
    PTX_VARIABLE,
    PTX_ALIAS,
    PTX_FILE,
    PTX_SECTION,
    PTX_PRAGMA,
};

struct ptx_item {
    enum ptx_item_kind kind;
    const char *start, *end; /* A variable's are its qualifiers' start and its declarator's end. */
    /* All of it for a variable. Functions have a name and a linkage, sections and aliases a name.
     */
    struct ptx_declaration declared;
    struct ptx_token aliased;
    const char *results, *parameters; /* After the "(" of each list, or NULL. */
    const char *directives;           /* After the parameters. */
    const char *body; /* At its "{", or NULL for a function that is only declared. */
};

struct ptx_module {
    ARRAY(struct ptx_item) items;
    struct ptx_table *by_name;
    struct ptx_token version, target, address_size; /* Such as 9.0, sm_90a and 64, or empty. */
    bool is_debug;                                  /* Built with -G. */
    const char *text;
    const char *fault; /* The first place that was not understood, or NULL. Reading goes on. */
};

/* It takes time in proportion to the text, and points into it. */
struct ptx_module ptx_module_read(const char *text);
void ptx_module_free(struct ptx_module *module);

/* A name's definition, or else its declaration, or NULL. An alias gives what it stands for. */
const struct ptx_item *ptx_module_find(const struct ptx_module *module, struct ptx_token name);

/* NULL unless the module has that kernel's body. */
const struct ptx_item *ptx_module_kernel(const struct ptx_module *module, const char *symbol);

/* The same, for editors that must understand all of the module. */
const struct ptx_item *ptx_module_need_kernel(const struct ptx_module *module, const char *symbol,
                                              struct reason *why);

/* Says that the text is not understood at `at`, and returns false. */
bool ptx_module_fail_at(const struct ptx_module *module, const char *at, struct reason *why);

static inline int ptx_module_position(const struct ptx_module *module,
                                      const struct ptx_item *item) {
    return (int)(item - module->items.items);
}

bool ptx_item_is_defined(const struct ptx_item *item);

/* Whether it is one of the toolkit's own, such as the slow path of sin. */
bool ptx_item_is_toolkits(const struct ptx_item *item);

/* The threads of the block that a kernel's ".reqntid" or ".maxntid" states. 0 if it has no such
 * directive, or no block has that many. */
int ptx_item_threads(const struct ptx_item *kernel, const char *directive);

/* Moves past one of a function's directives, such as ".maxntid 256, 1, 1". */
void ptx_skip_directive(const char **at);
