#include "kafka/read/decoder.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "util/utf8.h"

static const tb_field header_fields[] = {{"key", {TB_STRING}}, {"value", {TB_BYTES, true}}};
static const tb_field header = {"", {TB_ROW, .field_count = 2, .fields = header_fields}};

static const tb_field part_fields[TB_KAFKA_PART_COUNT] = {
    [TB_KAFKA_KEY] = {"key", {TB_BYTES, true}},
    [TB_KAFKA_VALUE] = {"value", {TB_BYTES, true}},
    [TB_KAFKA_HEADERS] = {"headers", {TB_ARRAY, .field_count = 1, .fields = &header}},
    [TB_KAFKA_TOPIC] = {"topic", {TB_STRING}},
    [TB_KAFKA_PARTITION] = {"partition", {TB_INT}},
    [TB_KAFKA_OFFSET] = {"offset", {TB_BIGINT}},
    [TB_KAFKA_TIMESTAMP] = {"timestamp", {TB_TIMESTAMP, true}},
};

static tb_status read_schema(tb_kafka_decoder *self, tb_host *host, tb_error *err)
{
    const tb_kafka_options *options = &self->options->kafka;
    if (options->format == TB_KAFKA_JSON)
        return tb_parse_schema(host, options->schema, &self->value_type, err);
    if (tb_avro_schema_parse(tb_value_bytes(tb_text(options->schema)), &self->arena, &self->avro,
                             err) != TB_OK)
        return tb_error_wrap(err, TB_INVALID,
                             "format avro takes the writer's Avro schema, as JSON");
    return tb_avro_schema_type(self->avro, &self->arena, &self->value_type, err);
}

static tb_status bind_value(tb_kafka_decoder *self, tb_host *host, tb_context *ctx, tb_error *err)
{
    const tb_kafka_options *options = &self->options->kafka;
    if (!options->schema)
        return tb_error_set(err, TB_INVALID, "the formats json and avro need a 'schema'");
    /* JSON names its fields. Avro does not, so even the first record's id proves nothing. */
    if (options->format == TB_KAFKA_AVRO && options->framing == TB_KAFKA_CONFLUENT &&
        !options->schema_id.present)
        return tb_error_set(err, TB_INVALID,
                            "Avro with the framing confluent needs 'schema_id', the id that the "
                            "registry gave 'schema': a value written with another schema would be "
                            "misread");
    if (read_schema(self, host, err) != TB_OK)
        return tb_error_wrap(err, TB_INVALID, "option 'schema'");
    uint32_t count = self->value_type.field_count;
    if (!(self->slots = tb_arena_array(&self->arena, count, sizeof *self->slots)))
        return tb_error_nomem(err);
    /* With an output for bad records, which are bad must not depend on the later steps. */
    bool reads_all = !ctx || self->options->error_output;
    for (uint32_t i = 0; i < count; i++)
        self->slots[i] = reads_all || tb_field_is_read(ctx, 0, i) ? (int32_t)i : -1;
    if (self->avro)
        return tb_avro_bind(self->avro, &self->value_type, self->slots, false, &self->arena, err);
    tb_json_spec spec = {.type = &self->value_type, .times = self->options->times};
    return tb_json_decoder_new(&spec, &self->json, err);
}

static tb_status choose_part(tb_kafka_decoder *self, const char *name, tb_error *err)
{
    tb_kafka_part part = 0;
    while (part < TB_KAFKA_PART_COUNT && strcmp(name, part_fields[part].name) != 0)
        part++;
    if (part == TB_KAFKA_PART_COUNT)
        return tb_error_set(err, TB_INVALID,
                            "'metadata' takes key, value, headers, topic, partition, offset and "
                            "timestamp, not '%s'",
                            name);
    for (size_t i = 0; i < self->part_count; i++)
        if (self->parts[i] == part)
            return TB_OK;
    self->parts[self->part_count++] = part;
    return TB_OK;
}

static bool is_text(const tb_kafka_read_options *options, tb_kafka_part part)
{
    if (part == TB_KAFKA_KEY && options->key_format != TB_KAFKA_KEY_AUTO)
        return options->key_format == TB_KAFKA_KEY_STRING;
    return part <= TB_KAFKA_VALUE && options->kafka.format == TB_KAFKA_STRING;
}

