/* write_sql's options and graph. */
#include "sql/ledger.h"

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
     "Names this write, so that running it again with the same name changes nothing."},
    {"staging_schema", TB_OPT_STRING, 0, AT(staging_schema),
     "The schema for the staging tables and the record of commits. By default, the table's."},
    TB_SQL_TIMEOUT_OPTION,
    {0},
};

static const tb_field summary_fields[] = {{"table_name", {TB_STRING}}, {"rows", {TB_BIGINT}}};
static const tb_type summary_type = {TB_ROW, .field_count = 2, .fields = summary_fields};
static const tb_field note_fields[] = {{"key", {TB_BYTES}}, {"value", {TB_BYTES}}};
static const tb_type note_type = {TB_KV, .field_count = 2, .fields = note_fields};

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

static tb_status build(tb_graph *graph, tb_sql_target *target, tb_error *err)
{
    tb_bytes file = target->db.resolved_file;
    tb_buffer params = {0};
    tb_buffer_append_byte(&params, (uint8_t)target->pace);
    tb_buffer_append(&params, file.data, file.size);
    TB_TRY(tb_buffer_check(&params, err));

    const tb_collection *rows = graph->inputs[0];
    if (target->pace != TB_SQL_COMMIT_EACH_WINDOW &&
        (rows->window_fn.kind != TB_WINDOWS_GLOBAL || !rows->fires_once))
        rows = tb_window_into(graph, "Unwindow", rows, (tb_window_fn){TB_WINDOWS_GLOBAL});
    tb_par_do_spec spec = {&tb_sql_stage_dofn, note_type, tb_buffer_bytes(&params), &rows->type};
    const tb_collection *notes = tb_par_do(graph, "Stage", rows, &spec);

    spec.extra_output_count = 1;
    if (target->pace == TB_SQL_ONE_COMMIT) {
        spec.dofn = &tb_sql_begin_dofn;
        const tb_collection *run = tb_par_do(graph, "Begin", tb_impulse(graph, "Start"), &spec);
        notes = tb_flatten(graph, "Notes", (const tb_collection *[]){notes, run}, 2);
    }
    if (target->pace != TB_SQL_COMMIT_EACH_BUNDLE)
        notes = tb_group_by_key(graph, "Gather", notes);
    spec.dofn = &tb_sql_commit_dofn;
    spec.output_type = summary_type;
    tb_set_output(graph, "output", tb_par_do(graph, "Commit", notes, &spec));
    tb_buffer_deinit(&params);
    return TB_OK;
}

static tb_status check_commit_id(const tb_sql_write_options *options, tb_sql_pace pace,
                                 tb_error *err)
{
    const char *id = options->commit_id;
    if (id && (!*id || strlen(id) > TB_SQL_MOST_COMMIT_ID_BYTES))
        return tb_error_set(err, TB_INVALID, "'commit_id' must have from 1 to %d bytes",
                            TB_SQL_MOST_COMMIT_ID_BYTES);
    if (pace == TB_SQL_COMMIT_EACH_BUNDLE && (id || options->mode != TB_SQL_UPSERT))
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a stream is committed once for each window, so put it into fixed "
                            "windows with the default trigger and no allowed lateness; only mode "
                            "upsert, with no 'commit_id', takes any stream");
    if (pace == TB_SQL_COMMIT_EACH_WINDOW && !id && options->mode != TB_SQL_UPSERT)
        return tb_error_set(err, TB_INVALID,
                            "a stream needs 'commit_id', so that a restart adds no window twice");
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
    TB_TRY(check_commit_id(options, pace, err));

    tb_sql_target target = {0};
    tb_status status = tb_sql_target_init(&target, graph->host, options, row_type,
                                          tb_bytes_of(&(uint8_t){pace}, 1), err);
    if (status == TB_OK)
        status = build(graph, &target, err);
    tb_sql_deinit(&target.db);
    return status;
}

const tb_transform tb_write_sql_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "write_sql",
    .doc =
        "Writes rows to a table in PostgreSQL, MySQL, MariaDB or SQLite in one transaction, or one "
        "for each window of a stream. Outputs how many.",
    .inputs = (const char *const[]){"input", NULL},
    TB_OPTIONS(option_table, tb_sql_write_options),
    .expand = expand,
    .dofns =
        (const tb_dofn *const[]){&tb_sql_begin_dofn, &tb_sql_stage_dofn, &tb_sql_commit_dofn, NULL},
};
