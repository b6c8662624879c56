#include "passes/target/cpu/machine.h"

#include <math.h>

#include "passes/target/cpu/seconds.h"
#include "passes/target/machine.h"
#include "runtime/cpu/backend.h"
#include "runtime/disk/backend.h"

static double reduction_parts(const Block *block, const Kernel *kernel)
{
    enum { ENOUGH_UNITS = 32, LEAST_WORK = 16384 };
    if (block->threads == 1)
        return 1;
    Axes inner = AXIS(kernel->rank - 1) & ~kernel->serial;
    double units = kernel_bound(kernel, ~kernel->serial & ~inner) * ceil(kernel_bound(kernel, inner) / COLUMN_CHUNK);
    return fmin(ENOUGH_UNITS, kernel_bound(kernel, ~0u) / LEAST_WORK) / fmax(units, 1);
}

static int64_t control_bytes(int scalars, int threads)
{
    return (int64_t)GRADC_CONTROL_BYTES(scalars, threads);
}

const Machine cpu_machine = {
    .flops_per_second = 85e9,
    .wide_flops_per_second = 42.5e9,
    .ops_per_second = 5e9,
    .op_bytes = VECTOR_BYTES,
    .launch_seconds = 3e-8,
    .caches = {{400e3, 60e9, .shared = false}, {1e6, 40e9, .shared = false}, {12e6, 25e9, .shared = true}},
    .bytes_per_second = MEMORY_BYTES_PER_SECOND,
    .offload = {2e9, .transfer_seconds = 2e-5, .row_seconds = 5e-6, .await_seconds = 5e-6, GRADC_DISK_CONTROL_BYTES},
    .threads = true,
    .packs = true,
    .decodes = true,
    .block_seconds = cpu_block_seconds,
    .step_seconds = cpu_step_seconds,
    .reduction_parts = reduction_parts,
    .product_method = choose_product_method,
    .conv_method = choose_conv_method,
    .conv_weight_order = conv_weight_order,
    .control_bytes = control_bytes,
};