static tb_status make_row_type(tb_kafka_decoder *self, tb_error *err)
{
    uint32_t count = self->value_type.field_count;
    tb_field *fields = tb_arena_array(&self->arena, count + self->part_count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++)
        fields[i] = self->value_type.fields[i];
    const char *prefix = self->options->metadata_prefix ? self->options->metadata_prefix : "";
    for (size_t i = 0; i < self->part_count; i++) {
        tb_field field = part_fields[self->parts[i]];
        size_t size = strlen(prefix) + strlen(field.name) + 1;
        char *name = tb_arena_alloc(&self->arena, size);
        if (!name)
            return tb_error_nomem(err);
        snprintf(name, size, "%s%s", prefix, field.name);
        if (tb_field_index(&self->value_type, name) >= 0)
            return tb_error_set(err, TB_INVALID,
                                "the schema has a field '%s' too: set 'metadata_prefix'", name);
        if (is_text(self->options, self->parts[i]))
            field.type.kind = TB_STRING;
        fields[count++] = (tb_field){name, field.type};
    }
    self->row_type = tb_nested_type(TB_ROW, fields, count);
    return TB_OK;
}

tb_status tb_kafka_decoder_init(tb_kafka_decoder *self, tb_host *host,
                                const tb_kafka_read_options *options, tb_context *ctx,
                                tb_error *err)
{
    self->options = options;
    if (tb_kafka_has_fields(&options->kafka)) {
        TB_TRY(bind_value(self, host, ctx, err));
    } else {
        self->parts[self->part_count++] = TB_KAFKA_KEY;
        self->parts[self->part_count++] = TB_KAFKA_VALUE;
    }
    for (size_t i = 0; i < options->metadata.count; i++)
        TB_TRY(choose_part(self, options->metadata.items[i], err));
    return make_row_type(self, err);
}

void tb_kafka_decoder_deinit(tb_kafka_decoder *self)
{
    tb_json_decoder_free(self->json);
    tb_arena_deinit(&self->arena);
}

static tb_status unframe(const tb_kafka_options *options, tb_bytes *value, tb_error *err)
{
    if (value->size < TB_KAFKA_FRAME_BYTES || value->data[0] != 0)
        return tb_error_set(err, TB_INVALID, "the value does not have Confluent's framing");
    uint32_t id;
    memcpy(&id, value->data + 1, sizeof id);
    if (options->schema_id.present && ntohl(id) != options->schema_id.value)
        return tb_error_set(err, TB_INVALID, "the value has schema id %" PRIu32 ", not %" PRId64,
                            ntohl(id), options->schema_id.value);
    *value = tb_bytes_of(value->data + TB_KAFKA_FRAME_BYTES, value->size - TB_KAFKA_FRAME_BYTES);
    return TB_OK;
}

static tb_status check_tombstone(const tb_type *type, tb_error *err)
{
    for (uint32_t i = 0; i < type->field_count; i++)
        if (!type->fields[i].type.nullable)
            return tb_error_set(err, TB_INVALID,
                                "the value is null, but field '%s' cannot be; 'skip_tombstones' "
                                "drops such records",
                                type->fields[i].name);
    return TB_OK;
}

static tb_status decode_json(tb_kafka_decoder *self, tb_bytes value, tb_arena *arena,
                             tb_value *fields, tb_error *err)
{
    tb_json_cursor cursor = tb_json_cursor_of(value);
    if (tb_json_peek(&cursor) != '{')
        return tb_json_expected(&cursor, "an object", err);
    TB_TRY(tb_json_decode_row(self->json, &cursor, self->slots, arena, fields, err));
    return tb_json_peek(&cursor) < 0 ? TB_OK : tb_json_expected(&cursor, "the end", err);
}

