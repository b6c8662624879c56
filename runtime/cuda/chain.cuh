/* The parts of a kernel that runs a chain: products, work on their elements, and then more products or reductions.
 * A block has some rows, and takes RUN columns at a time. Each thread holds its share of those as the tensor cores
 * leave it, which is also how they take it: in each 8 columns, two neighbours in each of two rows. */
#ifndef GRADC_CUDA_CHAIN_CUH
#define GRADC_CUDA_CHAIN_CUH

#include "runtime/cuda/chain.h"
#include "runtime/cuda/mma.cuh"
#include "runtime/encodings.h"

#define GRADC_METHOD __device__ __forceinline__

/* Of element e of a thread's share. */
GRADC_DEVICE int gradc_share_row(int e)
{
    return (int)threadIdx.x / GRADC_WARP * 16 + (int)threadIdx.x % GRADC_WARP / 4 + e / 2 % 2 * 8;
}

GRADC_DEVICE int gradc_share_column(int e)
{
    return e / 4 * 8 + (int)threadIdx.x % 4 * 2 + e % 2;
}

/* Gives `visit` each element's number and position. One that is past the end stands in for the last. */
template <int RUN, class Visit> GRADC_DEVICE void gradc_visit_share(int rows, int first, int columns, Visit visit)
{
#pragma unroll
    for (int e = 0; e < RUN / 2; e++)
        visit(e, min(gradc_share_row(e), rows - 1), min(first + gradc_share_column(e), columns - 1));
}

/* `left` counts the columns from the run's first. */
template <int COUNT> GRADC_DEVICE void gradc_clear_past_end(float (&share)[COUNT], int left, float neutral)
{
    if (left >= 2 * COUNT)
        return;
#pragma unroll
    for (int e = 0; e < COUNT; e++)
        share[e] = gradc_share_column(e) < left ? share[e] : neutral;
}

/* An operand in memory, of floats or of bf16, which reads as 0 past its ends. If ALIGNED, its rows are whole vectors of
 * 16 bytes. Elements travel in words, as registers hold them. */
template <class T, bool ALIGNED> struct gradc_matrix {
    enum { A_WORD = 4 / sizeof(T) };
    const T *start;
    int pitch, step, rows, depth;

    GRADC_METHOD uint32_t bits_at(int row, int k) const
    {
        const T value = row < rows && k < depth ? start[row * pitch + k * step] : 0;
        return A_WORD == 1 ? gradc_bits_of((float)value) : (uint32_t)value;
    }

    template <int WORDS> GRADC_METHOD gradc_vector<uint32_t, WORDS> load(int row, int k) const
    {
        gradc_vector<uint32_t, WORDS> words = {};
        if (ALIGNED && row < rows && k < depth)
            words = gradc_load_vector<WORDS>(reinterpret_cast<const uint32_t *>(start + row * pitch + k));
#pragma unroll
        for (int i = 0; i < (ALIGNED ? 0 : WORDS); i++)
            words.lane[i] =
                A_WORD == 1 ? bits_at(row, k + i) : bits_at(row, k + 2 * i) | bits_at(row, k + 2 * i + 1) << 16;
        return words;
    }

    template <int WORDS> GRADC_DEVICE gradc_vector<float, WORDS * A_WORD> floats_of(gradc_vector<uint32_t, WORDS> words)
    {
        gradc_vector<float, WORDS * A_WORD> floats;
#pragma unroll
        for (int i = 0; i < WORDS * A_WORD; i++) {
            const uint32_t word = words.lane[i / A_WORD];
            floats.lane[i] = gradc_float_of(A_WORD == 1 ? word : i % 2 ? word & 0xffff0000u : word << 16);
        }
        return floats;
    }
};

/* A run of an operand's rows in shared memory: bf16 for the tensor cores, or else floats. The padding keeps the rows
 * that a warp reads together in different banks. */
