#include "rig.h"

#include <ftw.h>

#include "common/print.h"
#include "plugin/options.h"

extern const tb_plugin tb_files_plugin;

static tb_status emit(tb_context *ctx, uint32_t output, tb_value value, int64_t timestamp_ms,
                      tb_error *err)
{
    (void)timestamp_ms;
    rig_step *step = (rig_step *)ctx;
    tb_print_json(&ctx->output_types[output], value, &step->text);
    tb_buffer_append_byte(&step->text, '\n');
    if (ctx->output_types[output].kind == TB_ROW && step->dofn->initial_range)
        return TB_OK;
    if (!tb_value_keep(&ctx->output_types[output], &value, step->arena))
        return tb_error_nomem(err);
    tb_buffer_append(&step->emitted, &value, sizeof value);
    return TB_OK;
}

static tb_status emit_batch(tb_context *ctx, uint32_t output, const tb_batch *batch, tb_error *err)
{
    for (size_t i = 0; i < batch->count; i++)
        TB_TRY(emit(ctx, output, batch->values[i], 0, err));
    return TB_OK;
}

static bool field_is_read(tb_context *ctx, uint32_t output, uint32_t field)
{
    (void)ctx, (void)output, (void)field;
    return true;
}

static void record_metric(tb_context *ctx, uint32_t kind, const char *name, int64_t value)
{
    (void)ctx, (void)kind, (void)name, (void)value;
}

static tb_status cursor_open(tb_context *ctx, tb_value iterable, tb_cursor **out, tb_error *err)
{
    tb_value *rest = tb_alloc(ctx->host, 1, sizeof *rest);
    *rest = iterable;
    *out = (tb_cursor *)rest;
    return (void)err, TB_OK;
}

static tb_status cursor_next(tb_context *ctx, tb_cursor *cursor, const tb_value **values,
                             size_t *count, tb_error *err)
{
    (void)ctx, (void)err;
    tb_value *rest = (tb_value *)cursor;
    *values = rest->items;
    *count = rest->size;
    rest->size = 0;
    return TB_OK;
}

static tb_range restriction(tb_context *ctx)
{
    return ((rig_step *)ctx)->range;
}

static int64_t claim_until(tb_context *ctx, int64_t end)
{
    rig_step *step = (rig_step *)ctx;
    assert_true(end >= step->claimed);
    if (end > step->cut)
        step->range.end = step->cut;
    return step->claimed = end < step->range.end ? end : step->range.end;
}

static bool claim(tb_context *ctx, int64_t offset)
{
    assert_true(offset >= ((rig_step *)ctx)->claimed);
    return claim_until(ctx, offset + 1) > offset;
}

static bool wants_columns(tb_context *ctx, uint32_t output)
{
    (void)ctx, (void)output;
    return false;
}

static void decline_columns(tb_context *ctx)
{
    (void)ctx;
}

static const tb_context_calls context_calls = {
    .emit = emit,
    .emit_batch = emit_batch,
    .field_is_read = field_is_read,
    .record_metric = record_metric,
    .cursor_open = cursor_open,
    .cursor_next = cursor_next,
    .restriction = restriction,
    .claim = claim,
    .claim_until = claim_until,
    .wants_columns = wants_columns,
    .decline_columns = decline_columns,
};

static tb_type kept_type(test_rig *self, tb_type type)
{
    tb_error err;
    assert_ok(
        tb_parse_type(&self->scope.host, tb_type_text(&self->scope.host, &type), &type, &err));
    return type;
}

static const tb_collection *par_do(tb_graph *graph, const char *name, const tb_collection *input,
                                   const tb_par_do_spec *spec, size_t spec_size)
{
    (void)name, (void)spec_size;
    test_rig *self = (test_rig *)graph;
    rig_step *step = &self->steps[self->step_count++];
    *step = (rig_step){.dofn = spec->dofn, .input = *input, .arena = &self->scope.arena};
    step->output.type = step->output_types[0] = kept_type(self, spec->output_type);
    if (spec->extra_output_count)
        step->output_types[1] = kept_type(self, spec->extra_output_types[0]);
    step->ctx = (tb_context){
        .calls = &context_calls,
        .host = graph->host,
        .options = graph->options,
        .params = {tb_arena_copy(step->arena, spec->params.data, spec->params.size),
                   spec->params.size},
        .input_type = &step->input.type,
        .output_types = step->output_types,
        .output_count = 1 + spec->extra_output_count,
        .window = tb_global_window(),
        .bundle_id = "00000000000000000000000000000000",
    };
    return &step->output;
}

static const tb_collection *impulse(tb_graph *graph, const char *name)
{
    (void)graph, (void)name;
    static const tb_collection bytes = {{TB_BYTES}};
    return &bytes;
}

/* The test moves elements between steps itself, so the steps that only move them do nothing. */
static const tb_collection *pass_on(tb_graph *graph, const char *name, const tb_collection *input)
{
    (void)graph, (void)name;
    return input;
}

static const tb_collection *extra_output(tb_graph *graph, const tb_collection *main,
                                         uint32_t output)
{
    (void)graph, (void)output;
    return main;
}

