/* Prints a kernel's values, each in the outermost loop that has all it depends on. */
#include "codegen/nest.h"

#include <ctype.h>
#include <string.h>

#include "codegen/callees.h"
#include "codegen/method.h"

Axes size_loops(Nest *n, Size size)
{
    Axes loops = 0;
    size = kernel_size(n->kernel, size);
    for (int k = 0; k < n->kernel->rank; k++)
        if (size_mentions(size, n->kernel->index[k]))
            loops |= AXIS(k);
    VEC_EACH (Expr *, pick, n->kernel->picks)
        if (size_mentions(size, (*pick)->symbol))
            loops |= value_of(n, *pick)->loops;
    return loops;
}

Value *value_of(Nest *n, const Expr *expr)
{
    Value *value = map_get(&n->values, &expr, sizeof expr);
    if (value)
        return value;
    value = NEW(n->arena, Value);
    if (expr->op == OP_LOAD || expr->op == OP_INDEX)
        value->loops = size_loops(n, expr->attr.size);
    for (int k = 0; k < MOST_OPERANDS && expr->in[k]; k++)
        value->loops |= value_of(n, expr->in[k])->loops;
    /* A check belongs to its element: hoisted, it could fail for a tensor that is empty. */
    if (expr->op == OP_CHECK)
        value->loops = ALL_AXES(n->kernel->rank);
    *map_slot(n->arena, &n->values, &expr, sizeof expr) = value;
    return value;
}

bool varies(Nest *n, const Expr *expr)
{
    return n->vector && value_of(n, expr)->loops & AXIS(n->inner);
}

const char *pointer_type(const Nest *n, int position)
{
    const Buffer *buffer = n->parameters.buffers.items[position];
    return arena_printf(n->arena, "%s%s *", kernel_writes(n->kernel, buffer) ? "" : "const ", c_element(buffer));
}

const char *pointer_name(const Nest *n, int position)
{
    return c_local(n->arena, n->anonymous ? "p" : buffer_name(n->unit->build, n->parameters.buffers.items[position]),
                   position);
}

const char *symbol_name(const Nest *n, int position)
{
    enum { PAST_POINTERS = 100 };
    const Symbol *symbol = size_symbol(n->parameters.symbols.items[position]);
    return n->anonymous ? c_local(n->arena, "s", position) : symbol_local(n->arena, symbol, PAST_POINTERS + position);
}

static const char *name_symbol(const Symbol *symbol, void *context)
{
    Nest *n = context;
    /* A formula that is the same throughout is worked out once, by the caller. */
    if (symbol->kind != SYMBOL_DIM && symbol->kind != SYMBOL_INDEX &&
        (size_loops(n, symbol->size) || mentions_pick(n->kernel, symbol->size)))
        return NULL;
    for (int k = 0; k < n->kernel->rank; k++)
        if (n->kernel->index[k] == symbol->size)
            return arena_printf(n->arena, k == n->inner && n->in_lanes ? "(i%d + lane)" : "i%d", k);
    VEC_EACH (Expr *, pick, n->kernel->picks)
        if ((*pick)->symbol == symbol->size)
            return scalar_of(n, *pick);
    return symbol_name(n, parameter_symbol(n->arena, &n->parameters, symbol->size));
}

const char *nest_size(Nest *n, Size size)
{
    return size_code(n->arena, kernel_size(n->kernel, size), name_symbol, n);
}

static const char *nest_pointer(Nest *n, Buffer *buffer)
{
    if (buffer->kind == BUFFER_TABLE && n->unit->build->target.cuda)
        return table_name(n->unit, buffer->node);
    return pointer_name(n, parameter_buffer(n->arena, &n->parameters.buffers, buffer));
}

const char *spell_form(Arena *arena, const char *form, Type type, Type from, const char *const *operands)
{
    Text text = {.arena = arena};
    for (const char *at = form; *at; at++) {
        if (*at != '$')
            text_append(&text, at, 1);
        else if (isdigit((unsigned char)*++at))
            text_add(&text, operands[*at - '0']);
        else if (*at == 'T')
            text_add(&text, type == TYPE_BOOL ? "0 != " : c_type(type));
        else if (*at == 'd' || from != TYPE_F64) /* libm's functions of a double have no suffix */
            text_add(&text, c_suffix(from));
    }
    return text_string(&text);
}

const char *fill_form(Nest *n, const char *form, const Expr *expr, const char *(*operand)(Nest *, const Expr *))
{
    const char *operands[MOST_OPERANDS] = {0};
    for (int k = 0; k < MOST_OPERANDS && expr->in[k]; k++)
        operands[k] = operand(n, expr->in[k]);
    return spell_form(n->arena, form, expr->type, expr->in[expr->op == OP_SELECT]->type, operands);
}

