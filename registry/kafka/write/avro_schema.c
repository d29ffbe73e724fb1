#include "kafka/write/avro_schema.h"

#include <math.h>

#include "common/print.h"
#include "files/avro/binary.h"
#include "files/avro/encoder.h"
#include "files/values/charset.h"
#include "files/values/spelling.h"
#include "files/values/time_text.h"

/* In a node that fits, `target` is the type, and `field` its place in the parent's row. */

static int64_t null_branch(const tb_avro_node *node)
{
    for (size_t i = 0; node->kind == TB_AVRO_UNION && i < node->count; i++)
        if (node->children[i].kind == TB_AVRO_NULL)
            return (int64_t)i;
    return -1;
}

static bool has_name(const tb_avro_node *node, tb_bytes name, size_t *index)
{
    for (*index = 0; *index < node->count; ++*index)
        if (tb_bytes_equal(node->names[*index], name))
            return true;
    return false;
}

static tb_status fit_record(tb_avro_node *node, const tb_type *type, tb_error *err)
{
    for (size_t i = 0; i < node->count; i++)
        node->children[i].field = -1;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tb_field *field = &type->fields[i];
        size_t index;
        if (!has_name(node, tb_value_bytes(tb_text(field->name)), &index))
            return tb_error_set(err, TB_INVALID, "it has no field '%s'", field->name);
        if (tb_kafka_avro_fit(&node->children[index], &field->type, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "field '%s'", field->name);
        node->children[index].field = (int32_t)i;
    }
    for (size_t i = 0; i < node->count; i++)
        if (node->children[i].field < 0 && null_branch(&node->children[i]) < 0)
            return tb_error_set(err, TB_INVALID, "the rows lack its field '%.*s'",
                                (int)node->names[i].size, node->names[i].data);
    return TB_OK;
}

/* The branch that is used is the first with a target: of the same kind if there is one. */
static tb_status fit_union(tb_avro_node *node, const tb_type *type, tb_error *err)
{
    tb_error_format(err, "its union cannot hold %s", tb_kind_phrase(type->kind));
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < node->count; i++) {
            tb_avro_node *branch = &node->children[i];
            if (branch->kind != TB_AVRO_NULL && (pass || tb_avro_node_kind(branch) == type->kind) &&
                tb_kafka_avro_fit(branch, type, err) == TB_OK)
                return TB_OK;
        }
    return TB_INVALID;
}

static bool holds(const tb_avro_node *node, const tb_type *type)
{
    tb_kind kind = tb_avro_node_kind(node);
    if (kind == TB_DECIMAL)
        return type->kind == kind && node->kind == TB_AVRO_BYTES && type->precision &&
               type->scale == node->scale && type->precision <= node->precision;
    if (node->meaning == TB_AVRO_NANOS && type->kind == TB_TIMESTAMP)
        return true;
    if (kind == TB_STRING && node->meaning && type->kind != TB_STRING)
        return node->kind == TB_AVRO_FIXED ? type->kind == TB_BYTES
                                           : tb_kind_is_integer(type->kind);
    return kind == type->kind || (tb_kind_is_integer(kind) && tb_kind_is_integer(type->kind)) ||
           (kind == TB_DOUBLE && type->kind == TB_FLOAT) ||
           (kind == TB_FLOAT && type->kind == TB_DOUBLE);
}

tb_status tb_kafka_avro_fit(tb_avro_node *node, const tb_type *type, tb_error *err)
{
    node->target = NULL;
    if (node->kind == TB_AVRO_UNION)
        TB_TRY(fit_union(node, type, err));
    else if (node->kind == TB_AVRO_NULL || !holds(node, type))
        return tb_error_set(err, TB_INVALID, "its Avro type cannot hold %s",
                            tb_kind_phrase(type->kind));
    else if (node->kind == TB_AVRO_RECORD)
        TB_TRY(fit_record(node, type, err));
    else if (node->kind == TB_AVRO_ARRAY || node->kind == TB_AVRO_MAP)
        for (uint32_t i = 0; i < type->field_count; i++)
            TB_TRY(tb_kafka_avro_fit(&node->children[i], &type->fields[i].type, err));
    node->target = type;
    return TB_OK;
}

