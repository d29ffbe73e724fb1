/* read_delta's options and graph, and the step that pins a version and chooses its files. */
#include <inttypes.h>

#include "common/arena_printf.h"
#include "common/calendar.h"
#include "common/parse.h"
#include "delta/estimate.h"
#include "delta/history.h"
#include "delta/query.h"
#include "delta/reads.h"
#include "delta/steps.h"
#include "delta/transforms.h"
#include "streams/positions.h"

static const tb_option option_table[] = {
    TB_DELTA_PATH_OPTION,
    {TB_OPTION_OF(tb_delta_read_options, version, TB_OPT_MAYBE_INT), .flags = TB_OPT_NOT_NEGATIVE,
     .doc = "The version to read. By default, the latest when the job starts."},
    {TB_OPTION_OF(tb_delta_read_options, timestamp, TB_OPT_STRING),
     .doc = "Reads the table as it was at a time such as 2031-02-03 04:05:06, in UTC unless it has "
            "an offset."},
    {TB_OPTION_OF(tb_delta_read_options, columns, TB_OPT_STRINGS), .flags = TB_OPT_SCAN_COLUMNS,
     .doc = "The columns to read. All of them by default."},
    {TB_OPTION_OF(tb_delta_read_options, filter, TB_OPT_STRING), .flags = TB_OPT_SCAN_FILTER,
     .doc = "A SQL condition that rows must meet. Files and row groups that cannot are skipped."},
    {TB_OPTION_OF(tb_delta_read_options, bundle_size_bytes, TB_OPT_INT), .flags = TB_OPT_POSITIVE,
     .doc = "Larger files are shared between workers, by row group.", .fallback = "67108864"},
    TB_DELTA_STORAGE_OPTION,
    TB_POSITIONS_OPTION(tb_delta_read_options),
    {0},
};

enum {
    MAX_TASKS_FOR_A_FILE = 4096
};

typedef struct planner {
    tb_delta_step step;
    tb_delta_query expanded; /* As the table was when the graph was built. */
    tb_delta_query query;    /* As it is at the pinned version. */
    tb_buffer saved;
    tb_arena file_arena;
    int64_t latest_version;
    const char *identity;
} planner;

static void planner_deinit(void *opaque)
{
    planner *self = opaque;
    tb_delta_query_deinit(&self->expanded);
    tb_delta_query_deinit(&self->query);
    tb_buffer_deinit(&self->saved);
    tb_arena_deinit(&self->file_arena);
    tb_delta_step_teardown(&self->step);
}

static tb_status find_version(tb_delta_step *step, const tb_delta_read_options *options,
                              tb_delta_log *log, int64_t *version, tb_error *err)
{
    const char *time = options->timestamp;
    if (!time) {
        TB_TRY(tb_delta_list_existing(&step->table, log, err));
        *version = options->version.present ? options->version.value : log->latest;
        return TB_OK;
    }
    int64_t micros;
    if (!tb_parse_timestamp(tb_bytes_of(time, strlen(time)), &micros))
        return tb_error_set(err, TB_INVALID,
                            "`timestamp` is '%s', not a time such as 2031-02-03 04:05:06", time);
    TB_TRY(tb_delta_load_existing(&step->table, TB_DELTA_NO_FILES, log, &step->snapshot, err));
    tb_delta_timeline timeline = tb_delta_timeline_of(&step->table, &step->snapshot, log);
    return tb_delta_version_at(&timeline, tb_floor_div(micros, 1000), version, err);
}

