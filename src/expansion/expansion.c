#include "expansion/expansion.h"

#include "expansion/optimizer/optimizer.h"
#include "expansion/request.h"
#include "expansion/subgraph.h"
#include "util/utf8.h"

static tb_status answer(const tb_expander *expander, tb_bytes bytes, tb_arena *arena,
                        Beam__ExpansionResponse **out, tb_error *err)
{
    Beam__Components none = BEAM__COMPONENTS__INIT;
    Beam__ExpansionRequest *request =
        tb_proto_unpack(&beam__expansion_request__descriptor, bytes, arena);
    if (!request &&
        tb_proto_check(&beam__expansion_request__descriptor, bytes, err) == TB_UNSUPPORTED)
        return TB_UNSUPPORTED;
    if (!request || !request->transform)
        return tb_error_set(err, TB_INVALID,
                            "the message is not an ExpansionRequest with a transform");
    if (!request->components)
        request->components = &none;
    if (strcmp(tb_spec_urn(request->transform->spec), TB_OPTIMIZE_URN) == 0)
        return tb_optimize(request, arena, out, err);
    TB_TRY(tb_expand_request(expander, request, false, arena, out, err));

    /* SDKs look up the inputs, and what they refer to, among the returned components. */
    tb_draft draft = {arena};
    tb_components_merge(&draft, (*out)->components, request->components);
    return tb_draft_check(&draft, err);
}

tb_status tb_expand(const tb_expander *expander, tb_bytes request, tb_buffer *response)
{
    tb_arena arena = {0};
    tb_error err;
    Beam__ExpansionResponse *expanded = NULL, refusal = BEAM__EXPANSION_RESPONSE__INIT;
    tb_status status =
        tb_proto_blame_memory(answer(expander, request, &arena, &expanded, &err), &err);
    if (status != TB_OK) {
        /* A message may quote a file, and SDKs cannot parse a string that is not UTF-8. */
        tb_utf8_repair(err.message);
        refusal.error = err.message;
        expanded = &refusal;
    }
    tb_proto_append(expanded, response);
    tb_arena_deinit(&arena);
    return status;
}
