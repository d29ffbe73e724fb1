#include "plan.h"

#include "expansion/urns.h"
#include "stage/urns.h"

#define WINDOWED_CODER_URN "beam:coder:windowed_value:v1"

void *tb_plan_entry(tb_plan *plan, tb_table *table, tb_bytes key, size_t size)
{
    tb_table_entry *entry = tb_table_insert(table, key);
    if (entry && !entry->value)
        entry->value = tb_draft_array(&plan->draft, 1, size);
    plan->draft.failed |= !entry;
    return entry ? entry->value : NULL;
}

static char *add_coder(tb_plan *plan, const char *urn, const char *first, const char *second)
{
    tb_draft *draft = &plan->draft;
    Beam__Coder coder = BEAM__CODER__INIT;
    coder.spec = tb_draft_spec(draft, urn, TB_NO_PAYLOAD);
    if (first) {
        tb_draft_append(draft, &coder, "component_coder_ids", first);
        tb_draft_append(draft, &coder, "component_coder_ids", second);
    }
    char *id = tb_draft_text(draft, "coder%zu", plan->shared.n_coders);
    tb_draft_put(draft, &plan->shared, "coders", id, tb_draft_keep(draft, &coder));
    return id;
}

tb_status tb_plan_coder(tb_plan *plan, const char *id, const tb_coder **out, tb_error *err)
{
    TB_TRY(tb_draft_check(&plan->draft, err));
    tb_coder_map coders = {TB_MAP(&plan->shared, coders)};
    return tb_coder_load(id, tb_coder_map_lookup, &coders, plan->draft.arena, out, err);
}

static tb_status add_flow(tb_plan *plan, const char *id, const Beam__PCollection *collection,
                          tb_error *err)
{
    tb_flow *flow = tb_plan_entry(plan, &plan->flows, tb_key(id), sizeof *flow);
    if (!flow || !collection)
        return tb_error_nomem(err);
    const Beam__WindowingStrategy *strategy = tb_map_get(
        TB_MAP(plan->components, windowing_strategies), collection->windowing_strategy_id);
    flow->id = id;
    flow->due_round = SIZE_MAX;
    flow->collection = collection;
    flow->merges_windows = strategy->merge_status == BEAM__MERGE_STATUS__ENUM__NEEDS_MERGE;
    flow->coder_id =
        add_coder(plan, WINDOWED_CODER_URN, collection->coder_id, strategy->window_coder_id);
    flow->coder_message = tb_map_get(TB_MAP(&plan->shared, coders), flow->coder_id);
    return tb_plan_coder(plan, flow->coder_id, &flow->coder, err);
}

static tb_flow *flow_of(const tb_plan *plan, const char *id)
{
    return tb_table_get(&plan->flows, tb_key(id));
}

static void add_port(tb_plan *plan, tb_port_kind kind, size_t round, tb_flow *flow,
                     const char *name)
{
    char *id = tb_draft_text(&plan->draft, "port%d/%zu/%s/%s", kind, round, flow->id, name);
    tb_port *port = tb_plan_entry(plan, &plan->ports, tb_key(id), sizeof *port);
    if (port)
        *port = (tb_port){kind, round, flow, name};
    if (round >= plan->round_count)
        plan->round_count = round + 1;
}

static tb_status store(tb_plan *plan, tb_flow *flow, size_t until_round, tb_error *err)
{
    if (until_round > flow->last_round)
        flow->last_round = until_round;
    if (flow->collection->is_bounded == BEAM__IS_BOUNDED__ENUM__UNBOUNDED)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "the transform groups or waits for an unbounded collection, which "
                            "needs a runner");
    if (flow->is_computed)
        add_port(plan, TB_PORT_STORE, flow->round, flow, "");
    return TB_OK;
}

static tb_status make_available(tb_plan *plan, tb_flow *flow, size_t round, tb_error *err)
{
    if (flow->is_computed && flow->round == round)
        return TB_OK;
    add_port(plan, TB_PORT_LOAD, round, flow, "");
    return store(plan, flow, round, err);
}

static bool is_side_input(const Beam__ParDoPayload *pardo, const char *tag)
{
    return pardo && tb_map_get(TB_MAP(pardo, side_inputs), tag);
}

static void need_by(tb_flow *flow, size_t round)
{
    if (round < flow->due_round)
        flow->due_round = round;
}

