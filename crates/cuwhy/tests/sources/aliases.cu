#include "check.h"
#include <memory>
#include <thrust/device_vector.h>
#include <tuple>
#include <utility>

typedef float Row[4];
using Column = float[4];
__global__ void fill(float *p) { p[0] = 1; }
float *upload(float *p);
void shrink(unsigned &size);
#define UPLOAD() data = upload(data)

void rows_are_addresses() {
    float (*grid)[4];
    Row *rows;
    Column *columns;
    CHECK(cudaMalloc(&grid, 64));
    CHECK(cudaMalloc(&rows, 64));
    CHECK(cudaMalloc(&columns, 64));
    fill<<<1, 1>>>(grid[1]);
    fill<<<1, 1>>>(rows[1]);
    fill<<<1, 1>>>(*columns);
    LAUNCHED();
    printf("%f\n", rows[1][2]); //~ device-pointer-on-host
}

void smart_pointers_lead_where_they_are_told() {
    float *d;
    CHECK(cudaMalloc(&d, 4));
    std::unique_ptr<float[]> given(d), later, made = std::make_unique<float[]>(4);
    later.reset(d);
    fill<<<1, 1>>>(given.get());
    fill<<<1, 1>>>(later.get());
    fill<<<1, 1>>>(made.get()); //~ host-pointer-to-kernel
    LAUNCHED();
}

void thrust_s_pointers_may_be_followed() {
    thrust::device_vector<float> list(4);
    auto wrapped = list.data();
    auto element = &list[0];
    wrapped[0] = *element;
    float *raw = thrust::raw_pointer_cast(wrapped);
    fill<<<1, 1>>>(raw);
    LAUNCHED();
    raw[0] = 1; //~ device-pointer-on-host
}

void changed_under_another_name(float *d) {
    float *pointed, **pointer = &pointed, *captured;
    auto allocate = [&] { CHECK(cudaMalloc(&captured, 4)); };
    pointed = new float[4];
    captured = new float[4];
    CHECK(cudaMalloc(pointer, 4));
    allocate();
    fill<<<1, 1>>>(pointed);
    fill<<<1, 1>>>(captured);

    float *tied = new float[4], *exchanged = new float[4], *data = new float[4];
    std::tie(tied) = std::make_tuple(d);
    std::exchange(exchanged, d);
    UPLOAD();
    fill<<<1, 1>>>(tied);
    fill<<<1, 1>>>(exchanged);
    fill<<<1, 1>>>(data);

    int threads;
    int &same = threads;
    threads = 4096;
    same = 32;
    fill<<<1, threads>>>(d);
    dim3 block(64, 64);
    shrink(block.x);
    fill<<<1, block>>>(d);
    unsigned char wrapped = 2048 + 32;
    fill<<<1, wrapped>>>(d);
    LAUNCHED();
}
