#include "codegen/method.h"
#include "passes/target/cpu/method_product.h"
#include "runtime/cpu/target.h"
#include "runtime/encode.h"
#include "tests/runtime/products/harness.h"

#include <criterion/criterion.h>
#include <string.h>

enum { MOST_AXES = 3 * GRADC_PRODUCT_AXES };

/* One tensor's axes. */
typedef struct {
    int rank;
    int64_t sizes[MOST_AXES], strides[MOST_AXES], *homes[MOST_AXES];
} Layout;

static Layout layout_of(gradc_product *shape, int tensor, bool transposed)
{
    gradc_axes *rows = tensor == GRADC_B ? &shape->k : &shape->m, *columns = tensor == GRADC_A ? &shape->k : &shape->n;
    gradc_axes *groups[3] = {&shape->batch, transposed ? columns : rows, transposed ? rows : columns};
    Layout layout = {0};
    for (int g = 0; g < 3; g++) {
        for (int i = 0; i < groups[g]->count; i++, layout.rank++) {
            gradc_axis *axis = &groups[g]->axis[i];
            layout.sizes[layout.rank] = axis->size;
            layout.strides[layout.rank] = gradc_stride(axis, tensor);
            layout.homes[layout.rank] = tensor == GRADC_A ? &axis->a : tensor == GRADC_B ? &axis->b : &axis->c;
        }
    }
    return layout;
}

/* `wild` allows any order, negative strides, and zero ones in what is read. */
static void set_strides(gradc_product *shape, int tensor, bool transposed, bool gaps, bool wild)
{
    Layout layout = layout_of(shape, tensor, transposed);
    int order[MOST_AXES];
    for (int i = 0; i < layout.rank; i++)
        order[i] = i;
    shuffle(wild ? layout.rank : 0, order);
    lay_out(layout.rank, layout.sizes, order, gaps, layout.strides);
    for (int i = 0; i < layout.rank; i++)
        *layout.homes[i] = layout.strides[i] * (!wild || !one_in(3) ? 1 : tensor == GRADC_C ? -1 : pick(-1, 2));
}

static void set_random_strides(gradc_product *shape)
{
    for (int tensor = GRADC_A; tensor <= GRADC_C; tensor *= 2)
        set_strides(shape, tensor, one_in(2), one_in(3), one_in(5));
}

static Tensor tensor_of(gradc_product shape, int tensor, int element)
{
    Layout layout = layout_of(&shape, tensor, false);
    return tensor_new(element, layout.rank, layout.sizes, layout.strides);
}

static gradc_axis position(const gradc_axes *axes, int64_t index)
{
    gradc_axis at = {0};
    for (int i = axes->count - 1; i >= 0; index /= axes->axis[i--].size) {
        int64_t step = index % axes->axis[i].size;
        at = (gradc_axis){0, at.a + step * axes->axis[i].a, at.b + step * axes->axis[i].b,
                          at.c + step * axes->axis[i].c};
    }
    return at;
}

static Expected reference(const gradc_product *shape, Tensor a, Tensor b)
{
    Expected expected = expected_new(tensor_of(*shape, GRADC_C, a.element));
    const int64_t m = gradc_axes_size(&shape->m), n = gradc_axes_size(&shape->n), depth = gradc_axes_size(&shape->k);
    gradc_axis *ks = malloc((size_t)(depth + 1) * sizeof *ks);
    for (int64_t k = 0; k < depth; k++)
        ks[k] = position(&shape->k, k);
    for (int64_t index = 0; index < gradc_axes_size(&shape->batch) * m * n; index++) {
        gradc_axis h = position(&shape->batch, index / n / m), i = position(&shape->m, index / n % m),
                   j = position(&shape->n, index % n);
        long double sum = 0;
        for (int64_t k = 0; k < depth; k++)
            sum += tensor_get(a, h.a + i.a + ks[k].a) * tensor_get(b, h.b + j.b + ks[k].b);
        expected_add(&expected, h.c + i.c + j.c, (double)sum);
    }
    free(ks);
    return expected;
}

/* Rounds the tensor's values, and returns them as a call reads them. Its origin starts a group. */
static const void *as_operand(Tensor tensor, gradc_encoding encoding, void **room, int64_t *bytes)
{
    const int64_t before = gradc_round_up(tensor.origin, GRADC_GROUP), skipped = before - tensor.origin;
    *bytes = encoding ? gradc_encoded_bytes(encoding, skipped + tensor.count) : 0;
    *room = guarded_new(*bytes);
    if (!encoding)
        return tensor_origin(tensor);
    const gradc_type type = tensor.element == 4 ? GRADC_F32 : GRADC_F64;
    const size_t count = (size_t)(skipped + tensor.count);
    char *values = calloc(count + 1, (size_t)tensor.element);
    memcpy(values + skipped * tensor.element, tensor.data, (size_t)(tensor.count * tensor.element));
    cr_assert_eq(gradc_encode_floats(encoding, *room, values, type, count), count);
    gradc_decode_floats(encoding, values, type, *room, count);
    memcpy(tensor.data, values + skipped * tensor.element, (size_t)(tensor.count * tensor.element));
    free(values);
    return (char *)*room + gradc_encoded_bytes(encoding, before);
}

