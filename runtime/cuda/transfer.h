/* Copies between the host and the device, on a second stream, beside the kernels. */
#ifndef GRADC_CUDA_TRANSFER_H
#define GRADC_CUDA_TRANSFER_H

#include "runtime/cuda/gpu.h"

/* Starts to copy `rows` runs of `width` bytes, once the work so far is done. With `ahead`, it waits only for the work
 * before the last gradc_await. */
GRADC_FN void gradc_transfer(gradc_gpu *gpu, int ticket, bool ahead, void *to, int64_t to_pitch, const void *from,
                             int64_t from_pitch, int64_t width, int64_t rows);

/* Later work waits for the last transfer with this ticket, and later transfers for the work so far. */
GRADC_FN void gradc_await(gradc_gpu *gpu, int ticket);

/* Later work waits for every transfer. A capture cannot end without this. */
GRADC_FN void gradc_await_all(gradc_gpu *gpu);

/* Waits for the work so far, and gives a value that it left on the device; or 0 after a failure. */
GRADC_FN int64_t gradc_read_back(gradc_gpu *gpu, const int64_t *from);

#endif
