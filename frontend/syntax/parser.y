/* The grammar. Tokens carry only their place, from which syntax.c reads names and numbers. */

%require "3.6"
%define api.pure full
%define api.prefix {gdl_}
%define api.token.prefix {TOKEN_}
%define api.location.type {Span}
%define api.value.type union
%define parse.error custom
%define parse.lac full
%locations
%param {Parser *p}
%expect 0

%code requires {
#include "frontend/syntax/parsing.h"
}

%code {
#include "frontend/bounds.h"

#define YYMAXDEPTH (8 * MOST_NESTING) /* a level of nesting takes a few entries */
#define YYLLOC_DEFAULT(span, parts, n) \
    ((span) = (n) ? span_join(YYRHSLOC(parts, 1), YYRHSLOC(parts, n)) : YYRHSLOC(parts, 0))

#define NODE(kind_, at, ...) new_syntax(p, (Syntax){.kind = SYNTAX_##kind_, .span = at, __VA_ARGS__})
#define LOOP(kind_, at, ...) new_loop(p, (Syntax){.kind = SYNTAX_##kind_, .span = at, __VA_ARGS__})
#define DECLARE(kind, name, ...) new_declaration(p, SYNTAX_##kind, name, (Syntax){__VA_ARGS__})
#define OPERATE(op, at, left, right) new_operation(p, at, OPERATOR_##op, left, right)
#define NAME_AT(at) intern(p->reader, p->file->text + at.offset, (size_t)at.length)
#define EMPTY ((SyntaxList){0})

static int gdl_lex(GDL_STYPE *value, Span *span, Parser *p);
static void gdl_error(const Span *span, Parser *p, const char *message);
}

%token END 0 "the end of the file"
%token START_FILE START_EXPRESSION
%token NEWLINE "the end of the line" NAME "a name" NUMBER "a number" STRING "a string"
%token FN "'fn'" RETURN "'return'" FOR "'for'" IN "'in'" RECUR "'recur'" FROM "'from'" YIELD "'yield'"
%token IF "'if'" ELSE "'else'" AND "'and'" OR "'or'" NOT "'not'" TRUE "'true'" FALSE "'false'" NONE "'none'"
%token DIM "'dim'" CONST "'const'" INPUT "'input'" OUTPUT "'output'" PARAM "'param'" STATE "'state'"
%token LAYER "'layer'" FROZEN "'frozen'" GRAD "'grad'" MODULE "'module'" OPTIMIZER "'optimizer'"
%token PRECISION "'precision'" IMPORT "'import'" WHILE "'while'"
%token ELLIPSIS "'...'" RANGE "'..'" POW "'**'" FLOOR_DIV "'//'" EQ "'=='" NE "'!='" LE "'<='" GE "'>='"
%token SET "':='" ADD_TO "'+='" SUB_FROM "'-='" MUL_BY "'*='" DIV_BY "'/='"

%type <Syntax *> statement conditional declaration value loop range expr optional postfix primary name
%type <Syntax *> parameter argument entry initial
%type <SyntaxList> statements lines block plain_block otherwise ranges exprs list shape
%type <SyntaxList> parameters some_parameters arguments some_arguments entries
%type <Operator> update
%type <bool> grad frozen

%left OR
%left AND
%precedence NOT
%left EQ NE '<' LE '>' GE
%left '+' '-'
%left '*' '/' FLOOR_DIV '%' '@'
%precedence NEGATION
%right POW

%%

start
    : START_FILE statements { p->result = without_yield(p, $2); }
    | START_EXPRESSION expr { p->result = append(p, EMPTY, $2); }
    ;

statements
    : lines
    | lines statement { $$ = append(p, $1, $2); }
    ;

lines
    : %empty              { $$ = EMPTY; }
    | lines end
    | lines statement end { $$ = append(p, $1, $2); }
    ;

end: NEWLINE | ';' ;

block: '{' statements '}' { $$ = $2; } ;
plain_block: block { $$ = without_yield(p, $1); } ;

statement
    : declaration
    | conditional
    | loop
    | expr              { check_effect(p, $1, @1); }
    | exprs '=' value   { $$ = new_bind(p, @1, $1, $3); }
    | expr update value { $$ = new_bind(p, @1, append(p, EMPTY, $1), new_operation(p, @2, $2, $1, $3)); }
    | expr SET value    { $$ = NODE(SET_STATE, @1, .subject = $1, .value = $3); }
    | RETURN value      { $$ = NODE(RETURN, @1, .value = $2); }
    | YIELD exprs       { $$ = NODE(YIELD, @1, .value = NODE(LIST, @2, .items = $2)); }
    ;

