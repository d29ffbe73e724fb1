#include "kafka/read/position.h"

#include <inttypes.h>
#include <jansson.h>

#include "common/parse.h"
#include "kafka/commit/group.h"

typedef struct position {
    const char *option;
    /* A time in milliseconds, or RD_KAFKA_OFFSET_BEGINNING, _END or _STORED. */
    int64_t query;
    json_t *given; /* Offsets by topic and partition, which overrule `query`; or NULL. */
} position;

static bool is_partition_number(const char *text, int64_t *number)
{
    return tb_parse_int64(tb_value_bytes(tb_text(text)), number) && *text >= '0' &&
           (*text != '0' || !text[1]);
}

/* As in Spark, -2 is the earliest offset and -1 the latest, which are librdkafka's numbers too. */
static bool lists_offsets(json_t *given)
{
    const char *topic, *partition;
    json_t *partitions, *offset;
    int64_t number;
    json_object_foreach (given, topic, partitions) {
        if (!json_is_object(partitions))
            return false;
        json_object_foreach (partitions, partition, offset) {
            if (!is_partition_number(partition, &number) || !json_is_integer(offset) ||
                json_integer_value(offset) < RD_KAFKA_OFFSET_BEGINNING)
                return false;
        }
    }
    return json_is_object(given);
}

/* `out->query` comes as the default. */
static tb_status parse(const char *text, position *out, tb_error *err)
{
    bool is_start = out->query == RD_KAFKA_OFFSET_BEGINNING;
    int64_t micros;
    if (strcmp(text, "earliest") == 0) {
        out->query = RD_KAFKA_OFFSET_BEGINNING;
    } else if (strcmp(text, "latest") == 0) {
        out->query = RD_KAFKA_OFFSET_END;
    } else if (is_start && strcmp(text, "committed") == 0) {
        out->query = RD_KAFKA_OFFSET_STORED;
    } else if (tb_parse_timestamp(tb_value_bytes(tb_text(text)), &micros)) {
        out->query = micros > 0 ? (micros + 999) / 1000 : 0;
    } else {
        out->given = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
        if (!lists_offsets(out->given))
            return tb_error_set(err, TB_INVALID,
                                "'%s' must be earliest, latest, %sa time such as 2031-02-03 "
                                "04:05:06Z, or offsets such as {\"topic\": {\"0\": 17}}; not '%s'",
                                out->option, is_start ? "committed, " : "", text);
    }
    return TB_OK;
}

/* The caller releases both `given`s, also on failure. */
static tb_status parse_both(const tb_kafka_read_options *options, position *start, position *end,
                            tb_error *err)
{
    *start = (position){"starting_offsets", RD_KAFKA_OFFSET_BEGINNING};
    *end = (position){"ending_offsets", RD_KAFKA_OFFSET_END};
    TB_TRY(parse(options->starting_offsets, start, err));
    if (options->ending_offsets)
        TB_TRY(parse(options->ending_offsets, end, err));
    if (start->query >= 0 && end->query >= 0 && end->query < start->query)
        return tb_error_set(err, TB_INVALID, "'ending_offsets' is before 'starting_offsets'");
    if (start->query == RD_KAFKA_OFFSET_STORED && !tb_kafka_config_get(&options->kafka, "group.id"))
        return tb_error_set(err, TB_INVALID,
                            "committed offsets need a 'group.id' in 'consumer_config'");
    return TB_OK;
}

tb_status tb_kafka_check_positions(const tb_kafka_read_options *options, tb_error *err)
{
    position start, end;
    tb_status status = parse_both(options, &start, &end, err);
    json_decref(start.given);
    json_decref(end.given);
    return status;
}

static tb_status check_all_are_read(const position *at, rd_kafka_topic_partition_list_t *read,
                                    tb_error *err)
{
    const char *topic, *partition;
    json_t *partitions, *offset;
    int64_t number;
    json_object_foreach (at->given, topic, partitions) {
        json_object_foreach (partitions, partition, offset) {
            if (!is_partition_number(partition, &number) || number > INT32_MAX ||
                !rd_kafka_topic_partition_list_find(read, topic, (int32_t)number))
                return tb_error_set(err, TB_INVALID,
                                    "'%s' names partition %s of topic '%s', which is not among "
                                    "those read",
                                    at->option, partition, topic);
        }
    }
    return TB_OK;
}

