/* from_arrow: gives the rows of Arrow IPC streams. */
#include "columns/builder.h"
#include "common/bad_rows.h"
#include "common/calendar.h"
#include "files/options.h"
#include "ipc/match.h"
#include "ipc/transforms.h"
#include "parquet/arrow_loader.h"

enum {
    /* Of one run of rows, so that it stays in the cache. */
    RUN_VALUES = 8192
};

typedef struct from_arrow_options {
    const char *schema;
    const char *timestamp_field;
    bool truncate_timestamps;
    const char *error_output;
} from_arrow_options;

static const tb_option option_table[] = {
    {TB_OPTION_OF(from_arrow_options, schema, TB_OPT_STRING), .flags = TB_OPT_REQUIRED,
     .doc = "The rows' fields, such as \"id BIGINT, name STRING\". A batch must have just these "
            "columns, in any order."},
    {TB_OPTION_OF(from_arrow_options, timestamp_field, TB_OPT_STRING),
     .doc = "One more column, which becomes each row's timestamp. Without it, a row has the "
            "timestamp of its stream."},
    {TB_OPTION_OF(from_arrow_options, truncate_timestamps, TB_OPT_BOOL), .fallback = "false",
     .doc = "Drops a timestamp's digits past the microsecond. Otherwise they are an error."},
    TB_ERROR_HANDLING_OPTION(from_arrow_options),
    {0},
};

typedef struct reader {
    const from_arrow_options *options;
    const tb_arrow_ipc *ipc;
    tb_context *ctx;
    tb_type columns; /* The output's fields, and then any column of timestamps. */
    size_t run_rows;
    tb_value *cells;
    tb_value rows[TB_BATCH_ROWS];
    int64_t timestamps_ms[TB_BATCH_ROWS];
    tb_arrow_array **arrays;
    tb_arena plan_arena;
    tb_arena value_arena;
    tb_buffer bad_stream;

    /* Of the batch in hand. */
    void *stream;
    const tb_arrow_array *batch;
    tb_column plan;
    bool has_own_times; /* Otherwise all of its rows have `timestamp_ms`. */
    int64_t timestamp_ms;
} reader;

static tb_status setup(void *opaque, tb_context *ctx, tb_error *err)
{
    reader *self = opaque;
    const tb_arrow *arrow;
    TB_TRY(tb_arrow_load(&arrow, err));
    self->options = ctx->options;
    self->ipc = arrow->ipc;
    self->ctx = ctx;

    const tb_type *row = &ctx->output_types[0];
    size_t width = row->field_count + (size_t)(self->options->timestamp_field != NULL);
    self->run_rows = RUN_VALUES / width < TB_BATCH_ROWS ? RUN_VALUES / width + 1 : TB_BATCH_ROWS;
    tb_field *fields = tb_alloc(ctx->host, row->field_count + 1, sizeof *fields);
    self->cells = tb_alloc(ctx->host, self->run_rows * width, sizeof *self->cells);
    self->arrays = tb_alloc(ctx->host, width, sizeof(tb_arrow_array *));
    if (!fields || !self->cells || !self->arrays)
        return tb_error_nomem(err);
    memcpy(fields, row->fields, row->field_count * sizeof *fields);
    fields[row->field_count] = (tb_field){self->options->timestamp_field, {TB_TIMESTAMP}};
    self->columns = tb_nested_type(TB_ROW, fields, width);
    for (size_t i = 0; i < self->run_rows; i++)
        self->rows[i] = tb_nested(self->cells + i * width, row->field_count);
    return TB_OK;
}

