#include "expansion/local.h"

#include "data/type.h"
#include "data/window_fn.h"
#include "expansion/builder.h"
#include "expansion/environment.h"
#include "expansion/pipeline.h"
#include "expansion/request.h"
#include "expansion/windowing.h"

#define PRECOMPILED_FIRST_LINE "tiebeam-expansion 1\n"
#define INPUT_NAMESPACE TB_LOCAL_NAMESPACE "_input"

static tb_status add_input(tb_subgraph *inputs, const tb_local_input *input,
                           Beam__PTransform *transform, tb_error *err)
{
    const tb_coder *coder;
    TB_TRY(tb_type_check(&input->type, err));
    TB_TRY(tb_window_fn_check(input->window_fn, err));
    TB_TRY(tb_coder_for_type(&input->type, inputs->draft.arena, &coder, err));
    tb_windowing windowing = tb_windowing_new(inputs, input->window_fn);
    windowing.strategy.environment_id = TB_LOCAL_NAMESPACE "_environment";

    Beam__PCollection collection = BEAM__PCOLLECTION__INIT;
    collection.unique_name = tb_draft_text(&inputs->draft, "%s", input->tag);
    collection.coder_id = tb_subgraph_coder(inputs, coder);
    collection.windowing_strategy_id = tb_subgraph_windowing(inputs, &windowing.strategy);
    collection.is_bounded =
        input->unbounded ? BEAM__IS_BOUNDED__ENUM__UNBOUNDED : BEAM__IS_BOUNDED__ENUM__BOUNDED;
    tb_draft_put(&inputs->draft, transform, "inputs", collection.unique_name,
                 tb_subgraph_collection(inputs, &collection));
    return tb_draft_check(&inputs->draft, err);
}

/* `inputs` are the caller's components, which the response gains. */
static tb_status expand_with_inputs(const tb_expander *expander, Beam__PTransform *transform,
                                    Beam__Components *inputs, bool references_only, tb_draft *draft,
                                    Beam__ExpansionResponse **out, tb_error *err)
{
    Beam__ExpansionRequest request = BEAM__EXPANSION_REQUEST__INIT;
    request.namespace_ = TB_LOCAL_NAMESPACE;
    request.transform = transform;
    request.components = inputs;
    request.components->n_environments = 0;
    TB_TRY(tb_expand_request(expander, &request, references_only, draft->arena, out, err));
    tb_components_merge(draft, (*out)->components, request.components);
    return tb_draft_check(draft, err);
}

/* Plays the SDK's part, with `inputs` as its pipeline. */
static tb_status send_request(const tb_expander *expander, const tb_local_call *call,
                              bool references_only, tb_subgraph *inputs,
                              Beam__ExpansionResponse **out, tb_error *err)
{
    tb_arena *arena = inputs->draft.arena;
    Beam__PTransform transform = BEAM__PTRANSFORM__INIT;
    TB_TRY(tb_call_spec(call->entry, &call->config, arena, &transform.spec, err));
    for (size_t i = 0; i < call->input_count; i++) {
        tb_status status = add_input(inputs, &call->inputs[i], &transform, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "input '%s'", call->inputs[i].tag);
        if (call->entry->caller_names_inputs)
            tb_input_position_annotate(&inputs->draft, &transform, call->inputs[i].tag, i);
    }

    return expand_with_inputs(expander, &transform, inputs->response->components, references_only,
                              &inputs->draft, out, err);
}

static tb_status expand(const tb_expander *expander, const tb_local_call *call,
                        bool references_only, tb_arena *arena, Beam__ExpansionResponse **out,
                        tb_error *err)
{
    tb_subgraph inputs;
    tb_status status = tb_subgraph_init(&inputs, INPUT_NAMESPACE, tb_bytes_of(NULL, 0), arena, err);
    if (status == TB_OK)
        status = send_request(expander, call, references_only, &inputs, out, err);
    tb_subgraph_deinit(&inputs);
    return tb_proto_blame_memory(status, err);
}

