/* What a plan's steps and transfers move, and how the transfers' time overlaps with that of the steps. */
#ifndef PASSES_TARGET_TRAFFIC_H
#define PASSES_TARGET_TRAFFIC_H

#include "passes/target/cost.h"

double transfer_seconds(const Tier *tier, const Transfer *transfer, const Turn *turn);

/* One turn of a block, given the time of each step that is no transfer. */
typedef double WorkSeconds(const Block *block, const Step *step, const Turn *turn);
double overlapped_seconds(const Block *block, const Turn *turn, WorkSeconds *work);

/* The bytes that one run of the block copies into its memory, or else out of it. Staging counts. */
double transferred_bytes(const Block *block, bool inward);

/* What a kernel loads and stores, if it fetches no element twice. */
double kernel_bytes(const Kernel *kernel, const Turn *turn);

double step_traffic(const Step *step, const Turn *turn); /* the same, for a product or a resident loop too */

/* Of one run of the block: the same for all its steps; and how many it starts. */
double traffic_bytes(const Block *block);
double count_launches(const Block *block);

#endif
