/* Finds the CUDA toolkit's programs, which pip and conda also install. The order is: PATH,
 * $CUDA_HOME, the environment that holds spillscope, the user's Python, and, if CUDA_HOME is not
 * set, /usr/local/cuda. */
#pragma once

/* The path of a program such as "ptxas" or "nvdisasm", which the caller frees, or NULL. */
char *toolkit_find(const char *name);
