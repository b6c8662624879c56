/* Cuts an initial value into pieces, so that one which is encoded or offloaded is never whole in memory. */
#include "ir/copy.h"
#include "passes/program/compose.h"

enum { USUAL_PIECES = 64, LEAST_PIECE = 256, MOST_PIECE = 1 << 16 };

typedef struct {
    Copier whole;
    Size first, count;
    Node **made; /* by id */
} Cutting;

/* The cut passes through elementwise ops. Whatever lies behind those is computed whole. */
static Node *piece_of(Cutting *c, Node *node)
{
    Builder *b = c->whole.b;
    if (c->made[node->id])
        return c->made[node->id];
    if (node_family(node) != FAMILY_ELEMENTWISE) {
        Node *flat = ir_reshape(b, copy_of(&c->whole, node), (Shape){1, {shape_elements(b->sizes, node->shape)}});
        return c->made[node->id] = ir_slice(b, flat, 0, c->first, c->count, 1);
    }
    Node *in[MOST_OPERANDS], like = *node;
    for (int k = 0; k < node->count; k++)
        in[k] = piece_of(c, node->in[k]);
    like.shape = in[0]->shape;
    copy_marks(&c->whole, node);
    return c->made[node->id] = remake(b, &like, in);
}

int64_t initial_piece(const Variable *variable)
{
    const int64_t piece = gradc_round_up(gradc_ceil_div(shape_bound(variable->shape), USUAL_PIECES), LEAST_PIECE);
    return gradc_min(piece, MOST_PIECE);
}

Graph *initial_in_pieces(const Model *model, const Variable *variable)
{
    const int64_t elements = shape_bound(variable->shape), piece = initial_piece(variable);
    Builder b = {.arena = model->arena, .sizes = model->sizes};
    Graph *graph = ir_start(&b);
    Size number = size_dim(b.sizes, "piece", 1, 1, gradc_ceil_div(elements, piece));
    Size first = size_times(size_plus(number, -1), piece);
    Cutting c = {copier_new(&b, variable->initial), first,
                 size_min(size_of(b.sizes, piece), size_sub(size_of(b.sizes, elements), first)),
                 NEW_ARRAY(b.arena, Node *, variable->initial->nodes.count)};
    ir_result(&b, RESULT_OUTPUT, 0, piece_of(&c, variable->initial->results.items[0].value));
    return graph;
}
