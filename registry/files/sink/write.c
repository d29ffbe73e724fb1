/* The steps that write temporary files, and the one that deals rows out to shards. */
#include "columns/to_rows.h"
#include "files/sink/output.h"
#include "files/sink/position.h"
#include "files/sink/sorter.h"
#include "files/sink/steps.h"
#include "files/storage/hive.h"

enum {
    MAX_OPEN_FILES = 32,
    /* Large batches are not cut finer than this, so that the shuffle carries few elements. */
    MIN_BLOCK_ROWS = 64
};

typedef struct open_file {
    tb_output *output;
    tb_receipt receipt;
    tb_window window;
} open_file;

typedef struct writer writer;

/* Takes rows of one partition, in the current window. */
typedef tb_status group_taker(writer *self, tb_context *ctx, const char *partition,
                              const tb_value *rows, size_t count, tb_error *err);

struct writer {
    tb_target target;
    uint32_t *field_order;
    open_file files[MAX_OPEN_FILES];
    size_t open_count;
    tb_file_list bundle_files; /* Of no use to anyone if this bundle fails. */
    uint64_t next_shard;
    tb_position position;
    tb_sorter *sorter;
    tb_arena file_arena; /* Lasts while any file is open. */
    tb_arena batch_arena;
    tb_buffer text;
};

static tb_status writer_setup(void *opaque, tb_context *ctx, tb_error *err)
{
    writer *self = opaque;
    TB_TRY(tb_target_open(&self->target, ctx, err));
    if (!self->target.format.write_columns || self->target.options->partition_by.count > 0)
        tb_decline_columns(ctx);
    if (ctx->input_type->kind != TB_ROW)
        return TB_OK;
    return tb_sink_order_fields(ctx->host, ctx->options, ctx->input_type, &self->field_order, err);
}

static tb_status writer_start(void *opaque, tb_context *ctx, tb_error *err)
{
    (void)err;
    writer *self = opaque;
    tb_position_start_bundle(&self->position);
    /* Small bundles must not all begin at the same shard. */
    char digits[9];
    snprintf(digits, sizeof digits, "%.8s", ctx->bundle_id);
    self->next_shard = strtoull(digits, NULL, 16);
    return TB_OK;
}

static tb_status add_file(writer *self, tb_context *ctx, const char *partition, tb_error *err)
{
    tb_arena *arena = &self->file_arena;
    open_file *file = &self->files[self->open_count];
    tb_receipt receipt = {
        .partition = tb_arena_strdup(arena, partition),
        .label = tb_arena_strdup(arena, tb_window_label(ctx->window).text),
        .position = tb_position_take(&self->position, 0),
    };
    TB_TRY(tb_receipt_name(arena, &receipt.name, err));
    bool is_named = receipt.partition && receipt.label;
    const char *path =
        is_named ? tb_target_temporary(&self->target, receipt.label, receipt.name, arena) : NULL;
    if (!path)
        return tb_error_nomem(err);
    *file = (open_file){.receipt = receipt, .window = ctx->window};
    TB_TRY(tb_file_list_add(&self->bundle_files, path, &(tb_file_info){0}, err));
    TB_TRY(tb_output_open(&self->target, path, &file->output, err));
    self->open_count++;
    return TB_OK;
}

static tb_status write_rows(open_file *file, const tb_value *rows, size_t count, tb_error *err)
{
    file->receipt.rows += (int64_t)count;
    return tb_output_write(file->output, rows, count, err);
}

static tb_status finish_files(void *opaque, tb_context *ctx, tb_error *err)
{
    writer *self = opaque;
    for (; self->open_count > 0; self->open_count--) {
        open_file *file = &self->files[self->open_count - 1];
        TB_TRY(tb_output_finish(file->output, &file->receipt.size, err));
        file->receipt.checksum = tb_output_checksum(file->output);
        tb_counter_add(ctx, "rows_written", file->receipt.rows);
        tb_counter_add(ctx, "bytes_written", file->receipt.size);
        TB_TRY(tb_receipt_emit(ctx, &self->target, &file->receipt, file->window, err));
        tb_output_close(file->output);
    }
    tb_arena_reset(&self->file_arena);
    return TB_OK;
}

static tb_status writer_finish(void *opaque, tb_context *ctx, tb_error *err)
{
    writer *self = opaque;
    TB_TRY(finish_files(self, ctx, err));
    tb_file_list_deinit(&self->bundle_files);
    return TB_OK;
}

