// expect: cause=kernel.bad-launch kernel=together code=720
__global__ void together() {}

int main() {
    cudaLaunchCooperativeKernel((void *)together, 100000, 1024, nullptr, 0, 0);  // here
    cudaDeviceSynchronize();
}
