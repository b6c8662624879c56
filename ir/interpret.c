#include "ir/interpret.h"

#include <assert.h>
#include <math.h>

#include "ir/evaluate.h"
#include "runtime/random.h"
#include "runtime/scalar.h"

typedef struct {
    int rank;
    int64_t size[MAX_RANK], count;
    Scalar *data;
} Tensor;

/* One run of one graph. */
typedef struct Frame {
    Arena *arena;
    const Arguments *arguments;
    const struct Frame *outer;
    const Graph *graph;
    Tensor *operands, *values, **loops;
    int64_t turn, picked;
    const int64_t *position;
    bool *failed;
} Frame;

static void run_graph(Frame *frame);

static int64_t look_up(const Symbol *symbol, const void *context)
{
    const Frame *frame = context;
    switch (symbol->kind) {
    case SYMBOL_DIM: return frame->arguments->dims[symbol->number];
    case SYMBOL_AXIS: return frame->position[symbol->number];
    case SYMBOL_PICKED: return frame->picked;
    default:
        while (frame->graph->index != symbol->size)
            frame = frame->outer;
        return frame->turn;
    }
}

static int64_t value_of(const Frame *frame, Size size)
{
    return size_evaluate(size, look_up, frame);
}

static Tensor measure(const Frame *frame, Shape shape)
{
    Tensor tensor = {.rank = shape.rank, .count = 1};
    for (int k = 0; k < shape.rank; k++) {
        tensor.count *= tensor.size[k] = value_of(frame, shape.axis[k]);
        assert(tensor.size[k] >= 0 && tensor.size[k] <= gradc_max(shape.axis[k]->high, 0));
    }
    return tensor;
}

int64_t interpret_elements(Shape shape, const int64_t *dims)
{
    return measure(&(Frame){.arguments = &(Arguments){.dims = dims}}, shape).count;
}

static void position_of(const Tensor *tensor, int64_t at, int64_t *position)
{
    for (int k = tensor->rank; k-- > 0; at /= tensor->size[k])
        position[k] = at % tensor->size[k];
}

static Scalar *element(const Tensor *tensor, const int64_t *position)
{
    int64_t at = 0;
    for (int k = 0; k < tensor->rank; k++) {
        assert(position[k] >= 0 && position[k] < tensor->size[k]);
        at = at * tensor->size[k] + position[k];
    }
    return &tensor->data[at];
}

static void add_to(Scalar *sum, Type type, Scalar x)
{
    *sum = evaluate_element(OP_ADD, type, type, (Scalar[]){*sum, x});
}

static const Tensor *operand(const Frame *frame, const Node *node, int k)
{
    return &frame->values[node->in[k]->id];
}

static Scalar one_element(Frame *frame, const Node *node, int64_t at)
{
    Scalar in[MOST_OPERANDS] = {0};
    for (int k = 0; k < node->count; k++)
        in[k] = operand(frame, node, k)->data[at];
    const Arguments *arguments = frame->arguments;
    switch (node->op) {
    case OP_CONST: return node->attr.value;
    case OP_TABLE: return node->attr.table[at];
    case OP_INDEX: return (Scalar){.i = value_of(frame, node->attr.size)};
    case OP_RESHAPE: return in[0];
    case OP_CHECK: *frame->failed |= in[0].i < 0 || in[0].i >= value_of(frame, node->attr.size); return in[0];
    case OP_CALL: *frame->failed = true; return in[0];
    case OP_RANDOM:
        if (node->type == TYPE_F32)
            return (Scalar){.f = gradc_uniformf(arguments->seed, arguments->draw, (uint32_t)in[2].i, in[1].i, in[0].i)};
        return (Scalar){.f = gradc_uniformd(arguments->seed, arguments->draw, (uint32_t)in[2].i, in[1].i, in[0].i)};
    default: return evaluate_element(node->op, node->type, node->in[node->count - 1]->type, in);
    }
}

