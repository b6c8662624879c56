/* Tries designs, and decides which to try next. */
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include "passes/planner/explorer.h"
#include "passes/target/cost.h"

enum {
    CLEAR_YIELD = 4,       /* a move that yields this much needs no rivals */
    FORGIVEN_WASTE = 8000, /* halves what a move is thought to be worth */
};

bool is_done(const Explorer *e)
{
    const Frontier *f = &e->frontier;
    return e->effort > e->most_effort || (f->options.count && VEC_LAST(f->options).peak <= e->enough);
}

const Graph *joint_graph(Explorer *e, const Choices *choices)
{
    void **slot = map_slot(e->b.arena, e->graphs, choices, offsetof(Choices, tiles));
    if (!*slot) {
        Builder b = {.arena = arena_new(), .sizes = e->b.sizes};
        Pipeline pipeline = {&b, e->problem, choices, .observer = NULL};
        *slot = copy_graph(&e->b, run_stage(&pipeline, STAGE_JOINT, e->problem->graph), NULL, NULL);
        arena_free(b.arena);
    }
    /* It counts even if another explorer has made it, so that none depends on the others. */
    const Graph *joint = *slot;
    void **counted = map_slot(e->b.arena, &e->joints, &joint, sizeof joint);
    e->effort += *counted ? 0 : 2 * graph_size(joint);
    return *counted = (void *)joint;
}

static double bytes_of_results(const Graph *graph)
{
    double bytes = 0;
    EACH_NODE (node, graph)
        bytes += node->op == OP_LOOP     ? bytes_of_results(node->attr.body)
                 : node->op == OP_RESULT ? (double)node_bytes(node) * !node->adjoint
                                         : 0;
    return bytes;
}

static double taped_bytes(Explorer *e, Choices choices, double price)
{
    choices.tape.price = price;
    return bytes_of_results(joint_graph(e, &choices));
}

const double *find_tape_prices(Explorer *e, Choices choices)
{
    VEC(double) prices = {0};
    double bytes = taped_bytes(e, choices, 0), price = 1e-10;
    const double least = bytes ? taped_bytes(e, choices, CARRIED_PRICE) : 0;
    for (; bytes > 1.15 * least && price < CARRIED_PRICE; price *= 2) {
        const double now = taped_bytes(e, choices, price);
        if (now < 0.85 * bytes && now > 1.05 * least)
            VEC_PUSH(e->b.arena, prices, price);
        bytes = now < 0.85 * bytes ? now : bytes;
    }
    VEC_PUSH(e->b.arena, prices, CARRIED_PRICE);
    if (least && taped_bytes(e, choices, HIGHEST_PRICE) < 0.98 * least)
        VEC_PUSH(e->b.arena, prices, HIGHEST_PRICE);
    VEC_PUSH(e->b.arena, prices, INFINITY);
    return prices.items;
}

/* Whether a design had the same peak in about the same time: all that follows would go the same way. */
static bool is_familiar(const Explorer *e, const Trial *trial)
{
    VEC_EACH (Design, design, e->designs)
        if (llabs(design->peak.bytes - trial->plan->root->peak_bytes) <= design->peak.bytes / 2000 &&
            fabs(design->seconds - trial->seconds) <= 5e-4 * design->seconds)
            return true;
    return false;
}

Verdict offer_design(Explorer *e, Trial trial, int misses)
{
    const Option own = option_of(&e->frontier, &trial);
    const bool useful = own.cost <= e->dearest;
    const bool promising = useful && !frontier_beats(&e->frontier, own.peak + own.peak / 50, own.cost * 1.01);
    VEC_PUSH(e->b.arena, e->designs,
             (Design){trial.choices, breakdown_of(e->problem, &trial, e->prices), trial.seconds, own.cost, trial.flops,
                      .misses = promising ? 0 : misses + 1});
    if (!useful || !frontier_insert(&e->frontier, own))
        arena_free(trial.arena);
    return promising ? PROMISING : POOR;
}

