#include "check.h"
#include <cstring>
#include <vector>
#define N 64

struct Grid { float *cells; float edge[4]; int count; };
__device__ float table[N];
__device__ int counter;

__global__ void scale(float *p, int n) { p[threadIdx.x] *= n; }
__global__ void bump(int *p) { atomicAdd(p, 1); }
__global__ void show(const void *p) { printf("%p\n", p); }
void fill(float *p, int n) { for (int i = 0; i < n; i++) p[i] = i; }
void fill_either(float *p, bool on_gpu) { if (!on_gpu) p[0] = 1; }
void replace(float *&p) { CHECK(cudaMalloc(&p, 4)); }
void run(float *p) { scale<<<1, N>>>(p, 2); LAUNCHED(); }
template <class T> __global__ void clear(T *p) { p[0] = 0; }
template <class T> __global__ void template_show(T *p) { printf("%p\n", p); }
void run_typed(float *p) { clear<float><<<1, 1>>>(p); LAUNCHED(); }

void to_kernel() {
    float stack[N], *heap = (float *)malloc(4 * N), *fresh = new float[N];
    std::vector<float> list(N);
    int total = 0;
    scale<<<1, N>>>(stack, 2); //~ host-pointer-to-kernel
    scale<<<1, N>>>(heap + 1, 2); //~ host-pointer-to-kernel
    scale<<<1, N>>>(fresh, 2); //~ host-pointer-to-kernel
    scale<<<1, N>>>(list.data(), 2); //~ host-pointer-to-kernel
    scale<<<1, N>>>(&list[0], 2); //~ host-pointer-to-kernel
    scale<<<1, N>>>(table, 2); //~ host-pointer-to-kernel
    std::unique_ptr<float[]> owned(new float[N]);
    scale<<<1, N>>>(owned.get(), 2); //~ host-pointer-to-kernel
    auto made = std::make_unique<float[]>(N);
    made[0] = 1;
    scale<<<1, N>>>(made.get(), 2); //~ host-pointer-to-kernel
    scale<<<1, N>>>(std::make_unique<float[]>(N).get(), 2); //~ host-pointer-to-kernel
    auto grown = std::vector<float>(N);
    scale<<<1, N>>>(grown.data(), 2); //~ host-pointer-to-kernel
    run_typed(heap); //~ host-pointer-to-kernel
    template_show<float><<<1, 1>>>(heap);
    bump<<<1, N>>>(&total); //~ host-pointer-to-kernel
    run(heap); //~ host-pointer-to-kernel
    show<<<1, 1>>>(heap);
    scale<<<1, N>>>(nullptr, list[0]);
    LAUNCHED();
}

void fine_for_kernel(float *given, bool gpu) {
    float *pinned, *either, *moved = new float[N], *swapped = new float[N], *d, *rows[2];
    CHECK(cudaMallocHost(&pinned, 4));
    CHECK(cudaMalloc((void **)&d, 4));
    if (gpu) CHECK(cudaMalloc(&either, 4));
    else either = new float[N];
    replace(moved);
    std::swap(swapped, d);
    std::vector<float, Managed<float>> shared(N);
    for (float *p : {given, d}) scale<<<1, N>>>(p, 2);
    scale<<<1, N>>>(pinned, 2);
    scale<<<1, N>>>(either, 2);
    scale<<<1, N>>>(moved, 2);
    scale<<<1, N>>>(swapped, 2);
    scale<<<1, N>>>(rows[0], 2);
    scale<<<1, N>>>(shared.data(), 2);
    auto replaced = std::make_unique<float[]>(N);
    replaced.reset(given);
    scale<<<1, N>>>(replaced.get(), 2);
    scale<<<1, N>>>(gpu::make_unique<float[]>(N).get(), 2);
    float hidden[N];
    for (float *hidden : {given}) scale<<<1, N>>>(hidden, 2);
    auto go = [](float *hidden) { scale<<<1, N>>>(hidden, 2); };
    { float given[N]; }
    scale<<<1, N>>>(given, 2);
#ifdef UNIFIED
    float *chosen;
    CHECK(cudaMallocManaged(&chosen, 4));
#else
    float *chosen = new float[N];
#endif
    scale<<<1, N>>>(chosen, 2);
    float *registered = new float[N];
    CHECK(cudaHostRegister(registered, 4, 0));
    scale<<<1, N>>>(registered, 2);
    LAUNCHED();
}

void on_the_host(float *h) {
    float *d, **rows;
    Grid *grid, local;
    CHECK(cudaMalloc(&d, 4 * N));
    CHECK(cudaMalloc(&rows, 16));
    CHECK(cudaMalloc(&grid, sizeof *grid));
    CHECK(cudaMalloc(&local.cells, 4));
    printf("%f\n", d[0]); //~ device-pointer-on-host
    *d = 1; //~ device-pointer-on-host
    for (int i = 0; i < N; i++) h[i] += d[i] * d[i]; //~ device-pointer-on-host
    float *alias = d + 1;
    alias[0]++; //~ device-pointer-on-host
    memcpy(h, d, 4); //~ device-pointer-on-host
    fill(d, N); //~ device-pointer-on-host
    grid->count = 1; //~ device-pointer-on-host
    CHECK(cudaMalloc(&grid->cells, 4)); //~ device-pointer-on-host
    CHECK(cudaMalloc(&rows[0], 4)); //~ device-pointer-on-host
    h[0] = local.cells[0]; //~ device-pointer-on-host
    counter = 1; //~ device-pointer-on-host
    printf("%f\n", table[0]); //~ device-pointer-on-host

    printf("%p %zu\n", &d[1], sizeof(d[0]) + sizeof *d);
    fill_either(d, true);
    CHECK(cudaMemcpy(grid->edge, h, 4, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(&grid->count, h, 4, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyToSymbol(counter, h, 4));
    for_each([=] __device__(int i) { d[i] = 0; });
    for_each([=](int i) { d[i] = 0; });
    d = h;
    d[0] = 1;
}

void copies(float *given) {
    float h[N], *d, *e, *managed, *pinned, one;
    CHECK(cudaMalloc(&d, 4 * N));
    CHECK(cudaMalloc(&e, 4 * N));
    CHECK(cudaMallocManaged(&managed, 4 * N));
    CHECK(cudaMallocHost(&pinned, 4 * N));
    CHECK(cudaMemcpy(d, h, 4, cudaMemcpyDeviceToHost)); //~ memcpy-direction
    CHECK(cudaMemcpy(h, d, 4, cudaMemcpyHostToDevice)); //~ memcpy-direction
    CHECK(cudaMemcpyAsync(d, pinned, 4, cudaMemcpyDeviceToHost, 0)); //~ memcpy-direction
    CHECK(cudaMemcpy(d, e, 4, cudaMemcpyHostToDevice)); //~ memcpy-direction
    CHECK(cudaMemcpy(given, d, 4, cudaMemcpyHostToHost)); //~ memcpy-direction
    CHECK(cudaMemcpy2D(h, 4, d, 4, 4, 1, cudaMemcpyDeviceToDevice)); //~ memcpy-direction
    CHECK(cudaMemcpy(table, h, 4, cudaMemcpyHostToDevice)); //~ memcpy-direction

    CHECK(cudaMemcpy(d, h, 4, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(&one, &d[1], 4, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(h, d, 4, cudaMemcpyDefault));
    CHECK(cudaMemcpy(managed, h, 4, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(given, h, 4, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(d, &e, sizeof e, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(&d, h, 4, cudaMemcpyHostToDevice)); //~ memcpy-direction
}
