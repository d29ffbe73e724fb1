/* The step of read_sql that streams a task's partitions. */
#include "database/postgres/snapshot.h"
#include "database/read.h"

enum {
    BATCH_BYTES = 1 << 20
};

typedef struct reader {
    tb_context *ctx;
    tb_sql_source source;
    tb_sql_columns fetched; /* Those that a later step reads. */
    uint32_t *field_of;     /* For each of them, its place in the output. */
    tb_value *fetched_values;
    tb_arena batch_arena;
    tb_value rows[TB_BATCH_ROWS];
    bool later_step_failed;
} reader;

/* NULL for a null value. */
static tb_status keep_text(reader *r, tb_value value, const char **out, tb_error *err)
{
    *out = value.is_null ? NULL : tb_arena_copy(&r->source.db.arena, value.data, value.size);
    return *out || value.is_null ? TB_OK : tb_error_nomem(err);
}

static tb_status check_schema(reader *r, tb_error *err)
{
    const char *expanded = tb_type_text(r->ctx->host, &r->ctx->output_types[0]);
    const char *found = tb_type_text(r->ctx->host, &r->source.row_type);
    if (!*expanded || !*found)
        return tb_error_nomem(err);
    if (strcmp(expanded, found) == 0)
        return TB_OK;
    return tb_error_set(
        err, TB_INVALID,
        "the columns have changed since the pipeline was built, from %.800s to %.800s", expanded,
        found);
}

static tb_status choose_fetched(reader *r, tb_error *err)
{
    tb_sql_columns all = r->source.columns;
    tb_arena *arena = &r->source.db.arena;
    r->fetched = (tb_sql_columns){tb_arena_array(arena, all.count, sizeof *all.items)};
    r->field_of = tb_arena_array(arena, all.count, sizeof *r->field_of);
    r->fetched_values = tb_arena_array(arena, all.count, sizeof *r->fetched_values);
    if (!r->fetched.items || !r->field_of || !r->fetched_values)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < all.count; i++) {
        /* A SELECT needs one column at least. */
        if (tb_field_is_read(r->ctx, 0, i) || (i + 1 == all.count && !r->fetched.count)) {
            r->field_of[r->fetched.count] = i;
            r->fetched.items[r->fetched.count++] = all.items[i];
        }
    }
    return TB_OK;
}

static void write_comparison(const tb_sql_source *source, const char *comparison, size_t param,
                             tb_buffer *out)
{
    tb_buffer_printf(out, "%s %s ", source->split_name, comparison);
    if (source->db.driver->write_scan_param)
        source->db.driver->write_scan_param(param, source->split_column, out);
    else
        tb_sql_write_placeholder(&source->db, param, out);
}

static void write_select(const reader *r, bool has_lower, bool has_upper, tb_buffer *out)
{
    const tb_sql_source *source = &r->source;
    for (size_t i = 0; i < r->fetched.count; i++) {
        const tb_sql_column *column = &r->fetched.items[i];
        tb_buffer_printf(out, "%s%s", i ? ", " : "SELECT ",
                         column->fetch_prefix ? column->fetch_prefix : "");
        tb_sql_write_identifier(&source->db, column->name, out);
        tb_buffer_printf(out, "%s", column->fetch_suffix ? column->fetch_suffix : "");
    }
    tb_buffer_printf(out, " FROM %s%s", source->from, has_lower || has_upper ? " WHERE " : "");
    if (has_lower)
        write_comparison(source, ">=", 0, out);
    if (has_lower && has_upper)
        tb_buffer_printf(out, " AND ");
    if (has_upper)
        write_comparison(source, "<", has_lower, out);
    if (has_upper && !has_lower)
        tb_buffer_printf(out, " OR %s IS NULL", source->split_name);
}

static tb_status start_scan(reader *r, const tb_value *bounds, tb_error *err)
{
    tb_sql_database *db = &r->source.db;
    tb_sql_param params[2];
    tb_sql_statement query = {.params = params};
    for (size_t i = 0; i < 2; i++) {
        const char *bound;
        TB_TRY(keep_text(r, bounds[i], &bound, err));
        if (bound)
            params[query.param_count++] = tb_sql_text(bound, r->source.split_column->type.kind);
    }
    tb_buffer text = {0};
    write_select(r, !bounds[0].is_null, !bounds[1].is_null, &text);
    TB_TRY(tb_sql_keep_text(db, &text, &query.text, err));
    return db->driver->scan(db->connection, query, r->fetched, err);
}

