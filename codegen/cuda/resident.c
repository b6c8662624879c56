#include "codegen/cuda/resident.h"

#include <inttypes.h>

#include "codegen/method.h"
#include "ir/plan/resident.h"

typedef struct {
    Unit *unit;
    Arena *arena;
    const Step *step; /* a loop, or a product with an epilogue */
    Size add;         /* the plan's */
    Parameters *parameters;
    Emitter body, pointers; /* into its own space */
    Buffers own;
    SizeList indices; /* of the open loops */
} Resident;

enum { PAST_INDICES = 100, PAST_SYMBOLS = 1000, PAST_PARAMETERS = 2000 };

static const char *symbol_parameter(const Resident *r, int position)
{
    return symbol_local(r->arena, size_symbol(r->parameters->symbols.items[position]), PAST_INDICES + position);
}

static const char *name_symbol(const Symbol *symbol, void *context)
{
    Resident *r = context;
    if (symbol_is_formula(symbol))
        return NULL;
    for (int k = 0; k < r->indices.count; k++)
        if (r->indices.items[k] == symbol->size)
            return c_local(r->arena, symbol->name, k);
    return symbol_parameter(r, parameter_symbol(r->arena, r->parameters, symbol->size));
}

static const char *size_in(Resident *r, Size size)
{
    return size_code(r->arena, size, name_symbol, r);
}

static const char *buffer_parameter(const Resident *r, int position)
{
    const Buffer *buffer = r->parameters->buffers.items[position];
    return r->step->body && buffer == r->step->scratch
               ? "space"
               : c_local(r->arena, buffer_name(r->unit->build, buffer), PAST_SYMBOLS + position);
}

static const char *parameter_type(const Resident *r, const Buffer *buffer)
{
    const bool fixed = buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_TABLE;
    return arena_printf(r->arena, "%s%s *", fixed ? "const " : "", c_element(buffer));
}

static const char *pointer(Resident *r, Buffer *buffer)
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

static const char *place_in(Resident *r, const Place *place)
{
    const char *start = pointer(r, place->buffer);
    return place->offset->count ? arena_printf(r->arena, "%s + (%s)", start, size_in(r, place->offset)) : start;
}

static const char *narrow_size(Resident *r, Size size)
{
    return arena_printf(r->arena, size_is_fixed(size) ? "%s" : "(int)(%s)", size_in(r, size));
}

static const char *group_of(Resident *r, const ProductShape *shape, int group)
{
    Text axes = {.arena = r->arena};
    for (const ProductAxis *axis = shape->axis[group]; axis < shape->axis[group] + shape->count[group]; axis++) {
        Text fields = {.arena = r->arena};
        const Size sizes[] = {axis->size, axis->a, axis->b, axis->c};
        for (int k = 0; k < LENGTH(sizes); k++)
            list_add(&fields, "%s", narrow_size(r, sizes[k]));
        list_add(&axes, "{%s}", text_string(&fields));
    }
    return axes.length ? arena_printf(r->arena, "gradc_group<%d>{{%s}}", shape->count[group], text_string(&axes))
                       : "gradc_group<1>{{{1, 0, 0, 0}}}";
}

static const char *runs_along_k(const ProductShape *shape, bool of_b)
{
    const ProductAxis *inner = shape->count[GROUP_K] ? &shape->axis[GROUP_K][shape->count[GROUP_K] - 1] : NULL;
    return inner && size_is(of_b ? inner->b : inner->a, 1) ? "true" : "false";
}

/* A call of the kernel's function, whose arguments start with `first`. */
static const char *kernel_call(Resident *r, const Step *step, const char *first)
{
    Parameters parameters = {0};
    const char *name = emit_kernel(r->unit, step, &parameters);
    Text arguments = {.arena = r->arena};
    list_add(&arguments, "%s", first);
    VEC_EACH (Size, symbol, parameters.symbols)
        list_add(&arguments, "%s", size_in(r, *symbol));
    VEC_EACH (Buffer *, buffer, parameters.buffers)
        list_add(&arguments, "%s", pointer(r, *buffer));
    return arena_printf(r->arena, "%s(%s)", name, text_string(&arguments));
}

static void emit_product(Resident *r, const Step *step, const Step *epilogue)
{
    const Call *call = step->call;
    emit_line(&r->body, "gradc_resident_product<%s, %s, %s>(", method_code(call->method).initializer,
              runs_along_k(call->product, false), runs_along_k(call->product, true));
    for (int group = 0; group < GROUPS; group++)
        emit_line(&r->body, "    %s%s,", group ? "" : "crew, ", group_of(r, call->product, group));
    const char *a = place_in(r, &call->a), *b = place_in(r, &call->b), *c = place_in(r, &call->c);
    emit_open(&r->body, "    %s, %s, %s, %s, [&](int at, %s product)", a, b, c, size_in(r, call->keep),
              c_type(step->node->type));
    if (!call->unstored)
        emit_line(&r->body, call->c.offset->count ? "    (%s)[at] = product;" : "    %s[at] = product;", c);
    if (epilogue)
        emit_line(&r->body, "    %s;", kernel_call(r, epilogue, "frame, at, product"));
    r->body.depth--;
    emit_line(&r->body, "    });");
}

static void emit_barrier(Resident *r)
{
    emit_line(&r->body, r->step->body->blocks ? "__syncthreads();" : "gradc_await_grid(crew, frame);");
}

static void emit_turns(Resident *r, const Block *body);