/* Checks the values, and that they are the same bits with and without a pool. */
static void check_on(const KernelSet *target, const gradc_product *shape, const ProductPlan *plan, const void *a,
                     const void *b, const Expected *expected)
{
    const MethodCode code = method_code((Method){.kind = METHOD_CPU_PRODUCT, .cpu_product = plan->method});
    const bool add = one_in(2);
    Tensor results[2];
    for (int shared = 0; shared < 2; shared++) {
        gradc_pool *pool = shared ? test_pool() : NULL;
        void *scratch = guarded_new(plan->cost.scratch_bytes), *packed = guarded_new(plan->cost.packed_bytes);
        if (plan->cost.packed_bytes)
            target->product_pack(shape, &plan->method, b, packed, pool);
        results[shared] = output_for(expected, add);
        Witness *witness = witness_new(expected, results[shared]);
        target->product(shape, &plan->method, a, plan->cost.packed_bytes ? packed : b, tensor_origin(results[shared]),
                        add, pool, scratch, witness_epilogue(witness));
        witness_check(witness);
        guarded_free(scratch, plan->cost.scratch_bytes);
        guarded_free(packed, plan->cost.packed_bytes);
    }
    double error = error_of(expected, results[0], add);
    cr_assert(error < (target->element == 4 ? 4e-6 : 1e-14), "%s: %ld x %ld x %ld by %s: error %g", target->name,
              (long)gradc_axes_size(&shape->m), (long)gradc_axes_size(&shape->k), (long)gradc_axes_size(&shape->n),
              code.initializer, error);
    cr_assert(memcmp(results[0].data, results[1].data, (size_t)(results[0].count * target->element)) == 0,
              "%s: %s depends on the threads", target->name, code.initializer);
    tensor_free(results[0]);
    tensor_free(results[1]);
}

static void check_values(const gradc_product *shape, const ProductPlan *plan, Tensor a, Tensor b)
{
    const gradc_product_method *method = &plan->method;
    void *rooms[2];
    int64_t bytes[2];
    const void *a_data = as_operand(a, method->swap ? method->b : method->a, &rooms[0], &bytes[0]);
    const void *b_data = as_operand(b, method->swap ? method->a : method->b, &rooms[1], &bytes[1]);
    Expected expected = reference(shape, a, b);
    for (const KernelSet *const *target = targets(); *target; target++)
        if ((*target)->element == a.element)
            check_on(*target, shape, plan, a_data, b_data, &expected);
    guarded_free(rooms[0], bytes[0]);
    guarded_free(rooms[1], bytes[1]);
    expected_free(expected);
    tensor_free(a);
    tensor_free(b);
}

static void check(const gradc_product *shape, const ProductPlan *plan, int element)
{
    check_values(shape, plan, tensor_of(*shape, GRADC_A, element), tensor_of(*shape, GRADC_B, element));
}

static gradc_axes random_axes(int64_t most)
{
    gradc_axes axes = {.count = one_in(3) ? (int)pick(0, GRADC_PRODUCT_AXES) : 1};
    for (int i = axes.count - 1; i >= 0; i--) {
        axes.axis[i].size =
            one_in(4) && most >= 16 ? 16 * pick(1, most / 16) : pick(1, one_in(3) ? gradc_min(most, 9) : most);
        most = gradc_max(most / axes.axis[i].size, 2);
    }
    return axes;
}

/* One of m, n and k may be long. */
static gradc_product random_shape(void)
{
    const int64_t which = pick(0, 3);
    gradc_product shape = {random_axes(one_in(3) ? 4 : 1), random_axes(which == 0 ? 450 : 30),
                           random_axes(which == 1 ? 450 : 70), random_axes(which == 2 ? 1500 : 40)};
    if (gradc_axes_size(&shape.batch) * gradc_axes_size(&shape.m) * gradc_axes_size(&shape.n) *
            gradc_axes_size(&shape.k) >
        1000000)
        return random_shape();
    set_random_strides(&shape);
    return shape;
}

static MethodRequest random_request(void)
{
    return (MethodRequest){one_in(2) ? 4 : 8, one_in(2) ? 16 : (int)pick(1, 4), one_in(2) ? INT64_MAX : pick(0, 200000),
                           .packed = one_in(4)};
}

