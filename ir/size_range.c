/* What the bounds of symbols prove: ranges, comparisons, and the formulas that they simplify. */
#include "ir/polynomial.h"
#include "runtime/snapshots.h"

typedef struct {
    int64_t low, high;
} Range;

/* The ends of the 64-bit range stand for "unbounded", and stay there. */
static bool unbounded(int64_t a)
{
    return a == INT64_MAX || a == INT64_MIN;
}

static int64_t times(int64_t a, int64_t b)
{
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product) || (product && (unbounded(a) || unbounded(b))))
        return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

static int64_t plus(int64_t a, int64_t b, int64_t limit)
{
    int64_t sum;
    if (a == limit || b == limit)
        return limit;
    return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? INT64_MIN : INT64_MAX) : sum;
}

static Range spanning(int64_t a, int64_t b, int64_t c, int64_t d)
{
    return (Range){gradc_min(gradc_min(a, b), gradc_min(c, d)), gradc_max(gradc_max(a, b), gradc_max(c, d))};
}

static Range quotient_range(Size a, Size b)
{
    if (b->low < 0)
        return (Range){INT64_MIN, INT64_MAX};
    int64_t least = gradc_max(b->low, 1);
    Range range = spanning(gradc_div(a->low, least), gradc_div(a->low, b->high), gradc_div(a->high, least),
                           gradc_div(a->high, b->high));
    return b->low ? range : spanning(range.low, range.high, 0, 0);
}

static Range symbol_range(const Symbol *symbol)
{
    Size a = symbol->a, b = symbol->b;
    switch (symbol->kind) {
    case SYMBOL_DIM: return (Range){symbol->least, symbol->bound};
    case SYMBOL_SNAPSHOT_SLOT: return (Range){0, symbol->number - 1};
    case SYMBOL_SNAPSHOT_TURN:
    case SYMBOL_INDEX: return (Range){0, gradc_max(a->high, 1) - 1};
    case SYMBOL_DIV: return quotient_range(a, b);
    case SYMBOL_MIN: return (Range){gradc_min(a->low, b->low), gradc_min(a->high, b->high)};
    case SYMBOL_MAX: return (Range){gradc_max(a->low, b->low), gradc_max(a->high, b->high)};
    default: return (Range){0, INT64_MAX};
    }
}

void polynomial_range(struct Polynomial *polynomial)
{
    for (const Term *term = polynomial->terms; term < polynomial->terms + polynomial->count; term++) {
        Range r = {term->coefficient, term->coefficient};
        for (int k = 0; k < term->degree; k++) {
            Range s = symbol_range(term->factors[k]);
            r = spanning(times(r.low, s.low), times(r.low, s.high), times(r.high, s.low), times(r.high, s.high));
        }
        polynomial->low = plus(polynomial->low, r.low, INT64_MIN);
        polynomial->high = plus(polynomial->high, r.high, INT64_MAX);
    }
}

static const Symbol *newest_symbol(Size a)
{
    EACH_FACTOR (factor, a)
        if ((*factor)->id == a->newest)
            return *factor;
    return NULL;
}

static bool small(Size a)
{
    return a->low > -((int64_t)1 << 44) && a->high < (int64_t)1 << 44;
}

/* Moves the newest symbol to the end of its range that makes `a` least, and goes on with what is left. */
static bool never_negative(Size a, int fuel)
{
    if (a->low >= 0 || a->high < 0 || !fuel || !small(a))
        return a->low >= 0;
    const Symbol *symbol = newest_symbol(a);
    Size slope = size_slope(a, symbol->size);
    if (!slope || (slope->low < 0 && slope->high > 0))
        return false;
    bool rising = slope->low >= 0;
    Size rest = size_sub(a, size_mul(slope, symbol->size));
    if (symbol->kind == SYMBOL_MIN || symbol->kind == SYMBOL_MAX) {
        bool first = never_negative(size_add(rest, size_mul(slope, symbol->a)), fuel - 1);
        bool needs_both = rising == (symbol->kind == SYMBOL_MIN);
        return first == needs_both ? never_negative(size_add(rest, size_mul(slope, symbol->b)), fuel - 1) : first;
    }
    if (symbol->kind == SYMBOL_DIV && size_is_fixed(symbol->b) && symbol->b->low > 0 && symbol->b->low < 1 << 16) {
        int64_t by = symbol->b->low;
        Size scaled = size_add(size_times(rest, by), size_mul(slope, size_plus(symbol->a, rising ? 1 - by : 0)));
        if (never_negative(size_plus(scaled, by - 1), fuel - 1))
            return true;
    }
    Size end = symbol->kind == SYMBOL_INDEX && !rising
                   ? size_plus(symbol->a, -1)
                   : size_of(a->table, rising ? symbol->size->low : symbol->size->high);
    return never_negative(size_add(rest, size_mul(slope, end)), fuel - 1);
}

bool size_surely_le(Size a, Size b)
{
    if (a == b || a->high <= b->low || a->low > b->high)
        return a == b || a->high <= b->low;
    Size pair[] = {a, b}, known = map_get(&a->table->orders, pair, sizeof pair);
    if (known)
        return known == a->table->one;
    /* Trying to prove something must not count as an overflow in the model. */
    bool overflowed = a->table->overflowed;
    a->table->overflowed = false;
    bool proved = never_negative(size_sub(b, a), 10) && !a->table->overflowed;
    a->table->overflowed = overflowed;
    *map_slot(a->table->arena, &a->table->orders, pair, sizeof pair) = (void *)size_of(a->table, proved);
    return proved;
}