/* `found` is the answer to a query for a time or a committed offset. */
static int64_t offset_of(const position *at, const tb_kafka_cursor *cursor, int64_t latest,
                         int64_t found)
{
    char partition[24];
    snprintf(partition, sizeof partition, "%" PRId64, cursor->partition);
    json_t *given = json_object_get(json_object_get(at->given, cursor->topic), partition);
    int64_t offset = given ? json_integer_value(given) : found;
    if (offset >= 0)
        return offset;
    bool is_earliest = given ? offset == RD_KAFKA_OFFSET_BEGINNING
                             : at->query < 0 && at->query != RD_KAFKA_OFFSET_END;
    return is_earliest ? cursor->next : latest;
}

typedef struct bounds {
    position start, end;
    rd_kafka_topic_partition_list_t *latest, *starts, *ends;
} bounds;

static tb_status look_up(tb_kafka_client *client, const position *at, const bounds *all,
                         rd_kafka_topic_partition_list_t *list, tb_error *err)
{
    TB_TRY(check_all_are_read(at, all->latest, err));
    if (at->query < 0 && at->query != RD_KAFKA_OFFSET_STORED)
        return TB_OK;
    return tb_kafka_find_offsets(client, list, tb_kafka_ms(client->options->timeout_seconds), err);
}

static tb_status place(const tb_kafka_read_options *options, const bounds *all, size_t index,
                       tb_kafka_cursor *cursor, tb_error *err)
{
    int64_t latest = all->latest->elems[index].offset;
    int64_t start = offset_of(&all->start, cursor, latest, all->starts->elems[index].offset);
    int64_t end = offset_of(&all->end, cursor, latest, all->ends->elems[index].offset);
    bool start_is_past = all->start.given && start > latest;
    if (start_is_past || (all->end.given && end > latest))
        return tb_error_set(err, TB_INVALID,
                            "'%s' gives offset %" PRId64 ", but it ends at %" PRId64,
                            start_is_past ? all->start.option : all->end.option,
                            start_is_past ? start : end, latest);
    if (all->start.given && all->end.given && end < start)
        return tb_error_set(err, TB_INVALID,
                            "the ending offset %" PRId64 " is before the starting offset %" PRId64,
                            end, start);
    /* A stream finds this out when it fetches, but a bounded read would have nothing to fetch. */
    if (options->ending_offsets && all->start.query == RD_KAFKA_OFFSET_STORED && start > latest) {
        if (!options->allow_data_loss)
            return tb_error_set(err, TB_INVALID,
                                "the committed offset is %" PRId64 ", but it ends at %" PRId64
                                ": it was truncated, or created anew; set 'allow_data_loss' to "
                                "go on from its end",
                                start, latest);
        start = latest;
    }
    cursor->next = start;
    if (all->start.query == RD_KAFKA_OFFSET_STORED)
        TB_TRY(tb_kafka_group_resume(&all->starts->elems[index], cursor, err));
    if (cursor->done_offset > latest)
        cursor->done_offset = latest;
    if (options->ending_offsets)
        cursor->end = end > start ? end : start;
    return TB_OK;
}

static tb_status resolve(tb_kafka_client *client, const tb_kafka_read_options *options,
                         tb_kafka_cursors cursors, bounds *all, tb_error *err)
{
    /* First, so that a record that comes while a time is being looked up is not passed over. */
    TB_TRY(tb_kafka_find_offsets(client, all->latest, tb_kafka_ms(options->kafka.timeout_seconds),
                                 err));
    TB_TRY(look_up(client, &all->start, all, all->starts, err));
    TB_TRY(look_up(client, &all->end, all, all->ends, err));
    for (size_t i = 0; i < cursors.count; i++) {
        tb_kafka_cursor *cursor = &cursors.items[i];
        if (place(options, all, i, cursor, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "topic '%s', partition %" PRId64, cursor->topic,
                                 cursor->partition);
    }
    return TB_OK;
}

tb_status tb_kafka_resolve_positions(tb_kafka_client *client, const tb_kafka_read_options *options,
                                     tb_kafka_cursors cursors, tb_error *err)
{
    bounds all;
    tb_status status = parse_both(options, &all.start, &all.end, err);
    all.latest = tb_kafka_cursors_list(cursors, RD_KAFKA_OFFSET_END);
    all.starts = tb_kafka_cursors_list(cursors, all.start.query);
    all.ends = tb_kafka_cursors_list(cursors, all.end.query);
    if (status == TB_OK)
        status = resolve(client, options, cursors, &all, err);
    rd_kafka_topic_partition_list_destroy(all.latest);
    rd_kafka_topic_partition_list_destroy(all.starts);
    rd_kafka_topic_partition_list_destroy(all.ends);
    json_decref(all.start.given);
    json_decref(all.end.given);
    return status;
}