static void emit_step(Resident *r, const Step *step, const Step *epilogue)
{
    const char *heading = step->node ? step_heading(r->arena, step) : NULL;
    if (heading)
        emit_line(&r->body, "/* %s */", c_comment_text(r->arena, heading));
    if (step->guard == GUARD_WANTED)
        emit_open(&r->body, "if (%s)",
                  pointer(r, step->call ? step->call->c.buffer : step->kernel->stores.items->buffer));
    else if (step->guard)
        emit_open(&r->body, "if (!%s)", size_in(r, r->add));
    if (step->body)
        emit_turns(r, step->body);
    else if (step->call)
        emit_product(r, step, epilogue);
    else
        emit_line(&r->body, "%s;", kernel_call(r, step, "crew, frame"));
    if (step->guard)
        emit_close(&r->body, "");
}

static void emit_turns(Resident *r, const Block *body)
{
    const char *count = size_in(r, body->count);
    VEC_PUSH(r->arena, r->indices, body->index);
    const char *index = size_in(r, body->index);
    emit_line(&r->body, "#pragma unroll 1");
    if (body->blocks)
        emit_open(&r->body, "for (int64_t %s = blockIdx.x; %s < %s; %s += gridDim.x)", index, index, count, index);
    else
        emit_open(&r->body, "for (int64_t %s = 0; %s < %s; %s++)", index, index, count, index);
    const bool *waits = find_barriers(r->arena, body, true);
    VEC_EACH (Step, step, body->steps) {
        if (waits[step - body->steps.items])
            emit_barrier(r);
        if (!step_does_nothing(step) && !step->epilogue &&
            !(step->guard == GUARD_REPLACING && r->unit->build->target.borrows))
            emit_step(r, step, epilogue_of(body, step));
    }
    emit_barrier(r);
    emit_close(&r->body, "");
    r->indices.count--;
}

static void emit_opening(Resident *r, Emitter *e)
{
    const Block *body = r->step->body;
    emit_line(e, "GRADC_UNUSED gradc_crew crew = {%s};",
              body && body->blocks ? "0, 1" : "(int)blockIdx.x, (int)gridDim.x");
    if (r->own.count && body->on_chip) {
        emit_line(e, "__shared__ __align__(%d) char own[%" PRId64 "];", GRADC_ALIGN, gradc_max(body->arena_bytes, 1));
    } else if (r->own.count) {
        parameter_buffer(r->arena, &r->parameters->buffers, r->step->scratch);
        emit_line(e, "char *own = (char *)space%s;",
                  body->blocks ? arena_printf(r->arena, " + (size_t)blockIdx.x * %" PRId64, body->arena_bytes) : "");
    }
    emit_all(e, &r->pointers);
}

static void emit_functions(const Resident *r, const char *name, const char *parameters, const char *arguments,
                           const char *blocks, const Emitter *lines)
{
    Emitter *device = &r->unit->kernels, *host = &r->unit->functions;
    emit_step_comment(device, r->step);
    emit_function(
        device,
        "GRADC_KERNEL(GRADC_RESIDENT_BLOCK, GRADC_RESIDENT_BLOCKS) %s_kernel(GRADC_UNUSED gradc_frame *frame%s)", name,
        parameters);
    emit_all(device, lines);
    emit_close(device, "");
    emit_function(host, "static GRADC_NOINLINE void %s(const gradc_call *call%s)", name, parameters);
    emit_line(host, "void *arguments[] = {&call->gpu->frame%s};", arguments);
    emit_line(host, "GRADC_LAUNCH(&call->gpu->queue, %s_kernel, %s, GRADC_RESIDENT_BLOCK, arguments);", name, blocks);
    emit_close(host, "");
}

static const char *count_blocks(Resident *r)
{
    const Block *body = r->step->body;
    if (body)
        return body->blocks ? size_in(r, size_min(body->count, size_of(body->count->table, body->blocks)))
                            : "GRADC_WHOLE_GRID";
    const Call *call = r->step->call;
    const int tile[] = {1, call->method.resident.m, call->method.resident.n};
    Size tiles = call->keep->table->one;
    for (int group = 0; group < GROUP_K; group++) {
        Size size = call->keep->table->one;
        for (int k = 0; k < call->product->count[group]; k++)
            size = size_mul(size, call->product->axis[group][k].size);
        tiles = size_mul(tiles, size_ceil_div(size, tile[group]));
    }
    return size_in(r, tiles);
}

const char *emit_resident(Unit *unit, const Plan *plan, const Step *step, Parameters *parameters)
{
    Arena *arena = unit->arena;
    Resident r = {unit, arena, step, plan->add, parameters, emitter_new(arena, 1), .pointers = emitter_new(arena, 1)};
    Emitter lines = emitter_new(arena, 1);
    unit->resident = true;
    if (step->body)
        emit_turns(&r, step->body);
    else
        emit_product(&r, step, step + 1);
    emit_opening(&r, &lines);
    emit_all(&lines, &r.body);
    const char *blocks = count_blocks(&r);
    Text head = {.arena = arena}, arguments = head;
    for (int k = 0; k < parameters->symbols.count; k++) {
        text_printf(&head, ", int64_t %s", symbol_parameter(&r, k));
        text_printf(&arguments, ", &%s", symbol_parameter(&r, k));
    }
    for (int k = 0; k < parameters->buffers.count; k++) {
        text_printf(&head, ", %s%s", parameter_type(&r, parameters->buffers.items[k]), buffer_parameter(&r, k));
        text_printf(&arguments, ", &%s", buffer_parameter(&r, k));
    }
    bool is_new;
    const char *key = arena_printf(arena, "%s%s%s", text_string(&head), blocks, text_string(&lines.text));
    const char *name =
        function_for(unit, key, step->body ? size_symbol(step->body->index)->name : step_hint(arena, step), &is_new);
    if (is_new)
        emit_functions(&r, name, text_string(&head), text_string(&arguments), blocks, &lines);
    return name;
}
