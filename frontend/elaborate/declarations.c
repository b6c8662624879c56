/* Declarations, which make up the model's interface. */
#include <string.h>

#include "frontend/elaborate/elaborator.h"

static const char *declaration_word(const Syntax *syntax)
{
    static const char *const words[] = {
        [SYNTAX_DIM] = "dim",       [SYNTAX_CONST] = "const",         [SYNTAX_PRECISION] = "precision",
        [SYNTAX_INPUT] = "input",   [SYNTAX_PARAM] = "param",         [SYNTAX_STATE] = "state",
        [SYNTAX_LAYER] = "layer",   [SYNTAX_OUTPUT] = "output",       [SYNTAX_FN] = "fn",
        [SYNTAX_MODULE] = "module", [SYNTAX_OPTIMIZER] = "optimizer", [SYNTAX_IMPORT] = "import",
    };
    return syntax->kind == SYNTAX_FN && syntax->marked ? "grad fn" : words[syntax->kind];
}

static bool suits_module(const Syntax *syntax)
{
    SyntaxKind kind = syntax->kind;
    return kind == SYNTAX_PARAM || kind == SYNTAX_STATE || kind == SYNTAX_LAYER ||
           (kind == SYNTAX_FN && !syntax->marked);
}

static bool is_importable(const Syntax *syntax)
{
    SyntaxKind kind = syntax->kind;
    return kind == SYNTAX_CONST || kind == SYNTAX_FN || kind == SYNTAX_MODULE || kind == SYNTAX_IMPORT ||
           (kind == SYNTAX_DIM && !syntax->marked);
}

/* Both elaborations use the same symbols. */
static Size run_time_dim(Elaborator *e, Name name, int64_t least, int64_t bound)
{
    int number = e->run_time_dims.count;
    Size known = e->first && number < e->first->run_time_dims.count ? e->first->run_time_dims.items[number] : NULL;
    bool same = known && size_symbol(known)->name == name && known->low == least && known->high == bound;
    Size size = same ? known : size_dim(e->b.sizes, name, number, least, bound);
    VEC_PUSH(e->arena, e->run_time_dims, size);
    if (least > 1) { /* for those who try sizes against the requirements, as for a last short batch */
        const char *message = arena_printf(e->arena, "the size '%s' must be at least %" PRId64, name, least);
        VEC_PUSH(e->arena, e->trace.requirements, (Requirement){size_plus(size, -least), false, message, e->b.origin});
    }
    return size;
}

static int64_t lower_bound(Elaborator *e, const Syntax *syntax, Scope *scope, int64_t bound)
{
    if (!syntax->subject)
        return 1;
    Value value = evaluate(e, syntax->subject, scope);
    const char *what = arena_printf(e->arena, "the lower bound of '%s'", syntax->name);
    locate(e, syntax->subject);
    int64_t least = expect_integer(e, value, what);
    if (least < 1 || least > bound)
        fail(e, "%s must lie between 1 and its upper bound, %" PRId64 ", not %" PRId64, what, bound, least);
    return least;
}

static void declare_dim(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    const Origin *origin = e->b.origin;
    const Syntax *setting = setting_value(e, syntax);
    Value value = evaluate(e, setting, scope);
    const char *what = arena_printf(e->arena, "the %s '%s'", syntax->marked ? "bound of" : "dim", syntax->name);
    locate(e, setting);
    Size size = expect_size(e, value, what);
    if (syntax->marked) {
        int64_t bound = expect_integer(e, value, what);
        if (bound < 1 || bound > MOST_TENSOR_BYTES)
            fail(e, "%s must lie between 1 and %" PRId64 ", not %" PRId64, what, MOST_TENSOR_BYTES, bound);
        size = run_time_dim(e, syntax->name, lower_bound(e, syntax, scope, bound), bound);
    }
    REQUIRE_LE(e, e->b.sizes->zero, size, "%s is %s, and must not be negative", what, TEXT(value));
    e->b.origin = origin;
    declare_name(e, scope, syntax->name, size_value(e, size));
    if (syntax->marked || size_is_fixed(size))
        VEC_PUSH(e->arena, e->model->dims, (Dim){syntax->name, size, syntax->marked, origin});
}

static void declare_const(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    Value value = evaluate(e, setting_value(e, syntax), scope);
    locate(e, syntax);
    bind_name(e, scope, syntax->name, value);
}

