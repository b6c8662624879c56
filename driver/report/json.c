/* The report for programs. Its keys are an interface: add to them, and change none. */
#include <inttypes.h>

#include "driver/report/escape.h"
#include "driver/report/report.h"
#include "driver/report/source_line.h"
#include "driver/report/units.h"

static void print_integer(Text *text, const char *key, int64_t value)
{
    text_printf(text, "  \"%s\": %" PRId64 ",\n", key, value);
}

static void print_integer_or_null(Text *text, const char *key, int64_t value, bool known)
{
    if (known)
        print_integer(text, key, value);
    else
        text_printf(text, "  \"%s\": null,\n", key);
}

static void print_totals(Text *text, const Report *report)
{
    const Build *build = report->build;
    print_integer(text, "bytes", build->bytes.total);
    print_integer(text, "parameter_bytes", build->bytes.parameters);
    print_integer(text, "gradient_bytes", build->bytes.gradients);
    print_integer(text, "optimizer_bytes", build->bytes.optimizer);
    print_integer(text, "state_bytes", build->bytes.states);
    print_integer(text, "workspace_bytes", build->bytes.workspace);
    print_integer(text, "peak_live_bytes", build->peak_live_bytes);
    print_integer(text, "arena_bytes", build->arena_bytes);
    text_printf(text, "  \"flops\": %.0f,\n  \"recomputed_flops\": %.0f,\n  \"estimated_seconds\": %.6g,\n",
                build->flops, build->recomputed_flops, build->seconds);
    print_integer(text, "launches", (int64_t)build->launches);
    print_integer(text, "traffic_bytes", (int64_t)build->traffic);
    text_printf(text, "  \"target\": \"%s\",\n", build->target.cuda ? "cuda" : "cpu");
    const bool gpu = build->target.cuda;
    print_integer(text, "host_bytes", gpu ? build->offloaded_bytes : 0);
    print_integer(text, "to_device_bytes", gpu ? (int64_t)build->fetched : 0);
    print_integer(text, "to_host_bytes", gpu ? (int64_t)build->sent : 0);
    print_integer(text, "disk_bytes", gpu ? 0 : build->offloaded_bytes);
    print_integer(text, "disk_read_bytes", gpu ? 0 : (int64_t)build->fetched);
    print_integer(text, "disk_written_bytes", gpu ? 0 : (int64_t)build->sent);
    print_integer(text, "offloaded_parameter_bytes", build->offloaded_parameters);
    print_integer_or_null(text, "budget", report->budget, report->budget >= 0);
    print_integer(text, "threads", report->threads);
    print_integer(text, "threads_allowed", build->threads);
    print_integer_or_null(text, "forward_only_bytes", report->forward_only_bytes, report->forward_only_bytes);
    print_integer_or_null(text, "forward_only_least_bytes", report->forward_only_least_bytes,
                          report->forward_only_bytes);
    text_printf(text, "  \"model\": %s", for_json(report->arena, build->model->files.items[0]->path));
}

static const char *line_members(Arena *arena, Span line)
{
    if (!line.file)
        return "\"file\": null, \"line\": null, \"source\": null";
    return arena_printf(arena, "\"file\": %s, \"line\": %d, \"source\": %s", for_json(arena, line.file->path),
                        line.line, for_json(arena, line_text(arena, line)));
}

static const char *layer_member(Arena *arena, const char *layer)
{
    return arena_printf(arena, "\"layer\": %s", layer ? for_json(arena, layer) : "null");
}

static const char *run_members(Arena *arena, const EntryPeak *run)
{
    return arena_printf(arena, "\"name\": \"%s\", \"peak_live_bytes\": %" PRId64 ", \"arena_bytes\": %" PRId64,
                        run->name, run->peak_bytes, run->arena_bytes);
}

static const char *holding_members(Arena *arena, const Holding *holding)
{
    return arena_printf(arena, "%s, \"kind\": \"%s\", \"count\": %d, \"bytes\": %" PRId64 ", \"largest\": %s, %s",
                        line_members(arena, holding->line), content_names[holding->content], holding->count,
                        holding->bytes,
                        holding->largest ? for_json(arena, bounded_text(arena, holding->largest)) : "null",
                        layer_member(arena, holding->layer));
}

static const char *treatment_members(Arena *arena, const char *subject, const Treatment *line)
{
    return arena_printf(arena,
                        "%s, \"stored_bytes\": %" PRId64 ", \"tape_bytes\": %" PRId64 ", \"snapshot_bytes\": %" PRId64
                        ", \"snapshots\": %" PRId64 ", \"recomputed\": %s, \"recomputed_flops\": %.0f"
                        ", \"tiles\": %" PRId64 ", \"tile_threads\": %d",
                        subject, line->stored_bytes, line->tape_bytes, line->snapshot_bytes, line->snapshots,
                        line->recomputed ? "true" : "false", line->recomputed_flops, line->tiles, line->tile_threads);
}

static const char *line_row(Arena *arena, const Treatment *row)
{
    return treatment_members(arena, line_members(arena, row->line), row);
}

static const char *layer_row(Arena *arena, const Treatment *row)
{
    return treatment_members(
        arena, arena_printf(arena, "%s, \"peak_bytes\": %" PRId64, layer_member(arena, row->layer), row->peak_bytes),
        row);
}

static const char *offer_members(Arena *arena, const Offer *offer)
{
    return arena_printf(arena,
                        "\"budget\": \"%s\", \"bytes\": %" PRId64 ", \"recomputed_flops\": %.0f"
                        ", \"estimated_seconds\": %.6g, \"relative_time\": %.4g, \"chosen\": %s",
                        budget_text(arena, offer->plan.bytes), offer->plan.bytes, offer->plan.recomputed_flops,
                        offer->plan.seconds, offer->slowdown, offer->chosen ? "true" : "false");
}

/* An array of objects, one to a line. */
#define PRINT_LIST(text, key, list, members)                                                           \
    do {                                                                                               \
        text_printf(text, ",\n  \"%s\": [", key);                                                      \
        for (int k = 0; k < (list).count; k++)                                                         \
            text_printf(text, "%s\n    {%s}", k ? "," : "", members((text)->arena, &(list).items[k])); \
        text_add(text, (list).count ? "\n  ]" : "]");                                                  \
    } while (0)

const char *report_json(const Report *report)
{
    Text text = {.arena = report->arena};
    text_add(&text, "{\n");
    print_totals(&text, report);
    PRINT_LIST(&text, "runs", report->runs, run_members);
    PRINT_LIST(&text, "peak", report->peak, holding_members);
    PRINT_LIST(&text, "lines", report->lines, line_row);
    PRINT_LIST(&text, "layers", report->layers, layer_row);
    PRINT_LIST(&text, "alternatives", report->offers, offer_members);
    text_add(&text, "\n}\n");
    return text_string(&text);
}
