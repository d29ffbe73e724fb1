#include "worker/worker.h"

#include "rpc/methods.h"
#include "worker/control.h"

enum {
    CONNECT_TIMEOUT_MS = 30000,
    LAST_ANSWERS_MS = 2000
};

struct tb_worker {
    tb_session session;
    atomic_bool is_stopping;
};

static tb_status connect_control(tb_session *session, tb_error *err)
{
    const tb_provision *provision = &session->provision;
    TB_TRY(tb_rpc_channel_open(provision->control_endpoint, provision->worker_id,
                               &session->control_channel, err));
    TB_TRY(tb_rpc_channel_connect(session->control_channel, CONNECT_TIMEOUT_MS, err));
    return tb_rpc_call_open(session->control_channel, TB_METHOD_CONTROL, TB_RPC_NO_TIMEOUT,
                            &session->control, err);
}

static tb_status open_session(tb_session *session, const tb_worker_config *config, tb_error *err)
{
    tb_tasks_init(&session->instructions);
    tb_executor_pool_init(&session->executors, &session->provision.plugins);
    TB_TRY(tb_provision_init(&session->provision, config, err));
    session->stash = session->executors.stash =
        tb_job_stash_acquire(&session->provision, config->is_in_pool);
    if (session->provision.quirks.may_drop_input)
        tb_flush_watch_init(&session->flush_watch, session->provision.control_endpoint);
    session->log.address = session->provision.logging_endpoint;
    session->log.worker_id = session->provision.worker_id;
    TB_TRY(tb_data_channels_init(&session->data, session->provision.worker_id, err));
    TB_TRY(tb_short_ids_init(&session->short_ids, err));
    TB_TRY(connect_control(session, err));
    return tb_status_channel_open(session, err);
}

tb_status tb_worker_open(const tb_worker_config *config, tb_worker **out, tb_error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return tb_error_nomem(err);
    tb_status status = open_session(&(*out)->session, config, err);
    if (status != TB_OK) {
        tb_worker_close(*out);
        *out = NULL;
    }
    return status;
}

tb_status tb_worker_run(tb_worker *worker, tb_error *err)
{
    tb_status status = tb_control_serve(&worker->session, err);
    /* Java's runners cancel the stream of a worker that they are done with. */
    return worker->is_stopping || status == TB_CANCELLED ? TB_OK : status;
}

void tb_worker_drain(tb_worker *worker)
{
    worker->session.is_draining = true;
}

bool tb_worker_is_busy(tb_worker *worker)
{
    return !tb_tasks_await(&worker->session.instructions, 0) ||
           tb_executor_pool_awaits_finalization(&worker->session.executors);
}

void tb_worker_stop(tb_worker *worker)
{
    tb_session *session = &worker->session;
    worker->is_stopping = true;
    tb_executor_pool_close(&session->executors);
    tb_inbox_close(session->data.inbox, "the worker is stopping");
    /* FnApiRunner would wait for ever for a bundle that has no answer. */
    tb_tasks_await(&session->instructions, LAST_ANSWERS_MS);
    tb_rpc_call_end(session->control);
}

void tb_worker_close(tb_worker *worker)
{
    if (!worker)
        return;
    tb_session *session = &worker->session;
    tb_executor_pool_close(&session->executors);
    if (session->control)
        tb_rpc_cancel(session->control);
    tb_data_channels_close(&session->data);
    tb_log_channel_close(&session->log);
    tb_status_channel_close(&session->status);
    tb_tasks_deinit(&session->instructions);

    tb_executor_pool_deinit(&session->executors);
    tb_data_channels_deinit(&session->data);
    tb_flush_watch_deinit(&session->flush_watch);
    tb_log_channel_deinit(&session->log);
    tb_short_ids_deinit(&session->short_ids);
    tb_descriptors_deinit(&session->descriptors);
    tb_rpc_call_free(session->control);
    tb_rpc_channel_close(session->control_channel);
    tb_job_stash_release(session->stash);
    tb_provision_deinit(&session->provision);
    free(worker);
}
