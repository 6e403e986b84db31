#include "tests/unit/unit.h"

#include <stdio.h>

#include "base/names.h"
#include "base/text.h"
#include "tools/compare/matching.h"
#include "tools/print/labels.h"

static void expect_labels(struct label one, struct label other, size_t width, const char *first,
                          const char *second) {
    struct label labels[] = {one, other};
    labels_make(labels, 2, width);
    assert_string_equal(labels[0].text, first);
    assert_string_equal(labels[1].text, second);
    free(labels[0].text);
    free(labels[1].text);
}

#define NAMED(text) ((struct label){text, "", NULL})

TEST(keeps_what_tells_names_apart) {
    expect_labels(NAMED("ns::scale<float, 4>(float*)"), NAMED("(anonymous namespace)::fill(int)"),
                  40, "scale<float, 4>", "fill");
    expect_labels(
        NAMED("cutlass::Kernel<cutlass::gemm::Gemm<cutlass::Shape<128, 64, 8>, float> >(Params)"),
        NAMED("cutlass::Kernel<cutlass::gemm::Gemm<cutlass::Shape<128, 32, 8>, float> >(Params)"),
        40, "Kernel<Gemm,64>", "Kernel<Gemm,32>");
    expect_labels(
        NAMED("Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<Solver::Flux, Kokkos::Cuda> >(int)"),
        NAMED(
            "Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<Solver::Update, Kokkos::Cuda> >(int)"),
        40, "launch<Flux>", "launch<Update>");
    expect_labels((struct label){"softmax", "[4096x128]", NULL},
                  (struct label){"softmax", "[4096x256]", NULL}, 40, "softmax [4096x128]",
                  "softmax [4096x256]");
    expect_labels(NAMED("a::step(float*)"), NAMED("b::step(float*)"), 40, "a::step", "b::step");
    expect_labels(NAMED("Glass::shade(float) const"), NAMED("renderer::materials::blend(int)"), 20,
                  "Glass::shade", "blend");
    expect_labels(NAMED("renderer::glass::step(float*)"), NAMED("renderer::matte::step(float*)"),
                  20, "step<glass>", "step<matte>");
    expect_labels(NAMED("a_very_long_generated_name_128x64_with_more_after_it"),
                  NAMED("a_very_long_generated_name_128x32_with_more_after_it"), 24,
                  "a_very_long_ge..128x64..", "a_very_long_ge..128x32..");
    expect_labels(NAMED("shift<-1>(int)"), NAMED("shift<1>(int)"), 40, "shift<-1>", "shift<1>");
    expect_labels(NAMED("fill(float*)"), NAMED("fill(float)"), 40, "fill<float*>", "fill<float>");
}

enum { FAMILY = 16 };

static void expect_distinct(struct label *labels, size_t width) {
    for (int i = 0; i < FAMILY; i++) {
        assert_true(strlen(labels[i].text) <= width);
        for (int j = 0; j < i; j++)
            if (strcmp(labels[i].name, labels[j].name) != 0)
                assert_string_not_equal(labels[i].text, labels[j].text);
    }
    for (int i = 0; i < FAMILY; i++)
        free(labels[i].text);
}

TEST(names_that_differ_in_several_places_keep_each) {
    char names[FAMILY][200];
    struct label labels[FAMILY];
    for (int i = 0; i < FAMILY; i++) {
        snprintf(
            names[i], sizeof names[i],
            "sm90_xmma_gemm_with_inputs_of_%s_layout_%s_tile_%s_stages_%d_execute_kernel_cublas",
            i & 1 ? "bf16" : "tf32", i & 2 ? "nt" : "tn", i & 4 ? "128x64" : "64x64", 3 + i / 8);
        labels[i] = NAMED(names[i]);
    }
    labels_make(labels, FAMILY, 32);
    assert_string_equal(labels[0].text, "sm90_xmma_..tf32..tn..64x64..3..");
    assert_string_equal(labels[15].text, "sm90_xmma..bf16..nt..128x64..4..");
    expect_distinct(labels, 32);
}

TEST(different_names_never_share_a_label) {
    static const char *const arguments[] = {"float",
                                            "float*",
                                            "-1",
                                            "1",
                                            "128",
                                            "ns::Shape<128, 64>",
                                            "ns::Shape<128, 32>",
                                            "a_long_functor_for_addition",
                                            "a_long_functor_for_é",
                                            "a_long_functor_for_è"};
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        char names[FAMILY][400];
        struct label labels[FAMILY];
        size_t width = 16 + unit_random(&seed) % 30;
        for (int i = 0; i < FAMILY; i++) {
            size_t used = (size_t)snprintf(names[i], 99, "ns::a_kernel_with_a_long_name<int");
            for (int place = 0; place < 6; place++)
                used += (size_t)snprintf(names[i] + used, 40, ", %s",
                                         arguments[(round + place + unit_random(&seed) % 2) % 10]);
            snprintf(names[i] + used, 20, ">(int)");
            labels[i] = NAMED(names[i]);
        }
        labels_make(labels, FAMILY, width);
        expect_distinct(labels, width);
    }
}

TEST(any_name_fits_and_stays_whole_characters) {
    static const char *const pieces[] = {"<",  ">", "(", ")",  "::", "a", "long_identifier",
                                         ", ", "{", "é", "#1", " "};
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        char names[4][400] = {""};
        struct label labels[4];
        size_t width = 16 + unit_random(&seed) % 30;
        for (int i = 0; i < 4; i++) {
            size_t used = (size_t)snprintf(names[i], 200, "%.*s", round % 2 && i ? 199 : 0,
                                           round % 2 && i ? "same_long_start_of_the_name<" : "");
            for (uint32_t n = unit_random(&seed) % 20; n > 0; n--)
                used +=
                    (size_t)snprintf(names[i] + used, 20, "%s", pieces[unit_random(&seed) % 12]);
            labels[i] = NAMED(names[i]);
        }
        labels_make(labels, 4, width);
        for (int i = 0; i < 4; i++) {
            assert_true(strlen(labels[i].text) <= width);
            for (const char *at = labels[i].text; *at; at += text_character_bytes(at))
                assert_true(text_character_bytes(at) > 0);
            free(labels[i].text);
        }
    }
}

static void expect_text(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

TEST(symbols_become_readable) {
    expect_text(names_readable("k_spill"), "k_spill");
    expect_text(names_readable("$k_call$_Z4leafff"), "leaf(float, float)");
    expect_text(names_readable("_Z4leafff$74"), "leaf(float, float)");
    expect_text(names_readable("_Z1kIfEvPT_"), "k<float>(float*)");
    expect_text(names_readable("_Znonsense"), "_Znonsense");
    expect_text(matching_plain_name("k<_INTERNAL_1a2b_6_a_cu_f00::main::{lambda(int)#12}>"),
                "k<main::{lambda(int)}>");
}

TEST(ids_are_part_of_the_stored_format) {
    char id[KERNEL_ID_LENGTH + 1];
    names_kernel_id(names_kernel_key(1, "k_spill"), id);
    assert_string_equal(id, "xaq4adnf");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_what_tells_names_apart),
        cmocka_unit_test(names_that_differ_in_several_places_keep_each),
        cmocka_unit_test(different_names_never_share_a_label),
        cmocka_unit_test(any_name_fits_and_stays_whole_characters),
        cmocka_unit_test(symbols_become_readable),
        cmocka_unit_test(ids_are_part_of_the_stored_format)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
