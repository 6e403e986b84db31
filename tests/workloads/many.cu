// 64 empty kernels, k_00 to k_77 in octal: as many as a module of the stand-in holds.
#include "common.cuh"

#define EMPTY(name) \
    KERNEL name() { \
    }
#define FOUR(stem, a, b, c, d) EMPTY(stem##a) EMPTY(stem##b) EMPTY(stem##c) EMPTY(stem##d)
#define EIGHT(stem) FOUR(stem, 0, 1, 2, 3) FOUR(stem, 4, 5, 6, 7)

EIGHT(k_0)
EIGHT(k_1)
EIGHT(k_2)
EIGHT(k_3)
EIGHT(k_4)
EIGHT(k_5)
EIGHT(k_6)
EIGHT(k_7)