static void run_elements(Frame *frame, const Node *node, Tensor *y)
{
    int64_t position[MAX_RANK];
    frame->position = position;
    for (int64_t at = 0; at < y->count; at++) {
        if (node->op == OP_INDEX)
            position_of(y, at, position);
        y->data[at] = one_element(frame, node, at);
    }
    frame->position = NULL;
}

static void run_map(Frame *frame, const Node *node, Tensor *y)
{
    const Tensor *x = operand(frame, node, 0), *domain = node->op == OP_VIEW ? y : x;
    int64_t position[MAX_RANK], mapped[MAX_RANK] = {0};
    frame->position = position;
    for (int64_t at = 0; at < domain->count; at++) {
        position_of(domain, at, position);
        frame->picked = node->count > 1 ? operand(frame, node, 1)->data[at].i : 0;
        for (int k = 0; k < node_map_length(node); k++)
            mapped[k] = value_of(frame, node->attr.map[k]);
        if (node->op == OP_VIEW)
            y->data[at] = *element(x, mapped);
        else
            add_to(element(y, mapped), node->type, x->data[at]);
    }
    frame->position = NULL;
}

static double mean_of(Scalar *const *run, int64_t count)
{
    double pivot = count ? run[0]->f : NAN, offset = 0;
    for (int64_t i = 0; i < count; i++)
        offset += (run[i]->f - pivot) / (double)count;
    return pivot + offset;
}

static double std_of(Scalar *const *run, int64_t count)
{
    double mean = mean_of(run, count), length = 0;
    for (int64_t i = 0; i < count; i++)
        length = hypot(length, run[i]->f - mean);
    return isnan(mean) ? mean : length / sqrt((double)count);
}

static Scalar reduce_run(const Node *node, Scalar *const *run, int64_t count)
{
    const Reduction *reduction = reduction_of(node->op);
    if (reduction->finish == FINISH_MOMENT)
        return (Scalar){.f = (node->op == OP_MEAN ? mean_of : std_of)(run, count)};
    Type type = node->in[0]->type;
    Scalar merged = type_is_float(type) ? (Scalar){.f = reduction->start} : count ? *run[0] : (Scalar){0};
    int64_t best = 0;
    for (int64_t i = !type_is_float(type); i < count; i++) {
        Scalar next = evaluate_element(reduction->merge, type, type, (Scalar[]){merged, *run[i]});
        if (type_is_float(type) ? !isnan(merged.f) && next.f != merged.f : next.i != merged.i)
            best = i;
        merged = next;
    }
    return reduction->finish == FINISH_POSITION ? (Scalar){.i = best} : merged;
}

static void run_reduction(const Frame *frame, const Node *node, Tensor *y)
{
    const Tensor *x = operand(frame, node, 0);
    Tensor kept = *x, reduced = *x;
    kept.count = reduced.count = 1;
    for (int k = 0; k < x->rank; k++) {
        (node->attr.axes & AXIS(k) ? &kept : &reduced)->size[k] = 1;
        kept.count *= kept.size[k];
        reduced.count *= reduced.size[k];
    }
    Scalar **run = NEW_ARRAY(frame->arena, Scalar *, reduced.count);
    int64_t base[MAX_RANK] = {0}, position[MAX_RANK] = {0};
    for (int64_t at = 0; at < kept.count; at++) {
        position_of(&kept, at, base);
        Scalar total = {0};
        for (int64_t i = 0; i < reduced.count; i++) {
            position_of(&reduced, i, position);
            for (int k = 0; k < x->rank; k++)
                position[k] += base[k];
            run[i] = element(x, position);
            add_to(&total, node->in[0]->type, *run[i]);
            if (node->op == OP_CUMSUM)
                *element(y, position) = total;
        }
        if (node->op != OP_CUMSUM)
            y->data[at] = reduce_run(node, run, reduced.count);
    }
}

