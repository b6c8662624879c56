/* Each op's gradient by each element, against finite differences. */
#include "ir/inspect.h"
#include "tests/ir/differences.h"

SUITE(gradients);

/* Each snippet binds y from these. */
static const char prelude[] = "precision f64\n"
                              "dim T <= 6\n"
                              "grad input x: float[T, 3]\n"
                              "input pick: i64[2, 3]\n"
                              "param a: float[2, 3] = normal(0, 1)\n"
                              "param b: float[2, 3] = normal(0, 1)\n"
                              "param p: float[2, 3] = uniform(0.5, 2)\n"
                              "param m: float[3, 3] = normal(0, 0.6)\n";

static const char *const elementwise[] = {"y = -a + b",
                                          "y = a - b[0]",
                                          "y = a * b * a",
                                          "y = a / p",
                                          "y = p ** a",
                                          "y = a ** 3 + p ** -0.5 + 2 ** b",
                                          "y = maximum(a, b)",
                                          "y = minimum(a, b[:1])",
                                          "y = clamp(a, -0.5, p / 4)",
                                          "y = abs(a)",
                                          "y = relu(a)",
                                          "y = floor(3 * a) * b + a % p",
                                          "y = sqrt(p) + rsqrt(p)",
                                          "y = exp(a)",
                                          "y = expm1(a)",
                                          "y = log(p)",
                                          "y = log1p(p)",
                                          "y = sin(a)",
                                          "y = cos(a)",
                                          "y = tanh(a)",
                                          "y = sigmoid(a)",
                                          "y = erf(a)",
                                          "y = erfc(a)",
                                          "y = lgamma(p)",
                                          "y = cast(cast(a, f32) * 2, f64)",
                                          "y = where(a < b or a == 0, a * a, b)",
                                          "y = where(not (a <= b) and a != 0, 1, b)",
                                          "y = where(a > 0, a * log(a), 0)",
                                          "y = dropout(a, 0.5) * randn([3])",
                                          "y = gelu(a) + gelu(b, approximate = \"tanh\")",
                                          "y = silu(a) + softplus(b) + leaky_relu(a, p)",
                                          "y = a * tensor([1, -2, 3]) + b * arange(3) / T",
                                          NULL};

static const char *const views[] = {"y = a.T",
                                    "y = a[1, ::2]",
                                    "y = flip(x, 0)[1:]",
                                    "y = broadcast(a[:, none], [2, T, 3])",
                                    "y = reshape(x.T, [-1])",
                                    "y = pad(x, 0, 1, T, value = 2)",
                                    "y = concat([a, x, b])",
                                    "y = stack([a, b], 1)",
                                    "y = x[pick]",
                                    "y = gather(m, 0, pick)",
                                    "y = scatter_add(m, 1, pick, a)",
                                    "y = einsum(\"ii->i\", m)",
                                    "y = upsample(x[none], 2)",
                                    "y = max_pool(x.T[none], 3, stride = 2, padding = 1)",
                                    "y = avg_pool(m[none, none], 2, stride = 1, padding = 1)",
                                    NULL};

static const char *const reductions[] = {"y = sum(x, 0)",
                                         "y = mean(a)",
                                         "y = max(x, 0)",
                                         "y = min(a, [0, 1])",
                                         "y = m[argmax(a, 1)]",
                                         "y = var(x, 0, correction = 0) + var(a)",
                                         "y = norm(a, 1)",
                                         "y = logsumexp(x, 0)",
                                         "y = cumsum(x, 0)",
                                         "y = softmax(x, 0)",
                                         "y = log_softmax(a)",
                                         "y = cross_entropy(m, pick[0])",
                                         "y = bce_with_logits(a, sigmoid(b))",
                                         "layer n = LayerNorm(3); y = n(x)",
                                         "layer n = RMSNorm(3); y = n(x)",
                                         "layer n = BatchNorm(3); y = n(concat([x, a]))",
                                         "layer n = GroupNorm(1, 2); y = n(a[none])",
                                         NULL};

