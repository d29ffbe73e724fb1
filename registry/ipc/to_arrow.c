/* to_arrow: gathers rows into record batches, and gives each as an Arrow IPC stream. */
#include "files/options.h"
#include "ipc/open_batches.h"
#include "ipc/transforms.h"
#include "parquet/arrow_loader.h"

enum {
    /* A batch of wide rows ends early, far below what 32-bit offsets and gRPC's messages reach. */
    FULL_BATCH_BYTES = 8 << 20,
    MAX_HELD_BYTES = 32 << 20
};

typedef struct to_arrow_options {
    int64_t batch_size;
    const char *timestamp_field;
    uint32_t compression;
} to_arrow_options;

static const char *const codecs[] = {"none", "lz4", "zstd", NULL};

static const tb_option option_table[] = {
    {TB_OPTION_OF(to_arrow_options, batch_size, TB_OPT_INT), .flags = TB_OPT_POSITIVE,
     .fallback = "65536", .doc = "The most rows in one batch."},
    {TB_OPTION_OF(to_arrow_options, timestamp_field, TB_OPT_STRING),
     .doc = "Adds a last column of this name, with each row's timestamp. Without it, only rows "
            "that have the same timestamp share a batch."},
    {TB_OPTION_OF(to_arrow_options, compression, TB_OPT_CHOICE), .choices = codecs,
     .fallback = "none",
     .doc = "How a batch's buffers are compressed. Runners carry fewer bytes faster, but some "
            "Arrow libraries need a codec added."},
    {0},
};

typedef struct batcher {
    const to_arrow_options *options;
    const tb_arrow_ipc *ipc;
    tb_context *ctx;
    tb_open_batches open;
    size_t held_bytes; /* By the builders of `open`. */
    tb_buffer stream;
    /* Room for the columns of a row, and that of timestamps. */
    tb_arrow_schema **schemas;
    tb_arrow_array **arrays;
} batcher;

static tb_status setup(void *opaque, tb_context *ctx, tb_error *err)
{
    batcher *self = opaque;
    const tb_arrow *arrow;
    TB_TRY(tb_arrow_load(&arrow, err));
    size_t width = (size_t)ctx->input_type->field_count + 1;
    *self = (batcher){ctx->options, arrow->ipc, ctx, {{"row", *ctx->input_type}}};
    self->schemas = tb_alloc(ctx->host, width, sizeof(tb_arrow_schema *));
    self->arrays = tb_alloc(ctx->host, width, sizeof(tb_arrow_array *));
    return self->schemas && self->arrays ? TB_OK : tb_error_nomem(err);
}

static tb_status encode(batcher *self, tb_open_batch *batch, tb_error *err)
{
    TB_TRY(tb_builder_seal(&batch->rows, err));
    tb_arrow_schema schema = batch->rows.schema;
    tb_arrow_array array = batch->rows.array;
    if (self->options->timestamp_field) {
        TB_TRY(tb_builder_seal(&batch->times, err));
        batch->times.schema.name = self->options->timestamp_field;
        for (int64_t i = 0; i <= array.n_children; i++) {
            tb_builder *column = i < array.n_children ? &batch->rows.children[i] : &batch->times;
            self->schemas[i] = &column->schema;
            self->arrays[i] = &column->array;
        }
        schema.children = self->schemas;
        array.children = self->arrays;
        schema.n_children = ++array.n_children;
    }
    self->stream.size = 0;
    const char *codec = self->options->compression ? codecs[self->options->compression] : NULL;
    return self->ipc->encode(&schema, &array, codec, tb_arrow_append_to_buffer, &self->stream, err);
}

/* The element has the earliest timestamp, so that it holds the watermark for all of its rows. */
static tb_status send(batcher *self, tb_open_batch *batch, tb_error *err)
{
    if (batch->rows.array.length == 0)
        return TB_OK;
    TB_TRY(encode(self, batch, err));
    tb_builder_clear(&batch->rows);
    tb_builder_clear(&batch->times);
    tb_value stream = tb_blob(self->stream.data, self->stream.size), row = tb_nested(&stream, 1);
    tb_batch one = {&row, NULL, 1, batch->earliest_ms, batch->key.window, batch->key.pane};
    return tb_emit_batch(self->ctx, 0, &one, err);
}

static tb_status send_all(batcher *self, tb_error *err)
{
    for (tb_open_batch *batch = self->open.first; batch; batch = batch->next)
        TB_TRY(send(self, batch, err));
    tb_open_batches_clear(&self->open);
    self->held_bytes = 0;
    return TB_OK;
}

/* Rows in either form: `values` holds them if `columns` has no array. */
typedef struct incoming {
    const tb_value *values;
    tb_columns columns;
    size_t count;
} incoming;

static int64_t timestamp_at(const incoming *rows, size_t index)
{
    const tb_columns *columns = &rows->columns;
    return columns->timestamps_ms ? columns->timestamps_ms[index] : columns->timestamp_ms;
}

