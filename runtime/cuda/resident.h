/* The sizes of a kernel that runs a whole loop. The compiler reads this too. */
#ifndef GRADC_CUDA_RESIDENT_H
#define GRADC_CUDA_RESIDENT_H

enum {
    GRADC_RESIDENT_BLOCK = 256,    /* threads */
    GRADC_RESIDENT_BLOCKS = 2,     /* to a multiprocessor */
    GRADC_STAGED_BYTES = 10 << 10, /* for a product's tiles of a and b, each of whose lines has 16 bytes of padding */
    GRADC_OWN_BYTES = 34 << 10     /* what those and the merges leave of the 48 KiB that any GPU gives a block */
};

#endif
