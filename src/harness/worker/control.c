#include "worker/control.h"

#include "base/log.h"
#include "proto/bundle.pb-c.h"
#include "util/utf8.h"
#include "worker/bundle.h"

typedef struct instruction {
    tb_session *session;
    tb_arena arena;
    Beam__InstructionRequest *request;
    Beam__InstructionResponse response;
    tb_buffer answer; /* The serialised member of the response's oneof. */
    tb_held_output held;
    bool hides_counts;
} instruction;

static tb_status shorten_metrics(instruction *self, tb_error *err)
{
    if (!self->session->provision.quirks.wants_short_ids)
        return TB_OK;
    return tb_short_ids_shorten(&self->session->short_ids, &self->answer, self->hides_counts, err);
}

static tb_status process_bundle(instruction *self, tb_error *err)
{
    TB_TRY(tb_bundle_run(self->session, self->request->instruction_id,
                         self->request->process_bundle->process_bundle_descriptor_id, &self->answer,
                         &self->held, err));
    return shorten_metrics(self, err);
}

/* Never fails, since Prism would stop waiting for the bundle. A lost split answer must not let the
 * bundle succeed with part of its work, so a failed query ends the executor. */
static void query_bundle(instruction *self, const tb_frame *query)
{
    tb_error err;
    tb_child *child = tb_executor_pool_find(&self->session->executors, query->name.data);
    self->hides_counts = child && child->runs_bounded_read &&
                         self->session->provision.quirks.splits_only_stalled_bundles;
    bool may_ask =
        child && (query->kind != TB_FRAME_SPLIT || tb_child_divide(child, TB_DIVIDED_BY_SPLITS));
    if (may_ask && tb_child_query(child, query, &self->answer, &err) != TB_OK) {
        tb_child_hang_up(child);
        tb_buffer_deinit(&self->answer);
    }
    tb_child_release(child);
}

static tb_status report_progress(instruction *self, tb_error *err)
{
    const char *id = self->request->process_bundle_progress->instruction_id;
    query_bundle(self, &(tb_frame){TB_FRAME_PROGRESS, tb_key(id)});
    return shorten_metrics(self, err);
}

static tb_status split_bundle(instruction *self, tb_error *err)
{
    tb_bytes bytes = tb_proto_bytes(self->request->process_bundle_split);
    const Beam__ProcessBundleSplitRequest *split =
        tb_proto_unpack(&beam__process_bundle_split_request__descriptor, bytes, &self->arena);
    if (!split)
        return tb_error_set(err, TB_INVALID, "malformed ProcessBundleSplitRequest");
    query_bundle(self, &(tb_frame){TB_FRAME_SPLIT, tb_key(split->instruction_id),
                                   .body = tb_scatter_of(&bytes)});
    return TB_OK;
}

static tb_status finalize_bundle(instruction *self, tb_error *err)
{
    const char *id = self->request->finalize_bundle->instruction_id;
    tb_child *child = tb_executor_pool_claim_unfinalized(&self->session->executors, id);
    tb_status status = TB_OK;
    /* Beam promises finalization only as a best effort, and the bundle is already committed. */
    if (child && tb_child_is_gone(child))
        tb_log_channel_write(&self->session->log, TB_LOG_WARNING, id, "",
                             "a bundle cannot be finalized, since its process has ended");
    else if (child)
        status =
            tb_child_query(child, &(tb_frame){TB_FRAME_FINALIZE, tb_key(id)}, &self->answer, err);
    tb_child_release(child);
    /* Flink does not read the answer. */
    if (status != TB_OK)
        tb_log_stderr(TB_LOG_ERROR, "finalizing bundle %s: %s", id, err->message);
    else if (child)
        tb_log_stderr(TB_LOG_DEBUG, "finalized bundle %s", id);
    return status;
}

static tb_status register_descriptors(instruction *self, tb_error *err)
{
    const Beam__RegisterRequest *request = self->request->register_;
    for (size_t i = 0; i < request->n_process_bundle_descriptor; i++)
        TB_TRY(tb_descriptors_add(&self->session->descriptors,
                                  tb_proto_bytes(request->process_bundle_descriptor[i]), err));
    return TB_OK;
}

