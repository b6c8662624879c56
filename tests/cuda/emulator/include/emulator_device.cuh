/* CUDA's keywords and built-in functions, for a plain C++ compiler. */
#ifndef CUDA_EMULATOR_DEVICE_CUH
#define CUDA_EMULATOR_DEVICE_CUH

#include <math.h>
#include <string.h>

#include "emulator_calls.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
/* Empty, since system headers spell the attribute this way. */
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
/* One block runs at a time, and this sets its variables apart from the host's globals. */
#define __shared__ thread_local

/* Clang takes no template parameter in this attribute. */
#if defined(__x86_64__) && !defined(__clang__)
#define CUDA_EMULATOR_BOUND(threads, ...) ((threads) + CUDA_EMULATOR_BOUND_BASE)
#define __launch_bounds__(...) \
    __attribute__((patchable_function_entry(CUDA_EMULATOR_BOUND(__VA_ARGS__, 0), CUDA_EMULATOR_BOUND(__VA_ARGS__, 0))))
#else
#define __launch_bounds__(...)
#endif

struct uint3 {
    unsigned x, y, z;
};

/* Constant to any one thread: the emulator sets them whenever it starts or resumes one. */
extern "C" const uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

#define CUDA_EMULATOR_BUILTIN static __forceinline__ __attribute__((unused))

CUDA_EMULATOR_BUILTIN void __syncthreads(int line = __builtin_LINE())
{
    cuda_emulator_barrier(0, line);
}

CUDA_EMULATOR_BUILTIN int __syncthreads_or(int vote, int line = __builtin_LINE())
{
    return cuda_emulator_barrier(vote, line) != 0;
}

CUDA_EMULATOR_BUILTIN int __syncthreads_count(int vote, int line = __builtin_LINE())
{
    return cuda_emulator_barrier(vote, line);
}

CUDA_EMULATOR_BUILTIN void __nanosleep(unsigned)
{
    cuda_emulator_sleep();
}

CUDA_EMULATOR_BUILTIN void __threadfence()
{
    cuda_emulator_fence();
}

CUDA_EMULATOR_BUILTIN void __syncwarp(unsigned mask = ~0u)
{
    cuda_emulator_warp(CUDA_EMULATOR_SYNC, mask, 0, 0, warpSize);
}

CUDA_EMULATOR_BUILTIN unsigned __ballot_sync(unsigned mask, int vote)
{
    return (unsigned)cuda_emulator_warp(CUDA_EMULATOR_BALLOT, mask, vote != 0, 0, warpSize);
}

CUDA_EMULATOR_BUILTIN int __any_sync(unsigned mask, int vote)
{
    return __ballot_sync(mask, vote) != 0;
}

CUDA_EMULATOR_BUILTIN int __all_sync(unsigned mask, int vote)
{
    return __ballot_sync(mask, !vote) == 0;
}

/* The unary plus promotes narrow integers, as CUDA's overloads do, and refuses a struct. */
#define CUDA_EMULATOR_SHUFFLE(name, kind)                                                                 \
    template <class T> static inline auto name(unsigned mask, T value, int operand, int width = warpSize) \
    {                                                                                                     \
        union {                                                                                           \
            uint64_t bits;                                                                                \
            decltype(+value * 1) number;                                                                  \
        } both = {0};                                                                                     \
        both.number = value;                                                                              \
        both.bits = cuda_emulator_warp(kind, mask, both.bits, operand, width);                            \
        return both.number;                                                                               \
    }
CUDA_EMULATOR_SHUFFLE(__shfl_sync, CUDA_EMULATOR_INDEX)
CUDA_EMULATOR_SHUFFLE(__shfl_xor_sync, CUDA_EMULATOR_XOR)
CUDA_EMULATOR_SHUFFLE(__shfl_up_sync, CUDA_EMULATOR_UP)
CUDA_EMULATOR_SHUFFLE(__shfl_down_sync, CUDA_EMULATOR_DOWN)

CUDA_EMULATOR_BUILTIN int __ffs(int bits)
{
    return __builtin_ffs(bits);
}

CUDA_EMULATOR_BUILTIN int __popc(unsigned bits)
{
    return __builtin_popcount(bits);
}

