/* From a descriptor's unordered transforms to operators that are joined and set up. */
#include "descriptor.h"
#include "plugin/leaf.h"

/* A ParDo of a combiner, which folds grouped values, is a kind of its own. */
static const char *kind_urn(tb_stage *stage, const Beam__PTransform *transform)
{
    if (!transform || !transform->spec)
        return "";
    const Beam__FunctionSpec *spec = transform->spec;
    if (strcmp(spec->urn, TB_PARDO_URN) != 0)
        return spec->urn;
    const Beam__ParDoPayload *payload = tb_proto_unpack(
        &beam__par_do_payload__descriptor, tb_proto_bytes(spec->payload), &stage->arena);
    bool combines = payload && payload->do_fn && strcmp(payload->do_fn->urn, TB_COMBINER_URN) == 0;
    return combines ? TB_COMBINER_URN : TB_PARDO_URN;
}

static const tb_operator_kind *find_kind(const char *urn)
{
    static const tb_operator_kind *const lists[] = {
        tb_source_kinds,      tb_sink_kinds,       tb_routing_kinds, tb_pardo_kinds,
        tb_restriction_kinds, tb_splittable_kinds, tb_combine_kinds, tb_window_mapping_kinds};
    for (size_t i = 0; i < TB_COUNT(lists); i++)
        for (const tb_operator_kind *kind = lists[i]; kind->urn; kind++)
            if (strcmp(kind->urn, urn) == 0)
                return kind;
    return NULL;
}

static tb_status add_edge(tb_stage *stage, const char *id, tb_error *err)
{
    tb_table_entry *entry = tb_table_insert(&stage->edges, tb_key(id));
    if (entry && !entry->value)
        entry->value = tb_arena_array(&stage->arena, 1, sizeof(tb_edge));
    if (!entry || !entry->value)
        return tb_error_nomem(err);
    ((tb_edge *)entry->value)->id = id;
    return TB_OK;
}

static tb_status add_edges(tb_stage *stage, const Beam__PTransform *transform, tb_error *err)
{
    for (size_t i = 0; i < transform->n_inputs; i++)
        TB_TRY(add_edge(stage, transform->inputs[i]->value, err));
    for (size_t i = 0; i < transform->n_outputs; i++)
        TB_TRY(add_edge(stage, transform->outputs[i]->value, err));
    return TB_OK;
}

static tb_status subscribe(tb_edge *edge, tb_operator *op, tb_error *err)
{
    if (!op->ops->consume)
        return tb_error_set(err, TB_INVALID, "it cannot have an input");
    tb_operator **consumers =
        tb_arena_array(&op->stage->arena, edge->consumer_count + 1, sizeof *consumers);
    if (!consumers)
        return tb_error_nomem(err);
    for (size_t i = 0; i < edge->consumer_count; i++)
        consumers[i] = edge->consumers[i];
    consumers[edge->consumer_count++] = op;
    edge->consumers = consumers;
    return TB_OK;
}

static tb_status add_operator(tb_stage *stage, const char *id, const Beam__PTransform *transform,
                              tb_error *err)
{
    const char *urn = kind_urn(stage, transform);
    const tb_operator_kind *kind = find_kind(urn);
    if (!kind || !transform)
        return tb_error_set(err, TB_UNSUPPORTED, "Tiebeam cannot run a transform of kind '%s'",
                            urn);
    TB_TRY(add_edges(stage, transform, err));
    tb_operator *op = tb_arena_array(&stage->arena, 1, kind->size);
    if (!op)
        return tb_error_nomem(err);
    static const tb_operator_ops none;
    *op = (tb_operator){.ops = &none, .stage = stage, .id = id, .transform = transform};
    stage->operators[stage->operator_count++] = op;
    TB_TRY(kind->init(op, err));

    for (size_t i = 0; i < transform->n_inputs; i++) {
        const char *tag = transform->inputs[i]->key;
        if (!tb_operator_is_side_input(op, tag))
            TB_TRY(subscribe(tb_operator_input(op, tag), op, err));
    }
    return TB_OK;
}

static bool feeds_unplaced(const tb_operator *op)
{
    for (size_t i = 0; i < op->transform->n_outputs; i++) {
        const tb_edge *edge = tb_operator_output(op, op->transform->outputs[i]->key);
        for (size_t j = 0; j < edge->consumer_count; j++)
            if (!edge->consumers[j]->is_placed)
                return true;
    }
    return false;
}

static tb_status put_consumers_first(tb_operator **operators, size_t count, tb_error *err)
{
    for (; count > 0; operators++, count--) {
        size_t next = 0;
        while (next < count && feeds_unplaced(operators[next]))
            next++;
        if (next == count)
            return tb_error_set(err, TB_INVALID, "the descriptor's transforms form a cycle");
        tb_operator *chosen = operators[next];
        operators[next] = operators[0];
        operators[0] = chosen;
        chosen->is_placed = true;
    }
    return TB_OK;
}

/* A step that fails has named itself already. */
static tb_status blame(const tb_stage *stage, const char *id, tb_status status, tb_error *err)
{
    return stage->failure ? status : tb_error_wrap(err, status, "transform '%s'", id);
}

tb_status tb_stage_build(tb_stage *stage, tb_error *err)
{
    const Beam__ProcessBundleDescriptor *descriptor = stage->descriptor;
    stage->operators =
        tb_arena_array(&stage->arena, descriptor->n_transforms, sizeof *stage->operators);
    if (!stage->operators)
        return tb_error_nomem(err);
    for (size_t i = 0; i < descriptor->n_transforms; i++) {
        const char *id = descriptor->transforms[i]->key;
        tb_status status = add_operator(stage, id, descriptor->transforms[i]->value, err);
        if (status != TB_OK)
            return blame(stage, id, status, err);
    }
    TB_TRY(put_consumers_first(stage->operators, stage->operator_count, err));

    for (size_t i = 0; i < stage->operator_count; i++) {
        tb_operator *op = stage->operators[i];
        tb_status status = tb_operator_call(op, op->ops->setup, TB_PHASE_START, err);
        if (status != TB_OK)
            return blame(stage, op->id, status, err);
    }
    return TB_OK;
}
