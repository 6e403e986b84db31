#include "tools/annotate/setters.h"

#include <stdlib.h>

#include "base/text.h"
#include "schema/records.h"
#include "tools/common/memory.h"

enum { MAX_STEPS = 500000000 };

struct node {
    int function;   /* UNKNOWN outside all. */
    int first_jump; /* The first that leads here, in `jumps`, or UNKNOWN. */
    int seen_in;    /* The number of the last search that came here. */
    bool is_fallen_into;
    struct register_set sets;
};

struct jump {
    int from, next;
};

struct setters {
    const struct listing *listing;
    struct node *nodes;
    ARRAY(struct jump) jumps;
    int *stack;
    int searches;
    int64_t steps;
};

static const char *after_guard(const char *text) {
    return *text == '@' && strchr(text, ' ') ? strchr(text, ' ') + 1 : text;
}

/* ptxas also uses CALL for a long jump inside a function. */
bool setters_is_call(const char *text) {
    return text_starts_with(after_guard(text), "CALL") && !strstr(text, "NOINC `(.L");
}

/* A branch with a condition has a guard, or an operand or a modifier before its target. */
static bool falls_through(const char *text) {
    static const char *const endings[] = {"BRA `", "JMP `", "BRX", "JMX", "CALL.REL.NOINC `(.L"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_starts_with(text, endings[i]))
            return false;
    bool has_predicate = strstr(text, " P") || strstr(text, " !P");
    return has_predicate || !(text_starts_with(text, "EXIT") || text_starts_with(text, "RET"));
}

static void add_jumps(struct setters *setters, int from) {
    const char *text = after_guard(setters->listing->instructions.items[from].text);
    if (!text_starts_with(text, "BR") && !text_starts_with(text, "JM") &&
        (!text_starts_with(text, "CALL") || setters_is_call(text)))
        return;
    for (const char *label = text; (label = strstr(label, ".L")); label++) {
        int to = listing_find_label(setters->listing, label, strcspn(label, ",)\" "));
        if (to == UNKNOWN || setters->nodes[to].function != setters->nodes[from].function)
            continue;
        memory_check(ARRAY_PUSH(setters->jumps, (struct jump){from, setters->nodes[to].first_jump}));
        setters->nodes[to].first_jump = (int)setters->jumps.count - 1;
    }
}

/* The function that a direct call goes to, or UNKNOWN. An indirect one names a register first. */
static int callee_of(const struct setters *setters, const char *text) {
    const char *operand = strchr(after_guard(text), ' ');
    if (!operand || !text_starts_with(operand, " `("))
        return UNKNOWN;
    operand += strlen(" `(");
    int entry = listing_find_label(setters->listing, operand, strcspn(operand, ")"));
    return entry == UNKNOWN ? UNKNOWN : setters->nodes[entry].function;
}

/* nvdisasm takes a call to write every register that the ABI allows it. But ptxas keeps values in
 * those that it knows a callee to leave alone, and the call does not set these. */
static void narrow_calls(struct setters *setters, size_t function_count) {
    const struct listing *listing = setters->listing;
    struct register_set *writes = memory_need(calloc(function_count + 1, sizeof *writes));
    for (size_t i = 0; i < listing->instructions.count; i++)
        for (size_t word = 0; setters->nodes[i].function != UNKNOWN && word < COUNT_OF(writes->words);
             word++)
            writes[setters->nodes[i].function].words[word] |= setters->nodes[i].sets.words[word];
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const char *text = listing->instructions.items[i].text;
        int callee = setters_is_call(text) ? callee_of(setters, text) : UNKNOWN;
        for (size_t word = 0; callee != UNKNOWN && word < COUNT_OF(writes->words); word++)
            setters->nodes[i].sets.words[word] &= writes[callee].words[word];
    }
    free(writes);
}

struct setters *setters_create(const struct listing *listing, const struct function_span *functions,
                               size_t function_count) {
    const struct listed_instruction *instructions = listing->instructions.items;
    int count = (int)listing->instructions.count;
    struct setters *setters = memory_need(calloc(1, sizeof *setters));
    struct node *nodes = setters->nodes = memory_need(calloc((size_t)count + 1, sizeof *nodes));
    setters->listing = listing;
    setters->stack = memory_need(calloc((size_t)count + 2, sizeof *setters->stack));
    for (int i = 0; i < count; i++)
        nodes[i] = (struct node){UNKNOWN, UNKNOWN, .sets = instructions[i].written};
    for (size_t function = 0; function < function_count; function++)
        for (int i = listing_find(listing, functions[function].start);
             i != UNKNOWN && i < count && instructions[i].address < functions[function].end; i++)
            nodes[i].function = (int)function;
    for (int i = 0; i < count; i++) {
        nodes[i].is_fallen_into =
            i && nodes[i - 1].function == nodes[i].function && falls_through(instructions[i - 1].text);
        add_jumps(setters, i);
    }
    narrow_calls(setters, function_count);
    return setters;
}

void setters_free(struct setters *setters) {
    free(setters->nodes);
    free(setters->jumps.items);
    free(setters->stack);
    free(setters);
}

struct search {
    int number, depth, found;
};

/* A write under a guard ends the search too: the value that it may leave is then the older. */
static void visit(struct setters *setters, struct search *search, int position) {
    struct node *node = &setters->nodes[position];
    setters->steps++;
    if (node->seen_in == setters->searches)
        return;
    node->seen_in = setters->searches;
    if (!register_set_has(&node->sets, search->number))
        setters->stack[search->depth++] = position;
    else if (position > search->found)
        search->found = position;
}

int setters_find(struct setters *setters, int position, int number) {
    struct search search = {number, 0, UNKNOWN};
    if (setters_gave_up(setters))
        return UNKNOWN;
    setters->searches++;
    setters->stack[search.depth++] = position;
    while (search.depth) {
        int at = setters->stack[--search.depth];
        if (setters->nodes[at].is_fallen_into)
            visit(setters, &search, at - 1);
        for (int jump = setters->nodes[at].first_jump; jump != UNKNOWN;
             jump = setters->jumps.items[jump].next)
            visit(setters, &search, setters->jumps.items[jump].from);
    }
    return search.found;
}

bool setters_gave_up(const struct setters *setters) {
    return setters->steps > MAX_STEPS;
}
