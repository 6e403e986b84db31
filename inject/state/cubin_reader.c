#include "inject/state/cubin_reader.h"

#include <semaphore.h>

#include "base/thread.h"
#include "inject/state/held_cubins.h"

enum { STACK_BYTES = 8 << 20 };

static struct {
    pthread_mutex_t lock; /* Held by the caller that is served. */
    sem_t asked, answered;
    bool is_running;
    struct bytes image;
    struct reason *why;
    struct cubin *cubin;
} reader = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        ;
}

static struct cubin *read_and_hold(struct bytes image, struct reason *why) {
    struct cubin *cubin = cubin_read(image, why);
    if (cubin && cubin_kernel_count(cubin))
        held_cubins_load(cubin, image);
    return cubin;
}

/* It never ends, since glibc would hand its heap to the program's next thread. */
static void *serve(void *unused) {
    for (;;) {
        wait_for(&reader.asked);
        reader.cubin = read_and_hold(reader.image, reader.why);
        sem_post(&reader.answered);
    }
    return unused;
}

static void start(void) {
    pthread_t thread;
    reader.is_running = sem_init(&reader.asked, 0, 0) == 0 &&
                        sem_init(&reader.answered, 0, 0) == 0 &&
                        thread_start(&thread, STACK_BYTES, serve, NULL);
    if (reader.is_running)
        pthread_setname_np(thread, "spillscope-code");
}

struct cubin *cubin_reader_read(struct bytes image, struct reason *why) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (!reader.is_running || pthread_mutex_trylock(&reader.lock) != 0)
        return read_and_hold(image, why);
    /* The image and the reason must outlive the reading. */
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    reader.image = image;
    reader.why = why;
    sem_post(&reader.asked);
    wait_for(&reader.answered);
    struct cubin *cubin = reader.cubin;
    pthread_mutex_unlock(&reader.lock);
    pthread_setcancelstate(cancel_state, NULL);
    return cubin;
}
