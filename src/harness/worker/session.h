/* All that one worker holds for its runner. Each member is safe from any thread. */
#ifndef TB_WORKER_SESSION_H
#define TB_WORKER_SESSION_H

#include "worker/data_channels.h"
#include "worker/descriptors.h"
#include "worker/executor_pool.h"
#include "worker/job_stashes.h"
#include "worker/log_channel.h"
#include "worker/provision.h"
#include "worker/short_ids.h"
#include "worker/status_channel.h"
#include "worker/timed_flush.h"

typedef struct tb_session {
    tb_provision provision;
    const tb_stash_file *stash; /* May be NULL. */
    tb_rpc_channel *control_channel;
    tb_rpc_call *control;
    tb_descriptors descriptors;
    tb_data_channels data;
    tb_flush_watch flush_watch;
    tb_log_channel log;
    tb_status_channel status;
    tb_short_ids short_ids;
    tb_executor_pool executors;
    tb_tasks instructions;
    atomic_bool is_draining;
} tb_session;

#endif
