#include "rpc/answer.h"

enum {
    /* A caller that stops sending or reading would otherwise keep its place for ever. */
    PATIENCE_MS = 30000
};

static grpc_status_code code_of(tb_status status)
{
    switch (status) {
    case TB_OK:
        return GRPC_STATUS_OK;
    case TB_INVALID:
        return GRPC_STATUS_INVALID_ARGUMENT;
    case TB_UNSUPPORTED:
        return GRPC_STATUS_UNIMPLEMENTED;
    case TB_NOT_FOUND:
        return GRPC_STATUS_NOT_FOUND;
    case TB_NOMEM:
        return GRPC_STATUS_RESOURCE_EXHAUSTED;
    case TB_CANCELLED:
        return GRPC_STATUS_UNAVAILABLE;
    default:
        return GRPC_STATUS_INTERNAL;
    }
}

tb_rpc_outcome tb_rpc_outcome_of(tb_status status)
{
    if (status == TB_OK)
        return TB_RPC_SUCCEEDED;
    if (status == TB_CANCELLED)
        return TB_RPC_DRAINING;
    bool is_fault = status == TB_IO || status == TB_NOMEM || status == TB_INTERNAL;
    return is_fault ? TB_RPC_FAILED : TB_RPC_INVALID;
}

void tb_rpc_set_outcome(tb_rpc_call *call, tb_rpc_outcome outcome)
{
    call->outcome = outcome;
}

tb_status tb_rpc_handle(tb_rpc_call *call, const tb_rpc_method *method, tb_error *err)
{
    call->method = method->name;
    call->patience_ms = PATIENCE_MS;
    tb_rpc_message *message;
    TB_TRY(tb_rpc_receive(call, &message, err));
    if (!message)
        return tb_error_set(err, TB_INVALID, "the call carried no request within the limits");
    tb_buffer request = {0};
    tb_scatter_append_to(tb_rpc_message_bytes(message), &request);
    tb_rpc_message_release(message);

    grpc_op headers = {.op = GRPC_OP_SEND_INITIAL_METADATA};
    tb_rpc_run(call, &headers, 1, tb_rpc_deadline(PATIENCE_MS));
    call->sent_headers = true;
    tb_status status = tb_buffer_check(&request, err);
    if (status == TB_OK)
        status = method->handle(method->self, tb_buffer_bytes(&request), call, err);
    tb_buffer_deinit(&request);
    return status;
}

static void watch_for_end(tb_rpc_call *call)
{
    grpc_op op = {.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                  .data.recv_close_on_server.cancelled = &call->was_cancelled};
    if (!call->watches_for_end)
        call->awaits_status =
            grpc_call_start_batch(call->call, &op, 1, &call->code, NULL) == GRPC_CALL_OK;
    call->watches_for_end = true;
}

bool tb_rpc_await_hang_up(tb_rpc_call *call, int64_t timeout_ms)
{
    watch_for_end(call);
    if (call->awaits_status)
        call->awaits_status =
            grpc_completion_queue_pluck(call->queue, &call->code, tb_rpc_deadline(timeout_ms), NULL)
                .type == GRPC_QUEUE_TIMEOUT;
    return !call->awaits_status;
}

void tb_rpc_finish(tb_rpc_call *call, tb_status status, const tb_error *cause)
{
    watch_for_end(call);
    grpc_slice details = grpc_slice_from_copied_string(status == TB_OK ? "" : cause->message);
    grpc_op ops[] = {
        {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
         .data.send_status_from_server = {.status = code_of(status), .status_details = &details}},
        {.op = GRPC_OP_SEND_INITIAL_METADATA},
    };
    tb_rpc_run(call, ops, TB_COUNT(ops) - call->sent_headers, tb_rpc_deadline(PATIENCE_MS));
    grpc_slice_unref(details);
    tb_rpc_await_hang_up(call, PATIENCE_MS);
}

bool tb_rpc_agent_mentions(const tb_rpc_call *call, const char *text)
{
    for (size_t i = 0; i < call->headers.count; i++) {
        const grpc_metadata *header = &call->headers.metadata[i];
        if (grpc_slice_str_cmp(header->key, "user-agent") == 0)
            return memmem(GRPC_SLICE_START_PTR(header->value), GRPC_SLICE_LENGTH(header->value),
                          text, strlen(text)) != NULL;
    }
    return false;
}
