/* read_sql's options and graph, and its steps before and after the reading. */
#include "database/cuts.h"
#include "database/postgres/snapshot.h"
#include "database/read.h"

#define AT(member) offsetof(tb_sql_read_options, member)

static const tb_option option_table[] = {
    TB_SQL_LOGIN_OPTIONS,
    {"table", TB_OPT_STRING, 0, AT(table), "The table or view to read: NAME or SCHEMA.NAME."},
    {"query", TB_OPT_STRING, 0, AT(query), "A SELECT to read, instead of a table."},
    {"columns", TB_OPT_STRINGS, 0, AT(columns), "The columns to read. All of them by default."},
    {"partition_column", TB_OPT_STRING, 0, AT(partition_column),
     "The column whose ranges are read in parallel. By default, the first of the primary key."},
    {"lower_bound", TB_OPT_STRING, TB_OPT_NUMBER_AS_TEXT, AT(lower_bound),
     "Where ranges of equal width start. Rows below it are still read. With neither bound, the "
     "ranges hold equal numbers of rows."},
    {"upper_bound", TB_OPT_STRING, TB_OPT_NUMBER_AS_TEXT, AT(upper_bound),
     "Where ranges of equal width end. Rows above it are still read."},
    {"num_partitions", TB_OPT_INT, TB_OPT_POSITIVE, AT(num_partitions),
     "The number of ranges. By default, one for each 250,000 rows, up to 64."},
    {"max_connections", TB_OPT_INT, TB_OPT_POSITIVE, AT(max_connections),
     "The most ranges that are read at once.", "8"},
    {"snapshot", TB_OPT_BOOL, 0, AT(snapshot),
     "Whether all rows come from one snapshot. On MySQL, MariaDB and SQLite that takes one range.",
     "true"},
    {"snapshot_lease_seconds", TB_OPT_INT, TB_OPT_POSITIVE, AT(snapshot_lease_seconds),
     "How long PostgreSQL keeps the snapshot while nothing reads from it.", "600"},
    {"deterministic", TB_OPT_BOOL, 0, AT(deterministic),
     "Promises that the query or view gives the same rows each time that it runs, so that it can "
     "be read in several ranges.",
     "false"},
    TB_SQL_TIMEOUT_OPTION,
    {0},
};

/* Gives NULL if several ranges would hold the same rows as one. */
static tb_status find_reason_for_one_range(tb_sql_source *source,
                                           const tb_sql_read_options *options, const char **out,
                                           tb_error *err)
{
    bool is_postgres = source->db.driver == &tb_postgres_driver;
    bool is_computed = options->query;
    if (is_postgres && options->table)
        TB_TRY(tb_postgres_is_computed(&source->db, source->from, &is_computed, err));
    *out = NULL;
    if (options->snapshot && !is_postgres)
        *out = "its connections cannot share a snapshot; if nothing writes to it meanwhile, set "
               "'snapshot' to false";
    else if (is_computed && !options->deterministic)
        *out = "each would run the query again; if it always gives the same rows, set "
               "'deterministic'";
    return TB_OK;
}

static bool may_hold_snapshot(const tb_sql_source *source, const tb_sql_read_options *options)
{
    return source->db.driver == &tb_postgres_driver && options->snapshot && source->split_column &&
           options->num_partitions != 1;
}

static tb_value text_or_null(const char *text)
{
    return text ? tb_text(text) : tb_null();
}

/* Deals the partitions out in turn. */
static tb_status emit_tasks(tb_context *ctx, tb_sql_cuts cuts, tb_value *fields, tb_error *err)
{
    const tb_sql_read_options *options = ctx->options;
    size_t partitions = cuts.count + 1;
    size_t tasks = (uint64_t)options->max_connections < partitions
                       ? (size_t)options->max_connections
                       : partitions;
    tb_value *bounds = tb_scratch(ctx, 2 * partitions * sizeof *bounds);
    if (!bounds)
        return tb_error_nomem(err);
    for (size_t task = 0; task < tasks; task++) {
        size_t count = 0;
        for (size_t i = task; i < partitions; i += tasks) {
            bounds[count++] = text_or_null(i ? cuts.items[i - 1] : NULL);
            bounds[count++] = text_or_null(i < cuts.count ? cuts.items[i] : NULL);
        }
        fields[TB_SQL_TASK_BOUNDS] = tb_nested(bounds, count);
        TB_TRY(tb_emit(ctx, tb_nested(fields, TB_SQL_TASK_FIELDS), err));
    }
    return TB_OK;
}