/* A block's key is "SHARD/PARTITION". */
static tb_status send_block(writer *self, tb_context *ctx, size_t shard, const char *partition,
                            const tb_value *rows, size_t count, tb_error *err)
{
    self->text.size = 0;
    tb_buffer_printf(&self->text, "%zu/%s", shard, partition);
    TB_TRY(tb_buffer_check(&self->text, err));
    const tb_value fields[TB_SHARD_FIELDS] = {
        [TB_SHARD_ROWS] = tb_nested(rows, count),
        [TB_SHARD_POSITION] = tb_integer(tb_position_take(&self->position, count)),
    };
    const tb_value pair[] = {tb_blob(self->text.data, self->text.size),
                             tb_nested(fields, TB_SHARD_FIELDS)};
    return tb_emit_to(ctx, ctx->output_count - 1, tb_nested(pair, 2), err);
}

/* Each shard takes one stretch of the sort. With no fixed number, each range is a shard, so that
 * these files fit in among those that other ranges wrote directly. */
static tb_status send_sorted(writer *self, tb_context *ctx, const char *partition,
                             const tb_value *rows, size_t count, tb_error *err)
{
    size_t shards = (size_t)self->target.options->num_shards;
    for (size_t done = 0, size; done < count; done += size) {
        size = count - done;
        size_t shard = shards ? tb_position_shard(&self->position, shards, &size)
                              : self->position.range.number;
        TB_TRY(send_block(self, ctx, shard, partition, rows + done, size, err));
    }
    return TB_OK;
}

/* Deals slices of the rows out to the shards in turn, unless they are sorted. */
static tb_status send_to_shards(writer *self, tb_context *ctx, const char *partition,
                                const tb_value *rows, size_t count, tb_error *err)
{
    if (self->position.order != TB_ORDER_NONE)
        return send_sorted(self, ctx, partition, rows, count, err);
    size_t shards = self->target.options->num_shards ? (size_t)self->target.options->num_shards : 1;
    size_t blocks = count < shards ? count : shards;
    if (count >= 8 * MIN_BLOCK_ROWS && blocks > count / MIN_BLOCK_ROWS)
        blocks = count / MIN_BLOCK_ROWS;
    for (size_t i = 0; i < blocks; i++) {
        size_t start = count * i / blocks;
        TB_TRY(send_block(self, ctx, (size_t)(self->next_shard++ % shards), partition, rows + start,
                          count * (i + 1) / blocks - start, err));
    }
    return TB_OK;
}

/* A file holds rows of only one range of a sort. */
static tb_status enter_batch(writer *self, tb_context *ctx, size_t rows, tb_error *err)
{
    return tb_position_enter(&self->position, ctx, rows) ? finish_files(self, ctx, err) : TB_OK;
}

/* Opens one if need be. Gives NULL if too many are open. */
static tb_status find_file(writer *self, tb_context *ctx, const char *partition, open_file **out,
                           tb_error *err)
{
    size_t i = 0;
    while (i < self->open_count && (!tb_window_equal(self->files[i].window, ctx->window) ||
                                    strcmp(self->files[i].receipt.partition, partition) != 0))
        i++;
    *out = i < MAX_OPEN_FILES ? &self->files[i] : NULL;
    return *out && i == self->open_count ? add_file(self, ctx, partition, err) : TB_OK;
}

static tb_status write_or_send(writer *self, tb_context *ctx, const char *partition,
                               const tb_value *rows, size_t count, tb_error *err)
{
    open_file *file;
    TB_TRY(find_file(self, ctx, partition, &file, err));
    return file ? write_rows(file, rows, count, err)
                : send_to_shards(self, ctx, partition, rows, count, err);
}

typedef struct sender {
    writer *self;
    tb_context *ctx;
} sender;

static tb_status send_rows(void *opaque, const tb_value *rows, size_t count, tb_error *err)
{
    const sender *from = opaque;
    return send_to_shards(from->self, from->ctx, "", rows, count, err);
}

static tb_status write_columns(void *self, tb_context *ctx, const tb_columns *columns,
                               tb_error *err)
{
    TB_TRY(enter_batch(self, ctx, (size_t)columns->array->length, err));
    open_file *file;
    TB_TRY(find_file(self, ctx, "", &file, err));
    if (!file)
        return tb_batch_visit_rows(ctx->input_type, NULL, columns->array, send_rows,
                                   &(sender){self, ctx}, err);
    file->receipt.rows += columns->array->length;
    return tb_output_write_columns(file->output, columns->array, err);
}

typedef struct placed_row {
    const char *partition;
    size_t position;
    tb_value row;
} placed_row;

