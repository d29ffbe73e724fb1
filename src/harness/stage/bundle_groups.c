#include "bundle_groups.h"

#include <errno.h>
#include <unistd.h>

#include "descriptor.h"
#include "step.h"
#include "util/nameless_file.h"

enum {
    MAX_HELD_BYTES = 16 << 20
};

typedef struct value {
    struct value *next;
    const char *data; /* NULL if it is in the file. */
    off_t offset;
    size_t size;
} value;

typedef struct grouper {
    tb_table groups; /* From a window and then a key, to a list of values. */
    tb_arena arena;
    tb_buffer address;
    size_t held_bytes;
    bool has_file;
    int file;
    off_t file_size;
    tb_arena loaded;
} grouper;

/* If a runner parted these steps, it could also part a group's rows, and the group would come out
 * several times. */
static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    (void)self;
    const tb_operator *op = tb_step_of(ctx)->op;
    const tb_type *pair = ctx->input_type;
    if (pair->kind != TB_KV || pair->fields[0].type.kind != TB_BYTES ||
        pair->fields[1].type.kind != TB_BYTES)
        return tb_error_set(err, TB_INVALID, "its input is not KV<BYTES, BYTES>");
    for (long left = strtol(ctx->params.data, NULL, 10); left > 0; left--)
        if (!(op = tb_operator_producer(op)) || !op->ops->consume)
            return tb_error_set(
                err, TB_UNSUPPORTED,
                "the runner did not fuse it with the step that partitions its rows");
    return TB_OK;
}

static tb_status disk_error(tb_error *err)
{
    return tb_error_set(err, TB_IO, "cannot hold a bundle's groups in %s: %s",
                        tb_temporary_folder(), strerror(errno));
}

static tb_status keep(grouper *self, tb_bytes bytes, value *kept, tb_error *err)
{
    *kept = (value){.offset = self->file_size, .size = bytes.size};
    if (self->held_bytes + bytes.size <= MAX_HELD_BYTES) {
        self->held_bytes += bytes.size;
        kept->data = tb_arena_copy(&self->arena, bytes.data, bytes.size);
        return kept->data ? TB_OK : tb_error_nomem(err);
    }
    if (!self->has_file && (self->file = tb_nameless_file_open(tb_temporary_folder())) < 0)
        return disk_error(err);
    self->has_file = true;
    self->file_size += (off_t)bytes.size;
    errno = ENOSPC; /* What a short write means. */
    return pwrite(self->file, bytes.data, bytes.size, kept->offset) == (ssize_t)bytes.size
               ? TB_OK
               : disk_error(err);
}

static tb_status process(void *state, tb_context *ctx, tb_value pair, tb_error *err)
{
    grouper *self = state;
    self->address.size = 0;
    tb_buffer_append(&self->address, &ctx->window, sizeof ctx->window);
    tb_buffer_append(&self->address, pair.items[0].data, pair.items[0].size);
    TB_TRY(tb_buffer_check(&self->address, err));
    tb_table_entry *group = tb_table_insert(&self->groups, tb_buffer_bytes(&self->address));
    value *kept = tb_arena_alloc(&self->arena, sizeof *kept);
    if (!group || !kept)
        return tb_error_nomem(err);
    TB_TRY(keep(self, tb_value_bytes(pair.items[1]), kept, err));
    kept->next = group->value;
    group->value = kept;
    return TB_OK;
}

static tb_status load(grouper *self, const value *kept, tb_value *out, tb_error *err)
{
    *out = tb_blob(kept->data, kept->size);
    if (kept->data)
        return TB_OK;
    char *room = tb_arena_alloc(&self->loaded, kept->size);
    if (!room)
        return tb_error_nomem(err);
    out->data = room;
    errno = EIO;
    return pread(self->file, room, kept->size, kept->offset) == (ssize_t)kept->size
               ? TB_OK
               : disk_error(err);
}

static tb_status emit_group(grouper *self, tb_context *ctx, const tb_table_entry *group,
                            tb_error *err)
{
    size_t count = 0;
    for (const value *kept = group->value; kept; kept = kept->next)
        count++;
    tb_arena_reset(&self->loaded);
    tb_value *values = tb_arena_array(&self->loaded, count, sizeof *values), *next = values;
    if (!values)
        return tb_error_nomem(err);
    for (const value *kept = group->value; kept; kept = kept->next)
        TB_TRY(load(self, kept, next++, err));

    tb_window window;
    memcpy(&window, group->key.data, sizeof window);
    tb_value pair[] = {tb_blob(group->key.data + sizeof window, group->key.size - sizeof window),
                       tb_nested(values, count)};
    tb_value element = tb_nested(pair, 2);
    tb_batch batch = {&element, NULL, 1, window.end_ms - 1, window, {true, true, TB_PANE_ON_TIME}};
    return tb_emit_batch(ctx, 0, &batch, err);
}

static void clear(void *state)
{
    grouper *self = state;
    tb_table_deinit(&self->groups);
    tb_arena_deinit(&self->arena);
    tb_arena_deinit(&self->loaded);
    tb_buffer_deinit(&self->address);
    if (self->has_file)
        close(self->file);
    *self = (grouper){0};
}

static tb_status finish_bundle(void *state, tb_context *ctx, tb_error *err)
{
    grouper *self = state;
    for (size_t i = 0; i < self->groups.count; i++)
        TB_TRY(emit_group(self, ctx, &self->groups.entries[i], err));
    clear(self);
    return TB_OK;
}

const tb_dofn tb_group_in_bundle_dofn = {
    .name = TB_GROUP_IN_BUNDLE,
    .self_size = sizeof(grouper),
    .setup = setup,
    .process = process,
    .finish_bundle = finish_bundle,
    .teardown = clear,
};
