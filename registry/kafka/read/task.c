#include "kafka/read/task.h"

#include "files/avro/binary.h"

/* The format is the version, then the members in the order below, as Avro's longs and strings.
 * Version 1 has two more numbers for the task, which mean nothing now, and fewer for a cursor. */
enum {
    TASK_VERSION = 2,
    VERSION_1_CURSOR_NUMBERS = 5,
    CURSOR_NUMBER_COUNT = 8
};

#define TASK_NUMBERS(task)                                                               \
    {                                                                                    \
        &(task)->searched_ms, &(task)->reader, &(task)->reader_count, &(task)->paused_ms \
    }
#define CURSOR_NUMBERS(cursor)                                                          \
    {                                                                                   \
        &(cursor)->partition, &(cursor)->next, &(cursor)->end, &(cursor)->watermark_ms, \
            &(cursor)->idle_since_ms, &(cursor)->latest_ms, &(cursor)->done_offset,     \
            &(cursor)->done_ms                                                          \
    }

tb_status tb_kafka_cursors_add(tb_kafka_cursors *cursors, const tb_kafka_cursor *cursor,
                               tb_error *err)
{
    if (cursors->count == cursors->capacity) {
        size_t capacity = 2 * cursors->capacity + 4;
        tb_kafka_cursor *items = realloc(cursors->items, capacity * sizeof *items);
        if (!items)
            return tb_error_nomem(err);
        cursors->items = items;
        cursors->capacity = capacity;
    }
    cursors->items[cursors->count++] = *cursor;
    return TB_OK;
}

bool tb_kafka_same_partition(const tb_kafka_cursor *a, const tb_kafka_cursor *b)
{
    return a->partition == b->partition && strcmp(a->topic, b->topic) == 0;
}

tb_kafka_cursor *tb_kafka_cursors_find(tb_kafka_cursors cursors, const tb_kafka_cursor *like)
{
    for (size_t i = 0; i < cursors.count; i++)
        if (tb_kafka_same_partition(&cursors.items[i], like))
            return &cursors.items[i];
    return NULL;
}

rd_kafka_topic_partition_list_t *tb_kafka_cursors_list(tb_kafka_cursors cursors, int64_t offset)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)cursors.count);
    for (size_t i = 0; i < cursors.count; i++) {
        const tb_kafka_cursor *cursor = &cursors.items[i];
        rd_kafka_topic_partition_list_add(list, cursor->topic, (int32_t)cursor->partition)->offset =
            offset;
    }
    return list;
}

static void put_numbers(int64_t *const *numbers, size_t count, tb_buffer *out)
{
    for (size_t i = 0; i < count; i++)
        tb_avro_put_long(*numbers[i], out);
}

void tb_kafka_cursors_encode(tb_kafka_cursors cursors, tb_buffer *out)
{
    tb_avro_put_long((int64_t)cursors.count, out);
    for (size_t i = 0; i < cursors.count; i++) {
        int64_t *const numbers[] = CURSOR_NUMBERS(&cursors.items[i]);
        tb_avro_put_bytes(tb_value_bytes(tb_text(cursors.items[i].topic)), out);
        put_numbers(numbers, TB_COUNT(numbers), out);
    }
}

tb_status tb_kafka_task_encode(tb_kafka_task *task, tb_value *out, tb_error *err)
{
    int64_t *const numbers[] = TASK_NUMBERS(task);
    task->encoded.size = 0;
    tb_avro_put_long(TASK_VERSION, &task->encoded);
    put_numbers(numbers, TB_COUNT(numbers), &task->encoded);
    tb_kafka_cursors_encode(task->cursors, &task->encoded);
    tb_kafka_cursors_encode(task->known, &task->encoded);
    *out = tb_blob(task->encoded.data, task->encoded.size);
    return tb_buffer_check(&task->encoded, err);
}

static tb_status malformed(tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "the saved state of a Kafka read is malformed");
}

static tb_status get_numbers(tb_bytes *in, int64_t *const *numbers, size_t count, tb_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!tb_avro_take_long(in, numbers[i]))
            return malformed(err);
    return TB_OK;
}

static tb_status get_cursors(tb_bytes *in, size_t number_count, tb_kafka_cursors *cursors,
                             tb_error *err)
{
    int64_t count;
    if (!tb_avro_take_long(in, &count))
        return malformed(err);
    for (cursors->count = 0; count > 0; count--) {
        tb_kafka_cursor cursor = {.latest_ms = TB_TIME_MIN_MS};
        int64_t *const numbers[] = CURSOR_NUMBERS(&cursor);
        tb_bytes topic;
        if (!tb_avro_take_bytes(in, &topic) || topic.size >= sizeof cursor.topic)
            return malformed(err);
        memcpy(cursor.topic, topic.data, topic.size);
        TB_TRY(get_numbers(in, numbers, number_count, err));
        TB_TRY(tb_kafka_cursors_add(cursors, &cursor, err));
    }
    return TB_OK;
}

tb_status tb_kafka_cursors_decode(tb_bytes *in, tb_kafka_cursors *cursors, tb_error *err)
{
    return get_cursors(in, CURSOR_NUMBER_COUNT, cursors, err);
}

tb_status tb_kafka_task_decode(tb_value bytes, tb_kafka_task *task, tb_error *err)
{
    tb_bytes in = tb_value_bytes(bytes);
    int64_t *const numbers[] = TASK_NUMBERS(task);
    int64_t version;
    if (!tb_avro_take_long(&in, &version))
        return malformed(err);
    if (version > TASK_VERSION)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a newer release of Tiebeam saved the state of this Kafka read");
    TB_TRY(get_numbers(&in, numbers, TB_COUNT(numbers), err));
    int64_t unused;
    if (version == 1)
        TB_TRY(get_numbers(&in, (int64_t *const[]){&unused, &unused}, 2, err));
    size_t number_count = version == 1 ? VERSION_1_CURSOR_NUMBERS : CURSOR_NUMBER_COUNT;
    TB_TRY(get_cursors(&in, number_count, &task->cursors, err));
    return get_cursors(&in, number_count, &task->known, err);
}

void tb_kafka_task_deinit(tb_kafka_task *task)
{
    free(task->cursors.items);
    free(task->known.items);
    tb_buffer_deinit(&task->encoded);
    *task = (tb_kafka_task){0};
}

tb_status tb_kafka_task_resume(tb_context *ctx, tb_value element, tb_kafka_task *task,
                               tb_error *err)
{
    tb_bytes saved = tb_bookmark(ctx);
    return tb_kafka_task_decode(saved.size ? tb_blob(saved.data, saved.size) : element, task, err);
}

tb_status tb_kafka_task_pause(tb_context *ctx, tb_kafka_task *task, int64_t delay_ms, tb_error *err)
{
    tb_value saved;
    TB_TRY(tb_kafka_task_encode(task, &saved, err));
    return tb_resume_with(ctx, tb_value_bytes(saved), delay_ms, err);
}
