/* Listing the kernels of PTX, which skips most of the text. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "base/containers.h"
#include "collectors/cubin/file/kernel_symbols.h"

enum { TEXT_BYTES = 8192 };

static void append(char *text, const char *more) {
    snprintf(text + strlen(text), TEXT_BYTES - strlen(text), "%s", more);
}

static void note_kernel(struct bytes symbol, bool is_local, void *found) {
    char word[32];
    snprintf(word, sizeof word, "%.*s%s ", (int)symbol.size, symbol.data, is_local ? "-" : "+");
    append(found, word);
}

TEST(any_mix_of_kernels_comments_and_strings) {
    static const struct {
        const char *text, *kernels;
    } parts[] = {
        {".visible .entry a()\n{\n.reg .b32 %r<2>;\nmov.u32 %r1, 0;\nret;\n}\n", "a+ "},
        {".entry b() { .reg .pred p; ret; } ", "b- "},
        {".weak\n\n/* ; */ .entry\r\n c\r\n(\r\n) {\r\n.reg .b32 r;\r\nret;\r\n}\r\n", "c+ "},
        {".extern .entry declared();\n", ""},
        {".func f() {\n.reg .b64 x;\nret; // .entry commented() /*\n}\n", ""},
        {"/* ret;\nret;\n.visible .entry hidden() {\n.reg .b32 r;\nret;\n}\n*/", ""},
        {".pragma \"ret; /* .entry quoted\";\n", ""},
        {".global .b8 bytes[2] = {1,\n2};\n", ""}};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char ptx[TEXT_BYTES] = ".version 8.0\n";
        char expected[TEXT_BYTES] = "";
        char found[TEXT_BYTES] = "";
        for (uint32_t count = unit_random(&seed) % 12; count; count--) {
            size_t part = unit_random(&seed) % COUNT_OF(parts);
            append(ptx, parts[part].text);
            append(expected, parts[part].kernels);
        }
        assert_true(kernel_symbols_of_ptx((struct bytes){(const uint8_t *)ptx, strlen(ptx)},
                                          note_kernel, found));
        assert_string_equal(found, expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_mix_of_kernels_comments_and_strings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
