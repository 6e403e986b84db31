#include "tools/source/stack_chain.h"

#include <stdio.h>
#include <stdlib.h>

#include "tools/common/memory.h"

enum { MAX_DEPTH = 1000 };

struct function {
    size_t first_row, row_count;
    bool is_open, is_done;
    int64_t bytes_above; /* While it is open: the stack that its callers take. */
    int64_t bytes;       /* Of the deepest chain from here. */
    int length;
    struct function *next;
};

struct search {
    const struct table *edges;
    struct function *functions;
    struct stack_chain *chain;
};

static void visit(const struct search *search, struct function *function, int64_t above,
                  int depth) {
    int64_t own = row_integer((struct row){search->edges, function->first_row}, "frame_bytes");
    function->is_open = true;
    function->bytes_above = above;
    for (size_t i = 0; i < function->row_count && depth < MAX_DEPTH; i++) {
        struct row edge = {search->edges, function->first_row + i};
        uint64_t number = (uint64_t)row_integer(edge, "callee_no");
        if (!row_has(edge, "callee_no") || number >= search->edges->rows)
            continue;
        struct function *callee = &search->functions[number];
        if (callee->is_open) {
            int64_t cycle = above + own - callee->bytes_above;
            search->chain->is_recursive = true;
            search->chain->cycle_bytes =
                cycle > search->chain->cycle_bytes ? cycle : search->chain->cycle_bytes;
            continue;
        }
        if (!callee->is_done)
            visit(search, callee, above + own, depth + 1);
        const struct function *best = function->next;
        if (!best || callee->bytes > best->bytes ||
            (callee->bytes == best->bytes && callee->length > best->length))
            function->next = callee;
    }
    function->bytes = own + (function->next ? function->next->bytes : 0);
    function->length = 1 + (function->next ? function->next->length : 0);
    function->is_open = false;
    function->is_done = true;
}

struct stack_chain stack_chain_find(const struct table *edges) {
    struct stack_chain chain = {0};
    struct function *functions = memory_need(calloc(edges->rows + 1, sizeof *functions));
    FOR_ROWS (row, edges) {
        uint64_t number = (uint64_t)row_integer(row, "function_no");
        if (number < edges->rows && functions[number].row_count++ == 0)
            functions[number].first_row = row.index;
    }
    visit(&(struct search){edges, functions, &chain}, functions, 0, 0);
    chain.bytes = functions->bytes;

    size_t size = 0;
    FILE *out = memory_need(open_memstream(&chain.text, &size));
    for (const struct function *at = functions; at; at = at->next)
        fprintf(out, "%s%s", at == functions ? "" : " > ",
                row_text((struct row){edges, at->first_row}, "_label"));
    memory_check(fclose(out) == 0);
    free(functions);
    return chain;
}
