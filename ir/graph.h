/* The IR: SSA over immutable tensors, with no side effects. docs/architecture.md describes each op. */
#ifndef IR_GRAPH_H
#define IR_GRAPH_H

#include "ir/reductions.h"
#include "ir/type.h"
#include "support/diagnostics.h"

typedef struct Node Node;
typedef struct Graph Graph;
typedef VEC(Node *) Nodes;

/* An element: `f` for the float types, `i` for the others. */
typedef union {
    double f;
    int64_t i;
} Scalar;

typedef enum {
    ARG_INPUT,    /* of the call */
    ARG_VARIABLE, /* a parameter, or a state as the call found it */
    ARG_SCALAR,   /* f64, from position `index` among the scalars that the runtime and a program hand each other */
    ARG_OPERAND,  /* in a body, an operand of the node that owns it; for a loop's result, its value so far */
    ARG_GIVEN,    /* in a body, what its owner supplies: a rule's incoming gradient, or an earlier cell */
} ArgKind;

typedef enum { DETACH_CALL, DETACH_STATE } DetachReason;

/* On one to three spatial axes, as the operands' rank says. */
typedef struct {
    int groups, stride[3], padding[3], dilation[3];
} Convolution;

/* The labels of each operand's axes, then the result's. A label is in at least two, and once in each. */
typedef struct {
    signed char of[3][MAX_RANK];
} Labels;

/* A parameter of a C function, as one CALL fills it: with the next operand, or with a constant. */
typedef struct {
    const char *c_type;
    Type type;
    bool fixed;
    bool rounds; /* `type` is wider than `c_type` */
    Scalar value;
} CalleeParameter;

enum { MOST_OPERANDS = 3 }; /* of any op that has no body */

/* A C function that generated code calls once an element. */
typedef struct {
    const char *name;
    int number; /* its place among the model's callees */
    Type result;
    VEC(CalleeParameter) parameters;
    /* NULL if a prototype reaches it. Otherwise the header that holds it: as the model names it, and its real path. */
    const char *header, *header_path;
    const char *obstacle; /* why it was not translated: "its body is not in the header" */
    Origin obstacle_origin;
    bool unexpected; /* it has a body and no `grad fn`, so its author may think that it was translated */
} Callee;

typedef union {
    Size map[MAX_RANK]; /* VIEW: the operand's position, given the result's. EMBED: the reverse */
    struct {
        ArgKind kind;
        int index;
    } arg;
    Scalar value;        /* CONST, at every element */
    const Scalar *table; /* TABLE, row-major */
    struct {
        Size size;           /* INDEX: the element, given its position. CHECK: the end of the range */
        const char *refusal; /* CHECK: what is wrong with a matrix, if that is what it checks */
    };
    const Callee *callee;
    DetachReason reason;
    Axes axes; /* reductions, which keep those axes with size 1; CUMSUM */
    Labels labels;
    Convolution conv;
    Graph *body; /* LOOP, and CUSTOM's rule */
    int result;
} Attributes;

struct Node {
    Op op;
    Type type;
    Shape shape;
    Attributes attr;
    int count;
    Node **in;
    int copy; /* 0, or which recomputation of the value this is; nodes that differ here are never merged */

    Graph *graph;
    int id; /* its position there */
    const Origin *origin;
    const char *name; /* what the model first called it, if anything */
    bool product;     /* a MUL that a contraction came down to, which still counts as one */
    bool adjoint;     /* made for the backward pass */
    bool read;        /* by a node or a result, needed or not */
};

typedef enum {
    RESULT_OUTPUT,   /* output `index` of the call; the loss comes after the model's outputs */
    RESULT_STATE,    /* the new value of variable `index` */
    RESULT_GRADIENT, /* of variable `index`; in a rule, of operand `index` */
    RESULT_SCALAR,   /* see ARG_SCALAR */
    RESULT_VARIABLE, /* replaces variable `index` at once, where RESULT_STATE waits to be committed */
    RESULT_TARGET,   /* a view of variable `index`: the next result replaces only those elements, in row-major order */
    /* A loop's results start as operand `index`, and each turn changes them: */
    RESULT_CARRY, /* replaces it */
    RESULT_ADD,   /* adds to it. A turn reads only elements that it and later turns leave alone */
    RESULT_PLACE, /* the same, with an EMBED into elements that are still zero, and that no other turn touches */
    RESULT_WRITE, /* an EMBED whose elements replace those that they land on; no turn reads them */
    RESULT_FILL,  /* PLACE, where the turns between them place every element */
} ResultKind;

