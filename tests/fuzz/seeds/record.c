/* record_seeds FOLDER: runs sample transforms, and writes the requests that expand them to
 * FOLDER/expand, and each stage with what it was sent to FOLDER/bundles. */
#include <tiebeam/test.h>

#include "base/table.h"
#include "data/proto.h"
#include "data/type_text.h"
#include "data/wire.h"
#include "expansion/optimizer/optimizer.h"
#include "expansion/request.h"
#include "proto/bundle.pb-c.h"
#include "stage/stage.h"
#include "support/transforms.h"
#include "support/values.h"

#define ROWS "STRUCT<key STRING, value BIGINT, p DECIMAL(9,2), a ARRAY<DOUBLE>>"
#define SHORT_ROWS "STRUCT<key STRING NOT NULL, value BIGINT NOT NULL>"
#define PAIRS "KV<STRING NOT NULL, BIGINT NOT NULL>"
#define COMBINE_PER_KEY(part) "beam:transform:combine_per_key_" part ":v1"
#define JOINED                \
    {                         \
        {"left", SHORT_ROWS}, \
        {                     \
            "right", ROWS     \
        }                     \
    }

static const struct sample {
    const char *transform;
    tb_setting options[4];
    tb_setting inputs[2]; /* Tags and types. */
    tb_window_fn windows;
    bool only_expands;
    bool second_is_global;
} samples[] = {
    {"filter", {{"keep", "10 / value > 1"}, {"error_handling", "bad"}}, {{"input", ROWS}}},
    {"select", {{"fields", "upper(key)"}, {"fields", "p * 2 AS q"}}, {{"input", ROWS}}},
    {"explode", {{"fields", "a"}}, {{"input", ROWS}}, {TB_WINDOWS_FIXED, 10}},
    {"union", .inputs = JOINED},
    {"distinct", {{"fields", "key"}}, {{"input", SHORT_ROWS}}},
    {"aggregate",
     {{"group_by", "key"},
      {"fields", "sum(p)"},
      {"fields", "count(DISTINCT value)"},
      {"fields", "avg(a[1]) + sum(value)"}},
     {{"input", ROWS}}},
    {"aggregate", {{"fields", "max(key)"}}, {{"input", SHORT_ROWS}}, {TB_WINDOWS_SESSIONS, 10}},
    {"join", {{"on", "key"}, {"type", "full"}, {"strategy", "shuffle"}}, JOINED},
    {"join", {{"on", "value"}, {"type", "anti"}, {"num_partitions", "2"}}, JOINED},
    {"join", {{"on", "key"}}, JOINED, {TB_WINDOWS_SESSIONS, 10}},
    {"join", {{"on", "key"}}, JOINED, {TB_WINDOWS_FIXED, 10}, .second_is_global = true},
    {"route", .inputs = {{"input", "BIGINT NOT NULL"}}},
    {"describe", .inputs = {{"input", "KV<BYTES, ITERABLE<DOUBLE>>"}}},
    {"lookup", .inputs = {{"keys", "STRING NOT NULL"}, {"table", PAIRS}}},
    {"remember", {{"processing_ms", "5"}}, {{"input", PAIRS}}, {TB_WINDOWS_FIXED, 10}},
    {"letters", .inputs = {{"input", "KV<STRING NOT NULL, STRING NOT NULL>"}}},
    {"composite", .inputs = {{"first", SHORT_ROWS}, {"second", SHORT_ROWS}}},
    {"ticks"},
    {"generate_sequence", {{"end", "3"}}, .only_expands = true},
    {"read_csv", {{"path", "/data/*.csv"}, {"columns", "id"}}, .only_expands = true},
    {"read_json", {{"path", "/data/**/b.{json,txt}"}}, .only_expands = true},
    {"read_text", {{"storage_options", "key=file:/a"}}, {{"input", ROWS}}, .only_expands = true},
    {"write_csv", {{"path", "/out"}, {"num_shards", "2"}}, {{"input", ROWS}}, .only_expands = true},
    {"write_avro",
     {{"path", "/out"}, {"partition_by", "key"}},
     {{"input", ROWS}},
     {TB_WINDOWS_FIXED, 10},
     .only_expands = true},
};

static const char *folder;
static const struct sample *sample;
static tb_buffer stage;  /* The descriptor in hand, */
static tb_buffer bundle; /* and the other parts that go with it. */
static tb_runner real_runner, recording_runner;

static void put_part(tb_buffer *out, uint32_t number, tb_bytes content)
{
    tb_varint_put(out, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    tb_wire_write_sized(out, content);
}

/* Empties `content`. */
static void save(const char *target, tb_buffer *content)
{
    static int count;
    char path[4096];
    snprintf(path, sizeof path, "%s/%s/%03d-%s", folder, target, count++, sample->transform);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(content->data, content->size, 1, file) == 1 && fclose(file) == 0,
            "cannot write %s", path);
    tb_buffer_deinit(content);
}

static void save_stage(const Beam__ProcessBundleDescriptor *descriptor, tb_arena *arena)
{
    tb_buffer input = {0};
    put_part(&input, PART_DESCRIPTOR, tb_proto_bytes(tb_proto_pack(descriptor, arena)));
    tb_buffer_append(&input, bundle.data, bundle.size);
    save("bundles", &input);
}

/* Runners make kinds of steps that a run in one process does not. */
static void save_variants(Beam__ProcessBundleDescriptor *descriptor, tb_arena *arena)
{
    static const char *const variants[][3] = {
        {"ticks", "beam:transform:sdf_split_and_size_restrictions:v1",
         "beam:transform:sdf_truncate_sized_restrictions:v1"},
        {"letters", "beam:transform:pardo:v1", "beam:transform:combine_grouped_values:v1"},
        {"letters", "beam:transform:pardo:v1", COMBINE_PER_KEY("merge_accumulators")},
        {"letters", "beam:transform:pardo:v1", COMBINE_PER_KEY("precombine")},
        {"letters", "beam:transform:pardo:v1", COMBINE_PER_KEY("convert_to_accumulators")},
        {"letters", "beam:transform:pardo:v1", COMBINE_PER_KEY("extract_outputs")},
    };
    for (size_t i = 0; i < descriptor->n_transforms; i++) {
        Beam__FunctionSpec *spec = descriptor->transforms[i]->value->spec;
        char *urn = spec->urn;
        for (size_t j = 0; j < TB_COUNT(variants); j++) {
            spec->urn = (char *)variants[j][2];
            if (strcmp(sample->transform, variants[j][0]) == 0 && strcmp(urn, variants[j][1]) == 0)
                save_stage(descriptor, arena);
        }
        spec->urn = urn;
    }
}

static void save_bundle(void)
{
    tb_arena arena = {0};
    Beam__ProcessBundleDescriptor *descriptor = present(tb_proto_unpack(
        &beam__process_bundle_descriptor__descriptor, tb_buffer_bytes(&stage), &arena));
    if (descriptor->n_transforms > 0)
        save_stage(descriptor, &arena);
    save_variants(descriptor, &arena);
    tb_buffer_deinit(&stage);
    tb_buffer_deinit(&bundle);
    tb_arena_deinit(&arena);
}

#define REAL(name) extern __typeof__(name) real_##name __asm__("__real_" #name)
REAL(tb_expand_request);
REAL(tb_stage_new);
REAL(tb_stage_push);

static void save_optimization(Beam__Components *subgraph)
{
    Beam__FunctionSpec spec = BEAM__FUNCTION_SPEC__INIT;
    spec.urn = TB_OPTIMIZE_URN;
    spec.payload = tb_proto_data(tb_key(TB_OPTIMIZE_REWIRE));
    Beam__PTransform transform = BEAM__PTRANSFORM__INIT;
    transform.spec = &spec;
    Beam__ExpansionRequest request = BEAM__EXPANSION_REQUEST__INIT;
    request.transform = &transform;
    request.components = subgraph;
    tb_buffer packed = {0};
    tb_proto_append(&request, &packed);
    save("expand", &packed);
}

STAND_IN(tb_status, tb_expand_request,
         (const tb_expander *expander, const Beam__ExpansionRequest *request, bool references_only,
          tb_arena *arena, Beam__ExpansionResponse **out, tb_error *err))
{
    tb_buffer packed = {0};
    tb_proto_append(request, &packed);
    save("expand", &packed);
    if (sample->only_expands)
        return tb_error_set(err, TB_CANCELLED, "it would touch files, or the clock");
    TB_TRY(real_tb_expand_request(expander, request, references_only, arena, out, err));
    save_optimization((*out)->components);
    return TB_OK;
}

