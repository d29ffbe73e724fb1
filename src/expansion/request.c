#include "expansion/request.h"

#include "data/row_coder.h"
#include "data/schema.h"
#include "expansion/builder.h"
#include "expansion/urns.h"
#include "expansion/validate.h"

enum {
    /* Every step and collection of the subgraph repeats the names. */
    MAX_NAME_BYTES = 64 << 10,
    MAX_OPTIONS_BYTES = 1 << 20,
    MAX_OPTION_VALUES = 4 << 20
};

/* A call as it was sent, in either of Beam's two payloads. */
typedef struct sent_call {
    const char *identifier;
    tb_bytes schema;
    tb_bytes row;
} sent_call;

static tb_status read_call(const Beam__FunctionSpec *spec, tb_arena *arena, sent_call *out,
                           tb_error *err)
{
    if (!*tb_spec_urn(spec))
        return tb_error_set(err, TB_INVALID, "the request's transform has no URN");
    tb_bytes bytes = tb_proto_bytes(spec->payload);

    if (strcmp(spec->urn, TB_URN_SCHEMA_TRANSFORM) == 0) {
        Beam__SchemaTransformPayload *payload =
            tb_proto_unpack(&beam__schema_transform_payload__descriptor, bytes, arena);
        if (!payload)
            return tb_error_set(err, TB_INVALID, "the payload is not a SchemaTransformPayload");
        *out = (sent_call){payload->identifier, tb_proto_bytes(payload->configuration_schema),
                           tb_proto_bytes(payload->configuration_row)};
        return TB_OK;
    }

    Beam__ExternalConfigurationPayload *payload =
        tb_proto_unpack(&beam__external_configuration_payload__descriptor, bytes, arena);
    if (!payload)
        return tb_error_set(err, TB_INVALID,
                            "the payload of %s is not an ExternalConfigurationPayload", spec->urn);
    *out =
        (sent_call){spec->urn, tb_proto_bytes(payload->schema), tb_proto_bytes(payload->payload)};
    return TB_OK;
}

static tb_status check_names(const Beam__ExpansionRequest *request, tb_error *err)
{
    const Beam__PTransform *transform = request->transform;
    bool is_long = strlen(request->namespace_) > MAX_NAME_BYTES ||
                   strlen(transform->unique_name) > MAX_NAME_BYTES;
    for (size_t i = 0; i < transform->n_inputs; i++)
        is_long |= strlen(transform->inputs[i]->value) > MAX_NAME_BYTES;
    if (is_long)
        return tb_error_set(
            err, TB_UNSUPPORTED,
            "the transform's name, its namespace or an input's id is longer than %d KiB",
            MAX_NAME_BYTES >> 10);
    return TB_OK;
}

/* The fields of rows in lists and maps. Each such row can be sent as two bytes, all of it null. */
static size_t count_repeated_fields(const tb_type *type, bool repeats)
{
    size_t count = repeats && type->kind == TB_ROW ? type->field_count : 0;
    for (uint32_t i = 0; i < type->field_count; i++)
        count += count_repeated_fields(&type->fields[i].type, repeats || type->kind != TB_ROW);
    return count;
}

static tb_status decode_config(const sent_call *call, tb_arena *arena, tb_config *out,
                               tb_error *err)
{
    *out = (tb_config){tb_nested_type(TB_ROW, NULL, 0), tb_nested(NULL, 0)};
    if (!call->schema.size && !call->row.size)
        return TB_OK;

    if (call->schema.size + call->row.size > MAX_OPTIONS_BYTES)
        return tb_error_set(err, TB_UNSUPPORTED, "they are larger than %d MiB",
                            MAX_OPTIONS_BYTES >> 20);
    tb_bytes rest = call->row;
    TB_TRY(tb_options_schema_from_beam(call->schema, arena, &out->type, err));
    if (count_repeated_fields(&out->type, false) * (rest.size / 2) > MAX_OPTION_VALUES)
        return tb_error_set(err, TB_UNSUPPORTED, "no option is a list or a map of rows");
    if (out->type.field_count || rest.size)
        TB_TRY(tb_row_decode(&out->type, &rest, arena, &out->row, err));
    if (rest.size)
        return tb_error_set(err, TB_INVALID, "the row is longer than its schema says");
    return TB_OK;
}

