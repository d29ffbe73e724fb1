#include "serve_settings.h"

#include "access.h"
#include "base/log.h"
#include "rpc/address.h"
#include "tls_flags.h"
#include "users.h"
#include "util/random.h"

enum {
    /* A request from Java holds the caller's whole pipeline so far. */
    MAX_REQUEST_BYTES = 64 << 20,
    LARGEST_SETTING = 1000000
};

static tb_status parse_address(const char *flag, const char *text, tb_address *out, tb_error *err)
{
    if (tb_address_parse(text, out, err) != TB_OK)
        return tb_error_wrap(err, TB_USAGE, "--%s", flag);
    return TB_OK;
}

static tb_status choose_address(const tb_invocation *call, tb_serve_settings *self, tb_error *err)
{
    self->listener.address = tb_flag_text(call, "listen");
    if (strcmp(self->listener.address, "private") != 0)
        return TB_OK;
    self->listener.address = self->private_socket.address;
    return tb_private_socket_init(&self->private_socket, err);
}

static tb_status check_addresses(const tb_invocation *call, const tb_serve_settings *self,
                                 tb_error *err)
{
    bool is_insecure = tb_flag_is_set(call, "insecure");
    tb_address expansion, pool;
    TB_TRY(parse_address("listen", self->listener.address, &expansion, err));
    TB_TRY(parse_address("pool-listen", tb_flag_text(call, "pool-listen"), &pool, err));
    bool exposes_expand =
        !tb_address_is_local(&expansion) && !tb_flag_is_set(call, "tls-client-ca");
    bool exposes_pool = !tb_address_is_local(&pool) && !tb_flag_is_set(call, "pool-token-file");
    if (is_insecure && (exposes_expand || exposes_pool))
        tb_log_stderr(TB_LOG_WARNING, "--insecure: whoever reaches %s can act as this user",
                      tb_flag_text(call, exposes_expand ? "listen" : "pool-listen"));
    if (!is_insecure && exposes_expand)
        return tb_error_set(
            err, TB_USAGE,
            "--listen %s is not a loopback address, and whoever reaches it can "
            "read this user's files and run code as them; it needs mutual TLS (--tls-cert, "
            "--tls-key and --tls-client-ca) or --insecure",
            tb_flag_text(call, "listen"));
    if (!is_insecure && exposes_pool)
        return tb_error_set(err, TB_USAGE,
                            "--pool-listen %s is not a loopback address, so it needs "
                            "--pool-token-file or --insecure",
                            tb_flag_text(call, "pool-listen"));
    if (tb_address_is_wildcard(&pool) && self->environment.kind == TB_ENVIRONMENT_EXTERNAL &&
        !self->environment.endpoint)
        return tb_error_set(err, TB_USAGE,
                            "runners cannot dial %s; give the pool's address as they see it in "
                            "--worker-endpoint",
                            tb_flag_text(call, "pool-listen"));
    return TB_OK;
}

static tb_status choose_token(const tb_invocation *call, tb_serve_settings *self, tb_error *err)
{
    TB_TRY(tb_cli_pool_token(call, &self->arena, &self->environment.token, err));
    bool is_open = tb_flag_is_set(call, "insecure") && tb_flag_is_set(call, "pool-listen");
    if (self->environment.token || !self->runs_pool || is_open)
        return TB_OK;
    TB_TRY(tb_random_hex(self->random_token, TB_RANDOM_TOKEN_DIGITS, err));
    self->environment.token = self->random_token;
    return TB_OK;
}

static tb_status read_number(const tb_invocation *call, const char *flag, int64_t least,
                             int64_t *out, tb_error *err)
{
    if (tb_flag_count(call, flag, out, err) != TB_OK || *out < least || *out > LARGEST_SETTING)
        return tb_error_set(err, TB_USAGE, "--%s needs a whole number from %d to %d, not '%s'",
                            flag, (int)least, LARGEST_SETTING, tb_flag_text(call, flag));
    return TB_OK;
}

static tb_status set_log_variable(const tb_invocation *call, const char *flag, const char *variable,
                                  const char *const *choices, size_t count, tb_error *err)
{
    size_t chosen;
    if (!tb_flag_is_set(call, flag))
        return TB_OK;
    TB_TRY(tb_flag_choice(call, flag, choices, count, &chosen, err));
    return setenv(variable, choices[chosen], 1) == 0 ? TB_OK : tb_error_nomem(err);
}

static tb_status configure_operation(const tb_invocation *call, tb_serve_settings *self,
                                     tb_error *err)
{
    static const char *const formats[] = {"text", "json"};
    TB_TRY(set_log_variable(call, "log-format", TB_LOG_FORMAT_VARIABLE, formats, TB_COUNT(formats),
                            err));
    TB_TRY(set_log_variable(call, "log-level", TB_LOG_LEVEL_VARIABLE, tb_log_level_names,
                            TB_COUNT(tb_log_level_names), err));
    TB_TRY(read_number(call, "max-workers", 1, &self->max_workers, err));
    TB_TRY(read_number(call, "drain-seconds", 0, &self->drain_seconds, err));

    tb_address metrics = {0};
    if (tb_flag_is_set(call, "metrics-listen"))
        TB_TRY(
            parse_address("metrics-listen", tb_flag_text(call, "metrics-listen"), &metrics, err));
    return metrics.socket_path ? tb_error_set(err, TB_USAGE, "--metrics-listen needs HOST:PORT")
                               : TB_OK;
}

static tb_status configure_listener(const tb_invocation *call, tb_serve_settings *self,
                                    tb_error *err)
{
    int64_t max_calls, max_queued_calls;
    TB_TRY(read_number(call, "max-requests", 1, &max_calls, err));
    TB_TRY(read_number(call, "max-queued-requests", 0, &max_queued_calls, err));
    TB_TRY(tb_cli_read_users(call, &self->arena, &self->listener.users, err));
    self->listener.max_calls = (size_t)max_calls;
    self->listener.max_queued_calls = (size_t)max_queued_calls;
    self->listener.max_request_bytes = MAX_REQUEST_BYTES;
    if (tb_flag_is_set(call, "tls-client-ca") && !tb_flag_is_set(call, "tls-cert"))
        return tb_error_set(err, TB_USAGE, "--tls-client-ca needs --tls-cert and --tls-key");
    return tb_cli_tls(call, "tls-client-ca", &self->arena, &self->listener.tls, err);
}

tb_status tb_serve_settings_init(tb_serve_settings *self, const tb_invocation *call, tb_error *err)
{
    TB_TRY(configure_operation(call, self, err));
    tb_environment *environment = &self->environment;
    TB_TRY(tb_cli_confine(call, err));
    TB_TRY(choose_address(call, self, err));
    TB_TRY(tb_cli_environment(call, &self->arena, environment, err));
    self->runs_pool = tb_flag_is_set(call, "pool-listen") ||
                      (environment->kind == TB_ENVIRONMENT_EXTERNAL && !environment->endpoint);
    TB_TRY(check_addresses(call, self, err));
    TB_TRY(configure_listener(call, self, err));
    return choose_token(call, self, err);
}

void tb_serve_settings_deinit(tb_serve_settings *self)
{
    tb_private_socket_deinit(&self->private_socket);
    tb_arena_deinit(&self->arena);
}
