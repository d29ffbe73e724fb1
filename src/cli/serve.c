/* tiebeam serve: the expansion service, and the worker pool beside it. */
#include <sys/resource.h>
#include <unistd.h>

#include "access.h"
#include "base/log.h"
#include "commands.h"
#include "config_file.h"
#include "drain.h"
#include "environment.h"
#include "monitor.h"
#include "serve_settings.h"
#include "service.h"
#include "shutdown.h"
#include "util/clock.h"
#include "worker/pool.h"

static const tb_flag flags[] = {
    {.name = TB_CONFIG_FLAG,
     .value = "FILE",
     .doc = "A JSON object whose keys are these flags. The command line wins over it."},
    {.name = "listen",
     .value = "HOST:PORT",
     .fallback = TB_DEFAULT_ADDRESS,
     .doc = "The expansion service's address. Port 0 picks one; unix:PATH works too, and "
            "`private` is a socket for this user alone."},
    {.name = "pool-listen",
     .value = "HOST:PORT",
     .fallback = "127.0.0.1:0",
     .doc = "The worker pool's address. Unless this is given, the pool runs only if expansions "
            "name it."},
    {.name = "pool-token-file",
     .value = "FILE",
     .doc = "The secret that jobs carry to the pool. Default: a random one."},
    TB_ENVIRONMENT_FLAGS,
    {.name = "tls-cert", .value = "FILE", .doc = "Serve --listen over TLS with this certificate."},
    {.name = "tls-key", .value = "FILE", .doc = "Its private key."},
    {.name = "tls-client-ca",
     .value = "FILE",
     .doc = "Mutual TLS: admit only callers with a certificate from this authority."},
    {.name = TB_ALLOW_USER_FLAG,
     .value = "USER",
     .variable = "TIEBEAM_ALLOW_USER",
     .repeats = true,
     .doc = "Another local user who may call the service and its pool, and so act as this user: a "
            "name, an id, or `" TB_ANY_USER "`. Repeatable, or separated by commas."},
    TB_ACCESS_FLAGS,
    {.name = "insecure",
     .doc = "Listen beyond loopback with no mutual TLS or token. Whoever connects can act as this "
            "user."},
    {.name = "metrics-listen",
     .value = "HOST:PORT",
     .doc = "Serve /metrics, for Prometheus, and /healthz over HTTP."},
    {.name = "log-level",
     .value = "debug|info|warning|error",
     .fallback = "info",
     .variable = TB_LOG_LEVEL_VARIABLE,
     .doc = "The least that is logged."},
    {.name = "log-format",
     .value = "text|json",
     .fallback = "text",
     .variable = TB_LOG_FORMAT_VARIABLE,
     .doc = "The form of each line of the log."},
    {.name = "max-requests",
     .value = "N",
     .fallback = "64",
     .doc = "How many calls on --listen are answered at once."},
    {.name = "max-queued-requests",
     .value = "N",
     .fallback = "1024",
     .doc = "How many more may wait their turn."},
    {.name = "max-workers",
     .value = "N",
     .fallback = "256",
     .doc = "How many workers the pool may have."},
    {.name = "drain-seconds",
     .value = "N",
     .fallback = "20",
     .doc = "How long calls and bundles in flight may go on after SIGTERM."},
    {.name = "exit-with-stdin", .doc = "Stop, with all workers, when standard input closes."},
    {0},
};

typedef struct service {
    tb_serve_settings settings;
    tb_registry *registry;
    tb_artifacts artifacts;
    tb_buffer packed_environment;
    tb_expander expander;
    tb_pool *pool;
    tb_rpc_server *server;
    tb_monitor *monitor;
    bool is_stuck; /* A thread is still at work, so nothing that it may use can be freed. */
} service;

static tb_status configure(const tb_invocation *call, service *self, tb_error *err)
{
    TB_TRY(tb_serve_settings_init(&self->settings, call, err));
    TB_TRY(tb_cli_open_registry(call, &self->registry, err));
    TB_TRY(tb_artifacts_init(&self->artifacts, self->registry, err));
    self->settings.environment.dependencies = self->artifacts.dependencies;
    self->settings.environment.dependency_count = self->artifacts.count;
    return TB_OK;
}

