/* Builds the syntax tree, and checks what is clearer to say here than in the grammar. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/bounds.h"
#include "frontend/syntax/parsing.h"

enum { LONGEST_CALLEE = 80 };

Span span_join(Span first, Span last)
{
    first.length = last.offset + last.length - first.offset;
    return first;
}

static const char *text_at(Span span)
{
    return span.file->text + span.offset;
}

Syntax *new_syntax(Parser *p, Syntax fields)
{
    return arena_copy(p->arena, &fields, sizeof fields);
}

SyntaxList append(Parser *p, SyntaxList list, Syntax *item)
{
    VEC_PUSH(p->arena, list, item);
    return list;
}

/* Gives strtod the digits and an exponent, as the locale decides what it takes for a decimal point. */
static double read_float(Parser *p, const char *number)
{
    size_t whole = strcspn(number, ".eE"), mantissa = strcspn(number, "eE");
    const char *fraction = number + whole + (whole < mantissa);
    int places = (int)(number + mantissa - fraction);
    double exponent = (number[mantissa] ? strtod(number + mantissa + 1, NULL) : 0) - places;
    exponent = fmax(fmin(exponent, 1e9), -1e9);
    return strtod(arena_printf(p->arena, "%.*s%.*se%.0f", (int)whole, number, places, fraction, exponent), NULL);
}

Syntax *new_number(Parser *p, Span span)
{
    char *number = NEW_ARRAY(p->arena, char, span.length + 1);
    for (int from = 0, to = 0; from < span.length; from++)
        if (text_at(span)[from] != '_')
            number[to++] = text_at(span)[from];

    if (strpbrk(number, ".eE")) {
        double real = read_float(p, number);
        if (isinf(real))
            parse_error(p, span, "this number is too large for f64; infinity is written 'inf'");
        return new_syntax(p, (Syntax){.kind = SYNTAX_FLOAT, .span = span, .real = real});
    }
    errno = 0;
    int64_t integer = strtoll(number, NULL, 10);
    if (errno)
        parse_error(p, span, "this integer does not fit in 64 bits");
    return new_syntax(p, (Syntax){.kind = SYNTAX_INTEGER, .span = span, .integer = integer});
}

Syntax *new_string(Parser *p, Span span)
{
    if (span.length - 2 > MOST_STRING_BYTES)
        parse_error(p, span, "this string is longer than the limit of %d bytes", MOST_STRING_BYTES);
    const char *string = intern(p->reader, text_at(span) + 1, (size_t)span.length - 2);
    return new_syntax(p, (Syntax){.kind = SYNTAX_STRING, .span = span, .string = string});
}

Syntax *new_name(Parser *p, Span span)
{
    Name name = intern(p->reader, text_at(span), (size_t)span.length);
    return new_syntax(p, (Syntax){.kind = SYNTAX_NAME, .span = span, .name = name});
}

static bool compares(Operator op)
{
    return op >= OPERATOR_EQ && op <= OPERATOR_GE;
}

Syntax *new_operation(Parser *p, Span span, Operator op, Syntax *left, Syntax *right)
{
    if (compares(op) && left->kind == SYNTAX_BINARY && compares(left->op) && !left->parenthesized)
        parse_error(p, span, "comparisons do not chain; write 'a < b and b < c'");
    SyntaxKind kind = left ? SYNTAX_BINARY : SYNTAX_UNARY;
    return new_syntax(p, (Syntax){.kind = kind, .span = span, .op = op, .subject = left, .value = right});
}

Syntax *new_call(Parser *p, Span span, Syntax *callee, SyntaxList arguments)
{
    for (int i = 1; i < arguments.count; i++)
        if (arguments.items[i - 1]->kind == SYNTAX_NAMED && arguments.items[i]->kind != SYNTAX_NAMED)
            parse_error(p, arguments.items[i]->span, "this argument needs a name, as it follows a named one");
    bool brief = span.length <= LONGEST_CALLEE && !memchr(text_at(span), '\n', (size_t)span.length);
    const char *written = brief ? intern(p->reader, text_at(span), (size_t)span.length) : callee->name;
    Syntax call = {.kind = SYNTAX_CALL, .span = span, .subject = callee, .items = arguments};
    call.string = written ? written : "call";
    return new_syntax(p, call);
}

