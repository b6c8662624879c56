/* What `gradc plan` says, in each format. */
#include <stdio.h>

#include "driver/options.h"
#include "driver/report/escape.h"
#include "driver/report/report.h"
#include "driver/report/table.h"
#include "driver/report/units.h"
#include "tests/driver/kit.h"

DRIVER_SUITE(report);

#define WIDE_NET "net.gdl -D B=4096 -D WIDTH=64"

static void write_recurrence(void)
{
    write_file("cell.gdl", "dim T = 200\n"
                           "input x: float[T, 64]\n"
                           "layer cell = Linear(64, 64)\n"
                           "h = zeros([64])\n"
                           "for t in 0..T {\n"
                           "  h = tanh(cell(h) + x[t])\n"
                           "}\n"
                           "output y = h\n"
                           "loss = sum(h * h)\n"
                           "optimizer sgd(lr = 0.1)\n");
}

/* The objects of a list, which are one to a line. */
static Strings rows_of(const char *json, const char *list)
{
    Strings rows = {0};
    const char *at = strstr(json, spell("\"%s\": [", list));
    cr_assert(at, "no %s in:\n%s", list, json);
    while (!strncmp(at = strchr(at, '\n') + 1, "    {", 5))
        VEC_PUSH(arena, rows, spell("%.*s", (int)strcspn(at, "\n"), at));
    return rows;
}

static double sum_of(const char *json, const char *list, const char *name)
{
    double sum = 0;
    Strings rows = rows_of(json, list);
    VEC_EACH (const char *, row, rows)
        sum += field(*row, name);
    return sum;
}

static const char *row_of_line(const char *json, int line)
{
    Strings rows = rows_of(json, "lines");
    VEC_EACH (const char *, row, rows)
        if (strstr(*row, spell("\"line\": %d,", line)))
            return *row;
    cr_assert_fail("nothing is said of line %d:\n%s", line, json);
    return NULL;
}

Test(report, a_budget_is_rounded_up_by_at_most_a_hundredth)
{
    for (int64_t base = 1; base < (int64_t)1 << 60; base += base / 3 + 1) {
        for (int64_t bytes = base; bytes < base + 3; bytes++) {
            int64_t read;
            cr_assert(parse_bytes(budget_text(arena, bytes), &read));
            cr_assert(read >= bytes && read <= bytes + bytes / 100 + 1, "%s", budget_text(arena, bytes));
        }
    }
    cr_expect_str_eq(budget_text(arena, 256 << 20), "256MiB");
    cr_expect_str_eq(budget_text(arena, (256 << 20) + 1), "257MiB");
    cr_expect_str_eq(bytes_text(arena, 1536), "1.50 KiB");
}

Test(report, any_bytes_become_plain_text)
{
    /* A stray byte, an overlong slash, a surrogate, and a character that is cut short. */
    const char *broken = "\xFF\xC0\xAF\xED\xA0\x80\xE2\x82";
    cr_expect_str_eq(for_html(arena, broken), "\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD");
    cr_expect_str_eq(for_json(arena, "a\"\\\n\x1b\u00e9\U0001F600"), "\"a\\\"\\\\\\u000a\\u001b\u00e9\U0001F600\"");
    cr_expect_str_eq(for_html(arena, "<a b='c'>&\""), "&#60;a b=&#39;c&#39;&#62;&#38;&#34;");
    cr_expect_str_eq(for_terminal(arena, "\x1b[2J\t\xC2\x9B"), "\uFFFD[2J \uFFFD");
}

Test(report, columns_align_by_characters)
{
    Table table = {arena, "lrrl", .headed = true};
    TABLE_ROW(&table, NULL, "unused", "n", NULL);
    TABLE_ROW(&table, "\u00e9t\u00e9", NULL, "100", "x");
    TABLE_ROW(&table, "a", NULL, "2", NULL);
    Text text = {.arena = arena};
    table_print(&table, &text);
    cr_expect_str_eq(text_string(&text), "         n\n  \u00e9t\u00e9  100  x\n  a      2\n");
    cr_expect_str_eq(shortened(arena, "\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9", 5), "\u00e9\u00e9...");
}

Test(report, the_lines_add_up_to_the_totals)
{
    write_recurrence();
    const char *plans[] = {WIDE_NET, WIDE_NET " --budget min", "cell.gdl", "cell.gdl --budget min"};
    for (int k = 0; k < LENGTH(plans); k++) {
        const char *json = must("gradc plan %s --json", plans[k]);
        Strings runs = rows_of(json, "runs");
        cr_assert_eq(runs.count, 2);
        cr_expect_eq(sum_of(json, "peak", "bytes"), field(runs.items[1], "peak_live_bytes"), "%s", json);
        double again = field(json, "recomputed_flops"), by_line = sum_of(json, "lines", "recomputed_flops");
        cr_expect_geq(by_line, 0.98 * again, "%s", json);
        /* A tile of one element turns some products into plain multiplications, which the total then loses. */
        if (sum_of(json, "lines", "tiles") == 0)
            cr_expect_leq(by_line, 1.02 * again, "%s", json);
    }
}

