#include "passes/planner/halo/scan.h"

#include "ir/copy.h"
#include "ir/views.h"

enum { NO_ROWS = -1, UNREAD = -2, MOST_AHEAD = 16 };

Size scan_rows(const Node *loop)
{
    const Graph *body = loop->attr.body;
    return body->diagonal.count ? body->diagonal.extent.axis[0] : body->count;
}

/* Whether a map's entry is the row that the turn works on. */
static bool is_row(const Graph *body, Size entry)
{
    const Size row = body->diagonal.count ? body->diagonal.at[0] : body->index, *axes = row->table->axes;
    return entry == (entry->axes ? size_with(row, axes[0], axes[__builtin_ctz(entry->axes)]) : row);
}

/* The entry that is the turn's row, or lies a few rows on along an axis that is at least that much longer. */
static int row_entry(const Node *loop, const Node *node, Shape range, int64_t most)
{
    for (int k = 0; k < range.rank; k++) {
        const Size longer = size_sub(range.axis[k], scan_rows(loop));
        for (int64_t ahead = 0; size_is_fixed(longer) && longer->low <= most && ahead <= longer->low; ahead++)
            if (is_row(loop->attr.body, size_plus(node->attr.map[k], -ahead)))
                return k;
    }
    return NO_ROWS;
}

/* The axis along which `graph`, the loop's body or one within it, reads only the turn's row of the argument. */
static int rows_read(const Node *loop, const Graph *graph, const Node *arg)
{
    int axis = UNREAD;
    EACH_NODE (node, graph) {
        for (int k = 0; arg && k < node->count; k++) {
            if (node->in[k] != arg)
                continue;
            const bool passed = node_has_body(node) && !result_from(node->attr.body, k) && (k || node->op == OP_LOOP);
            const int own = node->op == OP_VIEW && !k ? row_entry(loop, node, arg->shape, MOST_AHEAD)
                            : passed ? rows_read(loop, node->attr.body, operand_arg(node->attr.body, k))
                                     : NO_ROWS;
            axis = own == UNREAD ? axis : axis == UNREAD || axis == own ? own : NO_ROWS;
        }
    }
    VEC_EACH (Result, result, graph->results)
        if (arg && (result->value == arg || (result->kind == RESULT_GRADIENT && result->index == arg->attr.arg.index)))
            return NO_ROWS;
    return axis;
}

/* The rows that a grid has before its first, or -1 if it is no grid. */
static int64_t grid_margin(const Node *loop, const Result *result)
{
    const Node *embed = result->value;
    if (embed->op != OP_EMBED || embed->count > 1 || !embed->shape.rank)
        return -1;
    const Size margin = size_sub(embed->shape.axis[0], scan_rows(loop));
    return size_is_fixed(margin) && is_row(loop->attr.body, size_sub(embed->attr.map[0], margin)) ? margin->low : -1;
}

/* Whether a grid starts as zeros and strips of edge values: above its rows, or alike beside all of them. */
static bool has_plain_edges(const Node *grid, int64_t margin)
{
    if (grid->op == OP_ADD)
        return has_plain_edges(grid->in[0], margin) && has_plain_edges(grid->in[1], margin);
    if (grid->op != OP_EMBED)
        return node_is_const(grid, 0);
    const Node *strip = grid->in[0];
    const Size first = grid->attr.map[0], down = first->table->axes[0];
    const bool above = margin && size_is(strip->shape.axis[0], margin) && (first == down || !first->count);
    return grid->count == 1 && strip->shape.rank == grid->shape.rank &&
           (above ||
            (first == size_plus(down, margin) && size_plus(strip->shape.axis[0], margin) == grid->shape.axis[0]));
}

