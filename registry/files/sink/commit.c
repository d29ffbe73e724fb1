/* Begin, which fails early on existing output, and Commit, which gathers a write's receipts, names
 * its files and has publish.h put them in place. */
#include <zlib.h>

#include "common/arena_printf.h"
#include "files/sink/position.h"
#include "files/sink/publish.h"
#include "files/sink/steps.h"
#include "streams/contents.h"

static tb_status commit_setup(void *self, tb_context *ctx, tb_error *err)
{
    return tb_target_open(&((tb_commit *)self)->target, ctx, err);
}

static void commit_reset(tb_commit *self)
{
    tb_arena_deinit(&self->arena);
    tb_buffer_deinit(&self->receipt_list);
    tb_file_list_deinit(&self->existing);
    tb_file_list_deinit(&self->temporaries);
    tb_file_list_deinit(&self->published);
}

static void commit_teardown(void *self)
{
    commit_reset(self);
    tb_target_deinit(&((tb_commit *)self)->target);
}

static tb_status begin(void *opaque, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)impulse;
    tb_commit *self = opaque;
    commit_reset(self);
    TB_TRY(tb_commit_check_target(self, err));
    tb_receipt receipt = {.partition = "", .label = "", .rows = TB_NO_FILE};
    TB_TRY(tb_receipt_name(&self->arena, &receipt.name, err));
    return tb_receipt_emit(ctx, &self->target, &receipt, ctx->window, err);
}

static tb_status describe(void *opaque, tb_context *ctx, tb_value note, tb_error *err)
{
    tb_commit *self = opaque;
    commit_reset(self);
    tb_label label = tb_window_label(ctx->window);
    tb_receipt receipt = {"", tb_arena_copy(&self->arena, note.items[1].data, note.items[1].size),
                          label.text, TB_DESCRIPTION};
    return receipt.partition ? tb_receipt_emit(ctx, &self->target, &receipt, ctx->window, err)
                             : tb_error_nomem(err);
}

/* The prefix is part of it, because those of one folder share a marker. */
static tb_status sign_contents(tb_commit *self, const json_t *notes, tb_error *err)
{
    self->contents = "";
    if (json_array_size(notes) == 0)
        return TB_OK;
    json_auto_t *contents = NULL;
    TB_TRY(tb_contents_sum(notes, NULL, &contents, err));
    const char *name =
        tb_arena_printf(&self->arena, "%s/%s", self->target.stem, self->target.suffix);
    self->contents = name ? tb_arena_printf(&self->arena, ", \"contents\": \"%lx-%llx-%llx\"",
                                            crc32_z(0, (const Bytef *)name, strlen(name)),
                                            json_integer_value(json_object_get(contents, "rows")),
                                            json_integer_value(json_object_get(contents, "digest")))
                          : NULL;
    return self->contents ? TB_OK : tb_error_nomem(err);
}

static int compare_groups(const tb_receipt *a, const tb_receipt *b)
{
    int order = strcmp(a->label, b->label);
    return order ? order : strcmp(a->partition, b->partition);
}

static int compare_receipts(const void *left, const void *right)
{
    const tb_receipt *a = left, *b = right;
    int order = compare_groups(a, b);
    if (!order)
        order = (a->position > b->position) - (a->position < b->position);
    return order ? order : strcmp(a->name, b->name);
}

static tb_status gather(tb_commit *self, tb_context *ctx, tb_value receipts, tb_error *err)
{
    self->id = NULL;
    json_auto_t *notes = NULL;
    tb_cursor *cursor;
    TB_TRY(tb_cursor_open(ctx, receipts, &cursor, err));
    for (size_t count = 1; count > 0;) {
        const tb_value *values;
        TB_TRY(tb_cursor_next(ctx, cursor, &values, &count, err));
        for (size_t i = 0; i < count; i++) {
            tb_receipt receipt;
            if (!tb_receipt_read(values[i], &self->arena, &receipt))
                return tb_error_nomem(err);
            if (receipt.rows == TB_DESCRIPTION) {
                notes = notes ? notes : json_array();
                if (json_array_append_new(notes, json_loads(receipt.partition, 0, NULL)) != 0)
                    return tb_error_nomem(err);
                continue;
            }
            if (!self->id || strcmp(receipt.name, self->id) < 0)
                self->id = receipt.name;
            if (receipt.rows != TB_NO_FILE)
                tb_buffer_append(&self->receipt_list, &receipt, sizeof receipt);
        }
    }
    if (!self->id && !notes)
        return tb_error_set(err, TB_INTERNAL, "a commit came with no receipts");
    return sign_contents(self, notes, err);
}