const char *scalar_of(Nest *n, const Expr *expr)
{
    if (expr->op != OP_CONST)
        return value_of(n, expr)->name;
    const char *literal = c_literal(n->arena, expr->type, expr->attr.value);
    return literal[0] == '-' ? arena_printf(n->arena, "(%s)", literal) : literal;
}

const char *nest_element(Nest *n, Buffer *buffer, Size address)
{
    const char *pointer = nest_pointer(n, buffer);
    return arena_printf(n->arena, "%s[%s]", pointer, nest_size(n, address));
}

const char *encoded_element(Nest *n, Buffer *buffer, Size address)
{
    const char *pointer = nest_pointer(n, buffer);
    return arena_printf(n->arena, "%s, %s, %s", c_encoding(buffer->encoding), pointer, nest_size(n, address));
}

static const char *scalar_load(Nest *n, Buffer *buffer, Size address)
{
    return buffer->encoding ? arena_printf(n->arena, "gradc_decode(%s)", encoded_element(n, buffer, address))
                            : nest_element(n, buffer, address);
}

const char *random_arguments(Nest *n, const Expr *expr)
{
    const char *record = n->unit->build->target.cuda ? "frame" : "call";
    n->uses_call = true;
    return arena_printf(n->arena, "%s->seed, %s->draw, %s, %s", record, record, scalar_of(n, expr->in[2]),
                        scalar_of(n, expr->in[1]));
}

static const char *input_behind(const Nest *n, const Expr *expr, int depth)
{
    if (expr->buffer && expr->buffer->kind == BUFFER_INPUT)
        return n->unit->build->model->inputs.items[expr->buffer->index].name;
    const char *name = NULL;
    for (int k = 0; k < MOST_OPERANDS && expr->in[k] && depth && !name; k++)
        name = input_behind(n, expr->in[k], depth - 1);
    return name;
}

static const char *index_refusal(Nest *n, const Expr *check)
{
    const char *input = input_behind(n, check, 6);
    return arena_printf(n->arena, "an index%s%s%s is outside 0 .. %s", input ? " from input '" : "", input ? input : "",
                        input ? "'" : "", size_text(n->arena, size_plus(check->attr.size, -1)));
}

static int fault_number(Nest *n, const Expr *check)
{
    const char *place = place_text(n->arena, check->origin), *refusal = check->attr.refusal;
    const char *message =
        arena_printf(n->arena, "%s: %s", place ? place : "the model", refusal ? refusal : index_refusal(n, check));
    const char *fault = arena_printf(n->arena, "{%s, %s}", refusal ? "GRADC_BAD_MATRIX" : "GRADC_BAD_INDEX",
                                     c_string(n->arena, message));
    return 1 + string_number(n->unit->arena, &n->unit->faults, fault);
}

static const char *checked(Nest *n, const Expr *check)
{
    const char *index = scalar_of(n, check->in[0]), *end = nest_size(n, check->attr.size);
    n->uses_call = true;
    if (n->unit->build->target.cuda)
        return arena_printf(n->arena, "gradc_checked(frame, %s, %s, %d)", index, end, fault_number(n, check));
    const bool may_pass = !size_is(check->attr.size, 0); /* compilers warn of a comparison with 0 */
    if (may_pass)
        emit_line(&n->body, "if ((uint64_t)%s >= (uint64_t)(%s))", index, end);
    emit_line(&n->body, "%s*call->fault = %d;", may_pass ? "    " : "", fault_number(n, check));
    return index;
}

static const char *called(Nest *n, const Expr *call)
{
    Text operands = {.arena = n->arena};
    for (int k = 0; k < MOST_OPERANDS && call->in[k]; k++)
        list_add(&operands, "%s", scalar_of(n, call->in[k]));
    return arena_printf(n->arena, "%s(%s)", callee_wrapper(n->arena, call->attr.callee), text_string(&operands));
}

/* A value that several kernels compute must round alike in all. So a CPU's scalar code borrows the polynomials of its
 * vectors, and a GPU's products are kept from fusing. */
static const char *float_form(Nest *n, const Expr *expr)
{
    const OpInfo *info = &op_info[expr->op];
    if (n->unit->build->target.cuda)
        return expr->op == OP_MUL ? "gradc_mul$d($0, $1)" : info->float_form;
    if (!op_is_approximated(expr->op) || expr->op == OP_LGAMMA || expr->op == OP_DIGAMMA)
        return info->float_form;
    const char *type = type_name(expr->type);
    n->borrows_vectors = true;
    n->unit->needs[expr->type] |= NEEDS_VECTORS | NEEDS_MATH;
    return arena_printf(n->arena, "%s_scalar(%s_%s(%s_splat($0)))", type, type, info->name, type);
}

