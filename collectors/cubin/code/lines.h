/* Keeps a cubin's DWARF line table for the tool to decode. Every function's addresses start at 0,
 * so the table is relocated to tell them apart. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Fills cubin.lines. A cubin with no line table, or one that is too large, is no failure. */
bool lines_read(struct reader *reader);