static int compare_placed(const void *left, const void *right)
{
    const placed_row *a = left;
    const placed_row *b = right;
    int order = strcmp(a->partition, b->partition);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* Parts a row into its folders and the fields that go in the file. */
static bool place_row(writer *self, const tb_type *type, tb_value row, placed_row *out)
{
    uint32_t kept = self->target.file_type.field_count;
    tb_value *items = tb_arena_alloc(&self->batch_arena, kept * sizeof *items);
    self->text.size = 0;
    for (uint32_t i = 0; items && i < type->field_count; i++) {
        uint32_t field = self->field_order[i];
        if (i < kept)
            items[i] = row.items[field];
        else
            tb_hive_append(&type->fields[field], row.items[field], &self->text);
    }
    out->row = tb_nested(items, kept);
    out->partition = tb_arena_copy(&self->batch_arena, self->text.data, self->text.size);
    return items && out->partition && !self->text.failed;
}

static tb_status take_by_partition(writer *self, tb_context *ctx, const tb_batch *batch,
                                   group_taker *take, tb_error *err)
{
    size_t count = batch->count;
    TB_TRY(enter_batch(self, ctx, count, err));
    if (ctx->input_type->kind == TB_ROW && self->target.options->partition_by.count == 0)
        return take(self, ctx, "", batch->values, count, err);
    tb_arena_reset(&self->batch_arena);
    tb_value *rows = tb_arena_array(&self->batch_arena, count, sizeof *rows);
    placed_row *placed = tb_arena_array(&self->batch_arena, count, sizeof *placed);
    if (!rows || !placed)
        return tb_error_nomem(err);
    if (ctx->input_type->kind != TB_ROW) {
        for (size_t i = 0; i < count; i++)
            rows[i] = tb_nested(&batch->values[i], 1);
        return take(self, ctx, "", rows, count, err);
    }

    for (size_t i = 0; i < count; i++) {
        placed[i].position = i;
        if (!place_row(self, ctx->input_type, batch->values[i], &placed[i]))
            return tb_error_nomem(err);
    }
    qsort(placed, count, sizeof *placed, compare_placed);
    for (size_t start = 0, end = 0; start < count; start = end) {
        for (; end < count && strcmp(placed[end].partition, placed[start].partition) == 0; end++)
            rows[end] = placed[end].row;
        TB_TRY(take(self, ctx, placed[start].partition, rows + start, end - start, err));
    }
    return TB_OK;
}

static tb_status write_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    return take_by_partition(self, ctx, batch, write_or_send, err);
}

static tb_status shard_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    return take_by_partition(self, ctx, batch, send_to_shards, err);
}

static tb_status write_to_file(void *file, const tb_value *rows, size_t count, tb_error *err)
{
    return write_rows(file, rows, count, err);
}

static tb_status take_block(writer *self, const tb_value *fields, tb_error *err)
{
    tb_value rows = fields[TB_SHARD_ROWS];
    int64_t position = fields[TB_SHARD_POSITION].i64;
    if (position == TB_NO_POSITION)
        return write_rows(self->files, rows.items, rows.size, err);
    if (position < self->files->receipt.position)
        self->files->receipt.position = position;
    if (!self->sorter && !(self->sorter = tb_sorter_new(&self->target.file_type)))
        return tb_error_nomem(err);
    return tb_sorter_add(self->sorter, position, rows.items, rows.size, err);
}

static tb_status write_shard(void *opaque, tb_context *ctx, tb_value group, tb_error *err)
{
    writer *self = opaque;
    const char *key = tb_arena_copy(&self->file_arena, group.items[0].data, group.items[0].size);
    if (!key)
        return tb_error_nomem(err);
    TB_TRY(add_file(self, ctx, key + strspn(key, "0123456789") + 1, err));
    tb_cursor *cursor;
    TB_TRY(tb_cursor_open(ctx, group.items[1], &cursor, err));
    for (size_t count = 1; count > 0;) {
        const tb_value *blocks;
        TB_TRY(tb_cursor_next(ctx, cursor, &blocks, &count, err));
        for (size_t i = 0; i < count; i++)
            TB_TRY(take_block(self, blocks[i].items, err));
    }
    if (self->sorter)
        TB_TRY(tb_sorter_visit(self->sorter, write_to_file, self->files, err));
    tb_sorter_free(self->sorter);
    self->sorter = NULL;
    return finish_files(self, ctx, err);
}

static void writer_teardown(void *opaque)
{
    writer *self = opaque;
    for (size_t i = 0; i < self->open_count; i++)
        tb_output_close(self->files[i].output);
    tb_sorter_free(self->sorter);
    tb_volume_discard(self->target.volume, &self->bundle_files);
    tb_target_deinit(&self->target);
    tb_arena_deinit(&self->file_arena);
    tb_arena_deinit(&self->batch_arena);
    tb_buffer_deinit(&self->text);
}

#define WRITER_DOFN                                                                     \
    .struct_size = sizeof(tb_dofn), .self_size = sizeof(writer), .setup = writer_setup, \
    .start_bundle = writer_start, .finish_bundle = writer_finish, .teardown = writer_teardown

const tb_dofn tb_write_dofn = {WRITER_DOFN, .name = "write", .process_batch = write_batch,
                               .process_columns = write_columns};
const tb_dofn tb_shard_dofn = {WRITER_DOFN, .name = "shard", .process_batch = shard_batch};
const tb_dofn tb_write_shard_dofn = {WRITER_DOFN, .name = "write_shard", .process = write_shard};
