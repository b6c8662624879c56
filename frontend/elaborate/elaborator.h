/* Elaboration runs a model's text once, from the top. What is known at compile time is computed there and then, and
 * each operation on a tensor leaves a node behind. The first error ends it, by a jump to load_model: all that it
 * allocates is in the arena. Below, each group of functions is headed by the file that holds it. */
#ifndef FRONTEND_ELABORATE_ELABORATOR_H
#define FRONTEND_ELABORATE_ELABORATOR_H

#include <inttypes.h>
#include <setjmp.h>

#include "frontend/bounds.h"
#include "frontend/elaborate/scope.h"
#include "frontend/frontend.h"
#include "frontend/syntax/parse.h"
#include "ir/control.h"

typedef struct {
    Name name;
    const Syntax *value;
    bool used;
} Define;

/* What the two elaborations of a model share. */
typedef struct {
    Reader reader;
    const FrontendOptions *options;
    jmp_buf escape;
    size_t bytes_before; /* of the arena */
    Type precision;
    Scope *library;
    const SyntaxList *program;
    Map parsed; /* a file's statements, or a CHeader, by its real path */
    VEC(const SourceFile *) files;
    Map listed; /* those files, by their real paths */
    VEC(const Callee *) callees;
    Map callees_known;
    VEC(Define) defines;
    Strings settings;   /* the names that -D can set */
    bool *glob_matched; /* for each --freeze */
    Sizes *sizes;
    Size position;
} Loader;

/* A binding that a stretch of the model changed. */
typedef struct {
    Scope *home; /* NULL for a state */
    Binding *binding;
    Value before, after;
    const Origin *origin_before, *origin_after;
    int entry_before;
} Change;

/* Notes the changes to bindings older than itself, so that they can be found and undone. */
typedef struct Journal {
    struct Journal *outer;
    int level;
    VEC(Change) changes;
} Journal;

/* A loop around the present place, or one axis of a `recur`. */
typedef struct Repetition {
    const struct Repetition *outer;
    Size index, count;
} Repetition;

/* An initial value that is being built. */
typedef struct {
    Graph *graph;
    const Origin *origin;
    Shape shape;
    struct Copier *copier; /* of the constants that it takes from the model's graph */
} Initial;

/* The call whose `grad fn` is being elaborated. Where that repeats the call, it gets this result. */
typedef struct {
    const Scope *arguments;
    Value result;
} RuledCall;

/* What a construct changes for the code within it, and restores afterwards. */
typedef struct {
    bool training;
    int order;             /* how many derivatives may be taken of this code, and so how deep `grad fn`s count */
    bool rehearsing;       /* only types matter, as the nodes will be thrown away */
    const Origin *caller;  /* the user's call whose body this is */
    const char *layer;     /* see Origin */
    const char *built_in;  /* within the library, what the user called */
    const Routine *ruled;  /* within a user's function that has a `grad fn` */
    const RuledCall *rule; /* within a `grad fn` */
    const char *stateless; /* if no state may change here, why: "inside 'recur'" */
    Initial *initial;
    const Repetition *repetition;
    int calls, loops, recurs; /* how many are under way */
} Context;

/* An `optimizer` declaration. Its rules are made once the model's parameters are known. */
typedef struct {
    Optimizer optimizer;
    Value module, loss, over;
    struct Argument *arguments; /* the module's, with room for the parameter first */
    int count;
    double average;
} Declared;

/* The order that each mode of differentiation takes. Forward mode differentiates a rule, to transpose it. */
enum { REVERSE_ORDER = 1, FORWARD_ORDER = 2 };

typedef struct Elaborator {
    Loader *loader;
    Arena *arena;
    Builder b; /* b.origin is the present place, which is never in the library */
    Context context;
    Journal *journal;

    Model *model; /* the declarations so far */
    Trace trace;
    VEC(Stored *) variables;
    VEC(Declared) optimizers;
    bool updating; /* it elaborates an optimizer's rule, to which all of the model's tensors are foreign */
    SizeList run_time_dims;
    Map imports, outputs, required;
    Map ended;                      /* names that ended with a loop, and their origins, for a hint */
    Map unusable;                   /* the CName of what a header has but a model cannot, likewise */
    const struct Elaborator *first; /* in the second elaboration, the first */
    bool read_training;             /* in the user's own code */
    bool read_training_at_top;
    int sites;

    int nesting, steps, operations;
    int64_t variable_bytes;
    const Node *newest;
} Elaborator;

typedef struct Argument {
    Name name; /* NULL if it is given by position */
    Value value;
    const Syntax *syntax; /* if it has any */
} Argument;

typedef struct {
    const Argument *items;
    int count;
} CallArguments;