/* Puts it in the first round that it can run in. */
static tb_status add_step(tb_plan *plan, const char *id, const Beam__PTransform *transform,
                          const Beam__ParDoPayload *pardo, tb_error *err)
{
    tb_planned_step *step = tb_plan_entry(plan, &plan->steps, tb_key(id), sizeof *step);
    if (!step || !transform || plan->draft.failed)
        return tb_error_nomem(err);
    *step = (tb_planned_step){0, transform, pardo};
    for (size_t i = 0; i < transform->n_inputs; i++) {
        size_t round = flow_of(plan, transform->inputs[i]->value)->round +
                       is_side_input(pardo, transform->inputs[i]->key);
        step->round = round > step->round ? round : step->round;
    }
    for (size_t i = 0; i < transform->n_outputs; i++) {
        tb_flow *output = flow_of(plan, transform->outputs[i]->value);
        output->round = step->round;
        output->is_computed = true;
    }
    return TB_OK;
}

/* One part of a splittable ParDo. With no `output`, it has the ParDo's own outputs. */
static tb_status add_part(tb_plan *plan, const char *id, const Beam__PTransform *whole,
                          const Beam__ParDoPayload *pardo, const char *urn, const char *input,
                          const char *output, tb_error *err)
{
    tb_draft *draft = &plan->draft;
    Beam__PTransform part = BEAM__PTRANSFORM__INIT;
    part.spec = tb_draft_spec(draft, urn, whole->spec->payload);
    for (size_t i = 0; i < whole->n_inputs; i++) {
        const char *tag = whole->inputs[i]->key;
        tb_draft_put(draft, &part, "inputs", tag,
                     input && !is_side_input(pardo, tag) ? input : whole->inputs[i]->value);
    }
    if (output) {
        tb_draft_put(draft, &part, "outputs", "out", output);
    } else {
        part.outputs = whole->outputs;
        part.n_outputs = whole->n_outputs;
    }
    return add_step(plan, id, tb_draft_keep(draft, &part), pardo, err);
}

static tb_status add_splittable(tb_plan *plan, const char *id, const Beam__PTransform *transform,
                                const Beam__ParDoPayload *pardo, tb_error *err)
{
    tb_draft *draft = &plan->draft;
    size_t main = 0;
    while (is_side_input(pardo, transform->inputs[main]->key))
        main++;
    Beam__PCollection between = *flow_of(plan, transform->inputs[main]->value)->collection;
    char *paired = tb_draft_text(draft, "%s/paired", id);
    between.coder_id =
        add_coder(plan, "beam:coder:kv:v1", between.coder_id, pardo->restriction_coder_id);
    TB_TRY(add_flow(plan, paired, tb_draft_keep(draft, &between), err));
    char *sized = tb_draft_text(draft, "%s/sized", id);
    between.coder_id = add_coder(plan, "beam:coder:kv:v1", between.coder_id,
                                 add_coder(plan, "beam:coder:double:v1", NULL, NULL));
    TB_TRY(add_flow(plan, sized, tb_draft_keep(draft, &between), err));

    TB_TRY(add_part(plan, paired, transform, pardo, "beam:transform:sdf_pair_with_restriction:v1",
                    NULL, paired, err));
    TB_TRY(add_part(plan, sized, transform, pardo,
                    "beam:transform:sdf_split_and_size_restrictions:v1", paired, sized, err));
    return add_part(plan, id, transform, pardo, TB_SPLITTABLE_URN, sized, NULL, err);
}

static tb_status add_pardo(tb_plan *plan, const char *id, const Beam__PTransform *transform,
                           tb_error *err)
{
    const Beam__ParDoPayload *pardo =
        tb_proto_unpack(&beam__par_do_payload__descriptor, tb_proto_bytes(transform->spec->payload),
                        plan->draft.arena);
    if (!pardo)
        return tb_error_nomem(err);
    return *pardo->restriction_coder_id ? add_splittable(plan, id, transform, pardo, err)
                                        : add_step(plan, id, transform, pardo, err);
}

static tb_status add_impulse(tb_flow *flow, tb_error *err)
{
    tb_window window = tb_global_window();
    tb_envelope envelope = {TB_TIME_MIN_MS, &window, 1, tb_no_pane()};
    tb_envelope_encode(flow->coder, &envelope, &flow->stored);
    return tb_coder_encode(flow->coder->components[0], tb_blob("", 0), &flow->stored, err);
}

