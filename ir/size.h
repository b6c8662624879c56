/* Sizes and positions: polynomials with integer coefficients in bounded symbols. They are interned, so two are
 * equal as polynomials exactly when they are the same pointer. */
#ifndef IR_SIZE_H
#define IR_SIZE_H

#include <stdbool.h>
#include <stdint.h>

#include "support/map.h"
#include "support/vec.h"

/* A model's tensors have at most 8 axes. Windows, diagonals and tapes add more. */
enum { MODEL_RANK = 8, MAX_RANK = 12, MAX_DEGREE = 12, SMALL_CONSTANTS = 256 };

typedef const struct Polynomial *Size;
typedef VEC(Size) SizeList;

typedef enum {
    SYMBOL_DIM,    /* given at each call, from `least` to `bound` */
    SYMBOL_INDEX,  /* from 0 to a - 1: a loop's index, or a position that a kernel loads */
    SYMBOL_AXIS,   /* in a view's map, the position along axis `number` */
    SYMBOL_PICKED, /* in a view's map, the index operand's element */
    SYMBOL_DIV,    /* a // b */
    SYMBOL_MIN,
    SYMBOL_MAX,
    SYMBOL_SNAPSHOT_TURN, /* runtime/snapshots.h, with `number` slots and a turns */
    SYMBOL_SNAPSHOT_SLOT,
} SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    int id; /* a symbol is newer than all that it is made of */
    const char *name;
    int number; /* a dim's position among the run-time sizes, or an axis */
    int64_t least, bound;
    Size a, b;
    Size size; /* the polynomial that is just this symbol */
} Symbol;

typedef struct {
    int64_t coefficient;
    int64_t degree;
    const Symbol *factors[MAX_DEGREE]; /* newest first */
} Term;

typedef struct {
    Arena *arena;
    Map polynomials, formulas;
    Map orders, quotients; /* of pairs of sizes, as they have been worked out: planning asks the same again and again */
    Size small[SMALL_CONSTANTS];
    int symbols;
    Size zero, one, picked, axes[MAX_RANK];
    bool overflowed; /* some size did not fit in 64 bits, and is wrong */
} Sizes;

struct Polynomial {
    Sizes *table;
    int count;
    const Term *terms; /* highest degree first */
    unsigned axes;     /* a bit for each axis symbol in it, formulas included */
    bool indexed;      /* whether any index symbol is in it */
    int newest;        /* the largest id of its symbols */
    int64_t low, high; /* it never leaves this range */
};

Sizes *sizes_new(Arena *arena);

Size size_of(Sizes *sizes, int64_t value);
Size size_dim(Sizes *sizes, const char *name, int number, int64_t least, int64_t bound);
Size size_index(const char *name, Size count); /* a new symbol */
Size size_shared_index(int level, Size count); /* the same one for the same level and count */

Size size_add(Size a, Size b);
Size size_sub(Size a, Size b);
Size size_mul(Size a, Size b);
Size size_plus(Size a, int64_t b);
Size size_times(Size a, int64_t b);
Size size_div(Size a, Size b); /* rounds toward minus infinity; exact divisions cancel */
Size size_mod(Size a, Size b);
Size size_ceil_div(Size a, int64_t b);
Size size_min(Size a, Size b);
Size size_max(Size a, Size b);
Size size_snapshot(SymbolKind kind, int slots, Size turns, Size b);

/* Whether it is a constant, which is then a->low. */
bool size_is_fixed(Size a);
bool size_is(Size a, int64_t value);
bool size_is_multiple(Size a, int64_t of); /* surely */
bool size_surely_le(Size a, Size b);
const Symbol *size_symbol(Size a); /* NULL unless it is just one symbol */
bool size_mentions(Size a, Size symbol);
bool size_has_formula(Size a);
bool symbol_is_formula(const Symbol *symbol); /* of its `a` and `b` */

/* `a` as slope * symbol + rest. NULL if it is not linear in the symbol. */
Size size_slope(Size a, Size symbol);

/* Symbols and what replaces them, all at once. */
typedef struct {
    Size symbol, value;
} Replacement;
Size size_replace(Size a, const Replacement *replacements, int count);
Size size_with(Size a, Size symbol, Size value);
Size size_at(Size a, const Size *positions); /* each axis symbol replaced by its position */

/* Adds the dims and indices in `a` that the list lacks. */
void size_free_symbols(Size a, Arena *arena, SizeList *list);

/* `lookup` gives the value of each symbol that is not a formula. */
typedef int64_t SymbolLookup(const Symbol *symbol, const void *context);
int64_t size_evaluate(Size a, SymbolLookup *lookup, const void *context);

/* In the model's own terms: "2 * T - 1". */
const char *size_text(Arena *arena, Size a);

/* As a C expression. `name` spells each symbol that is not a formula, and may spell a formula or return NULL. */
typedef const char *SymbolName(const Symbol *symbol, void *context);
const char *size_code(Arena *arena, Size a, SymbolName *name, void *context);

#endif
