/* The shapes that kernels.c times. */
#ifndef BENCH_KERNELS_CASES_H
#define BENCH_KERNELS_CASES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    int64_t batch;
    struct {
        int64_t m, k, n;
        const char *layout; /* 't' for each of a and b that is transposed */
    } product;
    struct {
        int64_t inputs, outputs, height, width, kernel, stride, groups; /* padded to keep the size, at stride 1 */
    } conv;
    bool in_loop; /* the weight may be packed, and its gradient is added to */
} Case;

static const Case cases[] = {
    {"product square nn", 1, .product = {1024, 1024, 1024, "nn"}},
    {"product square nt", 1, .product = {1024, 1024, 1024, "nt"}},
    {"product square tn", 1, .product = {1024, 1024, 1024, "tn"}},
    {"product wide nn", 1, .product = {512, 768, 3072, "nn"}},
    {"product wide nt", 1, .product = {512, 3072, 768, "nt"}},
    {"product wide tn", 1, .product = {768, 512, 3072, "tn"}},
    {"product logits nt", 1, .product = {512, 768, 50257, "nt"}},
    {"product logits nn", 1, .product = {512, 50257, 768, "nn"}},
    {"product logits tn", 1, .product = {50257, 512, 768, "tn"}},
    {"product attention nt", 24, .product = {256, 64, 256, "nt"}},
    {"product attention nn", 24, .product = {256, 256, 64, "nn"}},
    {"product attention tn", 24, .product = {256, 256, 64, "tn"}},
    {"product scores tn", 1, .product = {128, 4096, 64, "tn"}},
    {"product small nt", 1, .product = {128, 784, 256, "nt"}},
    {"product small tn", 1, .product = {256, 128, 784, "tn"}},
    {"product ten nt", 1, .product = {128, 256, 10, "nt"}},
    {"product ten nn", 1, .product = {128, 10, 256, "nn"}},
    {"product ten tn", 1, .product = {10, 128, 256, "tn"}},
    {"product cell nt", 1, .product = {1024, 64, 320, "nt"}, .in_loop = true},
    {"product cell tn", 1, .product = {320, 2048, 64, "tn"}},
    {"product one row nn", 1, .product = {1, 1024, 2048, "nn"}},
    {"product one row nt", 1, .product = {1, 1024, 2048, "nt"}},
    {"product one row huge nn", 1, .product = {1, 4096, 8192, "nn"}},
    {"product two rows nn", 1, .product = {2, 768, 512, "nn"}},
    {"product two rows nt", 1, .product = {2, 512, 768, "nt"}},
    {"product eight rows nn", 1, .product = {8, 1024, 2048, "nn"}},
    {"product eight rows nt", 1, .product = {8, 1024, 2048, "nt"}},
    {"product shallow nt", 1, .product = {800, 6, 400, "nt"}},
    {"product shallow tn", 1, .product = {400, 800, 6, "tn"}},
    {"product long tn", 1, .product = {128, 200000, 64, "tn"}},
    {"product tiny nn", 4096, .product = {8, 8, 8, "nn"}},
    {"conv stem", 32, .conv = {3, 64, 224, 224, 7, 2, 1}},
    {"conv 3x3 64", 32, .conv = {64, 64, 56, 56, 3, 1, 1}},
    {"conv 3x3 128", 32, .conv = {128, 128, 28, 28, 3, 1, 1}},
    {"conv 3x3 256", 32, .conv = {256, 256, 14, 14, 3, 1, 1}},
    {"conv 3x3 512", 32, .conv = {512, 512, 7, 7, 3, 1, 1}},
    {"conv 3x3 19 to 64", 2, .conv = {19, 64, 224, 738, 3, 1, 1}},
    {"conv thin 3 to 16", 1, .conv = {3, 16, 1024, 1024, 3, 1, 1}},
    {"conv thin 16", 1, .conv = {16, 16, 1024, 1024, 3, 1, 1}},
    {"conv thin 48 to 16", 1, .conv = {48, 16, 1024, 1024, 3, 1, 1}},
    {"conv thin 32", 1, .conv = {32, 32, 512, 512, 3, 1, 1}},
    {"conv strided 64", 32, .conv = {64, 128, 56, 56, 3, 2, 1}},
    {"conv strided 256", 32, .conv = {256, 512, 14, 14, 3, 2, 1}},
    {"conv 1x1 strided", 32, .conv = {64, 128, 56, 56, 1, 2, 1}},
    {"conv loop 64", 2, .conv = {64, 64, 56, 56, 3, 1, 1}, .in_loop = true},
    {"conv loop 128", 2, .conv = {128, 128, 28, 28, 3, 1, 1}, .in_loop = true},
    {"conv loop 256", 2, .conv = {256, 256, 14, 14, 3, 1, 1}, .in_loop = true},
    {"conv loop 512", 2, .conv = {512, 512, 7, 7, 3, 1, 1}, .in_loop = true},
    {"conv loop strided", 2, .conv = {256, 512, 14, 14, 3, 2, 1}, .in_loop = true},
    {"conv depthwise 3x3", 16, .conv = {144, 144, 56, 56, 3, 1, 144}},
    {"conv depthwise 7x7", 16, .conv = {384, 384, 14, 14, 7, 1, 384}},
    {"conv grouped", 16, .conv = {256, 256, 28, 28, 3, 1, 32}},
    {"conv groups of 3", 8, .conv = {96, 96, 28, 28, 3, 1, 32}},
    {"conv groups of 4", 8, .conv = {128, 128, 28, 28, 3, 1, 32}},
    {"conv groups of 16", 8, .conv = {512, 512, 14, 14, 3, 1, 32}},
    {"conv groups of 32", 8, .conv = {1024, 1024, 7, 7, 3, 1, 32}},
    {"conv groups of 1 to 2", 8, .conv = {64, 128, 28, 28, 3, 1, 64}},
    {"conv to 3", 4, .conv = {64, 3, 64, 64, 3, 1, 1}},
    {"conv to 8", 4, .conv = {64, 8, 64, 64, 3, 1, 1}},
    {"conv 5x5 small", 64, .conv = {6, 16, 14, 14, 5, 1, 1}},
};

#endif
