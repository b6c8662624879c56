/* All that the passes know of what a build runs on. It is nominal, so that no plan depends on where gradc ran. */
#ifndef PASSES_TARGET_MACHINE_H
#define PASSES_TARGET_MACHINE_H

#include "ir/plan/plan.h"
#include "ir/plan/target.h"
#include "passes/target/methods.h"

/* A working set of at most `bytes` is read and written at this rate. */
typedef struct {
    double bytes, bytes_per_second;
    bool shared; /* or else each core has one */
} Cache;

/* Memory that kernels cannot reach, and that values are copied to and from: a GPU's host, or a CPU's disk. */
typedef struct {
    double bytes_per_second;
    double transfer_seconds, row_seconds, await_seconds; /* what each costs, besides the bytes */
    int64_t control_bytes;                               /* that its runtime keeps among the model's tensors */
} Tier;

enum { MOST_CACHES = 3 };

/* Rates are of one core of a CPU, or of a whole GPU. */
struct Machine {
    double flops_per_second, wide_flops_per_second; /* in large products, of elements up to 4 bytes and over that */
    double ops_per_second;                          /* each on `op_bytes` */
    int op_bytes;
    double launch_seconds; /* for each step */

    Cache caches[MOST_CACHES]; /* the nearest first; any that it lacks is 0 */
    double bytes_per_second;   /* of the memory that holds the arena */
    Tier offload;

    bool device;          /* its memory is not the caller's, and kernels carry their own tables */
    bool threads;         /* a pool of them shares each step, or a loop's turns */
    bool packs;           /* products gain from a weight that is packed ahead */
    bool decodes;         /* they read encoded operands */
    int resident_blocks;  /* that run a loop as one kernel; 0 if it has none */
    double scratch_slack; /* the share by which a limit on scratch should exceed a power of two */

    double (*block_seconds)(const Block *block);
    double (*step_seconds)(const Block *block, const Step *step);
    /* Into how many parts a kernel's reduction should be cut. */
    double (*reduction_parts)(const Block *block, const Kernel *kernel);
    Method (*product_method)(const gradc_product *shape, MethodRequest request);
    Method (*resident_method)(const gradc_product *shape, MethodRequest request, Residence residence);
    /* If a product is faster with the next step as its epilogue, gives it a method for that. `kept`: it stores c too.
     */
    bool (*fuse_product)(const Block *block, Step *product, bool kept);
    Method (*conv_method)(const gradc_conv *shape, MethodRequest request);
    /* NULL if row-major will do. */
    void (*conv_weight_order)(const gradc_conv *shape, int order[5]);
    /* What the runtime keeps for itself at the start of the model's memory. */
    int64_t (*control_bytes)(int scalars, int threads);
};

extern const Machine cpu_machine, cuda_machine, cuda_tf32_machine;

const Machine *machine_of(const Target *target);

/* For each of so many cores, which go over `bytes` again and again between them. */
double working_set_rate(const Machine *machine, double bytes, double cores);

/* The planner bids for a byte in a CPU's seconds. This is the same bid in the machine's own. */
double byte_price(const Machine *machine, double cpu_seconds);

#endif
