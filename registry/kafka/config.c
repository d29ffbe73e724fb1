#include "kafka/config.h"

#include <unistd.h>

static const tb_setting shared_settings[] = {
    {"client.id", "tiebeam"},
    {"log.queue", "true"},
    {"socket.nagle.disable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
    {0},
};

static const tb_setting consumer_settings[] = {
    {"auto.offset.reset", "error"},
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"check.crcs", "true"},
    /* Requests for offsets, and fetches of newly started partitions, queue behind a fetch. */
    {"fetch.wait.max.ms", "100"},
    {"fetch.error.backoff.ms", "50"},
    /* For each partition. */
    {"queued.max.messages.kbytes", "8192"},
    {"queued.min.messages", "20000"},
    {0},
};

static const tb_setting producer_settings[] = {
    {"enable.idempotence", "true"},
    {"partitioner", "murmur2_random"},
    /* As large a record as a consumer takes, so that the topic's limit decides, and a queue that
     * holds one. Batches are still cut at `batch.size`. */
    {"message.max.bytes", "100000000"},
    {"queue.buffering.max.kbytes", "98304"},
    {0},
};

static const struct {
    const char *name;
    const char *reason;
} reserved[] = {
    {"bootstrap.servers", "use 'bootstrap_servers'"},
    {"metadata.broker.list", "use 'bootstrap_servers'"},
    {"auto.offset.reset", "use 'starting_offsets' and 'allow_data_loss'"},
    {"enable.auto.commit", "use 'commit_offsets'"},
    {"auto.commit.enable", "use 'commit_offsets'"},
    {"enable.partition.eof", "a read depends on it"},
    {"log.queue", "logs go to the runner"},
    {"transactional.id", "writes are not transactional"},
    {"test.mock.num.brokers", "it would replace the brokers"},
    {"internal.termination.signal", "it would signal the worker"},
    {"plugin.library.paths", "it would load code"},
    {"ssl.engine.location", "it would load code"},
    {"ssl.providers", "it would load code"},
    {"sasl.kerberos.kinit.cmd", "it would run a command"},
    {"sasl.kerberos.min.time.before.relogin", "it would run a command"},
};

static tb_status check_allowed(const char *name, const char *value, tb_error *err)
{
    /* librdkafka takes a topic's properties with this prefix too. */
    const char *bare = strncmp(name, "topic.", 6) == 0 ? name + 6 : name;
    for (size_t i = 0; i < TB_COUNT(reserved); i++)
        if (strcmp(bare, reserved[i].name) == 0)
            return tb_error_set(err, TB_INVALID, "'%s' cannot be set: %s", name,
                                reserved[i].reason);
    bool is_acks = strcmp(bare, "acks") == 0 || strcmp(bare, "request.required.acks") == 0;
    char *rest;
    if (is_acks && strtol(value, &rest, 0) == 0 && rest != value)
        return tb_error_set(err, TB_INVALID, "'%s' cannot be 0: no delivery would be confirmed",
                            name);
    return TB_OK;
}

static tb_status set(rd_kafka_conf_t *conf, const char *name, const char *value, tb_error *err)
{
    char reason[512];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);
    if (result == RD_KAFKA_CONF_OK)
        return TB_OK;
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return tb_error_set(err, TB_INVALID, "librdkafka has no property '%s'", name);
    /* The reason may quote the value. Only those about Java's properties are known not to. */
    return tb_error_set(err, TB_INVALID, "librdkafka refuses the value of '%s'%s%s", name,
                        strncmp(reason, "Java ", 5) == 0 ? ": " : "",
                        strncmp(reason, "Java ", 5) == 0 ? reason : "");
}

static bool ends_with(const char *name, const char *ending)
{
    size_t size = strlen(name), ending_size = strlen(ending);
    return size >= ending_size && strcmp(name + size - ending_size, ending) == 0;
}

/* By the ending, which also covers the properties of later releases. */
static bool names_file(const char *name, const char *value)
{
    static const char *const endings[] = {".location", ".file", ".path", ".keytab"};
    if (ends_with(name, ".ca.location") && strcmp(value, "probe") == 0)
        return false;
    for (size_t i = 0; i < TB_COUNT(endings); i++)
        if (ends_with(name, endings[i]))
            return true;
    return false;
}

static tb_status set_for_user(tb_host *host, rd_kafka_conf_t *conf, const char *name,
                              const char *value, tb_error *err)
{
    TB_TRY(check_allowed(name, value, err));
    /* libcurl would fetch a file: URL too. */
    bool is_web = strncmp(value, "https://", 8) == 0 || strncmp(value, "http://", 7) == 0;
    if (ends_with(name, ".url") && !is_web && tb_is_confined(host))
        return tb_error_set(err, TB_INVALID,
                            "under --allow-path, '%s' must start with https:// or http://", name);
    if (ends_with(name, ".metadata.authentication.type") && strcmp(value, "none") != 0 &&
        tb_is_confined(host))
        return tb_error_set(err, TB_INVALID,
                            "under --allow-path, '%s' cannot be set: it would give the brokers "
                            "this machine's cloud identity",
                            name);
    if (!names_file(name, value))
        return set(conf, name, value, err);
    tb_real_path real;
    if (tb_check_path(host, value, &real, err) != TB_OK)
        return tb_error_wrap(err, TB_INVALID, "'%s'", name);
    return set(conf, name, real.text, err);
}

static tb_status set_all(rd_kafka_conf_t *conf, const tb_setting *settings, tb_error *err)
{
    for (; settings->name; settings++)
        TB_TRY(set(conf, settings->name, settings->value, err));
    return TB_OK;
}