Syntax *new_slice(Parser *p, Span span, Syntax *start, Syntax *stop, Syntax *step)
{
    SyntaxList parts = append(p, append(p, append(p, (SyntaxList){0}, start), stop), step);
    return new_syntax(p, (Syntax){.kind = SYNTAX_SLICE, .span = span, .items = parts});
}

Syntax *new_bind(Parser *p, Span span, SyntaxList names, Syntax *value)
{
    for (int i = 0; i < names.count; i++) {
        const Syntax *target = names.items[i];
        if (target->kind == SYNTAX_INDEX && value->kind != SYNTAX_RECUR)
            target = target->subject;
        if (target->kind == SYNTAX_INDEX && value->kind != SYNTAX_RECUR)
            parse_error(p, target->span, "'=' takes a name and one index: write y[i, j] for y[i][j]");
        else if (target->kind == SYNTAX_MEMBER)
            parse_error(p, target->span, "a member cannot be bound; to change a state, write ':='");
        else if (target->kind != SYNTAX_NAME)
            parse_error(p, target->span, "only a name can be bound");
    }
    if (value->kind == SYNTAX_RECUR)
        value->names = names;
    return new_syntax(p, (Syntax){.kind = SYNTAX_BIND, .span = span, .names = names, .value = value});
}

SyntaxList without_yield(Parser *p, SyntaxList statements)
{
    for (int i = 0; i < statements.count; i++)
        if (statements.items[i]->kind == SYNTAX_YIELD)
            parse_error(p, statements.items[i]->span, "'yield' can only be the last statement of a loop");
    return statements;
}

Syntax *new_loop(Parser *p, Syntax fields)
{
    if (fields.body.count && VEC_LAST(fields.body)->kind == SYNTAX_YIELD)
        fields.value = fields.body.items[--fields.body.count]->value;
    without_yield(p, fields.body);
    return new_syntax(p, fields);
}

Syntax *new_declaration(Parser *p, SyntaxKind kind, Span name, Syntax fields)
{
    Syntax *named = new_name(p, name);
    if (kind == SYNTAX_OUTPUT && fields.value->kind == SYNTAX_RECUR)
        fields.value->names = append(p, (SyntaxList){0}, named);
    fields.kind = kind;
    fields.span = name;
    fields.name = named->name;
    return new_syntax(p, fields);
}

Syntax *new_bounded_dim(Parser *p, Syntax *first, Syntax *rest)
{
    bool between = rest->kind == SYNTAX_BINARY && rest->op == OPERATOR_LE && !rest->parenthesized;
    const Syntax *name = between ? rest->subject : first;
    if (name->kind != SYNTAX_NAME)
        parse_error(p, name->span, "a run-time size is declared as 'dim T <= 100' or 'dim 3 <= T <= 100'");
    Syntax fields = {.marked = true, .subject = between ? first : NULL, .value = between ? rest->value : rest};
    return new_declaration(p, SYNTAX_DIM, name->span, fields);
}

Syntax *one_value(Parser *p, Span span, SyntaxList items)
{
    return items.count == 1 ? items.items[0]
                            : new_syntax(p, (Syntax){.kind = SYNTAX_LIST, .span = span, .items = items});
}

void check_distinct(Parser *p, SyntaxList items)
{
    Map seen = {0};
    for (int i = 0; i < items.count && items.count > 1; i++) {
        Syntax *item = items.items[i];
        if (item->kind != SYNTAX_NAMED)
            continue;
        void **slot = map_slot(p->arena, &seen, &item->name, sizeof item->name);
        if (*slot)
            parse_error(p, item->span, "'%s' is given twice", item->name);
        *slot = item;
    }
}

void check_effect(Parser *p, const Syntax *statement, Span span)
{
    if (statement->kind == SYNTAX_CALL)
        return;
    bool sign = *text_at(span) == '-';
    parse_error(p, span, "this value is not used; %s",
                sign ? "to go on from the line before, end that line with the operator"
                     : "bind it to a name, or write 'return' or 'yield' before it");
}
