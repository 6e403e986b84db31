#include "tools/ptx/ptx_writer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "tools/common/memory.h"

void ptx_writer_open(struct ptx_writer *writer, const char *old_text) {
    *writer = (struct ptx_writer){.copied = old_text};
    writer->out = memory_need(open_memstream(&writer->text, &writer->size));
}

void ptx_copy(struct ptx_writer *writer, const char *end) {
    assert(end >= writer->copied);
    fwrite(writer->copied, 1, (size_t)(end - writer->copied), writer->out);
    writer->copied = end;
}

FILE *ptx_cut(struct ptx_writer *writer, const char *start, const char *end) {
    ptx_copy(writer, start);
    writer->copied = end;
    return writer->out;
}

FILE *ptx_cut_token(struct ptx_writer *writer, struct ptx_token token) {
    return ptx_cut(writer, token.start, ptx_end(token));
}

char *ptx_writer_close(struct ptx_writer *writer) {
    memory_check(!ferror(writer->out));
    memory_check(fclose(writer->out) == 0);
    return memory_need(writer->text);
}

void ptx_writer_replace(struct ptx_writer *writer, char **old_text) {
    ptx_copy(writer, strchr(writer->copied, '\0'));
    free(*old_text);
    *old_text = ptx_writer_close(writer);
}