/* Converts a run of the columns from `first`, and any timestamps that differ. */
static tb_status convert(reader *self, uint32_t first, int64_t start, size_t count, tb_error *err)
{
    size_t width = self->columns.field_count;
    size_t end = (size_t)self->ctx->output_types[0].field_count + self->has_own_times;
    tb_arena_reset(&self->value_arena);
    for (size_t i = first; i < end; i++) {
        tb_column_run run = {self->arrays[i], start, count,
                             self->cells + i, width, &self->value_arena};
        TB_TRY(tb_column_convert(&self->plan.children[i], run, err));
    }
    for (size_t i = 0; self->has_own_times && i < count; i++) {
        self->timestamps_ms[i] = tb_floor_div(self->cells[i * width + width - 1].i64, 1000);
        if (self->timestamps_ms[i] < TB_TIME_MIN_MS)
            return tb_error_set(err, TB_INVALID, "column '%s' holds a time before Beam's earliest",
                                self->options->timestamp_field);
    }
    return TB_OK;
}

static tb_status emit_run(reader *self, bool as_columns, int64_t start, size_t count, tb_error *err)
{
    tb_context *ctx = self->ctx;
    const int64_t *own_times_ms = self->has_own_times ? self->timestamps_ms : NULL;
    if (!as_columns) {
        tb_batch rows = tb_batch_here(ctx, self->rows, count);
        rows.timestamps_ms = own_times_ms;
        rows.timestamp_ms = self->timestamp_ms;
        return tb_emit_batch(ctx, 0, &rows, err);
    }
    tb_arrow_array array = tb_array_slice(self->batch, (size_t)start, count);
    array.children = self->arrays;
    array.n_children = ctx->output_types[0].field_count;
    tb_columns columns = tb_columns_here(ctx, &array);
    columns.timestamps_ms = own_times_ms;
    columns.timestamp_ms = self->timestamp_ms;
    return tb_emit_columns(ctx, 0, &columns, err);
}

/* Its cause is in `err`. */
static tb_status report_bad_row(reader *self, int64_t row, tb_error *err)
{
    tb_error cause = *err;
    self->bad_stream.size = 0;
    TB_TRY(self->ipc->encode_row(self->stream, row, tb_arrow_append_to_buffer, &self->bad_stream,
                                 err));
    *err = cause;
    return tb_bad_row(self->ctx, self->options->error_output,
                      tb_blob(self->bad_stream.data, self->bad_stream.size), "from_arrow",
                      self->ctx->timestamp_ms, err);
}

/* A run that holds a bad value is halved, until that is alone. */
static tb_status give_run(reader *self, bool as_columns, int64_t start, size_t count, tb_error *err)
{
    uint32_t first = as_columns ? self->ctx->output_types[0].field_count : 0;
    tb_status status = convert(self, first, start, count, err);
    if (status == TB_OK)
        return emit_run(self, as_columns, start, count, err);
    if (status != TB_INVALID || !self->options->error_output)
        return status;
    if (count == 1)
        return report_bad_row(self, start, err);
    TB_TRY(give_run(self, as_columns, start, count / 2, err));
    return give_run(self, as_columns, start + (int64_t)(count / 2), count - count / 2, err);
}

/* Rows from files all have one timestamp, and later steps are quicker for knowing it. */
static void choose_times(reader *self)
{
    self->has_own_times = self->options->timestamp_field != NULL;
    self->timestamp_ms = self->ctx->timestamp_ms;
    uint32_t last = self->columns.field_count - 1;
    const tb_arrow_array *times = self->arrays[last];
    if (!self->has_own_times || times->length == 0 ||
        !tb_column_is_ready(&self->plan.children[last], times) ||
        !tb_array_is_constant(TB_TIMESTAMP, times, 0, (size_t)times->length))
        return;
    int64_t time_ms =
        tb_floor_div(tb_array_value(TB_TIMESTAMP, times->buffers, times->offset).i64, 1000);
    if (time_ms >= TB_TIME_MIN_MS) {
        self->has_own_times = false;
        self->timestamp_ms = time_ms;
    }
}

static tb_status give_batch(reader *self, tb_error *err)
{
    bool as_columns = true;
    for (uint32_t i = 0; i < self->columns.field_count; i++) {
        const tb_column *column = &self->plan.children[i];
        self->arrays[i] = self->batch->children[column->source];
        as_columns = as_columns && column->layout.form != TB_ARROW_NULL &&
                     (column->type->kind != TB_DECIMAL || column->type->precision) &&
                     tb_column_is_ready(column, self->arrays[i]);
    }
    choose_times(self);
    size_t length = (size_t)self->batch->length;
    for (size_t start = 0; start < length; start += self->run_rows) {
        size_t count = length - start < self->run_rows ? length - start : self->run_rows;
        TB_TRY(give_run(self, as_columns, (int64_t)start, count, err));
    }
    return TB_OK;
}

