#include "passes/program/stacks.h"

#include <string.h>

#include "ir/copy.h"
#include "ir/plan/names.h"
#include "passes/program/compose.h"
#include "support/layer_names.h"

typedef struct {
    int stack, row; /* -1 if it is in none */
} Row;

static Row row_of(const Stacks *s, int variable)
{
    for (int k = 0; k < s->stacks.count; k++)
        for (int row = 0; row < s->stacks.items[k].count; row++)
            if (s->stacks.items[k].items[row] == variable)
                return (Row){k, row};
    return (Row){-1, -1};
}

const Variable *variable_read_by(const Stacks *s, const Node *arg)
{
    const int index = arg->attr.arg.index, stack = index - s->build->storage.count;
    return &s->build->storage.items[stack < 0 ? index : *s->stacks.items[stack].items].variable;
}

static const Derivative *derivative_by(const Program *program, int variable)
{
    for (int k = 0; program->derivatives && k < program->derivatives->wanted.count; k++) {
        const Derivative *wanted = &program->derivatives->wanted.items[k];
        if (wanted->kind == RESULT_GRADIENT && wanted->arg->attr.arg.index == variable)
            return wanted;
    }
    return NULL;
}

static bool evenly_spaced(const Build *build, Stack variables, Holding holding)
{
    const Storage *storage = build->storage.items;
    const int *v = variables.items;
    const int64_t pitch = storage_offset(&storage[v[1]], holding) - storage_offset(&storage[v[0]], holding);
    bool even = pitch > 0;
    for (int row = 2; row < variables.count; row++)
        even &= storage_offset(&storage[v[row]], holding) - storage_offset(&storage[v[row - 1]], holding) == pitch;
    return even;
}

/* Training may read a slot in a parameter's place, but the gradient is the parameter's. Empty if none is wanted. */
static Stack gradient_owners(const Stacks *s, Stack stack)
{
    Stack owners = {0};
    VEC_EACH (int, v, stack)
        if (derivative_by(s->program, *v) && derivative_by(s->program, *v)->reached)
            VEC_PUSH(s->build->model->arena, owners, derivative_by(s->program, *v)->index);
    return owners;
}

static bool stored_alike(const AxisOrder *a, const AxisOrder *b)
{
    return !memcmp(a->axis, b->axis, sizeof a->axis) && a->encoding == b->encoding && a->pitch == b->pitch &&
           a->offloaded == b->offloaded;
}

static bool can_stack(const Stacks *s, Stack stack)
{
    const Build *build = s->build;
    VEC_EACH (int, v, stack)
        if (*v >= build->storage.count || row_of(s, *v).stack >= 0 ||
            !stored_alike(&build->orders.items[*v], &build->orders.items[*stack.items]))
            return false;
    const Stack owners = gradient_owners(s, stack);
    return build->storage.items[*stack.items].variable.shape.rank < MODEL_RANK &&
           evenly_spaced(build, stack, OF_VALUES) &&
           (!owners.count || (owners.count == stack.count && evenly_spaced(build, owners, OF_GRADIENTS)));
}

static Node *read_stack(const Stacks *s, Builder *b, int number, int first_index)
{
    const Stack *stack = &s->stacks.items[number];
    const Variable *first = &s->build->storage.items[*stack->items].variable;
    Builder root = *b;
    while (root.graph->outer)
        root.graph = root.graph->outer;
    return ir_arg(&root, ARG_VARIABLE, first_index + number, first->type,
                  shape_insert(first->shape, 0, size_of(b->sizes, stack->count)));
}

Node *stacked_variable(Stacks *s, Builder *b, Node *const *variables, int count, Size turn)
{
    Stack fresh = {0};
    const bool reversed = variables[1]->attr.arg.index < variables[0]->attr.arg.index;
    for (int k = 0; k < count; k++)
        VEC_PUSH(b->arena, fresh, variables[reversed ? count - 1 - k : k]->attr.arg.index);
    if (can_stack(s, fresh))
        VEC_PUSH(b->arena, s->stacks, fresh);
    const Row first = row_of(s, variables[0]->attr.arg.index);
    const int step = row_of(s, variables[1]->attr.arg.index).row - first.row;
    for (int k = 0; k < count; k++) {
        const int row = first.row + k * step;
        if (first.stack < 0 || row < 0 || row >= s->stacks.items[first.stack].count ||
            s->stacks.items[first.stack].items[row] != variables[k]->attr.arg.index)
            return NULL;
    }
    return ir_at(b, read_stack(s, b, first.stack, s->build->storage.count),
                 size_plus(size_times(turn, step), first.row));
}

