// Kernels whose occupancy is bounded by something other than their registers.

extern "C" __global__ void __launch_bounds__(96) tiled(float *data) {
    __shared__ float tile[10000];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[(int)data[0]];
}

extern "C" __global__ void named_barriers(float *data) {
    data[threadIdx.x] += 1;
    asm volatile("bar.sync 15, 64;" ::: "memory");
    data[threadIdx.x ^ 1] *= 2;
}

#ifdef FIXED_BLOCK
extern "C" __global__ void __block_size__((128, 1, 1)) fixed_block(float *data) {
    data[threadIdx.x] = 0;
}
#endif