static tb_status put_record(const tb_avro_node *node, tb_value row, tb_buffer *out, tb_error *err)
{
    for (size_t i = 0; i < node->count; i++) {
        const tb_avro_node *child = &node->children[i];
        tb_value value = child->field < 0 ? tb_null() : row.items[child->field];
        if (tb_kafka_avro_encode(child, value, out, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "field '%.*s'", (int)node->names[i].size,
                                 node->names[i].data);
    }
    return TB_OK;
}

static tb_status put_list(const tb_avro_node *node, tb_value list, tb_buffer *out, tb_error *err)
{
    uint32_t width = node->kind == TB_AVRO_MAP ? 2 : 1;
    if (list.size)
        tb_avro_put_long(list.size / width, out);
    for (uint32_t i = 0; i < list.size; i++)
        TB_TRY(tb_kafka_avro_encode(&node->children[i % width], list.items[i], out, err));
    tb_avro_put_long(0, out);
    return TB_OK;
}

static tb_status refuse_rounding(const tb_avro_node *node, tb_value value, const char *advice,
                                 tb_error *err)
{
    tb_buffer text = {0};
    tb_print_value(node->target, value, &text);
    tb_error_format(err, "%s would be rounded to the Avro schema's %s", tb_buffer_text(&text),
                    advice);
    tb_buffer_deinit(&text);
    return TB_INVALID;
}

/* The times that are read as text are written from it too. */
static tb_status put_time(const tb_avro_node *node, tb_value value, tb_buffer *out, tb_error *err)
{
    tb_stored stored = tb_avro_stored(node);
    tb_bytes text = tb_value_bytes(value);
    char interval[TB_INTERVAL_BYTES];
    int64_t nanos;
    if (stored.meaning == TB_MEANS_INTERVAL      ? !tb_parse_interval(text, interval)
        : stored.meaning == TB_MEANS_TIME_OF_DAY ? !tb_parse_time_of_day(text, &nanos)
                                                 : !tb_parse_nano_instant(text, &nanos))
        return tb_error_set(err, TB_INVALID, "%s is not %s in the form that Tiebeam reads it in",
                            tb_excerpt_of(text).text, tb_stored_phrase(stored.meaning, TB_STRING));
    if (stored.meaning == TB_MEANS_INTERVAL) {
        tb_buffer_append(out, interval, sizeof interval);
        return TB_OK;
    }
    int64_t tick = TB_NANOS_PER_SECOND / stored.ticks_per_unit;
    if (nanos % tick)
        return refuse_rounding(node, value, "unit; shorten it", err);
    tb_avro_put_long(nanos / tick, out);
    return TB_OK;
}

static tb_status put_scalar(const tb_avro_node *node, tb_value value, tb_buffer *out, tb_error *err)
{
    if (node->kind == TB_AVRO_FLOAT && node->target->kind == TB_DOUBLE && !isnan(value.f64) &&
        (float)value.f64 != value.f64)
        return refuse_rounding(node, value, "float; CAST it to FLOAT", err);
    if (node->meaning == TB_AVRO_MILLIS && value.i64 % 1000)
        return refuse_rounding(node, value, "milliseconds; shorten it with date_trunc", err);
    if (node->meaning == TB_AVRO_MILLIS)
        value.i64 /= 1000;
    if ((node->meaning == TB_AVRO_NANOS && node->target->kind == TB_TIMESTAMP &&
         __builtin_mul_overflow(value.i64, 1000, &value.i64)) ||
        (node->kind == TB_AVRO_INT && value.i64 != (int32_t)value.i64))
        return tb_error_set(err, TB_INVALID, "it is out of the range of its Avro type");
    bool is_integer = node->kind == TB_AVRO_INT || node->kind == TB_AVRO_LONG;
    const tb_type type = {is_integer ? TB_BIGINT : tb_avro_node_kind(node),
                          .precision = node->precision};
    return tb_avro_encode(&type, value, out, err);
}

tb_status tb_kafka_avro_encode(const tb_avro_node *node, tb_value value, tb_buffer *out,
                               tb_error *err)
{
    size_t index = 0;
    if (value.is_null) {
        if (null_branch(node) < 0)
            return tb_error_set(err, TB_INVALID, "it is null, which the Avro schema forbids");
        tb_avro_put_long(null_branch(node), out);
        return TB_OK;
    }
    if (node->meaning && node->target->kind == TB_STRING)
        return put_time(node, value, out, err);
    switch (node->kind) {
    case TB_AVRO_UNION:
        while (!node->children[index].target)
            index++;
        tb_avro_put_long((int64_t)index, out);
        return tb_kafka_avro_encode(&node->children[index], value, out, err);
    case TB_AVRO_RECORD:
        return put_record(node, value, out, err);
    case TB_AVRO_ARRAY:
    case TB_AVRO_MAP:
        return put_list(node, value, out, err);
    case TB_AVRO_ENUM:
        if (!has_name(node, tb_value_bytes(value), &index))
            return tb_error_set(err, TB_INVALID, "'%.*s' is not a symbol of its enum",
                                (int)value.size, value.data);
        tb_avro_put_long((int64_t)index, out);
        return TB_OK;
    case TB_AVRO_FIXED:
        if (value.size != node->size)
            return tb_error_set(err, TB_INVALID, "it has %u bytes, not %zu", value.size,
                                node->size);
        tb_buffer_append(out, value.data, value.size);
        return TB_OK;
    default:
        return put_scalar(node, value, out, err);
    }
}
