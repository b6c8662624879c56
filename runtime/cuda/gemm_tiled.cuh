/* A product by tiles in shared memory. Tables there hold each row's and each k's offset, so any strides, and a
 * convolution's patches, cost the same few instructions an element. */
#ifndef GRADC_CUDA_GEMM_TILED_CUH
#define GRADC_CUDA_GEMM_TILED_CUH

#include "runtime/cuda/gemm_sums.cuh"
#include "runtime/cuda/gemm_tiles.h"
#include "runtime/cuda/gemm_walk.cuh"

enum { GRADC_NO_RESULT = -0x7fffffff - 1 }; /* no offset, though those may be negative */

/* ---- From global memory to shared ---- */

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
/* Starts to copy N elements, or zeros, to shared memory. */
template <int N, class T> GRADC_DEVICE void gradc_fetch(T *to, const T *base, int32_t offset, uint32_t hidden)
{
    asm volatile("{ .reg .pred p; .reg .b64 from; setp.ne.u32 p, %3, 0; mad.wide.s32 from, %2, %4, %1;"
                 "cp.async.ca.shared.global [%0], [from], %5, p; }" ::"r"((uint32_t)__cvta_generic_to_shared(to)),
                 "l"(base), "r"(offset), "r"(hidden), "n"((int)sizeof(T)), "n"(N * (int)sizeof(T)));
}

GRADC_DEVICE void gradc_end_fetches()
{
    asm volatile("cp.async.commit_group;");
}

/* Waits for all but the last few groups of this thread's copies. */
template <int PENDING> GRADC_DEVICE void gradc_await_fetches()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
#else
template <int N, class T> GRADC_DEVICE void gradc_fetch(T *to, const T *base, int32_t offset, uint32_t hidden)
{
    gradc_store_vector(to, hidden ? gradc_vector<T, N>() : gradc_load_vector<N>(base + offset));
}

GRADC_DEVICE void gradc_end_fetches()
{
}

template <int PENDING> GRADC_DEVICE void gradc_await_fetches()
{
}
#endif

