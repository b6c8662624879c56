/* The ring of sizes: interning, sums, products and substitution. */
#include <stdlib.h>
#include <string.h>

#include "ir/polynomial.h"

enum { MAX_TERMS = 96 };

/* Graded lexicographic order, which products preserve, so that long division ends. */
static int compare_terms(const Term *a, const Term *b)
{
    if (a->degree != b->degree)
        return a->degree > b->degree ? -1 : 1;
    for (int k = 0; k < a->degree; k++)
        if (a->factors[k] != b->factors[k])
            return a->factors[k]->id > b->factors[k]->id ? -1 : 1;
    return 0;
}

static void describe(struct Polynomial *made)
{
    made->newest = -1;
    EACH_FACTOR (factor, made) {
        const Symbol *symbol = *factor;
        if (symbol->id > made->newest)
            made->newest = symbol->id;
        if (symbol->kind == SYMBOL_AXIS)
            made->axes |= 1u << symbol->number;
        made->indexed |= symbol->kind == SYMBOL_INDEX;
        if (symbol_is_formula(symbol)) {
            made->axes |= symbol->a->axes | symbol->b->axes;
            made->indexed |= symbol->a->indexed || symbol->b->indexed;
        }
    }
    polynomial_range(made);
}

/* The terms are in order, and none is zero. */
static Size intern(Sizes *sizes, const Term *terms, int count)
{
    int64_t key[MAX_TERMS * (MAX_DEGREE + 2)];
    size_t length = 0;
    key[length++] = count;
    for (const Term *term = terms; term < terms + count; term++) {
        key[length++] = term->coefficient;
        key[length++] = term->degree;
        for (int k = 0; k < term->degree; k++)
            key[length++] = term->factors[k]->id;
    }
    void **slot = map_slot(sizes->arena, &sizes->polynomials, key, length * sizeof *key);
    if (!*slot) {
        struct Polynomial *made = NEW(sizes->arena, struct Polynomial);
        made->table = sizes;
        made->count = count;
        made->terms = arena_copy(sizes->arena, terms, (size_t)count * sizeof *terms);
        describe(made);
        *slot = made;
    }
    return *slot;
}

Size size_of_term(Sizes *sizes, const Term *term)
{
    if (term->degree == 1 && term->coefficient == 1 && term->factors[0]->size)
        return term->factors[0]->size;
    if (!term->degree && (uint64_t)term->coefficient < SMALL_CONSTANTS && sizes->small[term->coefficient])
        return sizes->small[term->coefficient];
    return intern(sizes, term, term->coefficient != 0);
}

Size size_of(Sizes *sizes, int64_t value)
{
    return size_of_term(sizes, &(Term){.coefficient = value});
}

static Size new_symbol(Sizes *sizes, Symbol like)
{
    Symbol *symbol = arena_copy(sizes->arena, &like, sizeof like);
    symbol->id = sizes->symbols++;
    symbol->size = size_of_term(sizes, &(Term){1, 1, {symbol}});
    return symbol->size;
}

Sizes *sizes_new(Arena *arena)
{
    Sizes *sizes = NEW(arena, Sizes);
    sizes->arena = arena;
    for (int k = 0; k < SMALL_CONSTANTS; k++)
        sizes->small[k] = size_of(sizes, k);
    sizes->zero = size_of(sizes, 0);
    sizes->one = size_of(sizes, 1);
    sizes->picked = new_symbol(sizes, (Symbol){.kind = SYMBOL_PICKED, .name = "picked"});
    for (int k = MAX_RANK; k-- > 0;)
        sizes->axes[k] = new_symbol(sizes, (Symbol){.kind = SYMBOL_AXIS, .number = k});
    return sizes;
}

Size size_dim(Sizes *sizes, const char *name, int number, int64_t least, int64_t bound)
{
    return new_symbol(sizes,
                      (Symbol){.kind = SYMBOL_DIM, .name = name, .number = number, .least = least, .bound = bound});
}

Size size_index(const char *name, Size count)
{
    return new_symbol(count->table, (Symbol){.kind = SYMBOL_INDEX, .name = name, .a = count});
}

