#include "frontend/primitives/primitives.h"

#define AS_PRIMITIVE(id, name, ...) {name, {"x"}, 1, .run = run_floating, OP_##id},

/* Names that start with an underscore are for std/ alone, which checks what it passes to them. */
// clang-format off
const Primitive primitives[] = {
    /* name,          parameters,                                       required, body */
    IR_FUNCTIONS(AS_PRIMITIVE)
    {"digamma",       {"x"},                                            1, .run = run_floating, OP_DIGAMMA},
    {"abs",           {"x"},                                            1, .run = run_type_keeping, OP_ABS},
    {"relu",          {"x"},                                            1, .run = run_type_keeping, OP_RELU},
    {"floor",         {"x"},                                            1, .run = run_type_keeping, OP_FLOOR},
    {"maximum",       {"a", "b"},                                       2, .run = run_extreme, OP_MAXIMUM},
    {"minimum",       {"a", "b"},                                       2, .run = run_extreme, OP_MINIMUM},
    {"where",         {"c", "a", "b"},                                  3, .run = run_where},
    {"cast",          {"x", "type"},                                    2, .run = run_cast},
    {"detach",        {"x"},                                            1, .run = run_detach},
    {"sum",           {"x", "axis", "keepdims"},                        1, .run = run_reduction, OP_SUM},
    {"max",           {"x", "axis", "keepdims"},                        1, .run = run_reduction, OP_MAX},
    {"min",           {"x", "axis", "keepdims"},                        1, .run = run_reduction, OP_MIN},
    {"argmax",        {"x", "axis", "keepdims"},                        1, .run = run_reduction, OP_ARGMAX},
    {"cumsum",        {"x", "axis"},                                    2, .run = run_cumsum},
    {"reshape",       {"x", "shape"},                                   2, .run = run_reshape},
    {"broadcast",     {"x", "shape"},                                   2, .run = run_broadcast},
    {"permute",       {"x", "axes"},                                    2, .run = run_permute},
    {"concat",        {"list", "axis"},                                 1, .run = run_concat},
    {"stack",         {"list", "axis"},                                 1, .run = run_stack},
    {"gather",        {"x", "axis", "index"},                           3, .run = run_gather},
    {"scatter_add",   {"x", "axis", "index", "src"},                    4, .run = run_scatter_add},
    {"tensor",        {"nested_list", "type"},                          1, .run = run_tensor},
    {"rand",          {"shape"},                                        1, .run = run_rand},
    {"len",           {"list"},                                         1, .run = run_len},
    {"range",         {"a", "b", "step"},                               1, .run = run_range},
    {"einsum",        {"spec"},                                         1, .run = run_einsum, .takes_more = true},
    {"grad",          {"f", "x"},                                       2, .run = run_grad, .takes_more = true},
    {"vjp",           {"f", "x", "dy"},                                 3, .run = run_vjp, .takes_more = true},
    {"jvp",           {"f", "x", "dx"},                                 3, .run = run_jvp, .takes_more = true},
    {"jacobian",      {"f", "x"},                                       2, .run = run_jacobian, .takes_more = true},
    {"hessian",       {"f", "x"},                                       2, .run = run_hessian, .takes_more = true},

    /* a * b, but 0 wherever a is. */
    {"_mulz",         {"a", "b"},                                       2, .run = run_mulz},
    /* The mean, exact for equal elements, and the root of the mean squared deviation from it. */
    {"_center",       {"x", "axis", "keepdims"},                        1, .run = run_reduction, OP_MEAN},
    {"_std",          {"x", "axis", "keepdims"},                        1, .run = run_reduction, OP_STD},
    /* max with keepdims, of axes that may be empty. */
    {"_peak",         {"x", "axis"},                                    2, .run = run_peak},
    /* The axes that a reduction's `axis` names, counted from 0 and in order. */
    {"_axes",         {"x", "axis"},                                    2, .run = run_axes},
    /* A size that stands for the position along an axis of the result of _index or _view. */
    {"_at",           {"axis"},                                         1, .run = run_at},
    {"_index",        {"shape", "element"},                             2, .run = run_index},
    /* `map` has a position for each axis of x. In it, _at(none) is the element of `index`, which nothing checks. */
    {"_view",         {"x", "shape", "map", "index"},                   3, .run = run_view},
    /* x with size 1 along the axes that it only repeats along. */
    {"_unrepeated",   {"x"},                                            1, .run = run_unrepeated},
    /* Integers as i64. The call fails unless each lies within 0 .. end-1. */
    {"_checked",      {"x", "end"},                                     2, .run = run_checked},
    /* Gives the layer that has this function the parameters of another, with the message as a suffix to their names. */
    {"_adopt",        {"function", "layer", "message"},                 3, .run = run_adopt, .takes_more = true},
    /* x at `start`, along an axis of zeros. */
    {"_pad",          {"x", "axis", "start", "size"},                   4, .run = run_pad},
    {"_conv",         {"x", "weight", "shape", "stride", "padding", "dilation", "groups"},
                                                                        7, .run = run_conv, OP_CONV},
    {"_conv_input",   {"x", "weight", "shape", "stride", "padding", "dilation", "groups"},
                                                                        7, .run = run_conv, OP_CONV_INPUT},
    /* A loop that fills a list of zero tensors. step(those so far, the turn as a size, ...) gives for each a new part,
     * and where that starts on the last axes. It reads only what earlier turns have filled. */
    {"_blocks",       {"zeros", "count", "step"},                       3, .run = run_blocks, .takes_more = true},
    /* True throughout. A call that needs it fails, with that text about a matrix, unless `ok` is. */
    {"_require",      {"ok", "refusal"},                                2, .run = run_require},
    /* A number or a tensor as a tensor, of its own type unless one is given. */
    {"_tensor",       {"x", "type"},                                    1, .run = run_as_tensor},
    /* Of the variable whose initial value this is. */
    {"_initial_shape", {NULL},                                          0, .run = run_initial_shape},
    /* "bool", "integer", "float", "size", "number", "tensor", "list" or "other". */
    {"_kind",         {"x"},                                            1, .run = run_kind},
    {"_type",         {"x"},                                            1, .run = run_type},
    /* Each fails with the message, whose {}s show the further arguments. Sizes may leave it to each call. */
    {"_check",        {"condition", "message"},                         2, .run = run_check, .takes_more = true},
    {"_same",         {"a", "b", "message"},                            3, .run = run_same, .takes_more = true},
    {"_at_most",      {"a", "b", "message"},                            3, .run = run_at_most, .takes_more = true},
    {0},
};
// clang-format on
