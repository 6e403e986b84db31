"""Small programs in each framework, which print their results.

frameworks.py NAME
"""

import sys
import time

CUPY_SOURCE = r"""
extern "C" __global__ void __launch_bounds__(256, 8) cupy_mix(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float a[48], s = 0;
#pragma unroll
    for (int k = 0; k < 48; k++) a[k] = in[(i + k * 64) & 0xfffff];
#pragma unroll 1
    for (int t = 0; t < n; t++)
#pragma unroll
        for (int k = 0; k < 48; k++) a[k] = fmaf(a[k], a[(k + 7) % 48], a[(k + 13) % 48]) * 0.5f;
#pragma unroll
    for (int k = 0; k < 48; k++) s += a[k];
    out[i] = s;
}
"""


def cupy():
    import cupy as cp

    x = (cp.arange(1 << 20) % 97 / 97).astype(cp.float32)
    y = cp.empty_like(x)
    kernel = cp.RawKernel(CUPY_SOURCE, "cupy_mix")
    for _ in range(5):
        kernel((4096,), (256,), (x, y, cp.int32(8)))
    print(float(y.get().sum()))


def cupy_then_torch():
    cupy()
    import torch

    print(torch.ones(8, device="cuda").sum().item())


def numba():
    import numpy

    numpy.row_stack = numpy.vstack  # Numba still uses this name, which NumPy has dropped.
    from numba import cuda, float32

    @cuda.jit
    def numba_bins(x):
        i = cuda.grid(1)
        bins = cuda.local.array(32, float32)
        for k in range(32):
            bins[k] = k
        for k in range(int(x[0] * 0) + 9):
            bins[(i + k * 7) % 32] += 1
        x[i] += bins[i % 32]

    x = cuda.to_device(numpy.zeros(1 << 16, numpy.float32))
    for _ in range(5):
        numba_bins[256, 256](x)
    print(x.copy_to_host().sum())


def jax():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def step(x):
        for _ in range(4):
            x = jax.nn.softmax(jnp.sin(x) @ x.T) + jnp.cumsum(x, 0) * 0.01
        return x

    x = jnp.arange(256 * 256, dtype=jnp.float32).reshape(256, 256) / 65536
    for _ in range(6):
        x = step(x)
    print(f"{float(x.sum()):.3f}")


def torch_compile():
    import torch

    torch.manual_seed(0)
    x = torch.randn(512, 512, device="cuda")
    step = torch.compile(lambda x: (x.sin() * 2).softmax(1) + x)
    for _ in range(5):
        x = step(x)
    print(x.sum().item())


def torch_work(x):
    return (x.double().sin() * 2).float() @ x


def torch_eager():
    import torch

    torch.manual_seed(0)
    x = torch.randn(256, 256, device="cuda")
    for _ in range(5):
        x.copy_(torch_work(x) / 16)
    print(x.cpu().sum().item())


def torch_graph():
    import torch

    torch.manual_seed(0)
    x = torch.randn(256, 256, device="cuda")
    torch.ones(8, 8, device="cuda") @ torch.ones(8, 8, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.copy_(torch_work(x) / 16)
    for _ in range(5):
        graph.replay()
    print(x.cpu().sum().item())


def torch_workers_and_profiler():
    import torch

    total = torch.zeros(4, device="cuda")
    for batch in torch.utils.data.DataLoader(torch.arange(64.0), batch_size=4, num_workers=2):
        total += batch.cuda()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        total += 1
    for _ in range(5):
        total *= 2
    print(total.sum().item())


def triton_autotuner():
    global tl
    import torch
    import triton
    import triton.language as tl

    configs = [
        triton.Config({}, num_warps=warps, maxnreg=limit)
        for warps, limit in [(4, 32), (1, None), (8, None), (2, 48)]
    ]

    @triton.autotune(configs, key=[])
    @triton.jit
    def tuned(x, y, N: tl.constexpr):
        i = tl.program_id(0) * N + tl.arange(0, N)
        v = tl.load(x + i)
        e = tl.exp(v - tl.max(v, 0))
        tl.store(y + i, e / tl.sum(e, 0))

    x = torch.ones(4096, 8192, device="cuda")
    for _ in range(20):
        tuned[(4096,)](x, torch.empty_like(x), 8192)
        torch.cuda.synchronize()
        time.sleep(0.02)
    print(tuned.best_config)


globals()[sys.argv[1]]()
