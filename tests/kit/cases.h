/* The models that every stage is tested on. Each list expands CASE(name), to make a test of each.
 * tests/ir/test_cases.c fails if a model is missing here. */
#ifndef TESTS_KIT_CASES_H
#define TESTS_KIT_CASES_H

// clang-format off
/* tests/models/NAME.gdl. */
#define SMALL_MODELS(CASE) \
    CASE(activations) \
    CASE(attention) \
    CASE(cells) \
    CASE(control) \
    CASE(convolutions_1d) \
    CASE(convolutions_2d) \
    CASE(convolutions_3d) \
    CASE(custom_gradients) \
    CASE(derivatives) \
    CASE(dropout_in_loops) \
    CASE(einsum) \
    CASE(empty_tensors) \
    CASE(frozen_layers) \
    CASE(gather_and_scatter) \
    CASE(indexing) \
    CASE(integer_types) \
    CASE(linear_algebra) \
    CASE(loops_independent) \
    CASE(loops_nested) \
    CASE(loops_over_lists) \
    CASE(loops_summed_results) \
    CASE(making) \
    CASE(math_functions) \
    CASE(matrix_products) \
    CASE(mixed_precision) \
    CASE(modules) \
    CASE(norms) \
    CASE(operators) \
    CASE(recur_one_axis) \
    CASE(recur_three_axes) \
    CASE(recur_two_axes) \
    CASE(recur_with_shared_work) \
    CASE(reductions) \
    CASE(run_time_images) \
    CASE(run_time_sizes) \
    CASE(shapes) \
    CASE(softmax_and_losses) \
    CASE(states) \
    CASE(states_in_part) \
    CASE(stencils)

/* The lines of tests/fixtures/list.txt. */
#define FIXTURE_MODELS(CASE) \
    CASE(mlp) \
    CASE(pointnet) \
    CASE(likelihood) \
    CASE(gpt2) \
    CASE(convlstm) \
    CASE(mdlstm) \
    CASE(resnet) \
    CASE(video) \
    CASE(lora) \
    CASE(slide) \
    CASE(contrastive) \
    CASE(context) \
    CASE(activations_at_large_inputs) \
    CASE(attention_rows_without_keys) \
    CASE(batchnorm_updates_once) \
    CASE(carried_values_swap) \
    CASE(convolution_leftover_edges) \
    CASE(deep_reuse_compile_time) \
    CASE(dropout_mask_replay) \
    CASE(loop_index_in_replay) \
    CASE(loops_of_zero_and_one) \
    CASE(max_after_recompute) \
    CASE(names_that_c_reserves) \
    CASE(overwrite_while_transposed) \
    CASE(padding_fused_with_elementwise) \
    CASE(tied_table_two_gradients) \
    CASE(unchosen_branch_not_finite) \
    CASE(variance_far_from_zero)

/* tests/models/large/NAME.gdl: big enough for kernels to be chunked, blocked, split and shared among threads. */
#define LARGE_MODELS(CASE) \
    CASE(row_reductions) \
    CASE(column_reductions) \
    CASE(whole_reductions) \
    CASE(maps_and_scatters) \
    CASE(odd_shapes) \
    CASE(products) \
    CASE(convolutions) \
    CASE(grouped_convolutions) \
    CASE(loops)

// clang-format on

typedef struct {
    const char *path, *flags;
    const char *fixture; /* NULL if PyTorch's results were not saved */
} Case;

Case find_case(const char *name);

#endif
