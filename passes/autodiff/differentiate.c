/* Adds a program's backward pass, with the tapes of its loops chosen by a minimum cut. */
#include <math.h>

#include "passes/autodiff/autodiff.h"
#include "passes/autodiff/cut.h"
#include "passes/target/cost.h"

typedef struct {
    double price;
    const Machine *machine;
} Pricing;

static bool *choose_tapes(Arena *arena, const Node *loop, const Graph *joint, const Keeping *keeping,
                          const void *context)
{
    const Pricing *pricing = context;
    const Machine *machine = pricing->machine;
    /* Tiles are there to save memory, which a tape of all of them would spend again. */
    const double price = byte_price(machine, fmax(pricing->price, loop->attr.body->tiles ? CARRIED_PRICE : 0));
    return choose_kept(
        arena, joint,
        (CutRules){keeping, price, .copied = true, .heavy = price > 0, machine->bytes_per_second, machine});
}

static Node *arg_like(Builder *b, const Node *like)
{
    return ir_arg(b, like->attr.arg.kind, like->attr.arg.index, like->type, like->shape);
}

Graph *differentiate(Builder *b, const Graph *graph, const Derivatives *derivatives, TapePolicy policy,
                     const Machine *machine)
{
    b->mixed = derivatives->mixed;
    const Pricing pricing = {policy.price, machine};
    Differentiation shared = {true, choose_tapes, &pricing, .snapshots = policy.snapshots};
    Sweep s = sweep_start(b, graph, &shared);
    VEC_EACH (Derivative, wanted, derivatives->wanted)
        if (wanted->reached && arg_like(b, wanted->arg)->id < s.forward)
            s.varied[arg_like(b, wanted->arg)->id] = true;
    Node *loss = graph_output(s.graph, derivatives->loss);
    s.useful[loss->id] = true;
    sweep_add(&s, loss, ir_number(b, loss->type, 1));
    sweep_backward(&s);
    VEC_EACH (Derivative, wanted, derivatives->wanted)
        ir_result(b, wanted->kind, wanted->index, sweep_derivative(&s, arg_like(b, wanted->arg)));
    return sweep_finish(&s, false);
}