static const char *scalar_code(Nest *n, const Expr *expr)
{
    switch (expr->op) {
    case OP_LOAD: return scalar_load(n, expr->buffer, expr->attr.size);
    case OP_INDEX: return nest_size(n, expr->attr.size);
    case OP_RANDOM:
        return arena_printf(n->arena, "gradc_uniform%s(%s, %s)", c_suffix(expr->type), random_arguments(n, expr),
                            scalar_of(n, expr->in[0]));
    case OP_CHECK: return checked(n, expr);
    case OP_CALL: return called(n, expr);
    case OP_CAST:
        if (expr->type == TYPE_BOOL)
            return fill_form(n, "$0 != 0", expr, scalar_of);
        return fill_form(
            n, type_is_float(expr->in[0]->type) && !type_is_float(expr->type) ? "($T)gradc_truncate($0)" : "($T)$0",
            expr, scalar_of);
    default: {
        const char *form =
            type_is_float(expr->in[expr->op == OP_SELECT]->type) ? float_form(n, expr) : op_info[expr->op].integer_form;
        /* Arithmetic on bools asks whether the result is 0. */
        if (expr->type == TYPE_BOOL && !strncmp(form, "($T)", 4))
            form = arena_printf(n->arena, "$T%s", form + 4);
        return fill_form(n, form, expr, scalar_of);
    }
    }
}

static void emit_picks(Nest *n, Size address, Axes open, Map *seen);

static void emit_value(Nest *n, const Expr *expr, Axes open, Map *seen)
{
    Value *value = value_of(n, expr);
    void **slot = map_slot(n->arena, seen, &expr, sizeof expr);
    if (value->name || expr->op == OP_CONST || *slot)
        return;
    *slot = value;
    if (expr->op == OP_LOAD || expr->op == OP_INDEX)
        emit_picks(n, expr->attr.size, open, seen);
    for (int k = expr->op == OP_RANDOM && varies(n, expr); k < MOST_OPERANDS && expr->in[k]; k++)
        emit_value(n, expr->in[k], open, seen);
    if (expr->op == OP_RANDOM && varies(n, expr))
        emit_picks(n, expr->in[0]->attr.size, open, seen);
    if (value->loops & ~open)
        return;
    const char *type = expr->type == TYPE_BOOL ? "bool" : c_type(expr->type);
    const char *code = varies(n, expr) ? n->vector(n, expr, &type) : scalar_code(n, expr);
    value->name = arena_printf(n->arena, "x%d", n->temporaries++);
    emit_line(&n->body, "const %s %s = %s;", type, value->name, code);
}

static void emit_picks(Nest *n, Size address, Axes open, Map *seen)
{
    VEC_EACH (Expr *, pick, n->kernel->picks)
        if (size_mentions(address, (*pick)->symbol))
            emit_value(n, *pick, open, seen);
}

void emit_values(Nest *n, Axes open)
{
    Map seen = {0};
    VEC_EACH (Store, store, n->kernel->stores) {
        emit_value(n, store->value, open, &seen);
        emit_picks(n, store->address, open, &seen);
    }
}

void emit_address_values(Nest *n, Size address, Axes open)
{
    emit_picks(n, address, open, &(Map){0});
}

const char *kept_sum(Nest *n, const Store *store, const char *old, const char *value)
{
    if (size_is(store->keep, 1))
        return arena_printf(n->arena, "%s + %s", old, value);
    return arena_printf(n->arena, "%s ? %s + %s : %s", nest_size(n, store->keep), old, value, value);
}

void emit_assignment(Nest *n, const Store *store, const char *at, const char *value)
{
    Type type = store->buffer->type;
    if (may_add(store->keep) && type_is_float(type))
        value = kept_sum(n, store, at, value);
    else if (may_add(store->keep))
        value = arena_printf(n->arena, type == TYPE_BOOL ? "(%s)(%s | %s)" : "(%s)((uint64_t)%s + (uint64_t)%s)",
                             c_type(type), at, value);
    emit_line(&n->body, "%s = %s;", at, value);
}

void emit_scalar_store(Nest *n, const Store *store, const char *value)
{
    const char *at = nest_element(n, store->buffer, store->address);
    if (!store->buffer->encoding) {
        emit_assignment(n, store, at, value);
        return;
    }
    if (may_add(store->keep))
        value = kept_sum(n, store, scalar_load(n, store->buffer, store->address), value);
    emit_line(&n->body, "%s = gradc_bf16_word((float)(%s));", at, value);
}
