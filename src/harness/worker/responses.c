#include "worker/responses.h"

#include "base/table.h"
#include "data/proto.h"
#include "data/wire.h"
#include "proto/bundle.pb-c.h"

/* A sum has one number; a gauge its time and value; a distribution its count, sum, min and max. */
typedef struct reading {
    size_t count;
    int64_t numbers[4];
} reading;

static reading reading_of(const Beam__MonitoringInfo *info)
{
    reading out = {0};
    tb_bytes in = tb_proto_bytes(info->payload);
    for (uint64_t number; out.count < TB_COUNT(out.numbers) && tb_varint_take(&in, &number);)
        out.numbers[out.count++] = (int64_t)number;
    return out;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static reading combine(const char *type, reading a, reading b)
{
    const int64_t *x = a.numbers, *y = b.numbers;
    if (strcmp(type, "beam:metrics:latest_int64:v1") == 0)
        return y[0] > x[0] ? b : a;
    return (reading){a.count,
                     {wrapping_sum(x[0], y[0]), wrapping_sum(x[1], y[1]), x[2] < y[2] ? x[2] : y[2],
                      x[3] > y[3] ? x[3] : y[3]}};
}

static bool add_to(Beam__MonitoringInfo *total, const Beam__MonitoringInfo *info, tb_arena *arena)
{
    reading sum = combine(total->type, reading_of(total), reading_of(info));
    tb_buffer payload = {0};
    for (size_t i = 0; i < sum.count; i++)
        tb_varint_put(&payload, (uint64_t)sum.numbers[i]);
    const char *copy = payload.failed ? NULL : tb_arena_copy(arena, payload.data, payload.size);
    total->payload = tb_proto_data(tb_bytes_of(copy, payload.size));
    tb_buffer_deinit(&payload);
    return copy != NULL;
}

/* False when memory runs out. */
static bool merge_metrics(Beam__ProcessBundleResponse *message, tb_table *totals, tb_arena *arena)
{
    for (size_t i = 0; i < message->n_monitoring_infos; i++) {
        Beam__MonitoringInfo *info = message->monitoring_infos[i], name = *info;
        name.payload = (ProtobufCBinaryData){0};
        ProtobufCBinaryData key = tb_proto_pack(&name, arena);
        tb_table_entry *total = key.data ? tb_table_insert(totals, tb_proto_bytes(key)) : NULL;
        if (!total || (total->value && !add_to(total->value, info, arena)))
            return false;
        if (!total->value)
            total->value = message->monitoring_infos[totals->count - 1] = info;
    }
    message->n_monitoring_infos = totals->count;
    return true;
}

tb_status tb_responses_merge(tb_buffer *responses, tb_error *err)
{
    TB_TRY(tb_buffer_check(responses, err));
    tb_arena arena = {0};
    tb_table totals = {0};
    /* Messages that follow each other parse as one, with their lists joined. */
    Beam__ProcessBundleResponse *message = tb_proto_unpack(
        &beam__process_bundle_response__descriptor, tb_buffer_bytes(responses), &arena);
    bool is_merged = message && merge_metrics(message, &totals, &arena);
    responses->size = 0;
    if (is_merged)
        tb_proto_append(message, responses);
    tb_table_deinit(&totals);
    tb_arena_deinit(&arena);
    return is_merged ? tb_buffer_check(responses, err) : tb_error_nomem(err);
}