static tb_status fetch_batch(reader *r, size_t *count, bool *more, tb_error *err)
{
    tb_sql_database *db = &r->source.db;
    size_t width = r->source.columns.count;
    tb_arena_reset(&r->batch_arena);
    size_t full = r->batch_arena.reserved_bytes + BATCH_BYTES;
    for (*count = 0; *count < TB_BATCH_ROWS && r->batch_arena.reserved_bytes < full; ++*count) {
        TB_TRY(db->driver->next_row(db->connection, &r->batch_arena, r->fetched_values, more, err));
        if (!*more)
            break;
        tb_value *fields = tb_arena_alloc(&r->batch_arena, width * sizeof *fields);
        if (!fields)
            return tb_error_nomem(err);
        for (size_t i = 0; i < width; i++)
            fields[i] = tb_null();
        for (size_t i = 0; i < r->fetched.count; i++)
            fields[r->field_of[i]] = r->fetched_values[i];
        r->rows[*count] = tb_nested(fields, width);
    }
    return TB_OK;
}

static tb_status read_partition(reader *r, const tb_value *bounds, tb_error *err)
{
    TB_TRY(start_scan(r, bounds, err));
    int64_t total = 0;
    for (bool more = true; more;) {
        tb_batch batch = tb_batch_here(r->ctx, r->rows, 0);
        TB_TRY(fetch_batch(r, &batch.count, &more, err));
        total += (int64_t)batch.count;
        tb_counter_add(r->ctx, "rows_read", (int64_t)batch.count);
        tb_status status = batch.count ? tb_emit_batch(r->ctx, 0, &batch, err) : TB_OK;
        r->later_step_failed = status != TB_OK;
        TB_TRY(status);
    }
    tb_distribution_add(r->ctx, "sql_partition_rows", total);
    return TB_OK;
}

static tb_status read_task(reader *r, const tb_value *task, tb_error *err)
{
    /* The plan's column holds, even if the primary key has changed since. */
    tb_sql_read_options options = *(const tb_sql_read_options *)r->ctx->options;
    tb_postgres_snapshot snapshot;
    TB_TRY(keep_text(r, task[TB_SQL_TASK_SPLIT_COLUMN], &options.partition_column, err));
    TB_TRY(keep_text(r, task[TB_SQL_TASK_LEASE], &snapshot.lease, err));
    TB_TRY(keep_text(r, task[TB_SQL_TASK_SNAPSHOT], &snapshot.id, err));
    options.num_partitions = 1;
    options.lower_bound = options.upper_bound = NULL;

    TB_TRY(tb_sql_source_open(&r->source, r->ctx->host, &options, r->ctx->params, err));
    TB_TRY(check_schema(r, err));
    TB_TRY(choose_fetched(r, err));
    if (snapshot.id)
        TB_TRY(tb_postgres_adopt_snapshot(&r->source.db, &snapshot, err));
    if (r->source.db.driver == &tb_postgres_driver)
        TB_TRY(tb_postgres_lock_tables(&r->source.db, r->source.from, err));
    tb_value bounds = task[TB_SQL_TASK_BOUNDS];
    for (uint32_t i = 0; i + 1 < bounds.size; i += 2)
        TB_TRY(read_partition(r, &bounds.items[i], err));
    return snapshot.id ? tb_postgres_check_snapshot(&r->source.db, err) : TB_OK;
}

static tb_status process(void *self, tb_context *ctx, tb_value task, tb_error *err)
{
    reader *r = self;
    *r = (reader){.ctx = ctx};
    tb_status status = read_task(r, task.items, err);
    if (!r->later_step_failed)
        status = tb_sql_blame(&r->source.db, status, err);
    tb_sql_deinit(&r->source.db);
    tb_arena_deinit(&r->batch_arena);

    tb_value finished[] = {task.items[TB_SQL_TASK_LEASE], tb_text("")};
    if (status != TB_OK || finished[0].is_null)
        return status;
    return tb_emit_to(ctx, 1, tb_nested(finished, 2), err);
}

const tb_dofn tb_sql_read_dofn = {sizeof(tb_dofn), "read", sizeof(reader), .process = process};
