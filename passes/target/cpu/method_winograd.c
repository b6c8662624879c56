/* Chooses the blocking of a convolution by Winograd's transforms. */
#include "passes/target/cpu/method_conv.h"

enum { STAGE_CYCLES = 3000 }; /* each thread's, to start a stage and to wait for its end */

/* One group of a convolution, at one depth. */
typedef struct {
    const gradc_conv *shape;
    MethodRequest request;
    bool weight;
    int64_t tiles, inner, outer; /* the channels of the patches, and of the tiles */
    int64_t lanes;
    double needed; /* the share of the products that is left, when overhanging tiles skip some */
} Problem;

bool suits_winograd(const gradc_conv *shape)
{
    return shape->inputs > 0 && shape->outputs > 0 && shape->x[1] == 1 && shape->y[1] == 1 && shape->kernel[1] == 3 &&
           shape->kernel[2] == 3 && shape->stride[1] == 1 && shape->stride[2] == 1 &&
           (shape->stride[0] == 1 || shape->pass != GRADC_CONV_INPUT);
}

static double needed_along(const gradc_conv *shape, int axis)
{
    const int64_t size = shape->pass == GRADC_CONV_INPUT ? shape->in[axis] : shape->out[axis];
    return size % 4 ? 1 - 1 / (6 * (double)gradc_tile_count(shape, axis)) : 1;
}

static Problem describe(const gradc_conv *shape, MethodRequest request)
{
    const bool input = shape->pass == GRADC_CONV_INPUT;
    return (Problem){
        .shape = shape,
        .request = request,
        .weight = shape->pass == GRADC_CONV_WEIGHT,
        .tiles = gradc_max(1, shape->batch * gradc_tile_count(shape, 0) * gradc_tile_count(shape, 1) *
                                  gradc_tile_count(shape, 2)),
        .inner = (input ? shape->outputs : shape->inputs) / shape->groups,
        .outer = (input ? shape->inputs : shape->outputs) / shape->groups,
        .lanes = VECTOR_BYTES / request.element_bytes,
        .needed = needed_along(shape, 1) * needed_along(shape, 2),
    };
}

/* All the tiles of an image, in blocks of so many channels. */
static double image_cycles(const Problem *p, int64_t channels, int64_t block, double vector_cycles)
{
    const double ragged = channels % p->lanes ? cpu_costs.ragged_tile : 0;
    return (double)p->tiles * ((double)gradc_ceil_div(channels, p->lanes) * vector_cycles +
                               (double)gradc_ceil_div(channels, block) * cpu_costs.find_tile + ragged);
}

static double weight_cycles(const Problem *p, double vector_cycles)
{
    return (double)(p->inner * gradc_ceil_div(p->outer, p->lanes)) * vector_cycles;
}

/* The wait for a byte of something so large, that nothing prefetches. */
static double byte_cycles(int64_t bytes)
{
    return bytes <= SECOND_CACHE_BYTES     ? 0
           : bytes <= 2 * LAST_CACHE_BYTES ? cpu_costs.last_cache_byte
                                           : 1 / MEMORY_BYTES_A_CYCLE;
}

/* The time of each stage that all threads share, and the units that it has. */
typedef struct {
    double before, blocks, memory;
    int64_t units, stages;
} Stages;

static double kernel_cycles(const gradc_winograd_method *method, int64_t m, int64_t n, int64_t k, int64_t element)
{
    const int64_t depth = gradc_min(method->depth, k), whole = m / method->rows, rest = m % method->rows;
    const double block = (double)whole * tile_cycles(method->rows, n * element, depth) +
                         (rest ? tile_cycles(rest, n * element, depth) : 0);
    const double calls = (double)(gradc_ceil_div(m, method->rows) * gradc_ceil_div(n, method->columns));
    const double strips = (double)(gradc_ceil_div(m, GRADC_TILE_ROWS) * (gradc_ceil_div(n, method->columns) - 1));
    return GRADC_POSITIONS * (block + calls * cpu_costs.kernel_call + strips * cpu_costs.tile_start) * (double)k /
           (double)depth;
}

