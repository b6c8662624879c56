/* A fused group: one loop nest over a graph of scalar expressions, with every view folded into an address. */
#ifndef IR_PLAN_KERNEL_H
#define IR_PLAN_KERNEL_H

#include "ir/graph.h"

typedef struct Buffer Buffer;

/* An elementwise op, CONST, INDEX, or LOAD. Equal expressions are one object. */
typedef struct Expr {
    Op op;
    Type type;
    struct Expr *in[MOST_OPERANDS];
    Attributes attr; /* `size` is a load's address, in elements */
    Buffer *buffer;
    bool settled; /* a load of elements that no step of the enclosing turn writes */
    const Origin *origin;
    Size symbol; /* stands for this value in addresses, if it is used there */
} Expr;
typedef VEC(Expr *) Exprs;

typedef struct {
    Expr *value;
    Buffer *buffer;
    Size address;
    Size keep; /* 1 adds to what is there, and 0 replaces it; or a symbol that says which at run time */
    const Reduction *reduction; /* over the serial loops; NULL for none */
    Size position;              /* FINISH_POSITION: what an element's position is called */
    bool exclusive;             /* no other exclusive store to the buffer touches its elements */
} Store;

/* A GPU may run a whole loop as one kernel that stays resident: see resident.h and chain.h. */
typedef enum { RESIDENT_NOT, RESIDENT_IN_GRID, RESIDENT_IN_BLOCK, RESIDENT_AS_CHAIN } Residence;

typedef struct {
    int rank;
    Size index[MAX_RANK + 1]; /* outermost first; each symbol's bound is the loop's count */
    Axes serial;              /* loops whose turns may write one element: reduced, scanned or scattered */
    bool alone;               /* it fuses with nothing */
    bool shared;              /* several CPU threads may run it */
    Residence residence;
    VEC(Store) stores; /* in each turn, every load comes before every store */
    Exprs leaves;      /* each load and INDEX */
    Exprs picks;       /* each expression whose symbol is in an address */
    int cost;
    Size epilogue_stride; /* if it may be an epilogue, the elements of the call's result that each outermost turn reads
                           */
    /* Loops are merged and split without rebuilding the expressions, by these replacements in turn. */
    VEC(Replacement) renamed;
} Kernel;

bool may_add(Size keep);                                /* false if it always replaces */
bool store_finishes(const Store *store, Finish finish); /* false if it does not reduce */

Size kernel_count(const Kernel *kernel, int loop);
Size kernel_size(const Kernel *kernel, Size size); /* in terms of the kernel's present loops */
double kernel_bound(const Kernel *kernel, Axes loops);
bool kernel_reduces(const Kernel *kernel);
bool kernel_splits(const Kernel *kernel); /* whether its reductions can be cut into parts */
bool kernel_writes(const Kernel *kernel, const Buffer *buffer);
bool mentions_pick(const Kernel *kernel, Size size); /* whether it depends on a value of an index tensor */

/* Adds the expression to the list unless it is there, and returns it. */
Expr *list_expr(Arena *arena, Exprs *list, Expr *expr);

/* Kept columns that one thread takes at a time, where the innermost loop is not serial. */
enum { COLUMN_CHUNK = 512 };

#endif