Size size_formula(SymbolKind kind, int number, Size a, Size b)
{
    Sizes *sizes = a->table;
    uintptr_t head = kind | (uintptr_t)number << 8;
    uintptr_t key[] = {head, (uintptr_t)a, (uintptr_t)b}, swapped[] = {head, (uintptr_t)b, (uintptr_t)a};
    Size known = map_get(&sizes->formulas, key, sizeof key);
    if (!known && (kind == SYMBOL_MIN || kind == SYMBOL_MAX))
        known = map_get(&sizes->formulas, swapped, sizeof swapped);
    if (!known) {
        known = new_symbol(
            sizes, (Symbol){.kind = kind, .name = kind == SYMBOL_INDEX ? "i" : NULL, .number = number, .a = a, .b = b});
        *map_slot(sizes->arena, &sizes->formulas, key, sizeof key) = (void *)known;
    }
    return known;
}

Size size_shared_index(int level, Size count)
{
    return size_formula(SYMBOL_INDEX, level, count, NULL);
}

Size size_snapshot(SymbolKind kind, int slots, Size turns, Size b)
{
    return size_formula(kind, slots, turns, b);
}

bool symbol_is_formula(const Symbol *symbol)
{
    return symbol->kind >= SYMBOL_DIV;
}

/* a + b, or a - b. */
static Size combine(Size a, Size b, bool subtract)
{
    Sizes *sizes = a->table;
    Term sum[MAX_TERMS];
    int count = 0, i = 0, j = 0;
    while (i < a->count || j < b->count) {
        if (count == MAX_TERMS - 1) {
            sizes->overflowed = true;
            break;
        }
        int order = i == a->count ? 1 : j == b->count ? -1 : compare_terms(&a->terms[i], &b->terms[j]);
        Term *term = &sum[count];
        *term = order <= 0 ? a->terms[i++] : b->terms[j];
        if (order >= 0) {
            int64_t left = order ? 0 : term->coefficient, right = b->terms[j++].coefficient;
            sizes->overflowed |= subtract ? __builtin_sub_overflow(left, right, &term->coefficient)
                                          : __builtin_add_overflow(left, right, &term->coefficient);
        }
        count += term->coefficient != 0;
    }
    return count == 1 ? size_of_term(sizes, sum) : intern(sizes, sum, count);
}

Size size_add(Size a, Size b)
{
    return !a->count ? b : !b->count ? a : combine(a, b, false);
}

static Term multiply_terms(Sizes *sizes, const Term *a, const Term *b)
{
    Term product = {0};
    if (__builtin_mul_overflow(a->coefficient, b->coefficient, &product.coefficient) ||
        a->degree + b->degree > MAX_DEGREE) {
        sizes->overflowed = true;
        return *a;
    }
    for (int i = 0, j = 0; i < a->degree || j < b->degree;) {
        bool from_a = j == b->degree || (i < a->degree && a->factors[i]->id >= b->factors[j]->id);
        product.factors[product.degree++] = from_a ? a->factors[i++] : b->factors[j++];
    }
    return product;
}

static Size times_term(Size a, const Term *factor)
{
    Term product[MAX_TERMS];
    for (int i = 0; i < a->count; i++)
        product[i] = multiply_terms(a->table, &a->terms[i], factor);
    return a->count == 1 ? size_of_term(a->table, product) : intern(a->table, product, a->count);
}

Size size_mul(Size a, Size b)
{
    Sizes *sizes = a->table;
    if (a == sizes->one || b == sizes->one)
        return a == sizes->one ? b : a;
    Size product = sizes->zero;
    for (int j = 0; j < b->count; j++)
        product = size_add(product, times_term(a, &b->terms[j]));
    return product;
}

Size size_times(Size a, int64_t b)
{
    return b == 1 ? a : b == 0 ? a->table->zero : times_term(a, &(Term){.coefficient = b});
}

Size size_plus(Size a, int64_t b)
{
    return b ? size_add(a, size_of(a->table, b)) : a;
}

Size size_sub(Size a, Size b)
{
    return a == b ? a->table->zero : !b->count ? a : combine(a, b, true);
}

bool size_is_fixed(Size a)
{
    return a->newest < 0;
}

bool size_is_multiple(Size a, int64_t of)
{
    for (const Term *term = a->terms; term < a->terms + a->count; term++) {
        bool found = term->coefficient % of == 0;
        for (int k = 0; k < term->degree && !found; k++) {
            const Symbol *factor = term->factors[k];
            found = (factor->kind == SYMBOL_MIN || factor->kind == SYMBOL_MAX) && size_is_multiple(factor->a, of) &&
                    size_is_multiple(factor->b, of);
        }
        if (!found)
            return false;
    }
    return true;
}

