#include "tools/annotate/setters.h"

#include <stdlib.h>

#include "base/text.h"
#include "schema/records.h"
#include "tools/common/memory.h"

/* A place holds 32 bits. Registers come first, and then the words of the stack frame. */
enum { FIRST_SLOT = LISTED_REGISTERS, MAX_FRAME_BYTES = 1 << 20, MAX_STEPS = 300000000 };

/* What a move, a spill or a reload does, to `count` places in a row. A place may be UNKNOWN. */
struct copy {
    int from, to, count;
};

struct node {
    int function;    /* UNKNOWN outside all. */
    int first_jump;  /* The first that leads here, in `jumps`, or UNKNOWN. */
    int seen_in;     /* The number of the last walk that came here. */
    int followed_in; /* The number of the last search that followed its copy, */
    int followed;    /* and a bit for each place that it followed. */
    bool is_fallen_into, is_spill_store;
    struct register_set sets;
    struct copy copy;
};

/* A place, as it is before an instruction. */
struct lead {
    int position, place;
};

struct jump {
    int from, next;
};

struct setters {
    const struct listing *listing;
    struct node *nodes;
    ARRAY(struct jump) jumps;
    ARRAY(struct lead) leads;
    int *stack;
    int searches, walks;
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
        memory_check(
            ARRAY_PUSH(setters->jumps, (struct jump){from, setters->nodes[to].first_jump}));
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
        for (size_t word = 0;
             setters->nodes[i].function != UNKNOWN && word < COUNT_OF(writes->words); word++)
            writes[setters->nodes[i].function].words[word] |= setters->nodes[i].sets.words[word];
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const char *text = listing->instructions.items[i].text;
        int callee = setters_is_call(text) ? callee_of(setters, text) : UNKNOWN;
        for (size_t word = 0; callee != UNKNOWN && word < COUNT_OF(writes->words); word++)
            setters->nodes[i].sets.words[word] &= writes[callee].words[word];
    }
    free(writes);
}

/* The number of the register that `text` starts with. UNKNOWN for RZ, and for all else. */
static int register_at(const char *text) {
    bool is_register = text && text[0] == 'R' && text[1] >= '0' && text[1] <= '9';
    long number = is_register ? strtol(text + 1, NULL, 10) : UNKNOWN;
    return number < LISTED_REGISTERS ? (int)number : UNKNOWN;
}

static int last_operand(const char *text) {
    const char *comma = strrchr(text, ',');
    return comma ? register_at(comma + 1 + (comma[1] == ' ')) : UNKNOWN;
}

/* The place of "[R1+0x10]". A spill to shared memory has another base, and is not followed. */
static int slot_of(const char *text) {
    const char *address = strstr(text, "[R1");
    char *end = address ? (char *)address + strlen("[R1") : NULL;
    long offset = end && *end == '+' ? strtol(end + 1, &end, 16) : 0;
    return end && *end == ']' && offset >= 0 && offset < MAX_FRAME_BYTES
               ? FIRST_SLOT + (int)offset / 4
               : UNKNOWN;
}

/* Under a guard, a move chooses between two values, and so makes one. */
static struct copy move_of(const char *text) {
    bool is_move = text_starts_with(text, "MOV R") ||
                   (text_starts_with(text, "IMAD.MOV.U32 R") && strstr(text, ", RZ, RZ, "));
    if (!is_move || last_operand(text) == UNKNOWN)
        return (struct copy){0};
    return (struct copy){last_operand(text), register_at(strchr(text, ' ') + 1), 1};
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
        nodes[i] = (struct node){UNKNOWN, UNKNOWN, .sets = instructions[i].written,
                                 .copy = move_of(instructions[i].text)};
    for (size_t function = 0; function < function_count; function++)
        for (int i = listing_find(listing, functions[function].start);
             i != UNKNOWN && i < count && instructions[i].address < functions[function].end; i++)
            nodes[i].function = (int)function;
    for (int i = 0; i < count; i++) {
        nodes[i].is_fallen_into = i && nodes[i - 1].function == nodes[i].function &&
                                  falls_through(instructions[i - 1].text);
        add_jumps(setters, i);
    }
    narrow_calls(setters, function_count);
    return setters;
}

