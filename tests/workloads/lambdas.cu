// Lambdas that one template launches. -DINSERTED adds one before the others, which renumbers them.
template <class Body> __global__ void for_each(Body body) {
    body(threadIdx.x);
}

static __global__ void k_static(float *out) {
    out[0] = 1;
}

void launch_all(float *out, int n) {
#ifdef INSERTED
    for_each<<<1, 1>>>([=] __device__(int i) { out[i] = n; });
#endif
    for_each<<<1, 1>>>([=] __device__(int i) {
        volatile float a[64];
        for (int k = 0; k < n; k++)
            a[k & 63] = out[k];
        out[i] = a[i & 63];
    });
    for_each<<<1, 1>>>([=] __device__(int i) { out[i] *= n; });
    k_static<<<1, 1>>>(out);
}
