/* A kernel that runs during the product or convolution before it, on each band of the result as that is finished, and
 * so still in cache. The kernel's units read the result in order, so a band is a run of units. Whichever thread writes
 * a band's last element runs it. What no algorithm has reported runs at the end, so the values never depend on this. */
#ifndef GRADC_EPILOGUE_H
#define GRADC_EPILOGUE_H

#include "runtime/cpu/atomics.h"
#include "runtime/cpu/pool.h"

enum { GRADC_MOST_BANDS = 512, GRADC_LEAST_BAND = 8192 /* elements */ };

/* The result is dense. Each `stride` of its elements are read by the next `units_a_stride` units. */
typedef struct {
    int64_t elements, stride, units_a_stride, units;
} gradc_epilogue_shape;

typedef struct {
    gradc_task *kernel;
    const void *job;
    gradc_epilogue_shape shape;
    int64_t bands, band_elements, band_units;
    const char *result;
    int64_t element, row;
    gradc_atomic left[GRADC_MOST_BANDS]; /* each element counts once for each column of its row */
} gradc_epilogue;

GRADC_FN void gradc_prepare_epilogue(gradc_epilogue *epilogue, gradc_task *kernel, const void *job,
                                     gradc_epilogue_shape shape);

/* The rest do nothing without an epilogue. A row is so many elements, which divides the result's. */
GRADC_FN void gradc_start_epilogue(gradc_epilogue *epilogue, const void *result, int64_t element, int64_t row);

/* Says that so many columns of some rows are final. Each row has an element at `at + offsets[i]`, and the `run - 1`
 * rows after it go with it. */
GRADC_FN void gradc_report_rows(gradc_epilogue *epilogue, const char *at, const int64_t *offsets, int64_t count,
                                int64_t run, int64_t columns);

GRADC_FN void gradc_finish_epilogue(gradc_epilogue *epilogue, gradc_pool *pool);

#endif
