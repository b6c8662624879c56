#include "runtime/cpu/epilogue.h"

GRADC_FN void gradc_prepare_epilogue(gradc_epilogue *epilogue, gradc_task *kernel, const void *job,
                                     gradc_epilogue_shape shape)
{
    const int64_t stride = gradc_max(shape.stride, 1);
    const int64_t strides =
        gradc_ceil_div(gradc_max(gradc_ceil_div(shape.elements, GRADC_MOST_BANDS), GRADC_LEAST_BAND), stride);
    epilogue->kernel = kernel;
    epilogue->job = job;
    epilogue->shape = shape;
    epilogue->band_elements = strides * stride;
    epilogue->band_units = strides * shape.units_a_stride;
    epilogue->bands = gradc_max(gradc_ceil_div(shape.elements, epilogue->band_elements), 1);
}

GRADC_FN void gradc_start_epilogue(gradc_epilogue *epilogue, const void *result, int64_t element, int64_t row)
{
    if (!epilogue)
        return;
    epilogue->result = result;
    epilogue->element = element;
    epilogue->row = row;
    for (int64_t band = 0, left = epilogue->shape.elements; band < epilogue->bands; left -= epilogue->band_elements)
        gradc_atomic_publish(&epilogue->left[band++], gradc_max(gradc_min(left, epilogue->band_elements) * row, 1));
}

/* The last band has any units that read nothing, too. */
static GRADC_UNUSED void gradc_run_band(const gradc_epilogue *epilogue, int64_t band)
{
    const int64_t first = band * epilogue->band_units;
    epilogue->kernel(epilogue->job, first,
                     band + 1 < epilogue->bands ? first + epilogue->band_units : epilogue->shape.units, 0);
}

/* So many columns of each row, from element `first` to `last`. */
static GRADC_UNUSED void gradc_count_off(gradc_epilogue *epilogue, int64_t first, int64_t last, int64_t columns)
{
    for (int64_t band = first / epilogue->band_elements, end; first < last; band++, first = end) {
        end = gradc_min(last, (band + 1) * epilogue->band_elements);
        if (gradc_atomic_add(&epilogue->left[band], -(end - first) * columns) == (end - first) * columns)
            gradc_run_band(epilogue, band);
    }
}

GRADC_FN void gradc_report_rows(gradc_epilogue *epilogue, const char *at, const int64_t *offsets, int64_t count,
                                int64_t run, int64_t columns)
{
    if (!epilogue)
        return;
    const int64_t row = epilogue->row, row_bytes = row * epilogue->element;
    for (int64_t i = 0, next; i < count; i = next) {
        for (next = i + 1; next < count && offsets[next] == offsets[next - 1] + run * row_bytes;)
            next++;
        const int64_t first = (at + offsets[i] - epilogue->result) / row_bytes;
        gradc_count_off(epilogue, first * row, (first + (next - i) * run) * row, columns);
    }
}

static GRADC_UNUSED void gradc_leftovers_task(const void *context, int64_t first, int64_t last, int thread)
{
    gradc_epilogue *epilogue = (gradc_epilogue *)context;
    (void)thread;
    for (int64_t band = first; band < last; band++)
        if (gradc_atomic_peek(&epilogue->left[band]))
            gradc_run_band(epilogue, band);
}

GRADC_FN void gradc_finish_epilogue(gradc_epilogue *epilogue, gradc_pool *pool)
{
    for (int64_t band = 0; epilogue && band < epilogue->bands; band++) {
        if (gradc_atomic_peek(&epilogue->left[band])) {
            gradc_parallel(pool, GRADC_THREADS, gradc_leftovers_task, epilogue, epilogue->bands, 1);
            return;
        }
    }
}
