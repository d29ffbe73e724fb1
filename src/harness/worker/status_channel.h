/* Tells a runner that asks what the worker is doing, as text for a person. Dataflow asks. */
#ifndef TB_WORKER_STATUS_CHANNEL_H
#define TB_WORKER_STATUS_CHANNEL_H

#include "rpc/rpc.h"
#include "rpc/tasks.h"

struct tb_session;

/* Starts zeroed. */
typedef struct tb_status_channel {
    tb_rpc_call *call;
    tb_tasks tasks;
} tb_status_channel;

/* Answers on a thread of its own, if the runner has named an endpoint. */
TB_MUST_CHECK tb_status tb_status_channel_open(struct tb_session *session, tb_error *err);
void tb_status_channel_close(tb_status_channel *channel);

#endif
