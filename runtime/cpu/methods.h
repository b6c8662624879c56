/* The ways to do a product or a convolution on a CPU. The compiler chooses one for each call. */
#ifndef GRADC_METHODS_H
#define GRADC_METHODS_H

#include "runtime/encodings.h"

/* Some of the tensors of a product. */
enum { GRADC_A = 1, GRADC_B = 2, GRADC_C = 4 };

/* How b reaches the kernel. */
typedef enum {
    GRADC_B_BLOCKS,   /* packed a block at a time */
    GRADC_B_PACKED,   /* packed beforehand */
    GRADC_B_IN_PLACE, /* read where it lies, along n */
    GRADC_B_DOTS,     /* read where it lies, along k */
    GRADC_B_SMALL     /* whole, for a batch of matrices with no side over GRADC_SMALL_SIDE */
} gradc_b_form;

typedef struct {
    int threads;
    bool swap;                /* a and b change places, as do m and n. All that follows is said of the result. */
    gradc_b_form form;        /* of b */
    int rows, columns, depth; /* of a unit, and of one block of its sum. Columns fill whole cache lines. */
    int strip;                /* the rows of a that are copied at a time, or 0 to read a where it lies */
    int parts;                /* k is cut into so many, which are summed apart and then in order */
    int run; /* if not 0, so many blocks are summed in a buffer: for accuracy, or to scatter them to c once */
    gradc_encoding a, b; /* an encoded a is copied in strips, and an encoded b is never in place */
    bool pairs; /* both are copied, and hold only bf16 values, which the processor can multiply two at a time */
} gradc_product_method;

/* Scratch holds `parts` tables, with some rows of channels for each tap: the weight, or the parts of its gradient. */
typedef struct {
    int threads, parts;
} gradc_lines_method;

typedef struct {
    int threads;
    int rows, columns, depth; /* of a block; columns fill whole cache lines */
    int slab;                 /* tiles, in whole blocks */
    int shared;               /* of GRADC_A, GRADC_B and, for the weight if both of those are, GRADC_C */
    bool packed;  /* the weight is made beforehand: its spectra if b is shared, or else just its taps in panels */
    bool guarded; /* see GRADC_FAINT */
    /* If not 0, so many threads each work alone, and `threads` is 1. They take whole groups; or with `parts`, each a
     * part of the tiles, and a shared gradient of its own. */
    int apart;
    bool parts;
    int64_t apart_bytes; /* the scratch of each */
} gradc_winograd_method;

typedef enum {
    GRADC_CONV_PATCHES,   /* a product with the image's patches, gathered a strip at a time */
    GRADC_CONV_POINTWISE, /* one tap: a plain product */
    GRADC_CONV_DEPTHWISE, /* one channel a group */
    GRADC_CONV_NARROW,    /* few channels from each group */
    GRADC_CONV_WINOGRAD   /* 3 x 3, with stride 1 */
} gradc_conv_algorithm;

typedef struct {
    gradc_conv_algorithm algorithm;
    union {
        gradc_product_method product;
        gradc_lines_method lines;
        gradc_winograd_method winograd;
    };
} gradc_conv_method;

#endif
