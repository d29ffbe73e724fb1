/* The sink's subgraph, and `write_files`, which is the sink with a plugin's format. */
#include "files/formats.h"
#include "files/sink/output.h"
#include "files/sink/steps.h"
#include "streams/contents.h"

enum {
    MAX_SHARDS = 100000
};

const char *const tb_sink_inputs[] = {"input", NULL};
const tb_dofn *const tb_sink_dofns[] = {
    &tb_write_dofn,  &tb_shard_dofn,    &tb_write_shard_dofn, &tb_begin_dofn,
    &tb_digest_dofn, &tb_describe_dofn, &tb_commit_dofn,      NULL};

static tb_status check_input(const tb_collection *input, const tb_sink_options *options,
                             tb_error *err)
{
    if (options->num_shards > MAX_SHARDS)
        return tb_error_set(err, TB_INVALID, "`num_shards` can be at most %d", MAX_SHARDS);
    if (input->unbounded && input->window_fn.kind == TB_WINDOWS_GLOBAL)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a stream is written a window at a time, and the global window never "
                            "ends; put the input into windows first");
    if (input->unbounded && (!input->fires_once || input->allowed_lateness_ms > 0))
        return tb_error_set(err, TB_UNSUPPORTED,
                            "each window's files are committed once, so a stream needs the default "
                            "trigger and no allowed lateness; window it again without them");
    return TB_OK;
}

