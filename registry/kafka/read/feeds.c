#include "kafka/read/feeds.h"

#include "util/clock.h"

static tb_status add_feed(tb_kafka_feeds *feeds, const tb_kafka_cursor *cursor, tb_error *err)
{
    tb_kafka_feed *feed = calloc(1, sizeof *feed);
    if (!feed)
        return tb_error_nomem(err);
    feed->topic = rd_kafka_topic_new(feeds->client.handle, cursor->topic, NULL);
    if (!feed->topic) {
        free(feed);
        return tb_kafka_fail(&feeds->client, rd_kafka_last_error(), err, "topic '%s'",
                             cursor->topic);
    }
    feed->partition = (int32_t)cursor->partition;
    feed->later = feeds->first;
    feeds->first = feed;
    return TB_OK;
}

tb_status tb_kafka_feed_open(tb_kafka_feeds *feeds, const tb_kafka_cursor *cursor,
                             tb_kafka_feed **out, tb_error *err)
{
    tb_kafka_feed *feed = feeds->first;
    while (feed && (feed->partition != cursor->partition ||
                    strcmp(rd_kafka_topic_name(feed->topic), cursor->topic) != 0))
        feed = feed->later;
    bool must_start = !feed || feed->next != cursor->next;
    if (!feed) {
        TB_TRY(add_feed(feeds, cursor, err));
        feed = feeds->first;
    } else if (must_start) {
        rd_kafka_consume_stop(feed->topic, feed->partition);
    }
    if (must_start && rd_kafka_consume_start(feed->topic, feed->partition, cursor->next) != 0)
        return tb_kafka_fail(&feeds->client, rd_kafka_last_error(), err, "reading topic '%s'",
                             cursor->topic);
    feed->next = cursor->next;
    feed->used_ms = tb_clock_steady_ms();
    *out = feed;
    return TB_OK;
}

int64_t tb_kafka_feed_end(const tb_kafka_feeds *feeds, const tb_kafka_feed *feed)
{
    int64_t low, high = -1;
    rd_kafka_get_watermark_offsets(feeds->client.handle, rd_kafka_topic_name(feed->topic),
                                   feed->partition, &low, &high);
    return high > feed->end ? high : feed->end;
}

static void list_feed(rd_kafka_topic_partition_list_t *list, const tb_kafka_feed *feed)
{
    rd_kafka_topic_partition_list_add(list, rd_kafka_topic_name(feed->topic), feed->partition)
        ->offset = RD_KAFKA_OFFSET_END;
}

size_t tb_kafka_feed_take(tb_kafka_feeds *feeds, tb_kafka_feed *feed, int wait_ms,
                          rd_kafka_message_t **records, size_t capacity)
{
    ssize_t count = rd_kafka_consume_batch(feed->topic, feed->partition, 0, records, capacity);
    if (count <= 0) {
        rd_kafka_poll(feeds->client.handle, 0);
        /* It would wait for the whole of a larger batch. */
        count = rd_kafka_consume_batch(feed->topic, feed->partition, wait_ms, records, 1);
    }
    return count > 0 ? (size_t)count : 0;
}

tb_status tb_kafka_feeds_check(tb_kafka_feeds *feeds, int patience_ms, tb_error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(8);
    for (const tb_kafka_feed *feed = feeds->first; feed; feed = feed->later)
        list_feed(list, feed);
    int64_t asked_ms = tb_clock_wall_ms();
    tb_status status = tb_kafka_find_offsets(&feeds->client, list, patience_ms, err);
    size_t i = 0;
    for (tb_kafka_feed *feed = feeds->first; status == TB_OK && feed; feed = feed->later) {
        feed->end = list->elems[i++].offset;
        feed->checked_ms = asked_ms;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return status;
}

void tb_kafka_feeds_close_before(tb_kafka_feeds *feeds, int64_t steady_ms)
{
    for (tb_kafka_feed **link = &feeds->first; *link;) {
        tb_kafka_feed *feed = *link;
        if (feed->used_ms >= steady_ms) {
            link = &feed->later;
            continue;
        }
        *link = feed->later;
        rd_kafka_consume_stop(feed->topic, feed->partition);
        rd_kafka_topic_destroy(feed->topic);
        free(feed);
    }
}

void tb_kafka_feeds_deinit(tb_kafka_feeds *feeds)
{
    tb_kafka_feeds_close_before(feeds, INT64_MAX);
    tb_kafka_close(&feeds->client);
}