static tb_status pin(planner *self, const tb_delta_read_options *options, tb_delta_extent extent,
                     tb_error *err)
{
    tb_delta_step *step = &self->step;
    tb_delta_log log;
    int64_t version;
    TB_TRY(find_version(step, options, &log, &version, err));
    TB_TRY(tb_delta_load_version(&step->table, &log, version, extent, &step->snapshot, err));
    self->latest_version = log.latest;
    if (!(self->identity = tb_delta_identity(&step->table, &step->snapshot)))
        return tb_error_nomem(err);
    self->saved.size = 0;
    tb_delta_query_save(&step->snapshot, &self->saved);
    TB_TRY(tb_buffer_check(&self->saved, err));
    tb_delta_query_deinit(&self->query);
    memset(&self->query, 0, sizeof self->query);
    return tb_delta_query_init(&self->query, step->table.host, options,
                               tb_buffer_bytes(&self->saved), err);
}

/* Everything about one field that reading it depends on. */
static const char *describe_field(tb_host *host, tb_delta_query *query, uint32_t field)
{
    const tb_delta_schema *schema = &query->schema;
    for (uint32_t i = 0; i < schema->row.field_count; i++) {
        if (query->slots[i] != (int32_t)field)
            continue;
        const tb_field *shown = &schema->row.fields[i], *stored = &schema->stored.fields[i];
        const char *text = tb_arena_printf(
            &query->arena, "%s %s%s%s", shown->name, tb_type_text(host, &shown->type),
            shown->type.nullable ? "" : " NOT NULL", schema->is_partition[i] ? " (partition)" : "");
        if (!text || !schema->mapping)
            return text;
        return tb_arena_printf(&query->arena, "%s, stored as %s %s", text, stored->name,
                               tb_type_text(host, &stored->type));
    }
    return "nothing";
}

static tb_status check_unchanged(planner *self, tb_host *host, tb_error *err)
{
    for (uint32_t i = 0; i < self->expanded.row.field_count || i < self->query.row.field_count;
         i++) {
        const char *then = describe_field(host, &self->expanded, i);
        const char *now = describe_field(host, &self->query, i);
        if (!then || !now)
            return tb_error_nomem(err);
        if (strcmp(then, now) != 0)
            return tb_error_set(err, TB_INVALID,
                                "its schema changed after the pipeline was built: version %" PRId64
                                " has %s where there was %s",
                                self->step.snapshot.version, now, then);
    }
    return TB_OK;
}

static tb_status emit_tasks(tb_context *ctx, json_t *add, tb_error *err)
{
    json_object_del(add, "stats");
    json_auto_t *action = tb_json_quote(add);
    if (!action)
        return tb_error_nomem(err);
    int64_t size = tb_json_integer(add, "size");
    if (size <= 0)
        return tb_error_set(err, TB_INVALID, "the log gives %s no size", tb_json_text(add, "path"));
    int64_t piece = ((const tb_delta_read_options *)ctx->options)->bundle_size_bytes;
    if (piece <= size / MAX_TASKS_FOR_A_FILE)
        piece = size / MAX_TASKS_FOR_A_FILE + 1;
    for (int64_t start = 0, stop; start < size; start = stop) {
        stop = size - start > piece ? start + piece : size;
        const tb_value task[] = {tb_text(json_string_value(action)), tb_integer(start),
                                 tb_integer(stop)};
        TB_TRY(tb_emit(ctx, tb_nested(task, TB_DELTA_TASK_FIELDS), err));
    }
    return TB_OK;
}

static tb_status plan_files(planner *self, tb_context *ctx, tb_error *err)
{
    TB_TRY(pin(self, ctx->options, TB_DELTA_ALL_FILES, err));
    TB_TRY(check_unchanged(self, ctx->host, err));
    tb_log(ctx->host, TB_LOG_DEBUG, "reading version %" PRId64 " of %s",
           self->step.snapshot.version, self->step.table.root);
    if (ctx->output_count > 1) {
        /* Not the pinned version: a job that reads an old one means to replace those since. */
        tb_value position[TB_POSITION_FIELDS];
        tb_position_init(position, self->identity, 0, self->latest_version);
        TB_TRY(tb_emit_to(ctx, 1, tb_nested(position, TB_POSITION_FIELDS), err));
    }
    json_t *files = self->step.snapshot.files;
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        json_t *add = json_object_iter_value(at);
        bool may_match;
        tb_arena_reset(&self->file_arena);
        TB_TRY(tb_delta_file_may_match(&self->query, add, &self->file_arena, &may_match, err));
        tb_counter_add(ctx, may_match ? "files_read" : "files_skipped", 1);
        if (may_match)
            TB_TRY(emit_tasks(ctx, add, err));
    }
    return TB_OK;
}

