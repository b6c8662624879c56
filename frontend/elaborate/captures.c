/* What a function with a `grad fn` may capture. A rule gives gradients only to arguments, so anything that wants one
 * and is reached some other way would silently get none. */
#include "frontend/elaborate/elaborator.h"

/* Gathers the tensors that a value is, or lists. No gradient flows into a state, even one that a loop carries. */
static void gather_tensors(Elaborator *e, Value value, Nodes *tensors)
{
    if (value.kind == VALUE_VARIABLE)
        VEC_PUSH(e->arena, *tensors, value.variable->argument);
    if (value.kind == VALUE_TENSOR)
        VEC_PUSH(e->arena, *tensors, value.node);
    if (value.kind != VALUE_LIST)
        return;
    descend(e);
    spend_steps(e, value.list->count / STEPS_FOR_IR);
    for (int i = 0; i < value.list->count; i++)
        gather_tensors(e, value.list->items[i], tensors);
    ascend(e);
}

/* The arguments of a graph to which those of the tensors that are in it send a gradient. */
static Nodes arguments_behind(Elaborator *e, const Graph *graph, Nodes tensors)
{
    int last = -1;
    VEC_EACH (Node *, tensor, tensors)
        if ((*tensor)->graph == graph && (*tensor)->id > last)
            last = (*tensor)->id;
    spend_steps(e, (last + tensors.count) / STEPS_FOR_IR);
    bool *reached = NEW_ARRAY(e->arena, bool, last + 1);
    VEC_EACH (Node *, tensor, tensors)
        if ((*tensor)->graph == graph)
            reached[(*tensor)->id] = true;
    Nodes arguments = {0};
    for (int id = last; id >= 0; id--) {
        Node *node = graph_node(graph, id);
        if (!reached[id] || node->op == OP_DETACH || (!type_is_float(node->type) && node->op != OP_LOOP))
            continue;
        if (node->op == OP_ARG)
            VEC_PUSH(e->arena, arguments, node);
        for (int k = 0; k < node->count; k++)
            reached[node->in[k]->id] = true;
    }
    return arguments;
}

/* How to name an argument that is not passed in from an enclosing graph, or NULL if it wants no gradient. */
static const char *wanting_text(Elaborator *e, const Node *argument)
{
    int index = argument->attr.arg.index;
    if (argument->attr.arg.kind == ARG_VARIABLE && e->model->variables.items[index].role == ROLE_PARAMETER)
        return arena_printf(e->arena, "the parameter '%s'", e->variables.items[index]->current.name);
    if (argument->attr.arg.kind == ARG_INPUT && e->model->inputs.items[index].grad)
        return arena_printf(e->arena, "the grad input '%s'", e->model->inputs.items[index].name);
    /* While a loop is open, what its later turns bring to a value is not known. */
    return argument->graph->outer ? "a value from a loop's earlier turn, or from a derivative's argument," : NULL;
}

/* Follows the tensors outwards, through the loops that are open. */
static const char *wanting_behind(Elaborator *e, Nodes tensors)
{
    for (const Graph *graph = e->b.graph; graph && tensors.count; graph = graph->outer) {
        Nodes arguments = arguments_behind(e, graph, tensors);
        VEC_EACH (Node *, argument, arguments) {
            Node *outside = ir_captured(*argument);
            const char *wanting = outside ? NULL : wanting_text(e, *argument);
            if (wanting)
                return wanting;
            if (outside)
                VEC_PUSH(e->arena, tensors, outside);
        }
    }
    return NULL;
}

void check_captured(Elaborator *e, const Syntax *syntax, const Scope *home, Value value)
{
    if (home->kind > SCOPE_MODULE || home->ruled)
        return;
    Nodes tensors = {0};
    gather_tensors(e, value, &tensors);
    const char *wanting = wanting_behind(e, tensors);
    if (!wanting)
        return;
    locate(e, syntax);
    fail(e, "'%s' has a 'grad fn', so %s would get no gradient from here; pass this as an argument",
         e->context.ruled->syntax->name, wanting);
}
