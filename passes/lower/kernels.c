/* Builds a kernel for one value, with all that is not stored computed inside it. */
#include <string.h>

#include "ir/simplify.h"
#include "ir/views.h"
#include "passes/lower/lowering.h"

Expr *make_expr(Lowerer *p, const Expr *like)
{
    uint64_t key[] = {like->op | like->type << 8 | (unsigned)like->settled << 16,
                      (uintptr_t)like->in[0],
                      (uintptr_t)like->in[1],
                      (uintptr_t)like->in[2],
                      (uintptr_t)like->buffer,
                      0};
    if (like->op == OP_CONST)
        key[5] = (uint64_t)like->attr.value.i;
    else
        key[5] = (uintptr_t)like->attr.size;
    void **slot = map_slot(p->arena, &p->expressions, key, sizeof key);
    if (!*slot)
        *slot = arena_copy(p->arena, like, sizeof *like);
    return *slot;
}

Expr *load_expr(Lowerer *p, Kernel *kernel, Buffer *buffer, Size address, bool settled)
{
    Expr like = {.op = OP_LOAD, .type = buffer->type, .attr.size = address, .buffer = buffer, .settled = settled};
    return list_expr(p->arena, &kernel->leaves, make_expr(p, &like));
}

static Expr *expr_of(Lowering *l, Kernel *kernel, const Node *node, const Size *at);

/* The position that a VIEW reads, or an EMBED writes. */
static void map_position(Lowering *l, Kernel *kernel, const Node *node, const Size *at, Size *mapped)
{
    Sizes *sizes = l->p->sizes;
    Size map[MAX_RANK], picked = NULL;
    if (node->op == OP_RESHAPE)
        view_map(sizes, node, map);
    else
        memcpy(map, node->attr.map, sizeof map);
    if (node->count > 1) {
        Expr *index = list_expr(l->p->arena, &kernel->picks, expr_of(l, kernel, node->in[1], at));
        picked = index->symbol = index->symbol ? index->symbol : size_index("picked", size_of(sizes, INT64_MAX));
    }
    for (int k = 0; k < (node->op == OP_EMBED ? node : node->in[0])->shape.rank; k++)
        mapped[k] = size_at(picked ? size_with(map[k], sizes->picked, picked) : map[k], at);
}

static Expr *load_from(Lowering *l, Kernel *kernel, const Node *node, const Place *place, const Size *at)
{
    return load_expr(l->p, kernel, place->buffer, place_address(place, at, node->shape.rank), place->settled);
}

/* The node's own op, even if the node is stored. */
static Expr *compute(Lowering *l, Kernel *kernel, const Node *node, const Size *at)
{
    Size mapped[MAX_RANK];
    Expr like = {.op = node->op, .type = node->type, .attr = node->attr, .origin = node->origin};
    if (node->op == OP_VIEW || node->op == OP_RESHAPE) {
        Place box;
        map_position(l, kernel, node, at, mapped);
        return fetch_box(l, node, &box) ? load_from(l, kernel, node->in[0], &box, mapped)
                                        : expr_of(l, kernel, node->in[0], mapped);
    }
    if (op_is_limit(node->op))
        return expr_of(l, kernel, node->in[0], at);
    if (node->op == OP_INDEX) {
        like.attr.size = size_at(node->attr.size, at);
        return list_expr(l->p->arena, &kernel->leaves, make_expr(l->p, &like));
    }
    for (int k = 0; k < node->count; k++)
        like.in[k] = expr_of(l, kernel, node->in[k], at);
    /* In f64, a function takes a polynomial twice as long. */
    kernel->cost += op_info[node->op].cost * (node->type == TYPE_F64 && op_is_approximated(node->op) ? 2 : 1);
    kernel->alone |= node->op == OP_CHECK;
    return make_expr(l->p, &like);
}

static Expr *expr_of(Lowering *l, Kernel *kernel, const Node *node, const Size *at)
{
    const Place *place = l->places[node->id];
    Place fetched;
    if (lies_remote(l, node))
        place = find_local_place(l, node, &fetched) ? &fetched : NULL;
    return place ? load_from(l, kernel, node, place, at) : compute(l, kernel, node, at);
}

