/* The initial value of a parameter or state, which is a graph of its own. */
#include "frontend/elaborate/elaborator.h"
#include "ir/copy.h"

static Node *copy_constant(Copier *c, Node *node)
{
    Elaborator *e = c->context;
    if (node->op == OP_RANDOM || (node->op == OP_ARG && node->graph == e->trace.graph)) {
        e->b.origin = e->context.initial->origin;
        fail(e, "an initial value is made of constants, but this one depends on %s",
             node->name && node->op == OP_ARG ? arena_printf(e->arena, "'%s'", node->name)
             : node->op == OP_ARG             ? "a parameter or state"
                                              : "a random value that each call draws");
    }
    descend(e);
    Node *copy = node->op == OP_CUSTOM ? copy_of(c, node->in[0]) : copy_plain(c, node);
    ascend(e);
    return copy;
}

/* A tensor that was bound before the declaration is in the model's graph, so it is made again. */
Node *adopt_constant(Elaborator *e, Node *node)
{
    Initial *initial = e->context.initial;
    if (node->graph != e->trace.graph)
        return node;
    if (!initial->copier) {
        spend_steps(e, node->graph->nodes.count / 2);
        initial->copier = NEW(e->arena, Copier);
        *initial->copier = copier_new(&e->b, node->graph);
        initial->copier->rewrite = copy_constant;
        initial->copier->context = e;
    }
    Builder saved = e->b;
    e->b.graph = initial->graph;
    node = copy_of(initial->copier, node);
    e->b = saved;
    return node;
}

static void refuse_dims(Elaborator *e, Size size)
{
    SizeList symbols = {0};
    if (size && !size_is_fixed(size))
        size_free_symbols(size, e->arena, &symbols);
    VEC_EACH (Size, symbol, symbols)
        if (size_symbol(*symbol)->kind == SYMBOL_DIM && *symbol != e->loader->position)
            fail(e, "an initial value is made of constants, but this one depends on the run-time size %s",
                 SIZE_TEXT(*symbol));
}

static void check_fixed(Elaborator *e, const Graph *graph)
{
    refuse_dims(e, graph->count);
    VEC_EACH (Node *, at, graph->nodes) {
        const Node *node = *at;
        for (int k = 0; k < node->shape.rank; k++)
            refuse_dims(e, node->shape.axis[k]);
        for (int k = 0; k < node_map_length(node); k++)
            refuse_dims(e, node->attr.map[k]);
        if (node->op == OP_INDEX)
            refuse_dims(e, node->attr.size);
        if (node->op == OP_LOOP)
            check_fixed(e, node->attr.body);
    }
}

Graph *build_initial(Elaborator *e, const Syntax *declaration, Scope *scope, Type type, Shape shape)
{
    Builder builder = e->b;
    Context context = e->context;
    int sites = e->sites;
    Initial initial = {.graph = ir_start(&e->b), .origin = builder.origin, .shape = shape};
    e->context.initial = &initial;
    e->context.order = 0;
    e->context.stateless = "in an initial value";
    e->sites = 0;

    Scope local = {.kind = SCOPE_LOCAL, .outer = scope};
    add_name(e, &local, name_of(e, "uniform"), library_value(e, "_uniform"));
    add_name(e, &local, name_of(e, "normal"), library_value(e, "_normal"));
    Value value = declaration->value ? evaluate(e, declaration->value, &local) : INTEGER(0);
    e->b.origin = builder.origin;
    if (!is_numeric(value))
        fail_expecting(e, "an initial value", "a tensor or a number", value);
    Node *node = node_as(e, value, type);
    check_fixed(e, initial.graph);
    if (!broadcasts_to(e, node->shape, shape))
        fail(e, "'%s' is %s, so it cannot start as %s", declaration->name, tensor_text(e->arena, type, shape),
             TEXT(value));
    ir_result(&e->b, RESULT_OUTPUT, 0, ir_broadcast(&e->b, node, shape));

    e->b = builder;
    e->context = context;
    e->sites = sites;
    return initial.graph;
}