tb_status tb_expand_local(const tb_expander *expander, const tb_local_call *call, tb_arena *arena,
                          Beam__ExpansionResponse **out, tb_error *err)
{
    return expand(expander, call, false, arena, out, err);
}

/* Keeps, of any map of Components, the entries that describe the inputs. */
static size_t keep_inputs(void *map, size_t count)
{
    Beam__Components__CodersEntry **entries = map;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(entries[i]->key, INPUT_NAMESPACE, strlen(INPUT_NAMESPACE)) == 0)
            entries[kept++] = entries[i];
    return kept;
}

static tb_status expand_again(const tb_expander *expander, tb_bytes file, tb_arena *arena,
                              Beam__ExpansionResponse **out, tb_error *err)
{
    size_t skipped = strlen(PRECOMPILED_FIRST_LINE);
    Beam__ExpansionResponse *old = NULL, *inputs = NULL;
    if (file.size > skipped && memcmp(file.data, PRECOMPILED_FIRST_LINE, skipped) == 0) {
        tb_bytes message = tb_bytes_of(file.data + skipped, file.size - skipped);
        old = tb_proto_unpack(&beam__expansion_response__descriptor, message, arena);
        inputs = tb_proto_unpack(&beam__expansion_response__descriptor, message, arena);
    }
    if (!old || !inputs || !old->transform || !old->components)
        return tb_error_set(err, TB_INVALID, "it is not a precompiled expansion in format 1");
    Beam__Components *kept = inputs->components;
    kept->n_transforms = 0;
    kept->n_pcollections = keep_inputs(TB_MAP(kept, pcollections));
    kept->n_coders = keep_inputs(TB_MAP(kept, coders));
    kept->n_windowing_strategies = keep_inputs(TB_MAP(kept, windowing_strategies));
    inputs->transform->unique_name = "";
    TB_TRY(
        expand_with_inputs(expander, inputs->transform, kept, true, &(tb_draft){arena}, out, err));

    for (size_t i = 0; i < old->transform->n_outputs; i++) {
        const char *tag = old->transform->outputs[i]->key;
        const char *id = tb_map_get(TB_MAP((*out)->transform, outputs), tag);
        tb_status status = tb_check_same_output(old->components, old->transform->outputs[i]->value,
                                                (*out)->components, id ? id : "", arena, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "output '%s'", tag);
    }
    return TB_OK;
}

/* Of `call`, or else of the one in `file`. */
static tb_status precompile(const tb_registry *registry, const tb_local_call *call, tb_bytes file,
                            tb_buffer *out, tb_error *err)
{
    tb_arena arena = {0};
    tb_buffer environment = {0};
    tb_environment_pack_blank(&environment);
    tb_expander expander = {registry, tb_buffer_bytes(&environment)};
    Beam__ExpansionResponse *response = NULL;
    tb_status status = tb_buffer_check(&environment, err);
    if (status == TB_OK)
        status = call ? expand(&expander, call, true, &arena, &response, err)
                      : expand_again(&expander, file, &arena, &response, err);
    if (status == TB_OK) {
        tb_buffer_printf(out, PRECOMPILED_FIRST_LINE);
        tb_proto_append(response, out);
        status = tb_buffer_check(out, err);
    }
    tb_buffer_deinit(&environment);
    tb_arena_deinit(&arena);
    return status;
}

tb_status tb_expand_precompiled(const tb_registry *registry, const tb_local_call *call,
                                tb_buffer *out, tb_error *err)
{
    return precompile(registry, call, tb_bytes_of(NULL, 0), out, err);
}

tb_status tb_upgrade_precompiled(const tb_registry *registry, tb_bytes file, tb_buffer *out,
                                 tb_error *err)
{
    return precompile(registry, NULL, file, out, err);
}