static tb_status add_transform(tb_plan *plan, const char *id, const Beam__PTransform *transform,
                               tb_error *err)
{
    const char *urn = tb_spec_urn(transform->spec);
    if (strcmp(urn, TB_URN_PARDO) == 0)
        return add_pardo(plan, id, transform, err);
    if (strcmp(urn, TB_URN_IMPULSE) == 0)
        return add_impulse(flow_of(plan, transform->outputs[0]->value), err);
    if (strcmp(urn, TB_URN_GROUP_BY_KEY) == 0) {
        tb_flow *input = flow_of(plan, transform->inputs[0]->value);
        tb_flow *output = flow_of(plan, transform->outputs[0]->value);
        output->grouped = input;
        output->round = input->round + 1;
        need_by(input, input->round);
        return TB_OK;
    }
    if (strcmp(urn, TB_URN_RESHUFFLE) == 0 || strcmp(urn, TB_URN_FLATTEN) == 0) {
        /* One process has nowhere to spread elements to. */
        Beam__PTransform flatten = *transform;
        flatten.spec = tb_draft_spec(&plan->draft, TB_URN_FLATTEN, TB_NO_PAYLOAD);
        return add_step(plan, id, tb_draft_keep(&plan->draft, &flatten), NULL, err);
    }
    if (strcmp(urn, TB_URN_WINDOW_INTO) == 0)
        return add_step(plan, id, transform, NULL, err);

    for (size_t i = 0; i < transform->n_subtransforms; i++) {
        const char *part = transform->subtransforms[i];
        TB_TRY(
            add_transform(plan, part, tb_map_get(TB_MAP(plan->components, transforms), part), err));
    }
    return TB_OK;
}

/* A step that waits for the round of those that read it need not have its output stored. So a chain
 * of lookups runs as one, once the last of its tables is ready. */
static void delay_steps(tb_plan *plan)
{
    for (size_t at = plan->steps.count; at-- > 0;) {
        tb_planned_step *step = plan->steps.entries[at].value;
        const Beam__PTransform *transform = step->transform;
        size_t due = SIZE_MAX;
        for (size_t i = 0; i < transform->n_outputs; i++) {
            size_t own = flow_of(plan, transform->outputs[i]->value)->due_round;
            due = own < due ? own : due;
        }
        step->round = due == SIZE_MAX ? step->round : due;
        for (size_t i = 0; i < transform->n_outputs; i++)
            flow_of(plan, transform->outputs[i]->value)->round = step->round;
        for (size_t i = 0; i < transform->n_inputs; i++)
            need_by(flow_of(plan, transform->inputs[i]->value),
                    step->round - is_side_input(step->pardo, transform->inputs[i]->key));
    }
}

static tb_status connect_step(tb_plan *plan, const char *id, const tb_planned_step *step,
                              tb_error *err)
{
    const Beam__PTransform *transform = step->transform;
    for (size_t i = 0; i < transform->n_inputs; i++) {
        tb_flow *input = flow_of(plan, transform->inputs[i]->value);
        if (is_side_input(step->pardo, transform->inputs[i]->key)) {
            TB_TRY(store(plan, input, step->round, err));
            continue;
        }
        TB_TRY(make_available(plan, input, step->round, err));
        if (strcmp(tb_spec_urn(transform->spec), TB_SPLITTABLE_URN) == 0)
            add_port(plan, TB_PORT_RESUME, step->round, input, id);
    }
    return TB_OK;
}

static tb_status connect_rounds(tb_plan *plan, tb_error *err)
{
    for (size_t i = 0; i < plan->flows.count; i++) {
        const tb_flow *flow = plan->flows.entries[i].value;
        if (flow->grouped)
            TB_TRY(store(plan, flow->grouped, flow->round, err));
    }
    for (size_t i = 0; i < plan->steps.count; i++)
        TB_TRY(
            connect_step(plan, plan->steps.entries[i].key.data, plan->steps.entries[i].value, err));
    return TB_OK;
}

tb_status tb_plan_init(tb_plan *plan, const Beam__ExpansionResponse *expansion, tb_arena *arena,
                       tb_error *err)
{
    const Beam__Components *components = expansion->components;
    tb_draft *draft = &plan->draft;
    draft->arena = arena;
    plan->components = components;
    beam__process_bundle_descriptor__init(&plan->shared);
    for (size_t i = 0; i < components->n_coders; i++)
        tb_draft_put(draft, &plan->shared, "coders", components->coders[i]->key,
                     components->coders[i]->value);
    for (size_t i = 0; i < components->n_windowing_strategies; i++)
        tb_draft_put(draft, &plan->shared, "windowing_strategies",
                     components->windowing_strategies[i]->key,
                     components->windowing_strategies[i]->value);
    for (size_t i = 0; i < components->n_pcollections; i++)
        TB_TRY(add_flow(plan, components->pcollections[i]->key, components->pcollections[i]->value,
                        err));

    const Beam__PTransform *root = expansion->transform;
    TB_TRY(add_transform(plan, "", root, err));
    for (size_t i = 0; i < root->n_outputs; i++) {
        tb_flow *flow = flow_of(plan, root->outputs[i]->value);
        need_by(flow, flow->round);
    }
    delay_steps(plan);
    TB_TRY(connect_rounds(plan, err));
    for (size_t i = 0; i < root->n_outputs; i++) {
        tb_flow *flow = flow_of(plan, root->outputs[i]->value);
        TB_TRY(make_available(plan, flow, flow->round, err));
        add_port(plan, TB_PORT_OUTPUT, flow->round, flow, root->outputs[i]->key);
    }
    return tb_draft_check(draft, err);
}

