/* The build's own arithmetic, for any code that follows. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#pragma GCC pop_options
#elif defined(__clang__)
#pragma STDC FP_CONTRACT DEFAULT
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpragmas"
#pragma float_control(pop)
#pragma clang diagnostic pop
#elif !defined(_MSC_VER)
#pragma STDC FP_CONTRACT DEFAULT
#elif defined(_M_FP_CONTRACT) || (_MSC_VER < 1930 && defined(_M_FP_PRECISE))
#pragma fp_contract(on)
#endif

#if defined(__NVCC__) && defined(__CUDA_ARCH__)
#undef expf
#undef logf
#undef sinf
#undef cosf
#undef tanhf
#undef powf
#endif

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif
