/* The expansion service's calls, from bytes to bytes, when an allocation fails. */
#include "data/proto.h"
#include "data/type_text.h"
#include "expansion/local.h"
#include "expansion/optimizer/optimizer.h"
#include "job.h"

typedef struct exchange {
    tb_expander expander;
    tb_bytes request; /* Empty for discovery. */
    tb_buffer right;
} exchange;

static void ask(const exchange *self, tb_buffer *response)
{
    if (self->request.size)
        tb_expand(&self->expander, self->request, response);
    else
        tb_discover(registry, true, response);
}

/* The message of a response that is not the right one. */
static const char *error_in(const exchange *self, tb_bytes bytes, tb_arena *arena)
{
    if (self->request.size) {
        Beam__ExpansionResponse *response =
            tb_proto_unpack(&beam__expansion_response__descriptor, bytes, arena);
        return response && *response->error ? response->error : "a wrong answer";
    }
    Beam__DiscoverSchemaTransformResponse *response =
        tb_proto_unpack(&beam__discover_schema_transform_response__descriptor, bytes, arena);
    return response && *response->error ? response->error : "a wrong answer";
}

static tb_status run_exchange(const void *opaque, tb_error *err)
{
    const exchange *self = opaque;
    tb_arena arena = {0};
    tb_buffer response = {0};
    allow_failures(true);
    ask(self, &response);
    allow_failures(false);
    tb_status status = tb_buffer_check(&response, err);
    tb_bytes bytes = tb_buffer_bytes(&response);
    if (status == TB_OK && !tb_bytes_equal(bytes, tb_buffer_bytes(&self->right)))
        status = tb_error_set(err, TB_INVALID, "%s", error_in(self, bytes, &arena));
    tb_buffer_deinit(&response);
    tb_arena_deinit(&arena);
    return status;
}

static void sweep_request(tb_bytes request)
{
    exchange self = {{registry}, request};
    ask(&self, &self.right);
    tb_arena arena = {0};
    assert_string_equal(error_in(&self, tb_buffer_bytes(&self.right), &arena), "a wrong answer");
    sweep(run_exchange, &self);
    tb_arena_deinit(&arena);
    tb_buffer_deinit(&self.right);
}

static void sweep_optimization(Beam__ExpansionRequest request, tb_arena *arena)
{
    Beam__FunctionSpec spec = BEAM__FUNCTION_SPEC__INIT;
    spec.urn = TB_OPTIMIZE_URN;
    spec.payload = tb_proto_data(tb_value_bytes(tb_text(TB_OPTIMIZE_REWIRE)));
    Beam__PTransform transform = BEAM__PTRANSFORM__INIT;
    transform.spec = &spec;
    request.transform = &transform;
    sweep_request(tb_proto_bytes(tb_proto_pack(&request, arena)));
}

/* A local expansion gives the inputs and the options that an SDK would send. */
static void sweep_call(tb_arena *arena, const char *name, tb_setting setting, size_t input_count)
{
    tb_error err;
    tb_local_input inputs[2] = {0};
    tb_local_call call = {.inputs = inputs, .input_count = input_count};
    assert_ok(tb_registry_find(registry, name, &call.entry, &err));
    assert_ok(tb_options_parse(call.entry, &setting, 1, arena, &call.config, &err));
    for (size_t i = 0; i < input_count; i++) {
        inputs[i].tag = call.entry->input_tags[i];
        inputs[i].window_fn = (tb_window_fn){TB_WINDOWS_FIXED, 1000};
        assert_ok(tb_schema_parse("k BIGINT, at TIMESTAMP, cost DECIMAL(9,2), "
                                  "tags MAP<STRING, ARRAY<STRUCT<day DATE>>>",
                                  arena, &inputs[i].type, &err));
    }
    Beam__ExpansionResponse *local;
    assert_ok(tb_expand_local(&(tb_expander){registry}, &call, arena, &local, &err));
    Beam__ExpansionRequest request = BEAM__EXPANSION_REQUEST__INIT;
    request.namespace_ = "caller";
    request.transform = local->transform;
    request.components = local->components;
    sweep_optimization(request, arena);
    request.components->n_transforms = 0;
    sweep_request(tb_proto_bytes(tb_proto_pack(&request, arena)));
}

static void expansions(void **state)
{
    sweep_call(*state, "filter", (tb_setting){"keep", "k > 1"}, 1);
    sweep_call(*state, "read_csv", (tb_setting){"path", "sales.csv"}, 0);
    sweep_call(*state, "write_json", (tb_setting){"path", "out/part"}, 1);
    sweep_call(*state, "join", (tb_setting){"on", "k"}, 2);
}

static void discovery(void **state)
{
    (void)state;
    sweep_request((tb_bytes){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {arena_test(expansions), cmocka_unit_test(discovery)};
    return run_jobs(tests, NULL);
}
