/* Sizes, against plain integer arithmetic on random expressions. */
#include <inttypes.h>

#include "ir/size.h"
#include "tests/kit/kit.h"

SUITE(sizes);

/* Dims A and B, and an index below A. The points are all the values that they can take together. */
enum { A_BOUND = 7, B_BOUND = 5, POINTS = A_BOUND * (A_BOUND + 1) / 2 * B_BOUND, ROUNDS = 3000 };
static Sizes *table;
static Size symbols[3];
static int64_t points[POINTS][3];

static void declare_symbols(void)
{
    table = sizes_new(arena);
    symbols[0] = size_dim(table, "A", 0, 1, A_BOUND);
    symbols[1] = size_dim(table, "B", 1, 1, B_BOUND);
    symbols[2] = size_index("i", symbols[0]);
    int count = 0;
    for (int a = 1; a <= A_BOUND; a++)
        for (int b = 1; b <= B_BOUND; b++)
            for (int i = 0; i < a; i++)
                memcpy(points[count++], (int64_t[]){a, b, i}, sizeof *points);
}

static int64_t look_up(const Symbol *symbol, const void *point)
{
    return ((const int64_t *)point)[symbol->kind == SYMBOL_DIM ? symbol->number : 2];
}

/* A size, and its value at each point as found without it. */
typedef struct {
    Size size;
    const char *text;
    int64_t at[POINTS];
} Known;

typedef enum { ADD, SUB, MUL, DIV, MOD, MIN, MAX, OPERATIONS } Operation;

static int64_t apply(Operation operation, int64_t a, int64_t b)
{
    int64_t quotient = b ? (int64_t)floor((double)a / (double)b) : 0;
    const int64_t results[] = {a + b, a - b, a * b, quotient, a - b * quotient, a < b ? a : b, a > b ? a : b};
    return results[operation];
}

static Known random_leaf(void)
{
    int64_t which = random_below(5), constant = random_below(12) - 3;
    Known leaf = {.size = which < 3 ? symbols[which] : size_of(table, constant)};
    leaf.text = size_text(arena, leaf.size);
    for (int p = 0; p < POINTS; p++)
        leaf.at[p] = which < 3 ? points[p][which] : constant;
    return leaf;
}

static Known random_size(int depth)
{
    static Size (*const makers[])(Size, Size) = {size_add, size_sub, size_mul, size_div, size_mod, size_min, size_max};
    static const char *const names[] = {"+", "-", "*", "//", "%", "min", "max"};
    if (!depth || !random_below(5))
        return random_leaf();
    Known a = random_size(depth - 1), b = random_size(depth - 1);
    Operation operation = (Operation)random_below(OPERATIONS);
    for (int p = 0; p < POINTS; p++)
        operation = (operation == DIV || operation == MOD) && !b.at[p] ? ADD : operation;
    a.size = makers[operation](a.size, b.size);
    a.text = spell("(%s %s %s)", a.text, names[operation], b.text);
    for (int p = 0; p < POINTS; p++)
        a.at[p] = apply(operation, a.at[p], b.at[p]);
    return a;
}

static void require_at(bool holds, const char *claim, const Known *known, int p)
{
    if (!holds)
        cr_assert_fail("%s: %s, kept as %s, is %" PRId64 " at A = %" PRId64 ", B = %" PRId64 ", i = %" PRId64, claim,
                       known->text, size_text(arena, known->size), known->at[p], points[p][0], points[p][1],
                       points[p][2]);
}

Test(sizes, keep_their_value_and_stay_in_their_range)
{
    declare_symbols();
    for (int round = 0; round < ROUNDS; round++) {
        Known a = random_size(3);
        for (int p = 0; p < POINTS; p++) {
            require_at(size_evaluate(a.size, look_up, points[p]) == a.at[p], "another value", &a, p);
            require_at(a.size->low <= a.at[p] && a.at[p] <= a.size->high, "out of range", &a, p);
        }
    }
    cr_expect_not(table->overflowed);
}

Test(sizes, surely_le_is_sound)
{
    declare_symbols();
    int proved = 0;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        Known a = random_size(2), b = random_size(2);
        if (!size_surely_le(a.size, b.size))
            continue;
        proved++;
        const char *claim = spell("not at most %s", b.text);
        for (int p = 0; p < POINTS; p++)
            require_at(a.at[p] <= b.at[p], claim, &a, p);
    }
    cr_expect_gt(proved, ROUNDS / 2);
}