Test(report, a_loop_is_taped_or_replayed_and_a_batch_is_tiled)
{
    write_recurrence();
    const char *fast = must("gradc plan cell.gdl --json"), *small = must("gradc plan cell.gdl --budget min --json");
    cr_expect_geq(sum_of(fast, "lines", "tape_bytes"), 200 * 64 * 4, "%s", fast);
    cr_expect_eq(sum_of(fast, "lines", "snapshots"), 0, "%s", fast);
    double snapshots = sum_of(small, "lines", "snapshots");
    cr_expect(snapshots >= 2 && snapshots < 200, "%s", small);
    cr_expect_eq(sum_of(small, "lines", "snapshot_bytes"), snapshots * 64 * 4, "%s", small);
    cr_expect_gt(field(row_of_line(small, 6), "recomputed_flops"), 0);
    expect_in(must("gradc plan cell.gdl --budget min"), spell("%.0f of 200", snapshots));
    cr_expect_gt(sum_of(must("gradc plan " WIDE_NET " --budget min --json"), "lines", "tiles"), 1);
}

/* Each block keeps the input of `up`, 256 x 8 floats, and that of `down`, 256 x 32. They differ in no pattern, or they
 * would be rolled into a loop. */
static void write_blocks(void)
{
    write_file("blocks.gdl", "dim DEPTH = 30; const ALIKE = false\n"
                             "input x: float[256, 8]\n"
                             "module Block(k) {\n"
                             "  layer up = Linear(8, 32)\n"
                             "  layer down = Linear(32, 8)\n"
                             "  fn widen(x) { return relu(up(x)) }\n"
                             "  fn forward(x) { x = down(widen(x)); if ALIKE or (k + k // 2 + k // 4 + k // 8 + k // "
                             "16) % 2 == 0 { return x } else { return x + 1 } }\n"
                             "}\n"
                             "layer h = [Block(k) for k in range(DEPTH)]\n"
                             "loss = sum(h(x))\n");
}

Test(report, each_layer_has_its_own_row)
{
    write_blocks();
    const char *json = must("gradc plan blocks.gdl --json --html page.html"), *text = must("gradc plan blocks.gdl");
    cr_expect_eq(sum_of(json, "layers", "peak_bytes"), sum_of(json, "peak", "bytes"), "%s", json);
    cr_expect_eq(sum_of(json, "layers", "stored_bytes"), sum_of(json, "lines", "stored_bytes"), "%s", json);
    cr_expect_eq(field(strstr(json, "{\"layer\": \"h.17\","), "stored_bytes"), 256 * 32 * 4, "%s", json);
    expect_in(json, "{\"layer\": \"h.17.down\",");
    expect_in(read_file("page.html"), ">h.17.down<");
    expect_in(text, " h.*.down ");
    const char *row = strstr(text, "\n  h.17 ");
    cr_assert(row, "%s", text);
    expect_in(spell("%.*s", (int)strcspn(row + 1, "\n") + 1, row), "40.0 KiB");
    expect_in(must("gradc plan blocks.gdl -D DEPTH=3"), "\n  h.0.down ");
    expect_in(must("gradc plan blocks.gdl -D ALIKE=true"), "\n  h.*.down ");
}

Test(report, programs_and_timers_name_layers_and_buffers)
{
    write_blocks();
    must("gradc blocks.gdl -D DEPTH=3 -o m.c --isa portable --profile");
    const char *code = read_file("m.c");
    expect_in(code, "{ /* blocks.gdl:6: h.1.up, backward */");
    expect_in(code, "\"blocks.gdl:7: h.2.down, backward: matmul f32[256, 32]\"");
    must("grep 'float .h_1_up_weight_ = TENSOR(float, [0-9]*); /. f32.32, 8. ./' m.c");
    must("grep 'matmul.*(call, h_1_relu_, h_1_down_weight_, h_1_down_, ' m.c");
    /* The blocks still share their functions. */
    cr_expect_str_eq(must("grep -c '^static .*void matmul' m.c"),
                     must("gradc blocks.gdl -D DEPTH=6 -o m.c --isa portable && grep -c '^static .*void matmul' m.c"));
}

Test(report, each_budget_in_the_table_works)
{
    const char *text = must("gradc plan " WIDE_NET), *at = strstr(text, "est. time\n");
    cr_assert(at, "%s", text);
    int rows = 0;
    for (char budget[32]; sscanf(at = strchr(at, '\n') + 1, "%31s", budget) == 1; rows++)
        must("gradc " WIDE_NET " --budget %s -o m.c", budget);
    cr_expect(rows >= 3 && rows <= 8, "%s", text);
}

Test(report, it_says_what_a_build_for_evaluation_takes)
{
    double bytes = header_bytes(WIDE_NET, "--entries forward");
    cr_expect_eq(field(must("gradc plan " WIDE_NET " --json"), "forward_only_bytes"), bytes);
    expect_in(must("gradc plan " WIDE_NET), spell("--entries forward takes %s", bytes_text(arena, (int64_t)bytes)));
    double least = header_bytes(WIDE_NET, "--entries forward --budget min");
    cr_expect_eq(field(must("gradc plan " WIDE_NET " --json"), "forward_only_least_bytes"), least);
    expect_in(must("gradc plan " WIDE_NET " --entries forward --json"), "\"forward_only_bytes\": null");
}