static Port declared_port(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    Port port = {.name = syntax->name, .origin = e->b.origin};
    const Scope *home;
    locate(e, syntax->subject);
    if (!scope_find(scope, syntax->subject->name, &home))
        fail(e, "there is no element type '%s'; there are " ELEMENT_TYPES, syntax->subject->name);
    port.type = expect_type(e, evaluate(e, syntax->subject, scope));
    Value shape = evaluate_all(e, syntax->items, scope);
    if (shape.list->count == 1 && shape.list->items[0].kind == VALUE_LIST)
        shape = shape.list->items[0];
    e->b.origin = port.origin;
    port.shape = expect_shape(e, shape);
    check_shape(e, port.type, port.shape);
    return port;
}

static void declare_input(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    Port port = declared_port(e, syntax, scope);
    port.grad = syntax->marked;
    for (int k = 0; k < port.shape.rank && syntax->items.count == port.shape.rank; k++)
        port.axis_names[k] = syntax->items.items[k]->kind == SYNTAX_NAME ? syntax->items.items[k]->name : NULL;
    if (port.grad && !type_is_float(port.type))
        fail(e, "'%s' is %s, which has no gradient; a 'grad input' must be a float", port.name, type_name(port.type));
    Node *node = ir_arg(&e->b, ARG_INPUT, e->model->inputs.count, port.type, port.shape);
    node->name = port.name;
    VEC_PUSH(e->arena, e->model->inputs, port);
    declare_name(e, scope, port.name, tensor_value(e, node));
}

static void declare_variable(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    if (e->b.graph != e->trace.graph || e->journal)
        fail(e, "a layer with parameters or states cannot be made here; declare it with 'layer'");
    Port port = declared_port(e, syntax, scope);
    for (int k = 0; k < port.shape.rank; k++)
        if (!size_is_fixed(port.shape.axis[k]))
            fail(e, "the shape of the %s '%s' cannot hold the run-time size %s", declaration_word(syntax), port.name,
                 SIZE_TEXT(port.shape.axis[k]));
    if ((e->variable_bytes += shape_bound(port.shape) * type_bytes(port.type)) > MOST_TENSOR_BYTES)
        fail(e, "with '%s', the parameters and states are larger than the limit of %" PRId64 " TiB", port.name,
             MOST_TENSOR_BYTES >> 40);
    bool trained = !syntax->marked && type_is_float(port.type);
    Role role = syntax->kind == SYNTAX_STATE ? ROLE_STATE : trained ? ROLE_PARAMETER : ROLE_FROZEN;
    /* The second elaboration needs initial values only to compare them, if they could differ. */
    Graph *initial =
        !e->first || e->first->read_training ? build_initial(e, syntax, scope, port.type, port.shape) : NULL;

    Stored *stored = NEW(e->arena, Stored);
    stored->index = e->variables.count;
    stored->argument = ir_arg(&e->b, ARG_VARIABLE, stored->index, port.type, port.shape);
    stored->current = (Binding){.name = port.name, .value = tensor_value(e, stored->argument), .origin = port.origin};
    VEC_PUSH(e->arena, e->variables, stored);
    VEC_PUSH(e->arena, e->model->variables,
             (Variable){NULL, role, port.type, port.shape, initial, .origin = port.origin});
    Value value = {VALUE_VARIABLE, .variable = stored};
    declare_name(e, scope, port.name, value);
    if (scope->kind == SCOPE_TOP)
        name_parts(e, value, port.name);
}

void add_output(Elaborator *e, Name name, Node *node)
{
    if (!node->name)
        node->name = name;
    ir_result(&e->b, RESULT_OUTPUT, e->model->outputs.count, node);
    Port port = {.name = name, .type = node->type, .shape = node->shape, .origin = e->b.origin};
    VEC_PUSH(e->arena, e->model->outputs, port);
}

static void declare_output(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    const Origin *origin = e->b.origin, *earlier = map_get(&e->outputs, &syntax->name, sizeof syntax->name);
    if (!strcmp(syntax->name, "loss"))
        fail(e, "the loss is always an output; write 'loss = ...' without 'output'");
    if (earlier)
        fail_noting(e, earlier, "the first is here", "there is already an output called '%s'", syntax->name);
    *map_slot(e->arena, &e->outputs, &syntax->name, sizeof syntax->name) = (void *)origin;
    Value value = evaluate(e, syntax->value, scope);
    e->b.origin = origin;
    if (!is_numeric(value))
        fail_expecting(e, "an output", "a tensor or a number", value);
    add_output(e, syntax->name, tensor_of(e, value));
    bind_name(e, scope, syntax->name, value);
}