static tb_status make_plan(tb_sql_source *source, tb_context *ctx, tb_sql_cuts *cuts,
                           tb_postgres_snapshot *snapshot, tb_error *err)
{
    const tb_sql_read_options *options = ctx->options;
    TB_TRY(tb_sql_source_open(source, ctx->host, options, ctx->params, err));
    const char *reason;
    TB_TRY(find_reason_for_one_range(source, options, &reason, err));
    if (!reason)
        TB_TRY(tb_sql_find_cuts(source, options, cuts, err));
    else if (options->partition_column || options->num_partitions > 1)
        tb_log(ctx->host, TB_LOG_WARNING, "%s is read in one range, not several: %s",
               source->db.name, reason);
    if (cuts->count && may_hold_snapshot(source, options)) {
        *snapshot = (tb_postgres_snapshot){.lease = ctx->bundle_id};
        TB_TRY(
            tb_postgres_hold_snapshot(&source->db, options->snapshot_lease_seconds, snapshot, err));
    }
    tb_sql_disconnect(&source->db);
    return TB_OK;
}

static tb_status plan(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self;
    (void)impulse;
    tb_sql_source source = {0};
    tb_sql_cuts cuts = {0};
    tb_postgres_snapshot snapshot = {0};
    tb_status status =
        tb_sql_blame(&source.db, make_plan(&source, ctx, &cuts, &snapshot, err), err);
    if (status == TB_OK) {
        tb_value fields[TB_SQL_TASK_FIELDS] = {
            [TB_SQL_TASK_SPLIT_COLUMN] =
                text_or_null(cuts.count ? source.split_column->name : NULL),
            [TB_SQL_TASK_LEASE] = text_or_null(snapshot.lease),
            [TB_SQL_TASK_SNAPSHOT] = text_or_null(snapshot.id),
        };
        status = emit_tasks(ctx, cuts, fields, err);
    }
    tb_sql_deinit(&source.db);
    return status;
}

/* A lease that cannot be released runs out by itself, so that is no reason to fail a finished read.
 */
static tb_status release(void *self, tb_context *ctx, tb_value finished, tb_error *err)
{
    (void)self;
    tb_sql_database db = {0};
    const char *lease = tb_arena_copy(&db.arena, finished.items[0].data, finished.items[0].size);
    tb_status status =
        lease ? tb_sql_init(&db, ctx->host, ctx->options, ctx->params, err) : tb_error_nomem(err);
    if (status == TB_OK)
        status = tb_postgres_release_snapshot(&db, lease, err);
    if (tb_sql_blame(&db, status, err) != TB_OK)
        tb_log(ctx->host, TB_LOG_WARNING, "the snapshot stays until its lease ends: %s",
               err->message);
    tb_sql_deinit(&db);
    return TB_OK;
}

static const tb_dofn plan_dofn = {sizeof(tb_dofn), "plan", .process = plan};
static const tb_dofn release_dofn = {sizeof(tb_dofn), "release", .process = release};

static tb_status build(tb_graph *graph, tb_sql_source *source, tb_error *err)
{
    const tb_sql_read_options *options = graph->options;
    tb_type task_type, finished_type;
    TB_TRY(tb_sql_source_open(source, graph->host, options, (tb_bytes){0}, err));
    TB_TRY(tb_sql_check_bounds(source, options, err));
    TB_TRY(tb_parse_schema(graph->host, TB_SQL_TASK_SCHEMA, &task_type, err));
    TB_TRY(tb_parse_type(graph->host, "KV<BYTES NOT NULL, BYTES NOT NULL>", &finished_type, err));

    tb_bytes file = source->db.resolved_file;
    bool holds = may_hold_snapshot(source, options);
    const tb_collection *tasks = tb_par_do(graph, "Plan", tb_impulse(graph, "Start"),
                                           &(tb_par_do_spec){&plan_dofn, task_type, file});
    const tb_collection *rows = tb_par_do(
        graph, "Read", tb_reshuffle(graph, "Spread", tasks),
        &(tb_par_do_spec){&tb_sql_read_dofn, source->row_type, file, &finished_type, holds});
    if (holds) {
        const tb_collection *finished =
            tb_group_by_key(graph, "Await", tb_extra_output(graph, rows, 1));
        tb_par_do(graph, "Release", finished, &(tb_par_do_spec){&release_dofn, {TB_BYTES}});
    }
    tb_set_output(graph, "output", rows);
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_sql_read_options *options = graph->options;
    if (!options->table == !options->query)
        return tb_error_set(err, TB_INVALID, "set exactly one of the options 'table' and 'query'");
    if (options->num_partitions > TB_SQL_MOST_PARTITIONS)
        return tb_error_set(err, TB_INVALID, "'num_partitions' can be at most %d",
                            TB_SQL_MOST_PARTITIONS);
    tb_sql_source source = {0};
    tb_status status = tb_sql_blame(&source.db, build(graph, &source, err), err);
    tb_sql_deinit(&source.db);
    return status;
}

const tb_transform tb_read_sql_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "read_sql",
    .doc =
        "Reads a table or a query from PostgreSQL, MySQL, MariaDB or SQLite, in parallel ranges.",
    TB_OPTIONS(option_table, tb_sql_read_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&plan_dofn, &tb_sql_read_dofn, &release_dofn, NULL},
};