static tb_status set_servers(rd_kafka_conf_t *conf, tb_strings servers, tb_error *err)
{
    tb_buffer list = {0};
    for (size_t i = 0; i < servers.count; i++)
        tb_buffer_printf(&list, "%s%s", i ? "," : "", servers.items[i]);
    const char *text = tb_buffer_text(&list);
    tb_status status = tb_buffer_check(&list, err);
    if (status == TB_OK && (!*text || strchr(text, '@')))
        status = tb_error_set(err, TB_INVALID, "'bootstrap_servers' must list HOST:PORT");
    if (status == TB_OK)
        status = set(conf, "bootstrap.servers", text, err);
    tb_buffer_deinit(&list);
    return status;
}

/* For a property that some builds of librdkafka lack, and have no need of. */
static void set_if_known(rd_kafka_conf_t *conf, const char *name, const char *value)
{
    rd_kafka_conf_set(conf, name, value, NULL, 0);
}

/* Confluent's build ignores OpenSSL's variables, and for a token endpoint it knows only Red Hat's
 * path. */
static void trust_system(rd_kafka_conf_t *conf, const tb_kafka_options *options)
{
    const char *const places[] = {getenv("SSL_CERT_FILE"), getenv("SSL_CERT_DIR"),
                                  "/etc/ssl/certs/ca-certificates.crt",
                                  "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"};
    for (size_t i = 0; i < TB_COUNT(places); i++) {
        if (!places[i] || access(places[i], R_OK) != 0)
            continue;
        if (!tb_kafka_config_get(options, "ssl.ca.pem"))
            set_if_known(conf, "ssl.ca.location", places[i]);
        if (!tb_kafka_config_get(options, "https.ca.pem"))
            set_if_known(conf, "https.ca.location", places[i]);
        return;
    }
}

static tb_status set_defaults(rd_kafka_conf_t *conf, const tb_kafka_options *options,
                              tb_kafka_role role, tb_error *err)
{
    /* Otherwise the principal and keytab are pasted into a shell command. */
    set_if_known(conf, "sasl.kerberos.min.time.before.relogin", "0");
    trust_system(conf, options);
    TB_TRY(set_all(conf, shared_settings, err));
    if (role != TB_KAFKA_WRITER) {
        /* Otherwise a partition whose queue was full rests for a second, however soon it empties.
         */
        set_if_known(conf, "fetch.queue.backoff.ms", "5");
        return set_all(conf, consumer_settings, err);
    }
    char outage_ms[16];
    snprintf(outage_ms, sizeof outage_ms, "%d", tb_kafka_ms(options->max_outage_seconds));
    TB_TRY(set(conf, "message.timeout.ms", outage_ms, err));
    return set_all(conf, producer_settings, err);
}

/* librdkafka would ignore the property, and connect with neither encryption nor a login. */
static tb_status check_protocol(const tb_kafka_options *options, const char *name, tb_error *err)
{
    bool needs_one = strncmp(name, "ssl.", 4) == 0 || strncmp(name, "sasl.", 5) == 0;
    if (!needs_one || tb_kafka_config_get(options, "security.protocol"))
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "'%s' has no effect without a 'security.protocol', such as SASL_SSL", name);
}

static tb_status fill(tb_host *host, rd_kafka_conf_t *conf, const tb_kafka_options *options,
                      tb_kafka_role role, tb_error *err)
{
    TB_TRY(set_servers(conf, options->bootstrap_servers, err));
    TB_TRY(set_defaults(conf, options, role, err));
    for (size_t i = 0; i < options->config.count; i++) {
        const char *name = options->config.keys[i], *value = options->config.values[i];
        if (role == TB_KAFKA_READER && strcmp(name, "group.id") == 0)
            continue;
        if (set_for_user(host, conf, name, value, err) != TB_OK ||
            check_protocol(options, name, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "%s_config",
                                 role == TB_KAFKA_WRITER ? "producer" : "consumer");
    }
    return TB_OK;
}

tb_status tb_kafka_config_new(tb_host *host, const tb_kafka_options *options, tb_kafka_role role,
                              rd_kafka_conf_t **out, tb_error *err)
{
    *out = rd_kafka_conf_new();
    tb_status status = fill(host, *out, options, role, err);
    if (status != TB_OK) {
        rd_kafka_conf_destroy(*out);
        *out = NULL;
    }
    return status;
}

tb_status tb_kafka_config_check(tb_host *host, const tb_kafka_options *options, tb_kafka_role role,
                                tb_error *err)
{
    rd_kafka_conf_t *conf;
    TB_TRY(tb_kafka_config_new(host, options, role, &conf, err));
    rd_kafka_conf_destroy(conf);
    return TB_OK;
}

const char *tb_kafka_config_get(const tb_kafka_options *options, const char *name)
{
    for (size_t i = 0; i < options->config.count; i++)
        if (strcmp(options->config.keys[i], name) == 0)
            return options->config.values[i];
    return NULL;
}

static bool is_secret(const char *name, const char *value)
{
    static const char *const marks[] = {"password", "passphrase", "secret", "key.pem",
                                        "oauthbearer.config"};
    if (ends_with(name, ".url"))
        return strpbrk(value, "@?") != NULL;
    for (size_t i = 0; i < TB_COUNT(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

void tb_kafka_hide_secrets(const tb_kafka_options *options, char *text)
{
    for (size_t i = 0; i < options->config.count; i++) {
        const char *secret = options->config.values[i];
        size_t size = strlen(secret);
        if (size == 0 || !is_secret(options->config.keys[i], secret))
            continue;
        /* One star, so that the length stays secret too. */
        for (char *at = text; (at = strstr(at, secret)); *at++ = '*')
            memmove(at + 1, at + size, strlen(at + size) + 1);
    }
}