static gradc_product matrices(int64_t m, int64_t k, int64_t n, bool a_transposed, bool b_transposed)
{
    gradc_product shape = {.m = {1, {{.size = m}}}, .n = {1, {{.size = n}}}, .k = {1, {{.size = k}}}};
    set_strides(&shape, GRADC_A, a_transposed, false, false);
    set_strides(&shape, GRADC_B, b_transposed, false, false);
    set_strides(&shape, GRADC_C, false, false, false);
    return shape;
}

Test(product, chosen_methods_match_plain_loops)
{
    for (int i = 0; i < 500; i++) {
        gradc_product shape = random_shape();
        MethodRequest request = random_request();
        ProductPlan plan = plan_product(&shape, request, NULL);
        check(&shape, &plan, request.element_bytes);
    }
}

Test(product, encoded_operands_are_read_as_their_values)
{
    for (int i = 0; i < 300; i++) {
        gradc_product shape = random_shape();
        MethodRequest request = random_request();
        request.encodings[i % 2] = (gradc_encoding)pick(GRADC_AS_BF16, GRADC_AS_INT4);
        request.encodings[1 - i % 2] = one_in(2) ? GRADC_PLAIN : (gradc_encoding)pick(GRADC_AS_BF16, GRADC_AS_INT4);
        ProductPlan plan = plan_product(&shape, request, NULL);
        check(&shape, &plan, request.element_bytes);
    }
}

Test(product, pairs_of_bf16_match_plain_loops)
{
    if (!gradc_processor_multiplies_bf16())
        cr_skip_test("this processor has no products of bf16");
    for (int i = 0; i < 200; i++) {
        gradc_product shape = random_shape();
        MethodRequest request = random_request();
        request.element_bytes = 4;
        request.rounded = true;
        for (int k = 0; k < 2; k++)
            request.encodings[k] = one_in(4) ? GRADC_PLAIN : GRADC_AS_BF16;
        const ProductPlan plan = plan_product(&shape, request, NULL);
        cr_assert(plan.method.pairs);
        check_values(&shape, &plan, tensor_rounded(tensor_of(shape, GRADC_A, 4)),
                     tensor_rounded(tensor_of(shape, GRADC_B, 4)));
    }
}

static void shrink(gradc_axes *axes)
{
    for (int i = 0; i < axes->count; i++)
        if (one_in(2))
            axes->axis[i].size = one_in(12) ? 0 : pick(1, axes->axis[i].size);
}

Test(product, a_method_holds_for_smaller_sizes_and_other_strides)
{
    for (int i = 0; i < 700; i++) {
        gradc_product shape = random_shape();
        MethodRequest request = random_request();
        ProductPlan plan = plan_product(&shape, request, NULL);
        shrink(&shape.m);
        if (!plan.cost.packed_bytes) {
            shrink(&shape.batch);
            shrink(&shape.n);
            shrink(&shape.k);
        }
        set_random_strides(&shape);
        check(&shape, &plan, request.element_bytes);
    }
}

/* Small blocks reach, on small shapes, the edges that the chosen ones reach only on large shapes. */
Test(product, any_blocking_is_right)
{
    for (int i = 0; i < 500; i++) {
        const gradc_product shape = random_shape();
        const int element = one_in(2) ? 4 : 8;
        const int64_t batch = gradc_axes_size(&shape.batch), n = gradc_axes_size(&shape.n);
        ProductPlan plan = {.method = {.threads = (int)pick(1, 4),
                                       .form = (gradc_b_form)pick(0, 3),
                                       .rows = (int)pick(1, 30),
                                       .columns = (int)pick(1, 6) * 64 / element,
                                       .depth = (int)pick(1, 50),
                                       .parts = (int)pick(1, 4),
                                       .run = (int)pick(0, 3)}};
        plan.method.swap = plan.method.form != GRADC_B_PACKED && one_in(2);
        plan.method.strip = one_in(2) ? 0 : (int)pick(1, 4) * GRADC_TILE_ROWS;
        const gradc_product_scratch scratch = gradc_product_scratch_of(&plan.method, element);
        plan.cost.scratch_bytes = plan.method.threads * (scratch.a + scratch.b + scratch.run) +
                                  (plan.method.parts - 1) * batch * gradc_axes_size(&shape.m) * n * element;
        if (plan.method.form == GRADC_B_PACKED)
            plan.cost.packed_bytes =
                batch * gradc_axes_size(&shape.k) * gradc_packed_row_bytes(&plan.method, n, element);
        check(&shape, &plan, element);
    }
}

