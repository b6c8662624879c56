/* The functions that are written in C. All else that is built in is written in GDL, in std/. */
#ifndef FRONTEND_PRIMITIVES_PRIMITIVES_H
#define FRONTEND_PRIMITIVES_PRIMITIVES_H

#include "frontend/elaborate/elaborator.h"

enum { MOST_PRIMITIVE_PARAMETERS = 7 };

typedef struct {
    Op op;
    Value at[MOST_PRIMITIVE_PARAMETERS]; /* by parameter; none for one that is left out */
    CallArguments more;
} Operands;

typedef Value PrimitiveBody(Elaborator *e, const Operands *in);

struct Primitive {
    const char *name;
    const char *parameters[MOST_PRIMITIVE_PARAMETERS];
    int required;
    PrimitiveBody *run;
    Op op; /* where several share a body */
    bool takes_more;
};

/* Ends with a NULL name. */
extern const Primitive primitives[];

/* elementwise.c */
PrimitiveBody run_floating, run_type_keeping, run_extreme, run_mulz, run_where, run_cast, run_detach;
/* reductions.c */
PrimitiveBody run_reduction, run_peak, run_cumsum, run_axes;
/* shapes.c */
PrimitiveBody run_reshape, run_broadcast, run_permute, run_concat, run_stack, run_gather, run_scatter_add, run_view,
    run_pad, run_unrepeated, run_checked;
/* making.c */
PrimitiveBody run_tensor, run_as_tensor, run_index, run_at, run_rand, run_initial_shape, run_len, run_range;
/* products.c */
PrimitiveBody run_einsum, run_conv;
/* derivatives.c */
PrimitiveBody run_grad, run_vjp, run_jvp, run_jacobian, run_hessian;
/* blocks.c */
PrimitiveBody run_blocks, run_require;
/* checks.c */
PrimitiveBody run_kind, run_type, run_check, run_same, run_at_most, run_adopt;

#endif
