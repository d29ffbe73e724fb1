#include "worker/provision.h"

#include <sched.h>

#include "proto/provision.pb-c.h"
#include "rpc/client.h"
#include "rpc/methods.h"

enum {
    PROVISION_TIMEOUT_MS = 60000,
    /* Each lane has its own memory, and all of their data passes through one Python process. */
    MAX_DEFAULT_LANES = 8
};

static bool is_given(const char *text)
{
    return text && *text;
}

/* Leaves `*out` as it is when the runner has nothing to say. */
static tb_status fetch_info(const tb_worker_config *config, tb_arena *arena,
                            const Beam__ProvisionInfo **out, tb_error *err)
{
    if (!is_given(config->provision_endpoint))
        return TB_OK;
    tb_rpc_channel *channel;
    TB_TRY(tb_rpc_channel_open(config->provision_endpoint, config->id, &channel, err));
    tb_rpc_call *call;
    Beam__GetProvisionInfoResponse *response = NULL;
    tb_status status =
        tb_rpc_request(channel, TB_METHOD_PROVISION, NULL, PROVISION_TIMEOUT_MS, &call, err);
    if (status == TB_OK)
        status = tb_rpc_receive_proto(call, &beam__get_provision_info_response__descriptor, arena,
                                      &response, err);
    if (response && response->info)
        *out = response->info;
    tb_rpc_call_end(call);
    tb_rpc_call_free(call);
    tb_rpc_channel_close(channel);
    if (status == TB_OK || status == TB_UNSUPPORTED)
        return TB_OK;
    return tb_error_wrap(err, status, "provisioning from %s", config->provision_endpoint);
}

/* An address that the worker was started with wins: it is the one known to work from here. */
static const char *endpoint(const char *given, const Beam__ApiServiceDescriptor *provisioned,
                            tb_arena *arena)
{
    if (is_given(given))
        return tb_arena_strdup(arena, given);
    return provisioned && *provisioned->url ? provisioned->url : NULL;
}

static tb_status choose_lane_limit(size_t *out, tb_error *err)
{
    const char *given = getenv("TIEBEAM_CORES");
    if (!is_given(given)) {
        cpu_set_t usable;
        long cores = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
        *out = (size_t)(cores < MAX_DEFAULT_LANES ? cores : MAX_DEFAULT_LANES);
        return TB_OK;
    }
    char *end;
    long cores = strtol(given, &end, 10);
    if (*end || cores < 1)
        return tb_error_set(err, TB_INVALID, "TIEBEAM_CORES must be a number from 1, not '%s'",
                            given);
    *out = (size_t)cores;
    return TB_OK;
}

tb_status tb_provision_init(tb_provision *provision, const tb_worker_config *config, tb_error *err)
{
    static const Beam__ProvisionInfo nothing = BEAM__PROVISION_INFO__INIT;
    *provision = (tb_provision){0};
    tb_arena *arena = &provision->arena;
    if (!(provision->worker_id = tb_arena_strdup(arena, config->id)))
        return tb_error_nomem(err);

    const Beam__ProvisionInfo *info = &nothing;
    tb_status status = fetch_info(config, arena, &info, err);
    provision->control_endpoint = endpoint(config->control_endpoint, info->control_endpoint, arena);
    provision->logging_endpoint = endpoint(config->logging_endpoint, info->logging_endpoint, arena);
    provision->status_endpoint = endpoint(NULL, info->status_endpoint, arena);
    provision->quirks = tb_quirks_of(info);
    if (!provision->control_endpoint)
        return status != TB_OK
                   ? status
                   : tb_error_set(err, TB_INVALID, "the runner named no control endpoint");

    if (status == TB_OK && config->failure)
        status = tb_error_set(err, TB_INVALID, "%s", config->failure);
    if (status == TB_OK && provision->quirks.runs_stage_as_one_bundle)
        status = choose_lane_limit(&provision->lane_limit, err);
    if (status == TB_OK) {
        tb_plugin_source source = {
            endpoint(config->artifact_endpoint, info->artifact_endpoint, arena), config->id,
            info->dependencies, info->n_dependencies};
        status = tb_plugin_set_init(&provision->plugins, config->registry, &source, err);
    }
    if (status != TB_OK && !(provision->failure = tb_arena_strdup(arena, err->message)))
        return tb_error_nomem(err);
    return TB_OK;
}

void tb_provision_deinit(tb_provision *provision)
{
    tb_plugin_set_deinit(&provision->plugins);
    tb_arena_deinit(&provision->arena);
}