template <bool TENSOR, int RUN, int DEPTH> struct gradc_staged {
    alignas(16) float at[RUN][DEPTH + 4];
};

template <int RUN, int DEPTH> struct gradc_staged<true, RUN, DEPTH> {
    alignas(16) uint32_t at[RUN][DEPTH / 2 + 4];
};

/* Brings an operand there by way of registers, so that one run's loads pass while the one before is in use. */
template <int RUN, int DEPTH, class Matrix> struct gradc_stream {
    enum { LANES = 4 * Matrix::A_WORD, ACROSS = DEPTH / LANES };
    enum { COUNT = (RUN * ACROSS + GRADC_CHAIN_BLOCK - 1) / GRADC_CHAIN_BLOCK };
    Matrix matrix;
    gradc_vector<uint32_t, 4> held[COUNT];

    GRADC_DEVICE int number(int i)
    {
        return i * GRADC_CHAIN_BLOCK + (int)threadIdx.x;
    }

    GRADC_METHOD void fetch(int first)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            held[i] = matrix.template load<4>(first + number(i) / ACROSS, number(i) % ACROSS * LANES);
    }

    template <bool TENSOR> GRADC_METHOD void put(gradc_staged<TENSOR, RUN, DEPTH> &staged) const
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            if (number(i) >= RUN * ACROSS)
                break;
            const int row = number(i) / ACROSS, vector = number(i) % ACROSS;
            if constexpr (TENSOR)
                gradc_store_vector(&staged.at[row][4 * vector], held[i]);
            else
                gradc_store_vector(&staged.at[row][LANES * vector], Matrix::floats_of(held[i]));
        }
    }
};

/* ---- First products: the block's rows of one operand, by the transpose of a run of the other. ---- */

/* Its own rows stay in the first cache. */
template <bool TENSOR, int DEPTH, class Matrix> struct gradc_first_product {
    Matrix own;

    GRADC_METHOD explicit gradc_first_product(Matrix matrix) : own(matrix)
    {
    }

    template <int RUN> GRADC_METHOD void multiply(const gradc_staged<false, RUN, DEPTH> &run, float *share) const
    {
#pragma unroll 2
        for (int k = 0; k < DEPTH; k += 4) {
            const auto upper = Matrix::floats_of(own.template load<4 / Matrix::A_WORD>(gradc_share_row(0), k));
            const auto lower = Matrix::floats_of(own.template load<4 / Matrix::A_WORD>(gradc_share_row(2), k));
#pragma unroll
            for (int column = 0; column < RUN / 4; column++) {
                const int e = column / 2 * 4 + column % 2;
                const gradc_vector<float, 4> other = gradc_load_vector<4>(&run.at[gradc_share_column(e)][k]);
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    share[e] += upper.lane[i] * other.lane[i];
                    share[e + 2] += lower.lane[i] * other.lane[i];
                }
            }
        }
    }
};

/* Its own rows stay in registers. */
template <int DEPTH, class Matrix> struct gradc_first_product<true, DEPTH, Matrix> {
    uint32_t own[DEPTH / 16][4];

    GRADC_METHOD explicit gradc_first_product(Matrix matrix)
    {
#pragma unroll
        for (int e = 0; e < DEPTH / 2; e += 2)
            own[e / 8][e / 2 % 4] = matrix.template load<1>(gradc_share_row(e), gradc_share_column(e)).lane[0];
    }

    template <int RUN> GRADC_METHOD void multiply(const gradc_staged<true, RUN, DEPTH> &run, float *share) const
    {
        const int lane = threadIdx.x % GRADC_WARP;
#pragma unroll
        for (int k = 0; k < DEPTH; k += 16) {
#pragma unroll
            for (int column = 0; column < RUN; column += 16) {
                uint32_t other[4];
                gradc_load_matrices<false>(other, &run.at[column + lane / 16 * 8 + lane % 8][k / 2 + lane / 8 % 2 * 4]);
                gradc_mma(share + column / 2, own[k / 16], other[0], other[1]);
                gradc_mma(share + column / 2 + 4, own[k / 16], other[2], other[3]);
            }
        }
    }
};

