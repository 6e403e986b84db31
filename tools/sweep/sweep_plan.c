#include "tools/sweep/sweep_plan.h"

#include <regex.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/settings.h"
#include "base/text.h"
#include "schema/records.h"
#include "tools/common/memory.h"
#include "tools/process/folder.h"
#include "tools/ptx/ptx_edit.h"

extern const char sweep_facts_sql[];

enum { USUAL_LIMITS = 8 };

/* From sm_75 on, a multiprocessor has four partitions of 16,384 registers. A warp takes all of its
 * registers from one partition, so the partition with the most warps of the block decides. */
int sweep_plan_most_registers(int block_threads) {
    enum { PARTITIONS = 4, PARTITION_REGISTERS = 16384, WARP_THREADS = 32, GRANULE = 8 };
    int warps_in_partition = 1 + (block_threads - 1) / (WARP_THREADS * PARTITIONS);
    int registers = PARTITION_REGISTERS / WARP_THREADS / warps_in_partition / GRANULE * GRANULE;
    return registers < MOST_REGISTERS ? registers : MOST_REGISTERS;
}

bool sweep_plan_parse_limits(const char *text, struct limits *limits, struct reason *why) {
    *limits = (struct limits){0};
    for (const char *at = text;; at++) {
        char *end = NULL;
        long limit = strtol(at, &end, 10);
        if (end == at || (*end && *end != ',') || limit < FEWEST_REGISTERS ||
            limit > MOST_REGISTERS)
            return fail(why, "--regs: '%s' is not a list such as 32,48,64 of numbers from %d to %d",
                        text, FEWEST_REGISTERS, MOST_REGISTERS);
        bool is_new = true;
        for (int i = 0; i < limits->count; i++)
            is_new &= limits->at[i] != limit;
        if (is_new && limits->count == MAX_LIMITS)
            return fail(why, "--regs: there are more than the limit of %d", MAX_LIMITS);
        if (is_new)
            limits->at[limits->count++] = (int)limit;
        if (!*(at = end))
            return true;
    }
}

/* The register counts at which the kernel's occupancy steps and its block still fits. Of more
 * than USUAL_LIMITS, those nearest to its own count. */
static struct limits steps_of(struct row facts, int block_threads) {
    struct limits all;
    if (!sweep_plan_parse_limits(row_text(facts, "register_steps"), &all, &(struct reason){0}))
        return (struct limits){0};
    while (all.count && all.at[all.count - 1] > sweep_plan_most_registers(block_threads))
        all.count--;
    int first = 0;
    for (int64_t own = row_integer(facts, "registers"); all.count - first > USUAL_LIMITS;) {
        if (own * own > (int64_t)all.at[first] * all.at[all.count - 1])
            first++;
        else
            all.count--;
    }
    all.count -= first;
    memmove(all.at, all.at + first, (size_t)all.count * sizeof *all.at);
    return all;
}

static bool add_module(const char *path, void *state) {
    struct plan *plan = state;
    char *end = NULL;
    int64_t cubin_key = (int64_t)strtoull(strrchr(path, '/') + 1, &end, 16);
    struct swept_module fresh = {.checksum = strtoull(end + (*end == '-'), NULL, 16)};
    struct swept_module *module = NULL;
    FOR_EACH (known, plan->modules)
        module = known->checksum == fresh.checksum ? known : module;
    size_t size = 0;
    if (!module && (fresh.ptx = files_read(path, &size, &(struct reason){0}))) {
        memory_check(ARRAY_PUSH(plan->modules, fresh));
        module = &plan->modules.items[plan->modules.count - 1];
    }
    if (module && cubin_key)
        memory_check(ARRAY_PUSH(module->cubin_keys, cubin_key));
    return true;
}

/* Finds the PTX that holds the kernel: by its cubin's key, or by its name where the driver
 * compiled the PTX and there was no cubin. */
