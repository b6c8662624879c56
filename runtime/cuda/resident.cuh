/* What a kernel that runs several steps calls, between them and for its products. */
#ifndef GRADC_CUDA_RESIDENT_CUH
#define GRADC_CUDA_RESIDENT_CUH

#include "runtime/cuda/frame.h"
#include "runtime/cuda/gemm_sums.cuh"
#include "runtime/cuda/resident.h"

/* The blocks that share the steps: all the grid's, or one alone. Each step's pieces are dealt on from where the last
 * one's ended, so steps with no barrier between them run side by side. */
struct gradc_crew {
    int next, size; /* this block's first piece of the next step */
};

/* Waits for every block of a cooperative launch. The count only rises, by the grid's size at each barrier. */
GRADC_DEVICE void gradc_await_grid(gradc_crew &crew, gradc_frame *frame)
{
    crew.next = (int)blockIdx.x;
    __syncthreads();
    if (!threadIdx.x) {
        __threadfence();
        const unsigned long long all = (atomicAdd(&frame->arrivals, 1ull) / gridDim.x + 1) * gridDim.x;
        while (atomicAdd(&frame->arrivals, 0ull) < all)
            __nanosleep(32);
        __threadfence();
    }
    __syncthreads();
}

/* ---- Products. Sizes and strides are mostly constants, and fold away. ---- */

struct gradc_strides {
    int size, a, b, c;
};

/* Outermost first. */
template <int COUNT> struct gradc_group {
    gradc_strides axis[COUNT];

    __device__ __forceinline__ int size() const
    {
        int all = 1;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            all *= axis[i].size;
        return all;
    }

    /* For an index below the size. */
    __device__ __forceinline__ gradc_strides locate(int index) const
    {
        gradc_strides at = {0, 0, 0, 0};
#pragma unroll
        for (int i = COUNT - 1; i >= 0; i--) {
            const int outer = i && axis[i].size ? index / axis[i].size : 0, own = index - outer * axis[i].size;
            at = {0, at.a + own * axis[i].a, at.b + own * axis[i].b, at.c + own * axis[i].c};
            index = outer;
        }
        return at;
    }
};

/* A thread's share of the copy of one operand's tile to shared memory, by way of its registers, so that the loads of
 * one step pass while the one before multiplies. Neighbouring threads read along k, or else along the side. */
template <class T, int SIDE, int K, bool ALONG_K, int gradc_strides::*STRIDE> struct gradc_staging {
    enum { COUNT = (SIDE * K + GRADC_RESIDENT_BLOCK - 1) / GRADC_RESIDENT_BLOCK, PITCH = SIDE + 16 / sizeof(T) };
    typedef T tile[K][PITCH];
    T held[COUNT];

    GRADC_DEVICE int row(int i)
    {
        const int element = i * GRADC_RESIDENT_BLOCK + (int)threadIdx.x;
        return ALONG_K ? element / K : element % SIDE;
    }

    GRADC_DEVICE int term(int i)
    {
        const int element = i * GRADC_RESIDENT_BLOCK + (int)threadIdx.x;
        return ALONG_K ? element % K : element / SIDE;
    }

    template <class Side, class Terms>
    __device__ __forceinline__ void load(const T *from, const Side &side, int first, const Terms &terms, int k)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            held[i] = row(i) < SIDE && term(i) < K && first + row(i) < side.size() && k + term(i) < terms.size()
                          ? from[side.locate(first + row(i)).*STRIDE + terms.locate(k + term(i)).*STRIDE]
                          : 0;
    }

    __device__ __forceinline__ void store(tile &to) const
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (row(i) < SIDE && term(i) < K)
                to[term(i)][row(i)] = held[i];
    }
};

/* `finish` gets each result's offset in c, and its value. */
template <class T, class Sums, class Rows, class Columns, class Finish>
GRADC_DEVICE void gradc_finish_sums(const T *c, int matrix, const Sums &own, const Rows &m, int row, const Columns &n,
                                    int column, bool add, Finish finish)
{
#pragma unroll
    for (int i = 0; i < Sums::OWN_M; i++) {
#pragma unroll
        for (int j = 0; j < Sums::OWN_N; j++) {
            if (row + own.rows.at(i) < m.size() && column + own.columns.at(j) < n.size()) {
                const int at = matrix + m.locate(row + own.rows.at(i)).c + n.locate(column + own.columns.at(j)).c;
                finish(at, add ? c[at] + own.sums[i][j] : own.sums[i][j]);
            }
        }
    }
}

/* A block takes M x N results at a time, and each of its threads OWN_M x OWN_N of those. */
template <int M, int N, int K, int OWN_M, int OWN_N, bool A_ALONG_K, bool B_ALONG_K, class T, class Batch, class Rows,
          class Columns, class Terms, class Finish>
GRADC_DEVICE void gradc_resident_product(gradc_crew &crew, Batch batch, Rows m, Columns n, Terms k, const T *a,
                                         const T *b, const T *c, bool add, Finish finish)
{
    gradc_staging<T, M, K, A_ALONG_K, &gradc_strides::a> from_a;
    gradc_staging<T, N, K, B_ALONG_K, &gradc_strides::b> from_b;
    char *room = gradc_shared_room<GRADC_STAGED_BYTES>();
    auto &a_tile = *reinterpret_cast<typename decltype(from_a)::tile *>(room);
    auto &b_tile = *reinterpret_cast<typename decltype(from_b)::tile *>(room + sizeof a_tile);
    static_assert(sizeof a_tile + sizeof b_tile <= GRADC_STAGED_BYTES, "the compiler chooses tiles that fit");
    const int down = (m.size() + M - 1) / M, across = (n.size() + N - 1) / N;
    const int tiles = batch.size() * down * across;
    if (down <= 0 || across <= 0 || tiles <= 0)
        return;
    for (; crew.next < tiles; crew.next += crew.size) {
        const int tile = crew.next;
        const gradc_strides matrix = batch.locate(tile / across / down);
        const int row = tile / across % down * M, column = tile % across * N;
        gradc_scalar_sums<T, M, N, OWN_M, OWN_N> own;
#pragma unroll 1
        for (int next = 0; next < k.size() + K; next += K) {
            from_a.load(a + matrix.a, m, row, k, next);
            from_b.load(b + matrix.b, n, column, k, next);
            if (next)
                own.multiply(a_tile, b_tile);
            if (next >= k.size())
                break;
            __syncthreads();
            from_a.store(a_tile);
            from_b.store(b_tile);
            __syncthreads();
        }
        gradc_finish_sums(c, matrix.c, own, m, row, n, column, add, finish);
    }
    crew.next -= tiles;
}

#endif