void tb_plan_deinit(tb_plan *plan)
{
    for (size_t i = 0; i < plan->flows.count; i++)
        if (plan->flows.entries[i].value)
            tb_buffer_deinit(&((tb_flow *)plan->flows.entries[i].value)->stored);
    for (size_t i = 0; i < plan->ports.count; i++)
        if (plan->ports.entries[i].value)
            tb_buffer_deinit(&((tb_port *)plan->ports.entries[i].value)->residuals);
    tb_table_deinit(&plan->flows);
    tb_table_deinit(&plan->steps);
    tb_table_deinit(&plan->ports);
}

static Beam__PTransform *port_transform(tb_draft *draft, const tb_port *port)
{
    bool is_source = port->kind == TB_PORT_LOAD || port->kind == TB_PORT_RESUME;
    Beam__RemoteGrpcPort payload = BEAM__REMOTE_GRPC_PORT__INIT;
    payload.coder_id = (char *)port->flow->coder_id;
    Beam__PTransform transform = BEAM__PTRANSFORM__INIT;
    transform.spec = tb_draft_spec(draft, is_source ? TB_SOURCE_URN : TB_SINK_URN,
                                   tb_draft_pack(draft, &payload));
    tb_draft_put(draft, &transform, is_source ? "outputs" : "inputs", "data", port->flow->id);
    return tb_draft_keep(draft, &transform);
}

/* Lists a flow in a descriptor, unless it is among those `listed`. */
static void list_flow(tb_draft *draft, tb_flow *flow, tb_table *listed,
                      Beam__ProcessBundleDescriptor *descriptor)
{
    if (!flow)
        return;
    tb_table_entry *entry = tb_table_insert(listed, tb_key(flow->id));
    draft->failed |= !entry;
    if (!entry || entry->value)
        return;
    entry->value = flow;
    tb_draft_put(draft, descriptor, "pcollections", flow->id, flow->collection);
    tb_draft_put(draft, descriptor, "coders", flow->coder_id, flow->coder_message);
}

tb_status tb_plan_descriptor(tb_plan *plan, size_t round, tb_arena *arena, tb_bytes *out,
                             tb_error *err)
{
    tb_draft *draft = &(tb_draft){arena};
    Beam__ProcessBundleDescriptor descriptor = plan->shared;
    tb_table listed = {0};
    descriptor.n_coders = 0;
    for (size_t i = 0; i < plan->shared.n_coders; i++)
        if (strcmp(tb_spec_urn(plan->shared.coders[i]->value->spec), WINDOWED_CODER_URN) != 0)
            tb_draft_append(draft, &descriptor, "coders", plan->shared.coders[i]);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const tb_planned_step *step = plan->steps.entries[i].value;
        if (step->round != round)
            continue;
        const Beam__PTransform *transform = step->transform;
        tb_draft_put(draft, &descriptor, "transforms", plan->steps.entries[i].key.data, transform);
        for (size_t j = 0; j < transform->n_inputs; j++)
            list_flow(draft, flow_of(plan, transform->inputs[j]->value), &listed, &descriptor);
        for (size_t j = 0; j < transform->n_outputs; j++)
            list_flow(draft, flow_of(plan, transform->outputs[j]->value), &listed, &descriptor);
    }
    for (size_t i = 0; i < plan->ports.count; i++) {
        const tb_port *port = plan->ports.entries[i].value;
        if (port->round != round)
            continue;
        tb_draft_put(draft, &descriptor, "transforms", plan->ports.entries[i].key.data,
                     port_transform(draft, port));
        list_flow(draft, port->flow, &listed, &descriptor);
    }
    tb_table_deinit(&listed);
    TB_TRY(tb_draft_check(draft, err));
    *out = tb_proto_bytes(tb_draft_pack(draft, &descriptor));
    return tb_draft_check(draft, err);
}
