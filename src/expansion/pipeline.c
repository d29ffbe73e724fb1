/* The pipeline keeps its composites and their output PCollections, so nothing outside them needs
 * to change. Only what lies inside is replaced. */
#include "expansion/pipeline.h"

#include "data/window_fn.h"
#include "expansion/request.h"
#include "expansion/subgraph.h"
#include "expansion/urns.h"
#include "plugin/leaf.h"

#define SCHEMA_TRANSFORM_PREFIX "beam:schematransform:"

enum {
    MAX_NESTING = 256
};

/* The entries of any map of Components, as far as their keys. */
typedef Beam__Components__CodersEntry keyed_entry;

typedef struct rewrite {
    const tb_expander *expander;
    tb_draft draft;
    const Beam__Components *old;
    Beam__Components fresh;
    Beam__Pipeline *pipeline;
    const char *generation; /* No old id begins with it. */
    char *environment_id;
    size_t count;
    tb_table dropped_transforms;
    tb_table dropped_collections;
    tb_table old_environments;
} rewrite;

/* What lies inside one composite. */
typedef struct contents {
    tb_table transforms;
    tb_table produced;
    bool has_our_leaf;
} contents;

static void set_add(tb_draft *draft, tb_table *set, const char *id, void *value)
{
    tb_table_entry *entry = tb_table_insert(set, tb_key(id));
    if (entry)
        entry->value = value;
    draft->failed |= !entry;
}

static bool set_has(const tb_table *set, const char *id)
{
    return tb_table_get(set, tb_key(id)) != NULL;
}

static bool is_our_leaf(const Beam__PTransform *transform, tb_arena *arena)
{
    if (strcmp(tb_spec_urn(transform->spec), TB_URN_PARDO) != 0)
        return false;
    Beam__ParDoPayload *payload = tb_proto_unpack(&beam__par_do_payload__descriptor,
                                                  tb_proto_bytes(transform->spec->payload), arena);
    return payload && strcmp(tb_spec_urn(payload->do_fn), TB_DOFN_URN) == 0;
}

static tb_status survey(rewrite *work, const Beam__PTransform *composite, unsigned depth,
                        contents *out, tb_error *err)
{
    for (size_t i = 0; i < composite->n_subtransforms; i++) {
        const char *id = composite->subtransforms[i];
        Beam__PTransform *part = tb_map_get(TB_MAP(work->old, transforms), id);
        if (!part || set_has(&out->transforms, id) || depth == MAX_NESTING)
            return tb_error_set(err, TB_INVALID,
                                "its part '%s' is missing, repeated or nested too deeply", id);
        set_add(&work->draft, &out->transforms, id, part);
        for (size_t j = 0; j < part->n_outputs; j++)
            set_add(&work->draft, &out->produced, part->outputs[j]->value, part);
        out->has_our_leaf = out->has_our_leaf || is_our_leaf(part, work->draft.arena);
        TB_TRY(survey(work, part, depth + 1, out, err));
    }
    return tb_draft_check(&work->draft, err);
}

static bool lists_input(const Beam__PTransform *transform, const char *id)
{
    for (size_t i = 0; i < transform->n_inputs; i++)
        if (strcmp(transform->inputs[i]->value, id) == 0)
            return true;
    return false;
}

/* Java may renumber what the parts read and leave the composite's own list as it was. */
static tb_status check_inputs(const Beam__PTransform *root, const contents *inside, tb_error *err)
{
    for (size_t i = 0; i < inside->transforms.count; i++) {
        const Beam__PTransform *part = inside->transforms.entries[i].value;
        for (size_t j = 0; j < part->n_inputs; j++) {
            const char *id = part->inputs[j]->value;
            if (!set_has(&inside->produced, id) && !lists_input(root, id))
                return tb_error_set(err, TB_INVALID,
                                    "its parts read '%s', which it does not list as an input; give "
                                    "each step of the pipeline a name of its own",
                                    id);
        }
    }
    return TB_OK;
}

typedef struct shape {
    const tb_type *type;
    tb_window_fn window_fn;
    bool unbounded;
} shape;

static tb_status read_shape(const Beam__Components *components, const char *id, tb_arena *arena,
                            shape *out, tb_error *err)
{
    const Beam__PCollection *collection = tb_map_get(TB_MAP(components, pcollections), id);
    const Beam__WindowingStrategy *strategy =
        collection ? tb_map_get(TB_MAP(components, windowing_strategies),
                                collection->windowing_strategy_id)
                   : NULL;
    if (!strategy || !strategy->window_fn)
        return tb_error_set(err, TB_INVALID, "the PCollection '%s' is missing or incomplete", id);
    const tb_coder *coder;
    TB_TRY(tb_callers_coder(components, collection->coder_id, arena, &coder, err));
    out->type = &coder->type;
    out->unbounded = collection->is_bounded == BEAM__IS_BOUNDED__ENUM__UNBOUNDED;
    return tb_window_fn_from_beam(strategy->window_fn->urn,
                                  tb_proto_bytes(strategy->window_fn->payload), &out->window_fn,
                                  err);
}

