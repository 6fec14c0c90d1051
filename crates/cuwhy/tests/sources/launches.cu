#include "check.h"
#include <thrust/reduce.h>

__global__ void step(float *p) { p[0] = 1; __syncthreads(); }
template <int N> __global__ void wide(float *p) { p[N] = 1; }
#define RUN(...) do { __VA_ARGS__; LAUNCHED(); } while (0)
#define LAST_ERROR cudaGetLastError

void direct(float *p) { step<<<1, 1>>>(p); CHECK(cudaPeekAtLastError()); }
void by_macro(float *p) { step<<<1, 1>>>(p); LAUNCHED(); }
void by_alias(float *p) { step<<<1, 1>>>(p); CHECK(LAST_ERROR()); }
void wrapped(float *p) { RUN(step<<<1, 1>>>(p)); }
cudaError_t returned(float *p) { step<<<1, 1>>>(p); return cudaGetLastError(); }
void torch(float *p) { step<<<1, 1>>>(p); C10_CUDA_KERNEL_LAUNCH_CHECK(); }
void samples(float *p) { step<<<1, 1>>>(p); getLastCudaError("step"); }
void unseen(float *p) { step<<<1, 1>>>(p); finish_up(); }
void by_thrust(float *p) { step<<<1, 1>>>(p); thrust::reduce(p, p + 1); }
void several(float *p) { step<<<1, 1>>>(p); wide<2><<<1, 1>>>(p); LAUNCHED(); }

void after_branch(float *p, int n) {
    if (n) step<<<1, 1>>>(p);
    else wide<1><<<1, 1>>>(p);
    switch (n) {
    case 1: wide<1><<<1, 1>>>(p); break;
    default: { wide<2><<<1, 1>>>(p); break; }
    }
    for (int i = 0; i < n; i++) step<<<1, 1>>>(p);
    LAUNCHED();
}

void dispatched(float *p) {
    AT_DISPATCH_FLOATING_TYPES(kind, "step", ([&] { step<<<1, 1>>>(p); }));
    AT_CUDA_CHECK(cudaGetLastError());
}

void dispatched_unchecked(float *p) {
    AT_DISPATCH_FLOATING_TYPES(kind, "step", [&] {
        step<<<1, 1>>>(p); //~ unchecked-launch
    });
    DISPATCH_HALF(kind, "step", using T = Pair<int, int>;
        step<<<1, 1>>>(p);); //~ unchecked-launch
}

void jumps(float *p) {
    step<<<1, 1>>>(p);
    goto done;
done:
    LAUNCHED();
}

struct Watch { ~Watch() { LAUNCHED(); } };
void watched(float *p) { Watch watch; step<<<1, 1>>>(p); }

static void inner(float *p) { step<<<1, 1>>>(p); }
static void middle(float *p) { inner(p); }
void outer(float *p) { middle(p); LAUNCHED(); }

void checked_before(float *p) {
    LAUNCHED();
    step<<<1, 1>>>(p); //~ unchecked-launch
}

void only_synchronized(float *p) {
    wide<1> << < 1, 1 >> > (p); //~ unchecked-launch
    checkCudaErrors(cudaDeviceSynchronize());
}

void cleared(float *p) {
    step<<<1, 1>>>(p); //~ unchecked-launch
    cudaGetLastError();
}

void stored_unread(float *p) {
    step<<<1, 1>>>(p); //~ unchecked-launch
    cudaError_t error = cudaGetLastError();
}

void in_comment(float *p) {
    step<<<1, 1>>>(p); //~ unchecked-launch
    // CHECK(cudaGetLastError());
    puts("cudaGetLastError()");
#if 0
    LAUNCHED();
#endif
}

void other_branch(float *p, int n) {
    if (n) {
        step<<<1, 1>>>(p); //~ unchecked-launch
    } else {
        step<<<2, 1>>>(p);
        LAUNCHED();
    }
}

void returns_early(float *p, int n) {
    if (n) {
        step<<<1, 1>>>(p); //~ unchecked-launch
        return;
    }
    LAUNCHED();
}

void two_heads(float *p, int n) {
#ifdef WIDE
    if (n > 1) {
#else
    if (n) {
#endif
        step<<<1, 1>>>(p);
    }
    LAUNCHED();
}

float on_host[8];
void global_array() { step<<<1, 1>>>(on_host); LAUNCHED(); } //~ host-pointer-to-kernel

class Solver {
    float *data;
public:
    Solver(float *p) : data{p} {}
    void run() const {
        step<<<1, 1>>>(data); //~ unchecked-launch
    }
};

#define START(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)
#define START_CHECKED(kernel, ...) do { START(kernel, __VA_ARGS__); LAUNCHED(); } while (0)
#define START_LOGGED(p) do { step<<<1, 1>>>(p); finish_up(); } while (0)
#define START_TWICE(p) START(step, p); START(step, p)
#define START_INNER(p) inner(p); LAUNCHED()
#ifdef __INTELLISENSE__
#define SIZES(grid, block)
#else
#define SIZES(grid, block) <<<grid, block>>>
#endif

void by_macros_checked(float *p, int n) {
    if (n == 1) { START_CHECKED(step, p); return; }
    if (n == 2) { START_LOGGED(p); return; }
    if (n == 3) { RUN(START(step, p)); return; }
    if (n == 4) { START_INNER(p); return; }
    START(wide<2>, p);
    step SIZES(1, 1)(p);
    LAUNCHED();
}

void by_macros_unchecked(float *p) {
    START(step, p); //~ unchecked-launch
    START_TWICE(p); //~ unchecked-launch
    step SIZES(1, 1)(p); //~ unchecked-launch
}

void silenced(float *p) {
    step<<<1, 1>>>(p); // cuwhy: ignore
    // cuwhy: ignore[unchecked-launch]
    step<<<1, 1>>>(p);
    step<<<1, 2048>>>(
        p); /* cuwhy: ignore[lint.unchecked-launch, block-too-large] */
    step<<<1, 1>>>(p); // NOLINT
    step<<<1, 1>>>(p); /* cuwhy: ignore[missing-sync] */ //~ unchecked-launch
    step<<<1, 1>>>(p); //~ unchecked-launch
}