/* A kernel with a loop for each long axis, and `inner` innermost. Writes the position along each axis. Kernels with the
 * same counts have the same symbols, so that their addresses compare. */
static Kernel *start_kernel(Lowering *l, const Node *node, Shape shape, int inner, Axes serial, Size *at)
{
    Kernel *kernel = NEW(l->p->arena, Kernel);
    for (int i = 0; i <= shape.rank; i++) {
        int k = i == shape.rank ? inner : i;
        if (k < 0 || i == inner)
            continue;
        at[k] = l->p->sizes->zero;
        if (size_is(shape.axis[k], 1))
            continue;
        kernel->serial |= serial & AXIS(k) ? AXIS(kernel->rank) : 0;
        at[k] = kernel->index[kernel->rank] = size_shared_index(kernel->rank, shape.axis[k]);
        kernel->rank++;
    }
    VEC_PUSH(l->p->arena, l->block->steps, (Step){.kind = STEP_KERNEL, .node = node, .kernel = kernel});
    return kernel;
}

/* Stores run along memory where they can. A short run is not worth reading across for. */
static int inner_axis(const Lowering *l, const Node *node, const Place *place)
{
    int stored = unit_stride_axis(place, node->shape), read = l->layouts[node->id].axis;
    return stored < 0 || (read >= 0 && node->shape.axis[stored]->high < 4 && node->shape.axis[read]->high >= 16)
               ? read
               : stored;
}

void add_value_kernel(Lowering *l, const Node *node, const Place *place, Size keep, bool exclusive)
{
    Size at[MAX_RANK];
    Kernel *kernel = start_kernel(l, node, node->shape, inner_axis(l, node, place), 0, at);
    const Place *own = l->places[node->id];
    Expr *value = own && own->buffer == place->buffer && !own->settled ? compute(l, kernel, node, at)
                                                                       : expr_of(l, kernel, node, at);
    Store store = {value, place->buffer, place_address(place, at, node->shape.rank), keep, NULL, NULL, exclusive};
    VEC_PUSH(l->p->arena, kernel->stores, store);
}

void add_copy_kernel(Lowering *l, const Node *node, const Place *from, const Place *to)
{
    Size at[MAX_RANK];
    Kernel *kernel = start_kernel(l, node, node->shape, inner_axis(l, node, to), 0, at);
    Expr *value = load_expr(l->p, kernel, from->buffer, place_address(from, at, node->shape.rank), false);
    VEC_PUSH(l->p->arena, kernel->stores,
             (Store){value, to->buffer, place_address(to, at, node->shape.rank), l->p->sizes->zero, NULL, NULL, true});
}

/* The axes along which some index of these views varies, so that two positions may mean one element. */
static Axes picking_axes(const Node *view)
{
    Axes axes = 0;
    for (; view->op == OP_VIEW; view = view->in[0])
        axes |= view->count > 1 ? varying_axes(view->in[1]) : 0;
    return axes;
}

/* Stores each element where `target`, views that keep the axes of a variable, would load it from. */
void add_patch_kernel(Lowering *l, const Node *node, const Node *target)
{
    Size at[MAX_RANK], mapped[MAX_RANK];
    const int inner = unit_stride_axis(l->places[node->id], node->shape);
    Kernel *kernel = start_kernel(l, node, node->shape, inner, picking_axes(target), at);
    kernel->alone = true;
    Expr *value = expr_of(l, kernel, node, at);
    for (; target->op == OP_VIEW; target = target->in[0]) {
        map_position(l, kernel, target, at, mapped);
        memcpy(at, mapped, sizeof at);
    }
    const Place *place = l->places[target->id];
    const Size address = place_address(place, at, target->shape.rank);
    VEC_PUSH(l->p->arena, kernel->stores, (Store){value, place->buffer, address, l->p->sizes->zero, NULL, NULL, false});
}