/* ---- Ends. Each gives `store` a result's row, its column and its value. ---- */

/* A last product: a share by a run of an operand. */
template <bool TENSOR, int WIDTH> struct gradc_last_product {
    float sums[WIDTH / 2] = {};

    /* Without tensor cores a thread has four neighbours, which one load gives. */
    GRADC_DEVICE int column_of(int e)
    {
        return TENSOR ? gradc_share_column(e) : e / 8 * 16 + (int)threadIdx.x % 4 * 4 + e / 4 % 2 * 2 + e % 2;
    }

    template <int RUN> GRADC_METHOD void multiply(const float *share, const gradc_staged<false, RUN, WIDTH> &run)
    {
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            const float upper = __shfl_sync(GRADC_WHOLE_WARP, share[k / 8 * 4 + k % 2], k % 8 / 2, 4);
            const float lower = __shfl_sync(GRADC_WHOLE_WARP, share[k / 8 * 4 + k % 2 + 2], k % 8 / 2, 4);
#pragma unroll
            for (int e = 0; e < WIDTH / 2; e += 8) {
                const gradc_vector<float, 4> other = gradc_load_vector<4>(&run.at[k][column_of(e)]);
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    sums[e + i / 2 * 4 + i % 2] += upper * other.lane[i];
                    sums[e + i / 2 * 4 + i % 2 + 2] += lower * other.lane[i];
                }
            }
        }
    }

    /* The share is rounded already. */
    template <int RUN> GRADC_METHOD void multiply(const float *share, const gradc_staged<true, RUN, WIDTH> &run)
    {
        const int lane = threadIdx.x % GRADC_WARP;
#pragma unroll
        for (int k = 0; k < RUN; k += 16) {
            uint32_t own[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                own[i] = gradc_bits_of(share[k / 2 + 2 * i]) >> 16 | gradc_bits_of(share[k / 2 + 2 * i + 1]);
#pragma unroll
            for (int column = 0; column < WIDTH; column += 16) {
                uint32_t other[4];
                gradc_load_matrices<true>(other, &run.at[k + lane % 16][column / 2 + lane / 16 * 4]);
                gradc_mma(sums + column / 2, own, other[0], other[1]);
                gradc_mma(sums + column / 2 + 4, own, other[2], other[3]);
            }
        }
    }

    template <class Store> GRADC_METHOD void finish(int rows, int width, Store store) const
    {
#pragma unroll
        for (int e = 0; e < WIDTH / 2; e++)
            if (gradc_share_row(e) < rows && column_of(e) < width)
                store(gradc_share_row(e), column_of(e), sums[e]);
    }
};

/* A reduction along the rows. Each run is merged in floats, and the runs in T. */
template <class T> struct gradc_row_totals {
    T totals[2];

    template <int COUNT, class Merge> GRADC_METHOD void add(const float (&share)[COUNT], Merge merge)
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            float run = merge(share[2 * half], share[2 * half + 1]);
#pragma unroll
            for (int e = 4 + 2 * half; e < COUNT; e += 4)
                run = merge(run, merge(share[e], share[e + 1]));
            totals[half] = merge(totals[half], (T)run);
        }
    }

    template <class Merge, class Store> GRADC_METHOD void finish(int rows, Merge merge, Store store) const
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            T total = merge(totals[half], __shfl_xor_sync(GRADC_WHOLE_WARP, totals[half], 1));
            total = merge(total, __shfl_xor_sync(GRADC_WHOLE_WARP, total, 2));
            if (threadIdx.x % 4 == 0 && gradc_share_row(2 * half) < rows)
                store(gradc_share_row(2 * half), 0, (float)total);
        }
    }
};

#endif
