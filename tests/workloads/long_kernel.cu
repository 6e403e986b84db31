// A long kernel whose virtual callees save registers, beside a small array that hardly matters.
// With -DCURE the calls are direct, and it is about nine times as fast.
//     long_kernel [LAUNCHES [SAMPLES]]
#include <cstdio>
#include <cstdlib>

constexpr int BLOCKS = 2048, THREADS = 128, SHAPES = 32, BOUNCES = 4;

struct Ray {
    float x, y, z, dx, dy, dz;
};

// The cure: the same functions, chosen by a branch.
#ifdef CURE
#define VIRTUAL
#define CALL(object, A, B, call) \
    ((object)->is_first_kind ? ((const A *)(object))->call : ((const B *)(object))->call)
#else
#define VIRTUAL virtual
#define CALL(object, A, B, call) (object)->call
#endif

struct Surface {
    bool is_first_kind;
    __device__ VIRTUAL float bump(float x) const {
        return 0;
    }
};

struct Rough : Surface {
    __device__ float bump(float x) const {
        return 0.01f * (x - floorf(x));
    }
};

struct Wavy : Surface {
    __device__ float bump(float x) const {
        return 0.01f * __sinf(x);
    }
};

struct Shape {
    bool is_first_kind;
    float x, y, z, size;
    const Surface *surface;
    __device__ VIRTUAL float distance(Ray ray) const {
        return -1;
    }
};

struct Sphere : Shape {
    __device__ float distance(Ray ray) const {
        float radius = size + CALL(surface, Rough, Wavy, bump(ray.dx));
        float ox = ray.x - x, oy = ray.y - y, oz = ray.z - z;
        float b = ox * ray.dx + oy * ray.dy + oz * ray.dz;
        float square = b * b - (ox * ox + oy * oy + oz * oz - radius * radius);
        return square > 0 ? -b - sqrtf(square) : -1;
    }
};

struct Disc : Shape {
    __device__ float distance(Ray ray) const {
        float t = (z + CALL(surface, Rough, Wavy, bump(ray.dy)) - ray.z) / ray.dz;
        float u = ray.x + t * ray.dx - x, v = ray.y + t * ray.dy - y;
        return u * u + v * v < size * size ? t : -1;
    }
};

__device__ Shape *shapes[SHAPES];

__global__ void make_scene() {
    for (int i = 0; i < SHAPES; i++) {
        Surface *surface = i % 3 ? (Surface *)new Rough : new Wavy;
        surface->is_first_kind = i % 3;
        Shape *shape = shapes[i] = i % 2 ? (Shape *)new Sphere : new Disc;
        shape->is_first_kind = i % 2;
        shape->x = i % 6 - 2.5f, shape->y = i / 6 - 2.5f, shape->z = 4 + i % 5;
        shape->size = 0.6f;
        shape->surface = surface;
    }
}

__global__ void render(float *image, int samples) {
    int pixel = blockIdx.x * THREADS + threadIdx.x;
    float bands[8] = {}; // The small indexed array: one load and one store for each bounce.
    for (int sample = 0; sample < samples; sample++) {
        float u = (pixel % 512 + sample * 0.01f) / 512 - 0.5f, v = pixel / 512 / 512.f - 0.5f;
        float length = sqrtf(u * u + v * v + 1);
        Ray ray = {0, 0, 0, u / length, v / length, 1 / length};
#pragma unroll 1
        for (int bounce = 0; bounce < BOUNCES; bounce++) {
            float nearest = 20;
            int hit = 0;
#pragma unroll 1
            for (int i = 0; i < SHAPES; i++) {
                float t = CALL(shapes[i], Sphere, Disc, distance(ray));
                if (t > 0.01f && t < nearest)
                    nearest = t, hit = i;
            }
            bands[hit % 8] += 1 / nearest;
            ray = {ray.x + nearest * ray.dx,
                   ray.y + nearest * ray.dy,
                   ray.z + nearest * ray.dz,
                   ray.dy,
                   ray.dx,
                   -ray.dz};
        }
    }
    image[pixel] = bands[pixel % 8];
}

int main(int argc, char **argv) {
    int launches = argc > 1 ? atoi(argv[1]) : 1, samples = argc > 2 ? atoi(argv[2]) : 256;
    float *image;
    cudaEvent_t start, stop;
    cudaMalloc(&image, BLOCKS * THREADS * sizeof *image);
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    make_scene<<<1, 1>>>();
    for (int i = 0; i < launches; i++) {
        cudaEventRecord(start);
        render<<<BLOCKS, THREADS>>>(image, samples);
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        float ms = 0;
        cudaEventElapsedTime(&ms, start, stop);
        printf("render: %.1f ms\n", ms);
    }
    cudaError_t error = cudaGetLastError();
    puts(cudaGetErrorString(error));
    return error != cudaSuccess;
}
