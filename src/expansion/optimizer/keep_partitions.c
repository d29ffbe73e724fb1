/* Drops a shuffle whose groups are each within one bundle already, because an earlier shuffle of
 * the same stage's rows was on some of the same fields. The worker then groups the bundle by
 * itself. */
#include "expansion/optimizer/fusion.h"
#include "expansion/urns.h"

static bool lists_field(tb_field_list list, uint32_t field)
{
    for (uint32_t i = 0; i < list.count; i++)
        if (list.items[i] == field)
            return true;
    return false;
}

static bool is_partitioned_within(tb_field_list partitioned_by, tb_field_list grouped_by)
{
    for (uint32_t i = 0; i < partitioned_by.count; i++)
        if (!lists_field(grouped_by, partitioned_by.items[i]))
            return false;
    return partitioned_by.count > 0;
}

/* The fields of the leaf's main input of which those in `list` are copies. */
static tb_field_list trace_back(tb_draft *draft, const tb_leaf *leaf, tb_field_list list)
{
    uint32_t count = 0, *sources = tb_draft_array(draft, leaf->use_count + 1, sizeof *sources);
    for (uint32_t i = 0; sources && i < leaf->use_count; i++)
        if (leaf->uses[i].is_copy && leaf->uses[i].input == 0 &&
            lists_field(list, leaf->uses[i].output_field))
            sources[count++] = leaf->uses[i].field;
    return (tb_field_list){sources, count};
}

/* How many steps, from the one that partitions the rows to `sender`, must share a stage; or 0. */
static size_t count_fused_steps(tb_dataflow *graph, const tb_primitive *sender)
{
    tb_field_list fields = sender->leaf->grouped_by;
    size_t count = 1;
    for (const tb_primitive *step = sender; fields.count && !step->payload->n_side_inputs;) {
        const tb_primitive *producer = tb_fused_producer(graph, step);
        if (!producer || tb_leaf_output(graph, producer) != tb_leaf_input(graph, step, 0))
            return 0;
        step = producer;
        count++;
        if (is_partitioned_within(step->leaf->partitioned_by, fields))
            return count;
        if (*step->leaf->transform_urn)
            fields = trace_back(&graph->draft, step->leaf, fields);
    }
    return 0;
}

static bool is_pair_of_bytes(const tb_type *type)
{
    return type->kind == TB_KV && type->fields[0].type.kind == TB_BYTES &&
           type->fields[1].type.kind == TB_BYTES;
}

static void group_in_bundle(tb_draft *draft, tb_primitive *shuffle, const tb_primitive *sender,
                            size_t fused_steps)
{
    struct {
        tb_leaf leaf;
        Beam__ParDoPayload payload;
        tb_field fields[2];
        tb_type output;
    } *made = tb_draft_array(draft, 1, sizeof *made);
    if (!made)
        return;
    const tb_type *pair = &sender->leaf->output_types[0];
    made->fields[0] = pair->fields[0];
    made->fields[1] =
        (tb_field){pair->fields[1].name, tb_nested_type(TB_ITERABLE, &pair->fields[1], 1)};
    made->output = tb_nested_type(TB_KV, made->fields, 2);
    made->leaf = (tb_leaf){.transform_urn = "",
                           .function = TB_GROUP_IN_BUNDLE,
                           .label = tb_draft_text(draft, "%s/Group", sender->leaf->label),
                           .params = tb_key(tb_draft_text(draft, "%zu", fused_steps)),
                           .input_type = *pair,
                           .output_types = &made->output,
                           .output_count = 1};
    beam__par_do_payload__init(&made->payload);
    shuffle->leaf = &made->leaf;
    shuffle->payload = &made->payload;
    shuffle->transform->environment_id = sender->transform->environment_id;
    shuffle->is_changed = true;
}

void tb_keep_partitions(tb_dataflow *graph)
{
    for (size_t i = 0; i < graph->step_count; i++) {
        tb_primitive *shuffle = graph->steps[i];
        const Beam__PTransform *transform = shuffle->transform;
        if (strcmp(tb_spec_urn(transform->spec), TB_URN_GROUP_BY_KEY) != 0 ||
            transform->n_inputs != 1)
            continue;
        const tb_dataflow_edge *input = tb_dataflow_edge_of(graph, transform->inputs[0]->value);
        const tb_primitive *sender = input->producer;
        if (input->consumer_count != 1 || !sender || !sender->leaf ||
            sender->leaf->output_count != 1 || !is_pair_of_bytes(&sender->leaf->output_types[0]))
            continue;
        size_t fused_steps = count_fused_steps(graph, sender);
        if (fused_steps)
            group_in_bundle(&graph->draft, shuffle, sender, fused_steps);
    }
}
