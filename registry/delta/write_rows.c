/* The steps of write_delta that write data files. A bundle keeps a file open for each of its first
 * few windows and partitions. Rows of any others are shuffled, so that memory stays bounded and
 * files do not become tiny. */
#include "columns/to_rows.h"
#include "common/key.h"
#include "delta/conform.h"
#include "delta/data_file.h"
#include "delta/layout.h"
#include "delta/partition.h"
#include "delta/properties.h"
#include "exchange/writer.h"
#include "files/values/names.h"

enum {
    MAX_OPEN_FILES = 16
};

typedef struct open_file {
    tb_delta_data_file *file;
    tb_window window;
    tb_buffer key; /* Its partition values. */
    uint32_t hash;
    tb_buffer waiting; /* Rows of the batch in hand. */
} open_file;

typedef struct writer {
    tb_delta_step step;
    tb_context *ctx;
    const tb_delta_write_options *options;
    tb_type input;
    tb_delta_layout layout; /* Made at the first row. */
    tb_delta_file_spec file_spec;
    int64_t seen_version;

    open_file files[MAX_OPEN_FILES];
    size_t open_count;
    tb_file_list bundle_files; /* Finished, but of no use to anyone if this bundle fails. */
    tb_block_writer *overflow; /* NULL when there is no shuffle ahead. */
    tb_block_reader *blocks;
    uint32_t turn; /* Chooses a shard. */
    tb_buffer key;
    tb_arena batch_arena;
} writer;

static tb_status setup(void *opaque, tb_context *ctx, tb_error *err)
{
    writer *self = opaque;
    self->ctx = ctx;
    self->options = ctx->options;
    TB_TRY(tb_delta_step_setup(&self->step, ctx, err));
    const char *extra;
    TB_TRY(tb_delta_write_params(ctx, &self->input, &extra, err));
    if (ctx->input_type->kind != TB_ROW &&
        !(self->blocks = tb_block_reader_new(&self->input, NULL)))
        return tb_error_nomem(err);
    tb_block_writer_spec spec = {.row = &self->input, .sink = tb_block_emit, .sink_self = ctx};
    if (ctx->output_count > 1 && !(self->overflow = tb_block_writer_new(&spec)))
        return tb_error_nomem(err);
    return TB_OK;
}

static void teardown(void *opaque)
{
    writer *self = opaque;
    for (size_t i = 0; i < MAX_OPEN_FILES; i++) {
        tb_delta_data_file_free(self->files[i].file);
        tb_buffer_deinit(&self->files[i].key);
        tb_buffer_deinit(&self->files[i].waiting);
    }
    tb_volume_discard(self->step.table.volume, &self->bundle_files);
    tb_block_writer_free(self->overflow);
    tb_block_reader_free(self->blocks);
    tb_buffer_deinit(&self->key);
    tb_arena_deinit(&self->batch_arena);
    tb_delta_layout_deinit(&self->layout);
    tb_delta_step_teardown(&self->step);
}

static tb_status look_at_table(writer *self, tb_error *err)
{
    tb_delta_step *step = &self->step;
    TB_TRY(tb_delta_check_store(&step->table, err));
    TB_TRY(tb_delta_load(&step->table, TB_DELTA_NO_FILES, &step->snapshot, err));
    self->seen_version = step->snapshot.version;
    TB_TRY(tb_delta_layout_make(&self->layout, self->ctx->host, self->options, &self->input,
                                &step->snapshot, err));
    self->file_spec =
        (tb_delta_file_spec){self->options->compression, self->options->target_file_size_bytes,
                             tb_delta_stats_columns(step->snapshot.metadata), self->layout.schema};
    return TB_OK;
}

/* Moves the last open file into its place. */
static tb_status finish_file(writer *self, open_file *open, tb_error *err)
{
    json_t *add;
    TB_TRY(tb_file_list_add(&self->bundle_files, tb_delta_data_file_path(open->file),
                            &(tb_file_info){0}, err));
    TB_TRY(tb_delta_data_file_finish(open->file, true, &add, err));
    json_int_t rows = tb_delta_data_file_rows(open->file);
    tb_counter_add(self->ctx, "rows_written", rows);
    tb_counter_add(self->ctx, "bytes_written", tb_delta_data_file_bytes(open->file));
    tb_delta_data_file_free(open->file);
    open_file closed = *open;
    closed.file = NULL;
    *open = self->files[--self->open_count];
    self->files[self->open_count] = closed;
    json_t *note =
        json_pack("{so sI sI sI}", "add", add, "rows", rows, "layout",
                  (json_int_t)self->layout.signature, "seen", (json_int_t)self->seen_version);
    return tb_note_emit_take(self->ctx, closed.window, note, err);
}

