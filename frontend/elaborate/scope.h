/* Names and their values. Only files and layers outlive the statement that made them, so other scopes live on the
 * stack. A function sees a file as it was when the function was declared; so that this costs nothing to arrange, a
 * file keeps the values that its names had, and each function its horizon in that history. */
#ifndef FRONTEND_ELABORATE_SCOPE_H
#define FRONTEND_ELABORATE_SCOPE_H

#include "frontend/elaborate/value.h"

typedef struct {
    int since;
    Value value;
} Version;

typedef struct {
    Name name;
    Value value;
    const Origin *origin; /* where it got that value */
    bool declared;        /* so it cannot be bound again */
    int level;            /* how many journals were open when it was made */
    int entry;            /* its place in the journal that last noted it */
    int since;            /* its scope's epoch when it got the value */
    VEC(Version) * earlier;
} Binding;

typedef enum {
    SCOPE_LIBRARY,
    SCOPE_TOP,
    SCOPE_IMPORT,
    SCOPE_MODULE,
    SCOPE_FUNCTION,
    SCOPE_FOR,    /* one turn; what it binds again outside, it changes there */
    SCOPE_BRANCH, /* of an `if` on a tensor; likewise */
    SCOPE_LOCAL,
} ScopeKind;

enum { FEW_BINDINGS = 8 };

struct Scope {
    ScopeKind kind;
    Scope *outer;
    int horizon; /* it sees what `outer` held before this epoch; 0 for all that it holds now */
    int epoch;
    const Routine *routine; /* of a call or a layer */
    const char *name;       /* a layer's full name, once it is a part of the model */
    bool frozen;
    bool ruled; /* a layer made within a function that has a `grad fn`, and so from what that may use */

    int count;
    Binding few[FEW_BINDINGS];
    VEC(Binding *) more;
    Map by_name; /* of `more` */
};

/* A parameter or state. */
struct Stored {
    int index; /* among the model's variables */
    Node *argument;
    Binding current;
};

Binding *scope_binding(const Scope *scope, int position);
Binding *scope_own(const Scope *scope, Name name); /* or NULL */
Binding *scope_add(Arena *arena, Scope *scope, Binding binding);
void scope_change(Arena *arena, const Scope *scope, Binding *binding, Value value);

/* The horizon for a function or module that is declared now. */
int scope_capture(Scope *scope);

/* The value that a name has here, or NULL. `home` gets the scope that binds it. */
const Value *scope_find(const Scope *scope, Name name, const Scope **home);

#endif