Test(sizes, surely_le_proves_what_slices_and_tiles_need)
{
    declare_symbols();
    Size a = symbols[0], b = symbols[1], i = symbols[2], two = size_of(table, 2);
    cr_expect(size_surely_le(size_plus(i, 1), a));
    cr_expect(size_surely_le(a, size_mul(a, b)));
    cr_expect(size_surely_le(size_div(a, two), a));
    cr_expect(size_surely_le(a, size_times(size_ceil_div(a, 3), 3)));
    cr_expect(size_surely_le(size_min(a, b), size_max(a, b)));
    cr_expect(size_surely_le(size_mod(i, two), table->one));
    cr_expect_not(size_surely_le(size_plus(i, 2), a));
}

Test(sizes, equal_polynomials_are_one_pointer)
{
    declare_symbols();
    for (int round = 0; round < ROUNDS / 3; round++) {
        Size a = random_size(2).size, b = random_size(2).size, c = random_size(1).size;
        cr_assert(size_add(a, b) == size_add(b, a) && size_mul(a, b) == size_mul(b, a) &&
                      size_mul(size_add(a, b), c) == size_add(size_mul(c, b), size_mul(a, c)) &&
                      size_sub(size_add(a, b), a) == b && size_sub(a, a) == table->zero &&
                      size_div(size_times(a, 6), size_of(table, 3)) == size_add(a, a),
                  "with %s, %s and %s", size_text(arena, a), size_text(arena, b), size_text(arena, c));
    }
}

Test(sizes, replacing_a_symbol_is_evaluating_at_its_value)
{
    declare_symbols();
    Size mirrored = size_sub(size_plus(symbols[0], -1), symbols[2]);
    for (int round = 0; round < ROUNDS; round++) {
        Known a = random_size(3);
        Size replaced = size_with(a.size, symbols[2], mirrored);
        for (int p = 0; p < POINTS; p++) {
            const int64_t opposite[] = {points[p][0], points[p][1], points[p][0] - 1 - points[p][2]};
            require_at(size_evaluate(replaced, look_up, opposite) == a.at[p], "changed by mirroring", &a, p);
        }
    }
}

Test(sizes, a_slope_is_the_step_between_neighbours)
{
    declare_symbols();
    int linear = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Known a = random_size(3);
        Size slope = size_slope(a.size, symbols[2]);
        linear += slope && slope->count;
        for (int p = 0; slope && p < POINTS; p++)
            if (points[p][2])
                require_at(size_evaluate(slope, look_up, points[p]) == a.at[p] - a.at[p - 1], "another slope", &a, p);
    }
    cr_expect_gt(linear, ROUNDS / 20);
}

static const char *own_name(const Symbol *symbol, void *context)
{
    (void)context;
    return symbol->name;
}

Test(sizes, their_c_has_their_value)
{
    declare_symbols();
    Text program = {.arena = arena};
    text_add(&program, "#include \"runtime/base.h\"\n#include <assert.h>\nint main(void) {\nint64_t A, B, i;\n");
    for (int round = 0; round < ROUNDS / 3; round++) {
        Known a = random_size(3);
        int64_t p = random_below(POINTS);
        text_printf(&program, "A = %" PRId64 ", B = %" PRId64 ", i = %" PRId64 "; assert((%s) == %" PRId64 ");\n",
                    points[p][0], points[p][1], points[p][2], size_code(arena, a.size, own_name, NULL), a.at[p]);
    }
    text_add(&program, "}\n");
    write_file("sizes.c", text_string(&program));
    must("$CC -I '%s' sizes.c -o sizes && ./sizes", source_path(""));
}

Test(sizes, read_as_a_model_would_write_them)
{
    declare_symbols();
    cr_expect_str_eq(size_text(arena, size_plus(size_times(symbols[0], 2), -1)), "2 * A - 1");
    cr_expect_str_eq(size_text(arena, size_ceil_div(symbols[0], 2)), "(A + 1) // 2");
}

Test(sizes, overflow_is_noticed)
{
    Sizes *sizes = sizes_new(arena);
    Size large = size_of(sizes, INT64_C(1) << 31);
    Size square = size_mul(large, large);
    cr_expect_not(sizes->overflowed);
    size_times(square, 2);
    cr_expect(sizes->overflowed);
}
