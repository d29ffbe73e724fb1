/* From the caller's PCollections to a transform's inputs. */
#include "base/names.h"
#include "expansion/builder.h"
#include "expansion/request.h"

tb_status tb_callers_coder(const Beam__Components *components, const char *id, tb_arena *arena,
                           const tb_coder **out, tb_error *err)
{
    tb_coder_map coders = {TB_MAP(components, coders)};
    TB_TRY(tb_coder_load(id, tb_coder_map_lookup, &coders, arena, out, err));
    const tb_coder *opaque = tb_coder_find_opaque(*out);
    if (opaque)
        return tb_error_set(err, TB_UNSUPPORTED, "the coder %s is private to the calling SDK",
                            opaque->urn);
    if ((*out)->kind >= TB_CODER_GLOBAL_WINDOW)
        return tb_error_set(err, TB_UNSUPPORTED, "the coder %s is not one for plain elements",
                            (*out)->urn);
    return TB_OK;
}

/* Python tags the members of a tuple "0", "1"..., and Go its unnamed inputs "i0", "i1"... */
static bool is_position(const char *tag, size_t position)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", position);
    return strcmp(tag + (tag[0] == 'i'), digits) == 0;
}

static tb_status match_tag(const tb_entry *entry, const char *tag, size_t given_count, size_t *out,
                           tb_error *err)
{
    if (entry->input_count == 0)
        return tb_error_set(err, TB_INVALID,
                            "it is a source and takes no input; apply it to the pipeline itself");
    size_t others_required = 0;
    for (*out = 0; *out < entry->input_count; ++*out) {
        if (strcmp(entry->input_tags[*out], tag) == 0)
            return TB_OK;
        others_required += *out > 0 && !entry->input_is_optional[*out];
    }
    for (*out = 0; *out < entry->input_count; ++*out)
        if (is_position(tag, *out))
            return TB_OK;

    /* Each SDK makes up a tag of its own for a lone input. */
    *out = 0;
    if (given_count == 1 && others_required == 0)
        return TB_OK;
    return tb_names_unknown("input", tag, entry->input_tags, entry->input_count, err);
}

static tb_status load_input(tb_build *build, const Beam__Components *components, char *id,
                            tb_node **out, tb_error *err)
{
    const Beam__PCollection *collection = tb_map_get(TB_MAP(components, pcollections), id);
    if (!collection)
        return tb_error_set(err, TB_INVALID, "the request lacks the PCollection '%s'", id);
    const Beam__WindowingStrategy *strategy =
        tb_map_get(TB_MAP(components, windowing_strategies), collection->windowing_strategy_id);
    if (!strategy)
        return tb_error_set(err, TB_INVALID, "the request lacks the windowing strategy '%s'",
                            collection->windowing_strategy_id);

    const tb_coder *coder;
    tb_status status = tb_callers_coder(components, collection->coder_id,
                                        build->subgraph.draft.arena, &coder, err);
    if (status == TB_UNSUPPORTED) {
        tb_error cause = *err;
        return tb_error_set(err, status,
                            "%.1500s. Give its elements a schema of standard types: in Python, "
                            "beam.Row with typed values, or with_output_types of a NamedTuple that "
                            "was given to beam.coders.registry.register_row; in "
                            "Java, setRowSchema; in Go, a registered struct",
                            cause.message);
    }
    TB_TRY(status);

    tb_windowing windowing;
    TB_TRY(tb_windowing_copy(&build->subgraph, strategy, &windowing, err));
    TB_TRY(tb_node_new(build, &coder->type, &windowing,
                       collection->is_bounded == BEAM__IS_BOUNDED__ENUM__UNBOUNDED, out, err));
    (*out)->id = id;
    (*out)->is_callers = true;
    return TB_OK;
}

tb_status tb_inputs_connect(tb_frame *root, const Beam__ExpansionRequest *request, tb_node ***out,
                            tb_error *err)
{
    if (root->entry->caller_names_inputs)
        TB_TRY(tb_inputs_name(root, request->transform, err));
    const tb_entry *entry = root->entry;
    tb_draft *draft = tb_place_draft(&root->place);
    tb_node **nodes = *out = tb_draft_array(draft, entry->input_count, sizeof *nodes);
    if (!nodes)
        return tb_error_nomem(err);

    const Beam__PTransform *given = request->transform;
    size_t count = given->n_inputs;
    size_t *positions = tb_draft_array(draft, count, sizeof *positions);
    if (!positions)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        TB_TRY(match_tag(entry, given->inputs[i]->key, count, &positions[i], err));

    /* In the entry's order, so that the order of the caller's map does not show in the result. */
    for (size_t position = 0; position < entry->input_count; position++) {
        const char *tag = entry->input_tags[position];
        for (size_t i = 0; i < count; i++) {
            if (positions[i] != position)
                continue;
            if (nodes[position])
                return tb_error_set(err, TB_INVALID, "the input '%s' is given twice", tag);
            char *id = given->inputs[i]->value;
            tb_status status =
                load_input(root->build, request->components, id, &nodes[position], err);
            if (status != TB_OK)
                return tb_error_wrap(err, status, "input '%s'", tag);
            tb_draft_put(draft, root->place.composite, "inputs", given->inputs[i]->key, id);
            TB_TRY(tb_caller_take(&root->place, request, &nodes[position], err));
            tb_estimate_receive(draft, given, given->inputs[i]->key, nodes[position]);
        }
        if (!nodes[position] && !entry->input_is_optional[position])
            return tb_error_set(err, TB_INVALID, "the input '%s' is missing", tag);
    }
    return TB_OK;
}
