#include "codegen/cuda/resident.h"

#include <inttypes.h>

#include "codegen/cuda/compound.h"
#include "codegen/method.h"
#include "ir/plan/resident.h"

static const char *group_of(Compound *r, const ProductShape *shape, int group)
{
    Text axes = {.arena = r->arena};
    for (const ProductAxis *axis = shape->axis[group]; axis < shape->axis[group] + shape->count[group]; axis++) {
        Text fields = {.arena = r->arena};
        const Size sizes[] = {axis->size, axis->a, axis->b, axis->c};
        for (int k = 0; k < LENGTH(sizes); k++)
            list_add(&fields, "%s", compound_int(r, sizes[k]));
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

static void emit_product(Compound *r, const Step *step, const Step *epilogue)
{
    const Call *call = step->call;
    emit_line(&r->body, "gradc_resident_product<%s, %s, %s>(", method_code(call->method).initializer,
              runs_along_k(call->product, false), runs_along_k(call->product, true));
    for (int group = 0; group < GROUPS; group++)
        emit_line(&r->body, "    %s%s,", group ? "" : "crew, ", group_of(r, call->product, group));
    const char *a = compound_place(r, call->a.buffer, call->a.offset),
               *b = compound_place(r, call->b.buffer, call->b.offset),
               *c = compound_place(r, call->c.buffer, call->c.offset);
    emit_open(&r->body, "    %s, %s, %s, %s, [&](int at, %s product)", a, b, c, compound_size(r, call->keep),
              c_type(step->node->type));
    if (!call->unstored)
        emit_line(&r->body, call->c.offset->count ? "    (%s)[at] = product;" : "    %s[at] = product;", c);
    if (epilogue)
        emit_line(&r->body, "    %s;", compound_call(r, epilogue, "frame, at, product"));
    r->body.depth--;
    emit_line(&r->body, "    });");
}

static void emit_barrier(Compound *r)
{
    emit_line(&r->body, r->step->body->blocks ? "__syncthreads();" : "gradc_await_grid(crew, frame);");
}

static void emit_turns(Compound *r, const Block *body);

static void emit_step(Compound *r, const Step *step, const Step *epilogue)
{
    emit_step_heading(r, step);
    if (step->guard == GUARD_WANTED)
        emit_open(&r->body, "if (%s)",
                  compound_pointer(r, step->call ? step->call->c.buffer : step->kernel->stores.items->buffer));
    else if (step->guard)
        emit_open(&r->body, "if (!%s)", compound_size(r, r->add));
    if (step->body)
        emit_turns(r, step->body);
    else if (step->call)
        emit_product(r, step, epilogue);
    else
        emit_line(&r->body, "%s;", compound_call(r, step, "crew, frame"));
    if (step->guard)
        emit_close(&r->body, "");
}

static void emit_turns(Compound *r, const Block *body)
{
    const char *count = compound_size(r, body->count);
    VEC_PUSH(r->arena, r->indices, body->index);
    const char *index = compound_size(r, body->index);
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

static void emit_opening(Compound *r, Emitter *e)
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

static const char *count_blocks(Compound *r)
{
    const Block *body = r->step->body;
    if (body)
        return body->blocks ? compound_size(r, size_min(body->count, size_of(body->count->table, body->blocks)))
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
    return compound_size(r, tiles);
}

const char *emit_resident(Unit *unit, const Plan *plan, const Step *step, Parameters *parameters)
{
    Compound r = compound_new(unit, plan, step, parameters);
    Emitter lines = emitter_new(r.arena, 1);
    unit->resident = true;
    if (step->body)
        emit_turns(&r, step->body);
    else
        emit_product(&r, step, step + 1);
    emit_opening(&r, &lines);
    emit_all(&lines, &r.body);
    return emit_compound(&r, &lines, (Launch){"GRADC_RESIDENT_BLOCK", "GRADC_RESIDENT_BLOCKS", count_blocks(&r)});
}
