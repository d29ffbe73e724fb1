/* The step for merging windows. The runner merges the windows of one key, so here a task is a key
 * and a block is a row. */
#include <endian.h>

#include "exchange/graphs.h"
#include "exchange/keys.h"

typedef struct key_step {
    tb_exchange_spec spec;
    int side;
    tb_sender sender;
    tb_block_packer *packer;
    tb_block_rows row;
    tb_buffer block;
    tb_buffer task_key;
    uint64_t null_count;
    tb_row_keys keys;
} key_step;

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    key_step *step = self;
    TB_TRY(tb_exchange_start_sending(ctx, &step->spec, &step->side, err));
    const tb_exchange_side *side = &step->spec.sides[step->side];
    TB_TRY(tb_exchange_accept_rows(ctx, side, err));
    step->sender =
        (tb_sender){ctx, (uint8_t)(step->side | (side->keys_only ? TB_TAG_BARE_KEYS : 0))};
    step->packer = tb_block_packer_new(&side->row, side->is_carried);
    return step->packer ? TB_OK : tb_error_nomem(err);
}

static tb_status make_task_key(key_step *step, const tb_row_key *key, tb_error *err)
{
    tb_buffer *out = &step->task_key;
    uint64_t integer = htobe64(key->hash);
    out->size = 0;
    tb_buffer_append_byte(out, TB_BOTH_SIDES);
    tb_buffer_append_byte(out, key->is_null);
    /* A NULL equals nothing, so each one is a session of its own. */
    if (key->is_null)
        tb_buffer_printf(out, "%s%d%llx", step->sender.ctx->bundle_id, step->side,
                         (unsigned long long)step->null_count++);
    else if (step->spec.integer_key)
        tb_buffer_append(out, &integer, sizeof integer);
    else
        tb_buffer_append(out, key->bytes.data, key->bytes.size);
    return tb_buffer_check(out, err);
}

static tb_status process(void *self, tb_context *ctx, tb_value row, tb_error *err)
{
    key_step *step = self;
    TB_TRY(tb_row_keys_read(&step->keys, &step->spec, step->side, &row, 1, err));
    if (step->keys.items[0].is_null && !step->spec.sides[step->side].keeps_unmatched)
        return TB_OK;
    TB_TRY(make_task_key(step, &step->keys.items[0], err));

    tb_bytes message;
    step->block.size = 0;
    tb_block_add(step->packer, &step->row, row.items);
    TB_TRY(tb_block_pack(step->packer, &step->row, &step->block, err));
    TB_TRY(tb_sender_wrap(&step->sender, tb_buffer_bytes(&step->block), &message, err));
    return tb_send_keyed(&step->sender, ctx->window, ctx->timestamp_ms,
                         tb_buffer_bytes(&step->task_key), message, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    (void)err;
    key_step *step = self;
    tb_exchange_count(ctx, &step->spec, "shuffled_bytes", step->sender.sent_bytes);
    step->sender.sent_bytes = 0;
    return TB_OK;
}

static void teardown(void *self)
{
    key_step *step = self;
    tb_sender_deinit(&step->sender);
    tb_block_packer_free(step->packer);
    tb_block_rows_deinit(&step->row);
    tb_buffer_deinit(&step->block);
    tb_buffer_deinit(&step->task_key);
    tb_row_keys_deinit(&step->keys);
}

const tb_dofn tb_exchange_key_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_key",
    .self_size = sizeof(key_step),
    .setup = setup,
    .process = process,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
