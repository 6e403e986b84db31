/* Finds the CUDA toolkit's programs. */
#pragma once

/* The path of a program such as "ptxas" or "nvdisasm", which the caller frees, or NULL. */
char *toolkit_find(const char *name);
