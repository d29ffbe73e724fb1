#include "kafka/write/encoder.h"

#include <arpa/inet.h>

#include "common/print.h"
#include "files/avro/encoder.h"
#include "kafka/write/avro_schema.h"

static bool is_blob(const tb_type *type)
{
    return type->kind == TB_STRING || type->kind == TB_BYTES;
}

/* The field that an option names. Without the option, raw and string take what read_kafka gave. */
static tb_status choose(tb_kafka_encoder *self, tb_host *host, const char *name, const char *usual,
                        int32_t *out, tb_error *err)
{
    bool has_default = usual && !tb_kafka_has_fields(&self->options->kafka);
    *out = has_default ? tb_field_index(self->row_type, usual) : -1;
    if (!name)
        return TB_OK;
    uint32_t index;
    TB_TRY(tb_find_field(host, self->row_type, name, &index, err));
    *out = (int32_t)index;
    return TB_OK;
}

static bool holds_headers(const tb_type *type)
{
    const tb_type *pair = type->kind == TB_ARRAY ? &type->fields[0].type : type;
    return pair->kind == (pair == type ? TB_MAP : TB_ROW) && pair->field_count == 2 &&
           pair->fields[0].type.kind == TB_STRING && is_blob(&pair->fields[1].type);
}

static tb_status choose_parts(tb_kafka_encoder *self, tb_host *host, tb_error *err)
{
    const tb_kafka_write_options *options = self->options;
    const tb_field *fields = self->row_type->fields;
    TB_TRY(choose(self, host, options->key_field, "key", &self->key, err));
    TB_TRY(choose(self, host, options->headers_field, "headers", &self->headers, err));
    TB_TRY(choose(self, host, options->timestamp_field, NULL, &self->timestamp, err));
    if (self->headers >= 0 && !holds_headers(&fields[self->headers].type))
        return tb_error_set(err, TB_INVALID,
                            "headers are ARRAY<STRUCT<key STRING, value BYTES>> or MAP<STRING, "
                            "BYTES>, but field '%s' is %s",
                            fields[self->headers].name,
                            tb_type_text(host, &fields[self->headers].type));
    if (self->timestamp >= 0 && fields[self->timestamp].type.kind != TB_TIMESTAMP)
        return tb_error_set(err, TB_INVALID, "'timestamp_field' must be a TIMESTAMP, not %s",
                            tb_type_text(host, &fields[self->timestamp].type));
    return TB_OK;
}

static bool is_value_by_default(const tb_kafka_encoder *self, int32_t field)
{
    if (tb_kafka_has_fields(&self->options->kafka))
        return field != self->headers;
    int32_t named = tb_field_index(self->row_type, "value");
    if (named >= 0)
        return field == named;
    return field != self->headers && field != self->key && field != self->timestamp;
}

static tb_status choose_value(tb_kafka_encoder *self, tb_host *host, tb_error *err)
{
    tb_strings names = self->options->value_fields;
    size_t most = names.count + self->row_type->field_count, count = 0;
    tb_field *fields = tb_arena_array(&self->arena, most, sizeof *fields);
    self->sources = tb_arena_array(&self->arena, most, sizeof *self->sources);
    self->values = tb_arena_array(&self->arena, most, sizeof *self->values);
    if (!fields || !self->sources || !self->values)
        return tb_error_nomem(err);
    for (; count < names.count; count++)
        TB_TRY(tb_find_field(host, self->row_type, names.items[count], &self->sources[count], err));
    for (uint32_t i = 0; !names.count && i < self->row_type->field_count; i++)
        if (is_value_by_default(self, (int32_t)i))
            self->sources[count++] = i;
    for (size_t i = 0; i < count; i++) {
        fields[i] = self->row_type->fields[self->sources[i]];
        self->value_type = tb_nested_type(TB_ROW, fields, i + 1);
        if (tb_field_index(&self->value_type, fields[i].name) < (int32_t)i)
            return tb_error_set(err, TB_INVALID, "'value_fields' repeats '%s'", fields[i].name);
    }
    bool is_raw = self->options->kafka.format == TB_KAFKA_RAW;
    if (!tb_kafka_has_fields(&self->options->kafka) &&
        (count != 1 || (is_raw && !is_blob(&fields[0].type))))
        return tb_error_set(err, TB_INVALID,
                            "format %s field as the value: name it in 'value_fields', or use the "
                            "format json or avro",
                            is_raw ? "raw needs one BYTES or STRING" : "string needs one");
    return count ? TB_OK : tb_error_set(err, TB_INVALID, "no field is left for the value");
}

