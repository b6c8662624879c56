/* What the files of lowering share. */
#ifndef PASSES_LOWER_LOWERING_H
#define PASSES_LOWER_LOWERING_H

#include "ir/plan/chain.h"
#include "passes/lower/lower.h"

/* The axis that a value would like innermost in memory; its others keep their order. */
typedef struct {
    int axis; /* -1 if it has no long axis */
    enum { LAYOUT_ANY, LAYOUT_PLAIN, LAYOUT_CHANNELS } strength;
    bool variable; /* it is an argument that holds one */
} Layout;

/* What lasts for a whole program. */
typedef struct {
    Arena *arena;
    Sizes *sizes;
    const LowerOptions *options;
    Plan *plan;
    Map layouts, expressions, buffers;
    int tickets, offloaded_buffers;
} Lowerer;

/* A destination, and the terms that are summed straight into it. */
typedef struct Sum Sum;

typedef enum {
    TERM_VALUE,   /* a kernel computes the node, or loads it */
    TERM_DIRECT,  /* the node is a product or a reduction, which writes the destination itself */
    TERM_SCATTER, /* the node is an EMBED that no strides describe */
    TERM_LOOP,    /* the node is a loop, and one of its results is made there */
} TermKind;

/* The part of a sum that a term writes: all of it, a run along one axis, or something else. */
typedef struct {
    enum { COVER_ALL, COVER_RUN, COVER_OTHER } kind;
    const Node *frame; /* the view whose axes `axis` counts, if any */
    int axis;
    Size start, end, length;
} Cover;

typedef struct Addend {
    TermKind kind;
    Node *node;
    int result; /* TERM_LOOP */
    Place place;
    Cover cover;
    int when; /* the id of the node at which it is computed */
    Size keep;
    bool exclusive;
    bool zeroes; /* TERM_LOOP: each turn zeroes what no earlier one has reached of a remote sum */
    Sum *sum;
} Addend;
typedef VEC(Addend *) Addends;

struct Sum {
    Node *node;
    Place place;
    Size keep;
    bool zeroed; /* it has yet to be filled with zeros, as no terms cover it */
    Addends terms;
};

/* A copy made for a product, which the next few steps may use too. */
typedef struct {
    const Node *node;
    Place place;
    int step;
} Temporary;

/* A value's stay on the tier. Each event comes just before the node with that id. */
typedef struct {
    const Node *node;
    int sent, freed, fetched, needed;
    Transfer *transfer; /* the latest */
} Offload;
typedef VEC(Offload) Offloads;

/* A fetch that has yet to get its place among the steps. */
typedef struct {
    Transfer *transfer;
    const Node *node;
    int step;            /* how many steps its block had when it was last asked for */
    const Kernel *after; /* that prepares its destination; or NULL */
} Fetch;

/* A variable's new value, which is copied in after the node with id `when`. */
typedef struct {
    const Node *node;
    Place from, to;
    int when;
    const Node *target; /* the view of the variable that it replaces; NULL for all of it */
} Overwrite;

/* What lasts for one graph. Arrays are by node id. */
typedef struct Lowering {
    Lowerer *p;
    struct Lowering *outer;
    const Graph *graph;
    Block *block;
    const Layout *layouts;
    int *uses;
    bool *absorbed;  /* it is part of a sum, and has no storage of its own */
    bool *in_memory; /* it must be stored, as something reads it through strides */
    Place **places;
    Addends *due;         /* the terms to compute there, last first, as a sum is found before those that it reads */
    Addend ***loop_terms; /* for a loop, the term of each result */
    VEC(Temporary) temporaries;
    VEC(Transfer *) prefetches, sends; /* of double buffers, and of outputs */
    VEC(Fetch) fetches;
    Offloads offloads;
    VEC(Overwrite) overwrites;
} Lowering;

/* layout.c */
void choose_layouts(Lowerer *p, const Graph *graph);
const Layout *layouts_of(const Lowerer *p, const Graph *graph);

/* places.c */
Buffer *new_buffer(Lowering *l, Block *home, const Node *node, int64_t bytes);
Place dense_place(Sizes *sizes, Buffer *buffer, Shape shape, int inner);
Place ordered_place(Sizes *sizes, Buffer *buffer, Shape shape, const int *order);
Place new_place(Lowering *l, const Node *node, int inner);
Place new_plain_place(Lowering *l, const Node *node, int inner); /* with no encoding, whatever the value */
Place place_like(Lowering *l, const Node *node, const Place *other);
Place outside_place(Lowerer *p, BufferKind kind, int index, const Node *node);
Size place_address(const Place *place, const Size *positions, int rank);
bool place_through(const Place *place, const Size *map, int length, int rank, Place *mapped);
bool find_place(const Lowering *l, const Node *node, Place *place);
int unit_stride_axis(const Place *place, Shape shape); /* or -1 */
void make_room_for_copies(Lowering *l);                /* of scattered stacks */

/* storage.c */
void find_memory_operands(Lowering *l);
bool needs_copy(const Lowering *l, const Node *reshape);
bool *choose_stored(const Lowering *l);

/* sums.c */
void add_sum(Lowering *l, Node *value, Place place, Size keep);
void add_turn_sum(Lowering *l, const Result *result, const Addend *term);
void add_chain_end(Lowering *l, const Result *result, const Addend *term); /* the same in a chain */
void add_own_sums(Lowering *l);
bool embed_place(const Node *embed, const Place *place, Place *part);
bool is_read_in_turns(const Graph *body, const Result *result);

