/* The id of one run of a batch write, by which its commit knows a retry.
 *
 * A step mints it, because the same graph may run again tomorrow. But a runner that restarts a
 * whole job runs that step again too. So the step's params are a placeholder, which the Python
 * package replaces with an id as it submits the job. */
#ifndef TB_STREAMS_RUN_ID_H
#define TB_STREAMS_RUN_ID_H

#include <tiebeam/plugin.h>

typedef struct tb_run_id {
    char text[33]; /* Hexadecimal digits. */
} tb_run_id;

/* The params of the step that calls tb_run_id_get. */
tb_bytes tb_run_id_params(void);

TB_MUST_CHECK tb_status tb_run_id_get(const tb_context *ctx, tb_run_id *out, tb_error *err);

#endif