void setters_free(struct setters *setters) {
    free(setters->nodes);
    free(setters->jumps.items);
    free(setters->leads.items);
    free(setters->stack);
    free(setters);
}

void setters_note_spill(struct setters *setters, int position, bool is_store, int width_bytes) {
    const char *text = after_guard(setters->listing->instructions.items[position].text);
    const char *operands = strchr(text, ' ');
    int count = width_bytes > 8 ? 4 : width_bytes > 4 ? 2 : 1;
    struct node *node = &setters->nodes[position];
    node->is_spill_store = is_store;
    node->copy =
        is_store ? (struct copy){last_operand(text), slot_of(text), count}
                 : (struct copy){slot_of(text), register_at(operands ? operands + 1 : NULL), count};
}

struct register_set setters_spilled(const struct setters *setters, int position) {
    const struct node *node = &setters->nodes[position];
    struct register_set set = {0};
    for (int i = 0; node->is_spill_store && node->copy.from != UNKNOWN && i < node->copy.count; i++)
        register_set_add(&set, node->copy.from + i);
    return set;
}

static bool copies_to(const struct node *node, int place) {
    return node->copy.to != UNKNOWN && place >= node->copy.to &&
           place - node->copy.to < node->copy.count;
}

struct search {
    int maker;  /* The last instruction that makes the value, */
    int copier; /* and the last that copies it, for a value that comes from outside. */
};

/* Whether the instruction writes the place. A write under a guard counts too: the value that it may
 * leave there is the older one. */
static bool take_write(struct setters *setters, struct search *search, int position, int place) {
    struct node *node = &setters->nodes[position];
    bool is_copy = copies_to(node, place);
    if (!is_copy && (place >= FIRST_SLOT || !register_set_has(&node->sets, place)))
        return false;
    if (!is_copy || node->copy.from == UNKNOWN) {
        search->maker = position > search->maker ? position : search->maker;
        return true;
    }
    int part = place - node->copy.to;
    if (node->followed_in != setters->searches)
        node->followed = 0;
    if (!(node->followed >> part & 1))
        memory_check(ARRAY_PUSH(setters->leads, (struct lead){position, node->copy.from + part}));
    node->followed_in = setters->searches;
    node->followed |= 1 << part;
    search->copier = position > search->copier ? position : search->copier;
    return true;
}

/* Goes back along every path, until each meets a write. */
static void walk(struct setters *setters, struct search *search, struct lead lead) {
    int depth = 0;
    setters->walks++;
    setters->stack[depth++] = lead.position;
    while (depth) {
        int at = setters->stack[--depth];
        int jump = setters->nodes[at].first_jump;
        for (int before = setters->nodes[at].is_fallen_into ? at - 1 : UNKNOWN;;
             jump = setters->jumps.items[jump].next) {
            setters->steps++;
            if (before != UNKNOWN && setters->nodes[before].seen_in != setters->walks) {
                setters->nodes[before].seen_in = setters->walks;
                if (!take_write(setters, search, before, lead.place))
                    setters->stack[depth++] = before;
            }
            if (jump == UNKNOWN)
                break;
            before = setters->jumps.items[jump].from;
        }
    }
}

int setters_find(struct setters *setters, int position, int number) {
    struct search search = {UNKNOWN, UNKNOWN};
    setters->searches++;
    setters->leads.count = 0;
    if (!take_write(setters, &search, position, number))
        memory_check(ARRAY_PUSH(setters->leads, (struct lead){position, number}));
    while (setters->leads.count && !setters_gave_up(setters))
        walk(setters, &search, setters->leads.items[--setters->leads.count]);
    if (setters_gave_up(setters))
        return UNKNOWN;
    return search.maker == UNKNOWN ? search.copier : search.maker;
}

bool setters_gave_up(const struct setters *setters) {
    return setters->steps > MAX_STEPS;
}
