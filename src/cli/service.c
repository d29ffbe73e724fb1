#include "service.h"

#include "proto/artifact.pb-c.h"
#include "rpc/methods.h"

static tb_status expand(void *self, tb_bytes request, tb_rpc_call *call, tb_error *err)
{
    tb_buffer response = {0};
    tb_rpc_set_outcome(call, tb_rpc_outcome_of(tb_expand(self, request, &response)));
    return tb_rpc_send_take(call, &response, err);
}

static tb_status discover(void *self, tb_bytes request, tb_rpc_call *call, tb_error *err)
{
    (void)request;
    tb_buffer response = {0};
    bool for_python = tb_rpc_agent_mentions(call, "grpc-python");
    tb_discover(((const tb_expander *)self)->registry, for_python, &response);
    return tb_rpc_send_take(call, &response, err);
}

/* Every artifact of ours can be fetched as it is declared. */
static tb_status resolve_artifacts(void *self, tb_bytes bytes, tb_rpc_call *call, tb_error *err)
{
    (void)self;
    tb_arena arena = {0};
    const Beam__ResolveArtifactsRequest *request =
        tb_proto_unpack(&beam__resolve_artifacts_request__descriptor, bytes, &arena);
    Beam__ResolveArtifactsResponse response = BEAM__RESOLVE_ARTIFACTS_RESPONSE__INIT;
    if (request) {
        response.n_replacements = request->n_artifacts;
        response.replacements = request->artifacts;
    }
    tb_status status = request ? tb_rpc_send_proto(call, &response, err)
                               : tb_error_set(err, TB_INVALID, "malformed ResolveArtifactsRequest");
    tb_arena_deinit(&arena);
    return status;
}

static tb_status send_chunks(const tb_artifacts *artifacts,
                             const Beam__ArtifactInformation *artifact, tb_rpc_call *call,
                             tb_buffer *chunk, tb_error *err)
{
    for (size_t offset = 0;; offset += chunk->size) {
        TB_TRY(tb_artifacts_read(artifacts, artifact, offset, chunk, err));
        if (!chunk->size)
            return TB_OK;
        Beam__GetArtifactResponse response = BEAM__GET_ARTIFACT_RESPONSE__INIT;
        response.data = tb_proto_data(tb_buffer_bytes(chunk));
        TB_TRY(tb_rpc_send_proto(call, &response, err));
    }
}

static tb_status get_artifact(void *self, tb_bytes bytes, tb_rpc_call *call, tb_error *err)
{
    tb_arena arena = {0};
    tb_buffer chunk = {0};
    const Beam__GetArtifactRequest *request =
        tb_proto_unpack(&beam__get_artifact_request__descriptor, bytes, &arena);
    tb_status status = request ? send_chunks(self, request->artifact, call, &chunk, err)
                               : tb_error_set(err, TB_INVALID, "malformed GetArtifactRequest");
    tb_buffer_deinit(&chunk);
    tb_arena_deinit(&arena);
    return status;
}

tb_status tb_service_open(const tb_rpc_listener *listener, const tb_expander *expander,
                          const tb_artifacts *artifacts, tb_rpc_server **out, tb_error *err)
{
    const tb_rpc_method methods[] = {
        {TB_METHOD_EXPAND, expand, (void *)expander},
        {TB_METHOD_DISCOVER, discover, (void *)expander},
        {TB_METHOD_RESOLVE_ARTIFACTS, resolve_artifacts, NULL},
        {TB_METHOD_GET_ARTIFACT, get_artifact, (void *)artifacts},
    };
    return tb_rpc_server_open(listener, methods, TB_COUNT(methods), out, err);
}
