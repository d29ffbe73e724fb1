/* A worker: one SDK harness, as the runner counts them. It holds the streams to the runner, and
 * runs bundles in child processes, so no plugin's code runs in the process that hosts it. */
#ifndef TB_WORKER_WORKER_H
#define TB_WORKER_WORKER_H

#include "plugin/registry.h"

typedef struct tb_worker tb_worker;

/* An endpoint may be NULL or empty: provisioning supplies the missing ones. */
typedef struct tb_worker_config {
    const char *id;
    const char *provision_endpoint;
    const char *control_endpoint;
    const char *logging_endpoint;
    const char *artifact_endpoint;
    const tb_registry *registry; /* Executors load its plugin files too. */
    const char *failure; /* If not NULL, why no bundle can run; the registry is then unused. */
    bool is_in_pool;     /* The job's other workers are then in this process too. */
} tb_worker_config;

/* Fails only if the runner cannot be reached. Any other fault, such as a plugin that does not
 * match its checksum, fails each bundle instead, which is how it reaches the job's author. */
TB_MUST_CHECK tb_status tb_worker_open(const tb_worker_config *config, tb_worker **out,
                                       tb_error *err);

/* Serves the runner until it ends the control stream. Call it once. */
TB_MUST_CHECK tb_status tb_worker_run(tb_worker *worker, tb_error *err);

/* From any thread, before close: fails every new bundle, and lets those in flight go on. */
void tb_worker_drain(tb_worker *worker);
/* Whether it owes the runner an answer, or has a bundle to finalize. */
bool tb_worker_is_busy(tb_worker *worker);

/* From any thread, before close: fails the bundles in flight, and makes tb_worker_run return. */
void tb_worker_stop(tb_worker *worker);

/* Waits for the worker's threads and processes. */
void tb_worker_close(tb_worker *worker);

#endif