static tb_status decode_avro(tb_kafka_decoder *self, tb_bytes value, tb_arena *arena,
                             tb_value *fields, tb_error *err)
{
    bool may_be_framed = self->options->kafka.framing == TB_KAFKA_UNFRAMED &&
                         value.size >= TB_KAFKA_FRAME_BYTES && value.data[0] == 0;
    tb_status status = tb_avro_decode(self->avro, self->slots, &value, arena, fields, err);
    if (status == TB_OK && value.size > 0)
        status = tb_error_set(err, TB_IO, "bytes follow the record");
    if (status != TB_IO)
        return status;
    return tb_error_wrap(err, TB_INVALID, "the value does not follow the Avro schema%s",
                         may_be_framed ? " (it may need the framing confluent)" : "");
}

static tb_status decode_value(tb_kafka_decoder *self, const rd_kafka_message_t *record,
                              tb_arena *arena, tb_value *fields, tb_error *err)
{
    for (uint32_t i = 0; i < self->value_type.field_count; i++)
        fields[i] = tb_null();
    if (!record->payload)
        return check_tombstone(&self->value_type, err);
    tb_bytes value = tb_bytes_of(record->payload, record->len);
    if (self->options->kafka.framing == TB_KAFKA_CONFLUENT)
        TB_TRY(unframe(&self->options->kafka, &value, err));
    return (self->json ? decode_json : decode_avro)(self, value, arena, fields, err);
}

static tb_status check_text(const char *what, tb_value text, tb_error *err)
{
    size_t valid = text.is_null ? 0 : tb_utf8_valid_prefix(tb_value_bytes(text));
    if (text.is_null || valid == text.size)
        return TB_OK;
    return tb_error_set(err, TB_INVALID, "the %s is not UTF-8 at byte %zu", what, valid);
}

static tb_status decode_headers(const rd_kafka_message_t *record, tb_arena *arena, tb_value *out,
                                tb_error *err)
{
    rd_kafka_headers_t *headers = NULL;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(record, &headers);
    if (code && code != RD_KAFKA_RESP_ERR__NOENT)
        return tb_error_set(err, TB_INVALID, "the headers are malformed");
    size_t count = code ? 0 : rd_kafka_header_cnt(headers);
    tb_value *items = tb_arena_alloc(arena, 3 * count * sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++) {
        const char *name;
        const void *data;
        size_t size;
        rd_kafka_header_get_all(headers, i, &name, &data, &size);
        tb_value *pair = &items[count + 2 * i];
        pair[0] = tb_text(name);
        pair[1] = tb_kafka_bytes(data, size);
        items[i] = tb_nested(pair, 2);
        TB_TRY(check_text("key of a header", pair[0], err));
    }
    *out = tb_nested(items, count);
    return TB_OK;
}

static tb_value plain_part(tb_kafka_part part, const rd_kafka_message_t *record)
{
    switch (part) {
    case TB_KAFKA_KEY:
        return tb_kafka_bytes(record->key, record->key_len);
    case TB_KAFKA_VALUE:
        return tb_kafka_bytes(record->payload, record->len);
    case TB_KAFKA_TOPIC:
        return tb_text(rd_kafka_topic_name(record->rkt));
    case TB_KAFKA_PARTITION:
        return tb_integer(record->partition);
    case TB_KAFKA_OFFSET:
        return tb_integer(record->offset);
    default: {
        int64_t ms = rd_kafka_message_timestamp(record, NULL);
        return ms >= 0 && ms <= TB_TIME_MAX_MS ? tb_integer(ms * 1000) : tb_null();
    }
    }
}

tb_status tb_kafka_decode(tb_kafka_decoder *self, const rd_kafka_message_t *record, tb_arena *arena,
                          tb_value *row, tb_error *err)
{
    tb_value *fields = tb_arena_alloc(arena, self->row_type.field_count * sizeof *fields);
    if (!fields)
        return tb_error_nomem(err);
    *row = tb_nested(fields, self->row_type.field_count);
    if (self->slots)
        TB_TRY(decode_value(self, record, arena, fields, err));
    fields += self->value_type.field_count;
    for (size_t i = 0; i < self->part_count; i++) {
        tb_kafka_part part = self->parts[i];
        if (part == TB_KAFKA_HEADERS)
            TB_TRY(decode_headers(record, arena, &fields[i], err));
        else
            fields[i] = plain_part(part, record);
        if (is_text(self->options, part))
            TB_TRY(check_text(part_fields[part].name, fields[i], err));
    }
    return TB_OK;
}
