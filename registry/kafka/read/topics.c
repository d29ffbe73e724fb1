#include "kafka/read/topics.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "util/clock.h"

static tb_status compile(const char *pattern, pcre2_code **out, tb_error *err)
{
    int code;
    PCRE2_SIZE at;
    *out = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                         PCRE2_ANCHORED | PCRE2_ENDANCHORED, &code, &at, NULL);
    if (*out)
        return TB_OK;
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(code, reason, sizeof reason);
    return tb_error_set(err, TB_INVALID, "'topic_pattern' is wrong at character %zu: %s", at,
                        (const char *)reason);
}

tb_status tb_kafka_check_topics(const tb_kafka_read_options *options, tb_error *err)
{
    if (!options->topics.count == !options->topic_pattern)
        return tb_error_set(err, TB_INVALID,
                            "set exactly one of the options 'topics' and 'topic_pattern'");
    for (size_t i = 0; i < options->topics.count; i++)
        TB_TRY(tb_kafka_check_topic(options->topics.items[i], err));
    pcre2_code *pattern = NULL;
    if (options->topic_pattern)
        TB_TRY(compile(options->topic_pattern, &pattern, err));
    pcre2_code_free(pattern);
    return TB_OK;
}

static tb_kafka_cursor *last_of_topic(const tb_kafka_cursors *cursors, const char *topic)
{
    for (size_t i = cursors->count; i-- > 0;)
        if (strcmp(cursors->items[i].topic, topic) == 0)
            return &cursors->items[i];
    return NULL;
}

/* A topic's partitions are numbered from 0, and only ever grow in number. */
static tb_status add_new(const rd_kafka_metadata_topic_t *topic, const tb_kafka_cursors *known,
                         tb_kafka_cursors *found, tb_error *err)
{
    if (last_of_topic(found, topic->topic))
        return TB_OK;
    const tb_kafka_cursor *last = last_of_topic(known, topic->topic);
    tb_kafka_cursor cursor = {.partition = last ? last->partition + 1 : 0,
                              .end = TB_RANGE_ENDLESS,
                              .watermark_ms = TB_TIME_MIN_MS,
                              .latest_ms = TB_TIME_MIN_MS};
    snprintf(cursor.topic, sizeof cursor.topic, "%s", topic->topic);
    for (; cursor.partition < topic->partition_cnt; cursor.partition++)
        TB_TRY(tb_kafka_cursors_add(found, &cursor, err));
    return TB_OK;
}

static bool is_internal(const char *topic)
{
    return strcmp(topic, "__consumer_offsets") == 0 || strcmp(topic, "__transaction_state") == 0 ||
           strcmp(topic, "__share_group_state") == 0;
}

static tb_status add_matching(const rd_kafka_metadata_t *metadata, const char *text,
                              const tb_kafka_cursors *known, tb_kafka_cursors *found, tb_error *err)
{
    pcre2_code *pattern;
    TB_TRY(compile(text, &pattern, err));
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    tb_status status = match ? TB_OK : tb_error_nomem(err);
    for (int i = 0; status == TB_OK && i < metadata->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *topic = &metadata->topics[i];
        int result = pcre2_match(pattern, (PCRE2_SPTR)topic->topic, PCRE2_ZERO_TERMINATED, 0, 0,
                                 match, NULL);
        if (result < PCRE2_ERROR_NOMATCH)
            status = tb_error_set(err, TB_INVALID, "'topic_pattern' is too costly to match");
        else if (result >= 0 && !is_internal(topic->topic))
            status = add_new(topic, known, found, err);
    }
    pcre2_match_data_free(match);
    pcre2_code_free(pattern);
    return status;
}

static int compare_cursors(const void *left, const void *right)
{
    const tb_kafka_cursor *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    return order ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

static tb_status list_new(tb_kafka_client *client, const tb_kafka_read_options *options,
                          const tb_kafka_cursors *known, int patience_ms, tb_kafka_cursors *found,
                          tb_error *err)
{
    for (size_t i = 0; i < (options->topic_pattern ? 1 : options->topics.count); i++) {
        const char *name = options->topic_pattern ? NULL : options->topics.items[i];
        const rd_kafka_metadata_t *metadata;
        TB_TRY(tb_kafka_describe(client, name, patience_ms, &metadata, err));
        tb_status status = name ? add_new(metadata->topics, known, found, err)
                                : add_matching(metadata, options->topic_pattern, known, found, err);
        rd_kafka_metadata_destroy(metadata);
        TB_TRY(status);
    }
    if (found->count == 0)
        return TB_OK;
    qsort(found->items, found->count, sizeof *found->items, compare_cursors);

    rd_kafka_topic_partition_list_t *list =
        tb_kafka_cursors_list(*found, RD_KAFKA_OFFSET_BEGINNING);
    tb_status status = tb_kafka_find_offsets(client, list, patience_ms, err);
    for (size_t i = 0; i < found->count; i++)
        found->items[i].next = list->elems[i].offset;
    rd_kafka_topic_partition_list_destroy(list);
    return status;
}

static tb_status remember(tb_kafka_task *task, const tb_kafka_cursor *cursor, tb_error *err)
{
    tb_kafka_cursor *last = last_of_topic(&task->known, cursor->topic);
    if (last)
        last->partition = cursor->partition;
    else
        TB_TRY(tb_kafka_cursors_add(&task->known, cursor, err));
    return tb_kafka_cursors_add(&task->cursors, cursor, err);
}

tb_status tb_kafka_find_partitions(tb_kafka_client *client, const tb_kafka_read_options *options,
                                   tb_kafka_task *task, int patience_ms, tb_error *err)
{
    int64_t start_ms = tb_clock_wall_ms();
    tb_kafka_cursors found = {0};
    tb_status status = list_new(client, options, &task->known, patience_ms, &found, err);
    for (size_t i = 0; status == TB_OK && i < found.count; i++)
        status = remember(task, &found.items[i], err);
    if (status == TB_OK)
        task->searched_ms = start_ms;
    free(found.items);
    return status;
}

tb_status tb_kafka_discover(tb_kafka_client *client, tb_context *ctx, tb_kafka_task *task,
                            tb_error *err)
{
    const tb_kafka_read_options *options = ctx->options;
    if (tb_clock_wall_ms() - task->searched_ms < tb_kafka_ms(options->discovery_seconds))
        return TB_OK;
    size_t first = task->cursors.count;
    tb_status status =
        tb_kafka_find_partitions(client, options, task, TB_KAFKA_STREAM_PATIENCE_MS, err);
    if (status == TB_IO) {
        tb_log(ctx->host, TB_LOG_WARNING, "cannot look for new partitions: %s", err->message);
        return TB_OK;
    }
    for (size_t i = first; i < task->cursors.count; i++)
        task->cursors.items[i].watermark_ms = ctx->timestamp_ms;
    return status;
}

int64_t tb_kafka_discovery_watermark(const tb_kafka_read_options *options,
                                     const tb_kafka_task *task)
{
    return task->searched_ms - tb_kafka_ms(options->max_delay_seconds);
}
