#include "ir/ops.h"

#define AS_INFO(id, name, family, ...) {name, FAMILY_##family, __VA_ARGS__},
#define FUNCTION_AS_INFO(id, name, cost, form, meaning) \
    AS_INFO(id, name, ELEMENTWISE, cost, form, NULL, "v_" name "($0)")
const OpInfo op_info[OP_COUNT] = {IR_OPS(AS_INFO, FUNCTION_AS_INFO)};

bool op_compares(Op op)
{
    return op == OP_EQ || op == OP_NE || op == OP_LT || op == OP_LE;
}

bool op_is_limit(Op op)
{
    return op == OP_STOP || op == OP_START;
}

bool op_is_logical(Op op)
{
    return op == OP_AND || op == OP_OR || op == OP_NOT;
}

#define AS_TRUE(id, ...) [OP_##id] = true,

bool op_is_approximated(Op op)
{
    static const bool is_function[OP_COUNT] = {IR_FUNCTIONS(AS_TRUE)};
    return (is_function[op] && op != OP_SQRT) || op == OP_DIGAMMA;
}
