/* What follows needs IEEE arithmetic, whatever the build's flags: it tests for NaN, and counts on a value that is
 * computed twice being rounded alike. The end of the file gives the build's own settings back. */
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675 /* a pragma that only the host's compiler knows */
#ifndef __GNUC__
#pragma nv_diag_suppress 177 /* an unused function, which MSVC has no attribute for */
#endif
#endif

#if defined(_M_FP_FAST)
#error "fast-math would change this model's results: add /fp:precise for this file"
#elif defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC diagnostic push
#pragma GCC optimize("no-fast-math", "fp-contract=off", "no-single-precision-constant")
#elif defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "fast-math would change this model's results: add -fno-fast-math for this file"
#elif defined(__clang__)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpragmas" /* some processors have no float_control */
#pragma float_control(push)
#pragma clang diagnostic pop
#pragma STDC FP_CONTRACT OFF
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#else
#pragma STDC FP_CONTRACT OFF
#endif

#ifndef GRADC_ARITHMETIC_CHECKED
#define GRADC_ARITHMETIC_CHECKED

/* No macro tells of the other parts of Clang's -ffast-math. Each of them makes one of these a constant. */
#if defined(__clang__) && !defined(__CUDACC__)
#if __has_attribute(error)
__attribute__((error("fast-math would change this model's results: add -fno-fast-math for this file"))) void
gradc_refuse_fast_math(void);

static __attribute__((used)) void gradc_check_arithmetic(float x)
{
    if (__builtin_constant_p(__builtin_isnan(x)) || __builtin_constant_p(__builtin_isinf(x)) ||
        __builtin_constant_p(x + 1 - x))
        gradc_refuse_fast_math();
}
#endif
#endif

/* Nor does one tell of nvcc's --use_fast_math. The assembler, which takes no string, quotes this one as it stops. */
#ifdef __NVCC__
extern "C" __device__ int __nvvm_reflect(const char *setting);

[[maybe_unused]] static __global__ void gradc_check_arithmetic()
{
    if (__nvvm_reflect("__CUDA_FTZ") || !__nvvm_reflect("__CUDA_PREC_DIV") || !__nvvm_reflect("__CUDA_PREC_SQRT"))
        asm volatile("\"fast-math would change the results of this model: "
                     "add --ftz=false --prec-div=true --prec-sqrt=true for this file\"");
}
#endif

#endif

/* No flag keeps it from swapping these for rough ones, so they go by their names in libdevice. */
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
#include <math.h>
extern "C" __device__ float __nv_expf(float), __nv_logf(float), __nv_sinf(float), __nv_cosf(float), __nv_tanhf(float),
    __nv_powf(float, float);
#define expf __nv_expf
#define logf __nv_logf
#define sinf __nv_sinf
#define cosf __nv_cosf
#define tanhf __nv_tanhf
#define powf __nv_powf
#endif
