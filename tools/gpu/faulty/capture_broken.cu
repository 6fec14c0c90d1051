// An allocation voids a capture, and every later call about the graph fails too.
// expect: cause=api.capture api=cudaMalloc code=900 says="4 later calls"
__global__ void clear(int *data) { *data = 0; }

int main() {
    cudaStream_t stream;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    int *data = nullptr;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMalloc(&data, 4);  // here
    clear<<<1, 1, 0, stream>>>(data);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
}