/* Many choices give the same graph, which need not be lowered again. */
static bool is_new_outcome(Explorer *e, Choices c, const Graph *joint, const Graph *tiled, uint64_t signature)
{
    const Choices lowering = {
        .segment = c.segment, c.pack, c.resident, c.threads, c.scratch_limit, c.stream, c.offload, c.piece};
    const struct {
        Choices lowering;
        int64_t size;
        double results, flops;
        uint64_t signature;
    } outcome = {lowering, graph_size(tiled), bytes_of_results(joint), graph_flops(joint), signature};
    void **known = map_slot(e->b.arena, &e->outcomes, &outcome, sizeof outcome);
    const bool fresh = !*known;
    *known = e;
    return fresh;
}

static Verdict judge_design(Explorer *e, Choices c, int misses)
{
    const Graph *joint = joint_graph(e, &c);
    Builder b = {.arena = arena_new(), .sizes = e->b.sizes};
    Pipeline pipeline = {&b, e->problem, &c, .observer = NULL};
    const Graph *tiled = run_stage(&pipeline, STAGE_TILED, joint);
    e->effort += pipeline.record.work / 4 + graph_size(tiled) / 2;
    const int rounds = c.evictions;
    const bool fresh = is_new_outcome(e, c, joint, tiled, pipeline.record.signature) || rounds > MOST_ROUNDS;
    c.evictions = 0;
    const Trial trial = fresh ? first_trial(e->problem, tiled, c) : (Trial){0};
    arena_free(b.arena);
    e->effort += fresh ? TRIAL_EFFORT + trial.size : 0;
    if (fresh && (rounds > MOST_ROUNDS || !is_familiar(e, &trial)))
        return offer_descent(e, trial, rounds, misses);
    if (fresh)
        arena_free(trial.arena);
    return NO_DIFFERENCE;
}

Verdict try_design(Explorer *e, Choices choices, int misses)
{
    const size_t key = offsetof(Choices, eviction);
    choices.last_offload = 0;
    if (!map_get(&e->tried, &choices, key)) {
        const Verdict verdict = judge_design(e, choices, misses);
        *map_slot(e->b.arena, &e->tried, &choices, key) = arena_copy(e->b.arena, &verdict, sizeof verdict);
    }
    return *(const Verdict *)map_get(&e->tried, &choices, key);
}

/* How much the move is thought to be worth, by the share of the peak that it aims at; negative if it spends bytes. */
static double worth_of(const Explorer *e, const Design *from, int number)
{
    const Move *move = &planner_moves[number];
    Choices c = from->choices;
    if (from->moved >> number & 1 || !move->apply(&c, &from->peak))
        return 0;
    return move->gain * fmax(from->peak.share[move->aim], 0.05) / (1 + (double)e->wasted[number] / FORGIVEN_WASTE);
}

/* Repeats the move until it makes a difference. */
static void make_move(Explorer *e, int design, int number)
{
    const Move *move = &planner_moves[number];
    const Design from = e->designs.items[design];
    const int64_t before = e->effort;
    Choices c = from.choices;
    c = with_evictions(c, (int)gradc_min(c.evictions, MOST_ROUNDS));
    Verdict verdict = NO_DIFFERENCE;
    e->designs.items[design].moved |= 1u << number;
    for (int tries = 0; tries < move->tries && verdict == NO_DIFFERENCE && !is_done(e) && move->apply(&c, &from.peak);
         tries++)
        verdict = try_design(e, c, from.misses);
    e->wasted[number] = verdict == PROMISING ? 0 : e->wasted[number] + e->effort - before;
}

/* The move that is worth most, where a unit of bytes saved counts for `saving` and one spent for `spending`; or -1. */
static int best_move(const Explorer *e, const Design *from, double saving, double spending, double *most)
{
    int best = -1;
    for (int number = 0; planner_moves[number].apply; number++) {
        const double worth = worth_of(e, from, number), value = worth * (worth > 0 ? saving : -spending);
        best = value > *most ? number : best;
        *most = fmax(*most, value);
    }
    return best;
}

static int smallest_design(const Explorer *e)
{
    int best = -1;
    for (int k = 0; k < e->designs.count; k++) {
        const Design *d = &e->designs.items[k];
        if (d->cost <= e->followed && (best < 0 || d->peak.bytes < e->designs.items[best].peak.bytes))
            best = k;
    }
    return best;
}

