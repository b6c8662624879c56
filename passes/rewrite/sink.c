/* Moves the products that a loop only adds up to after it, where each sums over all the turns at once. */
#include "ir/control.h"
#include "passes/rewrite/rewrite.h"
#include "runtime/shapes.h"

/* A product that is seen through at most one view. */
typedef struct {
    int result;
    Node *product, *view;
} Summand;
typedef VEC(Summand) Summands;

static bool is_thin(const Graph *body, const Node *product)
{
    return shared_only(product, 0, 1) < FEW_ROWS && !shape_mentions(product->in[0]->shape, body->index) &&
           !shape_mentions(product->in[1]->shape, body->index) &&
           node_bytes(product->in[0]) + node_bytes(product->in[1]) < node_bytes(product);
}

/* The grid's axes then take the place of the cells'. */
static bool sums_over_cells(const Graph *body, const Node *product)
{
    const int cells[] = {cell_axis(body, product->in[0]), cell_axis(body, product->in[1])};
    const int summed = (product->in[0]->shape.rank + product->in[1]->shape.rank - product->shape.rank) / 2;
    return cells[0] >= 0 && cells[1] >= 0 && summed + body->diagonal.extent.rank - 1 <= GRADC_PRODUCT_AXES &&
           product->attr.labels.of[0][cells[0]] == product->attr.labels.of[1][cells[1]];
}

/* Takes such products out of a sum. Those that are found are replaced by zeros. */
static void find_summands(Copier *inner, Node *value, int result, const int *uses, Summands *found)
{
    const Graph *body = inner->from;
    Node *product = value->op == OP_VIEW && value->count == 1 ? value->in[0] : value;
    if (uses[value->id] > 1 || uses[product->id] > 1)
        return;
    if (value->op == OP_ADD)
        for (int k = 0; k < 2; k++)
            find_summands(inner, value->in[k], result, uses, found);
    const int room = MODEL_RANK - (body->diagonal.count ? body->diagonal.extent.rank : 1);
    if (product->op != OP_CONTRACT || node_mentions(value, body->index) || product->in[0]->shape.rank > room ||
        product->in[1]->shape.rank > room || !(body->diagonal.count ? sums_over_cells : is_thin)(body, product))
        return;
    VEC_PUSH(inner->b->arena, *found, (Summand){result, product, value == product ? NULL : value});
    inner->copies[value->id] = ir_zeros(inner->b, value->type, copy_shape(inner, value->shape));
}

/* Returns the number of the result that holds it. */
static int tape(Copier *inner, Node *value)
{
    Size map[MAX_RANK];
    Node *copy = copy_of(inner, value);
    const Shape shape = tape_layout(inner->b->sizes, inner->b->graph, copy, map);
    return ir_loop_fill(inner->b, copy, shape, map);
}

/* `tapes` has, by id, the result that holds each operand. */
static Node *contract_turns(Copier *c, const Graph *body, Node *loop, const Summand *summand, const int *tapes)
{
    enum { TURN = 63 };
    const Node *product = summand->product;
    Labels labels = product->attr.labels;
    Node *in[2];
    for (int side = 0; side < 2; side++) {
        const Node *operand = product->in[side];
        const int cells = cell_axis(body, operand);
        int rank = 0;
        for (; rank < (cells < 0 ? 1 : body->diagonal.extent.rank); rank++)
            labels.of[side][rank] = (signed char)(TURN - rank);
        for (int k = 0; k < operand->shape.rank; k++)
            if (k != cells)
                labels.of[side][rank++] = product->attr.labels.of[side][k];
        copy_marks(c, product);
        in[side] = ir_loop_result(c->b, loop, tapes[operand->id]);
    }
    Node *sum = ir_contract(c->b, in[0], in[1], &labels, product->shape.rank);
    if (!summand->view)
        return sum;
    Size map[MAX_RANK];
    for (int k = 0; k < product->shape.rank; k++)
        map[k] = copy_size(c, summand->view->attr.map[k]);
    return ir_view(c->b, sum, copy_shape(c, summand->view->shape), map, NULL);
}

static Node *sink_from(Copier *c, Node *loop)
{
    const Graph *body = loop->op == OP_LOOP ? loop->attr.body : NULL;
    if (!body || (body->diagonal.count && *(const Lifting *)c->context != LIFT_ALL) || body->tiles || loop_limit(body))
        return NULL;
    Builder *b = c->b;
    const int *uses = graph_uses(b->arena, body);
    int *tapes = NEW_ARRAY(b->arena, int, body->nodes.count);
    Summands found = {0};
    Copier inner = copy_loop_open(c, loop);
    for (int k = 0; k < body->results.count; k++) {
        const Result *result = &body->results.items[k];
        if (result->kind == RESULT_ADD && !uses[operand_arg(body, result->index)->id])
            find_summands(&inner, result->value, k, uses, &found);
    }
    copy_needed(&inner);
    VEC_EACH (Summand, summand, found)
        for (Node **operand = summand->product->in; operand < summand->product->in + 2; operand++)
            tapes[(*operand)->id] = tapes[(*operand)->id] ? tapes[(*operand)->id] : tape(&inner, *operand);
    Node *made = copy_loop_close(c, &inner, loop), **results = loop_results(b->arena, loop);
    VEC_EACH (Summand, summand, found) {
        if (results[summand->result]) {
            Node **total = &c->copies[results[summand->result]->id];
            *total = ir_binary(b, OP_ADD, *total, contract_turns(c, body, made, summand, tapes));
        }
    }
    return made;
}

Graph *sink_products(Builder *b, const Graph *graph, Lifting lifting)
{
    return copy_graph(b, graph, sink_from, &lifting);
}
