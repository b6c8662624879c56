#include "passes/target/cpu/method_product.h"

#include <stdlib.h>

#define COST(name, value) .name = (value),
FITTED CpuCosts cpu_costs = {
#include "passes/target/cpu/method_costs.def"
};
#undef COST

enum {
    B_BLOCK_BYTES = 192 << 10, /* leaves room in the second cache for a and c to pass through */
    STRIP_ROWS = 8 * GRADC_TILE_ROWS,
    STREAMED_DEPTH = 32, /* the rows of a large b that are read side by side */
    SHALLOW_DEPTH = 128, /* the least that hides the loads and stores of c */
    LONGEST_SUM = 512,   /* of blocks, one after another */
    LEANEST_DEPTH = 32
};

/* One orientation of a product, in the terms that its cost depends on. */
typedef struct {
    MethodRequest request;
    const Gathering *gathering;
    bool swap;
    gradc_encoding a, b;
    int64_t element, batch, m, n, k;
    int64_t k_run;                      /* how far k goes at one stride */
    bool a_along_k, a_along_m, a_close; /* close: cheap to read where it lies */
    bool b_along_k, b_along_n, c_along_n;
    int64_t a_period, b_period;
    double memory; /* cycles */
} Problem;

/* Whether whole vectors of adjacent elements lie along the axes. */
static bool runs_along(const gradc_axes *axes, int tensor, int64_t element)
{
    const gradc_axis *inner = gradc_innermost(axes);
    return gradc_stride(inner, tensor) == element &&
           (axes->count == 1 || inner->size * element % VECTOR_BYTES == 0 || inner->size >= 256);
}

/* Rows so far apart can fill only one line in each period of a cache. */
static int64_t period_of(int64_t step)
{
    return gradc_max(step & -step, GRADC_ALIGN);
}

static Problem describe(const gradc_product *given, bool swap, MethodRequest request, const Gathering *gathering)
{
    const int64_t element = request.element_bytes;
    const gradc_product shape = gradc_product_oriented(given, swap, element);
    Problem p = {
        .request = request,
        .gathering = gathering,
        .swap = swap,
        .a = request.encodings[swap],
        .b = request.encodings[!swap],
        .element = element,
        .batch = gradc_max(gradc_axes_size(&shape.batch), 1),
        .m = gradc_max(gradc_axes_size(&shape.m), 1),
        .n = gradc_max(gradc_axes_size(&shape.n), 1),
        .k = gradc_max(gradc_axes_size(&shape.k), 1),
        .k_run = gradc_max(gradc_innermost(&shape.k)->size, 1),
        .a_along_k = gradc_innermost(&shape.k)->a == element,
        .a_along_m = gradc_innermost(&shape.m)->a == element,
        .b_along_k = gradc_innermost(&shape.k)->b == element,
        .b_along_n = runs_along(&shape.n, GRADC_B, element),
        .c_along_n = runs_along(&shape.n, GRADC_C, element),
        .a_period = period_of(gradc_innermost(&shape.k)->a),
        .b_period = period_of(gradc_innermost(&shape.k)->b),
    };
    const int64_t a_step = llabs(gradc_innermost(&shape.k)->a);
    p.a_close = a_step <= 2 * GRADC_ALIGN || p.k <= 8 || (a_step <= 1024 && a_step * p.k <= 16 << 10);
    const double bytes = (double)p.batch * (double)element, m = (double)p.m, n = (double)p.n, k = (double)p.k;
    p.memory = memory_cycles(gathering ? gathering->bytes : bytes * m * k) + memory_cycles(bytes * k * n) +
               memory_cycles(bytes * m * n);
    if (bytes * k * n > SECOND_CACHE_BYTES && bytes * k * n <= LAST_CACHE_BYTES) /* which few rows cannot hide */
        p.memory += 2 * cpu_costs.last_cache_byte * bytes * k * n;
    return p;
}

