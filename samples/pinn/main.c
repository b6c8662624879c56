/* Trains a network on Burgers' equation alone, and holds it against the exact solution. */
#include "pinn.h"

#include <math.h>

#include "sample.h"

enum { STEPS = 10000, PLACES = 101, TIMES = 10, COUNT = PLACES * TIMES };
static const double PI = 3.14159265358979323846, VISCOSITY = 0.05, FIRST_LR = 1e-2, MOST_ERROR = 0.01;

static void check(pinn_model *model, gradc_status status)
{
    if (status != GRADC_OK)
        fail("pinn: %s", pinn_error(model));
}

/* Cole and Hopf's transform makes it a ratio of two integrals against the heat kernel. */
static double exact(double x, double t)
{
    enum { NODES = 1000 };
    double top = 0, bottom = 0;
    for (int k = -NODES; k <= NODES; k++) {
        const double z = 8.0 * k / NODES, angle = PI * (x - z * sqrt(4 * VISCOSITY * t));
        const double weight = exp(-z * z - cos(angle) / (2 * PI * VISCOSITY));
        top -= weight * sin(angle);
        bottom += weight;
    }
    return top / bottom;
}

static void train(pinn_model *model)
{
    for (int step = 1; step <= STEPS; step++) {
        float loss;
        pinn_set_lr(model, FIRST_LR * (1 + cos(PI * step / STEPS)) / 2);
        check(model, pinn_step(model, &(pinn_inputs){.N = 1}, &(pinn_outputs){.loss = &loss}));
        if (step == 1 || step % 2000 == 0)
            report("step %5d: mean squared residual %.2e", step, loss);
    }
}

int main(void)
{
    static float x[COUNT], t[COUNT], u[COUNT];
    pinn_model *model;
    const gradc_status status = pinn_create(&model, NULL);
    if (status != GRADC_OK)
        fail("pinn: %s", pinn_create_error(status));
    train(model);

    for (int k = 0; k < COUNT; k++) {
        const int place = k % PLACES, time = k / PLACES + 1;
        x[k] = 2 * (float)place / (PLACES - 1) - 1;
        t[k] = (float)time / TIMES;
    }
    check(model, pinn_forward(model, &(pinn_inputs){.N = COUNT, .x = x, .t = t}, &(pinn_outputs){.solution = u}));
    pinn_destroy(model);

    double worst = 0;
    for (int k = 0; k < COUNT; k++)
        worst = fmax(worst, fabs(u[k] - exact(x[k], t[k])));
    report("largest error at %d points: %.4f", COUNT, worst);
    if (!(worst < MOST_ERROR))
        fail("pinn: the model did not learn");
    return 0;
}
