/* Each forward value is two vertices. Cutting between them keeps the value; cutting the first from the source
 * computes it again, which needs its operands in turn. */
#include "passes/autodiff/cut.h"

#include <math.h>

#include "passes/target/cost.h"
#include "support/flow.h"

enum { SOURCE, SINK };

static int made(const Node *node)
{
    return 2 + 2 * node->id;
}

static int available(const Node *node)
{
    return 3 + 2 * node->id;
}

/* For each value, whether a product or loop of that pass reads it, so that it must be in memory. */
static bool *find_in_memory(Arena *arena, const Graph *graph, bool adjoint)
{
    bool *read = NEW_ARRAY(arena, bool, graph->nodes.count);
    EACH_NODE_BACKWARD (node, graph)
        for (int k = 0; k < node->count; k++)
            read[node->in[k]->id] |=
                node_is_view(node) ? read[node->id] : node_is_bulky(node) && node->adjoint == adjoint;
    return read;
}

static double keeping_seconds(const Node *node, const CutRules *rules, bool in_memory)
{
    Keeping keeping = rules->keeping[node->id];
    if (keeping == KEEP_FOR_FREE || keeping == KEEP_NEVER || node->op == OP_LOOP || node_is_view(node))
        return keeping == KEEP_FOR_FREE ? 0 : INFINITY;
    in_memory |= node->op == OP_BF16; /* it is there to be kept in its operand's place */
    in_memory |= node_family(node) != FAMILY_ELEMENTWISE && node_family(node) != FAMILY_LEAF;
    double passes = in_memory && !rules->copied ? 0.5 : 2;
    return (double)node_bytes(node) * (rules->price + passes / rules->bytes_per_second);
}

static double remaking_seconds(const Node *node, const CutRules *rules, bool in_memory)
{
    Keeping keeping = rules->keeping[node->id];
    if (keeping == KEEP_IF_NEEDED || keeping == KEEP_FOR_FREE ||
        (node_is_bulky(node) && !rules->heavy && keeping != KEEP_NEVER))
        return INFINITY;
    bool stored = in_memory && node_family(node) == FAMILY_ELEMENTWISE;
    return node_seconds(rules->machine, node) + (stored ? 2 * (double)node_bytes(node) / rules->bytes_per_second : 0);
}

bool *choose_kept(Arena *arena, const Graph *graph, CutRules rules)
{
    const bool *forward_reads = find_in_memory(arena, graph, false),
               *backward_reads = find_in_memory(arena, graph, true);
    Network *network = network_new(arena, 2 + 2 * graph->nodes.count);
    EACH_NODE (node, graph) {
        for (int k = 0; k < node->count; k++)
            if (!node->in[k]->adjoint)
                network_add(network, available(node->in[k]), node->adjoint ? SINK : made(node), INFINITY);
        if (node->adjoint)
            continue;
        network_add(network, SOURCE, made(node), remaking_seconds(node, &rules, backward_reads[node->id]));
        network_add(network, made(node), available(node), keeping_seconds(node, &rules, forward_reads[node->id]));
    }
    VEC_EACH (Result, result, graph->results)
        if (result->kind == RESULT_GRADIENT && !result->value->adjoint)
            network_add(network, available(result->value), SINK, INFINITY);
    const bool *late = network_sink_side(network, SOURCE, SINK);
    bool *kept = NEW_ARRAY(arena, bool, graph->nodes.count);
    EACH_NODE (node, graph)
        kept[node->id] = !node->adjoint && !late[made(node)] && late[available(node)];
    return kept;
}