static Stages image_stages(const Problem *p, const gradc_winograd_method *method, const gradc_spectra spectra[3])
{
    const int64_t down = gradc_ceil_div(p->tiles, method->rows), across = spectra[2].across,
                  slabs = gradc_ceil_div(p->tiles, method->slab);
    const double patches = image_cycles(p, p->inner, method->depth, cpu_costs.patch_transform),
                 a_bytes = (double)(down * spectra[0].across * spectra[0].block);
    const double b_bytes = (double)(spectra[1].down * across * spectra[1].block), weight_bytes = b_bytes / 4;
    Stages s = {.units = gradc_ceil_div(gradc_min(p->tiles, method->slab), method->rows) *
                         (method->shared == GRADC_B ? 1 : across),
                .stages = slabs};
    s.blocks = p->needed * kernel_cycles(method, p->tiles, p->outer, p->inner, p->request.element_bytes) +
               image_cycles(p, p->outer, method->columns, cpu_costs.tile_transform);
    if (method->shared & GRADC_A) { /* and nothing prefetches the images */
        s.before += patches + a_bytes * byte_cycles(spectra[0].bytes) +
                    image_memory_cycles(p->shape, p->request) / (double)p->shape->groups;
        s.blocks += cpu_costs.image_byte * (double)(p->tiles * 16 * (p->inner + p->outer) * p->request.element_bytes);
        s.memory += a_bytes * (double)across * byte_cycles(spectra[0].bytes);
        s.stages += slabs;
    } else {
        s.blocks += patches * (double)(spectra[0].across > 1 ? across : 1);
        s.memory += image_memory_cycles(p->shape, p->request) / (double)p->shape->groups;
    }
    if (method->shared & GRADC_B) {
        s.before += method->packed ? 0
                                   : weight_cycles(p, cpu_costs.taps_transform + cpu_costs.taps_copy) +
                                         b_bytes * byte_cycles(spectra[1].bytes);
        s.memory +=
            b_bytes * ((double)down * byte_cycles(spectra[1].bytes) + (method->packed ? 1 / MEMORY_BYTES_A_CYCLE : 0));
        s.stages += !method->packed;
    } else {
        s.blocks +=
            (double)down * weight_cycles(p, cpu_costs.taps_transform + (method->packed ? 0 : cpu_costs.taps_copy));
        s.memory += method->packed ? weight_bytes / MEMORY_BYTES_A_CYCLE : 0;
    }
    return s;
}

static Stages weight_stages(const Problem *p, const gradc_winograd_method *method, const gradc_spectra spectra[3])
{
    const int64_t down = spectra[2].down, across = spectra[2].across, slabs = gradc_ceil_div(p->tiles, method->slab);
    const int64_t shared_bytes = spectra[0].bytes + spectra[1].bytes;
    const double tiles = image_cycles(p, p->outer, method->columns, cpu_costs.tile_transform);
    const double images = image_memory_cycles(p->shape, p->request) / (double)p->shape->groups;
    const double a_bytes = (double)(slabs * spectra[0].bytes), b_bytes = (double)(slabs * across * spectra[1].block);
    Stages s = {.units = down * across, .stages = 2 * slabs};
    s.blocks = kernel_cycles(method, p->inner, p->outer, p->tiles, p->request.element_bytes);
    s.before = image_cycles(p, p->inner, method->rows, cpu_costs.patch_transform) + a_bytes * byte_cycles(shared_bytes);
    if (method->shared & GRADC_B)
        s.before += tiles + b_bytes * byte_cycles(shared_bytes);
    else
        s.blocks += tiles * (1 + (double)p->request.threads / 8 / (double)across);
    s.memory = (a_bytes * (double)across + (method->shared & GRADC_B ? b_bytes * (double)down : 0)) *
               byte_cycles(shared_bytes);
    if (method->shared & GRADC_C) {
        s.before += weight_cycles(p, cpu_costs.taps_transform + cpu_costs.taps_copy) +
                    (double)spectra[2].bytes * 2 * byte_cycles(spectra[2].bytes);
        s.memory += images + 2 * (double)(slabs * spectra[2].bytes) * byte_cycles(spectra[2].bytes);
        s.units *= GRADC_POSITIONS;
    } else {
        s.before +=
            images + cpu_costs.image_byte * (double)(p->tiles * 16 * (p->inner + p->outer) * p->request.element_bytes);
        s.blocks += (double)slabs * weight_cycles(p, cpu_costs.taps_transform + cpu_costs.taps_copy);
    }
    return s;
}

/* Gives up as many as half the threads to meet the limit: with fewer, a direct convolution on all would win. */
static int64_t fit_scratch(gradc_winograd_method *method, const gradc_spectra spectra[3], MethodRequest request)
{
    int64_t shared = 0, each = 0;
    for (int i = 0; i < 3; i++) {
        if (!(method->shared >> i & 1))
            each += spectra[i].bytes;
        else if (i != 1 || !method->packed)
            shared += spectra[i].bytes;
    }
    const int64_t room = each ? (request.scratch_limit - shared) / each : method->threads;
    if (room < method->threads && 2 * room >= method->threads)
        method->threads = (int)room;
    return shared + method->threads * each;
}

