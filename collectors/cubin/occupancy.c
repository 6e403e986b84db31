#include "collectors/cubin/occupancy.h"

#include <limits.h>

enum {
    WARP_THREADS = 32,
    /* Each of a multiprocessor's schedulers has registers of its own, and takes whole warps. */
    SCHEDULERS = 4,
    SCHEDULER_REGISTERS = 16384,
    REGISTER_GRANULE = 8,
    FEWEST_REGISTERS = 16,
    MOST_REGISTERS = 255,
    NO_LIMIT = INT_MAX,
};

/* What one multiprocessor holds. */
static const struct multiprocessor {
    int architecture, warps, blocks;
    int shared_kib, shared_granule_bytes;
    int reserved_bytes; /* The driver's own shared memory, in each block. */
    int barriers;       /* 0 where they limit nothing. */
} multiprocessors[] = {
    // clang-format off
    { 70, 64, 32,  96, 256,    0,  0},
    { 72, 64, 32,  96, 256,    0,  0},
    { 75, 32, 16,  64, 256,    0,  0},
    { 80, 64, 32, 164, 128, 1024,  0},
    { 86, 48, 16, 100, 128, 1024,  0},
    { 87, 48, 16, 164, 128, 1024,  0},
    { 88, 48, 16, 100, 128, 1024,  0},
    { 89, 48, 24, 100, 128, 1024,  0},
    { 90, 64, 32, 228, 128, 1024, 64},
    {100, 64, 32, 228, 128, 1024, 64},
    {101, 48, 24, 228, 128, 1024, 24}, /* CUDA 12's number for sm_110. */
    {103, 64, 32, 228, 128, 1024, 64},
    {110, 48, 24, 228, 128, 1024, 24},
    {120, 48, 24, 100, 128, 1024, 24},
    {121, 48, 24, 100, 128, 1024, 24},
    // clang-format on
};

/* The blocks that each resource has room for. */
struct room {
    int warps, barriers, registers, shared_memory;
    int blocks; /* The least of these and of the multiprocessor's own limit. */
};

static int least(int a, int b) {
    return a < b ? a : b;
}

static int granules(long amount, int granule) {
    return (int)((amount + granule - 1) / granule);
}

static struct room room_for(const struct multiprocessor *has, struct block_needs needs) {
    struct room room = {0, NO_LIMIT, NO_LIMIT, NO_LIMIT, 0};
    int warps = granules(needs.threads, WARP_THREADS);
    int shared =
        granules((long)needs.shared_bytes + has->reserved_bytes, has->shared_granule_bytes);
    if (needs.threads <= OCCUPANCY_MOST_THREADS)
        room.warps = has->warps / warps;
    if (has->barriers && needs.barriers)
        room.barriers = has->barriers / needs.barriers;
    if (needs.registers > MOST_REGISTERS)
        room.registers = 0;
    else if (needs.registers)
        room.registers = SCHEDULER_REGISTERS / (WARP_THREADS * REGISTER_GRANULE) /
                         granules(needs.registers, REGISTER_GRANULE) * SCHEDULERS / warps;
    if (shared)
        room.shared_memory = has->shared_kib * 1024 / has->shared_granule_bytes / shared;
    room.blocks = least(least(has->blocks, room.warps),
                        least(room.barriers, least(room.registers, room.shared_memory)));
    return room;
}

/* Of several limits, the one that no tuning lifts comes first. */
static const char *limiter_of(const struct multiprocessor *has, struct room room) {
    if (room.blocks == room.warps)
        return "warps";
    if (room.blocks == has->blocks)
        return "blocks";
    if (room.blocks == room.barriers)
        return "barriers";
    if (room.registers == room.shared_memory)
        return "registers+shared_memory";
    return room.blocks == room.registers ? "registers" : "shared_memory";
}

static double percentage(const struct multiprocessor *has, int blocks, int threads) {
    return 100.0 * blocks * granules(threads, WARP_THREADS) / has->warps;
}

/* The most registers and shared memory with which one more block fits. */
static void find_next_step(const struct multiprocessor *has, struct block_needs needs,
                           struct occupancy_record *out) {
    int blocks = out->blocks_per_multiprocessor;
    int granule = has->shared_granule_bytes;
    int share = has->shared_kib * 1024 / (blocks + 1) / granule * granule - has->reserved_bytes;
    struct block_needs less = needs;
    less.shared_bytes = least(needs.shared_bytes, share);
    less.registers = least(needs.registers, MOST_REGISTERS);
    while (less.registers > FEWEST_REGISTERS && room_for(has, less).registers <= blocks)
        less.registers--;
    int next_blocks = room_for(has, less).blocks;
    if (next_blocks <= blocks)
        return;
    out->next = percentage(has, next_blocks, needs.threads);
    out->next_registers = less.registers < needs.registers ? less.registers : UNKNOWN;
    out->next_shared_bytes = less.shared_bytes < needs.shared_bytes ? less.shared_bytes : UNKNOWN;
}

bool occupancy_calculate(struct block_needs needs, struct occupancy_record *out) {
    const struct multiprocessor *has = NULL;
    for (size_t i = 0; i < COUNT_OF(multiprocessors); i++)
        if (multiprocessors[i].architecture == needs.architecture)
            has = &multiprocessors[i];
    if (!has || needs.threads < 1 || needs.registers < 0 || needs.shared_bytes < 0 ||
        needs.barriers < 0)
        return false;
    struct room room = room_for(has, needs);
    *out = (struct occupancy_record){.blocks_per_multiprocessor = room.blocks,
                                     .theoretical = percentage(has, room.blocks, needs.threads),
                                     .limiter = limiter_of(has, room),
                                     .next = UNKNOWN,
                                     .next_registers = UNKNOWN,
                                     .next_shared_bytes = UNKNOWN};
    find_next_step(has, needs, out);
    return true;
}
