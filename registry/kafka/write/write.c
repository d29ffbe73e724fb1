#include "kafka/write/write.h"

#include "kafka/client.h"
#include "kafka/write/encoder.h"

#define AT(member) offsetof(tb_kafka_write_options, member)

static const tb_option option_table[] = {
    TB_KAFKA_SERVERS_OPTION,
    {"topic", TB_OPT_STRING, TB_OPT_REQUIRED, AT(topic), "The topic to write to."},
    TB_KAFKA_FORMAT_OPTIONS(
        "The Avro schema to follow, as JSON. Without framing, write_avro's by default.",
        "The id to put in the framing."),
    {"key_field", TB_OPT_STRING, 0, AT(key_field),
     "The field that is a record's key. For raw and string, `key` by default."},
    {"value_fields", TB_OPT_STRINGS, 0, AT(value_fields),
     "The fields that make its value. By default, all for json and avro, and otherwise `value` or "
     "the only one."},
    {"headers_field", TB_OPT_STRING, 0, AT(headers_field),
     "The field that holds its headers. For raw and string, `headers` by default."},
    {"timestamp_field", TB_OPT_STRING, 0, AT(timestamp_field),
     "The field that is its timestamp. By default, it has the time of writing."},
    TB_KAFKA_CLIENT_OPTIONS("producer_config"),
    {0},
};

enum {
    WAIT_MS = 100
};

static const tb_field count_fields[] = {{"topic", {TB_STRING}}, {"rows", {TB_BIGINT}}};
static const tb_type count_type = {TB_ROW, .field_count = 2, .fields = count_fields};

typedef struct writer {
    tb_kafka_client client;
    tb_kafka_encoder encoder;
    rd_kafka_topic_t *topic;
    int64_t sent;
    int64_t timestamp_ms;
} writer;

static void teardown(void *opaque)
{
    writer *self = opaque;
    if (self->topic)
        rd_kafka_topic_destroy(self->topic);
    tb_kafka_close(&self->client);
    tb_kafka_encoder_deinit(&self->encoder);
}

static tb_status find_topic(tb_kafka_client *client, const tb_kafka_write_options *options,
                            tb_error *err)
{
    const rd_kafka_metadata_t *metadata;
    TB_TRY(tb_kafka_describe(client, options->topic, tb_kafka_ms(options->kafka.timeout_seconds),
                             &metadata, err));
    rd_kafka_metadata_destroy(metadata);
    return TB_OK;
}

static tb_status emit_count(tb_context *ctx, int64_t rows, int64_t timestamp_ms, tb_error *err)
{
    const tb_kafka_write_options *options = ctx->options;
    const tb_value fields[] = {tb_text(options->topic), tb_integer(rows)};
    const tb_value row = tb_nested(fields, 2);
    tb_batch batch = {&row, NULL, 1, timestamp_ms, tb_global_window(), tb_no_pane()};
    return tb_emit_batch(ctx, 0, &batch, err);
}

/* Fails a job that has no brokers before any row comes, and gives an empty input its summary. */
static tb_status check(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self, (void)impulse;
    tb_kafka_client client;
    tb_status status = tb_kafka_open(&client, ctx->host, ctx->options, TB_KAFKA_WRITER, err);
    if (status == TB_OK)
        status = find_topic(&client, ctx->options, err);
    tb_kafka_close(&client);
    TB_TRY(status);
    return emit_count(ctx, 0, ctx->timestamp_ms, err);
}

static tb_status setup(void *opaque, tb_context *ctx, tb_error *err)
{
    writer *self = opaque;
    return tb_kafka_encoder_init(&self->encoder, ctx->host, ctx->options, ctx->input_type, err);
}

static tb_status fail(writer *self, rd_kafka_resp_err_t code, tb_error *err)
{
    if (code == RD_KAFKA_RESP_ERR__FATAL)
        code = rd_kafka_fatal_error(self->client.handle, self->client.trouble,
                                    sizeof self->client.trouble);
    return tb_kafka_fail(&self->client, code, err, "writing to topic '%s'",
                         self->encoder.options->topic);
}

/* A batch runner may run this step before `check`, so a bounded write, which has params, looks for
 * the topic itself. A stream's writer may start in the middle of an outage, and must outlast it. */
static tb_status open_producer(writer *self, tb_context *ctx, tb_error *err)
{
    const tb_kafka_write_options *options = ctx->options;
    TB_TRY(tb_kafka_open(&self->client, ctx->host, &options->kafka, TB_KAFKA_WRITER, err));
    if (!(self->topic = rd_kafka_topic_new(self->client.handle, options->topic, NULL)))
        return fail(self, rd_kafka_last_error(), err);
    return ctx->params.size ? find_topic(&self->client, options, err) : TB_OK;
}

static tb_status add_headers(const tb_type *type, tb_value list, rd_kafka_headers_t *headers,
                             tb_error *err)
{
    bool is_map = type->kind == TB_MAP;
    for (uint32_t i = 0; i < list.size; i += is_map ? 2 : 1) {
        const tb_value *pair = is_map ? &list.items[i] : list.items[i].items;
        if (list.items[i].is_null || pair[0].is_null)
            return tb_error_set(err, TB_INVALID, "the key of a header cannot be null");
        const char *value = pair[1].size ? pair[1].data : "";
        rd_kafka_header_add(headers, pair[0].size ? pair[0].data : "", pair[0].size,
                            pair[1].is_null ? NULL : value, pair[1].is_null ? 0 : pair[1].size);
    }
    return TB_OK;
}

