#include "worker/pool.h"

#include <openssl/crypto.h>

#include "base/log.h"
#include "proto/provision.pb-c.h"
#include "rpc/methods.h"
#include "rpc/tasks.h"
#include "util/utf8.h"
#include "worker/worker.h"

enum {
    MAX_REQUEST_BYTES = 1 << 20,
    /* So that a burst of StartWorker calls meets the cap on workers, whose error says more. */
    SPARE_CALLS = 64,
    /* Longer than a stuck executor takes to be killed. */
    WORKER_EXIT_MS = 10000
};

typedef struct member {
    struct member *next;
    tb_pool *pool;
    tb_worker *worker;
} member;

struct tb_pool {
    tb_pool_config config;
    atomic_size_t worker_count; /* With those that are starting or ending. */
    tb_rpc_server *server;
    tb_tasks tasks;
    pthread_mutex_t lock;
    member *members;
    bool is_draining;
};

static void run_member(void *argument)
{
    member *self = argument;
    tb_error err;
    /* A runner may simply drop its connections once its job is over. */
    if (tb_worker_run(self->worker, &err) != TB_OK)
        tb_log_stderr(TB_LOG_DEBUG, "a worker lost its runner: %s", err.message);

    pthread_mutex_lock(&self->pool->lock);
    member **at = &self->pool->members;
    while (*at != self)
        at = &(*at)->next;
    *at = self->next;
    pthread_mutex_unlock(&self->pool->lock);
    tb_worker_close(self->worker);
    self->pool->worker_count--;
    free(self);
}

static tb_status check_token(const tb_pool *pool, const Beam__StartWorkerRequest *request,
                             tb_error *err)
{
    const Beam__StartWorkerRequest__ParamsEntry *sent =
        tb_proto_map_entry(request->params, request->n_params, "token");
    const char *token = pool->config.token;
    if (!token || (sent && strlen(sent->value) == strlen(token) &&
                   CRYPTO_memcmp(sent->value, token, strlen(token)) == 0))
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "the job does not carry this worker pool's token; expand it with this "
                        "service, or give both the same --pool-token-file");
}

static const char *url_of(const Beam__ApiServiceDescriptor *service)
{
    return service ? service->url : NULL;
}

static tb_status add_member(tb_pool *pool, const Beam__StartWorkerRequest *request, tb_error *err)
{
    tb_worker_config config = {.id = request->worker_id,
                               .provision_endpoint = url_of(request->provision_endpoint),
                               .control_endpoint = url_of(request->control_endpoint),
                               .logging_endpoint = url_of(request->logging_endpoint),
                               .artifact_endpoint = url_of(request->artifact_endpoint),
                               .registry = pool->config.registry,
                               .is_in_pool = true};
    tb_worker *worker;
    TB_TRY(tb_worker_open(&config, &worker, err));

    member *added = malloc(sizeof *added);
    pthread_mutex_lock(&pool->lock);
    if (added)
        *added = (member){pool->members, pool, worker};
    tb_status status = added ? TB_OK : tb_error_nomem(err);
    if (pool->is_draining)
        status = tb_error_set(err, TB_CANCELLED, "the service is stopping");
    if (status == TB_OK)
        status = tb_tasks_start(&pool->tasks, run_member, added, err);
    if (status == TB_OK)
        pool->members = added;
    pthread_mutex_unlock(&pool->lock);
    if (status != TB_OK) {
        tb_worker_close(worker);
        free(added);
    }
    return status;
}

static tb_rpc_outcome admit(tb_pool *pool, tb_bytes bytes, tb_arena *arena, tb_error *err)
{
    const ProtobufCMessageDescriptor *type = &beam__start_worker_request__descriptor;
    const Beam__StartWorkerRequest *request = tb_proto_unpack(type, bytes, arena);
    if (!request) {
        if (tb_proto_check(type, bytes, err) == TB_OK)
            tb_error_format(err, "malformed StartWorkerRequest");
        return TB_RPC_INVALID;
    }
    if (check_token(pool, request, err) != TB_OK)
        return TB_RPC_INVALID;

    tb_rpc_outcome outcome = TB_RPC_OVERLOADED;
    if (++pool->worker_count <= pool->config.max_workers)
        outcome = tb_rpc_outcome_of(add_member(pool, request, err));
    else
        tb_error_format(err, "the pool is at its limit of %zu workers (--max-workers)",
                        pool->config.max_workers);
    pool->worker_count -= outcome != TB_RPC_SUCCEEDED;
    return outcome;
}