/* An element's share of a copy. */
static double copy_cycles(const Problem *p, gradc_encoding encoding, bool straight, bool transposed)
{
    const double decoding = encoding ? cpu_costs.decoded_byte : 0;
    return straight     ? (cpu_costs.straight_byte + decoding) * (double)p->element
           : transposed ? (cpu_costs.transposed_byte + decoding) * (double)p->element
                        : cpu_costs.strided_element;
}

static int64_t block_depth(const Problem *p, const gradc_product_method *method)
{
    bool one_stride = !method->strip || method->form == GRADC_B_IN_PLACE;
    return gradc_min(method->depth, one_stride ? p->k_run : p->k);
}

/* The kernel's time on all rows against one block of b. */
static double block_cycles(const Problem *p, const gradc_product_method *method, int64_t columns)
{
    const int64_t depth = block_depth(p, method), bytes = columns * p->element, lanes = VECTOR_BYTES / p->element;
    const double m = (double)p->m, lists = cpu_costs.block_start + cpu_costs.block_row * m;
    if (method->form == GRADC_B_DOTS) {
        const int64_t vectors = depth / lanes, tail = depth % lanes;
        double tiles = (double)gradc_ceil_div(columns, 4) * (m + (double)gradc_ceil_div(p->m, 3));
        const double decoded = p->b ? (double)(gradc_ceil_div(p->m, 3) * depth * bytes) : 0;
        return lists + decoded * cpu_costs.decoded_byte +
               tiles * (cpu_costs.dot_vector * (double)vectors + cpu_costs.dot_tile) +
               m * (double)columns * (cpu_costs.dot_result + cpu_costs.dot_tail * (double)tail);
    }
    double cycles = lists + tile_cycles(p->m, bytes, depth);
    if (method->strip) /* finding a strip's source takes as long however small it is */
        cycles +=
            (double)gradc_ceil_div(p->m, method->strip) * (p->gathering ? cpu_costs.gathered_strip : cpu_costs.strip);
    if (!p->c_along_n)
        cycles += cpu_costs.scattered_result * m * (double)columns /
                  (double)gradc_max(1, gradc_min(method->run, p->k / depth / method->parts));
    else if (columns % lanes)
        cycles += m * (cpu_costs.ragged_row + cpu_costs.ragged_result * (double)(columns % lanes));
    return cycles;
}

/* Bringing one block of b to the kernel, once. */
static double b_cycles(const Problem *p, const gradc_product_method *method, int64_t columns)
{
    const int64_t lanes = VECTOR_BYTES / p->element, ragged = p->b_along_k ? 0 : columns % lanes;
    const double depth = (double)block_depth(p, method),
                 edge = depth * (ragged ? cpu_costs.ragged_b_row + (double)ragged : 0);
    switch (method->form) {
    case GRADC_B_BLOCKS:
        return cpu_costs.b_block + edge +
               depth * (1 + (double)(columns - ragged) * copy_cycles(p, p->b, p->b_along_n, p->b_along_k));
    case GRADC_B_IN_PLACE:
        return cpu_costs.b_in_place + (edge + (p->n > columns ? cpu_costs.b_far_row * depth : 0)) *
                                          (double)gradc_ceil_div(p->m, GRADC_MOST_ROWS);
    default: return 0;
    }
}

static double a_cycles(const Problem *p, const gradc_product_method *method)
{
    if (p->gathering)
        return p->gathering->cycles;
    if (method->strip)
        return copy_cycles(p, p->a, p->a_along_k && p->k_run >= 8,
                           p->a_along_m && method->strip * p->element >= VECTOR_BYTES);
    if (p->a_close || method->depth <= STREAMED_DEPTH)
        return cpu_costs.a_close_byte * (double)p->element;
    /* Each panel reads a transposed strip anew, from the second cache. */
    return p->a_along_m ? (cpu_costs.a_close_byte + cpu_costs.a_again_byte * method->columns) * (double)p->element
                        : cpu_costs.a_far_element;
}