static tb_status find_file_type(tb_graph *graph, tb_type *out, tb_error *err)
{
    const tb_sink_options *options = graph->options;
    const tb_type *input = &graph->inputs[0]->type;
    static const tb_field line = {"line", {TB_STRING}};
    if (input->kind == TB_STRING && options->partition_by.count == 0) {
        *out = tb_nested_type(TB_ROW, &line, 1);
        return TB_OK;
    }
    if (input->kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "the input must be rows, not %s",
                            tb_type_text(graph->host, input));
    uint32_t *order;
    TB_TRY(tb_sink_order_fields(graph->host, options, input, &order, err));
    size_t count = input->field_count - options->partition_by.count;
    tb_field *fields = tb_alloc(graph->host, count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        fields[i] = input->fields[order[i]];
    *out = tb_nested_type(TB_ROW, fields, count);
    return TB_OK;
}

static const tb_collection *step(tb_graph *graph, const char *name, const tb_collection *input,
                                 const tb_dofn *dofn, tb_type output_type, tb_bytes params)
{
    tb_par_do_spec spec = {.dofn = dofn, .output_type = output_type, .params = params};
    return tb_par_do(graph, name, input, &spec);
}

static const tb_collection *write_shards(tb_graph *graph, const tb_collection *blocks,
                                         tb_bytes params)
{
    return step(graph, "WriteShard", tb_group_by_key(graph, "Shuffle", blocks),
                &tb_write_shard_dofn, tb_receipt_type, params);
}

static const tb_collection *write_temporaries(tb_graph *graph, const tb_target *target,
                                              tb_bytes params)
{
    const tb_collection *input = graph->inputs[0];
    /* A trigger that accumulates would send rows through the shuffle more than once. */
    if (!input->fires_once)
        input = tb_window_into(graph, "DropTrigger", input, input->window_fn);
    const tb_field row = {"", target->file_type};
    const tb_field fields[TB_SHARD_FIELDS] = {
        [TB_SHARD_ROWS] = {"rows", tb_nested_type(TB_ARRAY, &row, 1)},
        [TB_SHARD_POSITION] = {"position", {TB_BIGINT}},
    };
    const tb_field pair[] = {{"key", {TB_STRING}},
                             {"value", tb_nested_type(TB_ROW, fields, TB_SHARD_FIELDS)}};
    const tb_type block = tb_nested_type(TB_KV, pair, 2);

    /* Sessions have no names until a shuffle has merged them. */
    if (target->options->num_shards > 0 || input->window_fn.kind == TB_WINDOWS_SESSIONS)
        return write_shards(graph, step(graph, "Shard", input, &tb_shard_dofn, block, params),
                            params);
    tb_par_do_spec write = {
        .dofn = &tb_write_dofn, .output_type = tb_receipt_type, .params = params};
    if (!target->is_windowed && target->options->partition_by.count == 0)
        return tb_par_do(graph, "Write", input, &write);

    write.extra_output_types = &block;
    write.extra_output_count = 1;
    const tb_collection *receipts[2] = {tb_par_do(graph, "Write", input, &write)};
    receipts[1] = write_shards(graph, tb_extra_output(graph, receipts[0], 1), params);
    return tb_flatten(graph, "Written", receipts, 2);
}

static void build(tb_graph *graph, const tb_target *target, tb_bytes params)
{
    const tb_collection *receipts = write_temporaries(graph, target, params);
    if (!target->is_streaming) {
        if (target->is_windowed)
            receipts = tb_window_into(graph, "AllWindows", receipts, (tb_window_fn){0});
        const tb_collection *both[] = {receipts, step(graph, "Begin", tb_impulse(graph, "Impulse"),
                                                      &tb_begin_dofn, tb_receipt_type, params)};
        receipts = tb_flatten(graph, "Receipts", both, 2);
    } else if (graph->inputs[0]->window_fn.kind != TB_WINDOWS_SESSIONS) {
        const tb_collection *notes =
            step(graph, "Digest", graph->inputs[0], &tb_digest_dofn, tb_note_type(), params);
        const tb_collection *both[] = {
            receipts, step(graph, "Describe", notes, &tb_describe_dofn, tb_receipt_type, params)};
        receipts = tb_flatten(graph, "Receipts", both, 2);
    }
    static const tb_field summary[] = {
        {"path", {TB_STRING}}, {"rows", {TB_BIGINT}}, {"bytes", {TB_BIGINT}}};
    tb_set_output(graph, "output",
                  step(graph, "Commit", tb_group_by_key(graph, "Gather", receipts), &tb_commit_dofn,
                       tb_nested_type(TB_ROW, summary, TB_COUNT(summary)), params));
}

static tb_status expand_into(tb_graph *graph, const char *format, tb_target *target,
                             tb_buffer *params, tb_error *err)
{
    TB_TRY(check_input(graph->inputs[0], target->options, err));
    TB_TRY(find_file_type(graph, &target->file_type, err));
    TB_TRY(tb_target_prepare(target, format, err));
    TB_TRY(tb_storage_check(graph->host, target->folder, err));
    tb_output *trial;
    TB_TRY(tb_output_open(target, NULL, &trial, err));
    tb_output_close(trial);

    tb_target_save(target, format, params);
    TB_TRY(tb_buffer_check(params, err));
    build(graph, target, tb_buffer_bytes(params));
    return TB_OK;
}

tb_status tb_sink_expand(tb_graph *graph, const char *format, tb_error *err)
{
    tb_target target = {
        .host = graph->host,
        .options = graph->options,
        .is_windowed = graph->inputs[0]->window_fn.kind != TB_WINDOWS_GLOBAL,
        .is_streaming = graph->inputs[0]->unbounded,
    };
    tb_buffer params = {0};
    tb_status status = expand_into(graph, format, &target, &params, err);
    tb_buffer_deinit(&params);
    tb_target_deinit(&target);
    return status;
}

static tb_status expand_write_files(tb_graph *graph, tb_error *err)
{
    const tb_sink_options *options = graph->options;
    TB_TRY(tb_format_check_is_plugin(options->format, "write", err));
    return tb_sink_expand(graph, options->format, err);
}

static const tb_option write_files_options[] = {
    TB_SINK_OPTIONS("One of the format's own codecs, or else " TB_STREAM_COMPRESSIONS "."),
    TB_PLUGIN_FORMAT_OPTIONS(tb_sink_options),
    {NULL},
};

const tb_transform tb_write_files = {
    TB_SINK_TRANSFORM,
    .name = "write_files",
    .doc = "Writes files in a format that a plugin provides, and outputs a row for each.",
    TB_OPTIONS(write_files_options, tb_sink_options),
    .expand = expand_write_files,
};
