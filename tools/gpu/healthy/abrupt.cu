// Nobody can know what became of the kernel, and the report says so.
// expect: says=abruptly
#include <unistd.h>

__global__ void idle() {}

int main() {
    idle<<<1, 1>>>();
    _exit(0);
}