/* Writes the rows that wait, and finishes each file that has `enough` bytes. */
static tb_status flush(writer *self, int64_t enough, tb_error *err)
{
    for (size_t i = self->open_count; i-- > 0;) {
        open_file *open = &self->files[i];
        TB_TRY(tb_buffer_check(&open->waiting, err));
        if (open->waiting.size)
            TB_TRY(tb_delta_data_file_write(open->file, (const tb_value *)open->waiting.data,
                                            open->waiting.size / sizeof(tb_value), err));
        open->waiting.size = 0;
        if (tb_delta_data_file_bytes(open->file) >= enough)
            TB_TRY(finish_file(self, open, err));
    }
    return TB_OK;
}

/* `fields` are in the layout's order, and self->key holds their partition values. */
static tb_status start_file(writer *self, const tb_value *fields, uint32_t hash, open_file **out,
                            tb_error *err)
{
    const tb_delta_layout *layout = &self->layout;
    if (self->open_count == MAX_OPEN_FILES)
        TB_TRY(flush(self, 0, err));
    json_auto_t *values = json_object();
    if (!values)
        return tb_error_nomem(err);
    for (uint32_t i = layout->file.field_count; i < layout->row.field_count; i++)
        TB_TRY(
            tb_delta_partition_set(&layout->row.fields[layout->order[i]], fields[i], values, err));
    open_file *open = *out = &self->files[self->open_count++];
    open->window = self->ctx->window;
    open->hash = hash;
    open->key.size = 0;
    tb_buffer_append(&open->key, self->key.data, self->key.size);
    TB_TRY(tb_buffer_check(&open->key, err));
    return tb_delta_data_file_new(&self->step.table, &layout->file, values, &self->file_spec,
                                  &open->file, err);
}

static open_file *find_file(writer *self, uint32_t hash)
{
    for (open_file *open = self->files; open < self->files + self->open_count; open++)
        if (open->hash == hash && tb_window_equal(open->window, self->ctx->window) &&
            tb_bytes_equal(tb_buffer_bytes(&open->key), tb_buffer_bytes(&self->key)))
            return open;
    return NULL;
}

/* Gives the row's fields in the layout's order and types, and sets self->key. */
static tb_status arrange(writer *self, tb_value row, const tb_value **out, tb_error *err)
{
    const tb_delta_layout *layout = &self->layout;
    uint32_t count = layout->row.field_count;
    self->key.size = 0;
    *out = row.items;
    if (!layout->has_checks && !layout->is_reordered && layout->file.field_count == count)
        return TB_OK;
    tb_value *fields = tb_arena_alloc(&self->batch_arena, count * sizeof *fields);
    if (!(*out = fields))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t from = layout->order[i];
        const tb_field *column = &layout->row.fields[from];
        fields[i] = row.items[from];
        if (layout->is_checked[from] &&
            tb_delta_conform(&column->type, &fields[i], &self->batch_arena, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "in the column '%s'", column->name);
        if (i >= layout->file.field_count)
            tb_key_append(&column->type, fields[i], &self->key);
    }
    return tb_buffer_check(&self->key, err);
}

/* Arranges a row, and finds or starts its file. Gives NULL if it is to be shuffled, by `*hash`. */
static tb_status choose_file(writer *self, tb_value row, const tb_value **fields, uint32_t *hash,
                             open_file **out, tb_error *err)
{
    TB_TRY(arrange(self, row, fields, err));
    *hash = (uint32_t)tb_name_hash(tb_buffer_bytes(&self->key));
    bool is_shuffled =
        self->overflow && (self->options->num_shards > 0 || self->open_count == MAX_OPEN_FILES);
    *out = find_file(self, *hash);
    return *out || is_shuffled ? TB_OK : start_file(self, *fields, *hash, out, err);
}

static tb_status place_row(writer *self, tb_value row, tb_error *err)
{
    const tb_value *fields;
    uint32_t hash;
    open_file *open;
    TB_TRY(choose_file(self, row, &fields, &hash, &open, err));
    if (!open) {
        int64_t shards = self->options->num_shards;
        uint32_t shard = shards > 1 ? (uint32_t)(self->turn++ % shards) : 0;
        return tb_block_writer_add(self->overflow, self->ctx->window, hash + shard, row.items, err);
    }
    tb_value kept = tb_nested(fields, self->layout.file.field_count);
    tb_buffer_append(&open->waiting, &kept, sizeof kept);
    return TB_OK;
}

static tb_status write_rows(void *opaque, const tb_value *rows, size_t count, tb_error *err)
{
    writer *self = opaque;
    if (!self->layout.schema)
        TB_TRY(tb_delta_step_done(&self->step, look_at_table(self, err), err));
    tb_arena_reset(&self->batch_arena);
    tb_status status = TB_OK;
    for (size_t i = 0; i < count && status == TB_OK; i++)
        status = place_row(self, rows[i], err);
    if (status == TB_OK)
        status = flush(self, self->options->target_file_size_bytes, err);
    return tb_delta_blame(&self->step.table, status, err);
}