static Cost cost_of(const Problem *p, gradc_winograd_method *method)
{
    gradc_spectra spectra[3];
    gradc_lay_out_spectra(spectra, p->shape, method, p->request.element_bytes);
    const Stages s = p->weight ? weight_stages(p, method, spectra) : image_stages(p, method, spectra);
    const int64_t planes = p->shape->groups * p->shape->kernel[0];
    const double blocks = overlapped(s.blocks, s.memory), alone = s.before + blocks + cpu_costs.winograd_call;
    const int wanted = useful_threads(alone, p->request);
    method->threads = (int)gradc_min(wanted, s.units);
    Cost cost = {
        .scratch_bytes = fit_scratch(method, spectra, p->request),
        .packed_bytes = method->packed ? planes * gradc_packed_weight_bytes(method, &spectra[1]) : 0,
        .cycles = alone * (double)planes,
    };
    const double shared = (s.before + blocks * imbalance(s.units, method->threads)) * wanted / method->threads +
                          (double)(s.stages * (wanted - 1) * STAGE_CYCLES);
    /* A block of one cache line is a single vector on AVX-512, which cannot keep its units busy. */
    const double narrow =
        method->columns * p->request.element_bytes == GRADC_ALIGN && p->outer > method->columns ? 1.05 : 1;
    /* Of methods that are nearly as fast, the leaner leaves the planner more room. */
    const double bulk = 1 + (double)(cost.scratch_bytes + 4 * cost.packed_bytes) / 4e8;
    /* Planes may be worth more threads together than each can use. */
    const double idle = (double)useful_threads(cost.cycles, p->request) / wanted;
    cost.score = score_of(alone, shared * idle) * (double)planes * narrow * bulk;
    return cost;
}

Cost winograd_cost(const gradc_conv *shape, gradc_winograd_method *method, MethodRequest request)
{
    const Problem p = describe(shape, request);
    return cost_of(&p, method);
}

/* A blocking to try. Its slab is counted in blocks and its channels in bytes, and each size is cut down to divide the
 * work evenly. */
typedef struct {
    int shared, tiles, slab, inner_bytes, outer_bytes;
} Blocking;

enum { A = GRADC_A, B = GRADC_B, AB = A | B, ABC = AB | GRADC_C, ALL_TILES = 1 << 30, ALL_CHANNELS = 4096 };

static const Blocking image_blockings[] = {
    /* Many tiles: a few at a time go from x to y within one core's cache. */
    {B, 6, ALL_TILES, ALL_CHANNELS, 128},
    {B, 6, ALL_TILES, ALL_CHANNELS, 256},
    {B, 12, ALL_TILES, ALL_CHANNELS, 256},
    {B, 24, ALL_TILES, ALL_CHANNELS, 256},
    /* Few tiles and many channels: the weight's spectra, four times its size, are never whole. */
    {A, 36, 1, 128, 64},
    {A, 66, 1, 256, 64},
    {A, 66, 1, 256, 128},
    {A, 132, 1, 512, 64},
    {A, 132, 1, 256, 128},
    {A, 132, 1, 512, 128},
    {A, 36, 1, 128, 256},
    {A, 24, 1, 128, 64},
    {A, 12, 1, 64, 64},
    /* Too few tiles to go round the threads. */
    {AB, 12, 8, ALL_CHANNELS, 128},
    {AB, 24, 4, ALL_CHANNELS, 256},
    {AB, 48, 2, ALL_CHANNELS, 128},
};

static const Blocking weight_blockings[] = {
    /* Many tiles: threads share out the positions of one sum. */
    {ABC, 12, 1, 512, 512},
    {ABC, 24, 1, 512, 512},
    {ABC, 64, 1, 512, 512},
    {ABC, 128, 1, 512, 512},
    /* Few tiles and many channels: each block of the gradient is finished in turn. */
    {AB, 128, 1, 192, 256},
    {AB, 128, 1, 96, 256},
    {AB, 32, 1, 48, 256},
    {A, 128, 1, 192, 128},
    {A, 128, 1, 192, 64},
    {A, 32, 1, 96, 64},
    {A, 64, 1, 192, 64},
    {A, 16, 1, 64, 64},
};

