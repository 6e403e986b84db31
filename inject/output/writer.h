/* The thread that keeps the recording's file up to date. */
#pragma once

#include "base/reason.h"

/* Notes the time, the command and where to write, before the program can change its folder. The
 * thread will run `each_tick` ten times a second, before it looks for something to save. Once that
 * returns false, the thread ends. */
bool writer_prepare(bool (*each_tick)(void), struct reason *why);

/* On the thread itself: saves the recording as complete, says where, and saves nothing later. */
void writer_end_recording(void);

/* Starts the thread. Only the first call does anything. */
void writer_start(void);

/* Waits for the thread to end. */
void writer_stop(void);

/* After writer_stop, or on the thread itself: writes the recording, marked complete, if it has
 * changed. */
void writer_save_complete(void);
