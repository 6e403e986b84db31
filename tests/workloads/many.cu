// 64 empty kernels, k_00 to k_77 in octal: as many as a module of the stand-in holds.
#define KERNEL(name)                    \
    extern "C" __global__ void name() { \
    }
#define FOUR(stem, a, b, c, d) KERNEL(stem##a) KERNEL(stem##b) KERNEL(stem##c) KERNEL(stem##d)
#define EIGHT(stem) FOUR(stem, 0, 1, 2, 3) FOUR(stem, 4, 5, 6, 7)

EIGHT(k_0)
EIGHT(k_1)
EIGHT(k_2)
EIGHT(k_3)
EIGHT(k_4)
EIGHT(k_5)
EIGHT(k_6)
EIGHT(k_7)
