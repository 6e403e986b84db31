// A kernel that has a stack only when it is built with -G. It is inspected, and never run.
extern "C" __global__ void raise_all(double *data, int count) {
    data[threadIdx.x] = pow(data[threadIdx.x], data[count]);
}
