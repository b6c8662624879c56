/* Fits a Gaussian process to noisy values of a function that ignores two of its four features. */
#include "gp.h"

#include <math.h>
#include <stdlib.h>

#include "random.h"
#include "sample.h"

enum { D = GP_DIM_D, SEEN = 1000, HELD_OUT = 500, STEPS = 100 };
static const double NOISE = 0.1;

typedef struct {
    double x[SEEN + HELD_OUT][D], y[SEEN + HELD_OUT];
} Observations;

static void check(gp_model *model, gradc_status status)
{
    if (status != GRADC_OK)
        fail("gp: %s", gp_error(model));
}

/* A sum of twelve uniform values is close to normal. */
static double noise(Random *random)
{
    double sum = 0;
    for (int k = 0; k < 12; k++)
        sum += random_between(random, -0.5f, 0.5f);
    return NOISE * sum;
}

static void observe(Observations *data)
{
    Random random = {1};
    for (int row = 0; row < SEEN + HELD_OUT; row++) {
        double *x = data->x[row];
        for (int k = 0; k < D; k++)
            x[k] = random_between(&random, -2, 2);
        data->y[row] = sin(3 * x[0]) + x[0] * cos(x[1]) + noise(&random);
    }
}

static void fit(gp_model *model, const gp_inputs *in)
{
    for (int step = 1; step <= STEPS; step++) {
        double loss;
        check(model, gp_step(model, in, &(gp_outputs){.loss = &loss}));
        if (step == 1 || step % 20 == 0)
            report("step %3d: negative log evidence %.4f an observation", step, loss);
    }
    double length[D], log_noise;
    check(model, gp_get(model, "log_length", length, sizeof length));
    check(model, gp_get(model, "log_noise", &log_noise, sizeof log_noise));
    report("lengths %.2f %.2f %.2f %.2f; noise %.3f, which is truly %.3f", exp(length[0]), exp(length[1]),
           exp(length[2]), exp(length[3]), exp(log_noise), NOISE);
}

int main(void)
{
    static Observations data;
    static double expected[HELD_OUT], spread[HELD_OUT];
    gp_model *model;
    const gradc_status status = gp_create(&model, NULL);
    if (status != GRADC_OK)
        fail("gp: %s", gp_create_error(status));
    observe(&data);

    const gp_inputs in = {.N = SEEN, .M = HELD_OUT, .x = (const double *)data.x, .y = data.y, .at = data.x[SEEN]};
    fit(model, &in);
    check(model, gp_forward(model, &in, &(gp_outputs){.expected = expected, .spread = spread}));
    gp_destroy(model);

    double squares = 0, covered = 0;
    for (int row = 0; row < HELD_OUT; row++) {
        const double error = expected[row] - data.y[SEEN + row];
        squares += error * error / HELD_OUT;
        covered += (fabs(error) < 1.96 * spread[row]) / (double)HELD_OUT;
    }
    report("held out: error %.3f, and %.1f%% lie within their 95%% intervals", sqrt(squares), 100 * covered);
    if (!(sqrt(squares) < 1.2 * NOISE && fabs(covered - 0.95) < 0.03))
        fail("gp: the model did not learn");
    return 0;
}
