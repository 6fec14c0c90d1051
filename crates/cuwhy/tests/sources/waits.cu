#include "check.h"

struct Job { int size; float result; };
__managed__ int total;
__device__ void say() { printf("hello\n"); }
__global__ void greet() { say(); }
__global__ void add(const float *x, float *y) { y[0] += x[0]; }
__global__ void count() { atomicAdd(&total, 1); }
__global__ void solve(Job *job) { job->result = job->size; }
void finish() { CHECK(cudaDeviceSynchronize()); }
void start(float *x, float *y) { add<<<1, 1>>>(x, y); LAUNCHED(); }

void read_early() {
    float *x, *y;
    Job *job;
    CHECK(cudaMallocManaged(&x, 4));
    CHECK(cudaMallocManaged(&y, 4));
    CHECK(cudaMallocManaged(&job, sizeof(Job)));
    x[0] = y[0] = 1;
    add<<<1, 1>>>(x, y);
    LAUNCHED();
    printf("%f\n", x[0]);
    printf("%f\n", y[0]); //~ missing-sync
    finish();
    count<<<1, 1>>>();
    LAUNCHED();
    printf("%d\n", total); //~ missing-sync
    finish();
    start(x, y);
    for (int i = 0; i < 1; i++) printf("%f\n", y[i]); //~ missing-sync
    finish();
    solve<<<1, 1>>>(job);
    LAUNCHED();
    printf("%d\n", job->size);
    printf("%f\n", job->result); //~ missing-sync
    finish();
}

void read_in_time(cudaStream_t stream, bool gpu) {
    float *x, *y, copy;
    CHECK(cudaMallocManaged(&x, 4));
    CHECK(cudaMallocManaged(&y, 4));
    add<<<1, 1>>>(x, y);
    finish();
    printf("%f\n", y[0]);
    for (int i = 0; i < 2; i++) {
        printf("%f\n", y[0]);
        add<<<1, 1, 0, stream>>>(x, y);
        CHECK(cudaStreamSynchronize(stream));
    }
    add<<<1, 1>>>(x, y);
    CHECK(cudaMemcpy(&copy, y, 4, cudaMemcpyDefault));
    printf("%f\n", y[0]);
    if (gpu) add<<<1, 1>>>(x, y);
    else y[0] += x[0];
    LAUNCHED();
    while (y[0] == 0) {}
}

void greet_from_elsewhere() { greet<<<1, 1>>>(); LAUNCHED(); }
void ping(int n);
void pong(int n) { greet<<<1, 1>>>(); LAUNCHED(); ping(n); }
void ping(int n) { if (n) pong(n - 1); }
#define GREET() greet<<<1, 1>>>()
#define GREET_AND_WAIT() GREET(); finish()
void greet_first() { greet<<<1, 1>>>(); LAUNCHED(); }

int main() {
    greet_first();
    greet<<<1, 1>>>();
    finish();
    GREET_AND_WAIT();
    GREET(); //~ missing-sync
    greet<<<1, 1>>>(); //~ missing-sync
    LAUNCHED();
    return 0;
}