static Cost cost_of(const Problem *p, gradc_product_method *method)
{
    const int64_t whole = p->n / method->columns, rest = p->n % method->columns, column_units = whole + (rest > 0);
    const double blocks = (double)p->batch * (double)p->k / (double)block_depth(p, method);
    const double outputs = (double)p->batch * (double)p->m * (double)p->n;
    double b = (double)whole * b_cycles(p, method, method->columns) + (rest ? b_cycles(p, method, rest) : 0);
    double kernel =
        (double)whole * block_cycles(p, method, method->columns) + (rest ? block_cycles(p, method, rest) : 0);
    double a = (double)p->batch * (double)p->m * (double)p->k * (double)column_units * a_cycles(p, method);
    double parts = method->parts > 1 ? cpu_costs.parts_start +
                                           cpu_costs.parts_byte * outputs * (double)(p->element * (method->parts - 1))
                                     : 0;
    const int64_t row_units = gradc_ceil_div(p->m, method->rows);
    double cycles = overlapped(blocks * kernel, p->memory) + a + blocks * b * (double)(method->run ? row_units : 1) +
                    parts + cpu_costs.product_call;

    /* Threads that split the rows of one block of columns each pack that block. */
    const int64_t apart = p->batch * column_units * method->parts, units = apart * row_units;
    const int wanted = useful_threads(cycles, p->request);
    method->threads = (int)gradc_min(wanted, units);
    const double repacked =
        method->threads > 1 && !method->run ? (double)gradc_min(2 * method->threads, units - apart) / (double)apart : 0;
    const double shared = (cycles + repacked * blocks * b) * imbalance(units, wanted);

    const gradc_product_scratch scratch = gradc_product_scratch_of(method, p->element);
    return (Cost){
        .scratch_bytes = method->threads * (scratch.b + scratch.a + scratch.run) +
                         (method->parts - 1) * p->batch * p->m * p->n * p->element,
        .packed_bytes =
            method->form == GRADC_B_PACKED ? p->batch * p->k * gradc_packed_row_bytes(method, p->n, p->element) : 0,
        .cycles = cycles,
        .score = score_of(cycles, shared),
    };
}

/* Enough parts to give every thread a unit, if there are too few without, and if k is long enough to pay for them. */
static int parts_for(const Problem *p, const gradc_product_method *method)
{
    int64_t apart = p->batch * gradc_ceil_div(p->n, method->columns) * gradc_ceil_div(p->m, 4 * STRIP_ROWS);
    int64_t parts = gradc_ceil_div(p->request.threads, apart);
    if (p->m > 2 * GRADC_TILE_ROWS)
        return (int)gradc_max(1, gradc_min(parts, p->k / 512));
    while (parts > 1 && parts * apart % p->request.threads) /* a few rows cannot be split to even out the threads */
        parts++;
    return (int)gradc_max(1, gradc_min(parts, p->k / 128));
}

static void consider(const Problem *p, gradc_product_method method, ProductPlan *best)
{
    const int64_t blocks = p->k / method.parts / block_depth(p, &method);
    const bool scattered = !p->c_along_n && blocks > 1 && p->m <= 2 * STRIP_ROWS;
    if (blocks > LONGEST_SUM || scattered) {
        int64_t run = blocks > LONGEST_SUM ? 32 : LONGEST_SUM;
        while (run * run < blocks) /* two sums of equal length, one inside the other, lose the least */
            run *= 2;
        method.run = (int)gradc_max(1, run * block_depth(p, &method) / method.depth);
        /* The buffer holds one unit, so units cannot share a block of b. */
        method.rows = even_piece(p->m, gradc_min(4 * method.rows, gradc_max(method.rows, method.depth)), 2);
    }
    const Cost cost = cost_of(p, &method);
    if (best->method.threads == 0 || is_better(cost, best->cost, p->request))
        *best = (ProductPlan){method, cost};
}

