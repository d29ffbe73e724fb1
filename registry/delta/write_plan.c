/* write_delta's options and graph. */
#include <inttypes.h>

#include "common/arena_printf.h"
#include "delta/data_file.h"
#include "delta/layout.h"
#include "delta/properties.h"
#include "delta/reads.h"
#include "delta/transforms.h"
#include "delta/uuid.h"
#include "streams/contents.h"
#include "streams/positions.h"
#include "streams/run_id.h"

static const char *const modes[] = {"append", "overwrite", NULL};

static const tb_option option_table[] = {
    TB_DELTA_PATH_OPTION,
    {TB_OPTION_OF(tb_delta_write_options, mode, TB_OPT_CHOICE), .choices = modes,
     .fallback = "append",
     .doc = "Whether to add to the table's rows or replace them. Either creates a missing table."},
    {TB_OPTION_OF(tb_delta_write_options, partition_by, TB_OPT_STRINGS),
     .doc = "The partition columns of a new table. A table that exists keeps its own."},
    {TB_OPTION_OF(tb_delta_write_options, commit_id, TB_OPT_STRING),
     .doc = "Names this write, so that running it again with the same name repeats no row."},
    {TB_OPTION_OF(tb_delta_write_options, read_version, TB_OPT_MAYBE_INT),
     .flags = TB_OPT_NOT_NEGATIVE,
     .doc = "With overwrite, a version after which any change to the rows is a conflict. For input "
            "that was made from this table by something other than this job's read_delta."},
    {TB_OPTION_OF(tb_delta_write_options, merge_schema, TB_OPT_BOOL), .fallback = "false",
     .doc = "Adds the input's new columns to the table, instead of refusing them."},
    {TB_OPTION_OF(tb_delta_write_options, overwrite_schema, TB_OPT_BOOL), .fallback = "false",
     .doc = "With overwrite, replaces the table's schema and partition columns too."},
    {TB_OPTION_OF(tb_delta_write_options, table_properties, TB_OPT_STRING_MAP),
     .doc = "The properties of a new table."},
    {TB_OPTION_OF(tb_delta_write_options, num_shards, TB_OPT_INT), .flags = TB_OPT_NOT_NEGATIVE,
     .fallback = "0",
     .doc = "Shuffles each partition's rows to at most this many writers. With 0, each bundle "
            "writes files of its own."},
    TB_DELTA_FILE_OPTIONS(tb_delta_write_options),
    TB_DELTA_STORAGE_OPTION,
    {0},
};

tb_status tb_delta_write_params(tb_context *ctx, tb_type *input, const char **extra, tb_error *err)
{
    char *text = tb_alloc(ctx->host, ctx->params.size + 2, 1);
    if (!text)
        return tb_error_nomem(err);
    memcpy(text, ctx->params.data, ctx->params.size);
    *extra = text + strlen(text) + 1;
    return tb_parse_type(ctx->host, text, input, err);
}

static tb_status check_stream(const tb_collection *input, const tb_delta_write_options *options,
                              tb_error *err)
{
    if (options->mode == TB_DELTA_MODE_OVERWRITE)
        return tb_error_set(err, TB_UNSUPPORTED, "a stream can only be appended");
    uint32_t windows = input->window_fn.kind;
    if (windows == TB_WINDOWS_GLOBAL || windows == TB_WINDOWS_SESSIONS)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a stream is committed a window at a time, which the global window and "
                            "sessions do not allow; put the input into fixed windows first");
    if (!input->fires_once || input->allowed_lateness_ms > 0)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "each window is committed once, so a stream needs the default trigger "
                            "and no allowed lateness; window it again without them");
    return TB_OK;
}

static tb_status check_options(tb_graph *graph, tb_error *err)
{
    const tb_delta_write_options *options = graph->options;
    const tb_collection *input = graph->inputs[0];
    if (input->type.kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "the input must be rows, not %s",
                            tb_type_text(graph->host, &input->type));
    if (options->overwrite_schema && options->mode != TB_DELTA_MODE_OVERWRITE)
        return tb_error_set(err, TB_INVALID, "`overwrite_schema` needs the mode overwrite");
    if (options->read_version.present && options->mode != TB_DELTA_MODE_OVERWRITE)
        return tb_error_set(err, TB_INVALID, "`read_version` needs the mode overwrite");
    if (options->commit_id && !*options->commit_id)
        return tb_error_set(err, TB_INVALID, "`commit_id` is empty");
    if (options->mode == TB_DELTA_MODE_APPEND)
        TB_TRY(tb_contents_check(input, graph->inputs[1], options->commit_id, err));
    TB_TRY(tb_positions_check(graph->inputs[1], err));
    TB_TRY(tb_delta_check_properties(&options->table_properties, err));
    return input->unbounded ? check_stream(input, options, err) : TB_OK;
}

/* Reports early what the job would: it checks again, since the table may change meanwhile. */
static tb_status check_table(tb_graph *graph, tb_delta_step *step, tb_delta_layout *layout,
                             tb_error *err)
{
    TB_TRY(tb_delta_table_init(&step->table, graph->host, graph->options, err));
    TB_TRY(tb_delta_check_store(&step->table, err));
    tb_status status = tb_delta_load(&step->table, TB_DELTA_NO_FILES, &step->snapshot, err);
    if (status == TB_IO) /* The workers may reach what this service cannot. */
        tb_delta_snapshot_deinit(&step->snapshot);
    else
        TB_TRY(status);
    return tb_delta_layout_make(layout, graph->host, graph->options, &graph->inputs[0]->type,
                                &step->snapshot, err);
}

