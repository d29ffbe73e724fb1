/* What a worker learns before its first bundle: where the runner's services are, what the runner
 * understands, and which plugins the job brings. Read-only once made. */
#ifndef TB_WORKER_PROVISION_H
#define TB_WORKER_PROVISION_H

#include "worker/plugin_set.h"
#include "worker/quirks.h"
#include "worker/worker.h"

typedef struct tb_provision {
    const char *worker_id;
    const char *control_endpoint;
    const char *logging_endpoint; /* May be NULL. */
    const char *status_endpoint;  /* May be NULL. */
    tb_quirks quirks;
    size_t lane_limit; /* No bundle gets another lane while this many are running. */
    tb_plugin_set plugins;
    const char *failure; /* If not NULL, why no bundle can run. */
    tb_arena arena;
} tb_provision;

/* Fails only when there is no runner to report to. Deinit it even then. */
TB_MUST_CHECK tb_status tb_provision_init(tb_provision *provision, const tb_worker_config *config,
                                          tb_error *err);
void tb_provision_deinit(tb_provision *provision);

#endif