static void declare_routine(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    Routine *routine = NEW(e->arena, Routine);
    *routine = (Routine){.syntax = syntax, .scope = scope, .horizon = scope_capture(scope)};
    if (syntax->marked)
        declare_gradient(e, syntax, scope, routine);
    else
        bind_name(e, scope, syntax->name,
                  (Value){syntax->kind == SYNTAX_FN ? VALUE_FUNCTION : VALUE_MODULE, .routine = routine});
}

void declare(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    if (scope->kind == SCOPE_IMPORT && !is_importable(syntax))
        return;
    locate(e, syntax);
    if (scope->kind > SCOPE_MODULE || (scope->kind == SCOPE_MODULE && !suits_module(syntax)))
        fail(e, "'%s' belongs at the top of a file%s, not in a %s", declaration_word(syntax),
             suits_module(syntax) ? " or in a module" : "",
             scope->kind == SCOPE_MODULE     ? "module"
             : scope->kind == SCOPE_FUNCTION ? "function"
             : scope->kind == SCOPE_BRANCH   ? "branch that each call chooses"
                                             : "loop");
    switch (syntax->kind) {
    case SYNTAX_DIM: declare_dim(e, syntax, scope); break;
    case SYNTAX_CONST: declare_const(e, syntax, scope); break;
    case SYNTAX_INPUT: declare_input(e, syntax, scope); break;
    case SYNTAX_PARAM:
    case SYNTAX_STATE: declare_variable(e, syntax, scope); break;
    case SYNTAX_LAYER: declare_layer(e, syntax, scope); break;
    case SYNTAX_OUTPUT: declare_output(e, syntax, scope); break;
    case SYNTAX_OPTIMIZER: declare_optimizer(e, syntax, scope); break;
    case SYNTAX_IMPORT: import_file(e, syntax, scope); break;
    case SYNTAX_PRECISION: /* read_options has acted on it */
        if (syntax != e->loader->program->items[0])
            fail(e, "'precision' must be the first statement of the file");
        break;
    default: declare_routine(e, syntax, scope); break;
    }
}

Node *expect_loss(Elaborator *e, Value value)
{
    if (value.kind != VALUE_TENSOR || !type_is_float(value.node->type) || value.node->shape.rank)
        fail(e, "the loss must be a float tensor with no axes, not %s%s", TEXT(value),
             value.kind == VALUE_TENSOR && value.node->shape.rank ? "; reduce it with mean or sum" : "");
    return value.node;
}

/* Without a `loss` of its own, a model reports the sum of those that its optimizers have. */
static void add_loss(Elaborator *e, const Binding *bound)
{
    Value loss = NONE;
    VEC_EACH (Declared, declared, e->optimizers) {
        if (!bound && declared->loss.kind != VALUE_NONE) {
            e->b.origin = declared->optimizer.origin;
            loss = loss.kind == VALUE_NONE ? declared->loss : operate_binary(e, OPERATOR_ADD, loss, declared->loss);
        }
    }
    if (bound) {
        loss = present_value(e, bound->value);
        e->b.origin = bound->origin;
    } else if (loss.kind == VALUE_NONE) {
        return;
    }
    add_output(e, name_of(e, "loss"), expect_loss(e, loss));
    VEC_LAST(e->model->outputs).loss = e->model->has_loss = true;
    e->model->binds_loss = bound != NULL;
}

/* Keeps the dims that the model's own file ends up seeing: an imported one may be hidden, or come twice. */
static void drop_hidden_dims(Elaborator *e, const Scope *top)
{
    Map listed = {0};
    int kept = 0;
    VEC_EACH (Dim, dim, e->model->dims) {
        void **seen = map_slot(e->arena, &listed, &dim->name, sizeof dim->name);
        const Binding *binding = scope_own(top, dim->name);
        if (!*seen && binding && same_value(binding->value, size_value(e, dim->size))) {
            *seen = dim;
            e->model->dims.items[kept++] = *dim;
        }
    }
    e->model->dims.count = kept;
}

void finish_trace(Elaborator *e, const Scope *top)
{
    add_optimizer_losses(e);
    add_loss(e, scope_own(top, name_of(e, "loss")));
    for (int i = 0; i < e->variables.count; i++) {
        const Stored *stored = e->variables.items[i];
        if (!e->model->variables.items[i].name) {
            e->b.origin = e->model->variables.items[i].origin;
            fail(e, "'%s' has no full name, as no 'layer' declaration names the layer that holds it",
                 stored->current.name);
        }
        if (stored->current.value.node != stored->argument)
            ir_result(&e->b, RESULT_STATE, i, stored->current.value.node);
    }
    drop_hidden_dims(e, top);
}