/* Takes `headers` on success. A full queue empties, since its records arrive or time out. */
static tb_status produce(writer *self, const tb_kafka_record *record, rd_kafka_headers_t *headers,
                         tb_error *err)
{
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_RKT, .u.rkt = self->topic},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {(void *)record->key.data, record->key.size}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)record->value.data, record->value.size}},
        {RD_KAFKA_VTYPE_TIMESTAMP, .u.i64 = record->timestamp_ms},
        {RD_KAFKA_VTYPE_HEADERS, .u.headers = headers},
    };
    rd_kafka_t *handle = self->client.handle;
    for (;;) {
        rd_kafka_error_t *error = rd_kafka_produceva(handle, parts, TB_COUNT(parts) - !headers);
        if (!error)
            return TB_OK;
        rd_kafka_resp_err_t code = rd_kafka_error_code(error);
        rd_kafka_error_destroy(error);
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || rd_kafka_outq_len(handle) == 0)
            return fail(self, code, err);
        rd_kafka_poll(handle, WAIT_MS);
    }
}

static tb_status send_row(writer *self, tb_value row, tb_error *err)
{
    tb_kafka_encoder *encoder = &self->encoder;
    tb_kafka_record record;
    TB_TRY(tb_kafka_encode(encoder, row, &record, err));
    if (record.headers.is_null || record.headers.size == 0)
        return produce(self, &record, NULL, err);
    rd_kafka_headers_t *headers = rd_kafka_headers_new(record.headers.size);
    tb_status status = add_headers(tb_item_type(encoder->row_type, (size_t)encoder->headers),
                                   record.headers, headers, err);
    if (status == TB_OK)
        status = produce(self, &record, headers, err);
    if (status != TB_OK)
        rd_kafka_headers_destroy(headers);
    return status;
}

static tb_status process_batch(void *opaque, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    writer *self = opaque;
    if (!self->topic)
        TB_TRY(open_producer(self, ctx, err));
    for (size_t i = 0; i < batch->count; i++)
        TB_TRY(send_row(self, batch->values[i], err));
    self->sent += (int64_t)batch->count;
    self->timestamp_ms = ctx->timestamp_ms;
    rd_kafka_poll(self->client.handle, 0);
    return self->client.undelivered ? fail(self, self->client.undelivered, err) : TB_OK;
}

static tb_status finish_bundle(void *opaque, tb_context *ctx, tb_error *err)
{
    writer *self = opaque;
    tb_kafka_client *client = &self->client;
    if (self->sent == 0)
        return TB_OK;
    while (!client->undelivered && rd_kafka_flush(client->handle, WAIT_MS))
        continue;
    if (client->undelivered)
        return fail(self, client->undelivered, err);
    int64_t rows = self->sent;
    self->sent = 0;
    *client->trouble = '\0';
    tb_counter_add(ctx, "rows_written", rows);
    return emit_count(ctx, rows, self->timestamp_ms, err);
}

static const tb_dofn check_dofn = {sizeof(tb_dofn), "check", .process = check};
static const tb_dofn write_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "write",
    .self_size = sizeof(writer),
    .setup = setup,
    .process_batch = process_batch,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};

static void build(tb_graph *graph)
{
    const tb_collection *rows = graph->inputs[0];
    bool is_bounded = !rows->unbounded;
    if (rows->window_fn.kind != TB_WINDOWS_GLOBAL || !rows->fires_once)
        rows = tb_window_into(graph, "Unwindow", rows, (tb_window_fn){TB_WINDOWS_GLOBAL});
    const tb_collection *counts[] = {
        tb_par_do(graph, "Write", rows,
                  &(tb_par_do_spec){&write_dofn, count_type, tb_bytes_of("bounded", is_bounded)}),
        NULL,
    };
    counts[1] = tb_par_do(graph, "Check", tb_impulse(graph, "Start"),
                          &(tb_par_do_spec){&check_dofn, count_type});
    const tb_collection *summary = counts[0];
    if (is_bounded) {
        const tb_setting settings[] = {{"group_by", "topic"},
                                       {"fields", "coalesce(sum(rows), 0) AS rows"}};
        summary = tb_flatten(graph, "Counts", counts, 2);
        summary =
            tb_apply(graph, "Summarise", &(tb_call){"aggregate:v1", settings, 2, &summary, 1});
    }
    tb_set_output(graph, "output", summary);
}

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_kafka_write_options *options = graph->options;
    TB_TRY(tb_kafka_check_topic(options->topic, err));
    TB_TRY(tb_kafka_check_format(&options->kafka, err));
    TB_TRY(tb_kafka_config_check(graph->host, &options->kafka, TB_KAFKA_WRITER, err));
    tb_kafka_encoder encoder = {0};
    tb_status status =
        tb_kafka_encoder_init(&encoder, graph->host, options, &graph->inputs[0]->type, err);
    tb_kafka_encoder_deinit(&encoder);
    if (status == TB_OK)
        build(graph);
    return status;
}

const tb_transform tb_write_kafka_transform = {
    .struct_size = sizeof(tb_transform),
    .name = "write_kafka",
    .doc = "Writes rows to a Kafka topic, and outputs how many.",
    .inputs = (const char *const[]){"input", NULL},
    TB_OPTIONS(option_table, tb_kafka_write_options),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){&check_dofn, &write_dofn, NULL},
};