static tb_status record_page(void *self, tb_bytes key, tb_buffer *token, tb_buffer *page,
                             tb_error *err)
{
    TB_TRY(real_runner.state_get(self, key, token, page, err));
    put_part(&bundle, PART_STATE_PAGE, tb_buffer_bytes(page));
    return TB_OK;
}

STAND_IN(tb_status, tb_stage_new,
         (const tb_registry *registry, tb_bytes descriptor, const tb_runner *runner, tb_stage **out,
          tb_error *err))
{
    save_bundle();
    tb_buffer_append(&stage, descriptor.data, descriptor.size);
    real_runner = recording_runner = *runner;
    recording_runner.state_get = record_page;
    return real_tb_stage_new(registry, descriptor, &recording_runner, out, err);
}

static void record_split(const char *id)
{
    Beam__ProcessBundleSplitRequest__DesiredSplit half =
        BEAM__PROCESS_BUNDLE_SPLIT_REQUEST__DESIRED_SPLIT__INIT;
    half.fraction_of_remainder = 0.5;
    half.estimated_input_elements = 4;
    tb_buffer desired = {0}, entry = {0}, request = {0};
    tb_proto_append(&half, &desired);
    put_part(&entry, 1, tb_key(id));
    put_part(&entry, 2, tb_buffer_bytes(&desired));
    put_part(&request, 3, tb_buffer_bytes(&entry));
    put_part(&bundle, PART_SPLIT, tb_buffer_bytes(&request));
    tb_buffer_deinit(&desired);
    tb_buffer_deinit(&entry);
    tb_buffer_deinit(&request);
}

STAND_IN(tb_status, tb_stage_push,
         (tb_stage * running, const char *id, const char *family, tb_bytes data, bool is_last,
          tb_error *err))
{
    if (data.size > 0) {
        tb_buffer push = {0};
        put_part(&push, PUSH_TRANSFORM, tb_key(id));
        put_part(&push, PUSH_TIMER_FAMILY, tb_key(family ? family : ""));
        put_part(&push, PUSH_DATA, data);
        put_part(&bundle, PART_PUSH, tb_bytes_of(present(push.data), push.size));
        tb_buffer_deinit(&push);
        record_split(id);
    }
    return real_tb_stage_push(running, id, family, data, is_last, err);
}

static void add_input(tb_test *test, const tb_setting *input, tb_arena *arena)
{
    tb_error err;
    tb_type type;
    require_ok(tb_type_parse(input->value, arena, &type, &err));
    type.nullable = false;
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%s%s", input->value, type.kind == TB_ROW ? " NOT NULL" : "");
    tb_test_input_of(test, input->name, tb_buffer_text(&text));
    tb_buffer_deinit(&text);
    if (input == sample->inputs || !sample->second_is_global)
        tb_test_windows(test, sample->windows);
    /* Even bytes draw small numbers and short strings. */
    static const char choices[] = "\2\2\2\4\2\6\2\2\2\4\2\2\4\2\2\2\6\2\2\2\2\2\4\2\2\2\2\2";
    for (size_t i = 0; i < 3; i++) {
        tb_bytes rest = tb_key(choices + i % 2);
        tb_test_add_at(test, draw_value(&type, &rest, arena), (int64_t)i);
    }
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: record_seeds FOLDER");
    folder = argv[1];
    for (sample = samples; sample < samples + TB_COUNT(samples); sample++) {
        tb_error err;
        tb_arena arena = {0};
        tb_test *test = tb_test_new(&harmless_model, sample->transform);
        for (size_t i = 0; i < TB_COUNT(sample->options) && sample->options[i].name; i++)
            tb_test_option(test, sample->options[i].name, sample->options[i].value);
        for (size_t i = 0; i < TB_COUNT(sample->inputs) && sample->inputs[i].name; i++)
            add_input(test, &sample->inputs[i], &arena);
        tb_test_stop_after(test, 5);
        require(tb_test_run(test, &err) == (sample->only_expands ? TB_CANCELLED : TB_OK), "%s: %s",
                sample->transform, err.message);
        save_bundle();
        tb_test_free(test);
        tb_arena_deinit(&arena);
    }
    return 0;
}