update
    : ADD_TO   { $$ = OPERATOR_ADD; }
    | SUB_FROM { $$ = OPERATOR_SUB; }
    | MUL_BY   { $$ = OPERATOR_MUL; }
    | DIV_BY   { $$ = OPERATOR_DIV; }
    ;

conditional: IF expr plain_block otherwise { $$ = NODE(IF, @2, .subject = $2, .body = $3, .items = $4); } ;

otherwise
    : %empty           { $$ = EMPTY; }
    | ELSE plain_block { $$ = $2; }
    | ELSE conditional { $$ = append(p, EMPTY, $2); }
    ;

value
    : exprs { $$ = one_value(p, @1, $1); }
    | loop
    ;

loop
    : FOR NAME IN expr block        { $$ = LOOP(FOR_LIST, @1, .name = NAME_AT(@2), .subject = $4, .body = $5); }
    | FOR range block               { $$ = LOOP(FOR_RANGE, @1, .subject = $2, .body = $3); }
    | FOR range WHILE expr block
        { $$ = LOOP(FOR_RANGE, @1, .subject = $2, .items = append(p, EMPTY, $4), .body = $5); }
    | RECUR ranges FROM exprs block
        { $$ = LOOP(RECUR, @1, .items = $2, .subject = NODE(LIST, @4, .items = $4), .body = $5); }
    ;

range
    : NAME IN expr RANGE expr { $$ = NODE(RANGE, span_join(@3, @5), .name = NAME_AT(@1), .subject = $3, .value = $5); }
    ;

ranges
    : range            { $$ = append(p, EMPTY, $1); }
    | ranges ',' range { $$ = append(p, $1, $3); }
    ;

declaration
    : DIM NAME '=' expr                          { $$ = DECLARE(DIM, @2, .value = $4); }
    | DIM name LE expr                           { $$ = new_bounded_dim(p, $2, $4); }
    | DIM NUMBER LE expr                         { $$ = new_bounded_dim(p, new_number(p, @2), $4); }
    | CONST NAME '=' expr                        { $$ = DECLARE(CONST, @2, .value = $4); }
    | PRECISION NAME                             { $$ = DECLARE(PRECISION, @2, .value = NULL); }
    | grad INPUT NAME ':' name shape             { $$ = DECLARE(INPUT, @3, .marked = $1, .subject = $5, .items = $6); }
    | frozen PARAM NAME ':' name shape initial
        { $$ = DECLARE(PARAM, @3, .marked = $1, .subject = $5, .items = $6, .value = $7); }
    | STATE NAME ':' name shape initial          { $$ = DECLARE(STATE, @2, .subject = $4, .items = $5, .value = $6); }
    | frozen LAYER NAME '=' expr                 { $$ = DECLARE(LAYER, @3, .marked = $1, .value = $5); }
    | OUTPUT NAME '=' value                      { $$ = DECLARE(OUTPUT, @2, .value = $4); }
    | OPTIMIZER name '(' arguments ')'           { $$ = DECLARE(OPTIMIZER, @2, .value = new_call(p, @2, $2, $4)); }
    | OPTIMIZER name '=' name '(' arguments ')'
        { $$ = DECLARE(OPTIMIZER, @2, .marked = true, .value = new_call(p, @4, $4, $6)); }
    | grad FN NAME '(' parameters ')' plain_block
        { $$ = DECLARE(FN, @3, .marked = $1, .items = $5, .body = $7); }
    | MODULE NAME '(' parameters ')' plain_block { $$ = DECLARE(MODULE, @2, .items = $4, .body = $6); }
    | IMPORT STRING                              { $$ = new_string(p, @2); $$->kind = SYNTAX_IMPORT; }
    ;

grad:    %empty { $$ = false; } | GRAD         { $$ = true; } ;
frozen:  %empty { $$ = false; } | FROZEN       { $$ = true; } ;
shape:   %empty { $$ = EMPTY; } | '[' list ']' { $$ = $2; } ;
initial: %empty { $$ = NULL; }  | '=' expr     { $$ = $2; } ;

comma: %empty | ',' ;

parameters
    : %empty                { $$ = EMPTY; }
    | some_parameters comma { check_distinct(p, $1); }
    ;

some_parameters
    : parameter                     { $$ = append(p, EMPTY, $1); }
    | some_parameters ',' parameter { $$ = append(p, $1, $3); }
    ;

parameter: NAME initial { $$ = NODE(NAMED, @1, .name = NAME_AT(@1), .value = $2); } ;

exprs
    : expr           { $$ = append(p, EMPTY, $1); }
    | exprs ',' expr { $$ = append(p, $1, $3); }
    ;

list
    : %empty { $$ = EMPTY; }
    | exprs comma
    ;