Test(product, batches_of_small_matrices_are_right)
{
    int small = 0;
    for (int i = 0; i < 400; i++) {
        gradc_product shape = {random_axes(90), random_axes(16), random_axes(16), random_axes(16)};
        set_random_strides(&shape);
        const MethodRequest request = random_request();
        ProductPlan plan = plan_product(&shape, request, NULL);
        if (plan.method.form != GRADC_B_SMALL)
            continue;
        small++;
        plan.method.threads = (int)pick(1, 4);
        gradc_axes *groups[4] = {&shape.batch, &shape.m, &shape.n, &shape.k};
        if (one_in(2))
            shrink(groups[pick(0, 3)]);
        check(&shape, &plan, request.element_bytes);
    }
    cr_assert_geq(small, 100);
}

/* Positive terms make a running sum drift: one at a time, these would be wrong in the third digit. */
Test(product, a_sum_of_millions_keeps_its_accuracy)
{
    for (int form = 0; form < 4; form++) {
        const gradc_product shape = matrices(2, 2000000, 2, form % 2, form / 2);
        const ProductPlan plan =
            plan_product(&shape, (MethodRequest){4, form == 1 ? 16 : 1, INT64_MAX, .packed = false}, NULL);
        Tensor a = tensor_of(shape, GRADC_A, 4), b = tensor_of(shape, GRADC_B, 4);
        for (int64_t i = 0; i < a.count; i++) {
            tensor_set(a, i, 1 + tensor_get(a, i) / 4);
            tensor_set(b, i, 1 + tensor_get(b, i) / 4);
        }
        check_values(&shape, &plan, a, b);
    }
}

Test(product_method, a_long_sum_into_a_small_result_is_shared_by_all_threads)
{
    const gradc_product shape = matrices(64, 1000000, 64, true, false);
    const ProductPlan plan = plan_product(&shape, (MethodRequest){4, 16, INT64_MAX, .packed = false}, NULL);
    cr_assert_eq(plan.method.threads, 16);
    cr_assert_geq(plan.method.parts, 8);
}

static int strip_of_transposed(int64_t m, int64_t n)
{
    const gradc_product shape = matrices(m, 4096, n, true, false);
    return plan_product(&shape, (MethodRequest){4, 1, INT64_MAX, .packed = false}, NULL).method.strip;
}

Test(product_method, a_transposed_a_is_copied_only_where_that_pays)
{
    cr_expect_eq(strip_of_transposed(200, 64), 0);
    cr_expect_gt(strip_of_transposed(768, 3072), 0);
    cr_expect_gt(strip_of_transposed(4096, 64), 0, "its rows all fall in a few cache sets");
}

Test(product_method, some_rows_read_only_a_small_b_where_it_lies)
{
    const gradc_product small = matrices(32, 160, 160, false, false), large = matrices(32, 768, 768, false, false);
    const MethodRequest request = {4, 1, INT64_MAX, .packed = false};
    cr_expect_eq(plan_product(&small, request, NULL).method.form, GRADC_B_IN_PLACE);
    cr_expect_eq(plan_product(&large, request, NULL).method.form, GRADC_B_BLOCKS);
}

Test(product_method, scratch_follows_the_shape_and_the_limit)
{
    const gradc_product tiny = matrices(4, 6, 10, false, false);
    cr_assert_leq(choose_product_method(&tiny, (MethodRequest){4, 16, INT64_MAX, .packed = false}).scratch_bytes, 1024);
    for (int form = 0; form < 4; form++) {
        const gradc_product large = matrices(2048, 3000, 5000, form % 2, form / 2);
        cr_assert_leq(choose_product_method(&large, (MethodRequest){4, 16, INT64_MAX, .packed = false}).scratch_bytes,
                      16 * 300 << 10);
        for (int64_t limit = 16 * 20 << 10; limit < 16 << 20; limit *= 2)
            cr_assert_leq(choose_product_method(&large, (MethodRequest){4, 16, limit, .packed = false}).scratch_bytes,
                          limit);
    }
}

Test(product_method, a_few_rows_do_not_copy_a_large_b)
{
    for (int i = 0; i < 8 * 2 * 2 * 3; i++) {
        const gradc_product shape = matrices(1 + i % 8, 1024, 1000 << i / 32, false, i / 8 % 2);
        const gradc_product_method method =
            plan_product(&shape, (MethodRequest){i / 16 % 2 ? 8 : 4, 16, INT64_MAX, .packed = false}, NULL).method;
        cr_assert(method.swap ? method.strip == 0 : method.form == GRADC_B_IN_PLACE || method.form == GRADC_B_DOTS,
                  "case %d", i);
    }
}

Test(product, a_method_can_be_chosen_for_an_empty_shape)
{
    for (int empty = 1; empty < 8; empty++) {
        const gradc_product shape = matrices(empty & 1 ? 0 : 20, empty & 2 ? 0 : 30, empty & 4 ? 0 : 40, false, true);
        const ProductPlan plan = plan_product(&shape, (MethodRequest){4, 16, INT64_MAX, .packed = empty % 2}, NULL);
        check(&shape, &plan, 4);
    }
}
