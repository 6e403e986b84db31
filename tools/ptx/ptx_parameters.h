/* Turns the .param variables of a pasted call into registers, one for each 32 bits. As .local
 * variables they would cost memory traffic in any kernel that indexes an array in its frame. */
#pragma once

#include <stdio.h>

#include "tools/ptx/ptx_instruction.h"

/* For each name, whether it is a .param variable that cannot be in registers, as its address is
 * taken or it is accessed in an unusual way. The caller frees the result. */
bool *ptx_parameters_in_memory(const struct ptx_body *body);

/* Writes the declaration that replaces the variable's. `stem` starts the registers' names. */
void ptx_parameters_declare(FILE *out, const char *stem, int64_t size_bytes);

/* Writes what replaces one scalar load or store. `guard` and `value` are its operands as text, and
 * `value_bytes` is the width of that register, or 0 for a number. */
void ptx_parameters_access(FILE *out, const char *stem, const struct ptx_access *access,
                           const char *guard, const char *value, int64_t value_bytes);
