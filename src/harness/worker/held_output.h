/* The output of a bundle whose runner reads none until it has the bundle's answer. Such a runner
 * queues a few messages, and then stalls the stream. So the rest wait on disk, and follow the
 * answer. It belongs to one thread at a time. */
#ifndef TB_WORKER_HELD_OUTPUT_H
#define TB_WORKER_HELD_OUTPUT_H

#include "rpc/rpc.h"
#include "worker/spill.h"

/* Starts zeroed. */
typedef struct tb_held_output {
    tb_rpc_call *data;
    size_t sent_count;
    size_t held_count;
    tb_spill spill;
} tb_held_output;

/* Sends a message on `data`, or holds it. The caller still deinits it. */
TB_MUST_CHECK tb_status tb_held_output_add(tb_held_output *output, tb_rpc_call *data,
                                           tb_buffer *message, tb_error *err);

/* Sends all that is held, once the bundle has been answered. A failure breaks the stream. */
TB_MUST_CHECK tb_status tb_held_output_release(tb_held_output *output, tb_error *err);

void tb_held_output_deinit(tb_held_output *output);

#endif
