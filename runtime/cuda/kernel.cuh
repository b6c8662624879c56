/* What all device code starts from. nvcc, NVRTC and a plain C++ compiler each compile it. */
#ifndef GRADC_CUDA_KERNEL_CUH
#define GRADC_CUDA_KERNEL_CUH

#include "runtime/base.h"

/* A C build finds its kernels by name. Those of a .cu file are private, so that many models link together. The
 * arguments are those of __launch_bounds__. */
#ifdef __CUDACC_RTC__
#define GRADC_KERNEL(...) extern "C" __global__ __launch_bounds__(__VA_ARGS__) void
#else
#define GRADC_KERNEL(...) static __global__ __launch_bounds__(__VA_ARGS__) void
#endif

/* The most threads that a multiprocessor holds. */
#if !defined(__CUDA_ARCH__) || (__CUDA_ARCH__ >= 800 && __CUDA_ARCH__ <= 1030 && __CUDA_ARCH__ % 100 < 50)
#define GRADC_RESIDENT_THREADS 2048
#elif __CUDA_ARCH__ >= 800
#define GRADC_RESIDENT_THREADS 1536
#else
#define GRADC_RESIDENT_THREADS 1024
#endif

/* For GRADC_KERNEL: so many blocks are to fit a multiprocessor, which sets the registers of a thread. */
#define GRADC_RESIDENT(threads, blocks) \
    threads, ((threads) * (blocks) > GRADC_RESIDENT_THREADS ? GRADC_RESIDENT_THREADS / (threads) : (blocks))

#define GRADC_DEVICE static __device__ __forceinline__ GRADC_UNUSED
#define GRADC_WARP 32
#define GRADC_WHOLE_WARP 0xffffffffu

/* Shared memory for a while. All that ask for as many bytes get the same. */
template <int BYTES> GRADC_DEVICE char *gradc_shared_room()
{
    __shared__ __align__(16) char room[BYTES];
    return room;
}

/* Neighbouring elements, which one instruction loads or stores. */
template <class T, int N> struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) gradc_vector {
    T lane[N];
};

template <int N, class T> GRADC_DEVICE gradc_vector<T, N> gradc_load_vector(const T *from)
{
    return *reinterpret_cast<const gradc_vector<T, N> *>(from);
}

template <int N, class T> GRADC_DEVICE void gradc_store_vector(T *to, gradc_vector<T, N> vector)
{
    *reinterpret_cast<gradc_vector<T, N> *>(to) = vector;
}

#endif
