/* A libFuzzer target for the reader and the editors of PTX. `./dev fuzz` runs it. Form feeds divide
 * an input into relocatable units. */
#include <stdlib.h>

#include "tools/common/memory.h"
#include "tools/ptx/ptx_array_shared.h"
#include "tools/ptx/ptx_edit.h"
#include "tools/ptx/ptx_inline.h"
#include "tools/ptx/ptx_join.h"
#include "tools/ptx/ptx_module.h"
#include "tools/ptx/ptx_survey.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_KERNELS = 2, MOST_UNITS = 4 };

/* A refusal has a reason and changes nothing. An edit keeps the kernel. */
static void check_edit(bool is_edited, char *edited, const char *text, const char *symbol,
                       const struct reason *why) {
    if (is_edited ? !ptx_edit_defines(edited, symbol) : !*why->text || strcmp(edited, text) != 0)
        abort();
    free(edited);
}

static void edit_kernel(const char *text, const char *symbol) {
    struct reason why = {0};
    struct ptx_survey survey = ptx_survey(text, symbol);
    ptx_survey_free(&survey);
    ptx_edit_may_set_registers(text, symbol);
    ptx_edit_required_threads(text, symbol);

    char *edited = memory_need(strdup(text));
    bool is_edited = ptx_inline(&edited, symbol, &why);
    check_edit(is_edited, edited, text, symbol, &why);

    why = (struct reason){0};
    edited = memory_need(strdup(text));
    is_edited = ptx_array_shared(&edited, symbol, 64, 200000, &why);
    check_edit(is_edited, edited, text, symbol, &why);

    edited = memory_need(strdup(text));
    ptx_edit(&edited, symbol, (enum ptx_change)(strlen(text) % 3), 40);
    check_edit(true, edited, text, symbol, &why);
}

static void edit_kernels(const char *text) {
    struct ptx_module module = ptx_module_read(text);
    int count = 0;
    FOR_EACH (item, module.items) {
        struct ptx_token name = item->declared.name;
        if (item->kind != PTX_KERNEL || count++ >= MOST_KERNELS)
            continue;
        char *symbol = memory_need(strndup(name.start, (size_t)name.length));
        if (ptx_module_kernel(&module, symbol))
            edit_kernel(text, symbol);
        free(symbol);
    }
    ptx_module_free(&module);
    ptx_edit_variant(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = memory_need(strndup((const char *)data, size));
    const char *units[MOST_UNITS];
    size_t count = 0;
    for (char *rest = text; rest && count < MOST_UNITS;)
        units[count++] = strsep(&rest, "\f");
    char *joined = count > 1 ? ptx_join(units, count, &(struct reason){0}) : NULL;
    edit_kernels(joined ? joined : text);
    free(joined);
    free(text);
    return 0;
}
