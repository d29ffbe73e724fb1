/* Opens a session with MySQL or MariaDB: the URL's settings, TLS, and the session's variables. */
#include <pthread.h>

#include "database/mysql/session.h"

enum {
    LONGEST_TIMEOUT_SECONDS = INT32_MAX / 1000
};

/* In rising order of safety. */
typedef enum ssl_mode {
    UNSET,
    DISABLED,
    PREFERRED,
    REQUIRED,
    VERIFY_CA,
    VERIFY_IDENTITY
} ssl_mode;

typedef struct transport {
    ssl_mode mode;
    ssl_mode implied_mode; /* By the other settings. */
    bool has_authority;
    bool uses_socket;
} transport;

/* Nothing is left to the server's defaults that could change the rows. A slow later step must not
 * look like a dead client. */
#define COMMON_VARIABLES                                                    \
    "SET time_zone = '+00:00', net_write_timeout = 86400, autocommit = 1, " \
    "completion_type = 0, sql_select_limit = 18446744073709551615, sql_auto_is_null = 0"

static const char *const reader_setup[] = {
    COMMON_VARIABLES,
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    NULL,
};

static const char *const writer_setup[] = {
    COMMON_VARIABLES ", default_storage_engine = InnoDB, default_tmp_storage_engine = InnoDB, "
                     "max_sort_length = 8192, " /* So that long keys are sorted whole. */
                     "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
    NULL,
};

/* MySQL writes ssl-ca where its drivers write ssl_ca. */
static bool is_setting(const char *name, const char *wanted)
{
    while (*wanted && (*name == '-' ? '_' : *name) == *wanted)
        name++, wanted++;
    return !*name && !*wanted;
}

static tb_status parse_ssl_mode(const char *text, ssl_mode *out, tb_error *err)
{
    static const char *const names[] = {[DISABLED] = "DISABLED",
                                        [PREFERRED] = "PREFERRED",
                                        [REQUIRED] = "REQUIRED",
                                        [VERIFY_CA] = "VERIFY_CA",
                                        [VERIFY_IDENTITY] = "VERIFY_IDENTITY"};
    for (*out = DISABLED; *out <= VERIFY_IDENTITY; ++*out)
        if (strcasecmp(text, names[*out]) == 0)
            return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "ssl-mode is DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
}

static tb_status apply_setting(MYSQL *mysql, const char *name, const char *value, transport *way,
                               tb_error *err)
{
    static const struct {
        const char *name;
        enum mysql_option option;
    } tls_files[] = {{"ssl_ca", MYSQL_OPT_SSL_CA},
                     {"ssl_cert", MYSQL_OPT_SSL_CERT},
                     {"ssl_key", MYSQL_OPT_SSL_KEY}};
    if (is_setting(name, "ssl_mode"))
        return parse_ssl_mode(value, &way->mode, err);
    if (strcmp(name, "unix_socket") == 0) {
        way->uses_socket = true;
        return mysql_options(mysql, MARIADB_OPT_UNIXSOCKET, value) ? tb_error_nomem(err) : TB_OK;
    }
    way->implied_mode = VERIFY_IDENTITY;
    way->has_authority |= is_setting(name, "ssl_ca") && *value;
    for (size_t i = 0; i < TB_COUNT(tls_files); i++)
        if (is_setting(name, tls_files[i].name))
            return mysql_options(mysql, tls_files[i].option, value) ? tb_error_nomem(err) : TB_OK;
    if (strcmp(name, "ssl") == 0 && strcmp(value, "true") == 0)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "a mysql:// URL takes only the settings ssl-mode, ssl=true, ssl_ca, "
                        "ssl_cert, ssl_key and unix_socket");
}

/* The library uses TLS if it is "enforced" and the server has it, and checks the certificate's
 * issuer if it has an authority. From its version 3.4 it checks the issuer only with the name. */
static tb_status choose_tls(MYSQL *mysql, transport *way, tb_error *err)
{
    if (!way->mode)
        way->mode = way->implied_mode ? way->implied_mode : way->uses_socket ? DISABLED : PREFERRED;
    if (way->implied_mode && way->mode < REQUIRED)
        return tb_error_set(err, TB_INVALID,
                            "the URL's other ssl settings need ssl-mode=REQUIRED "
                            "or stricter");
    if (way->mode == VERIFY_CA && !way->has_authority)
        return tb_error_set(err, TB_INVALID, "ssl-mode=VERIFY_CA needs ssl_ca");
    my_bool encrypts = way->mode != DISABLED;
    my_bool checks_name = way->mode == VERIFY_IDENTITY ||
                          (way->mode == VERIFY_CA && MARIADB_PACKAGE_VERSION_ID >= 30400);
    mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypts);
    mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &checks_name);
    return TB_OK;
}

static tb_status open_connection(tb_mysql_session *session, const tb_sql_url *url, tb_error *err)
{
    MYSQL *mysql = session->mysql;
    transport way = {0};
    for (size_t i = 0; i < url->setting_count; i++)
        TB_TRY(apply_setting(mysql, url->setting_names[i], url->setting_values[i], &way, err));
    TB_TRY(choose_tls(mysql, &way, err));

    /* The library would pass over `unix_socket` if it had a host too. */
    const char *server = way.uses_socket ? NULL : url->host;
    /* Otherwise "localhost" means a socket file, whatever the port. */
    if (server)
        mysql_options(mysql, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    unsigned port = url->port ? (unsigned)strtoul(url->port, NULL, 10) : 0;
    if (!mysql_real_connect(mysql, server, url->user, url->password, url->database, port, NULL, 0))
        return tb_error_set(err, TB_IO, "%s", mysql_error(mysql));
    if (way.mode >= REQUIRED && !mysql_get_ssl_cipher(mysql))
        return tb_error_set(err, TB_INVALID, "the server has no TLS, which ssl-mode requires");
    return TB_OK;
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL);
}

tb_status tb_mysql_connect(tb_host *host, const tb_sql_url *url, tb_sql_access access, void **out,
                           tb_error *err)
{
    (void)host;
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_library);
    tb_mysql_session *session = *out = calloc(1, sizeof *session);
    MYSQL *mysql = session ? session->mysql = mysql_init(NULL) : NULL;
    if (!mysql)
        return tb_error_nomem(err);

    session->read_timeout_seconds = access.read_timeout_seconds < LONGEST_TIMEOUT_SECONDS
                                        ? access.read_timeout_seconds
                                        : LONGEST_TIMEOUT_SECONDS;
    mysql_options(mysql, MYSQL_OPT_READ_TIMEOUT,
                  &(unsigned){(unsigned)session->read_timeout_seconds});
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){TB_SQL_CONNECT_TIMEOUT_SECONDS});
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    /* Otherwise a server may ask for any of the worker's files. */
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    TB_TRY(open_connection(session, url, err));

    for (const char *const *text = access.writes ? writer_setup : reader_setup; *text; text++)
        TB_TRY(tb_mysql_run(session, (tb_sql_statement){*text}, NULL, NULL, err));
    return TB_OK;
}