static tb_status perform(instruction *self, tb_error *err)
{
    switch (self->request->request_case) {
    case BEAM__INSTRUCTION_REQUEST__REQUEST_PROCESS_BUNDLE:
        return process_bundle(self, err);
    case BEAM__INSTRUCTION_REQUEST__REQUEST_PROCESS_BUNDLE_PROGRESS:
        return report_progress(self, err);
    case BEAM__INSTRUCTION_REQUEST__REQUEST_PROCESS_BUNDLE_SPLIT:
        return split_bundle(self, err);
    case BEAM__INSTRUCTION_REQUEST__REQUEST_FINALIZE_BUNDLE:
        return finalize_bundle(self, err);
    case BEAM__INSTRUCTION_REQUEST__REQUEST_REGISTER:
        return register_descriptors(self, err);
    case BEAM__INSTRUCTION_REQUEST__REQUEST_MONITORING_INFOS:
        return tb_short_ids_explain(&self->session->short_ids, self->request->monitoring_infos,
                                    &self->arena, &self->response.monitoring_infos, err);
    case BEAM__INSTRUCTION_REQUEST__REQUEST_HARNESS_MONITORING_INFOS:
    case BEAM__INSTRUCTION_REQUEST__REQUEST_SAMPLE_DATA:
        return TB_OK;
    default:
        return tb_error_set(err, TB_UNSUPPORTED, "Tiebeam does not know this kind of instruction");
    }
}

static void instruction_free(instruction *self)
{
    tb_held_output_deinit(&self->held);
    tb_buffer_deinit(&self->answer);
    tb_arena_deinit(&self->arena);
    free(self);
}

static void respond_take(instruction *self, tb_status status, tb_error *cause)
{
    Beam__InstructionResponse *response = &self->response;
    response->instruction_id = self->request->instruction_id;
    if (status == TB_OK) {
        /* An answer has its request's field number, and all but one share this union member. */
        response->response_case =
            (Beam__InstructionResponse__ResponseCase)self->request->request_case;
        if (response->response_case != BEAM__INSTRUCTION_RESPONSE__RESPONSE_MONITORING_INFOS)
            response->process_bundle = tb_proto_data(tb_buffer_bytes(&self->answer));
    } else {
        /* A runner cannot parse a message that is not UTF-8, and takes an empty one for success. */
        tb_utf8_repair(cause->message);
        response->error = *cause->message ? cause->message : "a step failed and gave no reason";
    }
    tb_error err;
    tb_status sent = tb_rpc_send_proto(self->session->control, response, &err);
    if (sent == TB_NOMEM)
        tb_rpc_cancel(self->session->control);
    if (status == TB_OK && sent == TB_OK && tb_held_output_release(&self->held, &err) != TB_OK)
        tb_log_stderr(TB_LOG_ERROR, "sending the output of bundle %s: %s", response->instruction_id,
                      err.message);
    instruction_free(self);
}

static void carry_out(void *argument)
{
    tb_error err;
    respond_take(argument, tb_proto_blame_memory(perform(argument, &err), &err), &err);
}

/* Later instructions rely on a registration, so it alone is done in turn. */
static void dispatch_take(instruction *self)
{
    tb_error err;
    if (self->request->request_case == BEAM__INSTRUCTION_REQUEST__REQUEST_REGISTER)
        carry_out(self);
    else if (tb_tasks_start(&self->session->instructions, carry_out, self, &err) != TB_OK)
        respond_take(self, TB_NOMEM, &err);
}

tb_status tb_control_serve(tb_session *session, tb_error *err)
{
    for (;;) {
        instruction *next = calloc(1, sizeof *next);
        if (!next)
            return tb_error_nomem(err);
        next->session = session;
        beam__instruction_response__init(&next->response);
        tb_status status =
            tb_rpc_receive_proto(session->control, &beam__instruction_request__descriptor,
                                 &next->arena, &next->request, err);
        if (!next->request) {
            instruction_free(next);
            return status;
        }
        dispatch_take(next);
    }
}
