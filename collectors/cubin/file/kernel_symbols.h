/* Lists the kernels of a cubin or of PTX, without reading their code. */
#pragma once

#include "collectors/cubin/file/bytes.h"

/* `symbol` has no NUL after it. A static kernel's is local: unique only in its fatbin. */
typedef void kernel_symbol_visitor(struct bytes symbol, bool is_local, void *state);

/* False if the cubin is damaged. Any architecture will do. */
bool kernel_symbols_of_cubin(struct bytes cubin, kernel_symbol_visitor *visit, void *state);

/* False if the text is not PTX, as when it is obfuscated. */
bool kernel_symbols_of_ptx(struct bytes ptx, kernel_symbol_visitor *visit, void *state);