/* kernels.c */
Expr *make_expr(Lowerer *p, const Expr *like);
Expr *load_expr(Lowerer *p, Kernel *kernel, Buffer *buffer, Size address, bool settled);
void add_value_kernel(Lowering *l, const Node *node, const Place *place, Size keep, bool exclusive);
void add_term_kernel(Lowering *l, const Addend *term);
void add_zero_kernel(Lowering *l, const Sum *sum);
void add_join_kernel(Lowering *l, const Node *node, const Place *from, const Place *to, Size due);
void add_copy_kernel(Lowering *l, const Node *node, const Place *from, const Place *to);
void add_patch_kernel(Lowering *l, const Node *node, const Node *target);

/* carries.c */

/* If a turn only scatters a little into the value, returns those EMBEDs, which then add to it in place. */
Nodes prepare_carry(Lowering *l, const Result *result, const Addend *term);
/* All that is new is first made apart, so that nothing sees another value's new elements. Arrays are by result. */
void carry_values(Lowering *l, Addend **terms, const Nodes *scatters);

/* in_place.c */
void add_replacement(Lowering *l, const Result *result); /* a RESULT_VARIABLE, after its RESULT_TARGET if it has one */
void schedule_replacements(Lowering *l, const bool *stored);
void replace_variables(Lowering *l, int after);

/* partials.c */
typedef struct {
    Node *node;
    VEC(Place) levels; /* the destination, and then each partial sum; turns add to the last */
    int64_t turns;     /* after which the last joins the one before it */
} Partials;
bool needs_partials(const Graph *body, const Result *result);
Partials open_partials(Lowering *l, const Graph *body, const Result *result, const Addend *term);
void join_partials_in_turn(Lowering *l, const Partials *partials);
void join_partials(Lowering *l, const Partials *partials);

/* dense_copies.c */
void make_dense_copies(Lowering *inner, const Node *loop);

/* residence.c */
Residence choose_residence(const Lowering *l, const Node *loop);

/* calls.c */
Place operand_place(Lowering *l, const Node *node, int inner);
void add_call(Lowering *l, const Addend *term);

/* transfers.c */

/* Part of a buffer as rows that one transfer can move, and its strides once those lie side by side. */
typedef struct {
    Size width, rows, pitch;
    Size stride[MAX_RANK];
    Size skew; /* the elements at the start of each row that come before the part's own */
} Rows;
enum { SHORTEST_ROW = 128 }; /* in bytes, that is worth a copy of its own */
bool find_rows(const Place *place, Shape shape, int64_t shortest, Rows *rows);
int64_t rows_bytes(const Rows *rows, const Buffer *remote);
Buffer *buffer_for_part(Lowering *l, Block *home, const Node *node, const Buffer *remote, int64_t bytes);
Transfer *rows_transfer(Lowerer *p, Buffer *to, Size offset, const Place *remote, const Rows *rows);

Transfer *new_transfer(Lowerer *p, TransferEnd to, TransferEnd from, Size width, Size rows);
Transfer *whole_transfer(Lowerer *p, Buffer *to, Buffer *from, Shape shape);
void add_transfer_step(Lowering *l, StepKind kind, const Node *node, Transfer *transfer);
Buffer *offloaded_buffer(Lowerer *p, const Buffer *like);
bool stages_ports(const Lowerer *p);
Place stage_input(Lowering *l, const Node *node, Place callers);
Place stage_output(Lowering *l, const Node *node, Place callers);
void deliver_outputs(Lowering *l);
void offload_sum(Lowering *l, Sum *sum);        /* if the options, its terms and its uses allow */
void zero_remotely(Lowering *l, Addend *first); /* the term's sum */

/* fetches.c */
bool lies_remote(const Lowering *l, const Node *node);
bool find_local_place(Lowering *l, const Node *node, Place *place); /* as find_place, but it fetches what is remote */
bool fetch_box(Lowering *l, const Node *view, Place *operand);      /* false unless the VIEW's operand is remote */
void schedule_fetches(Lowering *l);

/* double_buffers.c */
bool reads_double_buffered(const Node *node, const Place *place);
bool writes_double_buffered(const Node *loop, const Result *result, const Place *place);
bool sweeps_its_sum(Lowering *l, const Addend *term);
void fetch_slices(Lowering *l, const Node *loop);
Place double_buffer_for_sending(Lowering *l, const Node *node, const Place *remote, Size keep, bool zeroes);
void end_turn_transfers(Lowering *l);

/* offloads.c */
Offloads choose_offloads(const Lowering *l);
void make_offloads(Lowering *l, int before);

/* fuse.c, epilogues.c, split.c and liveness.c work on a block's finished steps. */
void fuse_kernels(Lowerer *p, Block *block);
void clear_way_for_epilogues(Arena *arena, Block *block);
Size epilogue_stride(const Block *block, const Step *call, const Step *step); /* as in Kernel, or NULL */
void settle_epilogues(Block *block);
void shape_kernels(Lowering *l);
void elide_carry_copies(Arena *arena, Block *block);
void find_live_ranges(Arena *arena, Block *block);

#endif