static tb_status choose_schema(tb_kafka_encoder *self, tb_error *err)
{
    const tb_kafka_options *options = &self->options->kafka;
    if (options->framing == TB_KAFKA_CONFLUENT && !options->schema_id.present)
        return tb_error_set(err, TB_INVALID, "the framing confluent needs a 'schema_id'");
    if (options->format != TB_KAFKA_AVRO)
        return options->schema ? tb_error_set(err, TB_INVALID, "'schema' needs the format avro")
                               : TB_OK;
    /* A schema made from the rows changes with them, while the id would go on naming the old. */
    if (!options->schema && options->framing == TB_KAFKA_CONFLUENT)
        return tb_error_set(err, TB_INVALID,
                            "Avro with the framing confluent needs 'schema', the one that "
                            "'schema_id' stands for: readers would misread any other");
    if (!options->schema)
        return tb_avro_schema_print(&self->value_type, &self->value_text, err);
    tb_bytes json = tb_value_bytes(tb_text(options->schema));
    if (tb_avro_schema_parse(json, &self->arena, &self->avro, err) != TB_OK ||
        tb_kafka_avro_fit(self->avro, &self->value_type, err) != TB_OK)
        return tb_error_wrap(err, TB_INVALID, "option 'schema'");
    return TB_OK;
}

tb_status tb_kafka_encoder_init(tb_kafka_encoder *self, tb_host *host,
                                const tb_kafka_write_options *options, const tb_type *row_type,
                                tb_error *err)
{
    self->options = options;
    self->row_type = row_type;
    if (row_type->kind != TB_ROW || row_type->nullable)
        return tb_error_set(err, TB_INVALID, "the input must be rows with a schema, not %s",
                            tb_type_text(host, row_type));
    TB_TRY(choose_parts(self, host, err));
    TB_TRY(choose_value(self, host, err));
    return choose_schema(self, err);
}

void tb_kafka_encoder_deinit(tb_kafka_encoder *self)
{
    tb_buffer_deinit(&self->key_text);
    tb_buffer_deinit(&self->value_text);
    tb_arena_deinit(&self->arena);
}

static tb_bytes not_null(tb_bytes bytes)
{
    return bytes.size ? bytes : tb_bytes_of("", 0);
}

/* Bytes and strings as they are, and anything else as its text. */
static tb_bytes bytes_of(const tb_type *type, tb_value value, tb_buffer *text)
{
    if (value.is_null)
        return (tb_bytes){0};
    if (is_blob(type))
        return not_null(tb_value_bytes(value));
    text->size = 0;
    tb_print_value(type, value, text);
    return not_null(tb_buffer_bytes(text));
}

static tb_status encode_fields(tb_kafka_encoder *self, tb_value row, tb_error *err)
{
    const tb_kafka_options *options = &self->options->kafka;
    tb_buffer *out = &self->value_text;
    out->size = 0;
    if (options->framing == TB_KAFKA_CONFLUENT) {
        uint32_t id = htonl((uint32_t)options->schema_id.value);
        tb_buffer_append_byte(out, 0);
        tb_buffer_append(out, &id, sizeof id);
    }
    for (uint32_t i = 0; i < self->value_type.field_count; i++)
        self->values[i] = row.items[self->sources[i]];
    tb_value value = tb_nested(self->values, self->value_type.field_count);
    if (self->avro)
        return tb_kafka_avro_encode(self->avro, value, out, err);
    if (options->format == TB_KAFKA_AVRO)
        return tb_avro_encode(&self->value_type, value, out, err);
    tb_print_json(&self->value_type, value, out);
    return TB_OK;
}

tb_status tb_kafka_encode(tb_kafka_encoder *self, tb_value row, tb_kafka_record *out, tb_error *err)
{
    *out = (tb_kafka_record){.headers = self->headers < 0 ? tb_null() : row.items[self->headers]};
    if (self->key >= 0)
        out->key = bytes_of(tb_item_type(self->row_type, (size_t)self->key), row.items[self->key],
                            &self->key_text);
    if (self->timestamp >= 0 && !row.items[self->timestamp].is_null) {
        out->timestamp_ms = row.items[self->timestamp].i64 / 1000;
        if (out->timestamp_ms <= 0)
            return tb_error_set(err, TB_INVALID,
                                "field '%s': a record's time must be after the start of 1970",
                                self->row_type->fields[self->timestamp].name);
    }
    if (tb_kafka_has_fields(&self->options->kafka)) {
        TB_TRY(encode_fields(self, row, err));
        out->value = not_null(tb_buffer_bytes(&self->value_text));
    } else {
        out->value = bytes_of(&self->value_type.fields[0].type, row.items[self->sources[0]],
                              &self->value_text);
    }
    TB_TRY(tb_buffer_check(&self->key_text, err));
    return tb_buffer_check(&self->value_text, err);
}