/* Whether `graph`, the loop's body or one within it, reads no row of a grid that its margin would not hold. */
static bool reads_within(const Node *loop, const Graph *graph, const Node *grid, int64_t margin)
{
    bool within = true;
    EACH_NODE (node, graph) {
        for (int k = 0; grid && k < node->count; k++) {
            if (node->in[k] != grid)
                continue;
            bool near = (k || node->op == OP_LOOP) && node_has_body(node) && !result_from(node->attr.body, k) &&
                        reads_within(loop, node->attr.body, operand_arg(node->attr.body, k), margin);
            for (int64_t ahead = 0; node->op == OP_VIEW && !k && !near && ahead <= margin; ahead++)
                near = is_row(loop->attr.body, size_plus(node->attr.map[0], -ahead));
            within &= near;
        }
    }
    return within;
}

static int rows_written(const Node *loop, const Result *result)
{
    const Node *value = result->value;
    if (result->kind == RESULT_FILL)
        return value->op == OP_EMBED && value->count == 1 ? row_entry(loop, value, value->shape, 0) : NO_ROWS;
    const int64_t margin = result->kind == RESULT_PLACE ? grid_margin(loop, result) : -1;
    const Graph *body = loop->attr.body;
    return margin >= 0 && has_plain_edges(loop->in[result->index], margin) &&
                   reads_within(loop, body, operand_arg(body, result->index), margin)
               ? 0
               : NO_ROWS;
}

int scanned_axis(const Node *result)
{
    return rows_written(result->in[0], &result->in[0]->attr.body->results.items[result->attr.result]);
}

/* What is added to a diagonal's first row, so that it stays within the columns. */
static Size first_row(const Diagonal *diagonal)
{
    return size_sub(diagonal->at[0], diagonal->count->table->axes[0]);
}

bool scan_stencil(const Node *loop, Stencil *stencil)
{
    const Graph *body = loop->attr.body;
    const Diagonal *diagonal = &body->diagonal;
    if (body->tiles || loop_limit(body) ||
        (diagonal->count &&
         (!size_symbol(diagonal->count) || (diagonal->extent.rank == 2 && !size_symbol(first_row(diagonal))))))
        return false;
    VEC_EACH (Result, result, body->results) {
        const bool sums = result->kind == RESULT_ADD && !operand_arg(body, result->index)->read;
        if (result->kind != RESULT_CARRY && !sums && rows_written(loop, result) < 0)
            return false;
    }
    stencil->axis = 0;
    for (int k = 0; k < loop->count; k++) {
        const int axis = result_from(body, k) ? NO_ROWS : rows_read(loop, body, operand_arg(body, k));
        stencil->of[k] = pointwise_window(axis < 0 ? -1 : axis);
    }
    return true;
}

/* The strips of a grid's start that lie beside its rows, or else those above them, in a grid of `length` rows. */
static Node *edge_strips(Builder *b, Node *grid, int64_t margin, bool beside, Size length)
{
    const Shape shape = shape_with(grid->shape, 0, length);
    if (grid->op == OP_ADD)
        return ir_binary(b, OP_ADD, edge_strips(b, grid->in[0], margin, beside, length),
                         edge_strips(b, grid->in[1], margin, beside, length));
    if (grid->op != OP_EMBED || beside != (grid->attr.map[0] == size_plus(b->sizes->axes[0], margin)))
        return ir_zeros(b, grid->type, shape);
    Node *strip = beside ? ir_slice(b, grid->in[0], 0, b->sizes->zero, size_plus(length, -margin), 1) : grid->in[0];
    return ir_embed(b, strip, shape, grid->attr.map, NULL);
}

typedef struct {
    Builder *b;
    const Node *loop;
    Size start, rows;
    Node **handed; /* by result: what the band before has left, in the open loop */
} Band;

