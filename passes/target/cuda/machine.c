#include "passes/target/cuda/machine.h"

#include "ir/plan/grid.h"
#include "passes/target/cuda/resident.h"
#include "passes/target/cuda/seconds.h"
#include "passes/target/machine.h"
#include "runtime/cuda/frame.h"

static double reduction_parts(const Block *block, const Kernel *kernel)
{
    (void)block;
    return (double)grid_parts(kernel);
}

static int64_t control_bytes(int scalars, int threads)
{
    (void)threads;
    return (int64_t)GRADC_GPU_CONTROL_BYTES(scalars);
}

/* No cache is counted on between launches. cuBLAS does best with scratch of a whole power of two, and some slack. */
// clang-format off
#define GPU(flops) { \
    .flops_per_second = (flops), \
    .wide_flops_per_second = GPU_FLOPS_PER_SECOND, \
    .ops_per_second = GPU_OPS_PER_SECOND, \
    .op_bytes = 4, \
    .launch_seconds = GPU_LAUNCH_SECONDS, \
    .bytes_per_second = GPU_BYTES_PER_SECOND, \
    .offload = {GPU_LINK_BYTES_PER_SECOND, 2 * GPU_LAUNCH_SECONDS, .await_seconds = GPU_LAUNCH_SECONDS}, \
    .device = true, \
    .resident_blocks = GPU_RESIDENT_BLOCKS, \
    .scratch_slack = 0.125, \
    .block_seconds = gpu_block_seconds, \
    .step_seconds = gpu_step_seconds, \
    .reduction_parts = reduction_parts, \
    .product_method = choose_cuda_product_method, \
    .resident_method = choose_resident_method, \
    .fuse_product = fuse_cuda_product, \
    .conv_method = choose_cuda_conv_method, \
    .control_bytes = control_bytes, \
}
// clang-format on

const Machine cuda_machine = GPU(GPU_FLOPS_PER_SECOND), cuda_tf32_machine = GPU(GPU_TF32_FLOPS_PER_SECOND);
