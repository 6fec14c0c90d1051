// A kernel faults in one frame of many, and a sort reports it: as error 700, or as 717 by the luck of addresses.
// options: --pinpoint
// expect: cause=kernel.illegal-address kernel=countCells says=innocent
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

__global__ void integrate(float *position, int n, int frame) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) position[i] = frame == 137 && i == 4000 ? 2e9f : i % 64;
}

__global__ void countCells(const float *position, unsigned *cells, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) cells[(int)floorf(position[i])] = i;  // inside
}

__global__ void collide(float *position, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) position[i] *= 0.5f;
}

int main() {
    const int n = 1 << 14;
    thrust::device_vector<float> position(n);
    thrust::device_vector<unsigned> cells(n), order(n);
    for (int frame = 0; frame < 200; frame++) {
        integrate<<<n / 256, 256>>>(position.data().get(), n, frame);
        countCells<<<n / 256, 256>>>(position.data().get(), cells.data().get(), n);  // here
        collide<<<n / 256, 256>>>(position.data().get(), n);
        if (frame % 50 == 49) thrust::sort_by_key(cells.begin(), cells.end(), order.begin());
    }
}
