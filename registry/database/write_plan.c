/* write_sql's options and graph. */
#include "common/params.h"
#include "database/ledger.h"
#include "database/notes.h"
#include "streams/contents.h"
#include "streams/positions.h"
#include "streams/run_id.h"
#include "util/random.h"

#define AT(member) offsetof(tb_sql_write_options, member)

static const char *const modes[] = {
    [TB_SQL_APPEND] = "append", [TB_SQL_CREATE] = "create", [TB_SQL_UPSERT] = "upsert", NULL};

static const tb_option option_table[] = {
    TB_SQL_LOGIN_OPTIONS,
    {"table", TB_OPT_STRING, TB_OPT_REQUIRED, AT(table),
     "The table to write: NAME or SCHEMA.NAME."},
    {"mode", TB_OPT_CHOICE, 0, AT(mode),
     "Whether to add rows to a table, to create the table first, or to replace rows by key.",
     "append", modes},
    {"key", TB_OPT_STRINGS, 0, AT(key),
     "For upsert, the columns of a unique index. For create, the primary key."},
    {"batch_size", TB_OPT_INT, TB_OPT_POSITIVE, AT(batch_size), "The most rows in one statement.",
     "1000"},
    {"commit_id", TB_OPT_STRING, 0, AT(commit_id),
     "Names this write, so that running it again with the same name repeats no row."},
    {"staging_schema", TB_OPT_STRING, 0, AT(staging_schema),
     "The schema for the staging tables and the record of commits. By default, the table's."},
    TB_SQL_TIMEOUT_OPTION,
    {0},
};

static const tb_field summary_fields[] = {{"table_name", {TB_STRING}}, {"rows", {TB_BIGINT}}};
static const tb_type summary_type = {TB_ROW, .field_count = 2, .fields = summary_fields};

static tb_sql_pace pace_of(const tb_collection *input)
{
    uint32_t windows = input->window_fn.kind;
    if (!input->unbounded)
        return TB_SQL_ONE_COMMIT;
    return (windows == TB_WINDOWS_FIXED || windows == TB_WINDOWS_SLIDING) && input->fires_once &&
                   !input->allowed_lateness_ms
               ? TB_SQL_COMMIT_EACH_WINDOW
               : TB_SQL_COMMIT_EACH_BUNDLE;
}

static tb_status write_params(tb_graph *graph, tb_sql_pace pace, tb_buffer *out, tb_error *err)
{
    const tb_sql_write_options *options = graph->options;
    char stream_id[33] = "";
    /* Not in a step: a runner that restarts the job with no checkpoint would make another. */
    if (pace == TB_SQL_COMMIT_EACH_WINDOW && !options->commit_id)
        TB_TRY(tb_random_hex(stream_id, sizeof stream_id - 1, err));
    tb_params_begin(out, TB_SQL_WRITE_PARAMS_VERSION);
    tb_params_put_integer(out, pace);
    tb_params_put_text(out, stream_id);

    tb_sql_target target = {0};
    tb_status status = tb_sql_target_init(&target, graph->host, options, &graph->inputs[0]->type,
                                          (tb_bytes){0}, err);
    tb_params_put_text(out, target.db.resolved_file.size ? target.db.resolved_file.data : "");
    tb_sql_deinit(&target.db);
    return status == TB_OK ? tb_buffer_check(out, err) : status;
}

/* No step has a side input, since Flink cannot checkpoint the elements that wait for one. */
static void build(tb_graph *graph, tb_sql_pace pace, tb_bytes params)
{
    const tb_collection *rows = graph->inputs[0], *positions = graph->inputs[1];
    if (pace != TB_SQL_COMMIT_EACH_WINDOW &&
        (rows->window_fn.kind != TB_WINDOWS_GLOBAL || !rows->fires_once))
        rows = tb_window_into(graph, "Unwindow", rows, (tb_window_fn){TB_WINDOWS_GLOBAL});
    tb_par_do_spec spec = {&tb_sql_stage_dofn, tb_note_type(), params, &rows->type};
    const tb_collection *notes = tb_par_do(graph, "Stage", rows, &spec);
    if (pace == TB_SQL_COMMIT_EACH_WINDOW || (pace == TB_SQL_ONE_COMMIT && positions))
        notes = tb_contents_describe(graph, notes, rows, positions);

    spec.extra_output_count = 1;
    if (pace == TB_SQL_ONE_COMMIT) {
        spec.dofn = &tb_sql_begin_dofn;
        const tb_collection *run =
            tb_par_do(graph, "NameRun", tb_impulse(graph, "Start"),
                      &(tb_par_do_spec){&tb_sql_name_run_dofn, tb_note_type(), tb_run_id_params()});
        run = tb_par_do(graph, "Begin", run, &spec);
        notes = tb_flatten(graph, "Notes", (const tb_collection *[]){notes, run}, 2);
    }
    if (pace != TB_SQL_COMMIT_EACH_BUNDLE)
        notes = tb_group_by_key(graph, "Gather", notes);
    spec.dofn = &tb_sql_commit_dofn;
    spec.output_type = summary_type;
    tb_set_output(graph, "output", tb_par_do(graph, "Commit", notes, &spec));
}

static tb_status check_commits(tb_graph *graph, tb_sql_pace pace, tb_error *err)
{
    const tb_sql_write_options *options = graph->options;
    const char *id = options->commit_id;
    if (id && (!*id || strlen(id) > TB_SQL_MOST_COMMIT_ID_BYTES))
        return tb_error_set(err, TB_INVALID, "'commit_id' must have from 1 to %d bytes",
                            TB_SQL_MOST_COMMIT_ID_BYTES);
    if (pace != TB_SQL_COMMIT_EACH_BUNDLE)
        return tb_contents_check(graph->inputs[0], graph->inputs[1], id, err);
    if (options->mode != TB_SQL_UPSERT)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a stream is appended a window at a time, so that a retry repeats no "
                            "row; put it into fixed windows with the default trigger and no "
                            "allowed lateness, or use mode upsert");
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_sql_write_options *options = graph->options;
    const tb_type *row_type = &graph->inputs[0]->type;
    if (row_type->kind != TB_ROW || row_type->nullable || !row_type->field_count)
        return tb_error_set(err, TB_INVALID, "the input must be rows with a schema, not %s",
                            tb_type_text(graph->host, row_type));
    if (options->mode == TB_SQL_UPSERT && !options->key.count)
        return tb_error_set(err, TB_INVALID, "mode upsert needs the option 'key'");
    if (options->mode == TB_SQL_APPEND && options->key.count)
        return tb_error_set(err, TB_INVALID,
                            "mode append ignores 'key'; use mode upsert or create");

    tb_sql_pace pace = pace_of(graph->inputs[0]);
    TB_TRY(check_commits(graph, pace, err));

    tb_buffer params = {0};
    tb_status status = write_params(graph, pace, &params, err);
    if (status == TB_OK)
        build(graph, pace, tb_buffer_bytes(&params));
    tb_buffer_deinit(&params);
    return status;
}

const tb_transform tb_write_sql_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "write_sql",
    .doc =
        "Writes rows to a table in PostgreSQL, MySQL, MariaDB or SQLite in one transaction, or one "
        "for each window of a stream. Outputs how many.",
    .inputs = tb_rows_and_positions,
    TB_OPTIONS(option_table, tb_sql_write_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&tb_sql_name_run_dofn, &tb_sql_begin_dofn, &tb_sql_stage_dofn,
                                      &tb_sql_commit_dofn, TB_CONTENTS_DOFNS, NULL},
};
