/* The thread that keeps the recording's file up to date. */
#pragma once

#include "base/reason.h"

/* Notes the time, the command and where to write, before the program can change its folder. The
 * thread will run `each_tick` ten times a second, before it looks for something to save. */
bool writer_prepare(void (*each_tick)(void), struct reason *why);

/* Starts the thread. Only the first call does anything. */
void writer_start(void);

/* Waits for the thread to end. */
void writer_stop(void);

/* After writer_stop: writes the recording, marked complete, if it has changed. */
void writer_save_complete(void);
