#include "tools/ptx/ptx_edit.h"

#include "tools/ptx/ptx_module.h"
#include "tools/ptx/ptx_writer.h"

bool ptx_edit_defines(const char *text, const char *symbol) {
    struct ptx_module module = ptx_module_read(text);
    bool defines = ptx_module_kernel(&module, symbol) != NULL;
    ptx_module_free(&module);
    return defines;
}

static bool sets_registers(const struct ptx_item *item) {
    for (const char *at = item->body; at && at < item->end;)
        if (ptx_is(ptx_next(&at), "setmaxnreg"))
            return true;
    return false;
}

bool ptx_edit_may_set_registers(const char *text, const char *symbol) {
    if (!strstr(text, "setmaxnreg"))
        return false;
    struct ptx_module module = ptx_module_read(text);
    const struct ptx_item *kernel = ptx_module_kernel(&module, symbol);
    bool may_set = false;
    FOR_EACH (item, module.items)
        if (kernel && !may_set && (item == kernel || item->kind == PTX_FUNCTION))
            may_set = sets_registers(item);
    ptx_module_free(&module);
    return may_set;
}

int ptx_edit_required_threads(const char *text, const char *symbol) {
    struct ptx_module module = ptx_module_read(text);
    const struct ptx_item *kernel = ptx_module_kernel(&module, symbol);
    int threads = kernel ? ptx_item_threads(kernel, ".reqntid") : 0;
    ptx_module_free(&module);
    return threads;
}

static void write_directives(struct ptx_writer *writer, const struct ptx_item *kernel,
                             enum ptx_change change, int number) {
    bool is_bounded = false;
    for (const char *at = kernel->directives; ptx_peek(at).kind == PTX_DOTTED;) {
        struct ptx_token directive = ptx_peek(at);
        bool is_limit = ptx_is_one_of(directive, ".maxntid .minnctapersm .maxnctapersm .maxnreg");
        is_bounded |= is_limit || ptx_is(directive, ".reqntid");
        ptx_skip_directive(&at);
        if (change == PTX_SET_LIMIT && is_limit)
            fputc(' ', ptx_cut(writer, directive.start, at));
    }
    ptx_copy(writer, kernel->body);
    if (change == PTX_SET_LIMIT || !is_bounded)
        fprintf(writer->out, "\n%s %d\n", change == PTX_SPILL_TO_SHARED ? ".maxntid" : ".maxnreg",
                number);
}

void ptx_edit(char **text, const char *symbol, enum ptx_change change, int number) {
    struct ptx_module module = ptx_module_read(*text);
    const struct ptx_item *kernel = ptx_module_kernel(&module, symbol);
    if (kernel) {
        struct ptx_writer writer;
        ptx_writer_open(&writer, *text);
        write_directives(&writer, kernel, change, number);
        ptx_copy(&writer, kernel->body + 1);
        if (change == PTX_SPILL_TO_SHARED)
            fputs("\n.pragma \"enable_smem_spilling\";", writer.out);
        ptx_writer_replace(&writer, text);
    }
    ptx_module_free(&module);
}

char ptx_edit_variant(const char *text) {
    struct ptx_module module = ptx_module_read(text);
    struct ptx_token target = module.target;
    ptx_module_free(&module);
    if (target.length && strchr("af", ptx_end(target)[-1]))
        return ptx_end(target)[-1];
    return '\0';
}
