/* The doubles that the runtime and the programs hand each other, by position. The loss's means follow these, and then
 * the settings of each parameter that is updated. */
#ifndef GRADC_EXCHANGE_H
#define GRADC_EXCHANGE_H

#include "runtime/base.h"

enum {
    /* Each is a gradc_status. After any but GRADC_OK, the call changes no variable. */
    GRADC_LOSS_VERDICT,
    GRADC_STATES_VERDICT,
    GRADC_GRADIENTS_VERDICT,
    GRADC_VERDICTS,

    GRADC_CULPRIT = GRADC_VERDICTS, /* if not 0, 1 + the entry of `culprits` that made the loss not finite */
    GRADC_FACTOR,                   /* on the gradients: for clipping, or for a rank's share */
    GRADC_LR,
    GRADC_STEP_NUMBER, /* from 1 */
    GRADC_FIRST_MEAN
};

/* A term of the loss that is a mean over counted targets: its weight in the gradient, its value, and that count. */
enum { GRADC_MEAN_WEIGHT, GRADC_MEAN_VALUE, GRADC_MEAN_COUNT, GRADC_MEAN_SCALARS };
#define GRADC_MEAN_AT(k) (GRADC_FIRST_MEAN + GRADC_MEAN_SCALARS * (k))

/* A negative decay stands for the optimizer's own. */
enum { GRADC_LR_SCALE, GRADC_WEIGHT_DECAY, GRADC_SETTINGS };

/* The first that is not GRADC_OK, if any. */
GRADC_INLINE int gradc_verdict(const double *scalars)
{
    int k = 0;
    while (k < GRADC_VERDICTS - 1 && scalars[k] == 0)
        k++;
    return (int)scalars[k];
}

#endif
