/* Products and convolutions, as calls of the runtime. */
#include "passes/lower/lowering.h"

static Place copied_place(Lowering *l, const Node *node, int inner, bool plain)
{
    enum { RECENT = 4 };
    VEC_EACH (Temporary, known, l->temporaries)
        if (known->node == node && known->step + RECENT > l->block->steps.count &&
            !(plain && known->place.buffer->encoding) && (inner < 0 || size_is(known->place.stride[inner], 1)))
            return known->place;
    Place place = (plain ? new_plain_place : new_place)(l, node, inner < 0 ? l->layouts[node->id].axis : inner);
    place.buffer->role = "copy";
    add_value_kernel(l, node, &place, l->p->sizes->zero, true);
    VEC_PUSH(l->p->arena, l->temporaries, (Temporary){node, place, l->block->steps.count});
    return place;
}

/* Where the value lies, with that axis innermost if `inner` is one. If it lies nowhere like that, it is copied. */
Place operand_place(Lowering *l, const Node *node, int inner)
{
    Place place;
    /* On a GPU, a table is part of the kernels that read it. */
    if (find_local_place(l, node, &place) && !(l->block->machine->device && place.buffer->kind == BUFFER_TABLE) &&
        (inner < 0 || size_is(node->shape.axis[inner], 1) || size_is(place.stride[inner], 1)))
        return place;
    return copied_place(l, node, inner, false);
}

/* As it lies in `place`, if it has one yet; or else as it would be stored. */
static gradc_encoding encoding_of(const Lowering *l, const Node *node, Place *place)
{
    return find_place(l, node, place) ? place->buffer->encoding : node_is_bf16(node) ? GRADC_AS_BF16 : GRADC_PLAIN;
}

/* The same, but decoded unless the call can do that. It is given a pointer, which must start a group. */
static Place call_operand(Lowering *l, const Node *call, int k, int inner)
{
    const Node *node = call->in[k];
    Place place;
    const bool decodes = call->op == OP_CONTRACT && l->block->machine->decodes;
    const gradc_encoding encoding = encoding_of(l, node, &place);
    if (!encoding || (decodes && (!gradc_has_scales(encoding) || size_is_multiple(place.offset, GRADC_GROUP))))
        return operand_place(l, node, inner);
    return copied_place(l, node, inner, true);
}

static bool is_rounded(const Lowering *l, const Node *node)
{
    return node_is_bf16(node) || encoding_of(l, node, &(Place){0}) == GRADC_AS_BF16;
}

static int64_t magnitude(Size size)
{
    return size->high > 0 ? size->high : -size->low;
}

/* Keeps a group's axes with the longest stride first. */
static void add_axis(ProductShape *shape, int group, ProductAxis axis)
{
    ProductAxis *axes = shape->axis[group];
    int at = shape->count[group]++;
    for (; at > 0 && (group == GROUP_K ? magnitude(axes[at - 1].a) < magnitude(axis.a)
                                       : magnitude(axes[at - 1].c) < magnitude(axis.c));
         at--)
        axes[at] = axes[at - 1];
    axes[at] = axis;
}

static void merge_axes(ProductShape *shape, int group)
{
    ProductAxis *axes = shape->axis[group];
    int kept = 0;
    for (int k = 0; k < shape->count[group]; k++) {
        ProductAxis axis = axes[k], *outer = kept ? &axes[kept - 1] : NULL;
        if (outer && outer->a == size_mul(axis.a, axis.size) && outer->b == size_mul(axis.b, axis.size) &&
            outer->c == size_mul(axis.c, axis.size)) {
            axis.size = size_mul(axis.size, outer->size);
            kept--;
        }
        axes[kept++] = axis;
    }
    shape->count[group] = kept;
}

/* `b` is the operand on that side. */
static ProductShape *product_shape(Lowerer *p, const Node *node, const Place *places, int b)
{
    ProductShape *shape = NEW(p->arena, ProductShape);
    for (int label = 0; label < 2 * MAX_RANK; label++) {
        Size size = NULL, stride[3] = {p->sizes->zero, p->sizes->zero, p->sizes->zero};
        bool in[3] = {false};
        for (int side = 0; side < 3; side++) {
            const Node *value = side < 2 ? node->in[side] : node;
            for (int k = 0; k < value->shape.rank; k++) {
                if (node->attr.labels.of[side][k] == label) {
                    size = value->shape.axis[k];
                    stride[side] = places[side].stride[k];
                    in[side] = true;
                }
            }
        }
        if (size)
            add_axis(shape,
                     !in[2]    ? GROUP_K
                     : !in[b]  ? GROUP_M
                     : !in[!b] ? GROUP_N
                               : GROUP_BATCH,
                     (ProductAxis){size, stride[!b], stride[b], stride[2]});
    }
    for (int group = 0; group < GROUPS; group++)
        merge_axes(shape, group);
    return shape;
}

