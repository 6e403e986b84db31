#include "tests/unit/unit.h"

#include "tools/ptx/ptx_edit.h"

static const char module[] =
    ".target sm_90a\r\n"
    ".extern .entry k(.param .u32 n);\n"
    ".visible .entry k2() .maxntid 64 { setmaxnreg.inc.sync.aligned.u32 232; }\n"
    ".visible .entry k(\n.param .u32 n // (count)\n)\n"
    ".maxntid 256, 1, 1\n.pragma \"a.b\";\n.minnctapersm 8 // {\n.maxclusterrank 2\n{ ret; }\n"
    ".entry free\n{ ret; }";

/* What `edited` has after the kernel's name, without its blanks. */
static void expect(const char *symbol, enum ptx_change change, const char *part) {
    char *text = strdup(module);
    ptx_edit(&text, symbol, change, 40);
    char *out = text;
    for (const char *at = text; *at; at++)
        if (!strchr(" \r\n", *at))
            *out++ = *at;
    *out = '\0';
    assert_non_null(strstr(text, part));
    assert_non_null(strstr(text, "k2().maxntid64{"));
    free(text);
}

TEST(changes_one_kernel) {
    expect("k", PTX_SET_LIMIT, "(count)).pragma\"a.b\";//{.maxclusterrank2.maxnreg40{ret;}");
    expect("k", PTX_KEEP_LIMIT, ".minnctapersm8//{.maxclusterrank2{ret;}");
    expect("free", PTX_KEEP_LIMIT, "free.maxnreg40{ret;}");
    expect("free", PTX_SPILL_TO_SHARED, "free.maxntid40{.pragma\"enable_smem_spilling\";ret;}");
}

TEST(reads_the_module) {
    assert_true(ptx_edit_defines(module, "k") && !ptx_edit_defines(module, "fre"));
    assert_true(ptx_edit_may_set_registers(module, "k2") &&
                !ptx_edit_may_set_registers(module, "k"));
    assert_true(ptx_edit_may_set_registers(".func f() { setmaxnreg.dec 24; } .entry k() { }", "k"));
    assert_int_equal(ptx_edit_variant(module), 'a');
}

TEST(reads_the_required_block) {
    static const struct {
        const char *text;
        int threads;
    } cases[] = {
        {".entry k() .reqntid 288 { }", 288},
        {".entry k() .maxnreg 40 .reqntid 0x20 /* x */ , 3U,\n3 .reqnctapercluster 2, 1 { }", 288},
        {".entry k() // .reqntid 64\n{ } .entry k2() .reqntid 64 { }", 0},
        {".entry k() .maxntid 64 { }", 0},
        {".entry k() .reqntid 1024, 99999999999999999999 { }", 0},
        {".entry k() .reqntid 32, { }", 0},
        {"", 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(ptx_edit_required_threads(cases[i].text, "k"), cases[i].threads);
}

TEST(survives_any_cut) {
    for (size_t length = 0; length < sizeof module; length++) {
        char *text = strndup(module, length);
        bool is_defined = ptx_edit_defines(text, "k");
        ptx_edit(&text, "k", PTX_SET_LIMIT, 40);
        assert_int_equal(strstr(text, ".maxnreg 40") != NULL, is_defined);
        free(text);
    }
}

TEST(is_not_misled_by_comments_and_strings) {
    static const char text[] = ".file 1 \"C:\\.entry a() {\\\"\n"
                               "/* .entry b() { } .target sm_90a */ .target sm_90\n"
                               ".func f() { .pragma \"} setmaxnreg.\"; // }\n }\n"
                               ".unknown 1\n.entry c() { ret; }";
    assert_true(!ptx_edit_defines(text, "a") && !ptx_edit_defines(text, "b"));
    assert_true(ptx_edit_defines(text, "c") && !ptx_edit_may_set_registers(text, "c"));
    assert_int_equal(ptx_edit_variant(text), '\0');
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_one_kernel), cmocka_unit_test(reads_the_module),
        cmocka_unit_test(reads_the_required_block), cmocka_unit_test(survives_any_cut),
        cmocka_unit_test(is_not_misled_by_comments_and_strings)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
