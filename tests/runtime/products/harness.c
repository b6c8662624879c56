#include "tests/runtime/products/harness.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sets.h"

#if defined(__has_include) && __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(data, bytes) ((void)0)
#endif

enum { GUARD = 256, DIRT = 0xff }; /* NaN in both types, so a stray read spoils the result */

#define SET(name, bits)                                         \
    gradc_product_function gradc_##name##_product;              \
    gradc_product_packer gradc_##name##_product_pack;           \
    gradc_conv_function gradc_##name##_conv;                    \
    gradc_conv_packer gradc_##name##_conv_pack;                 \
    static const KernelSet name = {#name,                       \
                                   (bits) / 8,                  \
                                   gradc_##name##_product,      \
                                   gradc_##name##_product_pack, \
                                   gradc_##name##_conv,         \
                                   gradc_##name##_conv_pack};
#define SETS(isa) SET(isa##_f32, 32) SET(isa##_f64, 64)

/* meson.build lists one of each width. */
#define BOTH(isa) &isa##_f32, &isa##_f64,
KERNEL_SETS(SETS)

const KernelSet *const *targets(void)
{
    static const KernelSet *const all[] = {KERNEL_SETS(BOTH) NULL};
    return all;
}

int64_t pick(int64_t least, int64_t most)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return least + (int64_t)(state >> 33) % (most - least + 1);
}

bool one_in(int64_t count)
{
    return pick(1, count) == 1;
}

void *guarded_new(int64_t bytes)
{
    size_t room = (size_t)gradc_round_up(bytes + 2 * GUARD, GRADC_ALIGN);
    char *all = aligned_alloc(GRADC_ALIGN, room);
    cr_assert_not_null(all);
    memset(all, DIRT, room);
    ASAN_POISON_MEMORY_REGION(all, GUARD);
    ASAN_POISON_MEMORY_REGION(all + GUARD + bytes, GUARD);
    return all + GUARD;
}

void guarded_free(void *data, int64_t bytes)
{
    unsigned char *all = (unsigned char *)data - GUARD;
    ASAN_UNPOISON_MEMORY_REGION(all, (size_t)bytes + 2 * GUARD);
    bool intact = true;
    for (int i = 0; i < GUARD; i++)
        intact = intact && all[i] == DIRT && all[GUARD + bytes + i] == DIRT;
    cr_assert(intact, "wrote outside %ld bytes", (long)bytes);
    free(all);
}

Tensor tensor_new(int element, int rank, const int64_t *sizes, const int64_t *strides)
{
    Tensor tensor = {element, 1, 0, NULL};
    for (int i = 0; i < rank; i++) {
        int64_t reach = gradc_max(sizes[i] - 1, 0) * strides[i];
        tensor.count += llabs(reach);
        tensor.origin -= gradc_min(reach, 0);
    }
    tensor.data = guarded_new(tensor.count * element);
    for (int64_t i = 0; i < tensor.count; i++)
        tensor_set(tensor, i - tensor.origin, (double)pick(-1000000, 1000000) / 1000003);
    return tensor;
}

Tensor tensor_copy(Tensor from)
{
    Tensor copy = from;
    copy.data = memcpy(guarded_new(from.count * from.element), from.data, (size_t)(from.count * from.element));
    return copy;
}

Tensor tensor_rounded(Tensor tensor)
{
    for (int64_t at = -tensor.origin; at < tensor.count - tensor.origin; at++)
        tensor_set(tensor, at, gradc_round_bf16((float)tensor_get(tensor, at)));
    return tensor;
}

void tensor_free(Tensor tensor)
{
    guarded_free(tensor.data, tensor.count * tensor.element);
}

void *tensor_origin(Tensor tensor)
{
    return tensor.data + tensor.origin * tensor.element;
}

double tensor_get(Tensor tensor, int64_t at)
{
    return tensor.element == 4 ? ((float *)tensor.data)[tensor.origin + at]
                               : ((double *)tensor.data)[tensor.origin + at];
}

void tensor_set(Tensor tensor, int64_t at, double value)
{
    if (tensor.element == 4)
        ((float *)tensor.data)[tensor.origin + at] = (float)value;
    else
        ((double *)tensor.data)[tensor.origin + at] = value;
}

