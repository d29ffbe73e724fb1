#include "rig.h"

#include "builtin/builtin.h"
#include "data/type_text.h"
#include "data/wire.h"
#include "expansion/local.h"

static tb_status receive(void *state, const char *id, const char *family, tb_bytes data,
                         tb_error *err)
{
    (void)id, (void)err;
    rig *self = state;
    tb_buffer_append(family ? &self->sent_timers : &self->sent, data.data, data.size);
    if (data.size > self->largest_send)
        self->largest_send = data.size;
    return TB_OK;
}

/* A token is the offset of its page. */
static tb_status state_get(void *state, tb_bytes key, tb_buffer *token, tb_buffer *page,
                           tb_error *err)
{
    (void)key, (void)err;
    rig *self = state;
    size_t start = token->size ? (size_t)rig_number(tb_buffer_bytes(token)) : 0;
    size_t left = self->state.size - start;
    self->gets++;
    token->size = page->size = 0;
    if (left > 0)
        tb_buffer_append(page, self->state.data + start,
                         left < self->page_size ? left : self->page_size);
    if (left > self->page_size)
        tb_varint_put(token, start + self->page_size);
    return TB_OK;
}

static tb_status state_append(void *state, tb_bytes key, tb_bytes data, tb_error *err)
{
    (void)key, (void)data, (void)err;
    ((rig *)state)->appends++;
    return TB_OK;
}

static tb_status state_clear(void *state, tb_bytes key, tb_error *err)
{
    (void)key, (void)err;
    ((rig *)state)->clears++;
    return TB_OK;
}

static void discard_log(void *state, tb_log_level level, const char *id, const char *message)
{
    (void)state, (void)level, (void)id, (void)message;
}

rig *rig_plan(const char *transform, const tb_setting *option, const char *first_input,
              const char *second_input)
{
    tb_error err;
    rig *self = calloc(1, sizeof *self);
    if (!self)
        stop_test("out of memory");
    probe_hook = NULL;
    self->runner = (tb_runner){self, receive, state_get, state_append, state_clear, discard_log};
    self->page_size = SIZE_MAX;
    self->registry = tb_registry_new();
    for (const tb_plugin *const *each = tb_builtin_plugins; *each; each++)
        assert_ok(tb_registry_add(self->registry, *each, "built in", &err));
    assert_ok(tb_registry_add(self->registry, &tiebeam_plugin, "model", &err));
    assert_ok(tb_registry_add(self->registry, &probe_plugin, "probe", &err));

    tb_local_input inputs[2] = {0};
    tb_local_call call = {.inputs = inputs};
    assert_ok(tb_registry_find(self->registry, transform, &call.entry, &err));
    assert_ok(
        tb_options_parse(call.entry, option, option != NULL, &self->arena, &call.config, &err));
    const char *types[] = {first_input, second_input};
    for (size_t i = 0; i < 2 && types[i]; i++, call.input_count++) {
        inputs[i].tag = call.entry->input_tags[i];
        assert_ok(tb_type_parse(types[i], &self->arena, &inputs[i].type, &err));
    }
    Beam__ExpansionResponse *expansion;
    assert_ok(
        tb_expand_local(&(tb_expander){self->registry}, &call, &self->arena, &expansion, &err));
    assert_ok(tb_plan_init(&self->plan, expansion, &self->arena, &err));
    return self;
}

tb_status rig_build(rig *self, size_t round, tb_error *err)
{
    tb_bytes descriptor;
    self->round = round;
    TB_TRY(tb_plan_descriptor(&self->plan, round, self->plan.draft.arena, &descriptor, err));
    return tb_stage_new(self->registry, descriptor, &self->runner, &self->stage, err);
}

void rig_start(rig *self, size_t round)
{
    tb_error err;
    if (!self->stage)
        assert_ok(rig_build(self, round, &err));
    assert_ok(tb_stage_start(self->stage, &err));
}