/* Tries a blocking with k whole and in parts. */
static void consider_blocks(const Problem *p, gradc_b_form form, int64_t columns, int64_t depth, int64_t strip,
                            ProductPlan *best)
{
    const int64_t line = GRADC_ALIGN / p->element;
    const int64_t column_step =
        gradc_min(p->n, columns) * p->element > GRADC_WIDEST_PANEL && p->n > columns ? 4 * line : line;
    gradc_product_method method = {
        .swap = p->swap,
        .form = form,
        .columns = even_piece(p->n, columns, column_step),
        .depth = (int)gradc_min(even_piece(strip ? p->k : p->k_run, depth, line), p->k),
        .strip = strip ? even_piece(p->m, strip, GRADC_TILE_ROWS) : 0,
        .parts = 1,
        .a = p->a,
        .b = p->b,
        .pairs = p->request.rounded,
    };
    method.rows = strip >= STRIP_ROWS
                      ? method.strip
                      : even_piece(p->m, p->m > 2 * STRIP_ROWS ? STRIP_ROWS : STRIP_ROWS / 2, GRADC_TILE_ROWS);
    consider(p, method, best);
    for (method.parts = parts_for(p, &method); method.parts > 1; method.parts /= 2) {
        consider(p, method, best);
        if (best->method.parts == method.parts)
            break;
    }
}

/* How many steps along k of an uncopied a stay in the second cache. */
static int64_t depth_in_place(const Problem *p)
{
    return gradc_min(p->a_close ? INT64_MAX : SECOND_CACHE_BYTES / 2 / p->a_period, GRADC_MOST_OFFSETS);
}

/* Tries panels of each width. Each level of `leanness` halves the depth and the strip. */
static void consider_panels(const Problem *p, gradc_b_form form, bool copied, int leanness, ProductPlan *best)
{
    const bool across = p->gathering && p->gathering->transposed; /* a strip then takes a cache line for each k */
    const bool shallow = p->gathering && p->k <= 160; /* finding a strip would take as long as multiplying it */
    const int64_t strip =
        copied ? gradc_max((across || shallow ? GRADC_MOST_ROWS : STRIP_ROWS) >> leanness, GRADC_TILE_ROWS) : 0;
    const int64_t step = GRADC_WIDEST_PANEL / p->element;
    const int64_t deepest = across ? 128 : copied ? 256 : depth_in_place(p);
    for (int64_t columns = step; columns <= GRADC_MOST_OFFSETS && columns - step < p->n;
         columns += columns < 2 * step ? step : 64) {
        const int64_t depth = gradc_min(B_BLOCK_BYTES / (columns * p->element), deepest);
        consider_blocks(p, form, columns, gradc_max(depth >> leanness & -16, LEANEST_DEPTH), strip, best);
    }
}

static void consider_unpacked(const Problem *p, ProductPlan *best)
{
    const int64_t step = GRADC_WIDEST_PANEL / p->element;
    const bool in_groups = !gradc_has_scales(p->b) || p->k_run % GRADC_GROUP == 0;
    if (p->a_along_k && p->b_along_k && in_groups)
        consider_blocks(p, GRADC_B_DOTS, step, (8 << 10) / p->element, 0, best);
    if (!p->b_along_n || p->b)
        return;
    const int64_t bytes = p->k * p->n * p->element;
    if ((p->n * p->element <= GRADC_WIDEST_PANEL || bytes <= 16 << 10) && p->a_close) {
        consider_blocks(p, GRADC_B_IN_PLACE, GRADC_MOST_OFFSETS, 64, 0, best);
    } else if (p->m <= 2 * GRADC_TILE_ROWS || p->k <= 8) {
        /* From memory, only a few long rows at a time are prefetched well. */
        const bool cached = bytes <= LAST_CACHE_BYTES / 2;
        consider_blocks(p, GRADC_B_IN_PLACE, GRADC_MOST_OFFSETS, cached ? STREAMED_DEPTH : STREAMED_DEPTH / 2, 0, best);
        if (cached)
            consider_blocks(p, GRADC_B_IN_PLACE, GRADC_MOST_OFFSETS / 3, STREAMED_DEPTH, 0, best);
    } else if (p->m <= GRADC_MOST_ROWS && gradc_max(p->batch * bytes, p->k * p->b_period) <= SECOND_CACHE_BYTES / 4) {
        /* A larger b may have to come from memory, which a walk down narrow panels does slowly. */
        consider_blocks(p, GRADC_B_IN_PLACE, GRADC_MOST_OFFSETS, SHALLOW_DEPTH, p->a_close ? 0 : STRIP_ROWS, best);
    }
}