static tb_status add_times(tb_open_batch *batch, const incoming *rows, size_t start, size_t count,
                           tb_error *err)
{
    tb_value micros[TB_BATCH_ROWS];
    size_t stride = rows->columns.timestamps_ms != NULL;
    for (size_t i = 0; i < (stride ? count : 1); i++) {
        int64_t time_ms = timestamp_at(rows, start + i);
        if (time_ms < TB_TIME_MIN_MS || time_ms > TB_TIME_MAX_MS)
            return tb_error_set(err, TB_INVALID, "a row's timestamp is outside Beam's range");
        batch->earliest_ms = time_ms < batch->earliest_ms ? time_ms : batch->earliest_ms;
        micros[i] = tb_integer(time_ms * 1000);
    }
    return tb_builder_add_values(&batch->times, micros, stride, count, err);
}

static tb_status add(batcher *self, tb_open_batch *batch, const incoming *rows, size_t start,
                     size_t count, tb_error *err)
{
    if (batch->rows.array.length == 0)
        batch->earliest_ms = timestamp_at(rows, start);
    if (self->options->timestamp_field)
        TB_TRY(add_times(batch, rows, start, count, err));
    if (!rows->columns.array)
        return tb_builder_add_rows(&batch->rows, rows->values + start, count, err);
    tb_arrow_array slice = tb_array_slice(rows->columns.array, start, count);
    return tb_builder_add_batch(&batch->rows, &slice, err);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many rows to add before measuring the batch again. It at most doubles, since the rows' sizes
 * are not known until then. */
static size_t next_count(const batcher *self, const tb_open_batch *batch, const incoming *rows,
                         size_t start)
{
    size_t length = (size_t)batch->rows.array.length;
    size_t most = smaller(smaller(rows->count - start, (size_t)self->options->batch_size - length),
                          smaller(length + 1, TB_BATCH_ROWS));
    if (self->options->timestamp_field)
        return most;
    size_t count = 1;
    while (count < most && timestamp_at(rows, start + count) == batch->key.timestamp_ms)
        count++;
    return count;
}

static tb_status gather(batcher *self, const incoming *rows, tb_error *err)
{
    for (size_t start = 0, count; start < rows->count; start += count) {
        tb_batch_key key = {rows->columns.window, rows->columns.pane,
                            self->options->timestamp_field ? 0 : timestamp_at(rows, start)};
        tb_open_batch *batch;
        TB_TRY(tb_open_batches_find(&self->open, key, &batch, err));
        count = next_count(self, batch, rows, start);
        TB_TRY(add(self, batch, rows, start, count, err));

        size_t bytes = tb_builder_bytes(&batch->rows) + tb_builder_bytes(&batch->times);
        if (bytes > batch->peak_bytes) {
            self->held_bytes += bytes - batch->peak_bytes;
            batch->peak_bytes = bytes;
        }
        if (batch->rows.array.length == self->options->batch_size || bytes >= FULL_BATCH_BYTES)
            TB_TRY(send(self, batch, err));
        if (self->held_bytes + self->open.arena.reserved_bytes > MAX_HELD_BYTES)
            TB_TRY(send_all(self, err));
    }
    return TB_OK;
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    tb_columns times = {NULL, batch->timestamps_ms, batch->timestamp_ms, batch->window,
                        batch->pane};
    return gather(self, &(incoming){batch->values, times, batch->count}, err);
}

static tb_status process_columns(void *self, tb_context *ctx, const tb_columns *columns,
                                 tb_error *err)
{
    (void)ctx;
    return gather(self, &(incoming){NULL, *columns, (size_t)columns->array->length}, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    return send_all(self, err);
}

static void teardown(void *opaque)
{
    batcher *self = opaque;
    tb_open_batches_clear(&self->open);
    tb_buffer_deinit(&self->stream);
}

static const tb_dofn encode_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "encode",
    .self_size = sizeof(batcher),
    .setup = setup,
    .process_batch = process_batch,
    .process_columns = process_columns,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};

static tb_status expand(tb_graph *graph, tb_error *err)
{
    static const tb_field output_fields[] = {{"batch", {TB_BYTES}}};
    const char *added = ((const to_arrow_options *)graph->options)->timestamp_field;
    const tb_type *type = &graph->inputs[0]->type;
    if (type->kind != TB_ROW || type->nullable)
        return tb_error_set(err, TB_INVALID, "the input must hold rows with a schema, not %s%s",
                            type->nullable ? "a nullable " : "", tb_type_text(graph->host, type));
    if (added && tb_field_index(type, added) >= 0)
        return tb_error_set(err, TB_INVALID,
                            "timestamp_field: the input already has a field '%s'; choose another "
                            "name for the new column",
                            added);
    tb_par_do_spec spec = {&encode_dofn, tb_nested_type(TB_ROW, output_fields, 1)};
    tb_set_output(graph, "output", tb_par_do(graph, "Encode", graph->inputs[0], &spec));
    return TB_OK;
}

const tb_transform tb_to_arrow = {
    .struct_size = sizeof(tb_transform),
    .name = "to_arrow",
    .doc = "Gathers the rows of each window into Arrow record batches. Gives a row for each, whose "
           "field `batch` holds it as an Arrow IPC stream.",
    .inputs = (const char *const[]){"input", NULL},
    TB_OPTIONS(option_table, to_arrow_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&encode_dofn, NULL},
};