/* A batch of the wrong columns is the program's mistake, so it is never a bad row. */
static tb_status read_batches(reader *self, const tb_arrow_schema *schema, tb_error *err)
{
    tb_column_planner planner = {.arena = &self->plan_arena};
    planner.wish.times.truncate_timestamps = self->options->truncate_timestamps;
    for (;;) {
        tb_arrow_array batch;
        TB_TRY(self->ipc->next_batch(self->stream, &batch, err));
        if (!batch.release)
            return TB_OK;
        tb_arena_reset(&self->plan_arena);
        self->batch = &batch;
        self->plan = (tb_column){&self->columns, ""};
        tb_status status = tb_ipc_match(&planner, schema, &batch, &self->plan, err);
        if (status == TB_OK)
            status = give_batch(self, err);
        batch.release(&batch);
        self->batch = NULL;
        TB_TRY(status);
    }
}

static tb_status process(void *opaque, tb_context *ctx, tb_value element, tb_error *err)
{
    reader *self = opaque;
    tb_value bytes = ctx->input_type->kind == TB_ROW ? element.items[0] : element;
    if (bytes.is_null)
        bytes = tb_blob("", 0);
    tb_arrow_schema schema;
    tb_status status = self->ipc->open(tb_value_bytes(bytes), &self->stream, &schema, err);
    if (status == TB_NOMEM)
        return status;
    if (status != TB_OK) {
        tb_error_prefix(err, "an element is not a valid Arrow IPC stream");
        const char *output = self->options->error_output;
        return tb_bad_row(ctx, output, bytes, output ? "from_arrow" : "", ctx->timestamp_ms, err);
    }
    status = read_batches(self, &schema, err);
    schema.release(&schema);
    self->ipc->close(self->stream);
    return status;
}

static void teardown(void *opaque)
{
    reader *self = opaque;
    tb_arena_deinit(&self->plan_arena);
    tb_arena_deinit(&self->value_arena);
    tb_buffer_deinit(&self->bad_stream);
}

static const tb_dofn decode_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "decode",
    .self_size = sizeof(reader),
    .setup = setup,
    .process = process,
    .teardown = teardown,
};

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const from_arrow_options *options = graph->options;
    const tb_type *type = &graph->inputs[0]->type;
    bool is_wrapped = type->kind == TB_ROW && type->field_count == 1 && !type->nullable;
    if ((is_wrapped ? &type->fields[0].type : type)->kind != TB_BYTES)
        return tb_error_set(err, TB_INVALID,
                            "the input must hold BYTES, or rows of one BYTES field, not %s",
                            tb_type_text(graph->host, type));

    tb_par_do_spec spec = {.dofn = &decode_dofn};
    TB_TRY(tb_parse_schema(graph->host, options->schema, &spec.output_type, err));
    if (options->timestamp_field &&
        tb_field_index(&spec.output_type, options->timestamp_field) >= 0)
        return tb_error_set(err, TB_INVALID,
                            "timestamp_field: '%s' is also in the schema; leave it out there, or "
                            "give the batches a copy under another name",
                            options->timestamp_field);
    tb_set_output(graph, "output",
                  tb_par_do_with_bad_rows(graph, "Decode", graph->inputs[0], spec,
                                          options->error_output, tb_scalar_type(TB_BYTES)));
    return TB_OK;
}

const tb_transform tb_from_arrow = {
    .struct_size = sizeof(tb_transform),
    .name = "from_arrow",
    .doc =
        "Gives the rows of Arrow IPC streams, which come as bytes or as rows of one BYTES field.",
    .inputs = (const char *const[]){"input", NULL},
    TB_OPTIONS(option_table, from_arrow_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&decode_dofn, NULL},
};
