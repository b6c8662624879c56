/* Stands in for runtime/cuda/mma.cuh, whose instructions it follows as the PTX manual lays out their fragments. */
#ifndef GRADC_CUDA_MMA_CUH
#define GRADC_CUDA_MMA_CUH
#define GRADC_HAS_MMA true

#include "emulator_device.cuh"

template <bool TRANSPOSED> static inline void gradc_load_matrices(uint32_t (&to)[4], const uint32_t *row)
{
    struct alignas(16) Row {
        uint32_t at[4];
    };
    const int lane = threadIdx.x % 32, group = lane / 4, pair = lane % 4 * 2;
    for (int matrix = 0; matrix < 4; matrix++) {
        const auto row_of = [&](int r) { return (const Row *)__shfl_sync(~0u, (uintptr_t)row, 8 * matrix + r); };
        const auto element = [](const Row *from, int column) {
            return from->at[column / 2] >> column % 2 * 16 & 0xffff;
        };
        to[matrix] = TRANSPOSED ? element(row_of(pair), group) | element(row_of(pair + 1), group) << 16
                                : row_of(group)->at[pair / 2];
    }
}

/* A lane has terms 2t, 2t + 1, 2t + 8 and 2t + 9, where t is its place in its group of four: of a in the group's row
 * and the one 8 below, and of b in the group's column. It has the sums of those two rows in columns 2t and 2t + 1. */
static inline __attribute__((unused)) void gradc_mma(float *sums, const uint32_t (&a)[4], uint32_t b0, uint32_t b1)
{
    const int lane = threadIdx.x % 32;
    const auto terms_of = [](uint32_t early, uint32_t late, int from) {
        return (uint64_t)__shfl_sync(~0u, early | (uint64_t)late << 32, from);
    };
    for (int t = 0; t < 4; t++) {
        const uint64_t rows[] = {terms_of(a[0], a[2], lane / 4 * 4 + t), terms_of(a[1], a[3], lane / 4 * 4 + t)};
        const uint64_t columns[] = {terms_of(b0, b1, lane % 4 * 8 + t), terms_of(b0, b1, lane % 4 * 8 + 4 + t)};
        for (int i = 0; i < 4; i++)
            for (int shift = 0; shift < 64; shift += 16)
                sums[i] += __uint_as_float((unsigned)(rows[i / 2] >> shift << 16)) *
                           __uint_as_float((unsigned)(columns[i % 2] >> shift << 16));
    }
}

#endif
