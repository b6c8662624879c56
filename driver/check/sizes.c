#include "driver/check/sizes.h"

#include <inttypes.h>

#include "runtime/random.h"
#include "runtime/scalar.h"

enum { SMALLEST = 3, TRIES = 40000, TRIES_A_SIZE = 16, LARGEST_SOLVED = 1 << 22 };

static int64_t dim_value(const Symbol *symbol, const void *dims)
{
    return ((const int64_t *)dims)[symbol->number];
}

int64_t size_at_dims(Size size, const int64_t *dims)
{
    return size_evaluate(size, dim_value, dims);
}

/* Sets the one size of the axis that is still 0, to the least value that gives its length. */
static void solve_axis(Arena *arena, const KnownAxis *known, int64_t *dims)
{
    SizeList symbols = {0};
    const Symbol *unknown = NULL;
    size_free_symbols(known->axis, arena, &symbols);
    VEC_EACH (Size, symbol, symbols) {
        if (!dims[size_symbol(*symbol)->number] && unknown)
            return;
        unknown = dims[size_symbol(*symbol)->number] ? unknown : size_symbol(*symbol);
    }
    if (!unknown)
        return;
    int64_t *size = &dims[unknown->number], last = gradc_min(unknown->bound, LARGEST_SOLVED);
    for (*size = unknown->least; *size < last && size_at_dims(known->axis, dims) != known->length;)
        ++*size;
}

static int64_t *solve_axes(const Model *model, KnownAxes known)
{
    int64_t *dims = NEW_ARRAY(model->arena, int64_t, model->dims.count + 1);
    VEC_EACH (KnownAxis, row, known) {
        const Symbol *symbol = size_symbol(row->axis);
        if (symbol && symbol->kind == SYMBOL_DIM)
            dims[symbol->number] = gradc_max(symbol->least, gradc_min(row->length, symbol->bound));
    }
    for (int round = 0; round < model->dims.count; round++)
        VEC_EACH (KnownAxis, row, known)
            solve_axis(model->arena, row, dims);
    return dims;
}

static bool suits(const Model *model, KnownAxes known, const int64_t *dims)
{
    VEC_EACH (KnownAxis, row, known)
        if (size_at_dims(row->axis, dims) != row->length)
            return false;
    VEC_EACH (Requirement, requirement, model->training.requirements) {
        int64_t value = size_at_dims(requirement->size, dims);
        if (requirement->zero ? value != 0 : value < 0)
            return false;
    }
    return true;
}

/* An axis of no elements, or a loop of one turn, would leave gradients out of the check. */
static int count_slight(const Graph *graph, const int64_t *dims)
{
    int count = 0;
    EACH_NODE (node, graph) {
        for (int k = 0; k < node->shape.rank; k++)
            count += !node->shape.axis[k]->indexed && size_at_dims(node->shape.axis[k], dims) < 1;
        const Graph *body = node->op == OP_LOOP ? node->attr.body : NULL;
        if (body)
            count += count_slight(body, dims) + (!body->count->indexed && size_at_dims(body->count, dims) < 2);
    }
    return count;
}

/* The first try is 3, 4, 5 and so on. Later ones add random amounts that slowly grow. */
static void guess_sizes(const Model *model, const int64_t *fixed, int try, int64_t *dims)
{
    VEC_EACH (Dim, dim, model->dims) {
        if (!dim->run_time)
            continue;
        int d = size_symbol(dim->size)->number;
        int64_t least = dim->size->low, bound = dim->size->high, range = 1 + try / TRIES_A_SIZE;
        int64_t size = SMALLEST + d + (int64_t)(gradc_scatter_bits(gradc_scatter_bits(try) + d) % (uint64_t)range);
        dims[d] = fixed[d] ? fixed[d] : try == TRIES || (!try && size > bound) ? bound : (size - 1) % bound + 1;
        dims[d] = gradc_max(dims[d], least);
    }
}

const int64_t *choose_sizes(const Model *model, KnownAxes known)
{
    const int64_t *fixed = solve_axes(model, known), *best = NULL;
    size_t bytes = (size_t)(model->dims.count + 1) * sizeof(int64_t);
    int64_t *dims = arena_alloc(model->arena, 1, bytes);
    guess_sizes(model, fixed, TRIES, dims);
    int enough = count_slight(model->training.graph, dims), fewest = INT32_MAX;
    for (int try = 0; try <= TRIES && fewest > enough; try++) {
        guess_sizes(model, fixed, try, dims);
        int slight = suits(model, known, dims) ? count_slight(model->training.graph, dims) : INT32_MAX;
        if (slight < fewest) {
            fewest = slight;
            best = arena_copy(model->arena, dims, bytes);
        }
    }
    return best;
}

const char *sizes_text(const Model *model, const int64_t *dims)
{
    Text text = {.arena = model->arena};
    VEC_EACH (Dim, dim, model->dims)
        if (dim->run_time)
            text_printf(&text, "%s%s = %" PRId64, text.length ? ", " : "", dim->name, size_at_dims(dim->size, dims));
    return text_string(&text);
}
