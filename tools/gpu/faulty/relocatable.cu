// With relocatable device code, a missing image gives another error than usual.
// build: OTHER_GPU -rdc=true
// expect: cause=binary.no-image kernel=answer
__global__ void answer() {}

int main() {
    answer<<<1, 1>>>();  // here
    cudaDeviceSynchronize();
}
