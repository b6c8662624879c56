/* The op table. The enum, the printer, the cost model and the emitter all read it; a row of IR_FUNCTIONS also reaches
 * the front end and the interpreter. */
#ifndef IR_OPS_H
#define IR_OPS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { FAMILY_LEAF, FAMILY_ELEMENTWISE, FAMILY_VIEW, FAMILY_REDUCTION, FAMILY_HEAVY, FAMILY_CONTROL } Family;

/* Cost is in vector instructions. The forms are C, for floats ($f is "f" for f32 and $d is "f" or "d"), for other
 * scalars ($T is the type), and for vectors of floats; NULL where there is none, or the emitter builds it. */
// clang-format off

/* The functions of one float that a model calls by these names. The vector form of each is v_NAME. */
#define IR_FUNCTIONS(F) \
    /* ENUM,   name,      cost, float form,             its meaning, as a C function of a double */ \
    F(SQRT,    "sqrt",    8,    "sqrt$f($0)",           sqrt) \
    F(EXP,     "exp",     14,   "exp$f($0)",            exp) \
    F(EXPM1,   "expm1",   18,   "expm1$f($0)",          expm1) \
    F(LOG,     "log",     22,   "log$f($0)",            log) \
    F(LOG1P,   "log1p",   28,   "log1p$f($0)",          log1p) \
    F(SIN,     "sin",     24,   "sin$f($0)",            sin) \
    F(COS,     "cos",     24,   "cos$f($0)",            cos) \
    F(TANH,    "tanh",    20,   "tanh$f($0)",           tanh) \
    F(SIGMOID, "sigmoid", 18,   "gradc_sigmoid$d($0)",  gradc_sigmoidd) \
    F(ERF,     "erf",     28,   "erf$f($0)",            erf) \
    F(ERFC,    "erfc",    34,   "erfc$f($0)",           erfc) \
    F(LGAMMA,  "lgamma",  99,   "gradc_lgamma$d($0)",   gradc_lgammad)

