/* Holds borrowed.gdl, built as `lent` with --borrow --training, against the plain build `own`. With ON_DEVICE, the
 * caller's tensors are on the GPU. It prints each line that fails. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lent.h"
#include "own.h"

#ifdef ON_DEVICE
#include <cuda_runtime.h>

static void *take(size_t bytes)
{
    void *made = NULL;
    return cudaMalloc(&made, bytes) ? NULL : made;
}

static void give_back(void *at)
{
    cudaFree(at);
}

static void copy(void *to, const void *from, size_t bytes)
{
    cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
    cudaDeviceSynchronize();
}
#else
#define take malloc
#define give_back free
#define copy memcpy
#endif

#define EXPECT(truth) (void)((truth) || printf("line %d\n", __LINE__))

enum { MOST_TENSORS = 64, MOST_ELEMENTS = 64 };

static own_model *own;
static lent_model *lent;
static const gradc_tensor_info *tensors;
static size_t count;
static void *values[MOST_TENSORS], *gradients[MOST_TENSORS];
static double ours[MOST_ELEMENTS], theirs[MOST_ELEMENTS];

static size_t bytes_of(size_t t)
{
    size_t bytes = sizeof(double);
    for (int k = 0; k < tensors[t].rank; k++)
        bytes *= (size_t)tensors[t].shape[k];
    return bytes;
}

/* To new memory, in the order opposite to the model's. Each gradient starts as a copy of its parameter. */
static void move_tensors(void)
{
    for (size_t t = count; t-- > 0;) {
        void *value = take(bytes_of(t));
        EXPECT(!own_get(own, tensors[t].name, theirs, bytes_of(t)));
        copy(value, theirs, bytes_of(t));
        give_back(values[t]);
        values[t] = value;
        if (tensors[t].role == GRADC_PARAMETER && !gradients[t])
            copy(gradients[t] = take(bytes_of(t)), theirs, bytes_of(t));
    }
}

static int is_near(const void *at, size_t bytes)
{
    int near = 1;
    copy(ours, at, bytes);
    for (size_t k = 0; k < bytes / sizeof *ours; k++)
        near &= fabs(ours[k] - theirs[k]) <= 1e-8 * (1 + fabs(theirs[k]));
    return near;
}

static void compare(void)
{
    for (size_t t = 0; t < count; t++) {
        EXPECT(!own_get(own, tensors[t].name, theirs, bytes_of(t)) && is_near(values[t], bytes_of(t)));
        EXPECT(tensors[t].type != GRADC_I64 || !memcmp(ours, theirs, bytes_of(t)));
        EXPECT(!gradients[t] ||
               (!own_get_grad(own, tensors[t].name, theirs, bytes_of(t)) && is_near(gradients[t], bytes_of(t))));
    }
}

int main(void)
{
    double x[144], memory[16], y = 0, again = 0;
    for (int k = 0; k < 144; k++)
        x[k] = memory[k % 16] = sin(k * k) / 8;
    const own_inputs own_in = {x, memory};
    const lent_inputs in = {x, memory};
    if (own_create(&own, NULL) || lent_create(&lent, NULL))
        return 1;
    tensors = lent_tensors(&count);
    EXPECT(lent_forward(lent, &in, NULL) == GRADC_NULL_INPUT && lent_load(lent, "none") == GRADC_NULL_INPUT);
    EXPECT(lent_lend(lent, values, NULL) == GRADC_NULL_INPUT && strstr(lent_error(lent), "blocks.0.mix.weight"));
    move_tensors();
    EXPECT(!lent_lend(lent, values, NULL) && lent_grad(lent, &in, NULL) == GRADC_NULL_INPUT);
    EXPECT(!lent_lend(lent, values, gradients));

    /* By the third turn a GPU has a graph for these tensors, and must not replay it for others. */
    for (int turn = 0; turn < 5; turn++) {
        if (turn == 4)
            move_tensors();
        EXPECT(!(turn ? own_accumulate : own_grad)(own, &own_in, NULL));
        EXPECT(!(turn ? lent_accumulate : lent_grad)(lent, &in, NULL));
        compare();
    }

    lent_set_draw(lent, 7);
    EXPECT(!lent_forward(lent, &in, &(lent_outputs){.y = &y}) && !lent_grad(lent, &in, &(lent_outputs){.y = &again}));
    EXPECT(fabs(y - again) < 1e-9 * y);
    lent_set_draw(lent, 8);
    EXPECT(!lent_forward(lent, &in, &(lent_outputs){.y = &again}) && fabs(y - again) > 1e-4 * y);

    int64_t calls = 0;
    EXPECT(!lent_reset_state(lent, "calls") && !lent_get(lent, "calls", &calls, sizeof calls) && calls == 5);
    EXPECT(!own_save(own, "own.safetensors") && !lent_load(lent, "own.safetensors"));
    EXPECT(!own_get(own, tensors[4].name, theirs, bytes_of(4)) && is_near(values[4], bytes_of(4)));
    own_destroy(own);
    lent_destroy(lent);
    for (size_t t = 0; t < count; t++) {
        give_back(values[t]);
        give_back(gradients[t]);
    }
    return 0;
}
