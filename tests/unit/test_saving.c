/* Saving a store when the disk or the memory fails. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "schema/store.h"

static const char path[] = "run.db";
static int sync_error;
static off_t synced_bytes, named_bytes_at_sync;

static off_t size_of_file(void) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

/* Takes the place of the C library's. */
int fsync(int file) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    struct stat status;
    assert_int_equal(fstat(file, &status), 0);
    synced_bytes = status.st_size;
    named_bytes_at_sync = size_of_file();
    errno = sync_error;
    return sync_error ? -1 : 0;
}

TEST(a_file_is_synced_before_it_gets_its_name) {
    struct reason why;
    free(files_create(path, "old", 3, &why));
    assert_int_equal(synced_bytes, 3);
    assert_int_equal(named_bytes_at_sync, -1);
    sync_error = EINVAL;
    assert_true(files_replace(path, "newer", 5, &why));
    assert_int_equal(synced_bytes, 5);
    assert_int_equal(named_bytes_at_sync, 3);
    sync_error = EIO;
    assert_false(files_replace(path, "lost", 4, &why));
    sync_error = 0;
    assert_int_equal(size_of_file(), 5);
    assert_int_equal(unlink(path), 0);
}

TEST(a_failed_write_can_be_tried_again) {
    struct reason why;
    struct store *store = store_create(&why);
    store_put_note(store, "note");
    sync_error = ENOSPC;
    assert_null(store_save(store, path, false, &why));
    assert_false(store_has_failed(store));
    sync_error = 0;
    char *saved = store_save(store, path, false, &why);
    assert_string_equal(saved, path);
    assert_int_equal(unlink(path), 0);
    free(saved);
    store_free(store);
}

TEST(a_lost_record_is_told) {
    static char note[1 << 20];
    struct reason why;
    memset(note, 'n', sizeof note - 1);
    struct store *store = store_create(&why);
    sqlite3_hard_heap_limit64(sqlite3_memory_used());
    store_put_note(store, note);
    sqlite3_hard_heap_limit64(0);
    assert_true(store_has_failed(store));
    assert_null(store_save(store, path, false, &why));
    assert_int_equal(size_of_file(), -1);
    store_put_note(store, "short");
    assert_true(store_has_failed(store));
    store_free(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_file_is_synced_before_it_gets_its_name),
                                       cmocka_unit_test(a_failed_write_can_be_tried_again),
                                       cmocka_unit_test(a_lost_record_is_told)};
    char folder[] = "saving-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    /* The folder is empty only if no failed write left its draft. */
    return chdir("..") != 0 || rmdir(folder) != 0 || failures;
}
