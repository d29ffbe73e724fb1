#include "worker/quirks.h"

#include "data/proto.h"

static bool has_capability(const Beam__ProvisionInfo *info, const char *urn)
{
    for (size_t i = 0; i < info->n_runner_capabilities; i++)
        if (strcmp(info->runner_capabilities[i], urn) == 0)
            return true;
    return false;
}

tb_quirks tb_quirks_of(const Beam__ProvisionInfo *info)
{
    const Beam__ProvisionInfo__MetadataEntry *name =
        tb_proto_map_entry(info->metadata, info->n_metadata, "runner");
    bool is_prism = name && strcmp(name->value, "prism") == 0;
    /* FnApiRunner gives no name, but always this token. */
    bool is_fn_api_runner = strcmp(info->retrieval_token, "unused-retrieval-token") == 0;
    /* Without the patches of the tiebeam Python package. */
    bool is_stock_fn_api_runner =
        is_fn_api_runner && !has_capability(info, "tiebeam:protocol:patched_runner:v1");

    return (tb_quirks){
        /* That would leave cores idle, so the worker shares a large bundle among lanes. */
        .runs_stage_as_one_bundle = is_fn_api_runner,

        /* Its timed flush races with its own writes. The worker counts bytes, and fails rather
         * than lose rows: see timed_flush.h. */
        .may_drop_input = is_stock_fn_api_runner,

        /* When it runs a stage again for a residual, the stage's side inputs hold each element
         * twice. So a bounded DoFn that pauses is resumed within its bundle. */
        .repeats_side_inputs = is_stock_fn_api_runner,

        /* It gives a whole read to one bundle, and splits that only while its element counts stand
         * still. So a read's counts are kept for the final answer, and it can use every core. */
        .splits_only_stalled_bundles = is_prism,

        /* Flink and Spark would never read the end of a large output: see held_output.h. They
         * cannot be told from a runner that is not known, to which it does no harm. */
        .reads_output_after_answer = !is_fn_api_runner && !is_prism,

        /* It takes the watermark of a step's latest bundle for that of the whole step, so one
         * element could make another's output late. So a paused element's timestamp holds it. */
        .shares_one_watermark = is_prism,

        /* They stop no worker before the job ends, so a worker's files outlive every step that
         * reads them. The Java runners stop a worker that has been idle. */
        .workers_last_for_job = is_fn_api_runner || is_prism,

        /* It has one worker for an environment, so all steps of a transform share its stash. */
        .starts_one_worker = is_prism,

        /* Those that do not ask for short ids need each metric described in full. */
        .wants_short_ids = has_capability(info, "beam:protocol:monitoring_info_short_ids:v1"),
    };
}
