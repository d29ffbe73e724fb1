#include "exchange/numbered.h"

#include "common/params.h"
#include "exchange/keys.h"

enum {
    PARAMS_VERSION = 1
};

typedef struct send_step {
    tb_numbering numbering;
    uint32_t task_count;
    tb_type row; /* As the blocks hold it. */
    tb_sender sender;
    tb_block_writer *writer;
} send_step;

static tb_status send_block(void *self, tb_window window, uint32_t task, tb_bytes block,
                            tb_error *err)
{
    send_step *step = self;
    if (step->numbering == TB_TASK_ANY)
        task = (uint32_t)(tb_hash_bytes(block) % step->task_count);
    return tb_send_block(&step->sender, window, task, block, err);
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    send_step *step = self;
    tb_params in = tb_params_open(ctx->params, PARAMS_VERSION, PARAMS_VERSION);
    step->numbering = (tb_numbering)tb_params_integer(&in);
    step->task_count = (uint32_t)tb_params_integer(&in);
    step->sender = (tb_sender){ctx, (uint8_t)(tb_params_integer(&in) & TB_MAX_MESSAGE_TAG)};
    step->row = *ctx->input_type;
    bool is_by_field = step->numbering == TB_TASK_BY_FIELD;
    in.failed |= !step->task_count || step->row.kind != TB_ROW ||
                 step->row.field_count <= (uint32_t)is_by_field;
    TB_TRY(tb_params_check(&in, err));
    step->row.fields += is_by_field;
    step->row.field_count -= is_by_field;
    step->writer =
        tb_block_writer_new(&(tb_block_writer_spec){&step->row, NULL, 0, send_block, step});
    return step->writer ? TB_OK : tb_error_nomem(err);
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    (void)ctx;
    send_step *step = self;
    for (size_t i = 0; i < batch->count; i++) {
        const tb_value *fields = batch->values[i].items;
        uint32_t task = step->numbering == TB_TASK_BY_FIELD ? (uint32_t)(fields++)->i64 : 0;
        TB_TRY(tb_block_writer_add(step->writer, batch->window, task, fields, err));
    }
    return TB_OK;
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    send_step *step = self;
    TB_TRY(tb_block_writer_flush(step->writer, err));
    tb_counter_add(ctx, "exchange_shuffled_bytes", (int64_t)step->sender.sent_bytes);
    step->sender.sent_bytes = 0;
    return TB_OK;
}

static void teardown(void *self)
{
    send_step *step = self;
    tb_block_writer_free(step->writer);
    tb_sender_deinit(&step->sender);
}

const tb_dofn tb_exchange_send_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_send",
    .self_size = sizeof(send_step),
    .setup = setup,
    .process_batch = process_batch,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};

static tb_status wake(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    tb_sender sender = {ctx, TB_TAG_WAKE};
    tb_status status = tb_send_block(&sender, ctx->window, 0, tb_bytes_of("", 0), err);
    tb_sender_deinit(&sender);
    return status;
}

const tb_dofn tb_exchange_wake_step = {
    .struct_size = sizeof(tb_dofn),
    .name = "exchange_wake",
    .process = wake,
};

tb_status tb_exchange_numbered(tb_graph *graph, const char *name, tb_numbering numbering,
                               uint32_t task_count, const tb_tagged_rows *inputs,
                               size_t input_count, const tb_collection **tasks, tb_error *err)
{
    const tb_collection **senders = tb_alloc(graph->host, input_count + 1, sizeof *senders);
    if (!senders)
        return tb_error_nomem(err);
    size_t count = 0;
    for (; count < input_count; count++) {
        tb_buffer params = {0};
        tb_params_begin(&params, PARAMS_VERSION);
        tb_params_put_integer(&params, numbering);
        tb_params_put_integer(&params, task_count);
        tb_params_put_integer(&params, inputs[count].tag);
        tb_par_do_spec step = {&tb_exchange_send_step, tb_keyed_block_type(),
                               tb_buffer_bytes(&params)};
        senders[count] = tb_par_do(graph, "Send", inputs[count].rows, &step);
        tb_status status = tb_buffer_check(&params, err);
        tb_buffer_deinit(&params);
        TB_TRY(status);
    }
    if (numbering == TB_TASK_ONLY) {
        tb_par_do_spec step = {&tb_exchange_wake_step, tb_keyed_block_type()};
        senders[count++] = tb_par_do(graph, "Wake", tb_impulse(graph, "Impulse"), &step);
    }
    *tasks = tb_exchange(graph, name, senders, count);
    return TB_OK;
}
