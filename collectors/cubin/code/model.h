/* A cubin's functions and call graph, as the stages of cubin_read fill them in. A stage that
 * fails leaves its reason in reader->why. */
#pragma once

#include "collectors/cubin/file/elf_file.h"
#include "schema/records.h"

struct function {
    /* Here a callee or section owner is a position in cubin.functions. */
    struct function_record record;
    bool is_kernel, leaves_marks, sets_max_registers;
    bool may_take_frame_address, has_dynamic_stack;
    int compiler_version, register_limit, stack_bytes, static_shared_bytes, launch_bound_threads;
    int barriers, declared_frame_bytes;
    bool is_debug, is_rdc, drops_max_registers, has_wgmma, serialises_wgmma;
    uint64_t budgets; /* Bit n is set if a setmaxnreg gives 8 n registers. */
    uint32_t required_block[3], required_cluster[3];
    bool grid_counts_clusters;
    bool can_wait; /* It or a callee; of a cycle of calls, at least one function says so. */
    uint64_t code_checksum;
    ARRAY(int) candidates; /* What its indirect calls may reach. */

    /* These point into the image, and are of no use once it is read. */
    struct bytes code; /* The whole section. */
    struct bytes info; /* The section's .nv.info.NAME. */
};

struct kernel_entry {
    const char *symbol;
    int function;
};

struct cubin {
    int architecture;
    uint64_t checksum;
    ARRAY(struct function) functions;   /* By section, then offset. */
    ARRAY(struct kernel_entry) kernels; /* By symbol. */
    struct line_table_record lines;
};

struct reader {
    struct cubin *cubin;
    struct elf_file elf;
    int *function_of_symbol;  /* UNKNOWN for other symbols. */
    int *function_of_section; /* The section's owner, or UNKNOWN. */
    int64_t work_left;        /* Steps, so that no crafted file takes long. */
    struct reason *why;
};

/* Charges `steps` to the limit on work. */
static inline bool reader_spend(struct reader *reader, size_t steps) {
    reader->work_left -= (int64_t)steps;
    return reader->work_left >= 0 ||
           fail(reader->why, "it is past the limit on analysis for a cubin of its size");
}

/* The edges of the call graph that leave a function: its calls, then its candidates. */
static inline size_t model_edge_count(const struct function *function) {
    return function->record.calls.count + function->candidates.count;
}

/* A position in cubin.functions, or UNKNOWN. */
static inline int model_edge(const struct function *function, size_t edge) {
    size_t calls = function->record.calls.count;
    return edge < calls ? function->record.calls.items[edge].callee
                        : function->candidates.items[edge - calls];
}