/* Spatial axes go last, behind axes of size 1. */
static void set_conv_tensor(Sizes *sizes, const Node *node, const Place *place, Size *extent, Size *strides)
{
    int missing = 5 - node->shape.rank;
    for (int k = 0; k < 5; k++) {
        int axis = k < 2 ? k : k - missing;
        bool present = k < 2 || axis >= 2;
        strides[k] = present ? place->stride[axis] : sizes->zero;
        if (k >= 2)
            extent[k - 2] = present ? node->shape.axis[axis] : sizes->one;
    }
    if (size_is(node->shape.axis[1], 1))
        strides[1] = sizes->one;
}

static ConvShape *conv_shape(Lowerer *p, const Node *node, const Place *places)
{
    const Node *sides[] = {node->in[0], node->in[1], node};
    int x = node->op == OP_CONV_INPUT ? 2 : 0, w = node->op == OP_CONV_WEIGHT ? 2 : 1, y = 3 - x - w;
    ConvShape *shape = NEW(p->arena, ConvShape);
    shape->pass = node->op == OP_CONV         ? GRADC_CONV_OUTPUT
                  : node->op == OP_CONV_INPUT ? GRADC_CONV_INPUT
                                              : GRADC_CONV_WEIGHT;
    shape->batch = sides[x]->shape.axis[0];
    shape->inputs = sides[x]->shape.axis[1];
    shape->outputs = sides[y]->shape.axis[1];
    set_conv_tensor(p->sizes, sides[x], &places[x], shape->in, shape->x);
    set_conv_tensor(p->sizes, sides[w], &places[w], shape->kernel, shape->w);
    set_conv_tensor(p->sizes, sides[y], &places[y], shape->out, shape->y);
    const Convolution *conv = &node->attr.conv;
    shape->settings.groups = conv->groups;
    for (int k = 0, from = node->shape.rank - 5; k < 3; k++, from++) {
        shape->settings.stride[k] = from < 0 ? 1 : conv->stride[from];
        shape->settings.padding[k] = from < 0 ? 0 : conv->padding[from];
        shape->settings.dilation[k] = from < 0 ? 1 : conv->dilation[from];
    }
    return shape;
}

/* The outermost block before whose open loop the operand could be packed; NULL if there is none. */
static Lowering *packing_site(Lowering *l, const Node *node, const Place *place)
{
    bool fixed = l->p->options->pack && !place->buffer->changing;
    for (int k = 0; k < node->shape.rank; k++)
        fixed &= size_is_fixed(node->shape.axis[k]) && !place->stride[k]->indexed;
    Lowering *site = NULL;
    /* Tiles are there to save memory, which a copy of a large weight would spend again. */
    bool large = node_bytes(node) > 2 << 20;
    for (; fixed && l->outer && !(large && l->graph->tiles) && place->buffer->home != l->block &&
           !size_mentions(place->offset, l->block->index);
         l = l->outer)
        site = l->outer;
    return site;
}

static void pack_before(Lowering *site, const Node *node, Call *call)
{
    Call *pack = arena_copy(site->p->arena, call, sizeof *call);
    pack->c = (Place){.buffer = new_buffer(site, site->block, NULL, call->method.packed_bytes),
                      .offset = site->p->sizes->zero};
    pack->c.buffer->type = node->type;
    pack->c.buffer->role = "packed weight";
    pack->c.buffer->packed = true;
    VEC_PUSH(site->p->arena, site->block->steps, (Step){.kind = STEP_PACK, .node = node, .call = pack});
    call->b = pack->c;
}

/* The operand that gives the result its innermost axis, so that the product's rows run along memory. */
static int natural_right_side(const Node *node, const Place *result)
{
    int inner = unit_stride_axis(result, node->shape);
    for (int k = 0; inner >= 0 && k < node->in[1]->shape.rank; k++)
        if (node->attr.labels.of[1][k] == node->attr.labels.of[2][inner])
            return 1;
    return inner < 0;
}

/* A transposed convolution is CONV_INPUT, as a gradient is, and is marked as an adjoint too once it is recomputed. */
static bool may_be_forward(const Node *node)
{
    return node->op == OP_CONV || (node->op == OP_CONV_INPUT && (!node->adjoint || node_is_copy(node)));
}

static Method choose_method(const Lowering *l, const Call *call, const Node *node, bool packed)
{
    const LowerOptions *options = l->p->options;
    MethodRequest request = {type_bytes(node->type),
                             l->block->threads,
                             options->scratch_limit,
                             packed,
                             options->target.tf32,
                             may_be_forward(node),
                             .encodings = {call->a.buffer->encoding, call->b.buffer->encoding}};
    request.rounded =
        options->target.bf16 && node->type == TYPE_F32 && is_rounded(l, node->in[0]) && is_rounded(l, node->in[1]);
    request.tf32 |= request.rounded; /* which holds every bf16 */
    if (call->product) {
        gradc_product shape = product_at_bounds(call->product);
        return l->block->residence ? l->block->machine->resident_method(&shape, request, l->block->residence)
                                   : l->block->machine->product_method(&shape, request);
    }
    gradc_conv shape = conv_at_bounds(call->conv);
    return l->block->machine->conv_method(&shape, request);
}

