/* The operands of instructions, and the search for waits when it runs out of work.
 *
 * With a cubin as its argument, this prints for tests/code what no recording holds: a line of JSON
 * for each kernel. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "base/files.h"
#include "collectors/cubin/code/model.h"
#include "collectors/cubin/cubin.h"
#include "collectors/cubin/sass/operands.h"
#include "collectors/cubin/waits/waits.h"
#include "tests/unit/cubin_file.h"

static void append_spans(char *text, size_t size, const struct span *spans, size_t count) {
    static const struct {
        unsigned first;
        const char *name;
    } kinds[] = {
        {PLACE_MBARRIERS, "M"},  {PLACE_BARRIER_RESULT, "B"}, {PLACE_UNIFORM_PREDICATES, "UP"},
        {PLACE_PREDICATES, "P"}, {FIRST_UNIFORM, "UR"},       {0, "R"}};
    for (const struct span *span = spans; span < spans + count; span++)
        for (unsigned place = span->first; span_holds(*span, place); place++) {
            size_t kind = 0;
            while (place < kinds[kind].first)
                kind++;
            snprintf(text + strlen(text), size - strlen(text), " %s%u", kinds[kind].name,
                     place - kinds[kind].first);
        }
}

/* The comments are what nvdisasm prints. M1 to M3 are shared, global and local memory. */
TEST(operands_are_those_of_nvdisasm) {
    static const struct {
        int architecture;
        struct instruction instruction;
        const char *writes, *reads;
    } cases[] = {
        /* IADD3.X R15, PT, PT, R33, R3, ~R16, P3, P1 */
        {100, {0x00000003210f7210, 0x1fe2c10}, " R15", " R33 R3 R16 P3 P1"},
        /* IMAD.WIDE.U32.X R16, R17, UR53, R22, P3 */
        {90, {0x0000003511107c25, 0x98e0416}, " R16 R17", " R17 UR53 R22 R23 P3"},
        /* DFMA R8, R6, -R10, UR4 */
        {90, {0x0000000406087e2b, 0x800080a}, " R8 R9", " R6 R7 R10 R11 UR4 UR5"},
        /* F2I.F64 R31, UR4 */
        {90, {0x00000004001f7d11, 0x8301100}, " R31", " UR4 UR5"},
        /* ISETP.NE.S64.AND P0, PT, R4, 0x600, PT */
        {120, {0x000006000400780c, 0x3f15270}, " P0", " R4 R5"},
        /* SEL.64 R8, R8, R6, !P1 */
        {120, {0x0000000608087607, 0x4800000}, " R8 R9", " R8 R9 R6 R7 P1"},
        /* PLOP3.LUT P2, PT, PT, PT, UP0, 0x80, 0x0 */
        {90, {0x000000000000781c, 0x3f4f008}, " P2", " UP0"},
        /* R2P PR, R0, 0x6 */
        {75, {0x0000000600007804, 0}, " P1 P2", " R0"},
        /* VOTEU.ANY UP1, P5 */
        {100, {0x0000000000ff7886, 0x2820100}, " UP1", " P5"},
        /* BRA.U !UP1 */
        {120, {0x0000000909407547, 0xb800000}, "", " UP1"},
        /* LDG.E.64 R194, [R158], P3 */
        {75, {0x000000009ec27381, 0x01eeb24}, " R194 R195", " R158 R159 P3 M2"},
        /* ST.E.128 desc[UR8][R34.64+0x200], R28 */
        {90, {0x0002001c22007985, 0xc10fd08}, " M1 M2 M3", " R34 R35 R28 R29 R30 R31"},
        /* ATOMS.CAST.SPIN.64 P0, [R37], R12, R14 */
        {100, {0x0000000c2500758d, 0x180040e}, " P0 M1", " R37 R12 R13 R14 R15 M1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct operands operands = operands_of(cases[i].instruction, cases[i].architecture);
        char writes[200] = "";
        char reads[200] = "";
        append_spans(writes, sizeof writes, operands.writes, WRITES);
        append_spans(reads, sizeof reads, operands.reads, READS);
        assert_string_equal(writes, cases[i].writes);
        assert_string_equal(reads, cases[i].reads);
    }
}

TEST(any_bits_give_spans_inside_the_places) {
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        uint32_t words[4];
        for (size_t j = 0; j < COUNT_OF(words); j++)
            words[j] = unit_random(&seed) << 1 ^ unit_random(&seed);
        struct operands operands =
            operands_of(instruction_at((struct bytes){(uint8_t *)words, sizeof words}, 0),
                        i % 2 ? CUBIN_OLDEST_ARCHITECTURE : CUBIN_NEWEST_ARCHITECTURE);
        for (int j = 0; j < READS; j++)
            assert_true(operands.reads[j].first + operands.reads[j].count <= PLACE_COUNT);
        for (int j = 0; j < WRITES; j++)
            assert_true(operands.writes[j].first + operands.writes[j].count <= PLACE_COUNT);
    }
}