bool size_is(Size a, int64_t value)
{
    return size_is_fixed(a) && a->low == value;
}

const Symbol *size_symbol(Size a)
{
    return a->count == 1 && a->terms[0].coefficient == 1 && a->terms[0].degree == 1 ? a->terms[0].factors[0] : NULL;
}

static bool symbol_mentions(const Symbol *symbol, Size other)
{
    return symbol->size == other ||
           (symbol_is_formula(symbol) && (size_mentions(symbol->a, other) || size_mentions(symbol->b, other)));
}

bool size_mentions(Size a, Size symbol)
{
    if (a->newest < symbol->newest)
        return false;
    EACH_FACTOR (factor, a)
        if (symbol_mentions(*factor, symbol))
            return true;
    return false;
}

bool size_has_formula(Size a)
{
    EACH_FACTOR (factor, a)
        if (symbol_is_formula(*factor))
            return true;
    return false;
}

Size size_slope(Size a, Size symbol)
{
    Size slope = a->table->zero;
    if (a->newest < symbol->newest)
        return slope;
    for (const Term *term = a->terms; term < a->terms + a->count; term++) {
        Term others = {.coefficient = term->coefficient};
        for (int k = 0; k < term->degree; k++) {
            if (term->factors[k]->size == symbol)
                continue;
            if (symbol_mentions(term->factors[k], symbol))
                return NULL;
            others.factors[others.degree++] = term->factors[k];
        }
        if (others.degree < term->degree - 1)
            return NULL;
        if (others.degree < term->degree)
            slope = size_add(slope, size_of_term(a->table, &others));
    }
    return slope;
}

static Size replace_symbol(const Symbol *symbol, const Replacement *replacements, int count)
{
    for (int i = 0; i < count; i++)
        if (replacements[i].symbol == symbol->size)
            return replacements[i].value;
    if (!symbol_is_formula(symbol))
        return symbol->size;
    Size a = size_replace(symbol->a, replacements, count), b = size_replace(symbol->b, replacements, count);
    if (a == symbol->a && b == symbol->b)
        return symbol->size;
    if (symbol->kind >= SYMBOL_SNAPSHOT_TURN)
        return size_snapshot(symbol->kind, symbol->number, a, b);
    return symbol->kind == SYMBOL_DIV ? size_div(a, b) : symbol->kind == SYMBOL_MIN ? size_min(a, b) : size_max(a, b);
}

Size size_replace(Size a, const Replacement *replacements, int count)
{
    if (size_is_fixed(a) || !count)
        return a;
    if (size_symbol(a))
        return replace_symbol(size_symbol(a), replacements, count);
    Size sum = a->table->zero;
    for (const Term *term = a->terms; term < a->terms + a->count; term++) {
        Size product = a->table->one;
        for (int k = 0; k < term->degree; k++)
            product = size_mul(product, replace_symbol(term->factors[k], replacements, count));
        sum = size_add(sum, size_times(product, term->coefficient));
    }
    return sum;
}

Size size_with(Size a, Size symbol, Size value)
{
    return size_mentions(a, symbol) ? size_replace(a, &(Replacement){symbol, value}, 1) : a;
}

Size size_at(Size a, const Size *positions)
{
    Replacement replacements[MAX_RANK];
    int count = 0;
    for (int k = 0; a->axes >> k; k++)
        if (a->axes >> k & 1)
            replacements[count++] = (Replacement){a->table->axes[k], positions[k]};
    return size_replace(a, replacements, count);
}

void size_free_symbols(Size a, Arena *arena, SizeList *list)
{
    EACH_FACTOR (factor, a) {
        const Symbol *symbol = *factor;
        if (symbol_is_formula(symbol)) {
            size_free_symbols(symbol->a, arena, list);
            size_free_symbols(symbol->b, arena, list);
        }
        bool wanted = symbol->kind == SYMBOL_DIM || symbol->kind == SYMBOL_INDEX;
        VEC_EACH (Size, listed, *list)
            wanted &= *listed != symbol->size;
        if (wanted)
            VEC_PUSH(arena, *list, symbol->size);
    }
}
