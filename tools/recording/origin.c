#include "tools/recording/origin.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/common/memory.h"

enum { MOST_PATTERNS = 6 };

struct library {
    const char *product;
    const char *patterns[MOST_PATTERNS]; /* For the stem of a file's name, as in a shell. */
};

/* Libraries that come with their kernels compiled, or write them themselves. */
static const struct library vendors[] = {
    {"cuBLAS", {"libcublas", "libcublasLt"}},
    {"cuDNN",
     {"libcudnn", "libcudnn_adv*", "libcudnn_cnn*", "libcudnn_engines_*", "libcudnn_graph",
      "libcudnn_ops*"}},
    {"cuDSS", {"libcudss"}},
    {"cuFFT", {"libcufft", "libcufftMp"}},
    {"cuRAND", {"libcurand"}},
    {"cuSOLVER", {"libcusolver", "libcusolverM[gp]"}},
    {"cuSPARSE", {"libcusparse", "libcusparseLt"}},
    {"cuTENSOR", {"libcutensor", "libcutensorMg"}},
    {"NCCL", {"libnccl"}},
    {"NPP", {"libnpp[cs]", "libnppi?", "libnppi??", "libnppidei"}},
    {"nvJPEG", {"libnvjpeg", "libnvjpeg2k"}},
    {"NVSHMEM", {"libnvshmem_host"}},
    {"ONNX Runtime", {"libonnxruntime_providers_cuda"}},
    {"PyTorch", {"libtorch_cuda", "libtorch_cuda_cu", "libtorch_cuda_cpp", "libtorch_cuda_linalg"}},
    {"TensorFlow", {"libtensorflow_cc", "libtensorflow_framework"}},
    {"TensorRT", {"libnvinfer", "libnvinfer_lean", "libnvinfer_plugin"}},
};

/* Files that load what they are given, which may well be the user's code. */
static const struct library loaders[] = {
    {"PyTorch", {"libtorch_python"}},    {"Python", {"_ctypes", "libffi"}},
    {"the CUDA runtime", {"libcudart"}}, {"Triton", {"cuda_utils"}},
    {"XLA", {"xla_cuda_plugin"}},
};

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A shared library's name up to its first dot, without the hash that a wheel's copy has after a
 * dash. False for any other file. */
static bool find_stem(const char *name, char stem[NAME_MAX + 1]) {
    const char *suffix = strstr(name, ".so");
    if (!suffix || (suffix[3] && suffix[3] != '.'))
        return false;
    snprintf(stem, NAME_MAX + 1, "%.*s", (int)strcspn(name, "."), name);
    char *dash = strrchr(stem, '-');
    if (dash && !dash[1 + strspn(dash + 1, "0123456789abcdef")])
        *dash = '\0';
    return true;
}

static const char *product_of(const struct library *libraries, size_t count, const char *origin) {
    char stem[NAME_MAX + 1];
    if (!find_stem(file_name(origin), stem))
        return NULL;
    for (const struct library *library = libraries; library < libraries + count; library++)
        for (size_t i = 0; i < MOST_PATTERNS && library->patterns[i]; i++)
            if (fnmatch(library->patterns[i], stem, 0) == 0)
                return library->product;
    return NULL;
}

const char *origin_vendor(const char *origin) {
    return product_of(vendors, COUNT_OF(vendors), origin);
}

const char *origin_label(const char *origin) {
    const char *vendor = origin_vendor(origin);
    if (vendor)
        return vendor;
    return product_of(loaders, COUNT_OF(loaders), origin) ? "run time" : file_name(origin);
}

char *origin_sentence(const char *origin, const char *nvtx_range) {
    if (!*origin)
        return NULL;
    const char *vendor = origin_vendor(origin);
    const char *loader = product_of(loaders, COUNT_OF(loaders), origin);
    if (loader)
        return memory_need(text_format("loaded at run time by %s (%s)", loader, file_name(origin)));
    if (!vendor)
        return memory_need(text_format("from %s", origin));
    return memory_need(text_format("from %s (%s), so its code is not yours to change%s%s%s", vendor,
                                   file_name(origin),
                                   *nvtx_range ? "; it was first launched in the NVTX range '" : "",
                                   nvtx_range, *nvtx_range ? "'" : ""));
}
