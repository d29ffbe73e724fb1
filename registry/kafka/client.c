#include "kafka/client.h"

#include <syslog.h>

#include "util/clock.h"

enum {
    FIRST_TRY_MS = 500,
    RETRY_PAUSE_MS = 100,
    /* A topic that was just created takes a moment to reach every broker. */
    NEW_TOPIC_MS = 2000,
};

/* The three callbacks run inside rd_kafka_poll, so on the client's thread. */
static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    tb_kafka_client *client = opaque;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || client->is_refused)
        return;
    client->is_refused =
        code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
    snprintf(client->trouble, sizeof client->trouble, "%s", reason);
}

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    const tb_kafka_client *client = rd_kafka_opaque(handle);
    char line[2048];
    snprintf(line, sizeof line, "%s", text);
    tb_kafka_hide_secrets(client->options, line);
    tb_log(client->host, level <= LOG_WARNING ? TB_LOG_INFO : TB_LOG_DEBUG, "librdkafka %s: %s",
           facility, line);
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle;
    tb_kafka_client *client = opaque;
    if (!client->undelivered)
        client->undelivered = message->err;
}

tb_status tb_kafka_open(tb_kafka_client *client, tb_host *host, const tb_kafka_options *options,
                        tb_kafka_role role, tb_error *err)
{
    *client = (tb_kafka_client){.host = host, .options = options};
    rd_kafka_conf_t *conf;
    TB_TRY(tb_kafka_config_new(host, options, role, &conf, err));
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, on_log);
    if (role == TB_KAFKA_WRITER)
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    client->handle = rd_kafka_new(role == TB_KAFKA_WRITER ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER,
                                  conf, client->trouble, sizeof client->trouble);
    if (!client->handle) {
        rd_kafka_conf_destroy(conf);
        if (strstr(client->trouble, "No provider for SASL mechanism GSSAPI"))
            snprintf(client->trouble, sizeof client->trouble,
                     "'sasl.mechanism' is GSSAPI unless it is set, and this librdkafka has no "
                     "Kerberos: to use the system's, start Tiebeam with "
                     "LD_PRELOAD=librdkafka.so.1");
        return tb_kafka_fail(client, RD_KAFKA_RESP_ERR__INVALID_ARG, err, "starting a client");
    }
    rd_kafka_set_log_queue(client->handle, NULL);
    return TB_OK;
}

void tb_kafka_close(tb_kafka_client *client)
{
    if (client->handle)
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    client->handle = NULL;
}

tb_status tb_kafka_fail(tb_kafka_client *client, rd_kafka_resp_err_t code, tb_error *err,
                        const char *what, ...)
{
    char action[512];
    va_list args;
    va_start(args, what);
    vsnprintf(action, sizeof action, what, args);
    va_end(args);

    tb_strings servers = client->options->bootstrap_servers;
    bool has_trouble = *client->trouble;
    tb_error_format(err, "%s%s%s%s", rd_kafka_err2str(code), has_trouble ? " (" : "",
                    client->trouble, has_trouble ? ")" : "");
    tb_kafka_hide_secrets(client->options, err->message);
    return tb_error_wrap(err, TB_IO, "Kafka at %s%s: %s", servers.items[0],
                         servers.count > 1 ? " and others" : "", action);
}

bool tb_kafka_is_passing(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
        return true;
    default:
        return false;
    }
}

/* Tries start short, so that a refused login is seen soon, and grow, so that a slow link works. */
typedef struct tries {
    int64_t start_ms;
    int patience_ms;
    int timeout_ms;
} tries;

static tries first_try(tb_kafka_client *client, int patience_ms)
{
    client->is_refused = false;
    return (tries){tb_clock_steady_ms(), patience_ms, FIRST_TRY_MS};
}

static bool tries_again(tb_kafka_client *client, tries *state, rd_kafka_resp_err_t code)
{
    rd_kafka_poll(client->handle, code ? RETRY_PAUSE_MS : 0);
    if (!code)
        *client->trouble = '\0';
    int64_t left_ms = state->start_ms + state->patience_ms - tb_clock_steady_ms();
    int64_t doubled_ms = 2 * (int64_t)state->timeout_ms;
    state->timeout_ms = (int)(doubled_ms < left_ms ? doubled_ms : left_ms);
    return tb_kafka_is_passing(code) && !client->is_refused && left_ms > 0;
}

static rd_kafka_resp_err_t describe_once(tb_kafka_client *client, rd_kafka_topic_t *topic,
                                         int timeout_ms, const rd_kafka_metadata_t **out)
{
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, !topic, topic, out, timeout_ms);
    if (code || !topic)
        return code;
    code = (*out)->topic_cnt ? (*out)->topics[0].err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (code)
        rd_kafka_metadata_destroy(*out);
    return code;
}

tb_status tb_kafka_describe(tb_kafka_client *client, const char *name, int patience_ms,
                            const rd_kafka_metadata_t **out, tb_error *err)
{
    rd_kafka_topic_t *topic = name ? rd_kafka_topic_new(client->handle, name, NULL) : NULL;
    if (name && !topic)
        return tb_kafka_fail(client, rd_kafka_last_error(), err, "topic '%s'", name);
    /* A producer's request may itself create the topic, which takes longer. */
    bool may_create = rd_kafka_type(client->handle) == RD_KAFKA_PRODUCER;
    tries state = first_try(client, patience_ms);
    rd_kafka_resp_err_t code, cause = RD_KAFKA_RESP_ERR_NO_ERROR;
    do {
        code = describe_once(client, topic, state.timeout_ms, out);
        /* The last try is often too short to tell anything: a broker's answer says more. */
        cause = code > 0 || cause <= 0 ? code : cause;
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !may_create)
            state.patience_ms = NEW_TOPIC_MS;
    } while (tries_again(client, &state, code));
    if (topic)
        rd_kafka_topic_destroy(topic);
    if (!code)
        return TB_OK;
    return name ? tb_kafka_fail(client, cause, err, "looking up topic '%s'", name)
                : tb_kafka_fail(client, cause, err, "listing the topics");
}

static rd_kafka_resp_err_t find_once(tb_kafka_client *client, rd_kafka_topic_partition_list_t *list,
                                     int timeout_ms)
{
    rd_kafka_topic_partition_list_t *found = rd_kafka_topic_partition_list_copy(list);
    rd_kafka_resp_err_t code = list->elems[0].offset == RD_KAFKA_OFFSET_STORED
                                   ? rd_kafka_committed(client->handle, found, timeout_ms)
                                   : rd_kafka_offsets_for_times(client->handle, found, timeout_ms);
    for (int i = 0; !code && i < list->cnt; i++)
        code = found->elems[i].err;
    for (int i = 0; !code && i < list->cnt; i++) {
        rd_kafka_topic_partition_t asked = list->elems[i];
        list->elems[i] = found->elems[i];
        found->elems[i] = asked;
    }
    rd_kafka_topic_partition_list_destroy(found);
    return code;
}

tb_status tb_kafka_find_offsets(tb_kafka_client *client, rd_kafka_topic_partition_list_t *list,
                                int patience_ms, tb_error *err)
{
    if (list->cnt == 0)
        return TB_OK;
    tries state = first_try(client, patience_ms);
    rd_kafka_resp_err_t code;
    do
        code = find_once(client, list, state.timeout_ms);
    while (tries_again(client, &state, code));
    return code ? tb_kafka_fail(client, code, err, "finding offsets in topic '%s'",
                                list->elems[0].topic)
                : TB_OK;
}