static int add_stack_storage(Build *build, Stack stack, Holding holding)
{
    Storage span = build->storage.items[*stack.items];
    const Storage *second = &build->storage.items[stack.items[1]];
    const Buffer row = {.type = span.variable.type,
                        .bytes = storage_offset(second, holding) - storage_offset(&span, holding),
                        .encoding = span.variable.encoding};
    const bool scattered = span.borrowed && holding != OF_PENDING;
    AxisOrder order = {.encoding = row.encoding,
                       .pitch = scattered ? 2 * gradc_round_up(shape_bound(span.variable.shape) + 1, GRADC_ALIGN)
                                          : buffer_elements(&row),
                       .offloaded = build->orders.items[*stack.items].offloaded,
                       .scattered = scattered};
    for (int k = 1; k < MODEL_RANK; k++)
        order.axis[k] = build->orders.items[*stack.items].axis[k - 1] + 1;
    span.variable.shape = shape_insert(span.variable.shape, 0, size_of(build->model->sizes, stack.count));
    const char *first = storage_name(build, *stack.items), *last = storage_name(build, VEC_LAST(stack));
    const char *pattern = layer_pattern(build->model->arena, first, last);
    span.variable.name = pattern ? pattern : arena_printf(build->model->arena, "%s to %s", first, last);
    return add_storage(build,
                       (Storage){span.variable, span.value, span.gradient, span.pending, .borrowed = scattered,
                                 .row_step = scattered ? (int)row.bytes : 0},
                       order);
}

typedef struct {
    Stacks *stacks;
    int first_index;
    Row *rows; /* by variable */
} Settling;

static Node *through_stack(Copier *c, Node *node)
{
    const Settling *s = c->context;
    if (node->op != OP_ARG || node->attr.arg.kind != ARG_VARIABLE || node->attr.arg.index >= s->first_index)
        return NULL;
    const Row row = s->rows[node->attr.arg.index];
    return row.stack < 0
               ? NULL
               : ir_at(c->b, read_stack(s->stacks, c->b, row.stack, s->first_index), size_of(c->b->sizes, row.row));
}

/* Where a stack of states takes the rows of one value, a single result writes them all. */
static void merge_states(const Settling *s, Builder *b, int number)
{
    const Stack stack = s->stacks->stacks.items[number];
    Graph merged = {0};
    Node *whole = NULL;
    VEC_EACH (Result, result, b->graph->results) {
        const Row row =
            result->kind == RESULT_STATE && result->index < s->first_index ? s->rows[result->index] : (Row){-1, -1};
        Node *x = row.stack == number && result->value->op == OP_VIEW ? result->value->in[0] : NULL;
        if (x && (!whole || x == whole) && x->shape.rank && size_is(x->shape.axis[0], stack.count) &&
            ir_at(b, x, size_of(b->sizes, row.row)) == result->value)
            whole = x;
        else
            VEC_PUSH(b->arena, merged.results, *result);
    }
    if (merged.results.count + stack.count != b->graph->results.count ||
        !evenly_spaced(s->stacks->build, stack, OF_PENDING))
        return;
    b->graph->results = merged.results;
    ir_result(b, RESULT_STATE, add_stack_storage(s->stacks->build, stack, OF_PENDING), whole);
}

static Derivatives stacked_derivatives(const Settling *s, Builder *b)
{
    const Derivatives *old = s->stacks->program->derivatives;
    Derivatives made = {old->loss, .mixed = old->mixed};
    VEC_EACH (Derivative, wanted, old->wanted) {
        const Row row =
            wanted->kind == RESULT_GRADIENT && wanted->reached ? s->rows[wanted->arg->attr.arg.index] : (Row){-1, -1};
        if (row.stack < 0)
            VEC_PUSH(b->arena, made.wanted, *wanted);
        if (row.row != 0)
            continue;
        const Stack owners = gradient_owners(s->stacks, s->stacks->stacks.items[row.stack]);
        VEC_PUSH(b->arena, made.wanted,
                 (Derivative){read_stack(s->stacks, b, row.stack, s->first_index), RESULT_GRADIENT,
                              add_stack_storage(s->stacks->build, owners, OF_GRADIENTS), true});
    }
    return made;
}

void settle_stacks(Stacks *stacks)
{
    Build *build = stacks->build;
    Program *program = stacks->program;
    Builder b = {.arena = build->model->arena, .sizes = build->model->sizes};
    Settling s = {stacks, build->storage.count, NEW_ARRAY(b.arena, Row, build->storage.count)};
    for (int v = 0; v < s.first_index; v++)
        s.rows[v] = row_of(stacks, v);
    VEC_EACH (Stack, stack, stacks->stacks)
        add_stack_storage(build, *stack, OF_VALUES);
    program->graph = copy_graph(&b, program->graph, through_stack, &s);
    for (int number = 0; number < stacks->stacks.count; number++)
        merge_states(&s, &b, number);
    if (program->derivatives) {
        const Derivatives derivatives = stacked_derivatives(&s, &b);
        program->derivatives = arena_copy(b.arena, &derivatives, sizeof derivatives);
    }
}
