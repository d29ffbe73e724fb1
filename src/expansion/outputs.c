/* From a transform's outputs to PCollections that the caller's SDK can take. */
#include "data/type_text.h"
#include "expansion/builder.h"
#include "expansion/python_names.h"
#include "expansion/request.h"

bool tb_type_fits(const tb_type *type, const tb_type *room)
{
    if (type->kind != room->kind || type->field_count != room->field_count ||
        (type->nullable && !room->nullable))
        return false;
    if (room->precision && (room->precision != type->precision || room->scale != type->scale))
        return false;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (type->kind == TB_ROW && strcmp(type->fields[i].name, room->fields[i].name) != 0)
            return false;
        if (!tb_type_fits(&type->fields[i].type, &room->fields[i].type))
            return false;
    }
    return true;
}

const char *tb_element_text(const tb_type *type, tb_arena *arena)
{
    tb_buffer text = {0};
    if (type->kind == TB_ROW)
        tb_schema_print(type, &text);
    else
        tb_type_print(type, &text);
    const char *kept = tb_arena_strdup(arena, tb_buffer_text(&text));
    tb_buffer_deinit(&text);
    return kept ? kept : "";
}

/* Python numbers a coder request that has no tag, and Go gives it a fixed one. */
static tb_output *requested_output(tb_output *outputs, const char *tag)
{
    for (tb_output *output = outputs; output; output = output->next)
        if (strcmp(output->tag, tag) == 0)
            return output;
    return outputs && !outputs->next ? outputs : NULL;
}

/* With no type hint on the transform, Python still asks for its coder for Any. */
static bool means_any_coder(const Beam__Components *components, const char *coder_id)
{
    const Beam__Coder *coder = tb_map_get(TB_MAP(components, coders), coder_id);
    return coder && strcmp(tb_spec_urn(coder->spec), "beam:coder:pickled_python:v1") == 0;
}

static tb_status honour_coder_request(tb_frame *root, const Beam__Components *components,
                                      const char *tag, const char *coder_id, tb_error *err)
{
    if (means_any_coder(components, coder_id))
        return TB_OK;
    tb_arena *arena = tb_place_draft(&root->place)->arena;
    tb_output *output = requested_output(root->outputs, tag);
    if (!output)
        return tb_error_set(err, TB_INVALID,
                            "there are several outputs and none has that tag; the main one is "
                            "'output'");
    const tb_coder *coder;
    TB_TRY(tb_callers_coder(components, coder_id, arena, &coder, err));
    const tb_type *type = &output->node->collection.type;
    if (!tb_type_fits(type, &coder->type))
        return tb_error_set(
            err, TB_INVALID, "%s holds (%s), but the output is (%s); ask for that, or for no coder",
            coder->urn, tb_element_text(&coder->type, arena), tb_element_text(type, arena));
    return tb_step_identity(&root->place, "Recode", output->node, coder, &output->node, err);
}

tb_status tb_outputs_publish(tb_frame *root, const Beam__ExpansionRequest *request, tb_error *err)
{
    for (size_t i = 0; i < request->n_output_coder_requests; i++) {
        const char *tag = request->output_coder_requests[i]->key;
        tb_status status = honour_coder_request(root, request->components, tag,
                                                request->output_coder_requests[i]->value, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "cannot honour output_coder_requests for '%s'", tag);
    }

    for (tb_output *output = root->outputs; output; output = output->next) {
        /* A precompiled file outlives the sizes of its day. */
        if (!root->build->references_only)
            tb_estimate_publish(tb_place_draft(&root->place), root->place.composite, output);
        if (tb_caller_is_python(&root->place))
            TB_TRY(tb_python_check_names(&output->node->collection.type, err));
        TB_TRY(tb_caller_give(&root->place, request, &output->node, err));
        /* Python and Java give an output a coder id of their own, which would then differ from the
         * one on the other side of the runner's step. */
        if (output->node->meets_runner_step)
            TB_TRY(
                tb_step_identity(&root->place, "Output", output->node, NULL, &output->node, err));
        tb_draft_put(tb_place_draft(&root->place), root->place.composite, "outputs", output->tag,
                     output->node->id);
    }
    return TB_OK;
}
