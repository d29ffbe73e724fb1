#include "database/confine.h"

/* libpq's, then MariaDB's. */
static const char *const file_settings[] = {
    "passfile", "sslcert",  "sslkey",  "sslrootcert", "sslcrl", "sslcrldir", "sslkeylogfile",
    "ssl_ca",   "ssl_cert", "ssl_key", "unix_socket", "ssl-ca", "ssl-cert",  "ssl-key",
};

/* Those known to name no file, since a later libpq may add one that does. */
static const char *const plain_settings[] = {
    "application_name",
    "channel_binding",
    "client_encoding",
    "connect_timeout",
    "dbname",
    "fallback_application_name",
    "gssencmode",
    "hostaddr",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "krbsrvname",
    "load_balance_hosts",
    "options",
    "port",
    "require_auth",
    "requirepeer",
    "ssl",
    "ssl-mode",
    "ssl_mode",
    "ssl_max_protocol_version",
    "ssl_min_protocol_version",
    "sslcertmode",
    "sslcompression",
    "sslmode",
    "sslnegotiation",
    "sslpassword",
    "sslsni",
    "target_session_attrs",
    "tcp_user_timeout",
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static tb_status confine_file(const char **path, tb_host *host, tb_arena *arena, tb_error *err)
{
    tb_real_path real;
    TB_TRY(tb_check_path(host, *path, &real, err));
    *path = tb_arena_strdup(arena, real.text);
    return *path ? TB_OK : tb_error_nomem(err);
}

/* To libpq, a host that starts with a slash is a socket's folder. */
static tb_status check_hosts(const char *list, tb_host *host, tb_arena *arena, tb_error *err)
{
    char *rest = tb_arena_strdup(arena, list ? list : "");
    if (!rest)
        return tb_error_nomem(err);
    for (const char *name; (name = strsep(&rest, ","));)
        if (strchr(name, '/'))
            TB_TRY(confine_file(&name, host, arena, err));
    return TB_OK;
}

static tb_status confine_setting(const char *name, const char **value, tb_host *host,
                                 tb_arena *arena, tb_error *err)
{
    if (is_among(name, plain_settings, TB_COUNT(plain_settings)) ||
        (strcmp(name, "sslrootcert") == 0 && strcmp(*value, "system") == 0))
        return TB_OK;
    if (strcmp(name, "host") == 0)
        return check_hosts(*value, host, arena, err);
    if (!is_among(name, file_settings, TB_COUNT(file_settings)))
        return tb_error_set(err, TB_INVALID, "it cannot be used under --allow-path");
    TB_TRY(confine_file(value, host, arena, err));
    /* libpq reads ENGINE:KEY, and has OpenSSL load the engine. */
    if (strcmp(name, "sslkey") == 0 && strchr(*value, ':'))
        return tb_error_set(err, TB_INVALID, "a colon would load code, which --allow-path forbids");
    return TB_OK;
}

tb_status tb_sql_url_confine(tb_sql_url *url, tb_host *host, tb_arena *arena, tb_error *err)
{
    if (strcmp(url->scheme, "sqlite") == 0)
        return confine_file(&url->database, host, arena, err);
    for (size_t i = 0; i < url->setting_count; i++) {
        const char *name = url->setting_names[i];
        tb_status status = confine_setting(name, &url->setting_values[i], host, arena, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "the URL's setting '%s'", name);
    }
    return check_hosts(url->host, host, arena, err);
}