void lay_out(int rank, const int64_t *sizes, const int *order, bool gaps, int64_t *strides)
{
    int64_t stride = 1;
    for (int i = rank - 1; i >= 0; i--) {
        strides[order[i]] = stride;
        stride = stride * gradc_max(sizes[order[i]], 1) + (gaps && one_in(2) ? pick(1, 5) : 0);
    }
}

void shuffle(int count, int *order)
{
    for (int i = count - 1; i > 0; i--) {
        int j = (int)pick(0, i), held = order[i];
        order[i] = order[j];
        order[j] = held;
    }
}

Expected expected_new(Tensor before)
{
    return (Expected){before, calloc((size_t)before.count, sizeof(double)), calloc((size_t)before.count, sizeof(bool))};
}

void expected_add(Expected *expected, int64_t at, double term)
{
    expected->sums[expected->before.origin + at] += term;
    expected->written[expected->before.origin + at] = true;
}

void expected_free(Expected expected)
{
    tensor_free(expected.before);
    free(expected.sums);
    free(expected.written);
}

double error_of(const Expected *expected, Tensor result, bool add)
{
    double error = 0, largest = 1;
    for (int64_t i = 0; i < result.count; i++) {
        double before = tensor_get(expected->before, i - result.origin), after = tensor_get(result, i - result.origin);
        if (isnan(after) || (!expected->written[i] && after != before))
            return INFINITY;
        if (expected->written[i])
            error = fmax(error, fabs(after - expected->sums[i] - (add ? before : 0)));
        largest = fmax(largest, fabs(expected->sums[i]));
    }
    return error / largest;
}

Tensor output_for(const Expected *expected, bool add)
{
    Tensor output = tensor_copy(expected->before);
    for (int64_t i = 0; i < output.count && !add; i++)
        if (expected->written[i])
            tensor_set(output, i - output.origin, NAN);
    return output;
}

gradc_pool *test_pool(void)
{
    static _Alignas(GRADC_ALIGN) char memory[GRADC_POOL_BYTES(3)];
    static gradc_pool *pool;
    if (!pool)
        pool = gradc_pool_start(memory, 3);
    cr_assert_not_null(pool);
    return pool;
}

struct Witness {
    gradc_epilogue epilogue;
    Tensor result, seen;
    int *visits;
};

static void witness_task(const void *context, int64_t first, int64_t last, int thread)
{
    const Witness *w = context;
    (void)thread;
    for (int64_t at = first; at < last; at++) {
        memcpy(w->seen.data + at * w->seen.element, w->result.data + at * w->seen.element, (size_t)w->seen.element);
        w->visits[at]++;
    }
}

Witness *witness_new(const Expected *expected, Tensor result)
{
    if (result.origin || memchr(expected->written, false, (size_t)result.count))
        return NULL;
    Witness *w = malloc(sizeof *w);
    cr_assert(w);
    w->result = result;
    w->seen = tensor_copy(result);
    w->visits = calloc((size_t)result.count + 1, sizeof *w->visits);
    gradc_prepare_epilogue(&w->epilogue, witness_task, w, (gradc_epilogue_shape){result.count, 1, 1, result.count});
    /* Bands far shorter than the runtime's own, as these results are small. */
    w->epilogue.band_elements = w->epilogue.band_units = result.count / pick(1, GRADC_MOST_BANDS - 1) + 1;
    w->epilogue.bands = gradc_max(gradc_ceil_div(result.count, w->epilogue.band_elements), 1);
    return w;
}

gradc_epilogue *witness_epilogue(Witness *w)
{
    return w ? &w->epilogue : NULL;
}

void witness_check(Witness *w)
{
    if (!w)
        return;
    int64_t odd = 0;
    for (int64_t at = 0; at < w->result.count; at++)
        odd += w->visits[at] != 1;
    cr_assert_eq(odd, 0, "an epilogue did not visit each element once");
    cr_assert(!memcmp(w->seen.data, w->result.data, (size_t)(w->result.count * w->result.element)),
              "an epilogue ran before its elements were final");
    tensor_free(w->seen);
    free(w->visits);
    free(w);
}
