/* When the trace's windows open and close. Pure; what is atomic is read without a lock.
 *
 * A window must not depend on what it sees, or it would favour one part of a pattern. So its length
 * is drawn beforehand, and what it earns counts only for later ones. And it opens after as many
 * launches as should fill the gap; by the clock only if they have slowed down. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct moment {
    int64_t ns, launches;
};

struct windows {
    _Atomic int64_t left_ns, pace_ns;
    _Atomic int64_t due_ns, due_launches; /* 0 while a window is open. */
    _Atomic int64_t closed_launches;
    double share, recent_ns, recent_launches;
    double planned_ns, saved_ns; /* As of `opened_ns`. */
    int64_t opened_ns, closed_ns, switching_ns;
};

/* Opens the first window, with the share of two seconds saved up. */
void windows_start(struct windows *windows, double share, int64_t now_ns);

/* For a traced launch. `own_pace_ns`, the time since the last, counts until `pace_ns` is known. */
void windows_charge(struct windows *windows, int64_t kernels, int64_t own_pace_ns);

/* For turning the trace on or off. */
void windows_charge_switch(struct windows *windows, int64_t ns);

/* Whether the next window should open, or has. A gap ends after `longest_gap` launches, whatever
 * the budget. */
bool windows_is_due(const struct windows *windows, struct moment now, int64_t longest_gap);

/* Its length goes by `random`. */
void windows_open(struct windows *windows, struct moment now, uint64_t random);

/* For a window that has nothing left: plans the gap after it. False if the next should open at
 * once. */
bool windows_close(struct windows *windows, struct moment now, int64_t longest_gap);