void rig_free(rig *self)
{
    tb_stage_free(self->stage);
    tb_plan_deinit(&self->plan);
    tb_buffer_deinit(&self->input);
    tb_buffer_deinit(&self->sent);
    tb_buffer_deinit(&self->sent_timers);
    tb_arena_deinit(&self->arena);
    tb_registry_free(self->registry);
    free(self);
}

const char *rig_port_id(const rig *self, tb_port_kind kind)
{
    for (size_t i = 0; i < self->plan.ports.count; i++) {
        const tb_port *port = self->plan.ports.entries[i].value;
        if (port->round == self->round && port->kind == kind)
            return self->plan.ports.entries[i].key.data;
    }
    stop_test("round %zu has no port of kind %d", self->round, kind);
}

static const tb_coder *port_coder(const rig *self, tb_port_kind kind)
{
    const tb_port *port = tb_table_get(&self->plan.ports, tb_key(rig_port_id(self, kind)));
    return port->flow->coder;
}

tb_planned_step *rig_last_step(const rig *self, const char **id)
{
    const tb_table_entry *last = &self->plan.steps.entries[self->plan.steps.count - 1];
    if (id)
        *id = last->key.data;
    return last->value;
}

void rig_add(rig *self, tb_port_kind kind, tb_value value)
{
    tb_error err;
    const tb_coder *coder = port_coder(self, kind);
    tb_window window = {0, 10000};
    tb_envelope_encode(coder, &(tb_envelope){0, &window, 1, tb_no_pane()}, &self->input);
    assert_ok(tb_coder_encode(coder->components[0], value, &self->input, &err));
}

tb_status rig_push(rig *self, tb_port_kind kind, tb_error *err)
{
    tb_bytes data = tb_buffer_bytes(&self->input);
    self->input.size = 0;
    return tb_stage_push(self->stage, rig_port_id(self, kind), NULL, data, true, err);
}

const Beam__ProcessBundleResponse *rig_finish(rig *self)
{
    tb_error err;
    tb_buffer packed = {0};
    tb_finalizer *finalizer;
    assert_ok(tb_stage_finish(self->stage, &packed, &finalizer, &err));
    assert_null(finalizer);
    const Beam__ProcessBundleResponse *response = tb_proto_unpack(
        &beam__process_bundle_response__descriptor, tb_buffer_bytes(&packed), &self->arena);
    tb_buffer_deinit(&packed);
    return response;
}

const tb_value *rig_take_outputs(rig *self, size_t *count)
{
    tb_error err;
    const tb_coder *coder = port_coder(self, TB_PORT_OUTPUT);
    tb_bytes in = {tb_arena_copy(&self->arena, self->sent.data, self->sent.size), self->sent.size};
    self->sent.size = 0;
    tb_buffer values = {0};
    for (*count = 0; in.size > 0; ++*count) {
        tb_envelope envelope;
        tb_value value;
        assert_ok(tb_envelope_decode(coder, &in, &self->arena, &envelope, &err));
        assert_ok(tb_coder_decode(coder->components[0], &in, &self->arena, &value, &err));
        tb_buffer_append(&values, &value, sizeof value);
    }
    const void *kept = tb_arena_copy(&self->arena, values.data, values.size);
    tb_buffer_deinit(&values);
    return kept;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

tb_bytes rig_metric(Beam__MonitoringInfo *const *infos, size_t count, const char *urn,
                    const char *label_end)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; strcmp(infos[i]->urn, urn) == 0 && j < infos[i]->n_labels; j++)
            if (ends_with(infos[i]->labels[j]->value, label_end))
                return tb_proto_bytes(infos[i]->payload);
    stop_test("no %s of %s was reported", urn, label_end);
}

int64_t rig_number(tb_bytes payload)
{
    uint64_t number;
    if (!tb_varint_take(&payload, &number))
        stop_test("the payload is no number");
    return (int64_t)number;
}
