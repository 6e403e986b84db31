#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inject/state/notes.h"

static atomic_bool has_finished;

static void *keep_copying(void *unused) {
    while (!has_finished)
        notes_copy("step");
    return unused;
}

/* A child's NVTX calls copy names, and the thread that had the lock does not exist there. */
TEST(a_child_can_use_them_whenever_it_was_forked) {
    const char *step = notes_copy("step");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_copying, NULL), 0);
    int status = 0;
    for (int forks = 0; forks < 100 && status == 0; forks++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(10);
            _exit(notes_copy("step") != step);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
    }
    has_finished = true;
    pthread_join(thread, NULL);
    assert_int_equal(status, 0);
}

TEST(a_kept_reason_has_its_code_and_outlives_the_original) {
    struct reason why = {"taken by rank 1", REASON_COUNTERS_TAKEN};
    const struct explanation *kept = notes_keep(&why);
    assert_ptr_equal(notes_keep(&why), kept);
    reason_format(&why, "another");
    assert_string_equal(kept->sentence, "taken by rank 1");
    assert_int_equal(kept->code, REASON_COUNTERS_TAKEN);
    assert_int_equal(notes_keep(&why)->code, REASON_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_can_use_them_whenever_it_was_forked),
        cmocka_unit_test(a_kept_reason_has_its_code_and_outlives_the_original)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
