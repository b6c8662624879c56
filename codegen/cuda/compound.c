#include "codegen/cuda/compound.h"

#include <inttypes.h>

enum { PAST_INDICES = 100, PAST_SYMBOLS = 1000, PAST_PARAMETERS = 2000 };

Compound compound_new(Unit *unit, const Plan *plan, const Step *step, Parameters *parameters)
{
    Arena *arena = unit->arena;
    return (Compound){
        unit, arena, step, plan->add, parameters, emitter_new(arena, 1), .pointers = emitter_new(arena, 1)};
}

static const char *symbol_parameter(const Compound *r, int position)
{
    return symbol_local(r->arena, size_symbol(r->parameters->symbols.items[position]), PAST_INDICES + position);
}

static const char *name_symbol(const Symbol *symbol, void *context)
{
    Compound *r = context;
    if (symbol_is_formula(symbol))
        return NULL;
    for (int k = 0; k < r->indices.count; k++)
        if (r->indices.items[k] == symbol->size)
            return c_local(r->arena, symbol->name, k);
    return symbol_parameter(r, parameter_symbol(r->arena, r->parameters, symbol->size));
}

const char *compound_size(Compound *r, Size size)
{
    return size_code(r->arena, size, name_symbol, r);
}

static const char *buffer_parameter(const Compound *r, int position)
{
    const Buffer *buffer = r->parameters->buffers.items[position];
    return r->step->body && buffer == r->step->scratch
               ? "space"
               : c_local(r->arena, buffer_name(r->unit->build, buffer), PAST_SYMBOLS + position);
}

static const char *parameter_type(const Compound *r, const Buffer *buffer)
{
    const bool fixed = buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_TABLE;
    return arena_printf(r->arena, "%s%s *", fixed ? "const " : "", c_element(buffer));
}

const char *compound_pointer(Compound *r, Buffer *buffer)
{
    const int64_t offset = r->step->body ? offset_within(buffer, r->step->body) : -1;
    if (offset < 0)
        return buffer_parameter(r, parameter_buffer(r->arena, &r->parameters->buffers, buffer));
    const int known = r->own.count, position = parameter_buffer(r->arena, &r->own, buffer);
    const char *name = c_local(r->arena, buffer_name(r->unit->build, buffer), PAST_PARAMETERS + position);
    if (position == known)
        emit_line(&r->pointers, "%s *%s = (%s *)(own + %" PRId64 "); /* %s */", c_element(buffer), name,
                  c_element(buffer), offset, c_comment_text(r->arena, buffer_extent(r->unit->build, buffer)));
    return name;
}

const char *compound_place(Compound *r, Buffer *buffer, Size offset)
{
    const char *start = compound_pointer(r, buffer);
    return offset->count ? arena_printf(r->arena, "%s + (%s)", start, compound_size(r, offset)) : start;
}

const char *compound_int(Compound *r, Size size)
{
    return arena_printf(r->arena, size_is_fixed(size) ? "%s" : "(int)(%s)", compound_size(r, size));
}

const char *compound_call(Compound *r, const Step *step, const char *first)
{
    Parameters parameters = {0};
    const char *name = emit_kernel(r->unit, step, &parameters);
    Text arguments = {.arena = r->arena};
    list_add(&arguments, "%s", first);
    VEC_EACH (Size, symbol, parameters.symbols)
        list_add(&arguments, "%s", compound_size(r, *symbol));
    VEC_EACH (Buffer *, buffer, parameters.buffers)
        list_add(&arguments, "%s", compound_pointer(r, *buffer));
    return arena_printf(r->arena, "%s(%s)", name, text_string(&arguments));
}

void emit_step_heading(Compound *r, const Step *step)
{
    const char *heading = step->node ? step_heading(r->arena, step) : NULL;
    if (heading)
        emit_line(&r->body, "/* %s */", c_comment_text(r->arena, heading));
}

static void emit_functions(const Compound *r, const char *name, const char *parameters, const char *arguments,
                           Launch launch, const Emitter *lines)
{
    Emitter *device = &r->unit->kernels, *host = &r->unit->functions;
    emit_step_comment(device, r->step);
    emit_function(device, "GRADC_KERNEL(%s, %s) %s_kernel(GRADC_UNUSED gradc_frame *frame%s)", launch.threads,
                  launch.resident, name, parameters);
    emit_all(device, lines);
    emit_close(device, "");
    emit_function(host, "static GRADC_NOINLINE void %s(const gradc_call *call%s)", name, parameters);
    emit_line(host, "void *arguments[] = {&call->gpu->frame%s};", arguments);
    emit_line(host, "GRADC_LAUNCH(&call->gpu->queue, %s_kernel, %s, %s, arguments);", name, launch.blocks,
              launch.threads);
    emit_close(host, "");
}

const char *emit_compound(Compound *r, const Emitter *lines, Launch launch)
{
    const Parameters *parameters = r->parameters;
    Text head = {.arena = r->arena}, arguments = head;
    for (int k = 0; k < parameters->symbols.count; k++) {
        text_printf(&head, ", int64_t %s", symbol_parameter(r, k));
        text_printf(&arguments, ", &%s", symbol_parameter(r, k));
    }
    for (int k = 0; k < parameters->buffers.count; k++) {
        text_printf(&head, ", %s%s", parameter_type(r, parameters->buffers.items[k]), buffer_parameter(r, k));
        text_printf(&arguments, ", &%s", buffer_parameter(r, k));
    }
    bool is_new;
    const char *key = arena_printf(r->arena, "%s%s%s", text_string(&head), launch.blocks, text_string(&lines->text));
    const char *hint = r->step->body ? size_symbol(r->step->body->index)->name : step_hint(r->arena, r->step);
    const char *name = function_for(r->unit, key, hint, &is_new);
    if (is_new)
        emit_functions(r, name, text_string(&head), text_string(&arguments), launch, lines);
    return name;
}
