/* Reads cubins on a thread of the library's own, for the sake of that thread's heap. Reading leaves
 * many small holes, and a program whose objects are scattered over them runs a percent or two
 * slower from then on. */
#pragma once

#include "collectors/cubin/cubin.h"

/* As cubin_read and then held_cubins_load, which it waits for. If the thread is busy or cannot
 * start, the caller does both. */
struct cubin *cubin_reader_read(struct bytes image, struct reason *why);