tb_status tb_check_same_output(const Beam__Components *old, const char *old_id,
                               const Beam__Components *fresh, const char *fresh_id, tb_arena *arena,
                               tb_error *err)
{
    shape was, now;
    TB_TRY(read_shape(old, old_id, arena, &was, err));
    TB_TRY(read_shape(fresh, fresh_id, arena, &now, err));
    if (!tb_type_fits(was.type, now.type) || !tb_type_fits(now.type, was.type))
        return tb_error_set(err, TB_INVALID,
                            "its schema would change from (%s) to (%s); build the pipeline again "
                            "from its source",
                            tb_element_text(was.type, arena), tb_element_text(now.type, arena));
    if (was.unbounded != now.unbounded || !tb_window_fn_equal(was.window_fn, now.window_fn))
        return tb_error_set(err, TB_INVALID,
                            "its windowing or boundedness would change; build the pipeline again "
                            "from its source");
    return TB_OK;
}

static void rename_collection(Beam__Components *components, const char *from, char *to)
{
    for (size_t i = 0; i < components->n_transforms; i++) {
        Beam__PTransform *transform = components->transforms[i]->value;
        for (size_t j = 0; j < transform->n_inputs; j++)
            if (strcmp(transform->inputs[j]->value, from) == 0)
                transform->inputs[j]->value = to;
        for (size_t j = 0; j < transform->n_outputs; j++)
            if (strcmp(transform->outputs[j]->value, from) == 0)
                transform->outputs[j]->value = to;
    }
}

/* Has the new parts write to the PCollections that the rest of the pipeline reads. */
static tb_status reuse_outputs(rewrite *work, const Beam__PTransform *root,
                               Beam__ExpansionResponse *response, tb_error *err)
{
    if (root->n_outputs != response->transform->n_outputs)
        return tb_error_set(err, TB_INVALID, "it has %zu outputs, and would have %zu",
                            root->n_outputs, response->transform->n_outputs);
    for (size_t i = 0; i < root->n_outputs; i++) {
        const char *tag = response->transform->outputs[i]->key;
        const char *fresh_id = response->transform->outputs[i]->value;
        char *old_id = tb_map_get(TB_MAP(root, outputs), tag);
        if (!old_id)
            return tb_error_set(err, TB_INVALID, "it would gain the output '%s'", tag);
        tb_status status = tb_check_same_output(work->old, old_id, response->components, fresh_id,
                                                work->draft.arena, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "output '%s'", tag);
        rename_collection(response->components, fresh_id, old_id);
        set_add(&work->draft, &work->dropped_collections, fresh_id, work);
        set_add(&work->draft, &work->dropped_collections, old_id, NULL);
    }
    return TB_OK;
}

static void drop_contents(rewrite *work, const contents *inside)
{
    for (size_t i = 0; i < inside->transforms.count; i++) {
        const tb_table_entry *entry = &inside->transforms.entries[i];
        const Beam__PTransform *part = entry->value;
        set_add(&work->draft, &work->dropped_transforms, entry->key.data, work);
        if (*part->environment_id)
            set_add(&work->draft, &work->old_environments, part->environment_id, work);
    }
    for (size_t i = 0; i < inside->produced.count; i++)
        set_add(&work->draft, &work->dropped_collections, inside->produced.entries[i].key.data,
                work);
}

/* Prism fuses only steps whose environments have one id, so all expansions share the first's. */
static void adopt(rewrite *work, Beam__ExpansionResponse *response)
{
    Beam__Components *components = response->components;
    if (work->environment_id)
        components->n_environments = 0;
    else
        work->environment_id = components->environments[0]->key;
    for (size_t i = 0; i < components->n_transforms; i++)
        if (*components->transforms[i]->value->environment_id)
            components->transforms[i]->value->environment_id = work->environment_id;
    for (size_t i = 0; i < components->n_windowing_strategies; i++)
        components->windowing_strategies[i]->value->environment_id = work->environment_id;
    tb_components_merge(&work->draft, &work->fresh, components);

    for (size_t i = 0; i < response->n_requirements; i++)
        tb_draft_append_once(&work->draft, work->pipeline, "requirements",
                             response->requirements[i]);
}

static tb_status replace_contents(rewrite *work, Beam__PTransform *root, const contents *inside,
                                  tb_error *err)
{
    TB_TRY(check_inputs(root, inside, err));
    Beam__ExpansionRequest request = BEAM__EXPANSION_REQUEST__INIT;
    request.components = (Beam__Components *)work->old;
    request.transform = root;
    request.namespace_ = tb_draft_text(&work->draft, "%s%zu", work->generation, ++work->count);
    Beam__ExpansionResponse *response;
    TB_TRY(tb_expand_request(work->expander, &request, false, work->draft.arena, &response, err));

    drop_contents(work, inside);
    TB_TRY(reuse_outputs(work, root, response, err));
    adopt(work, response);
    root->spec = response->transform->spec;
    root->subtransforms = response->transform->subtransforms;
    root->n_subtransforms = response->transform->n_subtransforms;
    return tb_draft_check(&work->draft, err);
}

