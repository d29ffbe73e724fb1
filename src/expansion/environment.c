#include "expansion/environment.h"

#include "expansion/messages.h"

/* FnApiRunner wraps a coder in a length prefix unless every environment lists it. */
static const char *const capabilities[] = {
    "beam:coder:bytes:v1",
    "beam:coder:string_utf8:v1",
    "beam:coder:bool:v1",
    "beam:coder:varint:v1",
    "beam:coder:double:v1",
    "beam:coder:row:v1",
    "beam:coder:kv:v1",
    "beam:coder:iterable:v1",
    "beam:coder:state_backed_iterable:v1",
    "beam:coder:nullable:v1",
    "beam:coder:length_prefix:v1",
    "beam:coder:sharded_key:v1",
    "beam:coder:global_window:v1",
    "beam:coder:interval_window:v1",
    "beam:coder:custom_window:v1",
    "beam:coder:windowed_value:v1",
    "beam:coder:param_windowed_value:v1",
    "beam:coder:timer:v1",
    "beam:protocol:progress_reporting:v1",
    "beam:protocol:multi_core_bundle_processing:v1",
    "beam:protocol:monitoring_info_short_ids:v1",
    "beam:protocol:worker_status:v1",
    "beam:transform:sdf_truncate_sized_restrictions:v1",
};

static ProtobufCBinaryData external_payload(const tb_environment *environment, tb_arena *arena)
{
    Beam__ApiServiceDescriptor endpoint = BEAM__API_SERVICE_DESCRIPTOR__INIT;
    endpoint.url = (char *)environment->endpoint;
    Beam__ExternalPayload__ParamsEntry token = BEAM__EXTERNAL_PAYLOAD__PARAMS_ENTRY__INIT;
    token.key = "token";
    token.value = (char *)environment->token;
    Beam__ExternalPayload__ParamsEntry *params = &token;

    Beam__ExternalPayload payload = BEAM__EXTERNAL_PAYLOAD__INIT;
    payload.endpoint = &endpoint;
    payload.params = &params;
    payload.n_params = environment->token ? 1 : 0;
    return tb_proto_pack(&payload, arena);
}

static ProtobufCBinaryData process_payload(const tb_environment *environment, tb_arena *arena)
{
    Beam__ProcessPayload payload = BEAM__PROCESS_PAYLOAD__INIT;
    payload.command = (char *)environment->command;
    return tb_proto_pack(&payload, arena);
}

static ProtobufCBinaryData docker_payload(const tb_environment *environment, tb_arena *arena)
{
    Beam__DockerPayload payload = BEAM__DOCKER_PAYLOAD__INIT;
    payload.container_image = (char *)environment->image;
    return tb_proto_pack(&payload, arena);
}

static Beam__Environment blank_environment(void)
{
    Beam__Environment message = BEAM__ENVIRONMENT__INIT;
    message.capabilities = (char **)capabilities;
    message.n_capabilities = TB_COUNT(capabilities);
    return message;
}

void tb_environment_pack_blank(tb_buffer *out)
{
    Beam__Environment message = blank_environment();
    tb_proto_append(&message, out);
}

tb_status tb_environment_pack(const tb_environment *environment, tb_buffer *out, tb_error *err)
{
    const struct {
        char *urn;
        const char *target;
        const char *target_name;
        ProtobufCBinaryData (*payload)(const tb_environment *, tb_arena *);
    } kinds[] =
        {
            {"beam:env:external:v1", environment->endpoint, "a worker endpoint", external_payload},
            {"beam:env:process:v1", environment->command, "a worker command", process_payload},
            {"beam:env:docker:v1", environment->image, "an image", docker_payload},
        },
      *kind = &kinds[environment->kind];
    if (!kind->target || !*kind->target)
        return tb_error_set(err, TB_INVALID, "the environment %s needs %s", kind->urn,
                            kind->target_name);

    tb_arena arena = {0};
    Beam__Environment message = blank_environment();
    message.urn = kind->urn;
    message.payload = kind->payload(environment, &arena);
    message.dependencies = environment->dependencies;
    message.n_dependencies = environment->dependency_count;
    if (message.payload.data)
        tb_proto_append(&message, out);
    else
        out->failed = true;
    tb_arena_deinit(&arena);
    return tb_buffer_check(out, err);
}
