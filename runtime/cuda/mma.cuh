/* The tensor cores' product of bf16 matrices, 16 x 16 by 16 x 8. All of a warp's lanes must call these together. */
#ifndef GRADC_CUDA_MMA_CUH
#define GRADC_CUDA_MMA_CUH

#include "runtime/cuda/kernel.cuh"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define GRADC_HAS_MMA true

/* Four matrices of 8 x 8 from shared memory. Each lane names one row, and gets two elements of each matrix. */
template <bool TRANSPOSED> GRADC_DEVICE void gradc_load_matrices(uint32_t (&to)[4], const uint32_t *row)
{
    const uint32_t address = (uint32_t)__cvta_generic_to_shared(row);
    if constexpr (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(address)
                     : "memory");
}

/* Adds to the lane's four sums. */
GRADC_DEVICE void gradc_mma(float *sums, const uint32_t (&a)[4], uint32_t b0, uint32_t b1)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                 "{%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
#else
#define GRADC_HAS_MMA false
template <bool TRANSPOSED> __device__ void gradc_load_matrices(uint32_t (&to)[4], const uint32_t *row);
__device__ void gradc_mma(float *sums, const uint32_t (&a)[4], uint32_t b0, uint32_t b1);
#endif

#endif
