/* The sizes of a kernel that runs a chain of products. The compiler reads this too. */
#ifndef GRADC_CUDA_CHAIN_H
#define GRADC_CUDA_CHAIN_H

enum {
    GRADC_CHAIN_ROWS = 64,   /* of a block: each warp has the 16 of a tensor core's product */
    GRADC_CHAIN_BLOCK = 128, /* threads */
    GRADC_CHAIN_DEPTH = 128  /* the longest sum of a first product, and the widest result of the last ones */
};

#endif