static tb_status plan_setup(void *opaque, tb_context *ctx, tb_error *err)
{
    planner *self = opaque;
    TB_TRY(tb_delta_step_setup(&self->step, ctx, err));
    return tb_delta_query_init(&self->expanded, ctx->host, ctx->options, ctx->params, err);
}

static tb_status plan(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    return tb_delta_step_done(self, plan_files(self, ctx, err), err);
}

static const tb_dofn plan_dofn = {sizeof(tb_dofn), "plan",          sizeof(planner),
                                  plan_setup,      .process = plan, .teardown = planner_deinit};

/* A size that cannot be told is no fault, but a lack of memory is. */
static tb_status set_estimate(planner *self, tb_graph *graph, const tb_collection *rows,
                              tb_error *err)
{
    tb_estimate estimate;
    tb_status status = tb_delta_estimate(&self->step.table, &self->query, self->step.snapshot.files,
                                         &estimate, err);
    if (status == TB_OK)
        tb_set_estimate(graph, rows, estimate);
    return status == TB_NOMEM ? status : TB_OK;
}

static tb_status build(planner *self, tb_graph *graph, tb_error *err)
{
    tb_type task_type;
    TB_TRY(tb_parse_schema(graph->host, TB_DELTA_TASK_SCHEMA, &task_type, err));
    TB_TRY(tb_delta_table_init(&self->step.table, graph->host, graph->options, err));
    /* The files serve only the estimate, so a fault in their actions is for the job to report. */
    tb_status status = pin(self, graph->options, TB_DELTA_FEW_FILES, err);
    bool has_files = status == TB_OK;
    TB_TRY(status == TB_CANCELLED || status == TB_INVALID
               ? pin(self, graph->options, TB_DELTA_NO_FILES, err)
               : status);

    tb_bytes saved = tb_buffer_bytes(&self->saved);
    tb_type output = tb_nested_type(TB_ROW, self->query.row.fields, self->query.output_count);
    const char *tag = ((const tb_delta_read_options *)graph->options)->positions_output;
    tb_type position = tb_positions_type();
    const tb_collection *tasks =
        tb_par_do(graph, "Plan", tb_impulse(graph, "Start"),
                  &(tb_par_do_spec){&plan_dofn, task_type, saved, &position, tag != NULL});
    if (tag)
        tb_set_output(graph, tag, tb_extra_output(graph, tasks, 1));
    else
        tb_delta_remember_read(self->identity);
    const tb_collection *rows = tb_par_do(graph, "Read", tb_reshuffle(graph, "Spread", tasks),
                                          &(tb_par_do_spec){&tb_delta_read_dofn, output, saved});
    if (has_files)
        TB_TRY(set_estimate(self, graph, rows, err));
    tb_set_output(graph, "output", rows);
    return TB_OK;
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_delta_read_options *options = graph->options;
    if (options->version.present && options->timestamp)
        return tb_error_set(err, TB_INVALID, "set only one of `version` and `timestamp`");
    planner self = {.step.table.root = options->location.path};
    tb_status status = tb_delta_blame(&self.step.table, build(&self, graph, err), err);
    planner_deinit(&self);
    return status;
}

const tb_transform tb_read_delta = {
    .struct_size = sizeof(tb_transform),
    .name = "read_delta",
    .doc = "Reads one version of a Delta Lake table.",
    TB_OPTIONS(option_table, tb_delta_read_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&plan_dofn, &tb_delta_read_dofn, NULL},
};