Test(report, it_says_when_a_plan_uses_fewer_threads)
{
    Report report = {arena, &(Build){.threads = 16}, .threads = 4};
    expect_in(threads_remark(&report), "4 of the 16 threads");
    report.threads = 16;
    cr_expect_null(threads_remark(&report));
    expect_in(must("gradc plan net.gdl --threads 1 --json"), "\"threads\": 1,\n  \"threads_allowed\": 1,");
}

Test(report, paths_and_source_stay_text)
{
    write_file("<b>\"a'\\\xFF\n&.gdl", "input x: float[64, 64]\r\n"
                                       "layer fc = Linear(64, 64); output y = x\r\n"
                                       "loss = sum(tanh(fc(x))) # </code><script>\"\\ \x1b \u00e9");
    const char *json = must("gradc plan ./*b*.gdl --json --html page.html | tee plan.json"),
               *page = read_file("page.html");
    expect_in(json, "\"model\": \"./<b>\\\"a'\\\\\uFFFD\\u000a&.gdl\"");
    expect_in(json, "# </code><script>\\\"\\\\ \\u001b \u00e9\"");
    expect_in(page, "# &#60;/code&#62;&#60;script&#62;");
    cr_expect(!strstr(page, "<script") && !strstr(page, "<b>\"") && !strstr(page, "http") && !strchr(page, '\xFF'));
    cr_expect_null(strchr(must("gradc plan ./*b*.gdl"), '\x1b'));
    if (have_program("python3"))
        must("python3 -m json.tool plan.json");
}

Test(report, the_page_draws_the_plan)
{
    write_recurrence();
    const char *json = must("gradc plan cell.gdl --budget min --json --html page.html"), *page = read_file("page.html");
    int64_t peak = (int64_t)field(rows_of(json, "runs").items[1], "peak_live_bytes");
    expect_in(page, spell("peak: %s<", bytes_text(arena, peak)));
    expect_in(page, "<title>snapshots, ");
    expect_in(page, "<title>loop: t \u00d7200");
    expect_in(page, "<circle class='chosen'");
    expect_in(page, "<tr id='f0-10'>");
    cr_expect(!strstr(page, "nan") && !strstr(page, "inf'"));
}

Test(report, a_page_that_cannot_be_written_is_an_error)
{
    expect_refusal("gradc plan net.gdl --html absent/page.html", 1, "cannot write 'absent/page.html'");
    expect_refusal("gradc plan net.gdl --html net.gdl", 1, "the model's own text");
}

Test(report, a_model_with_no_workspace_has_one_too)
{
    write_file("copy.gdl", "input x: float[3]\noutput y = x\n");
    expect_in(must("gradc plan copy.gdl --threads 1 --html page.html"), "No other budget");
    expect_in(read_file("page.html"), "output y = x");
    cr_expect_eq(rows_of(must("gradc plan copy.gdl --json"), "peak").count, 0);
}

Test(report, a_model_with_only_a_loss_has_an_empty_forward)
{
    write_file("fit.gdl", "input x: float[8, 4]\nlayer fc = Linear(4, 4)\nloss = sum(tanh(fc(x)))\n");
    expect_in(must("gradc plan fit.gdl --budget min"), "peak of grad");
}

Test(report, only_a_large_plan_without_a_budget_gets_a_note)
{
    write_file("deep.gdl", "dim T = 64\n"
                           "input x: float[4096, 8192]\n"
                           "layer cell = Linear(8192, 8192)\n"
                           "h = x\n"
                           "for t in 0..T { h = tanh(cell(h - mean(h))) }\n"
                           "output y = mean(h)\n"
                           "loss = sum(h * h)\n");
    Outcome large = shell("gradc deep.gdl -o m.c -Werror");
    cr_assert(large.status == 0 && strstr(large.err, "note: with no --budget this plan takes 16."), "%s", large.err);
    cr_expect_str_eq(shell("gradc deep.gdl -o m.c --budget 1t").err, "");
    cr_expect_str_eq(shell("gradc deep.gdl -o m.c -D T=2").err, "");
}

Test(report, an_impossible_budget_says_what_fills_the_least)
{
    const char *commands[] = {"net.gdl -o m.c", "plan net.gdl --json", "train net.gdl", "eval net.gdl"};
    for (int k = 0; k < LENGTH(commands); k++)
        expect_refusal(spell("gradc %s --budget 0", commands[k]), 1, "note: that is parameters ");
    cr_expect(!file_exists("m.c"));
}

Test(report, a_build_that_trains_nothing_gets_a_warning)
{
    write_recurrence();
    expect_refusal("gradc cell.gdl -o m.c --freeze '*' -Werror", 1, "trains nothing");
    must("gradc cell.gdl -o m.c --freeze '*' --entries forward -Werror");
    must("sed 's/^input/grad input/' cell.gdl >saliency.gdl && gradc saliency.gdl -o m.c --freeze '*' -Werror");
}
