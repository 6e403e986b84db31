#include "tests/unit/unit.h"

#include <limits.h>

#include "base/amounts.h"
#include "base/containers.h"

TEST(what_people_type) {
    static const struct {
        const char *text, *unit;
        double number;
    } cases[] = {{"5", "PERCENT", 5},      {"5%", "PERCENT", 5},
                 {"0.5", "PERCENT", 0.5},  {".5 %", "PERCENT", 0.5},
                 {"007", "N", 7},          {"1k", "N", 1000},
                 {"1.1K", "N", 1100},      {"2.10M", "N", 2100000},
                 {"1e6", "N", 1e6},        {"25e-1", "N", 2.5},
                 {"1k", "BYTES", 1024},    {"288 B", "BYTES", 288},
                 {"48KB", "BYTES", 49152}, {"1.5 KiB", "BYTES", 1536},
                 {"1k", "THREADS", 1024},  {"2ms", "US", 2000},
                 {"500ns", "US", 0.5},     {"147 µs", "US", 147},
                 {"1k", "US", 1000},       {"0.3s", "MS", 300},
                 {"5m", "SECONDS", 300},   {"1.5h", "SECONDS", 5400}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double number = 0;
        assert_true(
            amounts_read(cases[i].text, cases[i].unit, LONG_MAX, &number, &(struct reason){0}));
        assert_true(number == cases[i].number);
    }
}

TEST(what_is_no_number_of_the_unit) {
    static const char *const cases[][2] = {
        {"", "N"},          {".", "N"},        {"k", "N"},
        {"-1", "N"},        {" 1", "N"},       {"1 ", "N"},
        {"1,000", "N"},     {"1.2.3", "N"},    {"0x10", "N"},
        {"1e", "N"},        {"nan", "N"},      {"inf", "N"},
        {"1e999", "N"},     {"5%", "N"},       {"1kk", "N"},
        {"1ms", "N"},       {"1k", "PERCENT"}, {"1M", "SECONDS"},
        {"1k kb", "BYTES"}, {"1001", "N"},     {"1e99999999999999999999", "N"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reason why = {0};
        double number = -1;
        assert_false(amounts_read(cases[i][0], cases[i][1], 1000, &number, &why));
        assert_true(number == -1 && strstr(why.text, cases[i][0]));
    }
}

TEST(whole_numbers) {
    struct reason why;
    long number = 0;
    assert_true(amounts_read_whole("9223372036854775807", "N", 0, LONG_MAX, &number, &why));
    assert_true(number == LONG_MAX);
    assert_true(amounts_read_whole("1.5k", "N", 0, 1500, &number, &why) && number == 1500);
    static const char *const refused[] = {"0.5",  "0", "1.0001k", "9223372036854775808",
                                          "1e30", "x"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(amounts_read_whole(refused[i], "N", 1, LONG_MAX, &number, &why));
    assert_false(amounts_read_whole("x", "N", 0, 9, &number, &why));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_people_type),
                                       cmocka_unit_test(what_is_no_number_of_the_unit),
                                       cmocka_unit_test(whole_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
