#include "passes/program/means.h"

#include "ir/autodiff/activity.h"

typedef struct {
    Builder *b;
    bool *sampled; /* by id: it differs from batch to batch */
    bool *varied;
    Node **counts; /* by id: what count_of found */
    bool *visited;
    Means means;
} Search;

/* The operand of a node that only changes the form of one number; or NULL. */
static Node *renamed(const Node *node)
{
    bool renames = node_is_view(node) || node->op == OP_CAST || node->op == OP_CUSTOM || node->op == OP_DETACH;
    return renames && shape_bound(node->in[0]->shape) == 1 ? node->in[0] : NULL;
}

static Node *plain(Node *node)
{
    return renamed(node) ? plain(renamed(node)) : node;
}

/* A constant that only keeps a count from being 0, as in `n + 1e-8`. */
static bool is_guard(const Node *node, const Node *constant)
{
    return constant->op == OP_CONST &&
           (node->op != OP_ADD || (type_is_float(node->type) && constant->attr.value.f < 0.01));
}

/* The sum over the batch that a divisor comes down to, if it has no gradient; or NULL. */
static Node *as_count(const Search *s, Node *divisor)
{
    Node *node = plain(divisor);
    if (!s->sampled[node->id] || s->varied[divisor->id])
        return NULL;
    if (node->op == OP_SUM || node->op == OP_CONTRACT)
        return node;
    if (node->op == OP_SELECT) {
        Node *count = as_count(s, node->in[1]);
        return count ? count : as_count(s, node->in[2]);
    }
    for (int k = 0; k < node->count && node->count == 2; k++) {
        const Node *other = node->in[!k];
        bool scales = (node->op == OP_MUL || (node->op == OP_DIV && !k)) && !s->sampled[other->id];
        if (scales || ((node->op == OP_ADD || node->op == OP_MAXIMUM) && is_guard(node, other)))
            if (as_count(s, node->in[k]))
                return as_count(s, node->in[k]);
    }
    return NULL;
}

static Node *count_of(Search *s, Node *node);

static Node *find_count(Search *s, Node *node)
{
    if (renamed(node))
        return count_of(s, renamed(node));
    /* A sum of elements that are each divided by the count. */
    if (node->op == OP_SUM || node->op == OP_VIEW)
        return count_of(s, node->in[0]);
    if (node->op == OP_DIV) {
        Node *divisor = node->in[1]->op == OP_VIEW ? node->in[1]->in[0] : node->in[1];
        Node *count = shape_bound(divisor->shape) == 1 ? as_count(s, divisor) : NULL;
        return count || s->sampled[divisor->id] ? count : count_of(s, node->in[0]);
    }
    if (node->op != OP_MUL && node->op != OP_SELECT)
        return NULL;
    Node *first = count_of(s, node->in[node->count - 2]), *second = count_of(s, node->in[node->count - 1]);
    return first && second ? (node->op == OP_SELECT && first == second ? first : NULL) : first ? first : second;
}

/* The count that the whole of a value is divided by; or NULL. */
static Node *count_of(Search *s, Node *node)
{
    if (!s->visited[node->id])
        s->counts[node->id] = find_count(s, node);
    s->visited[node->id] = true;
    return s->counts[node->id];
}

static Node *as_scalar(Builder *b, Node *node)
{
    return ir_cast(b, ir_reshape(b, node, (Shape){0}), TYPE_F64);
}

static void add_mean(Search *s, Mean mean)
{
    VEC_EACH (Mean, known, s->means) {
        if (known->count == mean.count) {
            known->term = ir_binary(s->b, OP_ADD, known->term, mean.term);
            return;
        }
    }
    VEC_PUSH(s->b->arena, s->means, mean);
}

/* Goes from the loss back through whatever is linear, with each number's factor in the loss. */
static void search_loss(Search *s, Node *root)
{
    Builder *b = s->b;
    Node **factors = NEW_ARRAY(b->arena, Node *, root->id + 1);
    factors[root->id] = ir_number(b, TYPE_F64, 1);
    for (int id = root->id; id >= 0; id--) {
        Node *node = graph_node(root->graph, id), *factor = factors[id];
        if (!factor || !s->sampled[id])
            continue;
        b->origin = node->origin;
        if (count_of(s, node)) {
            add_mean(s, (Mean){ir_binary(b, OP_MUL, factor, as_scalar(b, node)), as_scalar(b, count_of(s, node))});
            continue;
        }
        for (int k = 0; k < node->count && (!k || !renamed(node)); k++) {
            Node *part = NULL, **sum = &factors[node->in[k]->id];
            if (renamed(node) || node->op == OP_ADD || (node->op == OP_SUB && !k))
                part = factor;
            else if (node->op == OP_SUB || node->op == OP_NEG)
                part = ir_unary(b, OP_NEG, factor);
            else if ((node->op == OP_MUL || (node->op == OP_DIV && !k)) && !s->sampled[node->in[!k]->id])
                part = ir_binary(b, node->op, factor, as_scalar(b, node->in[!k]));
            if (part)
                *sum = *sum ? ir_binary(b, OP_ADD, *sum, part) : part;
        }
    }
}

Means find_means(Builder *b, const Model *model, Node *loss)
{
    const Graph graph = *b->graph;
    Arena *arena = b->arena;
    int count = graph.nodes.count;
    Search s = {b,
                NEW_ARRAY(arena, bool, count),
                NEW_ARRAY(arena, bool, count),
                NEW_ARRAY(arena, Node *, count),
                NEW_ARRAY(arena, bool, count),
                .means = {0}};
    EACH_NODE (node, &graph) {
        s.varied[node->id] = is_trained(model, node);
        s.sampled[node->id] = node->op == OP_RANDOM || (node->op == OP_ARG && node->attr.arg.kind == ARG_INPUT);
        for (int k = 0; k < node->count; k++)
            s.sampled[node->id] |= s.sampled[node->in[k]->id];
    }
    mark_varied(arena, &graph, s.varied);
    search_loss(&s, loss);
    return s.means;
}