static tb_status write_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    return write_rows(self, batch->values, batch->count, err);
}

/* Whether a batch can go into one file as it is: it has one partition, and nothing to convert. */
static bool fits_as_columns(const writer *self, const tb_arrow_array *rows)
{
    const tb_delta_layout *layout = &self->layout;
    size_t count = (size_t)rows->length;
    for (uint32_t i = 0; i < layout->row.field_count; i++) {
        uint32_t from = layout->order[i];
        const tb_type *given = &self->input.fields[from].type;
        const tb_type *column = &layout->row.fields[from].type;
        const tb_arrow_array *array = rows->children[from];
        bool fits = i < layout->file.field_count
                        ? !tb_kind_is_nested(given->kind) && tb_types_share_columns(given, column)
                        : tb_array_is_constant(given->kind, array, rows->offset, count);
        if (!fits || (!column->nullable && tb_array_count_nulls(array, rows->offset, count) > 0))
            return false;
    }
    return true;
}

/* Writes nothing, and clears `*is_written`, if the batch's partition is to be shuffled. */
static tb_status write_whole(writer *self, const tb_arrow_array *rows, bool *is_written,
                             tb_error *err)
{
    const tb_delta_layout *layout = &self->layout;
    uint32_t width = layout->row.field_count, hash;
    tb_arena_reset(&self->batch_arena);
    tb_value *first = tb_arena_array(&self->batch_arena, width, sizeof *first);
    tb_arrow_array stored = *rows;
    stored.n_children = layout->file.field_count;
    stored.children = tb_arena_array(&self->batch_arena, width, sizeof *stored.children);
    for (uint32_t i = 0; i < width; i++) {
        if (!first || !stored.children ||
            !tb_array_to_values(&self->input.fields[i].type, rows->children[i], rows->offset, 1,
                                &first[i], 1, &self->batch_arena))
            return tb_error_nomem(err);
        stored.children[i] = rows->children[layout->order[i]];
    }
    const tb_value *fields;
    open_file *open;
    TB_TRY(choose_file(self, tb_nested(first, width), &fields, &hash, &open, err));
    if (!(*is_written = open != NULL))
        return TB_OK;
    TB_TRY(tb_delta_data_file_write_columns(open->file, &stored, err));
    return flush(self, self->options->target_file_size_bytes, err);
}

/* Once a batch has needed rows, the rest are likely to, and a reader makes those more cheaply. */
static tb_status write_columns(void *opaque, tb_context *ctx, const tb_columns *columns,
                               tb_error *err)
{
    writer *self = opaque;
    if (!self->layout.schema)
        TB_TRY(tb_delta_step_done(&self->step, look_at_table(self, err), err));
    size_t length = (size_t)columns->array->length;
    /* In the same runs as rows, so that a file ends as near to its target size. */
    for (size_t start = 0; start < length; start += TB_BATCH_ROWS) {
        size_t left = length - start;
        tb_arrow_array run =
            tb_array_slice(columns->array, start, left < TB_BATCH_ROWS ? left : TB_BATCH_ROWS);
        bool is_written = fits_as_columns(self, &run);
        if (is_written)
            TB_TRY(
                tb_delta_blame(&self->step.table, write_whole(self, &run, &is_written, err), err));
        if (!is_written) {
            tb_decline_columns(ctx);
            TB_TRY(tb_batch_visit_rows(&self->input, NULL, &run, write_rows, self, err));
        }
    }
    return TB_OK;
}

static tb_status finish_files(writer *self, tb_error *err)
{
    return tb_delta_blame(&self->step.table, flush(self, 0, err), err);
}

static tb_status finish_bundle(void *opaque, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    writer *self = opaque;
    TB_TRY(finish_files(self, err));
    if (self->overflow)
        TB_TRY(tb_block_writer_flush(self->overflow, err));
    tb_file_list_deinit(&self->bundle_files);
    return TB_OK;
}

static tb_status write_blocks(void *opaque, tb_context *ctx, tb_value grouped, tb_error *err)
{
    writer *self = opaque;
    tb_cursor *cursor;
    TB_TRY(tb_cursor_open(ctx, grouped.items[1], &cursor, err));
    for (size_t count = 1; count > 0;) {
        const tb_value *blocks;
        TB_TRY(tb_cursor_next(ctx, cursor, &blocks, &count, err));
        for (size_t i = 0; i < count; i++)
            TB_TRY(tb_block_visit(self->blocks, tb_value_bytes(blocks[i]), write_rows, self, err));
    }
    return finish_files(self, err);
}

const tb_dofn tb_delta_write_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "write",
    .self_size = sizeof(writer),
    .setup = setup,
    .process_batch = write_batch,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
    .process_columns = write_columns,
};

const tb_dofn tb_delta_write_blocks_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "write_blocks",
    .self_size = sizeof(writer),
    .setup = setup,
    .process = write_blocks,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