/* Blocking costs some hundreds of cycles a matrix, which small ones never earn back. */
static void consider_small(const Problem *p, ProductPlan *best)
{
    if (p->batch < 2 || gradc_max(p->m, gradc_max(p->n, p->k)) > GRADC_SMALL_SIDE)
        return;
    const int64_t vectors = gradc_ceil_div(p->n * p->element, VECTOR_BYTES);
    const int64_t sums = vectors * (p->k + p->m * (4 + 3 * p->k / 2));
    const double each = (double)vectors * cpu_costs.small_vector + (double)sums +
                        (p->b_along_n ? 0 : cpu_costs.small_b_copy + (double)(p->k * p->n)) +
                        (p->c_along_n ? 0 : cpu_costs.small_scattered_result * (double)(p->m * p->n));
    const double cycles = overlapped((double)p->batch * each, p->memory) + cpu_costs.product_call;
    const Cost cost = {0, 0, cycles, cycles};
    const gradc_product_method method = {.threads = useful_threads(cycles, p->request),
                                         .swap = p->swap,
                                         .form = GRADC_B_SMALL,
                                         .rows = GRADC_SMALL_SIDE,
                                         .columns = GRADC_SMALL_SIDE,
                                         .depth = GRADC_SMALL_SIDE,
                                         .parts = 1};
    if (is_better(cost, best->cost, p->request))
        *best = (ProductPlan){method, cost};
}

static bool must_pack(const Problem *p)
{
    return p->gathering || p->a || p->request.rounded;
}

static void consider_orientation(const Problem *p, ProductPlan *best)
{
    if (!must_pack(p))
        consider_unpacked(p, best);
    const gradc_b_form form = p->request.packed && !p->swap ? GRADC_B_PACKED : GRADC_B_BLOCKS;
    const bool in_place = !must_pack(p) && p->k_run >= gradc_min(p->k, 64) &&
                          (p->a_close || (p->a_along_m && depth_in_place(p) >= SHALLOW_DEPTH));
    for (int leanness = 0; leanness < 4; leanness++) {
        ProductPlan found = {0};
        if (in_place)
            consider_panels(p, form, false, leanness, &found);
        if (!in_place || !p->a_close)
            consider_panels(p, form, true, leanness, &found);
        if (best->method.threads == 0 || is_better(found.cost, best->cost, p->request))
            *best = found;
        if (found.cost.scratch_bytes <= p->request.scratch_limit / 8)
            break;
    }
}

ProductPlan plan_product(const gradc_product *shape, MethodRequest request, const Gathering *gathering)
{
    ProductPlan best = {0};
    for (int swap = 0; swap < (gathering ? 1 : 2); swap++) {
        const Problem p = describe(shape, swap, request, gathering);
        consider_orientation(&p, &best);
        if (!must_pack(&p) && !p.b)
            consider_small(&p, &best);
    }
    return best;
}

Method choose_product_method(const gradc_product *shape, MethodRequest request)
{
    const ProductPlan plan = plan_product(shape, request, NULL);
    Method chosen = method_of(METHOD_CPU_PRODUCT, plan.cost);
    chosen.cpu_product = plan.method;
    return chosen;
}
