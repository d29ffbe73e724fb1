#include "descriptor.h"

#include "plugin/leaf.h"

tb_status tb_operator_payload(tb_operator *op, const ProtobufCMessageDescriptor *type,
                              void *message_pointer, tb_error *err)
{
    tb_bytes payload = tb_proto_bytes(op->transform->spec->payload);
    void *message = tb_proto_unpack(type, payload, &op->stage->arena);
    memcpy(message_pointer, &message, sizeof message);
    if (!message)
        return tb_error_set(err, TB_INVALID, "its payload is not a %s", type->short_name);
    return TB_OK;
}

tb_edge *tb_operator_output(const tb_operator *op, const char *tag)
{
    const Beam__PTransform *transform = op->transform;
    const Beam__PTransform__OutputsEntry *entry = NULL;
    if (tag)
        entry = tb_proto_map_entry(transform->outputs, transform->n_outputs, tag);
    else if (transform->n_outputs == 1)
        entry = transform->outputs[0];
    return entry ? tb_table_get(&op->stage->edges, tb_key(entry->value)) : NULL;
}

tb_edge *tb_operator_input(const tb_operator *op, const char *tag)
{
    const Beam__PTransform__InputsEntry *entry =
        tag ? tb_proto_map_entry(op->transform->inputs, op->transform->n_inputs, tag) : NULL;
    return entry ? tb_table_get(&op->stage->edges, tb_key(entry->value)) : NULL;
}

bool tb_operator_is_side_input(const tb_operator *op, const char *tag)
{
    if (strncmp(tag, TB_HOISTED_PREFIX, strlen(TB_HOISTED_PREFIX)) == 0)
        return true;
    for (unsigned side = 0; side + 1 < op->transform->n_inputs; side++) {
        char name[32];
        snprintf(name, sizeof name, TB_SIDE_INPUT_TAG, side);
        if (strcmp(name, tag) == 0)
            return true;
    }
    return false;
}

const char *tb_operator_main_tag(const tb_operator *op)
{
    for (size_t i = 0; i < op->transform->n_inputs; i++)
        if (!tb_operator_is_side_input(op, op->transform->inputs[i]->key))
            return op->transform->inputs[i]->key;
    return NULL;
}

tb_status tb_stage_coder(tb_stage *stage, const char *id, const tb_coder **out, tb_error *err)
{
    tb_coder_map coders = {stage->descriptor->coders, stage->descriptor->n_coders};
    return tb_coder_load(id, tb_coder_map_lookup, &coders, &stage->arena, out, err);
}

const tb_coder *tb_coder_unwrap(const tb_coder *coder)
{
    while (coder->kind == TB_CODER_LENGTH_PREFIX)
        coder = coder->components[0];
    return coder;
}

static bool is_windowed(const tb_coder *coder)
{
    return coder->kind == TB_CODER_WINDOWED_VALUE || coder->kind == TB_CODER_PARAM_WINDOWED_VALUE;
}

const tb_operator *tb_operator_producer(const tb_operator *op)
{
    const tb_edge *input = tb_operator_input(op, tb_operator_main_tag(op));
    for (size_t i = 0; input && i < op->stage->operator_count; i++) {
        const Beam__PTransform *transform = op->stage->operators[i]->transform;
        for (size_t j = 0; j < transform->n_outputs; j++)
            if (strcmp(transform->outputs[j]->value, input->id) == 0)
                return op->stage->operators[i];
    }
    return NULL;
}

bool tb_operator_is_bounded(const tb_operator *op)
{
    const Beam__ProcessBundleDescriptor *descriptor = op->stage->descriptor;
    for (size_t i = 0; i < op->transform->n_outputs; i++) {
        const Beam__ProcessBundleDescriptor__PcollectionsEntry *collection = tb_proto_map_entry(
            descriptor->pcollections, descriptor->n_pcollections, op->transform->outputs[i]->value);
        if (!collection || !collection->value ||
            collection->value->is_bounded != BEAM__IS_BOUNDED__ENUM__BOUNDED)
            return false;
    }
    return true;
}

tb_status tb_operator_encoding(const tb_operator *op, const char *input_tag, tb_encoding *out,
                               tb_error *err)
{
    const tb_edge *edge = tb_operator_input(op, input_tag);
    if (!edge)
        return tb_error_set(err, TB_INVALID, "it has no input '%s'",
                            input_tag ? input_tag : TB_MAIN_INPUT_TAG);
    return tb_stage_encoding(op->stage, edge->id, out, err);
}

tb_status tb_stage_find_input(const tb_stage *stage, const char *tag, const char **transform_id,
                              const char **collection_id, tb_error *err)
{
    for (size_t i = 0; i < stage->descriptor->n_transforms; i++) {
        const Beam__ProcessBundleDescriptor__TransformsEntry *step =
            stage->descriptor->transforms[i];
        const Beam__PTransform__InputsEntry *input =
            step->value ? tb_proto_map_entry(step->value->inputs, step->value->n_inputs, tag)
                        : NULL;
        if (input) {
            *transform_id = step->key;
            *collection_id = input->value;
            return TB_OK;
        }
    }
    return tb_error_set(err, TB_UNSUPPORTED,
                        "the runner did not fuse it with the step that holds its side input");
}

tb_status tb_stage_encoding(tb_stage *stage, const char *id, tb_encoding *out, tb_error *err)
{
    const Beam__ProcessBundleDescriptor *descriptor = stage->descriptor;
    const Beam__ProcessBundleDescriptor__PcollectionsEntry *collection =
        tb_proto_map_entry(descriptor->pcollections, descriptor->n_pcollections, id);
    if (!collection || !collection->value)
        return tb_error_set(err, TB_INVALID, "the descriptor lacks collection '%s'", id);
    const Beam__ProcessBundleDescriptor__WindowingStrategiesEntry *strategy =
        tb_proto_map_entry(descriptor->windowing_strategies, descriptor->n_windowing_strategies,
                           collection->value->windowing_strategy_id);
    if (!strategy || !strategy->value)
        return tb_error_set(err, TB_INVALID, "the descriptor lacks the windowing of '%s'", id);

    out->strategy = strategy->value;
    TB_TRY(tb_stage_coder(stage, collection->value->coder_id, &out->element, err));
    if (!is_windowed(out->element))
        return tb_stage_coder(stage, out->strategy->window_coder_id, &out->window, err);
    out->window = out->element->components[1];
    out->element = out->element->components[0];
    return TB_OK;
}

tb_status tb_operator_key_encoding(const tb_operator *op, tb_encoding *out, tb_error *err)
{
    TB_TRY(tb_operator_encoding(op, tb_operator_main_tag(op), out, err));
    const tb_coder *pair = tb_coder_unwrap(out->element);
    if (pair->kind != TB_CODER_KV)
        return tb_error_set(err, TB_INVALID, "it needs a key, but its input is not a KV");
    out->element = pair->components[0];
    return TB_OK;
}

tb_status tb_operator_port_coder(tb_operator *op, const tb_coder **out, tb_error *err)
{
    const Beam__RemoteGrpcPort *port;
    TB_TRY(tb_operator_payload(op, &beam__remote_grpc_port__descriptor, &port, err));
    TB_TRY(tb_stage_coder(op->stage, port->coder_id, out, err));
    if (!is_windowed(*out))
        return tb_error_set(err, TB_INVALID, "its coder is %s, not a windowed value's",
                            (*out)->urn);
    return TB_OK;
}