static const tb_collection *flatten(tb_graph *graph, const char *name,
                                    const tb_collection *const *inputs, size_t count)
{
    (void)count;
    return pass_on(graph, name, inputs[0]);
}

static void set_output(tb_graph *graph, const char *tag, const tb_collection *collection)
{
    (void)graph, (void)tag, (void)collection;
}

static void set_estimate(tb_graph *graph, const tb_collection *collection, tb_estimate estimate)
{
    (void)graph, (void)collection, (void)estimate;
}

static const tb_graph_calls graph_calls = {
    .impulse = impulse,
    .par_do = par_do,
    .extra_output = extra_output,
    .group_by_key = pass_on,
    .flatten = flatten,
    .reshuffle = pass_on,
    .set_output = set_output,
    .set_estimate = set_estimate,
};

tb_status rig_expand(test_rig *self, const char *transform, const tb_setting *settings,
                     const char *input_schema, const tb_plugin *plugin, tb_error *err)
{
    *self = (test_rig){.registry = tb_registry_new()};
    tb_scope_init(&self->scope, self->registry);
    TB_TRY(tb_registry_add(self->registry, &tb_files_plugin, "files", err));
    if (plugin)
        TB_TRY(tb_registry_add(self->registry, plugin, "test", err));
    const tb_entry *entry;
    TB_TRY(tb_registry_find(self->registry, transform, &entry, err));

    size_t count = 0;
    while (settings[count].name)
        count++;
    tb_config config;
    tb_collection input = {.fires_once = true};
    const tb_collection *inputs[] = {input_schema ? &input : NULL};
    self->graph = (tb_graph){&graph_calls, &self->scope.host};
    TB_TRY(tb_options_parse(entry, settings, count, &self->scope.arena, &config, err));
    TB_TRY(tb_options_bind(entry, &config, &self->scope.arena, &self->graph.options, err));
    if (input_schema)
        TB_TRY(tb_parse_schema(&self->scope.host, input_schema, &input.type, err));
    self->graph.inputs = inputs;
    tb_status status = entry->transform.expand(&self->graph, err);
    self->graph.inputs = NULL;
    return status;
}

static void stop(rig_step *step)
{
    if (step->self)
        step->dofn->teardown(step->self);
    free(step->self);
    tb_buffer_deinit(&step->emitted);
    tb_buffer_deinit(&step->text);
}

void rig_deinit(test_rig *self)
{
    for (size_t i = 0; i < self->step_count; i++)
        stop(&self->steps[i]);
    tb_scope_deinit(&self->scope);
    tb_registry_free(self->registry);
}

rig_step *rig_start(test_rig *self, const char *dofn)
{
    for (rig_step *step = self->steps; step < self->steps + self->step_count; step++) {
        if (strcmp(step->dofn->name, dofn) != 0)
            continue;
        tb_error err;
        stop(step);
        step->self = calloc(1, step->dofn->self_size);
        assert_ok(step->dofn->setup(step->self, &step->ctx, &err));
        return step;
    }
    stop_test("the transform has no step '%s'", dofn);
}

tb_status rig_process(rig_step *step, tb_value element, tb_error *err)
{
    const tb_dofn *dofn = step->dofn;
    const tb_batch batch = tb_batch_here(&step->ctx, &element, 1);
    TB_TRY(dofn->process ? dofn->process(step->self, &step->ctx, element, err)
                         : dofn->process_batch(step->self, &step->ctx, &batch, err));
    return dofn->finish_bundle ? dofn->finish_bundle(step->self, &step->ctx, err) : TB_OK;
}

int64_t rig_plan(test_rig *self, tb_value *task)
{
    tb_error err;
    rig_step *plan = rig_start(self, "plan");
    assert_ok(rig_process(plan, tb_text(""), &err));
    assert_int_equal(plan->emitted.size, sizeof *task);
    memcpy(task, plan->emitted.data, sizeof *task);
    tb_range range;
    int64_t piece_size;
    assert_ok(plan[1].dofn->initial_range(NULL, &plan[1].ctx, *task, &range, &piece_size, &err));
    return range.end;
}

tb_status rig_read(rig_step *step, tb_value task, tb_range range, int64_t cut, tb_error *err)
{
    step->range = range;
    step->claimed = range.start;
    step->cut = cut;
    return rig_process(step, task, err);
}

int folder_setup(void **state)
{
    const char *parent = getenv("TMPDIR");
    if (asprintf((char **)state, "%s/tiebeam-XXXXXX", parent ? parent : "/tmp") < 0)
        return -1;
    return mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int folder_teardown(void **state)
{
    int result = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

path_text write_file(void **state, const char *name, tb_bytes content)
{
    path_text path;
    snprintf(path.text, sizeof path.text, "%s/%s", (const char *)*state, name);
    remove(path.text);
    FILE *file = fopen(path.text, "wb");
    if (!file)
        stop_test("cannot create %s", path.text);
    assert_int_equal(content.size ? fwrite(content.data, 1, content.size, file) : 0, content.size);
    assert_int_equal(fclose(file), 0);
    return path;
}

size_t draw(uint64_t *seed, size_t below)
{
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (size_t)((bits ^ bits >> 31) % below);
}