/* Other services use the same prefix. A composite with our leaves is expanded even if its URN is
 * unknown, so that a missing plugin is an error. */
static tb_status expand_if_ours(rewrite *work, Beam__PTransform *transform, tb_error *err)
{
    const char *urn = tb_spec_urn(transform->spec);
    if (strncmp(urn, SCHEMA_TRANSFORM_PREFIX, strlen(SCHEMA_TRANSFORM_PREFIX)) != 0)
        return TB_OK;

    contents inside = {0};
    const tb_entry *entry;
    tb_status status = survey(work, transform, 0, &inside, err);
    if (status == TB_OK && (inside.has_our_leaf ||
                            tb_registry_find(work->expander->registry, urn, &entry, err) == TB_OK))
        status = replace_contents(work, transform, &inside, err);
    tb_table_deinit(&inside.transforms);
    tb_table_deinit(&inside.produced);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", transform->unique_name);
}

static bool any_key_begins(const void *entries, size_t count, const char *prefix)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(((keyed_entry *const *)entries)[i]->key, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static const char *unused_prefix(tb_draft *draft, const Beam__Components *old)
{
    for (size_t n = 1;; n++) {
        const char *prefix = tb_draft_text(draft, "tiebeam%zu_", n);
        if (draft->failed || (!any_key_begins(TB_MAP(old, transforms), prefix) &&
                              !any_key_begins(TB_MAP(old, coders), prefix)))
            return prefix;
    }
}

static size_t remove_keys(void *entries, size_t count, const tb_table *keys)
{
    keyed_entry **items = entries;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!set_has(keys, items[i]->key))
            items[kept++] = items[i];
    return kept;
}

/* An old environment goes, with its endpoint and token, unless some other transform runs in it. */
static void remove_replaced(rewrite *work, Beam__Components *all)
{
    all->n_transforms = remove_keys(TB_MAP(all, transforms), &work->dropped_transforms);
    all->n_pcollections = remove_keys(TB_MAP(all, pcollections), &work->dropped_collections);
    for (size_t i = 0; i < all->n_transforms; i++) {
        const Beam__PTransform *transform = all->transforms[i]->value;
        if (transform && set_has(&work->old_environments, transform->environment_id))
            set_add(&work->draft, &work->old_environments, transform->environment_id, NULL);
    }
    for (size_t i = 0; i < all->n_windowing_strategies; i++) {
        Beam__WindowingStrategy *strategy = all->windowing_strategies[i]->value;
        if (strategy && set_has(&work->old_environments, strategy->environment_id))
            strategy->environment_id = work->environment_id;
    }
    all->n_environments = remove_keys(TB_MAP(all, environments), &work->old_environments);
}

static tb_status rewrite_pipeline(rewrite *work, tb_bytes bytes, tb_buffer *out, tb_error *err)
{
    Beam__Pipeline *pipeline =
        tb_proto_unpack(&beam__pipeline__descriptor, bytes, work->draft.arena);
    if (!pipeline && tb_proto_check(&beam__pipeline__descriptor, bytes, err) == TB_UNSUPPORTED)
        return TB_UNSUPPORTED;
    if (!pipeline || !pipeline->components || !pipeline->n_root_transform_ids)
        return tb_error_set(err, TB_INVALID, "it is not a Beam Pipeline message in binary form");
    work->pipeline = pipeline;
    work->old = pipeline->components;
    work->generation = unused_prefix(&work->draft, work->old);

    size_t requirement_count = pipeline->n_requirements;
    char **requirements = pipeline->requirements;
    pipeline->n_requirements = 0;
    for (size_t i = 0; i < requirement_count; i++)
        tb_draft_append_once(&work->draft, pipeline, "requirements", requirements[i]);

    for (size_t i = 0; i < work->old->n_transforms; i++) {
        const Beam__Components__TransformsEntry *entry = work->old->transforms[i];
        if (entry->value && !set_has(&work->dropped_transforms, entry->key))
            TB_TRY(expand_if_ours(work, entry->value, err));
    }

    work->fresh.base = work->old->base; /* With any fields that are unknown here. */
    tb_components_merge(&work->draft, &work->fresh, work->old);
    remove_replaced(work, &work->fresh);
    pipeline->components = &work->fresh;
    TB_TRY(tb_draft_check(&work->draft, err));
    tb_proto_append(pipeline, out);
    return tb_buffer_check(out, err);
}

tb_status tb_expand_pipeline(const tb_expander *expander, tb_bytes pipeline, tb_buffer *out,
                             size_t *count, tb_error *err)
{
    tb_arena arena = {0};
    rewrite work = {.expander = expander, .draft = {&arena}, .fresh = BEAM__COMPONENTS__INIT};
    tb_status status = rewrite_pipeline(&work, pipeline, out, err);
    *count = work.count;
    tb_table_deinit(&work.dropped_transforms);
    tb_table_deinit(&work.dropped_collections);
    tb_table_deinit(&work.old_environments);
    tb_arena_deinit(&arena);
    return status;
}
