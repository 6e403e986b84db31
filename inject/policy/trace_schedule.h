/* When the trace is on, so that it keeps to the overhead budget. A program that launches slowly is
 * traced throughout. One that launches quickly is traced in windows, with gaps between them.
 *
 * A window must not depend on what it sees, or it would favour one part of a pattern. So its length
 * is drawn beforehand, and what it saves counts only for later ones. And a gap ends after as many
 * launches as should fill its time; by the clock only if they have slowed down.
 *
 * Any thread may call. The schedule's lock is taken only to turn the trace on or off. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All that the schedule knows of the world, so that a test can simulate it. */
struct trace_controls {
    int64_t (*now_ns)(void);
    int64_t (*rough_now_ns)(void); /* Quicker, and may be some milliseconds behind. */
    bool (*may_switch)(bool on);
    bool (*switch_trace)(bool on); /* False if it failed. */
    /* The most launches that a gap may hold, whatever the budget, after so many in all. */
    int64_t (*longest_gap)(int64_t launches);
};

struct trace_schedule {
    atomic_bool is_off;
    atomic_bool is_suspended; /* Off for launches that are not recorded, and not for a gap. */
    _Atomic int64_t launches;
    _Atomic int64_t left_ns;              /* Of the overhead that the open window may cause. */
    _Atomic int64_t pace_ns;              /* From one launch to the next; 0 until it is known. */
    _Atomic int64_t due_ns, due_launches; /* When the gap ends; 0 while a window is open. */
    _Atomic int64_t closed_launches;      /* When the last window closed. */
    const struct trace_controls *controls;
    double share; /* Of the run's time, which is the budget. */

    pthread_mutex_t lock; /* For the rest. */
    double recent_ns, recent_launches;
    double planned_ns, saved_ns; /* The window's overhead, and the budget unspent when it opened. */
    int64_t opened_ns, closed_ns;
    int64_t switching_ns; /* What turning the trace on or off takes. */
};

/* One for each thread. Start it zeroed. */
struct launch_pace {
    unsigned launches_until_clock;
    int64_t last_launch_ns;
};

/* The trace must be on. Opens the first window, with the share of two seconds saved up. */
void trace_schedule_start(struct trace_schedule *schedule, const struct trace_controls *controls,
                          double share, int64_t started_ns);

/* Before a launch of so many kernels: turns the trace on or off, and says whether it is on. If the
 * launch `is_required`, it is traced whatever the budget. */
bool trace_schedule_launch(struct trace_schedule *schedule, struct launch_pace *pace,
                           int64_t kernels, bool is_required);

/* Turns the trace on, as for one launch that the budget has refused. It takes the lock in any case,
 * so a switch that another thread has begun is over when it returns. */
void trace_schedule_require(struct trace_schedule *schedule);

/* Turns it off for a launch that is not recorded, until the next that is. */
void trace_schedule_suspend(struct trace_schedule *schedule);