/* elaborator.c: places, errors and limits. */
Elaborator *new_elaborator(Loader *loader);
bool in_library(const Syntax *syntax);
const Origin *locate(Elaborator *e, const Syntax *syntax);
void locate_call(Elaborator *e, Span span, const char *callee);
Name name_of(Elaborator *e, const char *text);
_Noreturn void fail(Elaborator *e, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void fail_noting(Elaborator *e, const Origin *other, const char *note, const char *format, ...)
    PRINTF_LIKE(4, 5);
_Noreturn void fail_expecting(Elaborator *e, const char *what, const char *expected, Value got);
_Noreturn void give_up(Elaborator *e); /* after an error has been reported */
void spend_steps(Elaborator *e, int64_t count);
void spend_operations(Elaborator *e, int count);
void descend(Elaborator *e); /* guards a level of recursion, which `ascend` ends */
void ascend(Elaborator *e);
void deepen_calls(Elaborator *e);

#define TEXT(value) value_text(e->arena, value)
#define NODE_TEXT(node) node_text(e->arena, node)
#define SIZE_TEXT(size) size_text(e->arena, size)
#define PLURAL(count, one, many) (count), (count) == 1 ? (one) : (many) /* for "%d %s" */

/* convert.c: between values and what the IR takes. `what` names the value in a message: "the axis". */
#define ELEMENT_TYPES "float, f32, f64, i32, i64, u8 and bool"
Value new_list(Elaborator *e, int64_t count);
Value size_value(Elaborator *e, Size size);
Value shape_value(Elaborator *e, Shape shape);
Value tensor_value(Elaborator *e, Node *node);
Value number_value(Elaborator *e, Node *node);
bool expect_bool(Elaborator *e, Value value, const char *what);
int64_t expect_integer(Elaborator *e, Value value, const char *what);
Size expect_size(Elaborator *e, Value value, const char *what);
Type expect_type(Elaborator *e, Value value);
List *expect_list(Elaborator *e, Value value, const char *what);
int expect_axis(Elaborator *e, Value value, const Node *of, int rank);
Shape expect_shape(Elaborator *e, Value value);
void check_rank(Elaborator *e, int rank);
void check_shape(Elaborator *e, Type type, Shape shape);
Type common_type(Elaborator *e, const Value *values, int count); /* as tensors */
Type floating_type(const Elaborator *e, Type type);
Scalar scalar_as(Elaborator *e, Value constant, Type type);
Node *node_as(Elaborator *e, Value value, Type type); /* the only way from a value to the builder */
Node *tensor_of(Elaborator *e, Value value);
void refuse_if_foreign(Elaborator *e, const Node *node);

/* requirements.c: what must hold of sizes. What cannot be proved or refuted now is left for each call to check. */
void require_not_negative(Elaborator *e, Size size, const char *format, ...) PRINTF_LIKE(3, 4);
#define REQUIRE_LE(e, a, b, ...) (size_surely_le(a, b) ? (void)0 : require_not_negative(e, size_sub(b, a), __VA_ARGS__))
bool sizes_match(Elaborator *e, Size a, Size b);
bool shapes_match(Elaborator *e, Shape a, Shape b);
bool broadcasts_to(Elaborator *e, Shape from, Shape to);
bool broadcast_size(Elaborator *e, Size *size, Size other);

/* arithmetic.c: elementwise operations, on constants, sizes and tensors alike. */
bool any_tensor(const Value *values, int count);
void broadcast_together(Elaborator *e, const Value *in, Node **nodes, int count); /* `in` is for the message */
Type operand_type(Elaborator *e, const Value *values, int count, bool floating);
Value apply_unary(Elaborator *e, Op op, Type type, Value x);
Value apply_binary(Elaborator *e, Op op, Type type, Value x, Value y);
Value apply_select(Elaborator *e, Value condition, Value x, Value y);

/* operators.c */
Value operate_unary(Elaborator *e, Operator op, Value x);
Value operate_binary(Elaborator *e, Operator op, Value x, Value y);

/* products.c */
Value multiply_matrices(Elaborator *e, Value a, Value b);

/* shapes.c */
Node *join_tensors(Elaborator *e, const List *parts, Value axis, bool on_new_axis);
Node *swap_last_axes(Elaborator *e, Node *x);

/* indexing.c */
Value evaluate_index(Elaborator *e, const Syntax *syntax, Scope *scope);

/* names.c */
Value look_up(Elaborator *e, const Syntax *name, const Scope *scope);
Value look_up_member(Elaborator *e, const Scope *layer, Name name);
Value library_value(Elaborator *e, const char *name); /* none if there is no such thing */
Binding *add_name(Elaborator *e, Scope *scope, Name name, Value value);
void bind_name(Elaborator *e, Scope *scope, Name name, Value value);
void declare_name(Elaborator *e, Scope *scope, Name name, Value value);
void name_node(const Elaborator *e, Value value, Name name); /* if it is a tensor that has none yet */
void end_names(Elaborator *e, const Scope *turn);

/* journal.c */
void assign(Elaborator *e, Scope *home, Binding *binding, Value value);
void journal_open(Elaborator *e, Journal *journal);
void journal_undo(Elaborator *e, Journal *journal); /* and closes it */
void assign_as_changed(Elaborator *e, const Change *change, Value value);

/* expressions.c */
Value evaluate(Elaborator *e, const Syntax *syntax, Scope *scope);
Value evaluate_reference(Elaborator *e, const Syntax *syntax, Scope *scope); /* leaves a variable as itself */
Value evaluate_all(Elaborator *e, SyntaxList items, Scope *scope);
Value present_value(Elaborator *e, Value value);

/* The statements of a block from one on, and what follows that block in its function. */
typedef struct Rest {
    SyntaxList block;
    int next;
    const struct Rest *outer;
} Rest;

/* statements.c. Each runs one block, returns whether that returned, and then sets `result`. */
bool execute(Elaborator *e, SyntaxList block, Scope *scope, Value *result);
bool execute_from(Elaborator *e, const Rest *place, Scope *scope, Value *result);

/* branches.c */
Node *expect_condition(Elaborator *e, Value value);
bool execute_branches(Elaborator *e, const Syntax *syntax, Value condition, const Rest *rest, Scope *scope,
                      Value *result);

/* states.c */
void set_state(Elaborator *e, const Syntax *syntax, Scope *scope);

/* calls.c. The present place is the call. */
Value evaluate_call(Elaborator *e, const Syntax *syntax, Value callee, Scope *scope);
Value call_value(Elaborator *e, Value callee, CallArguments arguments);
Value call_passed(Elaborator *e, Value callee, CallArguments arguments); /* the user's, from a primitive */
Scope routine_scope(const Routine *routine);

/* rules.c */
void declare_gradient(Elaborator *e, const Syntax *syntax, Scope *scope, Routine *rule);
bool repeats_ruled_call(const Elaborator *e, const Scope *arguments);
Value call_with_rule(Elaborator *e, const Scope *arguments);

/* captures.c. Within a function that has a `grad fn`: a value that is read from that scope. */
void check_captured(Elaborator *e, const Syntax *syntax, const Scope *home, Value value);

/* loops.c */
Value evaluate_for_list(Elaborator *e, const Syntax *loop, Scope *scope);
Value evaluate_for_range(Elaborator *e, const Syntax *syntax, Scope *scope);
Value run_turn(Elaborator *e, const Syntax *loop, Scope *turn); /* the list of what it yields */
Value loop_value(Value yields);
void deepen_loops(Elaborator *e);

/* carry.c: the values that pass from one turn of a loop to the next. */
bool settle_numbers(Elaborator *e, const Journal *rehearsal);
void check_carried(Elaborator *e, const Change *change);
bool fits_tensor(Elaborator *e, Value value, const Node *like);
Value carry_start(Elaborator *e, Value initial);
void carry_set(Elaborator *e, Value started, Value next);
Value carry_finish(Elaborator *e, Value started, Node *loop, int *result);

/* recur.c */
Value evaluate_recur(Elaborator *e, const Syntax *loop, Scope *scope);
Value read_grid(Elaborator *e, const Grid *grid, const List *entries);

/* declarations.c */
void declare(Elaborator *e, const Syntax *syntax, Scope *scope);
void add_output(Elaborator *e, Name name, Node *node);
Node *expect_loss(Elaborator *e, Value value);
void finish_trace(Elaborator *e, const Scope *top);

/* initial.c */
Graph *build_initial(Elaborator *e, const Syntax *declaration, Scope *scope, Type type, Shape shape);
Node *adopt_constant(Elaborator *e, Node *node);

/* layers.c */
void declare_layer(Elaborator *e, const Syntax *syntax, Scope *scope);
void mark_parts(Elaborator *e, Value root, bool *variables);
void name_parts(Elaborator *e, Value root, const char *name);

/* imports.c */
Scope *run_model_file(Elaborator *e);
void import_file(Elaborator *e, const Syntax *syntax, Scope *scope);

/* c/names.c */
struct CHeader;
void bind_header_names(Elaborator *e, const struct CHeader *header, Scope *scope);
void refuse_if_unusable(Elaborator *e, Name name);

/* c/apply.c */
Value apply_c_function(Elaborator *e, const struct CFunction *function, const Scope *arguments);

/* optimizer.c */
void declare_optimizer(Elaborator *e, const Syntax *syntax, Scope *scope);
void add_optimizer_losses(Elaborator *e);
void build_optimizers(Elaborator *e);

/* update.c */
const UpdateRule *build_rule(const Elaborator *model, Declared *declared, Type type, Shape shape);

/* library.c */
void load_library(Elaborator *e);

/* options.c */
void read_options(Elaborator *e);
const Syntax *setting_value(Elaborator *e, const Syntax *declaration);
void check_options_used(Elaborator *e);

/* agreement.c */
void check_agreement(Elaborator *first, const Elaborator *second);

#endif