static void find_module(const struct plan *plan, struct swept_kernel *kernel) {
    const char *symbol = row_text(kernel->facts, "mangled_name");
    int by_name = UNKNOWN;
    int names = 0;
    FOR_EACH (module, plan->modules) {
        int position = (int)(module - plan->modules.items);
        FOR_EACH (key, module->cubin_keys)
            if (*key == row_integer(kernel->facts, "cubin_key") &&
                ptx_edit_defines(module->ptx, symbol))
                kernel->module = position;
        if (!module->cubin_keys.count && ptx_edit_defines(module->ptx, symbol)) {
            by_name = position;
            names++;
        }
    }
    if (kernel->module == UNKNOWN && names == 1)
        kernel->module = by_name;
    if (kernel->module == UNKNOWN)
        kernel->refusal = explain(names ? REASON_AMBIGUOUS_PTX : REASON_NO_PTX);
}

static bool is_selected(struct row facts) {
    const char *pattern = getenv(setting_table[SETTING_KERNEL].variable);
    regex_t compiled;
    if (!pattern || !*pattern || regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
        return true;
    bool matches =
        settings_selects_kernel(pattern, &compiled, row_text(facts, "kernel_id"),
                                row_text(facts, "kernel"), row_text(facts, "mangled_name"));
    regfree(&compiled);
    return matches;
}

static void add_kernel(struct plan *plan, struct row facts, bool has_ptx,
                       const struct limits *given) {
    struct swept_kernel kernel = {.facts = facts,
                                  .is_selected = is_selected(facts),
                                  .module = UNKNOWN,
                                  .block_threads = (int)row_integer(facts, "block")};
    if (has_ptx)
        find_module(plan, &kernel);
    else if (row_integer(facts, "namesakes") > 1)
        kernel.refusal = explain(REASON_AMBIGUOUS_NAME);
    const char *ptx = kernel.module == UNKNOWN ? "" : plan->modules.items[kernel.module].ptx;
    const char *symbol = row_text(facts, "mangled_name");
    /* ptxas takes a limit that is too high for the required block, and the launch then fails. */
    int required_threads = ptx_edit_required_threads(ptx, symbol);
    if (required_threads)
        kernel.block_threads = required_threads;
    if (row_is(facts, "registers_set_by", "setmaxnreg") || ptx_edit_may_set_registers(ptx, symbol))
        kernel.refusal = explain(REASON_USES_SETMAXNREG);
    if (kernel.is_selected)
        kernel.limits = given            ? *given
                        : kernel.refusal ? kernel.limits
                                         : steps_of(facts, kernel.block_threads);
    plan->steps = kernel.limits.count > plan->steps ? kernel.limits.count : plan->steps;
    memory_check(ARRAY_PUSH(plan->kernels, kernel));
}

bool sweep_plan_make(struct plan *plan, sqlite3 *database, const char *folder,
                     const struct limits *given, struct reason *why) {
    if (!table_query(&plan->facts, database, sweep_facts_sql, 0, why))
        return false;
    if (folder)
        folder_visit(folder, add_module, plan);
    /* A build has one limit for all kernels: the steps of the one that takes the most time. */
    struct limits shared = {0};
    FOR_ROWS (facts, &plan->facts)
        if (!folder && !given && !shared.count && is_selected(facts))
            shared = steps_of(facts, (int)row_integer(facts, "block"));
    bool has_any = false;
    FOR_ROWS (facts, &plan->facts) {
        add_kernel(plan, facts, folder, shared.count ? &shared : given);
        has_any |= plan->kernels.items[facts.index].is_selected;
    }
    return has_any || fail(why, plan->facts.rows ? "no kernel matches --kernel"
                                                 : "the program launched no kernel");
}

void sweep_plan_clear(struct plan *plan) {
    FOR_EACH (module, plan->modules) {
        free(module->ptx);
        free(module->cubin_keys.items);
    }
    free(plan->modules.items);
    free(plan->kernels.items);
    table_clear(&plan->facts);
}

int sweep_plan_limit(const struct swept_kernel *kernel, struct variant variant) {
    if (!kernel->is_selected)
        return 0;
    if (variant.kind != VARIANT_LIMIT)
        return UNKNOWN;
    return variant.step < kernel->limits.count ? kernel->limits.at[variant.step] : 0;
}
