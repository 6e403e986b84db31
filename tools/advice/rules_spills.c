/* Rules for spills: whether the limit on registers is to blame, a call, or a role's budget. */
#include "tools/advice/callees.h"
#include "tools/advice/rules.h"
#include "tools/advice/tally.h"

enum {
    RESERVED_REGISTERS = 2, /* Of any limit, these hold no value. */
    REGISTER_GRANULE = 8,
    /* A multiprocessor has four schedulers, and each has this many for every lane of its warps. */
    REGISTERS_PER_LANE = 512,
    THREADS_PER_ROUND = 4 * 32,
    LARGEST_BUDGET = 256,
};

static bool is_set_by(const struct facts *facts, const char *what) {
    return strcmp(facts->registers_set_by, what) == 0;
}

/* The call that keeps the most in memory, of those in the deepest loop; or NULL. */
static const struct call_facts *spilling_call(const struct facts *facts) {
    const struct call_facts *worst = NULL;
    FOR_EACH (call, facts->calls)
        if (call->saved_bytes > 0 &&
            (!worst || call->loop_depth > worst->loop_depth ||
             (call->loop_depth == worst->loop_depth && call->saved_bytes > worst->saved_bytes)))
            worst = call;
    return worst;
}

/* Whether the values that are live at the call would not fit even without it. */
static bool exceeds_limit(const struct facts *facts, const struct call_facts *call) {
    return call && call->needed_registers > 0 && facts->register_limit > 0 &&
           call->needed_registers + RESERVED_REGISTERS > facts->register_limit;
}

/* A caller that spills much where it calls nothing is short of registers anyway. */
static bool is_limit_to_blame(const struct facts *facts, const struct call_facts *call) {
    if (!call || exceeds_limit(facts, call))
        return true;
    struct selection own = {.cause = CAUSE_SPILL, .has_function = true, .function = call->caller};
    own.crossing = CROSSING_A_CALL;
    struct tally around = tally_sites(facts, own);
    own.crossing = CROSSING_NONE;
    struct tally elsewhere = tally_sites(facts, own);
    return 2 * elsewhere.sites >= around.sites &&
           2 * elsewhere.sites_in_loops >= around.sites_in_loops &&
           2 * elsewhere.sectors >= around.sectors;
}

/* Whether one block of the launch bounds' size would leave room for more registers. */
static bool has_room_in_fewer_blocks(const struct facts *facts) {
    int rounds = (facts->launch_bound_threads + THREADS_PER_ROUND - 1) / THREADS_PER_ROUND;
    return rounds > 0 && REGISTERS_PER_LANE / rounds / REGISTER_GRANULE * REGISTER_GRANULE >
                             facts->register_limit;
}

static void append_limit_cure(const struct facts *facts, struct advice *advice) {
    static const char fewer_values[] =
        "fewer values live: load each where it is used, unroll less, "
        "use smaller tiles, or more warps per tile.";
    int registers = facts->registers;
    /* Under -rdc, the callee that sets the count can be at a limit itself. */
    bool is_held = is_set_by(facts, "callee") && registers == facts->register_limit;
    if (registers >= MOST_REGISTERS - 1)
        advice_append(advice, "the kernel has all the registers that a thread can. Keep %s",
                      fewer_values);
    else if (is_set_by(facts, "launch_bounds") || (is_held && facts->launch_bound_threads > 0)) {
        advice_append(advice, "__launch_bounds__ holds the kernel to %d registers", registers);
        if (has_room_in_fewer_blocks(facts))
            advice_append(advice, ". Ask for fewer blocks per multiprocessor, or smaller blocks.");
        else
            advice_append(advice,
                          ", which is all that one block of %d threads can have. Use "
                          "smaller blocks, or keep %s",
                          facts->launch_bound_threads, fewer_values);
    } else if (is_set_by(facts, "maxnreg") || is_held)
        advice_append(advice,
                      "the kernel is held to %d registers. Raise __maxnreg__ or "
                      "-maxrregcount; in Triton, maxnreg.",
                      registers);
    else if (is_set_by(facts, "setmaxnreg"))
        advice_append(advice,
                      "setmaxnreg sets each warp's budget. Move registers to the warps that "
                      "spill, or use smaller tiles.");
    else if (is_set_by(facts, "callee"))
        advice_append(advice,
                      "under -rdc, each function gets its registers alone. Build with -dlto, "
                      "or keep %s",
                      fewer_values);
    else
        advice_append(advice,
                      "the compiler chose to spill at %d registers. Let it use more, with "
                      "__launch_bounds__(threads, 1) or __maxnreg__, or unroll less.",
                      registers);
}

