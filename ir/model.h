/* A whole model, as the front end hands it to the passes. */
#ifndef IR_MODEL_H
#define IR_MODEL_H

#include "ir/patch.h"

typedef struct {
    const char *name;
    Size size; /* a symbol numbered by its place among the run-time dims, or a constant */
    bool run_time;
    const Origin *origin;
} Dim;

/* What an input is the direction of, in `hvp` and `jvp`: a parameter or a `grad input`. */
typedef struct {
    const char *name; /* NULL for any other input */
    ArgKind kind;
    int index;
} Direction;

/* An input or an output. */
typedef struct {
    const char *name;
    Type type;
    Shape shape;
    bool grad;
    bool loss; /* an output that some optimizer minimises, so that only a caller who wants a loss pays for it */
    const Origin *origin;
    const char *axis_names[MODEL_RANK]; /* for each axis of an input that is declared as just a name */
    Direction direction;
} Port;

typedef enum { ROLE_PARAMETER, ROLE_FROZEN, ROLE_STATE } Role;

typedef struct {
    const char *name; /* the full name */
    Role role;        /* a parameter that is not a float is frozen */
    Type type;
    Shape shape;
    Graph *initial; /* no arguments; RESULT_OUTPUT 0. Its random values have the model's `position` as their stream */
    const Origin *origin;
    gradc_encoding encoding; /* how it is stored. No graph sees that */
} Variable;

/* What each call checks of its run-time sizes. */
typedef struct {
    Size size;
    bool zero;           /* it must be 0; otherwise it must not be negative */
    const char *message; /* "the axes T // 2 and (T + 1) // 2 must match" */
    const Origin *origin;
} Requirement;

/* The model with `training` true or false. Its results are each RESULT_OUTPUT, the loss, and a RESULT_STATE for each
 * state that it changes. */
typedef struct {
    Graph *graph;
    VEC(Requirement) requirements;
    Map patches; /* see trace_patch */
} Trace;

/* The patch of a state that the node is the result of, or NULL. The graph means the same to those who do not ask. */
const Patch *trace_patch(const Trace *trace, const Node *node);
void trace_note_patch(Arena *arena, Trace *trace, const Node *after, Patch patch);

/* Replaces its graph by a copy, and keeps its patches. The rewrite must leave their results patches of the copies. */
void rewrite_trace(Builder *b, Trace *trace, Rewrite *rewrite, void *context);

/* The gradient by one argument, as one result. */
typedef struct {
    const Node *arg; /* of any graph: only its kind, index, type and shape count */
    ResultKind kind;
    int index;
    bool reached; /* otherwise it is zero */
} Derivative;

/* What differentiation is to add to a graph. */
typedef struct {
    int loss; /* among the outputs */
    VEC(Derivative) wanted;
    Type mixed; /* see Model */
} Derivatives;

/* The inputs of an UpdateRule. The last three are f64 scalars, and the step counts from 1. */
enum { RULE_PARAMETER, RULE_AVERAGE, RULE_GRADIENT, RULE_LR, RULE_WEIGHT_DECAY, RULE_STEP, RULE_INPUTS };

/* How an optimizer updates any parameter of one type and shape. A RESULT_OUTPUT is the new value of the input with its
 * number. ARG_VARIABLE and RESULT_STATE are of `states`. */
typedef struct {
    Graph *graph;
    VEC(Variable) states;
} UpdateRule;

typedef struct {
    const char *name;   /* empty for the one that `step` runs */
    const char *module; /* "adam" */
    const Origin *origin;
    double lr, weight_decay;
    double clip_norm; /* negative for none */
    bool averages;
    int loss;                 /* its place among the outputs */
    const UpdateRule **rules; /* for each variable; NULL if the optimizer is not over it */
} Optimizer;

typedef struct {
    Arena *arena;
    Sizes *sizes;
    VEC(Dim) dims;
    VEC(Port) inputs;
    VEC(Port) outputs; /* if `has_loss`, the last is the loss */
    bool has_loss;
    bool binds_loss; /* otherwise the loss is the sum of the optimizers' own */
    VEC(Variable) variables;
    Trace evaluation, training; /* without a loss, training.graph is NULL */
    /* If they were asked for. The loss of the first has the gradient of its tangent; the second gives tangents. */
    const Graph *hvp, *jvp;
    VEC(Optimizer) optimizers;
    VEC(const Callee *) callees;
    Type mixed; /* if a float type, its products round their operands to bf16, and so must those of their gradients */
    Size position;                 /* a dim symbol, numbered 0, for `initial` */
    VEC(const SourceFile *) files; /* the model's own file, then its imports and what those include */
} Model;

/* What checkpoints call one of its states: "exp_avg", or "critic.exp_avg". */
const char *state_label(Arena *arena, const Optimizer *optimizer, const char *state);

/* The value of that output, or NULL if the graph does not give it. */
Node *graph_output(const Graph *graph, int output);

/* The loss's value in a graph made from one of the model's traces. */
Node *model_loss(const Model *model, const Graph *graph);

/* Whether the loss in training reads a state that training changes, so that one call's rows bear on the next. */
bool model_carries_state(const Model *model);

/* The place of the value that has the most bytes, over all turns of the loops around it. */
const Origin *model_largest(const Model *model);

/* For a derivative that must pass through that CALL. */
void refuse_gradient_of_call(const Node *call, Diagnostics *diagnostics);

/* Adds the note that says why the callee was not translated. */
void explain_callee(const Callee *callee, Diagnostics *diagnostics);

#endif