static const char *const products[] = {
    "y = x @ m",
    "y = a @ m[0] + b[0] @ a.T",
    "y = m @ m @ m.T",
    "y = einsum(\"ti,bj,ij->btj\", x, a, m)",
    "y = attention(x[none], x[none] @ m, x[none], causal = true)",
    "y = conv(x.T[none], stack([m, m.T]), a[:, 0], stride = 2, padding = 2, dilation = 2)",
    "y = conv(x.T[none], m[:, none], padding = 1, groups = 3)",
    "y = conv(x[none, none], stack([a, b])[:, none], stride = [1, 2], padding = 1)",
    "y = conv_transpose(x.T[none], stack([m, m.T], 1), stride = 2, padding = 1, output_padding = 1)",
    NULL};

static const char *const loops[] = {
    "y = a; for t in 0..T { y = tanh(y @ m + x[t]) }",
    "y = for t in 0..T { yield sin(x[t] @ m) * t }",
    "y = 0; for t in 1..T { y += sum(x[t] * x[t - 1] * a) }",
    "h = a; y = for t in 0..T { h = sin(h * b + x[T - 1 - t]); yield h }",
    "y, z = a, b; for t in 0..T { y, z = z, tanh(y + x[t] * z) }",
    "y, z = a, ones([3]); for t in 0..T { y = y * cos(z); z = z + x[t] }",
    "y = a; for t in 0..T { y = x[t] * b }",
    "y = a; for t in 0..T { y = tanh(dropout(y, 0.3) @ m + x[t]) }",
    "y = a; for t in 0..T { y = sin(y + m[pick[t % 2]][:2] * x[t // 2]) }",
    "y = a; for t in 0..T { for s in 0..3 { y = tanh(y @ m + x[t, s]) } }",
    "y = a; for t in 0..T { rows = for s in 0..2 { yield sin(y[s] @ m) }; y = rows * x[t] + b }",
    "y = a; for t in 0..13 { y = tanh(y @ m + b) }",
    "y = recur t in 0..T from a[0] { yield tanh(y[t - 1] @ m + y[t - 2] * x[t]) }",
    "y = recur i in 0..T, j in 0..3 from b[0] { yield sin(y[i - 1, j] @ m + y[i, j - 1] * x[i] + y[i - 1, j - 1]) }",
    "y, c = recur i in 0..2, j in 0..T from a[0], 1 { yield sin(y[i, j - 1] * c[i - 1, j] + x[j]), y[i - 1, j][0] }",
    "y = recur i in 0..2, j in 0..T, k in 0..3 from 0.1 { yield sin(y[i - 1, j, k] + y[i, j - 1, k - 1] + x[j, k]) }",
    NULL};

static const char *const control[] = {
    "y = a; for t in 0..9 while sum(y * y) < 40 { y = 1.3 * y + sin(y @ m) }",
    "y = for t in 0..T while t < 3 { yield sin(x[t] @ m) }",
    "y, i = a, 0; for t in 1..T while x[i, 0] < 9 { y = tanh(y @ m + x[t]); i += 1 }",
    "y = a; for t in 0..40 while t < 7 + pick[0, 0] { y = sin(y @ m + b) }",
    "y = a; for t in 0..T while false { y = y * b }",
    "y = a; for t in 0..T { for s in 0..8 while s <= t { y = sin(y * b / 2 + x[t]) } }",
    "if sum(a) > 0 { y = a @ m } else { y = sin(b) }",
    "y = a; if T > 2 { y = y * x[0] }",
    "y = a; for t in 0..T { if x[t, 0] > 0 { y = tanh(y @ m) } else if t == 1 { y = b } else { y += x[t] } }",
    "if sum(p) < 0 { y = log(-p) @ sqrt(-m * m) } else { y = p }",
    "fn f(v) { if v[0] > 0 { return v * v }; return sin(v) }; y = for t in 0..T { yield f(x[t]) }",
    "y = recur i in 0..T, j in 0..3 from 1 { v = y[i-1,j]; if x[i,j] > 0 { v *= y[i,j-1] }; yield sin(v + x[i,j]) }",
    NULL};

