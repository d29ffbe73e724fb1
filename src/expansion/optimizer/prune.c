/* Tells each leaf which fields of its output any later stage reads. A step that has not declared
 * its uses reads them all, and so does a collection that nothing consumes. */
#include "data/type.h"
#include "expansion/optimizer/dataflow.h"
#include "expansion/urns.h"

static bool has_field(const tb_field_set *set, uint32_t field)
{
    return set->is_all || (field < set->size && set->is_read[field]);
}

static void add_field(tb_draft *draft, tb_field_set *set, uint32_t field)
{
    if (has_field(set, field))
        return;
    if (field >= set->size) {
        bool *larger = tb_draft_array(draft, 2 * (size_t)field + 1, sizeof *larger);
        if (!larger)
            return;
        if (set->size)
            memcpy(larger, set->is_read, set->size);
        *set = (tb_field_set){false, larger, 2 * field + 1};
    }
    set->is_read[field] = true;
}

static void add_fields(tb_draft *draft, tb_field_set *set, const tb_field_set *more)
{
    set->is_all |= more->is_all;
    for (uint32_t field = more->size; field > 0; field--)
        if (more->is_read[field - 1])
            add_field(draft, set, field - 1);
}

/* Whether a step gives its inputs' elements as they are, and does not look inside them. */
static bool passes_on(const tb_dataflow *graph, const tb_primitive *step,
                      const tb_dataflow_edge *input, const tb_dataflow_edge *output)
{
    if (step->leaf)
        return !*step->leaf->transform_urn && strcmp(step->leaf->function, TB_IDENTITY) == 0;
    const char *urn = tb_spec_urn(step->transform->spec);
    /* A streaming job's checkpoint holds what it has grouped, and may be restored into a changed
     * pipeline that reads more fields. */
    if (strcmp(urn, TB_URN_GROUP_BY_KEY) == 0)
        return !graph->has_stream;
    /* An SDK that changes the coder may also move fields, by their names. */
    if (!input->collection || !output->collection ||
        strcmp(input->collection->coder_id, output->collection->coder_id) != 0)
        return false;
    return strcmp(urn, TB_URN_FLATTEN) == 0 ||
           (strcmp(urn, TB_URN_WINDOW_INTO) == 0 &&
            tb_edge_window_fn(graph, output, &(tb_window_fn){0}));
}

static void read_without_uses(tb_dataflow *graph, const tb_primitive *step)
{
    const Beam__PTransform *transform = step->transform;
    const tb_dataflow_edge *output =
        transform->n_outputs == 1 ? tb_dataflow_edge_of(graph, transform->outputs[0]->value) : NULL;
    for (size_t i = 0; i < transform->n_inputs; i++) {
        tb_dataflow_edge *input = tb_dataflow_edge_of(graph, transform->inputs[i]->value);
        if (output && output != input && passes_on(graph, step, input, output))
            add_fields(&graph->draft, &input->reads, &output->reads);
        else
            input->reads.is_all = true;
    }
}

static void read_by_uses(tb_dataflow *graph, const tb_primitive *step, const tb_field_set *reads)
{
    const tb_leaf *leaf = step->leaf;
    for (const tb_field_use *use = leaf->uses; use < leaf->uses + leaf->use_count; use++) {
        tb_dataflow_edge *input = tb_leaf_input(graph, step, use->input);
        if (input && (use->output_field == TB_ALWAYS || has_field(reads, use->output_field)))
            add_field(&graph->draft, &input->reads, use->field);
    }
}

/* Whether `uses` can speak for every input, as it cannot once some have been moved. */
static bool has_declared_inputs(const tb_dataflow *graph, const tb_primitive *step)
{
    for (uint32_t i = 0; i <= step->leaf->side_count; i++)
        if (!tb_leaf_input(graph, step, i))
            return false;
    return step->transform->n_inputs == step->leaf->side_count + 1;
}

/* A row that goes to the runner needs some value in each field that cannot be null. */
static void keep_irreplaceable_fields(tb_draft *draft, const tb_type *row, tb_field_set *reads)
{
    for (uint32_t i = 0; row->kind == TB_ROW && i < row->field_count; i++)
        if (!tb_type_placeholder(&row->fields[i].type, &(tb_decimal){0}, &(tb_value){0}))
            add_field(draft, reads, i);
}

static void tell_leaf(tb_primitive *step, const tb_field_set *reads)
{
    tb_leaf *leaf = step->leaf;
    uint32_t size = reads->is_all ? 0 : reads->size;
    while (size && !reads->is_read[size - 1])
        size--;
    tb_bytes flags = tb_bytes_of(size ? (const void *)reads->is_read : "", size);
    step->is_changed |=
        leaf->is_pruned == reads->is_all || !tb_bytes_equal(leaf->read_fields, flags);
    leaf->is_pruned = !reads->is_all;
    leaf->read_fields = flags;
}

void tb_prune_fields(tb_dataflow *graph)
{
    for (size_t i = 0; i < graph->edges.count; i++) {
        tb_dataflow_edge *edge = graph->edges.entries[i].value;
        edge->reads.is_all = !edge->consumer_count;
    }
    for (size_t i = 0; i < graph->step_count; i++) {
        tb_primitive *step = graph->steps[i];
        const tb_leaf *leaf = step->leaf;
        tb_dataflow_edge *output =
            leaf && *leaf->transform_urn && leaf->output_count ? tb_leaf_output(graph, step) : NULL;
        if (output) {
            keep_irreplaceable_fields(&graph->draft, &leaf->output_types[0], &output->reads);
            tell_leaf(step, &output->reads);
        }
        if (output && leaf->uses && has_declared_inputs(graph, step))
            read_by_uses(graph, step, &output->reads);
        else
            read_without_uses(graph, step);
    }
}