/* One operand's share of a block's memory. SIDE is the tile's m or n. */
template <class T, int SIDE, int K, int STAGES, int THREADS> struct alignas(16) gradc_tile_operand {
    enum { VECTOR = 16 / sizeof(T) };
    T tile[STAGES][K][SIDE + VECTOR]; /* padded, so that a warp can write along k */
    gradc_spot side[SIDE], terms[2 * THREADS];
    int32_t result[SIDE]; /* offsets in c, or GRADC_NO_RESULT past its end */

    /* The threads stand ACROSS by DEEP, and each copies N elements at a time. */
    template <int ACROSS, int N>
    __device__ __forceinline__ void fetch_as(int across, int deep, const T *base, int stage, int term)
    {
        constexpr int DEEP = THREADS / ACROSS;
        if ((ACROSS * N > SIDE && across * N >= SIDE) || (DEEP > K && deep >= K))
            return;
        constexpr int ROWS = (SIDE / N + ACROSS - 1) / ACROSS, TERMS = (K + DEEP - 1) / DEEP;
        gradc_spot rows[ROWS], at[TERMS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            rows[i] = side[(i * ACROSS + across) * N];
#pragma unroll
        for (int k = 0; k < TERMS; k++)
            at[k] = terms[term + k * DEEP + deep];
#pragma unroll
        for (int k = 0; k < TERMS; k++)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
                gradc_fetch<N>(&tile[stage][k * DEEP + deep][(i * ACROSS + across) * N], base,
                               rows[i].offset + at[k].offset, rows[i].mask & at[k].mask);
    }

    __device__ __forceinline__ void fetch(gradc_tile_reading reading, const T *base, int stage, int term)
    {
        constexpr int RUN = 8, ONES = SIDE < 32 ? SIDE : 32, VECTORS = SIDE / VECTOR;
        const int thread = threadIdx.x;
        if (reading == GRADC_READ_ALONG_K)
            fetch_as<THREADS / RUN, 1>(thread / RUN, thread % RUN, base, stage, term);
        else if (reading == GRADC_READ_ACROSS)
            fetch_as<ONES, 1>(thread % ONES, thread / ONES, base, stage, term);
        else
            fetch_as<VECTORS, VECTOR>(thread % VECTORS, thread / VECTORS, base, stage, term);
    }
};

/* ---- A block ---- */

/* `Sums` is a thread's share of the results, and the way that it multiplies. */
template <class T, int M, int N, int K, int STAGES, class Sums> struct gradc_tile_block {
    enum { OWN_M = Sums::OWN_M, OWN_N = Sums::OWN_N, THREADS = M / OWN_M * (N / OWN_N), TABLE_STEPS = THREADS / K };

    gradc_tile_operand<T, M, K, STAGES, THREADS> a;
    gradc_tile_operand<T, N, K, STAGES, THREADS> b;

    __device__ __forceinline__ void list_sides(const gradc_gemm_args &gemm, uint32_t row, uint32_t column)
    {
        for (int i = threadIdx.x; i < M; i += THREADS) {
            const gradc_place place = gradc_locate(gemm.m, row + i);
            a.side[i] = {place.a, place.mask};
            a.result[i] = place.mask == GRADC_OUTSIDE ? GRADC_NO_RESULT : place.c;
        }
        for (int i = threadIdx.x; i < N; i += THREADS) {
            const gradc_place place = gradc_locate(gemm.n, column + i);
            b.side[i] = {place.b, place.mask};
            b.result[i] = place.mask == GRADC_OUTSIDE ? GRADC_NO_RESULT : place.c;
        }
    }

    /* The tables of k have two halves: one is filled while the other is read. */
    __device__ __forceinline__ void list_terms(const gradc_gemm_args &gemm, uint32_t first, uint32_t step)
    {
        const uint32_t k = step * K + threadIdx.x, slot = k % (2 * THREADS);
        gradc_locate_term(gemm, first + k, &a.terms[slot], &b.terms[slot]);
    }

    /* Visits each run of this thread's results, and says whether it lies inside c. */
    template <int RUN, class Visit> __device__ __forceinline__ void visit_results(T *c, const Sums &own, Visit visit)
    {
        int32_t row[OWN_M];
        own.rows.load(a.result, row);
#pragma unroll
        for (int j = 0; j < OWN_N; j += RUN) {
            const int32_t column = b.result[own.columns.at(j)];
#pragma unroll
            for (int i = 0; i < OWN_M; i++)
                visit(i, j, row[i] != GRADC_NO_RESULT && column != GRADC_NO_RESULT,
                      c + (int32_t)((uint32_t)row[i] + (uint32_t)column));
        }
    }

    template <int RUN> __device__ __forceinline__ void store(T *c, bool add, Sums &own)
    {
        if (add) {
            visit_results<RUN>(c, own, [&](int i, int j, bool inside, T *at) {
                gradc_vector<T, RUN> old = {};
                if (inside)
                    old = gradc_load_vector<RUN>(at);
#pragma unroll
                for (int lane = 0; lane < RUN; lane++)
                    own.sums[i][j + lane] += old.lane[lane];
            });
        }
        visit_results<RUN>(c, own, [&](int i, int j, bool inside, T *at) {
            gradc_vector<T, RUN> vector;
#pragma unroll
            for (int lane = 0; lane < RUN; lane++)
                vector.lane[lane] = own.sums[i][j + lane];
            if (inside)
                gradc_store_vector(at, vector);
        });
    }

    __device__ __forceinline__ void run(const gradc_tiled_args &args)
    {
        const gradc_gemm_args &gemm = args.gemm;
        uint32_t block = blockIdx.x;
        const uint32_t column = gradc_take_remainder(&block, args.columns) * N;
        const uint32_t row = gradc_take_remainder(&block, args.rows) * M;
        const uint32_t part = gradc_take_remainder(&block, args.parts), first = part * gemm.part_depth;
        const uint32_t left = gemm.k.size - first;
        const int steps = ((left < gemm.part_depth ? left : gemm.part_depth) + K - 1) / K;
        const gradc_place batch = gradc_locate(gemm.batch, block);
        const T *a_base = (const T *)gemm.a + batch.a, *b_base = (const T *)gemm.b + batch.b;
        list_sides(gemm, row, column);
        list_terms(gemm, first, 0);

        Sums own;
#pragma unroll 1
        for (int next = 0, stage = 0; next < steps + STAGES - 1; next++) {
            gradc_await_fetches<STAGES - 2>();
            __syncthreads();
            if (next < steps) {
                const int term = (unsigned)next % (2 * TABLE_STEPS) * K;
                a.fetch(args.reading[0], a_base, stage, term);
                b.fetch(args.reading[1], b_base, stage, term);
                if ((unsigned)next % TABLE_STEPS == 0 && next + TABLE_STEPS < steps)
                    list_terms(gemm, first, next + TABLE_STEPS);
            }
            gradc_end_fetches();
            stage = stage == STAGES - 1 ? 0 : stage + 1;
            if (next >= STAGES - 1)
                own.multiply(a.tile[stage], b.tile[stage]);
        }
        T *c = (T *)gemm.c + batch.c + (size_t)part * gemm.part_stride;
        if (args.stores_vectors)
            store<Sums::columns_share::RUN>(c, gemm.add, own);
        else
            store<1>(c, gemm.add, own);
    }
};

#define GRADC_TILED_KERNEL(name, T, Sums, m, n, k, own_m, own_n, stages, resident)              \
    GRADC_KERNEL(GRADC_RESIDENT(m / own_m * (n / own_n), resident)) name(gradc_tiled_args args) \
    {                                                                                           \
        __shared__ gradc_tile_block<T, m, n, k, stages, Sums<T, m, n, own_m, own_n>> block;     \
        block.run(args);                                                                        \
    }

#ifndef GRADC_NO_F32
#define GRADC_TILE(id, ...) GRADC_TILED_KERNEL(gradc_tiled_f32_##id, float, gradc_scalar_sums, __VA_ARGS__)
GRADC_TILES_F32(GRADC_TILE)
#undef GRADC_TILE
#endif

#if !defined(GRADC_NO_F32) && !defined(GRADC_NO_TF32)
#define GRADC_TILE(id, ...) GRADC_TILED_KERNEL(gradc_tiled_tf32, float, gradc_tf32_sums, __VA_ARGS__)
GRADC_TILE_TF32(GRADC_TILE)
#undef GRADC_TILE
#endif

#ifndef GRADC_NO_F64
#define GRADC_TILE(id, ...) GRADC_TILED_KERNEL(gradc_tiled_f64_##id, double, gradc_scalar_sums, __VA_ARGS__)
GRADC_TILES_F64(GRADC_TILE)
#undef GRADC_TILE
#endif

#endif