static tb_status start_worker(void *self, tb_bytes bytes, tb_rpc_call *call, tb_error *err)
{
    tb_arena arena = {0};
    tb_error refusal;
    Beam__StartWorkerResponse response = BEAM__START_WORKER_RESPONSE__INIT;
    tb_rpc_outcome outcome = admit(self, bytes, &arena, &refusal);
    tb_rpc_set_outcome(call, outcome);
    if (outcome != TB_RPC_SUCCEEDED) {
        tb_utf8_repair(refusal.message);
        tb_log_stderr(TB_LOG_WARNING, "cannot start a worker: %s", refusal.message);
        response.error = refusal.message;
    }
    tb_arena_deinit(&arena);
    return tb_rpc_send_proto(call, &response, err);
}

/* Only agrees. The request has no token, and jobs reuse each other's worker ids, so it could stop
 * another job's worker; each worker ends when its runner closes the control stream. */
static tb_status stop_worker(void *self, tb_bytes bytes, tb_rpc_call *call, tb_error *err)
{
    (void)self;
    (void)bytes;
    return tb_rpc_send_proto(call, NULL, err);
}

tb_status tb_pool_open(const tb_pool_config *config, tb_pool **out, tb_error *err)
{
    *out = NULL;
    tb_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return tb_error_nomem(err);
    *pool = (tb_pool){*config, .lock = PTHREAD_MUTEX_INITIALIZER};
    tb_tasks_init(&pool->tasks);
    const tb_rpc_method methods[] = {{TB_METHOD_START_WORKER, start_worker, pool},
                                     {TB_METHOD_STOP_WORKER, stop_worker, pool}};
    tb_rpc_listener listener = {config->address, config->max_workers + SPARE_CALLS,
                                MAX_REQUEST_BYTES, .users = config->users};
    tb_status status =
        tb_rpc_server_open(&listener, methods, TB_COUNT(methods), &pool->server, err);
    if (status != TB_OK) {
        tb_pool_close(pool);
        return status;
    }
    *out = pool;
    return TB_OK;
}

const tb_rpc_server *tb_pool_server(const tb_pool *pool)
{
    return pool->server;
}

size_t tb_pool_worker_count(const tb_pool *pool)
{
    return pool->worker_count;
}

void tb_pool_drain(tb_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->is_draining = true;
    for (member *each = pool->members; each; each = each->next)
        tb_worker_drain(each->worker);
    pthread_mutex_unlock(&pool->lock);
    if (pool->server)
        tb_rpc_server_drain(pool->server);
}

bool tb_pool_is_busy(tb_pool *pool)
{
    bool is_busy = false;
    pthread_mutex_lock(&pool->lock);
    for (member *each = pool->members; each && !is_busy; each = each->next)
        is_busy = tb_worker_is_busy(each->worker);
    pthread_mutex_unlock(&pool->lock);
    return is_busy;
}

static void stop_member(void *argument)
{
    tb_worker_stop(((member *)argument)->worker);
}

bool tb_pool_stop(tb_pool *pool)
{
    if (!pool)
        return true;
    tb_pool_drain(pool);

    /* Each may wait a moment for its runner, so they stop side by side. */
    tb_error err;
    tb_tasks stoppers;
    tb_tasks_init(&stoppers);
    pthread_mutex_lock(&pool->lock);
    for (member *each = pool->members; each; each = each->next)
        if (tb_tasks_start(&stoppers, stop_member, each, &err) != TB_OK)
            stop_member(each);
    tb_tasks_deinit(&stoppers);
    pthread_mutex_unlock(&pool->lock);

    bool has_stopped = tb_rpc_server_stop(pool->server);
    return tb_tasks_await(&pool->tasks, WORKER_EXIT_MS) && has_stopped;
}

void tb_pool_close(tb_pool *pool)
{
    if (!pool)
        return;
    tb_pool_stop(pool);
    tb_rpc_server_close(pool->server);
    tb_tasks_deinit(&pool->tasks);
    free(pool);
}
