/* How the threads of a block merge their shares of a reduction. The order is fixed, so the rounding is too. */
#ifndef GRADC_CUDA_MERGE_CUH
#define GRADC_CUDA_MERGE_CUH

#include "runtime/cuda/kernel.cuh"

/* An argmax so far. */
template <class T, class Index> struct gradc_best {
    T value;
    Index at;
};

/* See gradc_beats. */
template <class Best> GRADC_DEVICE Best gradc_better(Best a, Best b)
{
    if (b.value != b.value)
        return a.value == a.value || b.at < a.at ? b : a;
    return b.value > a.value || (b.value == a.value && b.at < a.at) ? b : a;
}

template <class T> GRADC_DEVICE T gradc_exchange(T value, int distance)
{
    return __shfl_xor_sync(GRADC_WHOLE_WARP, value, distance);
}

template <class T, class Index>
GRADC_DEVICE gradc_best<T, Index> gradc_exchange(gradc_best<T, Index> best, int distance)
{
    best.value = gradc_exchange(best.value, distance);
    best.at = gradc_exchange(best.at, distance);
    return best;
}

/* Merges the values of each team: MEMBERS threads, STRIDE apart. Its first member gets the result. All the block's
 * THREADS must call it. */
template <int THREADS, int STRIDE, int MEMBERS, class T, class Merge> GRADC_DEVICE T gradc_merge(T value, Merge merge)
{
    const int span = STRIDE * MEMBERS, warp_stride = STRIDE > GRADC_WARP ? STRIDE : GRADC_WARP;
#pragma unroll
    for (int distance = STRIDE; distance < span && distance < GRADC_WARP; distance *= 2)
        value = merge(value, gradc_exchange(value, distance));
    if constexpr (span > warp_stride) {
        static_assert(sizeof(T) <= 16, "a kernel's merges all share one room");
        T *shares = reinterpret_cast<T *>(gradc_shared_room<16 * THREADS>());
        shares[threadIdx.x] = value;
        __syncthreads();
        if (threadIdx.x % span < STRIDE)
            for (int distance = warp_stride; distance < span; distance += warp_stride)
                value = merge(value, shares[threadIdx.x + distance]);
        __syncthreads(); /* the next merge writes the same array */
    }
    return value;
}

GRADC_DEVICE double gradc_plus(double a, double b)
{
    return a + b;
}

GRADC_DEVICE int64_t gradc_plus(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* The sum of this lane's value, those of the warp's lanes before it, and `total`, to which all are then added. */
template <class T> GRADC_DEVICE T gradc_scan(T value, T *total)
{
#pragma unroll
    for (int distance = 1; distance < GRADC_WARP; distance *= 2) {
        const T before = __shfl_up_sync(GRADC_WHOLE_WARP, value, distance);
        if ((int)threadIdx.x % GRADC_WARP >= distance)
            value = gradc_plus(before, value);
    }
    value = gradc_plus(*total, value);
    *total = __shfl_sync(GRADC_WHOLE_WARP, value, GRADC_WARP - 1);
    return value;
}

/* A scatter gives each address to one of its owners, a power of two, so no two threads ever add to one element. */
GRADC_DEVICE int gradc_owner(int64_t address, int owners)
{
    return (int)__umulhi((unsigned)address * 0x9e3779b1u, (unsigned)owners);
}

#endif