static gradc_winograd_method method_for(const Problem *p, Blocking blocking, bool packed)
{
    const int64_t element = p->request.element_bytes, line = GRADC_ALIGN / element;
    const int tiles = even_piece(p->tiles, blocking.tiles,
                                 p->weight                   ? 1
                                 : p->tiles > blocking.tiles ? GRADC_TILE_ROWS
                                                             : 2);
    const int64_t most_inner = gradc_min(blocking.inner_bytes / element, GRADC_MOST_OFFSETS);
    const int inner = (int)gradc_min(p->inner, even_piece(p->inner, most_inner, p->weight ? p->lanes : line));
    return (gradc_winograd_method){
        .rows = p->weight ? inner : tiles,
        .columns = even_piece(p->outer, blocking.outer_bytes / element, line),
        .depth = p->weight ? tiles : inner,
        .slab = tiles * (int)gradc_min(gradc_min(blocking.slab, ALL_TILES / tiles), gradc_ceil_div(p->tiles, tiles)),
        .shared = blocking.shared,
        .packed = packed,
        .guarded = p->request.guarded && !p->weight,
    };
}

/* Of the blockings that share at least those operands. */
static ConvPlan plan_in_turn(const gradc_conv *shape, MethodRequest request, int shared)
{
    const Problem p = describe(shape, request);
    const Blocking *blockings = p.weight ? weight_blockings : image_blockings;
    const size_t count = (p.weight ? sizeof weight_blockings : sizeof image_blockings) / sizeof(Blocking);
    ConvPlan best = {.method.algorithm = GRADC_CONV_WINOGRAD};
    for (size_t i = 0; i < count && (blockings[i].shared & shared) == shared; i++) {
        gradc_winograd_method method = method_for(&p, blockings[i], request.packed && !p.weight);
        const Cost cost = cost_of(&p, &method);
        if (i == 0 || is_better(cost, best.cost, request)) {
            best.method.winograd = method;
            best.cost = cost;
        }
    }
    return best;
}

/* Each thread takes whole groups, so that small ones need no barriers. */
static ConvPlan plan_apart(const gradc_conv *shape, MethodRequest request)
{
    MethodRequest alone = request;
    alone.threads = 1;
    alone.scratch_limit /= gradc_min(request.threads, shape->groups);
    ConvPlan plan = plan_in_turn(shape, alone, 0);
    const int wanted = useful_threads(plan.cost.cycles, request), apart = (int)gradc_min(wanted, shape->groups);
    plan.method.winograd.apart = apart;
    plan.method.winograd.apart_bytes = gradc_round_up(plan.cost.scratch_bytes, GRADC_ALIGN);
    plan.cost.scratch_bytes = apart * plan.method.winograd.apart_bytes;
    plan.cost.score *= score_of(1, imbalance(shape->groups, apart) * wanted / apart);
    return plan;
}

/* Each thread sums a weight's gradient over its own tiles, so that no spectrum passes between cores. That can take
 * longer than the arithmetic where cores share no cache, so this is used wherever its sums are few enough to join. */
static ConvPlan in_parts(const gradc_conv *shape, MethodRequest request, ConvPlan together)
{
    MethodRequest alone = request;
    alone.threads = 1;
    alone.scratch_limit = gradc_min(request.scratch_limit / request.threads, 3 * SECOND_CACHE_BYTES);
    ConvPlan plan = plan_in_turn(shape, alone, ABC);
    gradc_winograd_method *method = &plan.method.winograd;
    gradc_spectra spectra[3];
    gradc_lay_out_spectra(spectra, shape, method, request.element_bytes);
    const int64_t planes = shape->groups * shape->kernel[0];
    method->apart = useful_threads(plan.cost.cycles / (double)planes, request);
    method->parts = true;
    method->apart_bytes = gradc_round_up(plan.cost.scratch_bytes, GRADC_ALIGN);
    plan.cost.scratch_bytes = method->apart * method->apart_bytes;
    plan.cost.cycles +=
        (double)(planes * (method->apart - 1)) * (2 * STAGE_CYCLES + cpu_costs.parts_byte * (double)spectra[2].bytes);
    const int64_t image_bytes =
        shape->batch * shape->inputs * shape->in[0] * shape->in[1] * shape->in[2] * request.element_bytes;
    if (method->apart < together.method.winograd.threads || method->apart < 2 ||
        plan.cost.cycles > 1.1 * together.cost.cycles ||
        plan.cost.scratch_bytes >
            gradc_min(request.scratch_limit, gradc_max(image_bytes, 2 * together.cost.scratch_bytes)))
        return together;
    plan.cost.score = together.cost.score;
    return plan;
}

ConvPlan plan_winograd(const gradc_conv *shape, MethodRequest request)
{
    const ConvPlan in_turn = plan_in_turn(shape, request, 0);
    if (request.threads < 2)
        return in_turn;
    const ConvPlan apart = shape->groups > 1 ? plan_apart(shape, request) : in_turn;
    if (is_better(apart.cost, in_turn.cost, request))
        return apart;
    return in_turn.method.winograd.shared == ABC ? in_parts(shape, request, in_turn) : in_turn;
}
