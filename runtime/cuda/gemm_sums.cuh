/* A thread's share of a tile's results, and its arithmetic. A step's operands lie as [k][m] and [k][n]. */
#ifndef GRADC_CUDA_GEMM_SUMS_CUH
#define GRADC_CUDA_GEMM_SUMS_CUH

#include "runtime/cuda/kernel.cuh"

/* OWN rows or columns of a tile, in runs of up to 16 bytes. They start GAP runs apart. */
template <class T, int OWN, int GAP> struct gradc_tile_share {
    enum { RUN = OWN * sizeof(T) < 16 ? OWN : 16 / sizeof(T) };
    int first; /* in runs */

    __device__ __forceinline__ int at(int i) const
    {
        return (i / RUN * GAP + first) * RUN + i % RUN;
    }

    template <class Value> __device__ __forceinline__ void load(const Value *line, Value *values) const
    {
#pragma unroll
        for (int i = 0; i < OWN; i += RUN) {
            const gradc_vector<Value, RUN> vector = gradc_load_vector<RUN>(line + at(i));
#pragma unroll
            for (int j = 0; j < RUN; j++)
                values[i + j] = vector.lane[j];
        }
    }
};

template <class T, int ROWS, int ROW_GAP, int COLUMNS, int COLUMN_GAP> struct gradc_tile_sums {
    enum { OWN_M = ROWS, OWN_N = COLUMNS };
    typedef gradc_tile_share<T, COLUMNS, COLUMN_GAP> columns_share;
    gradc_tile_share<T, ROWS, ROW_GAP> rows;
    columns_share columns;
    T sums[ROWS][COLUMNS] = {};

    template <int K, int M, int N> __device__ __forceinline__ void multiply(const T (&a)[K][M], const T (&b)[K][N])
    {
#pragma unroll
        for (int k = 0; k < K; k++) {
            T x[ROWS], y[COLUMNS];
            rows.load(a[k], x);
            columns.load(b[k], y);
#pragma unroll
            for (int i = 0; i < ROWS; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] += x[i] * y[j];
        }
    }
};

/* Neighbouring threads share an address in each operand, which halves the cycles of a 16-byte load. */
template <class T, int M, int N, int ROWS, int COLUMNS>
struct gradc_scalar_sums : gradc_tile_sums<T, ROWS, M / ROWS, COLUMNS, N / COLUMNS> {
    __device__ __forceinline__ gradc_scalar_sums()
    {
        const int thread = threadIdx.x, across = N / COLUMNS;
        this->rows.first = thread / (2 * across) * 2 + thread % 2;
        this->columns.first = thread / 2 % across;
    }
};

/* A warp has 64 x 32 results, as 4 x 4 of the tensor cores' products of 16 x 8 x 8. Their rows, columns and k are
 * interleaved so that every load takes 16 bytes, with no conflict of banks. Without such cores it uses scalars. */
template <class T, int M, int N, int ROWS, int COLUMNS> struct gradc_tf32_sums : gradc_tile_sums<T, 8, 8, 8, 1> {
    static_assert(ROWS == 8 && COLUMNS == 8, "the tensor cores fix a thread's share");

    __device__ __forceinline__ gradc_tf32_sums()
    {
        const int warp = threadIdx.x / GRADC_WARP, lane = threadIdx.x % GRADC_WARP;
        this->rows.first = warp / (N / 32) * 16 + lane / 4;
        this->columns.first = warp % (N / 32) * 8 + lane % 4 * 2;
    }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    template <int COUNT, class Share>
    GRADC_DEVICE void load_rounded(Share share, const T *line, uint32_t (&bits)[COUNT])
    {
        T values[COUNT];
        share.load(line, values);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits[i]) : "f"(values[i]));
    }

    template <int K, int A, int B> __device__ __forceinline__ void multiply(const T (&a)[K][A], const T (&b)[K][B])
    {
        const int lane = threadIdx.x % GRADC_WARP;
        const gradc_tile_share<T, 4, 1> given = {this->columns.first / 8 * 8 + lane / 4};
#pragma unroll
        for (int k = 0; k < K; k += 8) {
            uint32_t x[2][8], y[2][4];
#pragma unroll
            for (int half = 0; half < 2; half++) {
                load_rounded(this->rows, a[k + lane % 4 * 2 + half], x[half]);
                load_rounded(given, b[k + lane % 4 * 2 + half], y[half]);
            }
#pragma unroll
            for (int i = 0; i < 8; i += 2) {
                T *upper = this->sums[i], *lower = this->sums[i + 1];
#pragma unroll
                for (int j = 0; j < 4; j++)
                    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, "
                                 "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                                 : "+f"(upper[j]), "+f"(upper[j + 4]), "+f"(lower[j]), "+f"(lower[j + 4])
                                 : "r"(x[0][i]), "r"(x[0][i + 1]), "r"(x[1][i]), "r"(x[1][i + 1]), "r"(y[0][j]),
                                   "r"(y[1][j]));
            }
        }
    }
#endif
};

#endif
