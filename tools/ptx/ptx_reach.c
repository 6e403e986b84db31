#include "tools/ptx/ptx_reach.h"

#include <stdlib.h>

#include "tools/common/memory.h"

bool ptx_reach_read(struct ptx_reach *reach, const char *text, const char *symbol,
                    struct reason *why) {
    *reach = (struct ptx_reach){.module = ptx_module_read(text)};
    const struct ptx_module *module = &reach->module;
    reach->is_reached = memory_need(calloc(module->items.count + 1, sizeof(bool)));
    reach->bodies = memory_need(calloc(module->items.count + 1, sizeof(struct ptx_body *)));
    const struct ptx_item *kernel = ptx_module_need_kernel(module, symbol, why);
    if (!kernel)
        return false;

    ARRAY(int) pending = {0};
    memory_check(ARRAY_PUSH(pending, ptx_module_position(module, kernel)));
    reach->is_reached[pending.items[0]] = true;
    bool is_read = true;
    while (is_read && pending.count) {
        int position = pending.items[--pending.count];
        struct ptx_body *body = ptx_body_read(module, &module->items.items[position], why);
        is_read = (reach->bodies[position] = body) != NULL;
        for (size_t i = 0; body && i < body->names.count; i++) {
            const struct ptx_item *item = body->names.items[i].item;
            if (!item || reach->is_reached[ptx_module_position(module, item)])
                continue;
            reach->is_reached[ptx_module_position(module, item)] = true;
            if (item->body)
                memory_check(ARRAY_PUSH(pending, ptx_module_position(module, item)));
        }
    }
    free(pending.items);
    reach->kernel = ptx_reach_body(reach, kernel);
    return is_read;
}

void ptx_reach_free(struct ptx_reach *reach) {
    for (size_t i = 0; i < reach->module.items.count; i++)
        ptx_body_free(reach->bodies[i]);
    free(reach->bodies);
    free(reach->is_reached);
    ptx_module_free(&reach->module);
}