static tb_status read_options(const sent_call *call, tb_frame *root, tb_arena *arena, tb_error *err)
{
    tb_config given;
    tb_status status = decode_config(call, arena, &given, err);
    if (status != TB_OK)
        return tb_error_wrap(err, status, "reading the options");
    return tb_options_check(root->entry, &given, arena, &root->config, err);
}

tb_status tb_call_spec(const tb_entry *entry, const tb_config *config, tb_arena *arena,
                       Beam__FunctionSpec **out, tb_error *err)
{
    tb_bytes schema;
    TB_TRY(tb_schema_to_beam(&config->type, arena, &schema, err));
    tb_draft draft = {arena};
    tb_buffer row = {0};
    tb_status status = tb_row_encode(&config->type, config->row, &row, err);

    Beam__ExternalConfigurationPayload payload = BEAM__EXTERNAL_CONFIGURATION_PAYLOAD__INIT;
    payload.schema = tb_proto_data(schema);
    payload.payload = tb_draft_take(&draft, &row);
    *out = tb_draft_spec(&draft, entry->urn, tb_draft_pack(&draft, &payload));
    return status == TB_OK ? tb_draft_check(&draft, err) : status;
}

static tb_status open_root(tb_frame *root, const Beam__ExpansionRequest *request, tb_error *err)
{
    tb_subgraph *subgraph = &root->build->subgraph;
    tb_draft *draft = &subgraph->draft;
    Beam__PTransform *composite = tb_proto_new(&beam__ptransform__descriptor, draft->arena);
    if (!composite)
        return tb_error_nomem(err);
    subgraph->response->transform = composite;

    /* Flink and Spark need unique names, and Go calls every external transform "External". */
    const char *name = root->entry->transform.name;
    char *given = request->transform->unique_name;
    char *own = tb_draft_text(draft, "%s(%s)", name, subgraph->namespace);
    bool is_anonymous = !*given || strcmp(given, "External") == 0;
    composite->unique_name = is_anonymous ? own : given;
    const char *prefix = is_anonymous ? own : tb_draft_text(draft, "%s/%s", given, own);
    root->place = (tb_place){root, composite, prefix, name};
    return TB_OK;
}

static tb_status build_root(tb_frame *root, const sent_call *call,
                            const Beam__ExpansionRequest *request, tb_error *err)
{
    tb_subgraph *subgraph = &root->build->subgraph;
    tb_node **inputs;
    TB_TRY(read_options(call, root, subgraph->draft.arena, err));
    TB_TRY(open_root(root, request, err));
    TB_TRY(tb_inputs_connect(root, request, &inputs, err));
    TB_TRY(tb_frame_run(root, inputs, err));
    /* The composite keeps the transform's URN and options, from which it can be expanded again. */
    TB_TRY(tb_call_spec(root->entry, &root->config, subgraph->draft.arena,
                        &root->place.composite->spec, err));
    TB_TRY(tb_outputs_publish(root, request, err));
    TB_TRY(tb_draft_check(&subgraph->draft, err));
    return tb_subgraph_validate(subgraph->response, request, err);
}

/* Puts the transform's name first, unless the message already starts with it. */
static tb_status blame(const tb_entry *entry, tb_status status, tb_error *err)
{
    const char *name = entry->transform.name;
    size_t length = strlen(name);
    if (status == TB_OK || (!strncmp(err->message, name, length) && err->message[length] == ':'))
        return status;
    return tb_error_wrap(err, status, "%s", name);
}

tb_status tb_expand_request(const tb_expander *expander, const Beam__ExpansionRequest *request,
                            bool references_only, tb_arena *arena, Beam__ExpansionResponse **out,
                            tb_error *err)
{
    sent_call call;
    tb_build build = {.references_only = references_only, .holds_secrets = expander->holds_secrets};
    tb_frame root = {.build = &build};
    TB_TRY(check_names(request, err));
    TB_TRY(read_call(request->transform->spec, arena, &call, err));
    TB_TRY(tb_registry_find(expander->registry, call.identifier, &root.entry, err));

    tb_scope_init(&build.scope, expander->registry);
    tb_status status =
        tb_subgraph_init(&build.subgraph, request->namespace_, expander->environment, arena, err);
    if (status == TB_OK)
        status = build_root(&root, &call, request, err);
    *out = build.subgraph.response;
    tb_table_deinit(&build.nodes);
    tb_subgraph_deinit(&build.subgraph);
    tb_scope_deinit(&build.scope);
    return blame(root.entry, status, err);
}