static void add_reduction(Lowering *l, const Addend *term)
{
    const Node *node = term->node, *x = node->in[0];
    Size at[MAX_RANK];
    Kernel *kernel = start_kernel(l, node, x->shape, l->layouts[x->id].axis, node->attr.axes, at);
    const Reduction *reduction = reduction_of(node->op);
    kernel->alone |= reduction->finish == FINISH_PREFIXES;
    kernel->cost += op_info[node->op].cost;
    Size position = reduction->finish == FINISH_POSITION
                        ? size_at(row_major_position(l->p->sizes, x->shape, node->attr.axes), at)
                        : NULL;
    Expr *value = expr_of(l, kernel, x, at);
    for (int k = 0; k < node->shape.rank; k++)
        if (size_is(node->shape.axis[k], 1))
            at[k] = l->p->sizes->zero;
    Size address = place_address(&term->place, at, node->shape.rank);
    VEC_PUSH(l->p->arena, kernel->stores,
             (Store){value, term->place.buffer, address, term->keep, reduction, position, term->exclusive});
}

static void add_scatter(Lowering *l, const Addend *term)
{
    const Node *embed = term->node, *x = embed->in[0];
    Axes owned = owned_axes(embed);
    int inner = l->layouts[x->id].axis, stored = unit_stride_axis(&term->place, embed->shape);
    if (stored >= 0 && embed->attr.map[stored]->axes & owned)
        inner = __builtin_ctz(embed->attr.map[stored]->axes & owned);
    Size at[MAX_RANK], mapped[MAX_RANK];
    Kernel *kernel = start_kernel(l, embed, x->shape, inner, ~owned, at);
    kernel->alone = true;
    Expr *value = expr_of(l, kernel, x, at);
    map_position(l, kernel, embed, at, mapped);
    Size address = place_address(&term->place, mapped, embed->shape.rank);
    VEC_PUSH(l->p->arena, kernel->stores, (Store){value, term->place.buffer, address, term->keep, NULL, NULL, false});
}

void add_term_kernel(Lowering *l, const Addend *term)
{
    if (term->kind == TERM_SCATTER)
        add_scatter(l, term);
    else if (node_family(term->node) == FAMILY_REDUCTION && term->kind == TERM_DIRECT)
        add_reduction(l, term);
    else
        add_value_kernel(l, term->node, &term->place, term->keep, term->exclusive);
}

void add_zero_kernel(Lowering *l, const Sum *sum)
{
    const Node *node = sum->node;
    Size at[MAX_RANK];
    Kernel *kernel = start_kernel(l, node, node->shape, unit_stride_axis(&sum->place, node->shape), 0, at);
    Expr *zero = make_expr(l->p, &(Expr){.op = OP_CONST, .type = node->type});
    Size address = place_address(&sum->place, at, node->shape.rank);
    VEC_PUSH(l->p->arena, kernel->stores,
             (Store){zero, sum->place.buffer, address, l->p->sizes->zero, NULL, NULL, false});
    VEC_LAST(l->block->steps).guard = may_add(sum->keep) ? GUARD_REPLACING : GUARD_NONE;
}

/* Adds a partial sum to `to`, and zeroes it. Where `due` is 0, and not 1, the kernel has no turns. */
void add_join_kernel(Lowering *l, const Node *node, const Place *from, const Place *to, Size due)
{
    Sizes *sizes = l->p->sizes;
    Size at[MAX_RANK];
    Shape shape = node->shape.rank ? node->shape : (Shape){1, {sizes->one}};
    int inner = unit_stride_axis(from, node->shape), outer = inner == 0 && shape.rank > 1;
    shape.axis[outer] = size_mul(shape.axis[outer], due);
    Kernel *kernel = start_kernel(l, node, shape, inner, 0, at);
    kernel->alone = true;
    Size source = place_address(from, at, node->shape.rank), target = place_address(to, at, node->shape.rank);
    Expr *partial = load_expr(l->p, kernel, from->buffer, source, false);
    Expr *zero = make_expr(l->p, &(Expr){.op = OP_CONST, .type = node->type});
    VEC_PUSH(l->p->arena, kernel->stores, (Store){partial, to->buffer, target, sizes->one, NULL, NULL, false});
    VEC_PUSH(l->p->arena, kernel->stores, (Store){zero, from->buffer, source, sizes->zero, NULL, NULL, false});
}
