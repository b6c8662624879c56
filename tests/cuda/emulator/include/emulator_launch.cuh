/* The typed cudaLaunchKernel, which tells the emulator how to copy a kernel's arguments and how to call it. */
#ifndef CUDA_EMULATOR_LAUNCH_CUH
#define CUDA_EMULATOR_LAUNCH_CUH

namespace cuda_emulator
{
template <int... I> struct indices {
};
template <int N, int... I> struct count_to : count_to<N - 1, N - 1, I...> {
};
template <int... I> struct count_to<0, I...> {
    using type = indices<I...>;
};

template <class T> inline constexpr bool is_pointer = false;
template <class T> inline constexpr bool is_pointer<T *> = true;

template <class Indices, class... P> struct typed;
template <int... I, class... P> struct typed<indices<I...>, P...> {
    __attribute__((no_sanitize("thread", "undefined"))) static void call(void (*kernel)(), void **arguments)
    {
        (void)arguments;
        reinterpret_cast<void (*)(P...)>(kernel)(*static_cast<P *>(arguments[I])...);
    }
    static constexpr cuda_emulator_signature::cuda_emulator_parameter parameters[] = {
        {sizeof(P), alignof(P), is_pointer<P>}..., {0, 0, 0}};
    static constexpr cuda_emulator_signature signature = {call, sizeof...(P), parameters};
};

template <class... P>
static __forceinline__ cudaError_t launch(void (*kernel)(P...), dim3 grid, dim3 block, void **arguments, size_t shared,
                                          cudaStream_t stream, bool cooperative)
{
    using typed = cuda_emulator::typed<typename count_to<sizeof...(P)>::type, P...>;
    return cuda_emulator_launch(reinterpret_cast<void (*)()>(kernel), &typed::signature, grid, block, arguments, shared,
                                stream, cooperative);
}
} // namespace cuda_emulator

/* CUDA 12.2 takes a pointer to const, from which no function's type can be deduced. */
#if CUDART_VERSION < 13000
#define CUDA_EMULATOR_KERNEL const T
#else
#define CUDA_EMULATOR_KERNEL T
#endif

template <class T>
static __forceinline__ cudaError_t cudaLaunchKernel(CUDA_EMULATOR_KERNEL *kernel, dim3 grid, dim3 block,
                                                    void **arguments, size_t shared = 0, cudaStream_t stream = 0)
{
    return cuda_emulator::launch(kernel, grid, block, arguments, shared, stream, false);
}

template <class T>
static __forceinline__ cudaError_t cudaLaunchCooperativeKernel(CUDA_EMULATOR_KERNEL *kernel, dim3 grid, dim3 block,
                                                               void **arguments, size_t shared = 0,
                                                               cudaStream_t stream = 0)
{
    return cuda_emulator::launch(kernel, grid, block, arguments, shared, stream, true);
}

#endif