expr
    : postfix
    | expr OR expr            { $$ = OPERATE(OR, @2, $1, $3); }
    | expr AND expr           { $$ = OPERATE(AND, @2, $1, $3); }
    | NOT expr                { $$ = OPERATE(NOT, @1, NULL, $2); }
    | expr EQ expr            { $$ = OPERATE(EQ, @2, $1, $3); }
    | expr NE expr            { $$ = OPERATE(NE, @2, $1, $3); }
    | expr '<' expr           { $$ = OPERATE(LT, @2, $1, $3); }
    | expr LE expr            { $$ = OPERATE(LE, @2, $1, $3); }
    | expr '>' expr           { $$ = OPERATE(GT, @2, $1, $3); }
    | expr GE expr            { $$ = OPERATE(GE, @2, $1, $3); }
    | expr '+' expr           { $$ = OPERATE(ADD, @2, $1, $3); }
    | expr '-' expr           { $$ = OPERATE(SUB, @2, $1, $3); }
    | expr '*' expr           { $$ = OPERATE(MUL, @2, $1, $3); }
    | expr '/' expr           { $$ = OPERATE(DIV, @2, $1, $3); }
    | expr FLOOR_DIV expr     { $$ = OPERATE(FLOOR_DIV, @2, $1, $3); }
    | expr '%' expr           { $$ = OPERATE(MOD, @2, $1, $3); }
    | expr '@' expr           { $$ = OPERATE(MATMUL, @2, $1, $3); }
    | '-' expr %prec NEGATION { $$ = OPERATE(NEG, @1, NULL, $2); }
    | expr POW expr           { $$ = OPERATE(POW, @2, $1, $3); }
    ;

postfix
    : primary
    | postfix '(' arguments ')'     { $$ = new_call(p, @1, $1, $3); }
    | postfix '[' entries comma ']' { $$ = NODE(INDEX, @$, .subject = $1, .items = $3); }
    | postfix '.' NAME              { $$ = NODE(MEMBER, @3, .subject = $1, .name = NAME_AT(@3)); }
    ;

primary
    : name
    | NUMBER                        { $$ = new_number(p, @1); }
    | STRING                        { $$ = new_string(p, @1); }
    | TRUE                          { $$ = NODE(BOOL, @1, .integer = 1); }
    | FALSE                         { $$ = NODE(BOOL, @1, .integer = 0); }
    | NONE                          { $$ = NODE(NONE, @1); }
    | '(' expr ')'                  { $$ = $2; $$->parenthesized = true; }
    | '[' list ']'                  { $$ = NODE(LIST, @$, .items = $2); }
    | '[' expr FOR NAME IN expr ']' { $$ = NODE(COMPREHENSION, @$, .value = $2, .name = NAME_AT(@4), .subject = $6); }
    ;

name: NAME { $$ = new_name(p, @1); } ;

arguments
    : %empty               { $$ = EMPTY; }
    | some_arguments comma { check_distinct(p, $1); }
    ;

some_arguments
    : argument                    { $$ = append(p, EMPTY, $1); }
    | some_arguments ',' argument { $$ = append(p, $1, $3); }
    ;

argument
    : expr
    | NAME '=' expr { $$ = NODE(NAMED, @1, .name = NAME_AT(@1), .value = $3); }
    ;

entries
    : entry             { $$ = append(p, EMPTY, $1); }
    | entries ',' entry { $$ = append(p, $1, $3); }
    ;

entry
    : expr
    | ELLIPSIS                           { $$ = NODE(ELLIPSIS, @1); }
    | optional ':' optional              { $$ = new_slice(p, @2, $1, $3, NULL); }
    | optional ':' optional ':' optional { $$ = new_slice(p, @2, $1, $3, $5); }
    ;

optional: %empty { $$ = NULL; } | expr ;

%%

/* After an error in an action, this stops the parse. */
static int gdl_lex(GDL_STYPE *value, Span *span, Parser *p)
{
    (void)value;
    Token token = p->tokens.items[p->next++];
    *span = token_span(p, token);
    return p->failed ? TOKEN_GDL_error : token.kind;
}

/* Called only when the parser's stack is full. */
static void gdl_error(const Span *span, Parser *p, const char *message)
{
    (void)message;
    parse_error(p, *span, "this is nested more deeply than the limit of %d levels", MOST_NESTING);
}

static int yyreport_syntax_error(const yypcontext_t *context, Parser *p)
{
    yysymbol_kind_t kinds[YYNTOKENS];
    const char *names[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    for (int i = 0; i < count; i++)
        names[i] = yysymbol_name(kinds[i]);
    report_syntax_error(p, names, count);
    return 0;
}