/* Plain output always has the number of files that was asked for, and at least one. */
static tb_status arrange(tb_commit *self, tb_error *err)
{
    const tb_sink_options *options = self->target.options;
    size_t count = self->receipt_list.size / sizeof(tb_receipt);
    self->has_rows = count > 0;
    bool is_plain = !self->target.is_windowed && options->partition_by.count == 0;
    for (; is_plain && (count == 0 || count < (size_t)options->num_shards); count++) {
        tb_receipt empty = {tb_arena_printf(&self->arena, "empty-%s-%zu", self->id, count), "", "",
                            .position = TB_NO_POSITION};
        self->receipt_list.failed |= !empty.name;
        tb_buffer_append(&self->receipt_list, &empty, sizeof empty);
    }
    TB_TRY(tb_buffer_check(&self->receipt_list, err));
    self->receipts = (tb_receipt *)self->receipt_list.data;
    self->count = count;
    if (count)
        qsort(self->receipts, count, sizeof *self->receipts, compare_receipts);
    return TB_OK;
}

/* Numbers the files of each window and partition from 0. */
static tb_status name_files(tb_commit *self, tb_error *err)
{
    for (size_t start = 0, end = 0; start < self->count; start = end) {
        const tb_receipt *first = &self->receipts[start];
        while (end < self->count && compare_groups(first, &self->receipts[end]) == 0)
            end++;
        for (size_t i = start; i < end; i++) {
            const char *path = tb_target_file(&self->target, first->partition, first->label,
                                              i - start, end - start, &self->arena);
            const char *temporary = tb_target_temporary(&self->target, first->label,
                                                        self->receipts[i].name, &self->arena);
            if (!path || !temporary)
                return tb_error_nomem(err);
            TB_TRY(tb_file_list_add(&self->published, path, &(tb_file_info){0}, err));
            TB_TRY(tb_file_list_add(&self->temporaries, temporary, &(tb_file_info){0}, err));
        }
    }
    return TB_OK;
}

static tb_status emit_summaries(tb_commit *self, tb_context *ctx, tb_error *err)
{
    const tb_volume *volume = self->target.volume;
    for (size_t i = 0; i < self->count; i++) {
        const tb_receipt *receipt = &self->receipts[i];
        const char *path = self->published.items[i].path;
        tb_file_info info = {.size = receipt->size};
        if (receipt->rows == 0)
            TB_TRY(volume->calls.stat(volume->self, path, &info, err));
        const tb_value fields[] = {tb_text(path), tb_integer(receipt->rows), tb_integer(info.size)};
        TB_TRY(tb_emit(ctx, tb_nested(fields, TB_COUNT(fields)), err));
    }
    return TB_OK;
}

static tb_status commit(void *opaque, tb_context *ctx, tb_value group, tb_error *err)
{
    tb_commit *self = opaque;
    commit_reset(self);
    if (!(self->label = tb_arena_copy(&self->arena, group.items[0].data, group.items[0].size)))
        return tb_error_nomem(err);
    TB_TRY(gather(self, ctx, group.items[1], err));
    if (!self->id) /* Its rows were late for the shuffle. */
        return TB_OK;
    TB_TRY(arrange(self, err));
    TB_TRY(name_files(self, err));
    TB_TRY(tb_commit_publish(self, err));
    return self->is_replay ? TB_OK : emit_summaries(self, ctx, err);
}

#define COMMIT_DOFN                                                                        \
    .struct_size = sizeof(tb_dofn), .self_size = sizeof(tb_commit), .setup = commit_setup, \
    .teardown = commit_teardown

const tb_dofn tb_begin_dofn = {COMMIT_DOFN, .name = "begin", .process = begin};
const tb_dofn tb_describe_dofn = {COMMIT_DOFN, .name = "describe", .process = describe};
const tb_dofn tb_commit_dofn = {COMMIT_DOFN, .name = "commit", .process = commit};