static tb_status start_monitor(const char *address, service *self, tb_error *err)
{
    tb_metrics_source source = {self->server, self->pool, tb_clock_wall_ms()};
    TB_TRY(tb_monitor_open(address, &source, &self->monitor, err));
    tb_log_stderr(TB_LOG_INFO, "metrics on http://%.*s:%d/metrics",
                  (int)(strrchr(address, ':') - address), address, tb_monitor_port(self->monitor));
    return TB_OK;
}

/* The usual soft limit, 1,024, is too few for a full pool. */
static void raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static tb_status start(const tb_invocation *call, service *self, tb_error *err)
{
    raise_open_file_limit();
    tb_environment *environment = &self->settings.environment;
    bool uses_own_pool = environment->kind == TB_ENVIRONMENT_EXTERNAL && !environment->endpoint;
    if (self->settings.runs_pool) {
        tb_pool_config config = {tb_flag_text(call, "pool-listen"), environment->token,
                                 (size_t)self->settings.max_workers, self->registry,
                                 self->settings.listener.users};
        TB_TRY(tb_pool_open(&config, &self->pool, err));
        const char *address = tb_rpc_server_address(tb_pool_server(self->pool));
        tb_log_stderr(tb_flag_is_set(call, "pool-listen") ? TB_LOG_INFO : TB_LOG_DEBUG,
                      "worker pool on %s", address);
        if (uses_own_pool)
            environment->endpoint = address;
    }
    TB_TRY(tb_environment_pack(environment, &self->packed_environment, err));
    self->expander = (tb_expander){self->registry, tb_buffer_bytes(&self->packed_environment),
                                   .holds_secrets = uses_own_pool};
    TB_TRY(tb_service_open(&self->settings.listener, &self->expander, &self->artifacts,
                           &self->server, err));
    if (tb_flag_is_set(call, "metrics-listen"))
        TB_TRY(start_monitor(tb_flag_text(call, "metrics-listen"), self, err));
    printf("listening on %s\n", tb_rpc_server_address(self->server));
    fflush(stdout);
    return TB_OK;
}

static tb_status serve_until_stopped(const tb_invocation *call, service *self, int signal_fd,
                                     tb_error *err)
{
    tb_rpc_init();
    tb_status status = start(call, self, err);
    tb_drain_limits limits = {self->settings.drain_seconds, signal_fd,
                              tb_flag_is_set(call, "exit-with-stdin")};
    /* Once the input has ended, the program that the work was for has gone. */
    if (status == TB_OK && tb_shutdown_await(signal_fd, limits.watch_stdin) == TB_STOP_SIGNAL)
        tb_drain(self->server, self->pool, &limits);

    tb_shutdown_begin();
    tb_monitor_close(self->monitor);
    self->is_stuck = !tb_pool_stop(self->pool);
    self->is_stuck |= !tb_rpc_server_stop(self->server);
    if (self->is_stuck)
        return status;
    tb_rpc_server_close(self->server);
    tb_pool_close(self->pool);
    tb_rpc_deinit();
    return status;
}

static tb_status run(const tb_invocation *call, tb_error *err)
{
    /* First, because a plugin may start threads as it loads. */
    int signal_fd;
    TB_TRY(tb_shutdown_prepare(&signal_fd, err));
    service self = {0};
    tb_status status = configure(call, &self, err);
    if (status == TB_OK)
        status = serve_until_stopped(call, &self, signal_fd, err);

    if (self.is_stuck) {
        tb_private_socket_deinit(&self.settings.private_socket);
        tb_log_stderr(TB_LOG_WARNING, "exiting in the middle of a call that cannot be interrupted");
        _exit(status == TB_OK ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    tb_serve_settings_deinit(&self.settings);
    tb_buffer_deinit(&self.packed_environment);
    tb_artifacts_deinit(&self.artifacts);
    tb_registry_free(self.registry);
    close(signal_fd);
    return status;
}

const tb_command tb_serve_command = {
    .name = "serve",
    .summary = "Run the expansion service and its worker pool.",
    .flags = flags,
    .takes_plugins = true,
    .run = run,
};
