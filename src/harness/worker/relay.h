/* Relays between the runner and an executor, which has no connection of its own. */
#ifndef TB_WORKER_RELAY_H
#define TB_WORKER_RELAY_H

#include "worker/held_output.h"
#include "worker/session.h"

/* The bundle that it relays for. Read-only while it runs. */
typedef struct tb_relay {
    tb_session *session;
    const char *instruction_id;
    const tb_descriptor *descriptor;
    tb_rpc_call *data;
    tb_held_output *held; /* NULL if the runner reads as it goes, as any that has lanes does. */
} tb_relay;

/* Sends on a frame of output, state or logging, or answers a request for state or the descriptor.
 * Call it on the thread that serves `child`. */
TB_MUST_CHECK tb_status tb_relay_frame(const tb_relay *relay, tb_child *child,
                                       const tb_frame *frame, tb_error *err);

/* Tells the runner that no more will come from this sink. */
TB_MUST_CHECK tb_status tb_relay_end_output(const tb_relay *relay, const char *transform_id,
                                            tb_error *err);

#endif
