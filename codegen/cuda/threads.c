/* Which turns of a kernel's loops a thread takes. */
#include "codegen/cuda/threads.h"

static Size loop_turns(const Threads *t, int loop, int lanes)
{
    Size count = kernel_count(t->n.kernel, loop);
    return loop == t->n.inner ? size_ceil_div(count, lanes) : count;
}

Size count_turns(const Threads *t, Axes loops, int lanes)
{
    Size turns = t->n.unit->build->model->sizes->one;
    for (int k = 0; k < t->n.kernel->rank; k++)
        turns = loops & AXIS(k) ? size_mul(turns, loop_turns(t, k, lanes)) : turns;
    return turns;
}

/* A formula is worked out in 64 bits, which would widen the division. */
static const char *divisor(Threads *t, Size size)
{
    const char *code = nest_size(&t->n, size);
    if (size_is_fixed(size))
        return code;
    return size_loops(&t->n, size) ? arena_printf(t->n.arena, "(%s)(%s)", t->index, code)
                                   : arena_printf(t->n.arena, "(%s)", code);
}

const char *block_number(const Threads *t)
{
    return t->n.kernel->residence ? "block" : arena_printf(t->n.arena, "(%s)blockIdx.x", t->index);
}

void emit_indices(Threads *t, Axes loops, const char *number, int lanes)
{
    Nest *n = &t->n;
    for (int k = 0; k < n->kernel->rank; k++) {
        if (!(loops & AXIS(k)))
            continue;
        Text index = {.arena = n->arena};
        Size inside = count_turns(t, loops & ~ALL_AXES(k + 1), lanes), own = loop_turns(t, k, lanes);
        text_add(&index, size_is(inside, 0) || size_is(own, 0) ? "0" : number);
        if (!size_is(inside, 1) && !size_is(inside, 0))
            text_printf(&index, " / %s", divisor(t, inside));
        if (loops & ALL_AXES(k) && !size_is(own, 0))
            text_printf(&index, " %% %s", divisor(t, own));
        if (k == n->inner && lanes > 1)
            text_printf(&index, " * %d", lanes);
        emit_line(&n->body, "GRADC_UNUSED const %s i%d = %s;", t->index, k, text_string(&index));
    }
}

void emit_turn_count(Threads *t, Size units, int lanes)
{
    Nest *n = &t->n;
    const char *all = nest_size(n, units), *turns = nest_size(n, count_turns(t, n->kernel->serial, lanes));
    emit_line(&n->body, "const %s turns = unit < %s ? %s : 0;", t->index, all, turns);
}
