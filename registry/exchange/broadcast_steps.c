/* The steps that make a side input of one side, and the reading of it.
 *
 * Prism runs a step once its side input's watermark has caught up with its main input's, even if
 * both stand at the end of the window with more to come. So the blocks are sent at the earliest
 * time, and grouped: until the grouping has fired, it holds the watermark there. A mark goes with
 * them, since streaming Flink waits for ever on a side input that has no element. */
#include "exchange/graphs.h"
#include "exchange/keys.h"

enum {
    TAG_MARK = 4,
    /* A worker holds one group at a time, so a side that must spill need not fit in memory. */
    GROUP_COUNT = 256
};

static tb_status send_early(tb_sender *sender, uint8_t group, tb_bytes block, tb_error *err)
{
    tb_bytes message;
    TB_TRY(tb_sender_wrap(sender, block, &message, err));
    return tb_send_keyed(sender, tb_global_window(), TB_TIME_MIN_MS, tb_bytes_of(&group, 1),
                         message, err);
}

typedef struct pack_step {
    tb_exchange_spec spec;
    tb_sender sender;
    tb_block_writer *writer;
} pack_step;

static tb_status send_block(void *sender, tb_window window, uint32_t partition, tb_bytes block,
                            tb_error *err)
{
    (void)window, (void)partition;
    return send_early(sender, tb_hash_bytes(block) % GROUP_COUNT, block, err);
}

static tb_status pack_setup(void *self, tb_context *ctx, tb_error *err)
{
    pack_step *step = self;
    int side;
    TB_TRY(tb_exchange_start_sending(ctx, &step->spec, &side, err));
    const tb_exchange_side *own = &step->spec.sides[side];
    TB_TRY(tb_exchange_accept_rows(ctx, own, err));
    step->sender = (tb_sender){ctx, (uint8_t)side};
    step->writer = tb_block_writer_new(
        &(tb_block_writer_spec){&own->row, own->is_carried, 0, send_block, &step->sender});
    return step->writer ? TB_OK : tb_error_nomem(err);
}

static tb_status pack_row(void *self, tb_context *ctx, tb_value row, tb_error *err)
{
    return tb_block_writer_add(((pack_step *)self)->writer, ctx->window, 0, row.items, err);
}

static tb_status pack_finish(void *self, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    return tb_block_writer_flush(((pack_step *)self)->writer, err);
}

static void pack_teardown(void *self)
{
    pack_step *step = self;
    tb_block_writer_free(step->writer);
    tb_sender_deinit(&step->sender);
}

const tb_dofn tb_exchange_pack_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_pack",
    .self_size = sizeof(pack_step),
    .setup = pack_setup,
    .process = pack_row,
    .finish_bundle = pack_finish,
    .teardown = pack_teardown,
};

static tb_status mark(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    tb_exchange_spec spec;
    int side;
    TB_TRY(tb_exchange_spec_read(ctx, &spec, &side, err));
    tb_log(ctx->host, TB_LOG_INFO, "%s plan: broadcast %s, a table in which rows are looked up",
           spec.name, tb_side_name(side));
    tb_exchange_count(ctx, &spec, "broadcasts", 1);
    tb_sender sender = {ctx, TAG_MARK};
    tb_status status = send_early(&sender, 0, tb_bytes_of("", 0), err);
    tb_sender_deinit(&sender);
    return status;
}

const tb_dofn tb_exchange_mark_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_mark",
    .process = mark,
};

typedef struct receiver {
    tb_message_visitor visit;
    void *self;
    bool has_mark;
} receiver;

static tb_status pass_on(void *self, tb_message message, tb_error *err)
{
    receiver *to = self;
    to->has_mark |= message.tag == TAG_MARK;
    return message.tag == TAG_MARK ? TB_OK : to->visit(to->self, message, err);
}

tb_status tb_broadcast_receive(tb_context *ctx, uint32_t side_input, tb_message_visitor visit,
                               void *self, tb_error *err)
{
    receiver to = {visit, self};
    tb_value groups;
    tb_cursor *cursor;
    TB_TRY(tb_side_input(ctx, side_input, &groups, err));
    TB_TRY(tb_check_task_type(&ctx->side_input_types[side_input], err));
    TB_TRY(tb_cursor_open(ctx, groups, &cursor, err));
    for (size_t count = 1; count;) {
        const tb_value *page;
        TB_TRY(tb_cursor_next(ctx, cursor, &page, &count, err));
        for (size_t i = 0; i < count; i++)
            TB_TRY(tb_receive(ctx, page[i].items[1], pass_on, &to, err));
    }
    tb_cursor_close(ctx, cursor);
    /* Rows would otherwise go unmatched without a word. */
    return to.has_mark ? TB_OK
                       : tb_error_set(err, TB_INTERNAL, "the runner gave no broadcast side");
}
