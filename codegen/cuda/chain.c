#include "codegen/cuda/chain.h"

#include "codegen/cuda/compound.h"
#include "codegen/reduction.h"
#include "ir/plan/chain.h"

typedef struct {
    Compound r; /* its body is that of the loop over runs of columns */
    Chain chain;
    Emitter before, after;
    Buffers shares;
    int ends;
} Printer;

static const char *share_name(Printer *p, Buffer *buffer)
{
    enum { PAST_PARAMETERS = 2000 };
    return c_local(p->r.arena, buffer_name(p->r.unit->build, buffer),
                   PAST_PARAMETERS + parameter_buffer(p->r.arena, &p->shares, buffer));
}

static bool lies_in_whole_vectors(const ChainMatrix *m)
{
    const int64_t lanes = 16 / buffer_bytes(m->buffer, 1);
    return !m->buffer->foreign && size_is(m->step, 1) && size_is_multiple(m->offset, lanes) &&
           size_is_multiple(m->pitch, lanes) && size_is_multiple(m->depth, lanes);
}

static const char *matrix_type(Printer *p, const ChainMatrix *m)
{
    return arena_printf(p->r.arena, "gradc_matrix<%s, %s>", c_element(m->buffer),
                        lies_in_whole_vectors(m) ? "true" : "false");
}

static const char *matrix_fields(Printer *p, const ChainMatrix *m, const char *rows)
{
    Compound *r = &p->r;
    const char *start = compound_place(r, m->buffer, m->offset), *pitch = compound_int(r, m->pitch);
    const char *step = compound_int(r, m->step), *depth = compound_int(r, m->depth);
    return arena_printf(r->arena, "{%s, %s, %s, %s, %s}", start, pitch, step, rows, depth);
}

static void emit_streams(Printer *p)
{
    emit_line(&p->r.body, "__syncthreads();");
    for (int k = 0; k < p->chain.streams.count; k++) {
        const ChainMatrix *m = &p->chain.streams.items[k];
        emit_line(&p->before, "__shared__ gradc_staged<TENSOR, RUN, %d> staged%d;", padded_depth(m->depth), k);
        emit_line(&p->before, "gradc_stream<RUN, %d, %s> stream%d = {%s, {}};", padded_depth(m->depth),
                  matrix_type(p, m), k, matrix_fields(p, m, "columns"));
        emit_line(&p->before, "stream%d.fetch(0);", k);
        emit_line(&p->r.body, "stream%d.put(staged%d);", k, k);
    }
    emit_line(&p->r.body, "__syncthreads();");
    for (int k = 0; k < p->chain.streams.count; k++)
        emit_line(&p->r.body, "stream%d.fetch(first + RUN);", k);
}

static void emit_first_product(Printer *p, const Call *call)
{
    const ChainMatrix own = own_matrix(call);
    const char *share = share_name(p, call->c.buffer);
    emit_line(&p->before, "const gradc_first_product<TENSOR, %d, %s> make_%s(%s);", padded_depth(own.depth),
              matrix_type(p, &own), share, matrix_fields(p, &own, "rows"));
    emit_line(&p->r.body, "float %s[RUN / 2] = {};", share);
    emit_line(&p->r.body, "make_%s.multiply(staged%d, %s);", share, stream_number(&p->chain, call), share);
}

/* The body of the function that an end's results go to, and the end of the call. */
static void emit_result(Printer *p, Buffer *buffer, Size offset, Size pitch, Size step, Size keep)
{
    Compound *r = &p->r;
    const char *start = compound_pointer(r, buffer), *first = compound_size(r, offset);
    const char *down = compound_size(r, pitch), *across = compound_size(r, step);
    emit_line(&p->after, "float &result = %s[%s + row * (%s) + column * (%s)];", start, first, down, across);
    if (may_add(keep))
        emit_line(&p->after, "result = %s ? result + value : value;", compound_size(r, keep));
    else
        emit_line(&p->after, "result = value;");
    emit_close(&p->after, ");");
}

static void emit_last_product(Printer *p, const Call *call)
{
    const ProductAxis *m = call->product->axis[GROUP_M], *n = call->product->axis[GROUP_N];
    const char *share = share_name(p, call->a.buffer);
    const int end = p->ends++;
    emit_line(&p->before, "gradc_last_product<TENSOR, %d> end%d;", padded_depth(n->size), end);
    emit_line(&p->r.body, "gradc_clear_past_end(%s, columns - first, 0);", share);
    emit_line(&p->r.body, "end%d.multiply(%s, staged%d);", end, share, stream_number(&p->chain, call));
    emit_open(&p->after, "end%d.finish(rows, %s, [&](int row, int column, float value)", end,
              compound_int(&p->r, n->size));
    emit_result(p, call->c.buffer, call->c.offset, m->c, n->c, call->keep);
}

