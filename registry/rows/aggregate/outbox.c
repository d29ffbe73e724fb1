#include "rows/aggregate/outbox.h"

#include "exchange/varint.h"

/* The writer and the packer are made when they are first needed. */
typedef struct tb_outbox_table {
    tb_outbox *outbox;
    tb_block_writer *writer;
    tb_block_packer *packer;
    tb_block_rows gathered;
} outbox_table;

tb_status tb_outbox_init(tb_outbox *outbox, tb_context *ctx, const tb_aggregate_plan *plan,
                         size_t memory_limit_bytes, tb_error *err)
{
    const tb_aggregate_options *options = ctx->options;
    *outbox = (tb_outbox){.plan = plan,
                          .partition_count = (uint32_t)options->num_partitions,
                          .table_limit_bytes = memory_limit_bytes / plan->table_count + 1,
                          .tables = tb_alloc(ctx->host, plan->table_count, sizeof(outbox_table)),
                          .sender = {.ctx = ctx}};
    return outbox->tables ? TB_OK : tb_error_nomem(err);
}

void tb_outbox_deinit(tb_outbox *outbox)
{
    for (uint32_t i = 0; outbox->tables && i < outbox->plan->table_count; i++) {
        tb_block_writer_free(outbox->tables[i].writer);
        tb_block_packer_free(outbox->tables[i].packer);
        tb_block_rows_deinit(&outbox->tables[i].gathered);
    }
    tb_sender_deinit(&outbox->sender);
    tb_buffer_deinit(&outbox->blocks);
    tb_buffer_deinit(&outbox->block);
}

static void append_block(tb_outbox *outbox, uint32_t table, tb_bytes block)
{
    tb_varint_put(&outbox->blocks, table);
    tb_varint_put(&outbox->blocks, block.size);
    tb_buffer_append(&outbox->blocks, block.data, block.size);
    outbox->sender.tag = table == TB_STATES ? TB_ONLY_STATES : TB_WITH_VALUES;
}

static tb_status wrap_blocks(tb_outbox *outbox, tb_bytes *message, tb_error *err)
{
    TB_TRY(tb_buffer_check(&outbox->blocks, err));
    TB_TRY(tb_sender_wrap(&outbox->sender, tb_buffer_bytes(&outbox->blocks), message, err));
    outbox->blocks.size = 0;
    return TB_OK;
}

static tb_status send_block(void *self, tb_window window, uint32_t task, tb_bytes block,
                            tb_error *err)
{
    outbox_table *table = self;
    tb_outbox *outbox = table->outbox;
    tb_bytes message;
    append_block(outbox, (uint32_t)(table - outbox->tables), block);
    TB_TRY(wrap_blocks(outbox, &message, err));
    return tb_send_message(&outbox->sender, window, task, message, err);
}

tb_status tb_outbox_add(tb_outbox *outbox, uint32_t table, tb_window window, uint64_t hash,
                        const tb_value *row, tb_error *err)
{
    outbox_table *to = &outbox->tables[table];
    const tb_plan_table *planned = &outbox->plan->tables[table];
    if (!to->writer) {
        to->outbox = outbox;
        to->writer = tb_block_writer_new(&(tb_block_writer_spec){
            &planned->row, NULL, outbox->table_limit_bytes, send_block, to});
        if (!to->writer)
            return tb_error_nomem(err);
    }
    uint32_t task = planned->key_count ? (hash >> 32) * outbox->partition_count >> 32 : 0;
    return tb_block_writer_add(to->writer, window, task, row, err);
}

tb_status tb_outbox_flush(tb_outbox *outbox, tb_error *err)
{
    for (uint32_t i = 0; i < outbox->plan->table_count; i++)
        if (outbox->tables[i].writer)
            TB_TRY(tb_block_writer_flush(outbox->tables[i].writer, err));
    return TB_OK;
}

tb_status tb_outbox_gather(tb_outbox *outbox, uint32_t table, const tb_value *row, tb_error *err)
{
    outbox_table *to = &outbox->tables[table];
    if (!to->packer && !(to->packer = tb_block_packer_new(&outbox->plan->tables[table].row, NULL)))
        return tb_error_nomem(err);
    tb_block_add(to->packer, &to->gathered, row);
    return tb_buffer_check(&to->gathered.words, err);
}

tb_status tb_outbox_send_gathered(tb_outbox *outbox, tb_window window, int64_t timestamp_ms,
                                  tb_bytes key, tb_error *err)
{
    for (uint32_t i = 0; i < outbox->plan->table_count; i++) {
        outbox_table *table = &outbox->tables[i];
        if (!table->gathered.count)
            continue;
        outbox->block.size = 0;
        TB_TRY(tb_block_pack(table->packer, &table->gathered, &outbox->block, err));
        append_block(outbox, i, tb_buffer_bytes(&outbox->block));
    }
    tb_bytes message;
    TB_TRY(wrap_blocks(outbox, &message, err));
    return tb_send_keyed(&outbox->sender, window, timestamp_ms, key, message, err);
}

tb_status tb_next_partial_block(const tb_aggregate_plan *plan, tb_bytes *rest, uint32_t *table,
                                tb_bytes *block, tb_error *err)
{
    tb_unread in = {*rest};
    uint64_t number = tb_unread_varint(&in);
    uint64_t size = tb_unread_varint(&in);
    *block = tb_bytes_of(tb_unread_bytes(&in, size), size);
    *table = (uint32_t)number;
    *rest = in.rest;
    if (in.failed || number >= plan->table_count)
        return tb_error_set(err, TB_INVALID, "a shuffled message is damaged");
    return TB_OK;
}