static void run_contraction(const Frame *frame, const Node *node, Tensor *y)
{
    const Tensor *sides[] = {operand(frame, node, 0), operand(frame, node, 1), y};
    int64_t sizes[2 * MAX_RANK] = {0}, strides[3][2 * MAX_RANK] = {0}, count = 1;
    int labels = 0;
    for (int side = 0; side < 3; side++) {
        int64_t stride = 1;
        for (int k = sides[side]->rank; k-- > 0; stride *= sides[side]->size[k]) {
            int label = (unsigned char)node->attr.labels.of[side][k];
            sizes[label] = sides[side]->size[k];
            strides[side][label] = stride;
            labels = label >= labels ? label + 1 : labels;
        }
    }
    for (int label = 0; label < labels; label++)
        count *= sizes[label];
    for (int64_t i = 0; i < count; i++) {
        int64_t at[3] = {0}, rest = i;
        for (int label = 0; label < labels; rest /= sizes[label++])
            for (int side = 0; side < 3; side++)
                at[side] += rest % sizes[label] * strides[side][label];
        y->data[at[2]].f += sides[0]->data[at[0]].f * sides[1]->data[at[1]].f;
    }
}

static void run_convolution(const Frame *frame, const Node *node, Tensor *made)
{
    const Convolution *conv = &node->attr.conv;
    const Tensor *first = operand(frame, node, 0), *second = operand(frame, node, 1);
    const Tensor *x = node->op == OP_CONV_INPUT ? made : first, *w = node->op == OP_CONV_WEIGHT ? made : second;
    const Tensor *y = node->op == OP_CONV ? made : node->op == OP_CONV_INPUT ? first : second;
    int64_t at_x[MAX_RANK] = {0}, at_w[MAX_RANK] = {0}, at_y[MAX_RANK] = {0},
            taps = w->size[0] ? w->count / w->size[0] : 0;
    for (int64_t i = 0; i < y->count; i++) {
        position_of(y, i, at_y);
        for (int64_t j = at_y[1] * taps; j < (at_y[1] + 1) * taps; j++) {
            position_of(w, j, at_w);
            at_x[0] = at_y[0];
            at_x[1] = at_y[1] / (w->size[0] / conv->groups) * w->size[1] + at_w[1];
            bool inside = true;
            for (int k = 2; k < x->rank; k++) {
                at_x[k] = at_y[k] * conv->stride[k - 2] + at_w[k] * conv->dilation[k - 2] - conv->padding[k - 2];
                inside &= at_x[k] >= 0 && at_x[k] < x->size[k];
            }
            if (inside && made == y)
                y->data[i].f += element(x, at_x)->f * w->data[j].f;
            else if (inside && made == x)
                element(x, at_x)->f += y->data[i].f * w->data[j].f;
            else if (inside)
                w->data[j].f += y->data[i].f * element(x, at_x)->f;
        }
    }
}

/* Zeroes the elements that a RESULT_WRITE replaces. */
static void clear_written(Frame *turn, const Node *embed, const Tensor *kept)
{
    int64_t position[MAX_RANK], mapped[MAX_RANK] = {0};
    const Tensor *x = operand(turn, embed, 0);
    turn->position = position;
    for (int64_t at = 0; at < x->count; at++) {
        position_of(x, at, position);
        for (int k = 0; k < kept->rank; k++)
            mapped[k] = value_of(turn, embed->attr.map[k]);
        element(kept, mapped)->i = 0;
    }
    turn->position = NULL;
}

static void end_turn(Frame *turn)
{
    /* Values are copied first, since one result may be another's old value. */
    Tensor *next = NEW_ARRAY(turn->arena, Tensor, turn->graph->results.count), *value = next;
    VEC_EACH (Result, result, turn->graph->results) {
        *value = turn->values[result->value->id];
        value->data = arena_copy(turn->arena, value->data, (size_t)value->count * sizeof(Scalar));
        value++;
    }
    VEC_EACH (Result, result, turn->graph->results) {
        Scalar *kept = turn->operands[result->index].data;
        if (result->kind == RESULT_WRITE)
            clear_written(turn, result->value, &turn->operands[result->index]);
        for (int64_t at = 0; at < next->count; at++) {
            assert(result->kind < RESULT_PLACE || !next->data[at].i || !kept[at].i);
            if (result->kind == RESULT_CARRY)
                kept[at] = next->data[at];
            else
                add_to(&kept[at], result->value->type, next->data[at]);
        }
        next++;
    }
}

