/* How runners differ, as far as a worker must know. Safe from any thread. */
#ifndef TB_WORKER_QUIRKS_H
#define TB_WORKER_QUIRKS_H

#include <stdbool.h>

#include "proto/provision.pb-c.h"

/* The table in quirks.c says which runners have each, and what the worker does about it. */
typedef struct tb_quirks {
    bool runs_stage_as_one_bundle;
    bool may_drop_input;
    bool repeats_side_inputs;
    bool splits_only_stalled_bundles;
    bool reads_output_after_answer;
    bool shares_one_watermark;
    bool workers_last_for_job;
    bool starts_one_worker;
    bool wants_short_ids;
} tb_quirks;

tb_quirks tb_quirks_of(const Beam__ProvisionInfo *info);

#endif
