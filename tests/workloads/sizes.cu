// Kernels that require a size of block or cluster. Only compiled, never run.
#include "common.cuh"

KERNEL k_free() {
}

KERNEL __launch_bounds__(128) k_bounded() {
}

KERNEL __cluster_dims__(2, 3, 1) k_cluster() {
}

#if __CUDACC_VER_MAJOR__ >= 13
KERNEL __block_size__((32, 2, 3)) k_block() {
}

KERNEL __block_size__((32, 2, 3), (2, 1, 4)) k_block_and_cluster() {
}
#endif