static const char *const matrices[] = {"y = cholesky(m @ m.T + eye(3))",
                                       "y = cholesky(x @ x.T + diag(exp(x[:, 0])), upper = true)",
                                       "y = solve_triangular(m + 3 * eye(3), x.T)",
                                       "y = solve_triangular(m + 3 * eye(3), a[0], upper = true)",
                                       "y = solve(stack([m, m.T + 1]), x.T)",
                                       "y = logdet(m @ m.T) + inv(m + eye(3)) + trace(m) * tril(m, -1)",
                                       NULL};

/* The loss's gradient then holds second derivatives, or third. */
static const char *const derivatives[] = {
    "fn f(v) { return sum(lgamma(v) * v ** b + 1 / v + log(v) + sqrt(v) + erf(v)) }; y = grad(f, p)",
    "fn f(v) { return lgamma(v - 2.2) }; y = jvp(f, p, a)",
    "fn f(v) { return sum(where(v > 0.4, v * log(v), 0)) }; y = hessian(f, a)",
    "fn f(v) { return max(v, 0) * cumsum(v, 1) + var(v) + mean(v) * norm(v) }; y = jvp(f, a, b) + vjp(f, a, b)",
    "fn f(v) { return softmax(v @ m)[pick[0] % 2] }; y = jacobian(f, a)",
    "fn f(w) { return sum(sin(conv(x.T[none], w, padding = 1))) }; y = grad(f, stack([m, m.T]))",
    "fn f(v) { return sum(sin(conv(v, m[:, none], padding = 1, groups = 3))) }; y = hessian(f, x.T[none])",
    "fn f(v, k) { for t in 0..T { v = tanh(v @ m + k * x[t]) }; return v }; y = vjp(f, a, b, 2) + jvp(f, a, b, 3)",
    "fn f(v) { return for t in 0..T { v = sin(v * x[t]); yield sum(v) } }; y = jacobian(f, a)",
    "fn f(v) { for t in 0..9 while sum(v * v) < 40 { v = 1.3 * v + sin(v) }; return sum(v) }; y = hessian(f, a[0])",
    ("fn f(v) { g = recur i in 0..2, j in 0..3 from 1 { yield sin(g[i-1, j] * v[i, j] + g[i, j-1]) }\n"
     "return sum(g) }; y = grad(f, a) + jvp(f, a, b)"),
    "fn f(v) { return sum(sin(v @ m)) }; y = a; for t in 0..T { y -= 0.3 * grad(f, y + x[t]) }",
    "fn f(v) { return logdet(v) + sum(sin(solve(v, a.T))) }; y = hessian(f, m @ m.T + eye(3))",
    "fn f(v) { return sum(sin(cholesky(v @ v.T + eye(2)))) }; y = hessian(f, a)",
    ("fn f(v) { return v * v, sum(v) }; grad fn f(v, da, db) { return 2 * v * da + db }\n"
     "fn g(v) { u, s = f(v); return sum(sin(u) * s) }; y = grad(g, a)"),
    NULL};

static Model *model_of(const char *snippet)
{
    /* Unequal weights, so that no two elements of y can trade places unseen. */
    return load_text(
        spell("%s%s\nflat = reshape(y, [-1])\nloss = sum(sin(flat + arange(flat.shape[0])))\n", prelude, snippet));
}

static void check_snippets(const char *const *snippets, int policies)
{
    for (; *snippets; snippets++) {
        const Model *model = model_of(*snippets);
        for (int k = 0; k < policies; k++) {
            const Graph *graph = gradient_graph(model, tape_policies[k]);
            const char *fault = graph_fault(arena, graph);
            cr_assert_null(fault, "%s, policy %d: %s", *snippets, k, fault);
            for (int choice = 0; choice < SIZE_CHOICES; choice++) {
                Arguments sample = make_sample(model, choice);
                Results results = results_of(model, graph, &sample);
                check_each_element(model, &sample, &results,
                                   spell("`%s`, policy %d, %s", *snippets, k, size_choice_names[choice]));
            }
        }
    }
}

Test(gradients, of_elementwise_ops)
{
    check_snippets(elementwise, 1);
}

Test(gradients, of_views)
{
    check_snippets(views, 1);
}

Test(gradients, of_reductions)
{
    check_snippets(reductions, 1);
}