static void run_loop(const Frame *frame, const Node *loop)
{
    const Graph *body = loop->attr.body;
    Tensor *operands = frame->loops[loop->id] = NEW_ARRAY(frame->arena, Tensor, loop->count);
    for (int k = 0; k < loop->count; k++) {
        operands[k] = *operand(frame, loop, k);
        if (result_from(body, k))
            operands[k].data = arena_copy(frame->arena, operands[k].data, (size_t)operands[k].count * sizeof(Scalar));
    }
    const Result *limit = loop_limit(body);
    for (int64_t t = 0; t < value_of(frame, body->count) && !*frame->failed; t++) {
        if (limit && (t < operands[limit->index].data->i) != (limit->value->op == OP_STOP))
            continue;
        Frame turn = {arena_new(), frame->arguments, frame, body, operands, .turn = t, .failed = frame->failed};
        run_graph(&turn);
        if (!*frame->failed)
            end_turn(&turn);
        arena_free(turn.arena);
    }
}

static Scalar *argument(const Frame *frame, const Node *node)
{
    int index = node->attr.arg.index;
    if (node->attr.arg.kind == ARG_OPERAND)
        return frame->operands[index].data;
    if (node->attr.arg.kind == ARG_SCALAR)
        return (Scalar *)frame->arguments->scalars + index;
    return (Scalar *)(node->attr.arg.kind == ARG_INPUT ? frame->arguments->inputs : frame->arguments->variables)[index];
}

static void run_node(Frame *frame, const Node *node)
{
    Tensor *y = &frame->values[node->id];
    *y = measure(frame, node->shape);
    switch (node->op) {
    case OP_ARG: y->data = argument(frame, node); return;
    case OP_CUSTOM: y->data = operand(frame, node, 0)->data; return;
    case OP_LOOP: run_loop(frame, node); return;
    case OP_RESULT:
        *y = frame->loops[node->in[0]->id][node->in[0]->attr.body->results.items[node->attr.result].index];
        return;
    default: y->data = NEW_ARRAY(frame->arena, Scalar, y->count);
    }
    if (node->op == OP_VIEW || node->op == OP_EMBED)
        run_map(frame, node, y);
    else if (node_family(node) == FAMILY_REDUCTION)
        run_reduction(frame, node, y);
    else if (node->op == OP_CONTRACT)
        run_contraction(frame, node, y);
    else if (node_is_convolution(node))
        run_convolution(frame, node, y);
    else
        run_elements(frame, node, y);
}

static void run_graph(Frame *frame)
{
    const bool *needed = graph_needed(frame->arena, frame->graph);
    frame->values = NEW_ARRAY(frame->arena, Tensor, frame->graph->nodes.count);
    frame->loops = NEW_ARRAY(frame->arena, Tensor *, frame->graph->nodes.count);
    EACH_NODE (node, frame->graph)
        if (needed[node->id] && !*frame->failed)
            run_node(frame, node);
}

Scalar **interpret(Arena *arena, const Graph *graph, const Arguments *arguments)
{
    bool failed = false;
    Frame frame = {.arena = arena, .arguments = arguments, .graph = graph, .failed = &failed};
    run_graph(&frame);
    Scalar **results = NEW_ARRAY(arena, Scalar *, graph->results.count);
    for (int k = 0; k < graph->results.count; k++)
        results[k] = frame.values[graph->results.items[k].value->id].data;
    return failed ? NULL : results;
}
