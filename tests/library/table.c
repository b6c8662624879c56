#include "tests/library/table.h"

#include <ctype.h>

/* tests/reference/remake-library has the same two in PyTorch. */
static const char functionals[] =
    "precision f64\n"
    "fn wave(x, phase) { return reshape(cos(0.9 * arange(flatten(x).shape[0]) + phase), x.shape) }\n"
    "fn score(y) { return sum(sin(where(isfinite(y), y, 0) + wave(y, 0))) }\n";

static bool starts(const char *line, const char *word)
{
    return !strncmp(line, word, strlen(word));
}

static int name_length(const char *text)
{
    int length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static bool mentions(const char *gdl, const char *name)
{
    for (const char *at = gdl; *at; at += name_length(at) ? name_length(at) : 1)
        if (name_length(at) == (int)strlen(name) && starts(at, name))
            return true;
    return false;
}

static Operand read_operand(const char *gdl)
{
    const char *name = strchr(gdl, ' ') + 1, *definition = name + name_length(name);
    return (Operand){spell("%.*s", name_length(name), name), definition, starts(gdl, "layer "),
                     starts(definition, ": f")};
}

Table read_table(const char *topic)
{
    Table table = {.fixture = read_fixture(source_path(spell("tests/library/fixtures/%s.safetensors", topic)))};
    VEC(Operand) operands = {0};
    Text preamble = {.arena = arena};
    char *rest = (char *)read_file(source_path(spell("tests/library/cases/%s.txt", topic)));
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        const char *bar = strstr(line, " | ");
        if (!bar || *line == '#' || starts(line, "python "))
            continue;
        const char *gdl = spell("%.*s", (int)(bar - line), line);
        if (starts(gdl, "dim ") || starts(gdl, "fn ") || starts(gdl, "grad fn ")) {
            text_printf(&preamble, "%s\n", gdl);
        } else if (starts(gdl, "input ") || starts(gdl, "layer ")) {
            VEC_PUSH(arena, operands, read_operand(gdl));
        } else {
            Row row = {table.rows.count, gdl, spell("%s.txt: %s", topic, gdl), .compiled = strstr(bar, "| compiled")};
            VEC_EACH (Operand, operand, operands)
                if (mentions(gdl, operand->name))
                    VEC_PUSH(arena, row.operands, *operand);
            row.orders = !!count_saved(&table.fixture, spell("%d/1", row.number)) +
                         !!count_saved(&table.fixture, spell("%d/2", row.number));
            VEC_PUSH(arena, table.rows, row);
        }
    }
    table.preamble = text_string(&preamble);
    cr_assert(table.rows.count && count_saved(&table.fixture, "value") == table.rows.count,
              "%s has other cases than %s.txt: run tests/reference/remake-library", table.fixture.path, topic);
    return table;
}

static void write_second_order(Text *text, const Row *row)
{
    Text varied = {.arena = arena}, arguments = varied;
    const int n = row->number;
    int count = 0;
    VEC_EACH (Operand, operand, row->operands) {
        const char *comma = arguments.length ? ", " : "";
        if (operand->is_float) {
            text_printf(&varied, "c%d_%s, ", n, operand->name);
            text_printf(&arguments, "%svaried[%d]", comma, count++);
        } else {
            text_printf(&arguments, "%sc%d_%s", comma, n, operand->name);
        }
    }
    text_printf(text, "fn scored(varied) { return score(value(%s)) }\nslopes = grad(scored, [%s])\n",
                text_string(&arguments), text_string(&varied));
    count = 0;
    VEC_EACH (Operand, operand, row->operands) {
        if (operand->is_float) {
            text_printf(text, "output c%d_by_%s = slopes[%d]\n", n, operand->name, count);
            text_printf(text, "loss += sum(slopes[%d] * wave(slopes[%d], %d))\n", count, count, count + 1);
            count++;
        }
    }
}

static void write_row(Text *text, const Row *row, int order)
{
    Text parameters = {.arena = arena}, arguments = parameters;
    const int n = row->number;
    VEC_EACH (Operand, operand, row->operands) {
        const char *word = operand->is_layer ? "layer" : operand->is_float && order ? "grad input" : "input";
        text_printf(text, "%s c%d_%s%s\n", word, n, operand->name, operand->definition);
        text_printf(&parameters, "%s, ", operand->name);
        text_printf(&arguments, "c%d_%s, ", n, operand->name);
    }
    text_printf(text, "fn value(%s) { return %s }\n", text_string(&parameters), row->gdl);
    text_printf(text, "output c%d = value(%s)\n", n, text_string(&arguments));
    if (order == 1)
        text_printf(text, "loss += score(c%d)\n", n);
    if (order == 2)
        write_second_order(text, row);
}

const char *model_text(const Table *table, Rows rows, int order)
{
    Text text = {.arena = arena};
    text_printf(&text, "%s%sparam anchor: float\nloss = anchor\n", functionals, table->preamble);
    VEC_EACH (Row, row, rows)
        write_row(&text, row, row->orders >= order ? order : 0);
    return text_string(&text);
}
