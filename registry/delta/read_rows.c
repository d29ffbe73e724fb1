/* The step of read_delta that reads the row groups which begin in a range of a file's bytes. */
#include "delta/query.h"
#include "delta/scan.h"
#include "delta/steps.h"

typedef struct reader {
    tb_delta_step step;
    tb_delta_query query;
    tb_delta_scan scan;
    tb_context *ctx;
} reader;

static tb_status setup(void *opaque, tb_context *ctx, tb_error *err)
{
    reader *self = opaque;
    tb_delta_query *query = &self->query;
    TB_TRY(tb_delta_step_setup(&self->step, ctx, err));
    TB_TRY(tb_delta_query_init(query, ctx->host, ctx->options, ctx->params, err));
    for (uint32_t i = 0; i < query->schema.row.field_count; i++)
        if (query->slots[i] >= 0 && !query->is_filtered[i] &&
            !tb_field_is_read(ctx, 0, (uint32_t)query->slots[i]))
            query->slots[i] = -1;
    self->scan = (tb_delta_scan){&self->step.table, &query->schema, query->slots, &query->row};
    self->scan.gives_columns = !query->row_filter && tb_wants_columns(ctx, 0);
    self->ctx = ctx;
    return TB_OK;
}

static void teardown(void *opaque)
{
    reader *self = opaque;
    tb_delta_query_deinit(&self->query);
    tb_delta_step_teardown(&self->step);
}

static tb_status emit_rows(void *opaque, tb_value *rows, size_t count, tb_error *err)
{
    reader *self = opaque;
    tb_delta_query *query = &self->query;
    if (query->row_filter) {
        tb_selection all = tb_evaluation_start(&query->evaluation, rows, count);
        tb_selection kept = tb_expr_select(query->row_filter, &query->evaluation, all);
        tb_status status = tb_evaluation_check(&query->evaluation, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "`filter` failed on a row of %s", self->scan.path);
        for (count = 0; count < kept.count; count++)
            rows[count] = tb_nested(rows[kept.rows[count]].items, query->output_count);
    }
    tb_counter_add(self->ctx, "rows_read", (int64_t)count);
    tb_batch batch = tb_batch_here(self->ctx, rows, count);
    return count ? tb_emit_batch(self->ctx, 0, &batch, err) : TB_OK;
}

static tb_status emit_columns(void *opaque, const tb_arrow_array *rows, tb_error *err)
{
    reader *self = opaque;
    tb_counter_add(self->ctx, "rows_read", rows->length);
    tb_columns columns = tb_columns_here(self->ctx, rows);
    TB_TRY(tb_emit_columns(self->ctx, 0, &columns, err));
    self->scan.gives_columns = tb_wants_columns(self->ctx, 0);
    return TB_OK;
}

static tb_status read_group(reader *self, const json_t *add, size_t group, tb_error *err)
{
    tb_delta_query *query = &self->query;
    if (query->table_filter) {
        TB_TRY(tb_delta_bound_partitions(query, add, &self->step.table.arena, err));
        TB_TRY(tb_parquet_bounds(self->scan.file, group, query->bounds, err));
        if (!tb_may_match(query->table_filter, query->bounds)) {
            tb_counter_add(self->ctx, "row_groups_skipped", 1);
            return TB_OK;
        }
    }
    return tb_delta_scan_group(&self->scan, group, &(tb_delta_taker){emit_rows, emit_columns}, self,
                               err);
}

static tb_status read_groups(reader *self, const json_t *add, tb_error *err)
{
    TB_TRY(tb_delta_scan_open(&self->scan, add, err));
    const tb_parquet_file *file = self->scan.file;
    size_t count = tb_parquet_group_count(file);
    tb_range range = tb_restriction(self->ctx);
    int64_t place = -1;
    for (size_t group = 0; group < count; group++) {
        /* Whatever the footer says, each group gets a place of its own inside the file. */
        int64_t offset = tb_parquet_group(file, group).offset;
        int64_t last_place = self->scan.input->size - (int64_t)(count - group);
        place = offset <= place ? place + 1 : offset < last_place ? offset : last_place;
        if (place < range.start)
            continue;
        if (!tb_claim(self->ctx, place))
            break;
        TB_TRY(read_group(self, add, group, err));
    }
    tb_counter_add(self->ctx, "bytes_read", tb_restriction(self->ctx).end - range.start);
    return TB_OK;
}

static tb_status process(void *opaque, tb_context *ctx, tb_value task, tb_error *err)
{
    (void)ctx;
    reader *self = opaque;
    json_auto_t *add = NULL;
    TB_TRY(tb_json_parse(tb_value_bytes(task.items[TB_DELTA_TASK_ACTION]), &add, err));
    tb_status status = read_groups(self, add, err);
    tb_delta_scan_close(&self->scan);
    tb_arena_reset(&self->step.table.arena);
    return status;
}

static tb_status initial_range(void *self, tb_context *ctx, tb_value task, tb_range *range,
                               int64_t *piece_size, tb_error *err)
{
    (void)self, (void)ctx, (void)piece_size, (void)err;
    *range = (tb_range){task.items[TB_DELTA_TASK_START].i64, task.items[TB_DELTA_TASK_STOP].i64};
    return TB_OK;
}

const tb_dofn tb_delta_read_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "read",
    .self_size = sizeof(reader),
    .setup = setup,
    .process = process,
    .teardown = teardown,
    .initial_range = initial_range,
};
