#include "worker/held_output.h"

enum {
    /* Beam's BeamFnDataInboundObserver has room for 100. */
    QUEUED_MESSAGES = 96
};

static tb_status hold(tb_spill *spill, tb_bytes bytes, tb_error *err)
{
    return tb_spill_write(spill, tb_scatter_of(&bytes), err);
}

tb_status tb_held_output_add(tb_held_output *output, tb_rpc_call *data, tb_buffer *message,
                             tb_error *err)
{
    if (output->sent_count < QUEUED_MESSAGES) {
        output->sent_count++;
        return tb_rpc_send_take(data, message, err);
    }
    output->data = data;
    output->spill.is_output = true;
    output->held_count++;
    TB_TRY(tb_buffer_check(message, err));
    TB_TRY(hold(&output->spill, tb_bytes_of(&message->size, sizeof message->size), err));
    return hold(&output->spill, tb_buffer_bytes(message), err);
}

static tb_status send_next(tb_held_output *output, tb_error *err)
{
    tb_scatter bytes;
    size_t size;
    TB_TRY(tb_spill_read(&output->spill, sizeof size, &bytes, err));
    memcpy(&size, output->spill.piece.data, sizeof size);
    TB_TRY(tb_spill_read(&output->spill, size, &bytes, err));
    tb_buffer message = {0};
    tb_scatter_append_to(bytes, &message);
    return tb_rpc_send_take(output->data, &message, err);
}

tb_status tb_held_output_release(tb_held_output *output, tb_error *err)
{
    tb_status status = TB_OK;
    for (; output->held_count && status == TB_OK; output->held_count--)
        status = send_next(output, err);
    if (status != TB_OK)
        tb_rpc_cancel(output->data);
    return status;
}

void tb_held_output_deinit(tb_held_output *output)
{
    tb_spill_deinit(&output->spill);
}
