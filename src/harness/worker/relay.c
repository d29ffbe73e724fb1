#include "worker/relay.h"

#include "plugin/secrets.h"

static tb_status send_descriptor(const tb_relay *self, tb_child *child, tb_error *err)
{
    tb_buffer secrets = {0};
    tb_secrets_export(self->descriptor->bytes, &secrets);
    tb_frame frame = {TB_FRAME_DESCRIPTOR, .detail = tb_buffer_bytes(&secrets),
                      .body = tb_scatter_of(&self->descriptor->bytes)};
    tb_status status = tb_buffer_check(&secrets, err);
    if (status == TB_OK)
        status = tb_link_write(&child->bundles, &frame, err);
    tb_buffer_deinit(&secrets);
    return status;
}

static tb_status relay_output(const tb_relay *self, tb_child *child, const tb_frame *frame,
                              tb_error *err)
{
    tb_elements_part part = {self->instruction_id, frame->name.data, frame->detail.data,
                             .is_last = !frame->body.size, .payload = frame->body};
    tb_buffer message = {0};
    tb_elements_begin(&part, &message);
    tb_status status = tb_link_read_body(&child->bundles, frame, &message, err);
    if (status == TB_OK)
        status = tb_flush_watch_output(&self->session->flush_watch, &part, err);
    if (status == TB_OK)
        status = self->held ? tb_held_output_add(self->held, self->data, &message, err)
                            : tb_rpc_send_take(self->data, &message, err);
    tb_buffer_deinit(&message);
    return status;
}

tb_status tb_relay_end_output(const tb_relay *relay, const char *transform_id, tb_error *err)
{
    tb_elements_part part = {relay->instruction_id, transform_id, "", .is_last = true};
    tb_buffer message = {0};
    tb_elements_begin(&part, &message);
    return tb_rpc_send_take(relay->data, &message, err);
}

static tb_status relay_page(const tb_relay *self, tb_child *child, const tb_frame *frame,
                            tb_error *err)
{
    tb_arena arena = {0};
    tb_bytes token = frame->detail, page;
    tb_status status = tb_state_channel_get(&child->state, self->instruction_id, frame->name,
                                            &token, &page, &arena, err);
    if (status == TB_OK)
        status = tb_link_write(
            &child->bundles, &(tb_frame){TB_FRAME_PAGE, token, .body = tb_scatter_of(&page)}, err);
    tb_arena_deinit(&arena);
    return status;
}

static tb_status relay_append(const tb_relay *self, tb_child *child, const tb_frame *frame,
                              tb_error *err)
{
    tb_buffer data = {0};
    tb_status status = tb_link_read_body(&child->bundles, frame, &data, err);
    if (status == TB_OK)
        status = tb_state_channel_append(&child->state, self->instruction_id, frame->name,
                                         tb_buffer_bytes(&data), err);
    tb_buffer_deinit(&data);
    return status;
}

static tb_status relay_state(const tb_relay *self, tb_child *child, const tb_frame *frame,
                             tb_error *err)
{
    TB_TRY(tb_state_channel_connect(&child->state, self->descriptor->state_address,
                                    self->session->provision.worker_id, err));
    if (frame->kind == TB_FRAME_WANT_PAGE)
        return relay_page(self, child, frame, err);
    if (frame->kind == TB_FRAME_APPEND)
        return relay_append(self, child, frame, err);
    return tb_state_channel_clear(&child->state, self->instruction_id, frame->name, err);
}

tb_status tb_relay_frame(const tb_relay *relay, tb_child *child, const tb_frame *frame,
                         tb_error *err)
{
    switch (frame->kind) {
    case TB_FRAME_WANT_DESCRIPTOR:
        return send_descriptor(relay, child, err);
    case TB_FRAME_OUTPUT:
        return relay_output(relay, child, frame, err);
    case TB_FRAME_WANT_PAGE:
    case TB_FRAME_APPEND:
    case TB_FRAME_CLEAR:
        return relay_state(relay, child, frame, err);
    case TB_FRAME_LOG:
        tb_log_channel_write(&relay->session->log, frame->number, relay->instruction_id,
                             frame->name.data, frame->detail.data);
        return TB_OK;
    default:
        return tb_error_set(err, TB_INTERNAL, "an executor sent a frame out of turn");
    }
}