Test(gradients, of_products)
{
    check_snippets(products, 1);
}

Test(gradients, of_loops_under_each_tape_policy)
{
    check_snippets(loops, POLICIES);
}

Test(gradients, of_early_exits_and_branches_under_each_tape_policy)
{
    check_snippets(control, POLICIES);
}

Test(gradients, of_linear_algebra)
{
    check_snippets(matrices, 1);
}

Test(gradients, of_derivatives)
{
    check_snippets(derivatives, 1);
}

/* Each loop's tape has one more axis than the last, until no tape can hold an inner loop's results. */
Test(gradients, of_loops_around_values_of_the_highest_rank)
{
    const char *const bodies[] = {
        "for i in 0..2 { for j in 0..2 { for k in 0..2 { h = sin(h * w) } } }",
        "for i in 0..2 { for j in 0..2 { for k in 0..2 { for l in 0..2 { h = sin(h * w * rand(w.shape)) } } } }",
        ("g = recur i in 0..2, j in 0..2 from 1 { v = w * g[i - 1, j]\n"
         "  for k in 0..2 { for l in 0..2 { v = sin(v * w + g[i, j - 1]) } }; yield sum(v) }; h = g"),
    };
    for (int i = 0; i < LENGTH(bodies); i++) {
        const Model *model = load_text(spell("precision f64\nparam w: float[2, 1, 1, 1, 1, 1, 1, 2] = uniform(0.5, 1)\n"
                                             "h = w\n%s\nloss = sum(h)\n",
                                             bodies[i]));
        Arguments sample = make_sample(model, 0);
        for (int k = 0; k < POLICIES; k++) {
            const Graph *graph = gradient_graph(model, tape_policies[k]);
            cr_assert_null(graph_fault(arena, graph));
            Results results = results_of(model, graph, &sample);
            check_a_direction(model, &sample, &results, spell("`%s`, policy %d", bodies[i], k));
        }
    }
}

static void mark_ops(const Graph *graph, bool *seen)
{
    EACH_NODE (node, graph) {
        seen[node->op] = true;
        if (node->op == OP_LOOP)
            mark_ops(node->attr.body, seen);
    }
}

Test(gradients, are_checked_for_every_op)
{
    const char *const *groups[] = {elementwise, views, reductions, products, loops, control};
    bool seen[OP_COUNT] = {0};
    for (int k = 0; k < LENGTH(groups); k++) {
        for (const char *const *snippet = groups[k]; *snippet; snippet++) {
            const Model *model = model_of(*snippet);
            mark_ops(model->training.graph, seen);
            mark_ops(gradient_graph(model, tape_policies[0]), seen);
        }
    }
    seen[OP_LOAD] = true; /* only kernels have it */
    seen[OP_BF16] = true; /* its gradient is not its slope, and compiler/narrow covers it */
    seen[OP_CALL] = true; /* it has no gradient but a `grad fn`, and tests/headers covers that */
    for (int op = 0; op < OP_COUNT; op++)
        cr_expect(seen[op], "no snippet uses %s", op_info[op].name);
}

/* These are not the loss's slope, so they are worked out by hand. */
Test(gradients, stop_at_detach_and_states_and_follow_rules)
{
    const Model *model = load_text("param w: float[4] = 3\n"
                                   "state s: float\n"
                                   "fn flipped(v) { return v }\n"
                                   "grad fn flipped(v, dy) { return -v * dy }\n"
                                   "s := w[1] * w[1]\n"
                                   "h = w[3]\n"
                                   "for t in 0..2 { h = flipped(h) + detach(h) }\n"
                                   "loss = w[0] * detach(w[0]) + s + 2 * flipped(w[2]) + h\n");
    const Scalar *variables[] = {initial_value(model, 0), initial_value(model, 1)}, expected[] = {{3}, {0}, {-6}, {18}};
    for (int k = 0; k < POLICIES; k++) {
        Results results =
            results_of(model, gradient_graph(model, tape_policies[k]), &(Arguments){.variables = variables});
        expect_near("the gradient", TYPE_F32, results.gradients[0], expected, LENGTH(expected), 0);
    }
}