void leap(Explorer *e)
{
    int design = smallest_design(e);
    for (bool gains = true; gains && !is_done(e); design = e->designs.count - 1) {
        const Design from = e->designs.items[design];
        const int known = e->designs.count;
        Choices all = from.choices;
        for (const Move *move = planner_leaps; move->apply; move++) {
            Choices moved = all;
            all = move->apply(&moved, &from.peak) ? moved : all;
        }
        try_design(e, all, 0);
        gains = e->designs.count > known && VEC_LAST(e->designs).cost <= e->followed &&
                VEC_LAST(e->designs).peak.bytes < from.peak.bytes - from.peak.bytes / 8;
    }
}

/* What the step takes off the peak for each share of the time that it adds; 0 if it takes off too little. */
static double yield(const Explorer *e, const Design *from, const Design *to)
{
    const double gain = log((double)(from->peak.bytes + 1) / (double)(to->peak.bytes + 1));
    return gain < 0.03 || to->cost > e->followed ? 0 : gain / (0.02 + fmax(log(to->cost / from->cost), 0));
}

void dive(Explorer *e)
{
    for (int design = smallest_design(e), from = -1; from != design && !is_done(e);) {
        from = design;
        double best = 0;
        for (int move; best < CLEAR_YIELD && !is_done(e) &&
                       (move = best_move(e, &e->designs.items[from], 1, 0, &(double){best ? 0.1 : 0})) >= 0;) {
            const int known = e->designs.count;
            make_move(e, from, move);
            for (int k = known; k < e->designs.count; k++) {
                const double own = yield(e, &e->designs.items[from], &e->designs.items[k]);
                design = own > best ? k : design;
                best = fmax(best, own);
            }
        }
    }
}

/* Budgets far below the fastest plan's bytes are named less often. */
static double weight_at(const Frontier *f, int64_t bytes)
{
    return pow((double)(bytes + 1) / (double)(f->options.items->peak + 1), 0.25);
}

double gap_below(const Explorer *e, const Option *option)
{
    if (option == &VEC_LAST(e->frontier.options))
        return e->depth;
    const double width = log((double)(option->peak + 1) / (double)(option[1].peak + 1));
    return weight_at(&e->frontier, option->peak) * (0.02 + fmin(width, 2)) *
           (0.03 + fmin(log(option[1].cost / option->cost), 0.5));
}

/* The largest option that is not clearly larger. */
static const Option *option_near(const Frontier *f, int64_t bytes)
{
    const Option *near = f->options.items;
    while (near < &VEC_LAST(f->options) && near[1].peak >= bytes - bytes / 32)
        near++;
    return near;
}

/* A design may have found a better way to do something, which larger ones would gain from too. */
static double gain_above(const Frontier *f, const Design *d)
{
    return 0.3 * weight_at(f, d->peak.bytes) * fmin(log(d->cost / f->options.items->cost), 0.5);
}

/* A design can fill the gap below it, and by spending bytes the one above. */
static bool make_best_move(Explorer *e)
{
    const Frontier *f = &e->frontier;
    int design = -1, move = -1;
    double most = 0;
    for (int k = 0; k < e->designs.count; k++) {
        const Design *d = &e->designs.items[k];
        if (d->misses > MOST_MISSES || d->seconds > e->followed)
            continue;
        const int64_t bytes = d->peak.bytes;
        const Option *near = option_near(f, bytes);
        const int behind =
            d->misses + frontier_beats(f, bytes - bytes / 32, d->cost) + frontier_beats(f, bytes * 3 / 4, d->cost);
        const double below = gap_below(e, near), above = near > f->options.items ? gap_below(e, near - 1) : 0;
        const int own =
            best_move(e, d, below / (1 << 2 * behind), fmax(above, gain_above(f, d)) / (1 << 2 * behind), &most);
        design = own < 0 ? design : k;
        move = own < 0 ? move : own;
    }
    if (design >= 0)
        make_move(e, design, move);
    return design >= 0;
}

void explore(Explorer *e, int64_t until)
{
    enum { MOVING_FOR_EVICTING = 2 };
    int64_t moving = 0, evicting = 0;
    while (!is_done(e) && e->effort < until) {
        const int64_t before = e->effort;
        if (MOVING_FOR_EVICTING * evicting <= moving && refine(e))
            evicting += 1 + e->effort - before;
        else if (make_best_move(e))
            moving += e->effort - before;
        else if (!refine(e))
            return;
    }
}
