#include "codegen/timers.h"

int timer_for(Unit *unit, const Step *step, bool per_thread)
{
    const char *label = step_label(unit->arena, step);
    const char *row = arena_printf(unit->arena, "{%s, %d, 0, 0, 0, 0},", c_string(unit->arena, label), per_thread);
    return string_number(unit->arena, &unit->timers, row);
}

Size step_flops(Sizes *sizes, const Step *step)
{
    if (step->kind != STEP_CALL)
        return sizes->zero;
    Shape terms[2];
    product_terms(step->node, terms);
    return size_times(size_mul(shape_elements(sizes, terms[0]), shape_elements(sizes, terms[1])), 2);
}

/* A part's loop counts as the first part's. */
static Size bytes_at(Sizes *sizes, const Kernel *kernel, Size address, Type type)
{
    Size bytes = size_of(sizes, type_bytes(type));
    for (int k = 0; k < kernel->rank; k++)
        if (size_mentions(kernel_size(kernel, address), kernel->index[k]))
            bytes = size_mul(bytes, size_with(kernel_count(kernel, k), kernel->index[0], sizes->zero));
    return bytes;
}

Size step_bytes(Sizes *sizes, const Step *step)
{
    Size bytes = sizes->zero;
    const Node *node = step->node;
    if (step->body)
        return bytes;
    if (step->kind == STEP_PACK)
        return size_of(sizes, 2 * step->call->c.buffer->bytes);
    for (int k = 0; step->kind == STEP_CALL && k < 3; k++)
        bytes = size_add(
            bytes, size_times(shape_elements(sizes, (k < 2 ? node->in[k] : node)->shape), type_bytes(node->type)));
    if (step->kind == STEP_CALL)
        return bytes;
    VEC_EACH (Expr *, leaf, step->kernel->leaves)
        if ((*leaf)->buffer)
            bytes = size_add(bytes, bytes_at(sizes, step->kernel, (*leaf)->attr.size, (*leaf)->type));
    VEC_EACH (Store, store, step->kernel->stores)
        bytes = size_add(bytes, bytes_at(sizes, step->kernel, store->address, store->buffer->type));
    return bytes;
}

void emit_timers(Emitter *e, const Unit *unit)
{
    emit_open(e, "static gradc_timer timers[] =");
    VEC_EACH (const char *, row, unit->timers)
        emit_line(e, "%s", *row);
    emit_line(e, "{\"\", 0, 0, 0, 0, 0},");
    emit_close(e, ";");
    const char *now = unit->build->target.cuda ? "(gradc_catch_up(&call->gpu->queue), gradc_now())" : "gradc_now()";
    emit_line(e, "#define NOW %s", now);
    emit_line(e, "#define TIMED(timer, flops, bytes, ...) \\");
    emit_line(e, "    do { int64_t start = NOW; __VA_ARGS__; gradc_timer_add(&timers[timer], NOW - start, flops, "
                 "bytes); } while (0)\n");
}
