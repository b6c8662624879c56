#include "passes/planner/frontier.h"

#include <math.h>

double recomputed_flops(const Frontier *f, const Trial *trial)
{
    /* The turns of a long loop are sampled. */
    return trial->flops > f->flops * (1 + 1e-4) ? trial->flops - f->flops : 0;
}

double trial_cost(const Frontier *f, const Trial *trial)
{
    const double repeated = recomputed_flops(f, trial) / fmax(trial->flops, 1);
    const double doubt = trial->plan->root->machine->device ? 0.25 : 1; /* a smaller GPU has less bandwidth too */
    return trial->seconds * (1 + doubt * (0.4 * fmin(repeated, 0.25) + 0.1 * repeated));
}

bool frontier_beats(const Frontier *f, int64_t peak, double cost)
{
    VEC_EACH (Option, option, f->options)
        if (option->peak <= peak && option->cost <= cost)
            return true;
    return false;
}

Option option_of(const Frontier *f, const Trial *trial)
{
    return (Option){*trial, trial->plan->root->peak_bytes, trial_cost(f, trial), false, EVICT_MUCH};
}

bool frontier_offer(Frontier *f, const Trial *trial)
{
    return frontier_insert(f, option_of(f, trial));
}

bool frontier_insert(Frontier *f, Option fresh)
{
    if (frontier_beats(f, fresh.peak, fresh.cost))
        return false;
    int kept = 0;
    VEC_EACH (Option, option, f->options) {
        if (fresh.peak <= option->peak && fresh.cost <= option->cost)
            arena_free(option->trial.arena);
        else
            f->options.items[kept++] = *option;
    }
    f->options.count = kept;
    VEC_PUSH(f->arena, f->options, fresh);
    for (; kept > 0 && f->options.items[kept - 1].peak < fresh.peak; kept--)
        f->options.items[kept] = f->options.items[kept - 1];
    f->options.items[kept] = fresh;
    return true;
}

/* A CPU with few cores pays in full for repeated work, so a plan that repeats more must promise much more. */
static bool gains_in_doubt(const Frontier *f, const Trial *larger, const Trial *smaller)
{
    return !larger->plan->root->machine->device && recomputed_flops(f, larger) > recomputed_flops(f, smaller) &&
           smaller->seconds / larger->seconds < 1.25 * larger->flops / smaller->flops;
}

void frontier_thin(Frontier *f)
{
    int first = f->options.count;
    for (int k = f->options.count; k-- > 0;) {
        Option option = f->options.items[k];
        if (k > 0 && first < f->options.count && gains_in_doubt(f, &option.trial, &f->options.items[first].trial)) {
            arena_free(option.trial.arena);
            continue;
        }
        f->options.items[--first] = option;
    }
    f->options.items += first;
    f->options.count -= first;
    f->options.capacity -= first;
}

int64_t option_bytes(Option *option)
{
    if (!option->allocated)
        allocate(option->trial.arena, option->trial.plan);
    option->allocated = true;
    return option->trial.plan->root->arena_bytes;
}

void frontier_trim(Frontier *f, int64_t most)
{
    for (; f->options.count && f->options.items->peak > most; f->options.count--, f->options.capacity--)
        arena_free(f->options.items++->trial.arena);
}

void frontier_pack(Frontier *f, int64_t most)
{
    const Frontier old = *f;
    f->options.count = f->options.capacity = 0;
    VEC_EACH (Option, option, old.options) {
        option->peak = option->peak <= most ? option_bytes(option) : option->peak;
        if (!frontier_insert(f, *option))
            arena_free(option->trial.arena);
    }
}

Option *frontier_within(Frontier *f, int64_t bytes)
{
    VEC_EACH (Option, option, f->options)
        if (option->peak <= bytes && option_bytes(option) <= bytes)
            return option;
    return NULL;
}

Option *frontier_smallest(Frontier *f)
{
    Option *best = &VEC_LAST(f->options);
    for (int k = f->options.count - 1; k-- > 0 && f->options.items[k].peak <= option_bytes(best);)
        if (option_bytes(&f->options.items[k]) <= option_bytes(best))
            best = &f->options.items[k];
    return best;
}

void frontier_free(Frontier *f, const Option *kept, Arena *owner)
{
    VEC_EACH (Option, option, f->options) {
        if (option == kept)
            arena_adopt(owner, option->trial.arena);
        else
            arena_free(option->trial.arena);
    }
    arena_free(f->arena);
}
