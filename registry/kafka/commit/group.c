#include "kafka/commit/group.h"

#include <inttypes.h>

#define METADATA_PREFIX "tiebeam "

enum {
    METADATA_VERSION = 1
};

static rd_kafka_resp_err_t await_commit(rd_kafka_queue_t *replies, int timeout_ms)
{
    rd_kafka_event_t *reply = rd_kafka_queue_poll(replies, timeout_ms);
    if (!reply)
        return RD_KAFKA_RESP_ERR__TIMED_OUT;
    rd_kafka_resp_err_t code = rd_kafka_event_error(reply);
    const rd_kafka_topic_partition_list_t *results = rd_kafka_event_topic_partition_list(reply);
    for (int i = 0; !code && results && i < results->cnt; i++)
        code = results->elems[i].err;
    rd_kafka_event_destroy(reply);
    return code;
}

static bool describe(const tb_kafka_cursor *cursor, rd_kafka_topic_partition_t *entry)
{
    entry->offset = cursor->next;
    if (cursor->done_offset <= cursor->next)
        return true;
    char text[64];
    entry->metadata_size =
        (size_t)snprintf(text, sizeof text, METADATA_PREFIX "%d %" PRId64 " %" PRId64,
                         METADATA_VERSION, cursor->done_offset, cursor->done_ms);
    entry->metadata = rd_kafka_mem_malloc(NULL, entry->metadata_size);
    return entry->metadata && memcpy(entry->metadata, text, entry->metadata_size);
}

tb_status tb_kafka_group_commit(tb_kafka_client *client, tb_kafka_cursors cursors, bool *may_pass,
                                tb_error *err)
{
    *may_pass = false;
    if (cursors.count == 0)
        return TB_OK;
    rd_kafka_topic_partition_list_t *offsets = tb_kafka_cursors_list(cursors, 0);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t i = 0; !code && i < cursors.count; i++)
        if (!describe(&cursors.items[i], &offsets->elems[i]))
            code = RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
    rd_kafka_queue_t *replies = rd_kafka_queue_new(client->handle);
    if (!code)
        code = rd_kafka_commit_queue(client->handle, offsets, replies, NULL, NULL);
    if (!code)
        code = await_commit(replies, tb_kafka_ms(client->options->timeout_seconds));
    rd_kafka_queue_destroy(replies);
    rd_kafka_topic_partition_list_destroy(offsets);
    rd_kafka_poll(client->handle, 0);
    *may_pass = !client->is_refused && tb_kafka_is_passing(code);
    bool is_in_use = code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID;
    return code ? tb_kafka_fail(client, code, err, "committing offsets%s",
                                is_in_use ? " to a group that other consumers are using" : "")
                : TB_OK;
}

tb_status tb_kafka_group_resume(const rd_kafka_topic_partition_t *committed,
                                tb_kafka_cursor *cursor, tb_error *err)
{
    char text[64] = "", *at = text + strlen(METADATA_PREFIX);
    if (committed->metadata && committed->metadata_size < sizeof text)
        memcpy(text, committed->metadata, committed->metadata_size);
    if (strncmp(text, METADATA_PREFIX, strlen(METADATA_PREFIX)) != 0)
        return TB_OK;
    if (strtol(at, &at, 10) > METADATA_VERSION)
        return tb_error_set(err, TB_UNSUPPORTED, "a newer release of Tiebeam committed its offset");
    cursor->done_offset = strtoll(at, &at, 10);
    cursor->done_ms = strtoll(at, &at, 10);
    return TB_OK;
}