static void emit_reduction(Printer *p, const Kernel *kernel, const Store *store, int end)
{
    Nest n = {p->r.unit, p->r.arena, .kernel = kernel};
    const Size address = kernel_size(kernel, store->address), row = kernel->index[0], zero = row->table->zero;
    const char *start = reduction_start(&n, store);
    emit_line(&p->before, "gradc_row_totals<%s> end%d = {{%s, %s}};", is_summed(store) ? "double" : "float", end, start,
              start);
    emit_line(&p->before, "const auto merge%d = [](auto a, auto b) { return %s; };", end,
              merged_scalars(&n, store, TYPE_F32, "a", "b"));
    emit_line(&p->r.body, "gradc_clear_past_end(terms%d, columns - first, %s);", end, start);
    emit_line(&p->r.body, "end%d.add(terms%d, merge%d);", end, end, end);
    emit_open(&p->after, "end%d.finish(rows, merge%d, [&](int row, int column, float value)", end, end);
    emit_result(p, store->buffer, size_with(address, row, zero), size_slope(address, row), zero, store->keep);
}

static void emit_elements(Printer *p, const Step *step)
{
    const Kernel *kernel = step->kernel;
    Text arguments = {.arena = p->r.arena};
    list_add(&arguments, "frame, row, column");
    VEC_EACH (Expr *, leaf, kernel->leaves)
        if (is_in_registers((*leaf)->buffer))
            list_add(&arguments, "%s[e]", share_name(p, (*leaf)->buffer));
    int end = p->ends;
    VEC_EACH (Store, store, kernel->stores) {
        const char *share =
            store->reduction ? arena_printf(p->r.arena, "terms%d", p->ends++) : share_name(p, store->buffer);
        emit_line(&p->r.body, "%s %s[RUN / 2];", c_type(store->buffer->type), share);
        list_add(&arguments, "%s[e]", share);
    }
    emit_open(&p->r.body, "gradc_visit_share<RUN>(rows, first, columns, [&](int e, int row, int column)");
    emit_line(&p->r.body, "%s;", compound_call(&p->r, step, text_string(&arguments)));
    emit_close(&p->r.body, ");");
    VEC_EACH (Store, store, kernel->stores)
        if (store->reduction)
            emit_reduction(p, kernel, store, end++);
}

static int64_t value_at_bounds(const Symbol *symbol, const void *context)
{
    const Replacement *turn = context;
    return symbol->size == turn->symbol ? turn->value->high : symbol->bound;
}

/* Blocks start in order, and under a mask the longest turns should go first. */
static bool grows_longer(const Block *body, Size columns)
{
    const Replacement first = {body->index, columns->table->zero}, last = {body->index, size_plus(body->count, -1)};
    return size_evaluate(columns, value_at_bounds, &last) > size_evaluate(columns, value_at_bounds, &first);
}

static void emit_opening(Printer *p, const Block *body)
{
    Compound *r = &p->r;
    emit_line(&p->before, "constexpr int RUN = %d;", p->chain.run);
    emit_line(&p->before, "constexpr bool TENSOR = %s;", p->chain.tensor_cores ? "GRADC_HAS_MMA" : "false");
    VEC_PUSH(r->arena, r->indices, body->index);
    emit_line(&p->before, "const int64_t %s = %sblockIdx.x;", compound_size(r, body->index),
              grows_longer(body, p->chain.columns) ? "gridDim.x - 1 - " : "");
    emit_line(&p->before, "const int rows = %s;", compound_int(r, p->chain.rows));
    emit_line(&p->before, "const int columns = %s;", compound_int(r, p->chain.columns));
}

const char *emit_chain(Unit *unit, const Plan *plan, const Step *loop, Parameters *parameters)
{
    const Block *body = loop->body;
    const Emitter empty = emitter_new(unit->arena, 1);
    Printer p = {compound_new(unit, plan, loop, parameters), describe_chain(unit->arena, body), empty, .after = empty};
    unit->chains = true;
    emit_opening(&p, body);
    emit_line(&p.r.body, "#pragma unroll 1");
    emit_open(&p.r.body, "for (int first = 0; first < columns; first += RUN)");
    emit_streams(&p);
    VEC_EACH (Step, step, body->steps) {
        emit_step_heading(&p.r, step);
        if (step->kernel)
            emit_elements(&p, step);
        else
            (starts_chain(step->call) ? emit_first_product : emit_last_product)(&p, step->call);
    }
    emit_close(&p.r.body, "");
    emit_all(&p.before, &p.r.body);
    emit_all(&p.before, &p.after);
    return emit_compound(&p.r, &p.before, (Launch){"GRADC_CHAIN_BLOCK", "2", compound_size(&p.r, body->count)});
}
