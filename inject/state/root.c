#include "inject/state/root.h"

#include <stdlib.h>

struct root root = {.lock = PTHREAD_MUTEX_INITIALIZER};

void root_lock(void) {
    assert(!root_is_locked());
    pthread_mutex_lock(&root.lock);
    threads_self()->has_root_lock = true;
}

void root_unlock(void) {
    assert(root_is_locked());
    threads_self()->has_root_lock = false;
    pthread_mutex_unlock(&root.lock);
}

void root_register_at_exit(void) {
    atexit(root.at_exit);
}