CUDA_EMULATOR_BUILTIN int __clz(int bits)
{
    return bits ? __builtin_clz((unsigned)bits) : 32;
}

CUDA_EMULATOR_BUILTIN unsigned __umulhi(unsigned a, unsigned b)
{
    return (unsigned)((uint64_t)a * b >> 32);
}

CUDA_EMULATOR_BUILTIN unsigned long long __umul64hi(unsigned long long a, unsigned long long b)
{
    return (unsigned long long)(__extension__(unsigned __int128) a * b >> 64);
}

template <class T> CUDA_EMULATOR_BUILTIN T __ldg(const T *from)
{
    return *from;
}

#define CUDA_EMULATOR_DEFINE(T, name, parameters, result) \
    CUDA_EMULATOR_BUILTIN T name parameters               \
    {                                                     \
        return result;                                    \
    }
#define CUDA_EMULATOR_MIN_MAX(T)                            \
    CUDA_EMULATOR_DEFINE(T, min, (T a, T b), a < b ? a : b) \
    CUDA_EMULATOR_DEFINE(T, max, (T a, T b), a > b ? a : b)
CUDA_EMULATOR_MIN_MAX(int)
CUDA_EMULATOR_MIN_MAX(unsigned)
CUDA_EMULATOR_MIN_MAX(long)
CUDA_EMULATOR_MIN_MAX(unsigned long)
CUDA_EMULATOR_MIN_MAX(long long)
CUDA_EMULATOR_MIN_MAX(unsigned long long)
CUDA_EMULATOR_DEFINE(float, min, (float a, float b), fminf(a, b))
CUDA_EMULATOR_DEFINE(float, max, (float a, float b), fmaxf(a, b))
CUDA_EMULATOR_DEFINE(double, min, (double a, double b), fmin(a, b))
CUDA_EMULATOR_DEFINE(double, max, (double a, double b), fmax(a, b))
CUDA_EMULATOR_DEFINE(float, rsqrtf, (float a), 1 / sqrtf(a))
CUDA_EMULATOR_DEFINE(double, rsqrt, (double a), 1 / sqrt(a))
CUDA_EMULATOR_DEFINE(int, __float_as_int, (float a), __builtin_bit_cast(int, a))
CUDA_EMULATOR_DEFINE(unsigned, __float_as_uint, (float a), __builtin_bit_cast(unsigned, a))
CUDA_EMULATOR_DEFINE(float, __int_as_float, (int a), __builtin_bit_cast(float, a))
CUDA_EMULATOR_DEFINE(float, __uint_as_float, (unsigned a), __builtin_bit_cast(float, a))

/* Integers alone, and only the types that CUDA has: a floating-point atomic would make results depend on timing. */
#define CUDA_EMULATOR_ATOMIC(T, name, parameters, result)                          \
    static inline __attribute__((unused, no_sanitize("thread"))) T name parameters \
    {                                                                              \
        cuda_emulator_atomic(at, sizeof(T));                                       \
        T old = *at;                                                               \
        *at = result;                                                              \
        return old;                                                                \
    }
#define CUDA_EMULATOR_ORDER_ATOMICS(T)                                               \
    CUDA_EMULATOR_ATOMIC(T, atomicMin, (T * at, T value), old < value ? old : value) \
    CUDA_EMULATOR_ATOMIC(T, atomicMax, (T * at, T value), old > value ? old : value)
#define CUDA_EMULATOR_ATOMICS(T)                                                                \
    CUDA_EMULATOR_ORDER_ATOMICS(T)                                                              \
    CUDA_EMULATOR_ATOMIC(T, atomicAdd, (T * at, T value), (T)((unsigned long long)old + value)) \
    CUDA_EMULATOR_ATOMIC(T, atomicOr, (T * at, T value), old | value)                           \
    CUDA_EMULATOR_ATOMIC(T, atomicExch, (T * at, T value), value)                               \
    CUDA_EMULATOR_ATOMIC(T, atomicCAS, (T * at, T expected, T value), old == expected ? value : old)
CUDA_EMULATOR_ATOMICS(int)
CUDA_EMULATOR_ATOMICS(unsigned)
CUDA_EMULATOR_ATOMICS(unsigned long long)
CUDA_EMULATOR_ORDER_ATOMICS(long long)

#endif
