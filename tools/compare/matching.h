/* Pairs the kernels of two recordings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum side { BEFORE, AFTER };

/* A kernel of either recording. The caller fills the fields down to `side`. */
struct matched {
    const char *id, *name, *shape;
    const char *(*find_line)(struct matched *kernel); /* Asked only where names are not enough. */
    void *owner;
    enum side side;

    struct matched *partner;
    bool is_ambiguous; /* It has no partner, but the other side has kernels that it could be. */
    char *plain_name;
};

/* Sets `partner` or `is_ambiguous` in the kernels of both sides: by id, then by name, then by
 * source line and launch shape. It keeps the partners that are set already. Free each
 * `plain_name` afterwards. */
void matching_pair(struct matched *kernels, size_t count);

/* A name without what differs between builds of one source: the hashes of folders, and the numbers
 * of lambdas. The caller frees it. */
char *matching_plain_name(const char *name);

/* Whether the first `length` bytes of `given` are `name`, whole or up to a list of arguments.
 * An empty `given` matches no name, not even "(anonymous namespace)::k". */
bool matching_is_named(const char *name, const char *given, size_t length);

/* Whether those bytes are the start of `id`, and as long as every verb wants a short id to be. */
bool matching_starts_id(const char *id, const char *given, size_t length);
