#include "collectors/cubin/code/sites.h"

#include <stdlib.h>

#include "base/text.h"
#include "collectors/cubin/code/functions.h"
#include "collectors/cubin/file/attributes.h"
#include "collectors/cubin/sass/instruction.h"

enum {
    ANNOTATION_SPILL = 1,
    ANNOTATION_TEXT = 3,
    RELOCATION_CALL_SM75 = 58,
    RELOCATION_CALL_SM90 = 75,
    /* .nv.callgraph is lists of pairs, each opened by the pair (0, list). */
    CALLGRAPH_ADDRESS_TAKEN = -2,
    CALLGRAPH_INDIRECT_CALLS = -3,
};

static int compare_offsets(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Accesses and calls both start with their offset. */
#define FIND_OFFSET(array, offset)                                              \
    ((array).count ? bsearch(&(uint32_t){offset}, (array).items, (array).count, \
                             sizeof(*(array).items), compare_offsets)           \
                   : NULL)

struct access_record *sites_access_at(const struct function_record *function, uint32_t offset) {
    return FIND_OFFSET(function->accesses, offset);
}

struct call_record *sites_call_at(const struct function_record *function, uint32_t offset) {
    return FIND_OFFSET(function->calls, offset);
}

struct marks {
    ARRAY(uint32_t) offsets;
};

static bool read_annotations(struct bytes list, struct marks *marks) {
    for (uint64_t at = 0; bytes_hold(list, at, 8); at += 8) {
        uint32_t kind = bytes_word(list, at);
        uint32_t value = bytes_word(list, at + 4);
        if (kind == ANNOTATION_TEXT)
            at += ((uint64_t)value + 3) & ~UINT64_C(3);
        else if (kind != ANNOTATION_SPILL)
            break; /* Its length is unknown. */
        else if (!ARRAY_PUSH(marks->offsets, value))
            return false;
    }
    return true;
}

static bool read_marks(struct reader *reader, struct bytes info, struct marks *marks) {
    marks->offsets.count = 0;
    for (struct attribute attribute; attribute_next(&info, &attribute);)
        if (attribute.id == ATTRIBUTE_ANNOTATIONS && !read_annotations(attribute.data, marks))
            return fail_memory(reader->why);
    if (marks->offsets.count)
        qsort(marks->offsets.items, marks->offsets.count, sizeof(uint32_t), compare_offsets);
    return true;
}

static bool add_access(struct function *function, const struct marks *marks, uint32_t offset,
                       struct instruction instruction, enum space space) {
    bool marked = FIND_OFFSET(marks->offsets, offset) != NULL;
    if (space == SPACE_SHARED && !marked)
        return true;
    enum cause spill = space == SPACE_SHARED ? CAUSE_SPILL_SHARED : CAUSE_SPILL;
    return ARRAY_PUSH(function->record.accesses,
                      (struct access_record){.offset = offset,
                                             .space = space,
                                             .cause = marked ? spill : CAUSE_UNKNOWN,
                                             .width_bytes = instruction_width_bytes(instruction),
                                             .is_store = instruction_opcode(instruction) >= OP_ST});
}

static void set_callee(const struct cubin *cubin, struct call_record *call, int callee) {
    call->callee = callee;
    call->kind = cubin->functions.items[callee].record.is_helper ? CALL_HELPER : CALL_DIRECT;
}

static bool add_call(const struct cubin *cubin, struct function *function, uint32_t offset,
                     struct instruction instruction) {
    struct call_record call = {.offset = offset,
                               .kind = CALL_INDIRECT,
                               .callee = UNKNOWN,
                               .predicated = instruction_may_not_jump(instruction)};
    if (instruction_opcode(instruction) == OP_CALL_REL &&
        instruction_form(instruction) == FORM_IMMEDIATE) {
        int64_t target = instruction_target(instruction, offset, cubin->architecture);
        struct function *callee = functions_at(cubin, function->record.section_owner, target);
        if (callee && callee->record.start_offset == target && !callee->is_kernel)
            set_callee(cubin, &call, (int)(callee - cubin->functions.items));
        else if (instruction_bits(instruction, 86, 1))
            return true; /* On sm_80 to sm_89 this is also a plain jump. */
        else
            call.kind = CALL_HELPER; /* Hand-written kernels have subroutines without a symbol. */
    }
    return ARRAY_PUSH(function->record.calls, call);
}

static bool scan(const struct cubin *cubin, struct function *function, const struct marks *marks) {
    uint32_t end = function->record.start_offset + function->record.size_bytes;
    bool added = true;
    for (uint32_t at = function->record.start_offset; added && at < end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(function->code, at);
        switch (instruction_opcode(instruction)) {
        case OP_LDL:
        case OP_STL:
            added = add_access(function, marks, at, instruction, SPACE_LOCAL);
            break;
        case OP_LD:
        case OP_ST:
            added = add_access(function, marks, at, instruction, SPACE_GENERIC);
            break;
        case OP_LDS:
        case OP_STS:
            added = add_access(function, marks, at, instruction, SPACE_SHARED);
            break;
        case OP_CALL_ABS:
        case OP_CALL_REL:
            added = add_call(cubin, function, at, instruction);
            break;
        case OP_IADD3:
        case OP_IADD:
        case OP_VIADD:
        case OP_IMAD:
            /* An addition to the stack pointer, as in any function with a frame. */
            function->may_take_frame_address |=
                instruction_bits(instruction, 24, 8) == STACK_POINTER;
            break;
        case OP_WARPGROUP:
            function->has_wgmma = true;
            break;
        case OP_USETMAXREG:
            function->budgets |= UINT64_C(1) << instruction_register_budget(instruction) / 8;
            break;
        default:
            break;
        }
    }
    return added;
}

bool sites_name_external(struct reader *reader, struct call_record *call, uint32_t symbol) {
    static const char *const system_names[] = {"vprintf", "malloc", "free", "__assertfail"};
    if (symbol < reader->elf.symbol_count && reader->function_of_symbol[symbol] != UNKNOWN) {
        set_callee(reader->cubin, call, reader->function_of_symbol[symbol]);
        return true;
    }
    const char *name = elf_file_symbol(&reader->elf, symbol).name;
    /* What a linked image leaves undefined, the driver supplies. */
    call->kind = reader->elf.header.e_type == ET_EXEC ? CALL_SYSTEM : CALL_DIRECT;
    for (size_t i = 0; i < COUNT_OF(system_names); i++)
        if (strcmp(name, system_names[i]) == 0)
            call->kind = CALL_SYSTEM;
    if (functions_is_helper(name))
        call->kind = CALL_HELPER;
    if (!reader_spend(reader, strlen(name)))
        return false;
    free(call->external_name);
    call->external_name = strdup(name);
    return call->external_name || fail_memory(reader->why);
}

static bool apply_relocations(struct reader *reader, const struct elf_section *section, int owner) {
    struct elf_relocation relocation;
    for (size_t i = 0; elf_file_relocation(section, i, &relocation); i++) {
        if (relocation.type != RELOCATION_CALL_SM75 && relocation.type != RELOCATION_CALL_SM90)
            continue;
        uint32_t offset = (uint32_t)relocation.offset;
        struct function *caller = functions_at(reader->cubin, owner, offset);
        struct call_record *call = caller ? sites_call_at(&caller->record, offset) : NULL;
        if (call && !sites_name_external(reader, call, relocation.symbol))
            return false;
    }
    return true;
}

/* Whole-program, a kernel's constant bank lists the offsets of what its pointers can call. */
static void mark_listed(struct reader *reader, struct bytes table, int owner) {
    for (uint64_t at = 0; bytes_hold(table, at, 8); at += 8) {
        int64_t offset = (int64_t)(bytes_number(table, at, 8) & INT64_MAX);
        struct function *function = functions_at(reader->cubin, owner, offset);
        if (function && offset && function->record.start_offset == offset)
            function->record.address_taken = true;
    }
}

static bool read_links(struct reader *reader) {
    for (uint32_t i = 1; i < reader->elf.section_count; i++) {
        struct elf_section section = elf_file_section(&reader->elf, i);
        uint32_t target = section.header.sh_info;
        int owner =
            target < reader->elf.section_count ? reader->function_of_section[target] : UNKNOWN;
        if (owner == UNKNOWN || section.header.sh_flags & SHF_EXECINSTR)
            continue;
        if (!reader_spend(reader, section.data.size) || !apply_relocations(reader, &section, owner))
            return false;
        if (text_starts_with(section.name, ".nv.constant2."))
            mark_listed(reader, section.data, owner);
    }
    return true;
}

struct signature {
    int function;
    uint32_t prototype;
};

static bool add_candidate(struct reader *reader, struct function *caller, int callee) {
    if (!reader_spend(reader, caller->candidates.count + 8))
        return false;
    FOR_EACH (known, caller->candidates)
        if (*known == callee)
            return true;
    return ARRAY_PUSH(caller->candidates, callee) || fail_memory(reader->why);
}

/* Under -rdc, an indirect call can reach any function of its prototype whose address is taken. */
static bool read_callgraph(struct reader *reader) {
    struct bytes graph =
        elf_file_section(&reader->elf, elf_file_find(&reader->elf, ".nv.callgraph")).data;
    ARRAY(struct signature) taken = {0};
    int32_t list = 0;
    bool read = true;
    for (uint64_t at = 0; read && bytes_hold(graph, at, 8); at += 8) {
        uint32_t symbol = bytes_word(graph, at);
        uint32_t prototype = bytes_word(graph, at + 4);
        int position =
            symbol < reader->elf.symbol_count ? reader->function_of_symbol[symbol] : UNKNOWN;
        if (symbol == 0)
            list = (int32_t)prototype;
        if (position == UNKNOWN)
            continue;
        struct function *function = &reader->cubin->functions.items[position];
        if (list == CALLGRAPH_ADDRESS_TAKEN && !function->is_kernel) {
            function->record.address_taken = true;
            read = ARRAY_PUSH(taken, (struct signature){position, prototype}) ||
                   fail_memory(reader->why);
        } else if (list == CALLGRAPH_INDIRECT_CALLS) {
            read = reader_spend(reader, taken.count);
            FOR_EACH (callee, taken)
                if (read && callee->prototype == prototype)
                    read = add_candidate(reader, function, callee->function);
        }
    }
    free(taken.items);
    return read;
}

static bool add_section_candidates(struct reader *reader, struct function *caller) {
    bool indirect = false;
    FOR_EACH (call, caller->record.calls)
        indirect |= call->kind == CALL_INDIRECT;
    int owner = caller->record.section_owner;
    const struct cubin *cubin = reader->cubin;
    for (int i = owner + 1; indirect && i < (int)cubin->functions.count &&
                            cubin->functions.items[i].record.section_owner == owner;
         i++)
        if (!reader_spend(reader, 1) ||
            (cubin->functions.items[i].record.address_taken && !add_candidate(reader, caller, i)))
            return false;
    return true;
}

bool sites_find(struct reader *reader) {
    struct cubin *cubin = reader->cubin;
    struct marks marks = {0};
    bool found = true;
    FOR_EACH (function, cubin->functions) {
        if (function == &cubin->functions.items[function->record.section_owner])
            found = found && read_marks(reader, function->info, &marks);
        function->leaves_marks |= marks.offsets.count > 0;
        found = found && (scan(cubin, function, &marks) || fail_memory(reader->why));
    }
    free(marks.offsets.items);
    found = found && read_links(reader) && read_callgraph(reader);
    FOR_EACH (function, cubin->functions)
        found = found && add_section_candidates(reader, function);
    return found;
}