#define IR_OPS(X, F) \
    /* ENUM,       name,          family,      cost, float form,                 integer form,                        vector form */ \
    X(ARG,         "arg",         LEAF,        0,  NULL,                         NULL,                                NULL) \
    X(LOAD,        "load",        LEAF,        0,  NULL,                         NULL,                                NULL) \
    X(CONST,       "const",       LEAF,        0,  NULL,                         NULL,                                NULL) \
    X(TABLE,       "table",       LEAF,        0,  NULL,                         NULL,                                NULL) \
    X(INDEX,       "index",       LEAF,        1,  NULL,                         NULL,                                NULL) \
    X(NEG,         "neg",         ELEMENTWISE, 1,  "-$0",                        "($T)-(uint64_t)$0",                 "-$0") \
    X(ADD,         "add",         ELEMENTWISE, 1,  "$0 + $1",                    "($T)((uint64_t)$0 + (uint64_t)$1)", "$0 + $1") \
    X(SUB,         "sub",         ELEMENTWISE, 1,  "$0 - $1",                    "($T)((uint64_t)$0 - (uint64_t)$1)", "$0 - $1") \
    X(MUL,         "mul",         ELEMENTWISE, 1,  "$0 * $1",                    "($T)((uint64_t)$0 * (uint64_t)$1)", "$0 * $1") \
    X(DIV,         "div",         ELEMENTWISE, 4,  "$0 / $1",                    "($T)gradc_div($0, $1)",             "$0 / $1") \
    X(MOD,         "mod",         ELEMENTWISE, 16, "gradc_mod$d($0, $1)",        NULL,                                "v_mod($0, $1)") \
    X(MULZ,        "mulz",        ELEMENTWISE, 2,  "gradc_mulz$d($0, $1)",       NULL,                                "v_mulz($0, $1)") \
    X(DIVZ,        "divz",        ELEMENTWISE, 5,  "gradc_divz$d($0, $1)",       NULL,                                "v_divz($0, $1)") \
    X(POW,         "pow",         ELEMENTWISE, 99, "pow$f($0, $1)",              "($T)gradc_powi($0, $1)",            "v_pow($0, $1)") \
    X(MAXIMUM,     "maximum",     ELEMENTWISE, 2,  "gradc_max$d($0, $1)",        "($T)gradc_max($0, $1)",             "v_max($0, $1)") \
    X(MINIMUM,     "minimum",     ELEMENTWISE, 2,  "gradc_min$d($0, $1)",        "($T)gradc_min($0, $1)",             "v_min($0, $1)") \
    X(EQ,          "eq",          ELEMENTWISE, 1,  "$0 == $1",                   "gradc_order($0, $1) == 0",          "v_eq($0, $1)") \
    X(NE,          "ne",          ELEMENTWISE, 1,  "$0 != $1",                   "gradc_order($0, $1) != 0",          "v_ne($0, $1)") \
    X(LT,          "lt",          ELEMENTWISE, 1,  "$0 < $1",                    "gradc_order($0, $1) < 0",           "v_lt($0, $1)") \
    X(LE,          "le",          ELEMENTWISE, 1,  "$0 <= $1",                   "gradc_order($0, $1) <= 0",          "v_le($0, $1)") \
    X(AND,         "and",         ELEMENTWISE, 1,  NULL,                         "$0 && $1",                          "v_and($0, $1)") \
    X(OR,          "or",          ELEMENTWISE, 1,  NULL,                         "$0 || $1",                          "v_or($0, $1)") \
    X(NOT,         "not",         ELEMENTWISE, 1,  NULL,                         "!$0",                               "v_not($0)") \
    X(SELECT,      "select",      ELEMENTWISE, 1,  "$0 ? $1 : $2",               "$0 ? $1 : $2",                      "v_select($0, $1, $2)") \
    X(CAST,        "cast",        ELEMENTWISE, 1,  NULL,                         NULL,                                NULL) \
    X(ABS,         "abs",         ELEMENTWISE, 1,  "fabs$f($0)",                 NULL,                                "v_abs($0)") \
    X(RELU,        "relu",        ELEMENTWISE, 1,  "$0 < 0 ? 0 : $0",            NULL,                                "v_select(v_lt($0, v_splat(0)), v_splat(0), $0)") \
    X(FLOOR,       "floor",       ELEMENTWISE, 1,  "floor$f($0)",                NULL,                                "v_floor($0)") \
    X(BF16,        "bf16",        ELEMENTWISE, 5,  "gradc_round_bf16((float)$0)", NULL,                               "v_round_bf16($0)") \
    IR_FUNCTIONS(F) \
    X(DIGAMMA,     "digamma",     ELEMENTWISE, 99, "gradc_digamma$d($0)",        NULL,                                "v_digamma($0)") \
    X(RANDOM,      "random",      ELEMENTWISE, 40, NULL,                         NULL,                                NULL) \
    X(CHECK,       "check",       ELEMENTWISE, 2,  NULL,                         NULL,                                NULL) \
    X(CALL,        "call",        ELEMENTWISE, 99, NULL,                         NULL,                                NULL) \
    X(DETACH,      "detach",      ELEMENTWISE, 0,  NULL,                         NULL,                                NULL) \
    X(STOP,        "stop",        ELEMENTWISE, 0,  NULL,                         NULL,                                NULL) \
    X(START,       "start",       ELEMENTWISE, 0,  NULL,                         NULL,                                NULL) \
    X(VIEW,        "view",        VIEW,        0,  NULL,                         NULL,                                NULL) \
    X(RESHAPE,     "reshape",     VIEW,        0,  NULL,                         NULL,                                NULL) \
    X(EMBED,       "embed",       VIEW,        1,  NULL,                         NULL,                                NULL) \
    X(SUM,         "sum",         REDUCTION,   1,  NULL,                         NULL,                                NULL) \
    X(MAX,         "max",         REDUCTION,   2,  NULL,                         NULL,                                NULL) \
    X(MIN,         "min",         REDUCTION,   2,  NULL,                         NULL,                                NULL) \
    X(ARGMAX,      "argmax",      REDUCTION,   6,  NULL,                         NULL,                                NULL) \
    X(MEAN,        "mean",        REDUCTION,   2,  NULL,                         NULL,                                NULL) \
    X(STD,         "std",         REDUCTION,   4,  NULL,                         NULL,                                NULL) \
    X(CUMSUM,      "cumsum",      REDUCTION,   4,  NULL,                         NULL,                                NULL) \
    X(CONTRACT,    "contract",    HEAVY,       0,  NULL,                         NULL,                                NULL) \
    X(CONV,        "conv",        HEAVY,       0,  NULL,                         NULL,                                NULL) \
    X(CONV_INPUT,  "conv_input",  HEAVY,       0,  NULL,                         NULL,                                NULL) \
    X(CONV_WEIGHT, "conv_weight", HEAVY,       0,  NULL,                         NULL,                                NULL) \
    X(CUSTOM,      "custom",      CONTROL,     0,  NULL,                         NULL,                                NULL) \
    X(LOOP,        "loop",        CONTROL,     0,  NULL,                         NULL,                                NULL) \
    X(RESULT,      "result",      CONTROL,     0,  NULL,                         NULL,                                NULL)
// clang-format on

#define AS_ENUM(id, ...) OP_##id,
typedef enum { IR_OPS(AS_ENUM, AS_ENUM) OP_COUNT } Op;
#undef AS_ENUM

typedef struct {
    const char *name;
    Family family;
    int cost;
    const char *float_form, *integer_form, *vector_form;
} OpInfo;

extern const OpInfo op_info[OP_COUNT];

bool op_compares(Op op);        /* so that it gives bool */
bool op_is_limit(Op op);        /* it marks a loop's limit: see loop_limit */
bool op_is_logical(Op op);      /* it takes and gives only bool */
bool op_is_approximated(Op op); /* a function of one float that no instruction computes, so a polynomial does */

#endif