typedef struct {
    ResultKind kind;
    int index;
    Node *value;
} Result;

/* The cells that a turn of a `recur` works on. */
typedef struct {
    Size count;   /* how many: the size of an axis of the body's values. NULL for any other loop */
    Shape extent; /* of the grid */
    Size at[3];   /* each cell's position, given its position along that axis as axis symbol 0 */
} Diagonal;

struct Graph {
    Nodes nodes; /* operands come before their users */
    VEC(Result) results;

    Nodes args; /* the ARG of each operand, or NULL */

    /* For a loop's body: */
    Size index, count;
    Diagonal diagonal;
    bool tiles;    /* the planner made it, to cut an axis */
    bool parallel; /* all results are FILL and none is read, so threads share the turns */
    bool chain;    /* the planner made it for a GPU to run as one kernel: see plan/chain.h */

    /* For a rule: */
    bool optional; /* it gives the gradient that its value would, only at less cost or over a wider range */

    /* While it is being built: */
    Map known;
    Graph *outer;
    Nodes operands;
};

#define EACH_NODE(node, graph) for (Node *node = graph_node(graph, 0); node; node = graph_node(graph, node->id + 1))
#define EACH_NODE_BACKWARD(node, graph) \
    for (Node *node = graph_node(graph, (graph)->nodes.count - 1); node; node = graph_node(graph, node->id - 1))

/* NULL past either end. */
static inline Node *graph_node(const Graph *graph, int id)
{
    return id >= 0 && id < graph->nodes.count ? graph->nodes.items[id] : NULL;
}

/* For each node, whether a result depends on it. */
bool *graph_needed(Arena *arena, const Graph *graph);

/* For each node, how many results and needed nodes use it. */
int *graph_uses(Arena *arena, const Graph *graph);

/* Marks, too, whatever the marked nodes depend on. */
void graph_mark_operands(const Graph *graph, bool *marked);

/* The first node with this op that a result depends on, bodies included; or NULL. */
const Node *graph_find(Arena *arena, const Graph *graph, Op op);

/* Its nodes, with those of its loops. */
int64_t graph_size(const Graph *graph);

Family node_family(const Node *node);
bool node_is_view(const Node *node);        /* a VIEW without an index, or a RESHAPE: it only renames elements */
bool node_is_convolution(const Node *node); /* or one of its adjoints */
bool node_is_copy(const Node *node);        /* the planner made it, to compute a value again */
bool node_has_body(const Node *node);       /* in attr.body */
bool node_has_size(const Node *node);       /* in attr.size */
const Node *behind_views(const Node *node); /* the first that is no view, going back */
int node_map_length(const Node *node);
bool node_mentions(const Node *node, Size symbol); /* in its shape, its attributes or its body */
bool node_is_bf16(const Node *node);               /* it has been rounded, and so is stored in 16 bits */
int64_t node_bytes(const Node *node);              /* at the bounds */
int64_t node_plain_bytes(const Node *node);        /* if it is stored in its own type, even so */

/* A product or a convolution makes one multiply-add for each pair of elements of these shapes. */
void product_terms(const Node *node, Shape terms[2]);
bool node_is_const(const Node *node, double value);

/* The result of a loop that starts from this operand, or NULL if the operand is only read. */
const Result *result_from(const Graph *body, int operand);

/* The carried i64 that says which turns run, or NULL if all do. Its value is marked by an op that changes nothing, so
 * that every copy of the loop keeps it. Under STOP, a turn runs if its index is below the value that it finds; under
 * START, which no turn changes, if its index is not. A FILL leaves the elements of the other turns undefined. */
const Result *loop_limit(const Graph *body);

/* A body's argument for this operand, or NULL if it has none. */
Node *operand_arg(const Graph *body, int operand);

#endif