static const tb_collection *write_files(tb_graph *graph, const tb_collection *rows,
                                        bool may_shuffle, tb_par_do_spec spec)
{
    tb_par_do_spec write = spec;
    write.dofn = &tb_delta_write_dofn;
    write.extra_output_types = &spec.output_type;
    write.extra_output_count = may_shuffle;
    const tb_collection *written = tb_par_do(graph, "Write", rows, &write);
    if (!may_shuffle)
        return written;
    spec.dofn = &tb_delta_write_blocks_dofn;
    const tb_collection *notes[] = {
        tb_extra_output(graph, written, 1),
        tb_par_do(graph, "WriteShuffled", tb_group_by_key(graph, "Shuffle", written), &spec)};
    return tb_flatten(graph, "Written", notes, 2);
}

static tb_status make_params(tb_graph *graph, tb_delta_step *step, tb_bytes *out, tb_error *err)
{
    const tb_delta_write_options *options = graph->options;
    const tb_collection *input = graph->inputs[0];
    char extra[sizeof(tb_uuid)] = "";
    if (input->unbounded && !options->commit_id) {
        /* Not in a step: a runner that restarts the job with no checkpoint would mint another. */
        tb_uuid stream;
        TB_TRY(tb_uuid_random(&stream, err));
        memcpy(extra, stream.text, sizeof stream.text);
    } else if (options->mode == TB_DELTA_MODE_OVERWRITE && step->snapshot.metadata &&
               !options->read_version.present && !graph->inputs[1]) {
        const char *identity = tb_delta_identity(&step->table, &step->snapshot);
        if (!identity)
            return tb_error_nomem(err);
        if (tb_delta_was_read(identity))
            snprintf(extra, sizeof extra, "%" PRId64, step->snapshot.version);
    }
    const char *type = tb_type_text(graph->host, &input->type);
    const char *text = tb_arena_printf(&step->table.arena, "%s%c%s", type, '\0', extra);
    *out = tb_bytes_of(text, strlen(type) + 1 + strlen(extra));
    return text ? TB_OK : tb_error_nomem(err);
}

/* A stream has no side input, since Flink cannot checkpoint the elements that wait for one. */
static const tb_collection *gather_notes(tb_graph *graph, bool is_partitioned, tb_par_do_spec spec)
{
    const tb_delta_write_options *options = graph->options;
    const tb_collection *rows = graph->inputs[0], *positions = graph->inputs[1];
    if (!rows->unbounded && (rows->window_fn.kind != TB_WINDOWS_GLOBAL || !rows->fires_once))
        rows = tb_window_into(graph, "AllWindows", rows, (tb_window_fn){0});
    bool overwrites = options->mode == TB_DELTA_MODE_OVERWRITE;
    const tb_collection *notes[3] = {write_files(
        graph, rows, is_partitioned || rows->unbounded || options->num_shards > 0, spec)};
    if (rows->unbounded || (positions && !overwrites))
        notes[0] = tb_contents_describe(graph, notes[0], rows, positions);
    if (!rows->unbounded) {
        size_t count = 1;
        spec.dofn = &tb_delta_begin_dofn;
        spec.params = tb_run_id_params();
        notes[count++] = tb_par_do(graph, "Begin", tb_impulse(graph, "Start"), &spec);
        spec.dofn = &tb_delta_note_read_dofn;
        if (positions && overwrites)
            notes[count++] = tb_par_do(graph, "NoteRead", positions, &spec);
        notes[0] = tb_flatten(graph, "Notes", notes, count);
    }
    return tb_group_by_key(graph, "Gather", notes[0]);
}

static tb_status build(tb_graph *graph, tb_delta_step *step, bool is_partitioned, tb_error *err)
{
    tb_par_do_spec spec = {.output_type = tb_note_type()};
    TB_TRY(make_params(graph, step, &spec.params, err));
    const tb_collection *notes = gather_notes(graph, is_partitioned, spec);
    spec.dofn = graph->inputs[0]->unbounded ? &tb_delta_commit_window_dofn : &tb_delta_commit_dofn;
    TB_TRY(tb_parse_schema(graph->host,
                           "path STRING NOT NULL, version BIGINT NOT NULL, files BIGINT NOT NULL, "
                           "rows BIGINT NOT NULL, bytes BIGINT NOT NULL, "
                           "already_committed BOOLEAN NOT NULL",
                           &spec.output_type, err));
    tb_set_output(graph, "output", tb_par_do(graph, "Commit", notes, &spec));
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    TB_TRY(check_options(graph, err));
    tb_delta_step step = {0};
    tb_delta_layout layout = {0};
    tb_status status = tb_delta_blame(&step.table, check_table(graph, &step, &layout, err), err);
    if (status == TB_OK)
        status = build(graph, &step, json_array_size(layout.partition_names) > 0, err);
    tb_delta_layout_deinit(&layout);
    tb_delta_step_teardown(&step);
    return status;
}

const tb_transform tb_write_delta = {
    .struct_size = sizeof(tb_transform),
    .name = "write_delta",
    .doc = "Creates, appends to or overwrites a Delta Lake table in one atomic commit, or one for "
           "each window of a stream. Outputs a row for each commit.",
    .inputs = tb_rows_and_positions,
    TB_OPTIONS(option_table, tb_delta_write_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&tb_delta_write_dofn, &tb_delta_write_blocks_dofn,
                                      &tb_delta_begin_dofn, &tb_delta_note_read_dofn,
                                      &tb_delta_commit_dofn, &tb_delta_commit_window_dofn,
                                      TB_CONTENTS_DOFNS, NULL},
};