/* Format 1 did not count the loops around a callee. */
static bool is_outside_loops(const struct facts *facts, const struct tally *tally) {
    FOR_EACH (site, facts->sites)
        if (!facts->has_details && site->function && selection_has(facts, tally->selection, site))
            return false;
    return !tally->sites_in_loops;
}

void rule_register_limit(const struct facts *facts, struct advice_list *list) {
    const struct call_facts *call = spilling_call(facts);
    bool covers_calls = is_limit_to_blame(facts, call);
    struct tally tally = tally_sites(
        facts, (struct selection){.cause = CAUSE_SPILL,
                                  .crossing = covers_calls ? CROSSING_ANY : CROSSING_NONE,
                                  .register_budget = UNKNOWN});
    if (is_set_by(facts, "setmaxnreg_dropped") || !tally_matters(facts, &tally))
        return;
    struct advice *advice = tally_advise(facts, &tally, "Spills", NULL, list);
    append_limit_cure(facts, advice);
    if (tally.function > 0)
        advice_append(advice, " %s are inside %s.", tally.line ? "Those at that line" : "Some",
                      callees_function_name(facts, tally.function).text);
    if (exceeds_limit(facts, call)) {
        advice_append(advice, " Some would stay without ");
        callees_append_call(facts, call, advice);
        advice_append(advice, ": the values that are live there need about %d registers.",
                      call->needed_registers + RESERVED_REGISTERS);
    }
    if (is_outside_loops(facts, &tally))
        advice_append(advice, " None of them is in a loop.");
}

void rule_spills_around_call(const struct facts *facts, struct advice_list *list) {
    const struct call_facts *call = spilling_call(facts);
    struct tally tally = tally_sites(facts, (struct selection){.cause = CAUSE_SPILL,
                                                               .crossing = CROSSING_A_CALL,
                                                               .register_budget = UNKNOWN});
    if (!call || is_limit_to_blame(facts, call) || is_set_by(facts, "setmaxnreg_dropped") ||
        !tally_matters(facts, &tally))
        return;
    struct advice *advice = tally_advise(facts, &tally, "Spills around a call", call->line, list);
    advice_append(advice, "%d bytes are kept in memory over ", call->saved_bytes);
    callees_append_call(facts, call, advice);
    advice_append(advice,
                  call->needed_registers > 0 ? ", though they would fit in registers. " : ". ");
    callees_append_cure(facts, call, advice);
    if (call->needed_registers <= 0 && facts->register_limit < MOST_REGISTERS)
        advice_append(advice, " If the spills stay, the limit on registers is to blame.");
}

void rule_role_budget(const struct facts *facts, struct advice_list *list) {
    for (int budget = REGISTER_GRANULE; *facts->register_budgets && budget <= LARGEST_BUDGET;
         budget += REGISTER_GRANULE) {
        struct tally tally =
            tally_sites(facts, (struct selection){.cause = CAUSE_SPILL, .register_budget = budget});
        if (!tally_matters(facts, &tally))
            continue;
        struct advice *advice = tally_advise(facts, &tally, "Spills", NULL, list);
        advice_append(advice, "they are in the warps to which setmaxnreg gives %d registers. %s",
                      budget,
                      budget == LARGEST_BUDGET
                          ? "That is the most, so keep fewer values live there."
                          : "Raise that budget, and lower another role's if the block has none to "
                            "spare; or keep fewer values live there.");
    }
}

void rule_shared_spills(const struct facts *facts, struct advice_list *list) {
    struct tally tally = tally_sites(facts, (struct selection){.cause = CAUSE_SPILL_SHARED});
    if (!tally_matters(facts, &tally))
        return;
    struct advice *advice = tally_advise(facts, &tally, "Spills to shared memory", NULL, list);
    advice_append(advice, "they cost less than spills to local memory, but the shared memory can "
                          "lower occupancy. They have the same cause: ");
    append_limit_cure(facts, advice);
}