/* A constant may be all that bounds a size: the range of a remainder, for one, is that of the whole. */
static bool caps(Size constant, Size a)
{
    return size_is_fixed(constant) && a->high > constant->high && a->low < constant->low;
}

Size size_min(Size a, Size b)
{
    if (caps(b, a) && !size_surely_le(b, a))
        return size_formula(SYMBOL_MIN, 0, a, b);
    return size_surely_le(a, b) ? a : size_surely_le(b, a) ? b : size_formula(SYMBOL_MIN, 0, a, b);
}

Size size_max(Size a, Size b)
{
    return size_surely_le(a, b) ? b : size_surely_le(b, a) ? a : size_formula(SYMBOL_MAX, 0, a, b);
}

static bool divide_terms(const Term *a, const Term *b, Term *quotient)
{
    if (b->coefficient != -1 && a->coefficient % b->coefficient)
        return false;
    *quotient = (Term){.coefficient = gradc_div(a->coefficient, b->coefficient)};
    int used = 0;
    for (int k = 0; k < a->degree; k++) {
        if (used < b->degree && a->factors[k] == b->factors[used])
            used++;
        else
            quotient->factors[quotient->degree++] = a->factors[k];
    }
    return used == b->degree;
}

/* Long division: returns q, and leaves in `a` what remains after q * b is taken away. */
static Size take_multiples(Size *a, Size b)
{
    Sizes *sizes = b->table;
    Size quotient = sizes->zero, left = *a;
    *a = sizes->zero;
    while (left->count && !sizes->overflowed) {
        Term term;
        if (divide_terms(left->terms, b->terms, &term)) {
            quotient = size_add(quotient, size_of_term(sizes, &term));
            left = size_sub(left, size_mul(b, size_of_term(sizes, &term)));
        } else {
            *a = size_add(*a, size_of_term(sizes, left->terms));
            left = size_sub(left, size_of_term(sizes, left->terms));
        }
    }
    return quotient;
}

/* (x // c + d) // b is (x + c * d) // (c * b), so that halving twice is quartering. */
static Size divide_again(Size a, Size b)
{
    const Symbol *inner = a->terms->degree == 1 && a->terms->coefficient == 1 ? a->terms->factors[0] : NULL;
    if (!inner || inner->kind != SYMBOL_DIV || !size_is_fixed(inner->b) || inner->b->low <= 0 || !small(inner->b) ||
        b->low > 1 << 16 || !size_is_fixed(size_sub(a, inner->size)))
        return size_formula(SYMBOL_DIV, 0, a, b);
    return size_div(size_add(inner->a, size_mul(inner->b, size_sub(a, inner->size))), size_mul(inner->b, b));
}

static Size divide(Size a, Size b)
{
    Sizes *sizes = a->table;
    Size quotient = take_multiples(&a, b);
    if (size_is_fixed(b) && b->low > 0 && a->count) {
        /* One spelling for each quotient: the constant inside lies below the divisor. */
        const Term *last = &a->terms[a->count - 1];
        int64_t whole = last->degree ? 0 : gradc_div(last->coefficient, b->low);
        quotient = size_plus(quotient, whole);
        a = size_plus(a, -whole * b->low);
        if (gradc_div(a->low, b->low) == gradc_div(a->high, b->low))
            return size_plus(quotient, gradc_div(a->low, b->low));
    }
    if (!a->count || (size_surely_le(sizes->zero, a) && size_surely_le(size_plus(a, 1), b)))
        return quotient;
    return size_add(quotient, size_is_fixed(b) && b->low > 0 ? divide_again(a, b) : size_formula(SYMBOL_DIV, 0, a, b));
}

Size size_div(Size a, Size b)
{
    Sizes *sizes = a->table;
    if (!b->count || b == sizes->one)
        return size_mul(a, b);
    if (size_is_fixed(a) && size_is_fixed(b))
        return size_of(sizes, gradc_div(a->low, b->low));
    Size pair[] = {a, b}, quotient = map_get(&sizes->quotients, pair, sizeof pair);
    if (!quotient) {
        quotient = divide(a, b);
        if (!sizes->overflowed)
            *map_slot(sizes->arena, &sizes->quotients, pair, sizeof pair) = (void *)quotient;
    }
    return quotient;
}

Size size_mod(Size a, Size b)
{
    return size_sub(a, size_mul(b, size_div(a, b)));
}

Size size_ceil_div(Size a, int64_t b)
{
    return size_div(size_plus(a, b - 1), size_of(a->table, b));
}

static int64_t symbol_value(const Symbol *symbol, SymbolLookup *lookup, const void *context)
{
    if (!symbol_is_formula(symbol))
        return lookup(symbol, context);
    int64_t a = size_evaluate(symbol->a, lookup, context), b = size_evaluate(symbol->b, lookup, context);
    if (symbol->kind >= SYMBOL_SNAPSHOT_TURN)
        return (symbol->kind == SYMBOL_SNAPSHOT_TURN ? gradc_snapshot_turn : gradc_snapshot_slot)(symbol->number, a, b);
    return symbol->kind == SYMBOL_DIV   ? gradc_div(a, b)
           : symbol->kind == SYMBOL_MIN ? gradc_min(a, b)
                                        : gradc_max(a, b);
}

int64_t size_evaluate(Size a, SymbolLookup *lookup, const void *context)
{
    uint64_t sum = 0;
    for (const Term *term = a->terms; term < a->terms + a->count; term++) {
        uint64_t product = (uint64_t)term->coefficient;
        for (int k = 0; k < term->degree; k++)
            product *= (uint64_t)symbol_value(term->factors[k], lookup, context);
        sum += product;
    }
    return (int64_t)sum;
}