/* A loop for sm_80 of a volatile load to R0, `between`, and a branch on R5. */
static bool loop_can_wait(struct instruction between, int64_t work) {
    const struct instruction code[] = {
        {0x0000000402007981, 0xc1f5900}, /* LDG.E.STRONG.SYS R0, [R2.64] */
        between,
        {0x000000ff0500720c, 0x3f05270}, /* ISETP.NE.AND P0, PT, R5, RZ, PT */
        {0xffffffc000000947, 0x383ffff}, /* @P0 BRA to the start */
        {0x000000000000794d, 0x3800000}, /* EXIT */
    };
    struct function function = {.record.size_bytes = sizeof code,
                                .code = {(const uint8_t *)code, sizeof code}};
    struct cubin cubin = {.architecture = 80, .functions = {&function, 1, 1}};
    waits_find(&(struct reader){.cubin = &cubin, .work_left = work});
    return function.can_wait;
}

enum { ENOUGH_WORK = 1000 };

static const struct instruction counts_down = {0xffffffff05057810,
                                               0x7ffe0ff}; /* IADD3 R5, R5, -1 */
static const struct instruction copies_flag = {0x0000000000057202, 0x0000f00}; /* MOV R5, R0 */

TEST(a_loop_waits_if_its_load_reaches_its_branch) {
    assert_false(loop_can_wait(counts_down, ENOUGH_WORK));
    assert_true(loop_can_wait(copies_flag, ENOUGH_WORK));
}

TEST(a_lack_of_work_never_hides_a_wait) {
    assert_true(loop_can_wait(counts_down, 0));
    for (int work = 0; work < ENOUGH_WORK; work++)
        assert_true(loop_can_wait(copies_flag, work));
}

TEST(an_unknown_instruction_counts_only_if_it_may_read_the_flag) {
    const struct instruction reads_r0 = {0x00000008000973ff, 8};
    const struct instruction reads_r8 = {0x00000008080973ff, 8};
    assert_true(loop_can_wait(reads_r0, ENOUGH_WORK));
    assert_false(loop_can_wait(reads_r8, ENOUGH_WORK));
}

static int print_kernels(const char *path) {
    struct cubin *cubin = cubin_file_read(path);
    if (!cubin)
        return EXIT_FAILURE;
    for (size_t i = 0; i < cubin_kernel_count(cubin); i++) {
        struct kernel_record *kernel = cubin_describe(cubin, (int)i);
        assert_non_null(kernel);
        const uint32_t *block = kernel->required_block;
        const uint32_t *cluster = kernel->required_cluster;
        printf("{\"symbol\": \"%s\", \"can_wait\": %d, \"threads\": %d, \"block\": [%u, %u, %u],"
               " \"cluster\": [%u, %u, %u], \"grid_counts_clusters\": %d}\n",
               kernel->symbol, kernel->can_wait, kernel->launch_bound_threads, block[0], block[1],
               block[2], cluster[0], cluster[1], cluster[2], kernel->grid_counts_clusters);
        kernel_record_free(kernel);
    }
    cubin_free(cubin);
    return EXIT_SUCCESS;
}

int main(int count, char **words) {
    if (count > 1)
        return print_kernels(words[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_are_those_of_nvdisasm),
        cmocka_unit_test(any_bits_give_spans_inside_the_places),
        cmocka_unit_test(a_loop_waits_if_its_load_reaches_its_branch),
        cmocka_unit_test(a_lack_of_work_never_hides_a_wait),
        cmocka_unit_test(an_unknown_instruction_counts_only_if_it_may_read_the_flag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