/* It reads its operands as they lie, and in their order. */
static void add_chained_product(Lowering *l, const Addend *term)
{
    const Node *node = term->node;
    const Place places[] = {operand_place(l, node->in[0], -1), operand_place(l, node->in[1], -1), term->place};
    Call *call = NEW(l->p->arena, Call);
    *call = (Call){product_shape(l->p, node, places, 1), .a = places[0], places[1], places[2], term->keep};
    VEC_PUSH(l->p->arena, l->block->steps, (Step){.kind = STEP_CALL, .node = node, .call = call});
}

void add_call(Lowering *l, const Addend *term)
{
    if (runs_as_chain(l->block)) {
        add_chained_product(l, term);
        return;
    }
    const Node *node = term->node;
    bool is_product = node->op == OP_CONTRACT;
    Place places[] = {call_operand(l, node, 0, is_product ? -1 : 1), {0}, term->place};
    places[1] = call_operand(l, node, 1, node->op == OP_CONV_WEIGHT ? 1 : -1);
    int b = is_product ? natural_right_side(node, &term->place) : 1;
    if (is_product && !packing_site(l, node->in[b], &places[b]) && packing_site(l, node->in[!b], &places[!b]))
        b = !b;
    Lowering *site = node->op == OP_CONV_WEIGHT ? NULL : packing_site(l, node->in[b], &places[b]);

    Call *call = NEW(l->p->arena, Call);
    *call = (Call){.a = places[!b], .b = places[b], .c = term->place, .keep = term->keep};
    if (is_product)
        call->product = product_shape(l->p, node, places, b);
    else
        call->conv = conv_shape(l->p, node, places);
    call->method = choose_method(l, call, node, false);
    Method packed = site ? choose_method(l, call, node, true) : call->method;
    if (packed.seconds < 0.96 * call->method.seconds)
        call->method = packed;
    if (site && call->method.packed_bytes)
        pack_before(site, node, call);
    Buffer *scratch = new_buffer(l, l->block, NULL, call->method.scratch_bytes);
    scratch->role = "scratch";
    VEC_PUSH(l->p->arena, l->block->steps, (Step){.kind = STEP_CALL, .node = node, .call = call, .scratch = scratch});
}

/* Finds the convolutions whose weight is the variable itself. `variables` has, by id, 1 + the variable's number. */
static void order_weights(const Machine *machine, Arena *arena, Sizes *sizes, const Graph *graph, int *variables,
                          AxisOrder *orders)
{
    EACH_NODE (node, graph) {
        if (node->op == OP_LOOP) {
            int *inner = NEW_ARRAY(arena, int, node->attr.body->nodes.count);
            EACH_NODE (arg, node->attr.body)
                inner[arg->id] = arg->op == OP_ARG ? variables[node->in[arg->attr.arg.index]->id] : 0;
            order_weights(machine, arena, sizes, node->attr.body, inner, orders);
        }
        if (node->op == OP_BF16)
            variables[node->id] = variables[node->in[0]->id];
        if ((node->op != OP_CONV && node->op != OP_CONV_INPUT) || !variables[node->in[1]->id] ||
            orders[variables[node->in[1]->id] - 1].encoding)
            continue;
        const Place places[] = {dense_place(sizes, NULL, node->in[0]->shape, 1),
                                dense_place(sizes, NULL, node->in[1]->shape, -1),
                                dense_place(sizes, NULL, node->shape, 1)};
        gradc_conv shape = conv_at_bounds(conv_shape(&(Lowerer){.arena = arena, .sizes = sizes}, node, places));
        int order[5], *axis = orders[variables[node->in[1]->id] - 1].axis, missing = 5 - node->shape.rank;
        machine->conv_weight_order(&shape, order);
        for (int k = 0; k < 5; k++)
            if (order[k] < 2 || order[k] >= 2 + missing)
                *axis++ = order[k] < 2 ? order[k] : order[k] - missing;
    }
}

AxisOrder *choose_variable_orders(Arena *arena, const Model *model, const Target *target)
{
    AxisOrder *orders = NEW_ARRAY(arena, AxisOrder, model->variables.count);
    for (int v = 0; v < model->variables.count; v++) {
        orders[v] = row_major_order();
        orders[v].encoding = model->variables.items[v].encoding;
    }
    const Machine *machine = machine_of(target);
    if (!machine->conv_weight_order)
        return orders;
    const Graph *graph = model->evaluation.graph;
    int *variables = NEW_ARRAY(arena, int, graph->nodes.count);
    EACH_NODE (node, graph)
        variables[node->id] = node->op == OP_ARG && node->attr.arg.kind == ARG_VARIABLE ? node->attr.arg.index + 1 : 0;
    order_weights(machine, arena, model->sizes, graph, variables, orders);
    return orders;
}
