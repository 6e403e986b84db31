/* Other verbs take single tables of an annotation, for one kernel after another. */
#include "schema/store.h"
#include "tests/unit/unit.h"
#include "tools/annotate/annotation.h"

static int64_t put_kernel(struct store *store, int number, const char *unread_reason) {
    struct kernel_record *kernel = kernel_record_new((uint64_t)number, number ? "b" : "a");
    struct shape_record shape = shape_record_empty(number, kernel->key);
    struct function_record function = {.symbol = NULL, .section = 1, .size_bytes = 64};
    if (unread_reason)
        kernel->unread_reason = strdup(unread_reason);
    else
        assert_true(ARRAY_PUSH(kernel->functions, function));
    store_put_kernel(store, kernel);
    store_put_shape(store, &shape);
    kernel_record_free(kernel);
    return shape.kernel_key;
}

TEST(each_kernel_gets_its_own_tables) {
    struct reason why;
    struct run_record run;
    struct recording recording;
    struct store *store = store_create(&why);
    assert_true(run_record_start(&run, "inspect", (char *[]){"/no/such/file", NULL}));
    store_put_run(store, &run);
    run_record_clear(&run);
    const int64_t keys[] = {put_kernel(store, 0, NULL), put_kernel(store, 1, "it is too new")};
    const char *const words[] = {"was not kept", "it is too new"};
    assert_true(recording_adopt(&recording, store_finish(store, &why), "run.db", NULL, &why));

    struct table table = {0};
    for (int turn = 0; turn < 4; turn++) {
        assert_true(annotation_registers(&recording, keys[turn % 2], &table, &why));
        assert_non_null(strstr(row_text((struct row){&table, 0}, "note"), words[turn % 2]));
        assert_true(annotation_source(&recording, keys[turn % 2], NULL, &table, &why));
        assert_int_equal(table.rows, 0);
        assert_string_equal(table.names.items[0], "file");
    }
    assert_false(annotation_registers(&recording, 7, &table, &why));
    table_clear(&table);
    recording_close(&recording);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_kernel_gets_its_own_tables)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
