/* Numbers as people type them: 5%, 0.5, 1k, 48KiB, 2ms. The program's locale plays no part.
 *
 * `unit` is the word that --help shows for the value. A number without a suffix is in that unit.
 *
 *   PERCENT            takes %
 *   BYTES              takes B, and k, kB or KiB for 1024; M and G likewise
 *   THREADS            takes k for 1024
 *   US, MS, SECONDS    take ns, us, ms, s, m or min, h, and k for a thousand of the unit
 *   any other          takes k, M and G as powers of 1000 */
#pragma once

#include "base/reason.h"

/* Reads a number from 0 to `most` that is all of `text`. `why` does not name the option. */
bool amounts_read(const char *text, const char *unit, long most, double *number,
                  struct reason *why);

/* The same for a number that must come out whole, as 1.5k does. */
bool amounts_read_whole(const char *text, const char *unit, long least, long most, long *number,
                        struct reason *why);
