#include "inject/hooks/nvtx/ranges.h"

#define NVTX_NO_IMPL
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/hot_path.h"
#include "inject/state/notes.h"

/* The names of deeper ranges are not kept. */
enum { MAX_DEPTH = 32, SELECTED_RANGE_ID = 1 };

struct pushed_range {
    struct nvtx_name name;
    uint64_t push_number; /* Orders a thread's ranges across its domains. */
};

/* What one thread has pushed in one domain. An empty stack may pass to another domain. */
struct stack {
    struct stack *next;
    const void *domain;
    size_t depth;
    size_t selected_depth; /* Of the outermost range with the name of --nvtx-range, or 0. */
    struct pushed_range ranges[MAX_DEPTH];
};

static _Thread_local struct stack *stacks;
static _Thread_local uint64_t pushes;
static pthread_key_t stacks_key;
static bool has_stacks_key;
static atomic_int pushed_selected, started_selected;

RARELY_CALLED const char *nvtx_current_range(void) {
    const struct pushed_range *innermost = NULL;
    for (const struct stack *stack = stacks; stack; stack = stack->next) {
        for (size_t i = 0; i < stack->depth && i < MAX_DEPTH; i++) {
            const struct pushed_range *range = &stack->ranges[i];
            if (*range->name.text && (!innermost || range->push_number > innermost->push_number))
                innermost = range;
        }
    }
    return innermost ? innermost->name.text : "";
}

bool nvtx_selected_is_open(void) {
    return pushed_selected || started_selected;
}

/* What a thread leaves pushed can never be popped, so it ends with the thread. */
static void end_thread(void *unused) {
    (void)unused;
    while (stacks) {
        struct stack *stack = stacks;
        stacks = stack->next;
        pushed_selected -= stack->selected_depth != 0;
        free(stack);
    }
}

static void prepare_once(void) {
    nvtx_name_prepare();
    has_stacks_key = pthread_key_create(&stacks_key, end_thread) == 0;
}

void nvtx_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_once);
}

static struct stack *find_stack(const void *domain) {
    struct stack *stack = stacks;
    while (stack && stack->domain != domain)
        stack = stack->next;
    return stack;
}

static struct stack *add_stack(void) {
    int saved_errno = errno;
    struct stack *stack = has_stacks_key ? calloc(1, sizeof *stack) : NULL;
    if (stack) {
        stack->next = stacks;
        stacks = stack;
        pthread_setspecific(stacks_key, stack);
    } else {
        notes_warn("some NVTX ranges are lost: out of memory");
    }
    errno = saved_errno;
    return stack;
}

/* For a domain that has none on this thread. NULL without memory. */
static struct stack *claim_stack(const void *domain) {
    struct stack *stack = stacks;
    while (stack && stack->depth)
        stack = stack->next;
    if (stack || (stack = add_stack()))
        stack->domain = domain;
    return stack;
}

int nvtx_push(const void *domain, struct nvtx_name name) {
    struct stack *stack = find_stack(domain);
    if (!stack && !(stack = claim_stack(domain)))
        return NVTX_NO_PUSH_POP_TRACKING;
    if (stack->depth < MAX_DEPTH)
        stack->ranges[stack->depth] = (struct pushed_range){name, ++pushes};
    stack->depth++;
    if (name.is_selected && !stack->selected_depth) {
        stack->selected_depth = stack->depth;
        pushed_selected++;
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

int nvtx_pop(const void *domain) {
    struct stack *stack = find_stack(domain);
    if (stack && stack->depth && stack->depth-- == stack->selected_depth) {
        stack->selected_depth = 0;
        pushed_selected--;
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

uint64_t nvtx_start(struct nvtx_name name) {
    if (!name.is_selected)
        return 0;
    started_selected++;
    return SELECTED_RANGE_ID;
}

/* The count stops at 0, so that a range which is ended twice does not hide the next. */
void nvtx_end(uint64_t id) {
    int open = id == SELECTED_RANGE_ID ? started_selected : 0;
    while (open && !atomic_compare_exchange_weak(&started_selected, &open, open - 1))
        ;
}
