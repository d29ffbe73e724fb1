/* The stash of each job that has workers in this process. Safe from any thread. */
#ifndef TB_WORKER_JOB_STASHES_H
#define TB_WORKER_JOB_STASHES_H

#include "stage/stash.h"
#include "worker/provision.h"

/* The one that this worker shares with the rest of its job, or NULL if some worker could not read
 * it, the runner may stop them all before the job ends, or it cannot be made. */
const tb_stash_file *tb_job_stash_acquire(const tb_provision *provision, bool is_in_pool);

/* Accepts NULL. The last worker's release frees the stash. */
void tb_job_stash_release(const tb_stash_file *file);

#endif