/* What a result of the band's own loop starts from. */
static Node *start_result(const Band *band, int number, Node *initial)
{
    Builder *b = band->b;
    const Result *result = &band->loop->attr.body->results.items[number];
    const int axis = rows_written(band->loop, result);
    if (axis < 0) {
        band->handed[number] = ir_loop_start(b, initial);
        return result->kind == RESULT_CARRY ? band->handed[number] : ir_zeros(b, initial->type, initial->shape);
    }
    if (result->kind == RESULT_FILL)
        return ir_zeros(b, initial->type, shape_with(initial->shape, axis, band->rows));
    const int64_t margin = grid_margin(band->loop, result);
    Node *grid = edge_strips(b, initial, margin, true, size_plus(band->rows, margin));
    if (!margin)
        return grid;
    Builder outside = *b;
    outside.graph = b->graph->outer;
    band->handed[number] = ir_loop_start(b, edge_strips(&outside, initial, margin, false, size_of(b->sizes, margin)));
    return ir_binary(b, OP_ADD, ir_pad(b, band->handed[number], 0, b->sizes->zero, grid->shape.axis[0]), grid);
}

/* Opens the band's own loop. The copier leaves positions as they are in the whole. */
static Copier open_band(const Band *band)
{
    const Graph *body = band->loop->attr.body;
    Copier c = copier_new(band->b, body);
    const Diagonal *whole = &body->diagonal;
    if (!whole->count) {
        copier_replace(&c, body->index,
                       size_add(band->start, ir_loop_open(band->b, size_symbol(body->index)->name, band->rows)));
        return c;
    }
    const Diagonal own = ir_diagonals_open(band->b, shape_with(whole->extent, 0, band->rows));
    copier_replace(&c, whole->count, own.count);
    copier_replace(&c, body->index,
                   size_add(band->b->graph->index, size_mul(band->start, ir_turns_a_row(whole->extent))));
    if (whole->extent.rank == 2)
        copier_replace(&c, first_row(whole), size_add(first_row(&own), band->start));
    return c;
}

/* The band's rows, at their positions in the whole. Every view of this folds it away, and reads only those. */
static Node *as_whole(const Band *band, Node *rows, int axis, const Node *whole)
{
    return axis < 0 ? rows : ir_slice(band->b, rows, axis, size_times(band->start, -1), whole->shape.axis[axis], 1);
}

static void set_result(const Band *band, Copier *c, const Result *result, Node *so_far)
{
    Node *value = result->value;
    const int axis = rows_written(band->loop, result);
    if (axis >= 0) {
        Node like = copy_attributes(c, value);
        like.attr.map[axis] = size_sub(like.attr.map[axis], band->start);
        value = ir_embed(band->b, copy_of(c, value->in[0]), so_far->shape, like.attr.map, NULL);
    }
    ir_loop_set(band->b, result->kind, so_far, axis < 0 ? copy_of(c, value) : value);
}

Node *scan_band(Builder *b, const Node *loop, const Stencil *stencil, Node **in, Size start, Size rows, int *numbers)
{
    const Graph *body = loop->attr.body;
    const Band band = {b, loop, start, rows, NEW_ARRAY(b->arena, Node *, body->results.count)};
    for (int k = 0; k < body->results.count; k++)
        in[body->results.items[k].index] = start_result(&band, k, in[body->results.items[k].index]);
    Copier c = open_band(&band);
    for (int k = 0; k < loop->count; k++) {
        const Result *result = result_from(body, k);
        in[k] = result ? ir_loop_start(b, in[k]) : in[k];
        if (operand_arg(body, k))
            c.copies[operand_arg(body, k)->id] =
                as_whole(&band, in[k], result ? rows_written(loop, result) : stencil->of[k].axis, loop->in[k]);
    }
    copy_needed(&c);
    VEC_EACH (Result, result, body->results)
        set_result(&band, &c, result, in[result->index]);
    Node *inner = ir_loop_close(b);
    for (int k = 0; k < body->results.count; k++) {
        const ResultKind kind = body->results.items[k].kind;
        Node *handed = band.handed[k], *value = ir_loop_result(b, inner, k);
        if (handed && kind == RESULT_PLACE)
            value = ir_slice(b, value, 0, rows, handed->shape.axis[0], 1);
        numbers[k] = handed ? ir_loop_set(b, kind == RESULT_ADD ? RESULT_ADD : RESULT_CARRY, handed, value) : -1;
    }
    return inner;
}
