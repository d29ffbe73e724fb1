/* Collections, and the transforms that make them. */
#include "data/type.h"
#include "expansion/builder.h"
#include "expansion/trigger.h"

tb_status tb_node_new(tb_build *build, const tb_type *type, const tb_windowing *windowing,
                      bool unbounded, tb_node **out, tb_error *err)
{
    tb_draft *draft = &build->subgraph.draft;
    tb_node *node = tb_draft_array(draft, 1, sizeof *node);
    if (!node)
        return tb_error_nomem(err);
    TB_TRY(tb_type_check(type, err));
    TB_TRY(tb_type_copy(type, draft->arena, &node->collection.type, err));
    TB_TRY(tb_coder_for_type(&node->collection.type, draft->arena, &node->coder, err));

    node->windowing = *windowing;
    node->serial = build->nodes.count;
    node->collection.unbounded = unbounded;
    node->collection.window_fn = windowing->fn;
    node->collection.fires_once =
        tb_trigger_fires_once(tb_proto_bytes(windowing->strategy.trigger));
    node->collection.allowed_lateness_ms = windowing->strategy.allowed_lateness;
    if (windowing->strategy.output_time == BEAM__OUTPUT_TIME__ENUM__EARLIEST_IN_PANE)
        node->collection.timestamp_combiner = TB_GROUP_AT_EARLIEST;
    if (windowing->strategy.output_time == BEAM__OUTPUT_TIME__ENUM__LATEST_IN_PANE)
        node->collection.timestamp_combiner = TB_GROUP_AT_LATEST;

    tb_table_entry *entry = tb_table_insert(&build->nodes, tb_bytes_of(&node, sizeof node));
    if (!entry)
        return tb_error_nomem(err);
    entry->value = *out = node;
    return TB_OK;
}

void tb_node_attach(tb_build *build, tb_node *node, Beam__PTransform *producer, const char *tag)
{
    tb_subgraph *subgraph = &build->subgraph;
    Beam__PCollection message = BEAM__PCOLLECTION__INIT;
    message.unique_name = tb_draft_text(&subgraph->draft, "%s.%s", producer->unique_name, tag);
    message.coder_id = tb_subgraph_coder(subgraph, node->coder);
    message.windowing_strategy_id = tb_subgraph_windowing(subgraph, &node->windowing.strategy);
    message.is_bounded = node->collection.unbounded ? BEAM__IS_BOUNDED__ENUM__UNBOUNDED
                                                    : BEAM__IS_BOUNDED__ENUM__BOUNDED;
    node->id = tb_subgraph_collection(subgraph, &message);
    tb_draft_put(&subgraph->draft, producer, "outputs", tag, node->id);
}

void tb_node_set_estimate(tb_node *node, tb_estimate estimate)
{
    /* Far above any real size, and low enough for sums and small multiples. */
    const int64_t most = INT64_C(1) << 52;
    tb_collection *collection = &node->collection;
    collection->has_estimate = !collection->unbounded && estimate.rows >= 0 && estimate.bytes >= 0;
    if (collection->has_estimate)
        collection->estimate = (tb_estimate){estimate.rows < most ? estimate.rows : most,
                                             estimate.bytes < most ? estimate.bytes : most};
}

void tb_node_sum_estimates(tb_node *node, const tb_node *const *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!inputs[i]->collection.has_estimate)
            return;
    for (size_t i = 0; i < count; i++) {
        tb_estimate sum = node->collection.estimate, more = inputs[i]->collection.estimate;
        tb_node_set_estimate(node, (tb_estimate){sum.rows + more.rows, sum.bytes + more.bytes});
    }
}

tb_status tb_node_find(const tb_build *build, const tb_collection *collection, tb_node **out,
                       tb_error *err)
{
    if (!collection)
        return tb_error_set(err, TB_INVALID,
                            "a collection is NULL, as an optional input is when it is not given");
    *out = tb_table_get(&build->nodes, tb_bytes_of(&collection, sizeof collection));
    if (!*out)
        return tb_error_set(err, TB_INVALID,
                            "a collection is not from this graph; pass the pointer that the graph "
                            "gave, not a copy");
    return TB_OK;
}

tb_status tb_place_add(const tb_place *place, const char *name, const tb_node *input, tb_place *out,
                       tb_error *err)
{
    tb_subgraph *subgraph = tb_place_subgraph(place);
    Beam__PTransform *transform =
        tb_subgraph_transform(subgraph, place->composite, place->prefix, name);
    if (!transform || subgraph->draft.failed)
        return tb_error_nomem(err);
    if (input)
        tb_draft_put(&subgraph->draft, transform, "inputs", TB_MAIN_INPUT_TAG, input->id);

    const char *numbered_name = transform->unique_name + strlen(place->prefix);
    *out = (tb_place){place->frame, transform, transform->unique_name,
                      tb_draft_text(&subgraph->draft, "%s%s", place->label, numbered_name)};
    return TB_OK;
}

void tb_outputs_add(tb_draft *draft, tb_output **list, const char *tag, tb_node *node)
{
    while (*list)
        list = &(*list)->next;
    *list = tb_draft_array(draft, 1, sizeof **list);
    if (*list)
        **list = (tb_output){tb_draft_text(draft, "%s", tag), node, NULL};
}

tb_node *tb_outputs_find(const tb_output *list, const char *tag)
{
    while (list && strcmp(list->tag, tag) != 0)
        list = list->next;
    return list ? list->node : NULL;
}

tb_status tb_coder_id(tb_subgraph *subgraph, const tb_type *type, char **out, tb_error *err)
{
    const tb_coder *coder;
    TB_TRY(tb_type_check(type, err));
    TB_TRY(tb_coder_for_type(type, subgraph->draft.arena, &coder, err));
    *out = tb_subgraph_coder(subgraph, coder);
    return TB_OK;
}
