/* A product or convolution as a function that hands its shape to the runtime. */
#include <string.h>

#include "codegen/method.h"
#include "codegen/unit.h"

typedef struct {
    Arena *arena;
    Parameters *parameters;
} Scope;

static const char *name_symbol(const Symbol *symbol, void *context)
{
    const Scope *scope = context;
    return symbol_local(scope->arena, symbol, parameter_symbol(scope->arena, scope->parameters, symbol->size));
}

static const char *size_list(Scope *scope, const Size *sizes, int count)
{
    Text list = {.arena = scope->arena};
    for (int k = 0; k < count; k++)
        list_add(&list, "%s", size_code(scope->arena, sizes[k], name_symbol, scope));
    return text_string(&list);
}

static void emit_product_shape(Emitter *e, Scope *scope, const ProductShape *shape)
{
    static const char *const groups[] = {"batch", "m", "n", "k"};
    emit_open(e, "const gradc_product shape =");
    for (int g = 0; g < GROUPS; g++) {
        Text axes = {.arena = scope->arena};
        for (const ProductAxis *axis = shape->axis[g]; axis < shape->axis[g] + shape->count[g]; axis++)
            list_add(&axes, "{%s}", size_list(scope, (Size[]){axis->size, axis->a, axis->b, axis->c}, 4));
        if (axes.length)
            emit_line(e, ".%s = {%d, {%s}},", groups[g], shape->count[g], text_string(&axes));
        else
            emit_line(e, ".%s = GRADC_ZEROS,", groups[g]);
    }
    emit_close(e, ";");
}

static void emit_sizes(Emitter *e, Scope *scope, const char *field, const Size *sizes, int count)
{
    emit_line(e, count > 1 ? ".%s = {%s}," : ".%s = %s,", field, size_list(scope, sizes, count));
}

/* A .cu file needs every field, in order. */
static void emit_conv_shape(Emitter *e, Scope *scope, const ConvShape *shape)
{
    static const char *const passes[] = {"OUTPUT", "INPUT", "WEIGHT"};
    const Convolution *s = &shape->settings;
    emit_open(e, "const gradc_conv shape =");
    emit_line(e, ".pass = GRADC_CONV_%s,", passes[shape->pass]);
    emit_sizes(e, scope, "batch", &shape->batch, 1);
    emit_sizes(e, scope, "inputs", &shape->inputs, 1);
    emit_sizes(e, scope, "outputs", &shape->outputs, 1);
    emit_line(e, ".groups = %d,", s->groups);
    emit_sizes(e, scope, "in", shape->in, 3);
    emit_sizes(e, scope, "out", shape->out, 3);
    emit_sizes(e, scope, "kernel", shape->kernel, 3);
    emit_line(e, ".stride = {%d, %d, %d}, .padding = {%d, %d, %d}, .dilation = {%d, %d, %d},", s->stride[0],
              s->stride[1], s->stride[2], s->padding[0], s->padding[1], s->padding[2], s->dilation[0], s->dilation[1],
              s->dilation[2]);
    emit_sizes(e, scope, "x", shape->x, 5);
    emit_sizes(e, scope, "w", shape->w, 5);
    emit_sizes(e, scope, "y", shape->y, 5);
    emit_close(e, ";");
}

const char *emit_call(Unit *unit, const Step *step, bool epilogue, Parameters *parameters)
{
    Arena *arena = unit->arena;
    const Call *call = step->call;
    const char *kind = call->product ? "product" : "conv", *real = c_type(step->node->type),
               *type = type_name(step->node->type);
    unit->needs[step->node->type] |= call->product ? NEEDS_PRODUCT : NEEDS_CONV;
    Scope scope = {arena, parameters};
    Emitter body = emitter_new(arena, 1);
    bool on_gpu = unit->build->target.cuda;
    const MethodCode method = method_code(call->method);
    emit_line(&body, "%sconst %s method = %s;", method.varies ? "" : "static ", method.type, method.initializer);
    if (call->product)
        emit_product_shape(&body, &scope, call->product);
    else
        emit_conv_shape(&body, &scope, call->conv);
    Text head = {.arena = arena};
    list_add(&head, "const gradc_call *call");
    for (int k = 0; k < parameters->symbols.count; k++)
        list_add(&head, "int64_t %s", symbol_local(arena, size_symbol(parameters->symbols.items[k]), k));
    if (step->kind == STEP_PACK) {
        list_add(&head, "const %s *b, %s *packed", c_element(call->b.buffer), real);
        emit_line(&body, "KERNELS->%s_pack_%s(&shape, &method, b, packed, call->pool);", kind, type);
    } else {
        list_add(&head, "const %s *a, const %s *b, %s *c, bool add, void *scratch", c_element(call->a.buffer),
                 c_element(call->b.buffer), real);
        if (epilogue)
            list_add(&head, "gradc_epilogue *epilogue");
        if (on_gpu)
            emit_line(&body, "gradc_cuda_%s(&call->gpu->queue, &shape, &method, a, b, c, add, scratch);", kind);
        else
            emit_line(&body, "KERNELS->%s_%s(&shape, &method, a, b, c, add, call->pool, scratch, %s);", kind, type,
                      epilogue ? "epilogue" : "NULL");
    }
    bool is_new;
    const char *name = function_for(unit, arena_printf(arena, "%s%s", text_string(&head), text_string(&body.text)),
                                    step_hint(arena, step), &is_new);
    if (is_new) {
        emit_step_comment(&unit->functions, step);
        emit_function(&unit->functions, "static GRADC_NOINLINE void %s(%s)", name, text_string(&head));
        emit_all(&unit->functions, &body);
        emit_close(&unit->functions, "");
    }
    return name;
}
