/* Loops and custom gradients. */
#include "ir/control.h"

#include "ir/views.h"

static void open_body(Builder *b)
{
    Graph *outer = b->graph;
    ir_start(b)->outer = outer;
}

void ir_abandon(Builder *b)
{
    b->graph = b->graph->outer;
}

static Node *close_body(Builder *b, Op op, Type type, Shape shape)
{
    Graph *body = b->graph;
    ir_abandon(b);
    Node like = {.op = op,
                 .type = type,
                 .shape = shape,
                 .attr.body = body,
                 .count = body->operands.count,
                 .in = body->operands.items};
    return ir_make(b, &like);
}

Size ir_loop_open_with(Builder *b, Size index)
{
    open_body(b);
    b->graph->count = size_symbol(index)->a;
    return b->graph->index = index;
}

Size ir_loop_open(Builder *b, const char *name, Size count)
{
    return ir_loop_open_with(b, size_index(name, count));
}

/* An operand of the open body that is never merged with another, unlike those that ir_use passes in. */
static Node *own_operand(Builder *b, Node *value)
{
    Graph *body = b->graph;
    b->graph = body->outer;
    value = ir_use(b, value);
    b->graph = body;
    VEC_PUSH(b->arena, body->operands, value);
    return ir_arg(b, ARG_OPERAND, body->operands.count - 1, value->type, value->shape);
}

Node *ir_loop_start(Builder *b, Node *initial)
{
    return own_operand(b, initial);
}

int ir_loop_set(Builder *b, ResultKind kind, Node *so_far, Node *value)
{
    ir_result(b, kind, so_far->attr.arg.index, value);
    return b->graph->results.count - 1;
}

Node *ir_loop_start_zeros(Builder *b, Type type, Shape shape)
{
    Graph *body = b->graph;
    b->graph = body->outer;
    Node *zeros = ir_zeros(b, type, shape);
    b->graph = body;
    return ir_loop_start(b, zeros);
}

int ir_loop_fill(Builder *b, Node *value, Shape shape, const Size *map)
{
    Node *so_far = ir_loop_start_zeros(b, value->type, shape);
    return ir_loop_set(b, RESULT_FILL, so_far, ir_embed(b, value, shape, map, NULL));
}

int ir_loop_stack(Builder *b, Node *value)
{
    Shape shape = shape_insert(value->shape, 0, b->graph->count);
    Size map[MAX_RANK] = {b->graph->index};
    for (int k = 1; k < shape.rank; k++)
        map[k] = b->sizes->axes[k - 1];
    const int result = ir_loop_fill(b, value, shape, map);
    if (loop_limit(b->graph))
        b->graph->results.items[result].kind = RESULT_PLACE;
    return result;
}

int ir_loop_limit(Builder *b, Op op, Node *limit)
{
    Node *so_far = ir_loop_start(b, limit);
    return ir_loop_set(b, RESULT_CARRY, so_far, ir_unary(b, op, so_far));
}

Node *ir_loop_close(Builder *b)
{
    return close_body(b, OP_LOOP, TYPE_BOOL, (Shape){0});
}

Node *ir_loop_result(Builder *b, Node *loop, int result)
{
    const Node *value = loop->attr.body->results.items[result].value;
    return ir_make(b, &(Node){.op = OP_RESULT,
                              .type = value->type,
                              .shape = value->shape,
                              .attr.result = result,
                              .count = 1,
                              .in = &loop});
}

Node *ir_rule_open(Builder *b, Node *value)
{
    open_body(b);
    own_operand(b, value);
    return ir_arg(b, ARG_GIVEN, 0, value->type, value->shape);
}

Node *ir_rule_value(const Builder *b)
{
    return operand_arg(b->graph, 0);
}

Node *ir_rule_close(Builder *b, Node **arguments, Node **gradients, int count)
{
    for (int i = 0; i < count; i++)
        if (gradients[i])
            ir_result(b, RESULT_GRADIENT, own_operand(b, arguments[i])->attr.arg.index, gradients[i]);
    const Node *value = b->graph->operands.items[0];
    return close_body(b, OP_CUSTOM, value->type, value->shape);
}

int cell_axis(const Graph *body, const Node *node)
{
    int found = -1;
    for (int k = 0; k < node->shape.rank; k++)
        if (size_mentions(node->shape.axis[k], body->index))
            found = found == -1 && node->shape.axis[k] == body->diagonal.count ? k : -2;
    return node->shape.rank + 3 > MAX_RANK ? -2 : found;
}

Shape tape_layout(Sizes *sizes, const Graph *body, const Node *node, Size *map)
{
    int cells = cell_axis(body, node);
    Shape shape = cells < 0 ? (Shape){1, {body->count}} : body->diagonal.extent;
    for (int k = 0; k < shape.rank; k++)
        map[k] = cells < 0 ? body->index : size_with(body->diagonal.at[k], sizes->axes[0], sizes->axes[cells]);
    for (int k = 0; k < node->shape.rank; k++) {
        if (k != cells) {
            map[shape.rank] = sizes->axes[k];
            shape.axis[shape.rank++] = node->shape.axis[k];
        }
    }
    return shape;
}
