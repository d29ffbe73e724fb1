#include "data/schema.h"

#include "data/beam_types.h"
#include "data/origin.h"
#include "data/proto.h"
#include "data/python_any.h"
#include "data/type.h"

enum {
    /* Each level of a schema is unpacked from a copy of the level above. */
    MAX_UNPACKED_BYTES = 64 << 20
};

typedef struct reader {
    tb_arena *arena;   /* For the result. */
    tb_arena messages; /* For what it is read from. */
    int depth;
    bool takes_any;
    size_t field_count;
    tb_error *err;
} reader;

static tb_status read_type(reader *r, ProtobufCBinaryData bytes, tb_type *out);

static tb_status malformed(reader *r)
{
    return tb_error_set(r->err, TB_INVALID, "the schema is malformed");
}

static void *unpack(reader *r, const ProtobufCMessageDescriptor *descriptor,
                    ProtobufCBinaryData data)
{
    return tb_proto_unpack(descriptor, tb_proto_bytes(data), &r->messages);
}

static tb_status set_origin(reader *r, tb_type *type, tb_type_origin origin)
{
    tb_type_origin *kept = tb_arena_alloc(r->arena, sizeof *kept);
    if (!kept)
        return tb_error_nomem(r->err);
    *kept = origin;
    kept->kind = type->kind;
    type->origin = kept;
    return TB_OK;
}

static tb_status read_wire_order(reader *r, const Beam__Schema *schema, tb_type *row)
{
    size_t count = schema->n_fields;
    uint32_t *order = tb_arena_alloc(r->arena, count * sizeof *order);
    if (!order)
        return tb_error_nomem(r->err);
    memset(order, 0xff, count * sizeof *order);
    for (uint32_t i = 0; i < count; i++) {
        size_t position = (size_t)schema->fields[i]->encoding_position;
        if (position >= count || order[position] != UINT32_MAX)
            return malformed(r);
        order[position] = i;
    }
    return set_origin(r, row, (tb_type_origin){.wire_order = order});
}

static tb_status read_row(reader *r, ProtobufCBinaryData bytes, tb_type *out)
{
    const Beam__Schema *schema = unpack(r, &beam__schema__descriptor, bytes);
    if (!schema)
        return tb_proto_check(&beam__schema__descriptor, tb_proto_bytes(bytes), r->err) ==
                       TB_UNSUPPORTED
                   ? TB_UNSUPPORTED
                   : malformed(r);
    TB_TRY(tb_type_count_fields(&r->field_count, schema->n_fields, r->err));
    tb_field *fields = tb_arena_array(r->arena, schema->n_fields, sizeof *fields);
    if (!fields)
        return tb_error_nomem(r->err);
    for (size_t i = 0; i < schema->n_fields; i++) {
        fields[i].name = tb_arena_strdup(r->arena, schema->fields[i]->name);
        if (!fields[i].name)
            return tb_error_nomem(r->err);
        tb_status status = read_type(r, schema->fields[i]->type, &fields[i].type);
        if (status != TB_OK)
            return r->depth > 4 ? status
                                : tb_error_wrap(r->err, status, "field '%s'", fields[i].name);
    }
    *out = tb_nested_type(TB_ROW, fields, schema->n_fields);
    return schema->encoding_positions_set ? read_wire_order(r, schema, out) : TB_OK;
}

static tb_status read_container(reader *r, tb_kind kind, const ProtobufCBinaryData *item_types,
                                size_t count, tb_type *out)
{
    tb_field *fields = tb_arena_array(r->arena, count, sizeof *fields);
    if (!fields)
        return tb_error_nomem(r->err);
    for (size_t i = 0; i < count; i++) {
        fields[i].name = "";
        TB_TRY(read_type(r, item_types[i], &fields[i].type));
    }
    *out = tb_nested_type(kind, fields, count);
    return TB_OK;
}

/* A FieldValue that holds an INT32, or else -1. */
static int32_t read_int32(reader *r, ProtobufCBinaryData bytes)
{
    const Beam__FieldValue *value = unpack(r, &beam__field_value__descriptor, bytes);
    bool found = value && value->field_value_case == BEAM__FIELD_VALUE__FIELD_VALUE_ATOMIC_VALUE &&
                 value->atomic_value->value_case == BEAM__ATOMIC_TYPE_VALUE__VALUE_INT32;
    return found ? value->atomic_value->int32 : -1;
}

/* Whether the argument is a precision and scale that a DECIMAL can have. */
static bool read_precision(reader *r, ProtobufCBinaryData argument, tb_type *type)
{
    const Beam__FieldValue *value = unpack(r, &beam__field_value__descriptor, argument);
    if (!value || value->field_value_case != BEAM__FIELD_VALUE__FIELD_VALUE_ROW_VALUE ||
        value->row_value->n_values != 2)
        return false;
    int32_t precision = read_int32(r, value->row_value->values[0]);
    int32_t scale = read_int32(r, value->row_value->values[1]);
    if (precision < 1 || precision > TB_MAX_DECIMAL_DIGITS || scale < 0 || scale > precision)
        return false;
    *type = (tb_type){TB_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
    return true;
}

/* Whether this is a logical type that Tiebeam itself would write. */
static bool read_own_logical(reader *r, const Beam__LogicalType *logical, tb_type *out)
{
    if (strcmp(logical->urn, TB_FIXED_DECIMAL_URN) == 0)
        return read_precision(r, logical->argument, out);
    *out = tb_scalar_type(strcmp(logical->urn, TB_DATE_URN) == 0             ? TB_DATE
                          : strcmp(logical->urn, TB_DECIMAL_URN) == 0        ? TB_DECIMAL
                          : strcmp(logical->urn, TB_MICROS_INSTANT_URN) == 0 ? TB_TIMESTAMP
                                                                             : 0);
    return out->kind != 0;
}

static tb_status read_logical(reader *r, const Beam__LogicalType *logical, tb_type *out)
{
    if (read_own_logical(r, logical, out))
        return TB_OK;
    bool is_any = strcmp(logical->urn, TB_PYTHON_ANY_URN) == 0;
    if (is_any && r->takes_any) {
        *out = tb_python_any_type;
        return TB_OK;
    }
    if (is_any)
        return tb_error_set(r->err, TB_UNSUPPORTED,
                            "its type is Any, which only Python can decode; declare a type for it, "
                            "as in beam.Row(n=int(n)) or a NamedTuple");

    TB_TRY(read_type(r, logical->representation, out));
    if (out->nullable)
        return tb_error_set(r->err, TB_UNSUPPORTED, "logical type %s has a nullable representation",
                            logical->urn);
    tb_type_origin origin = out->origin ? *out->origin : (tb_type_origin){0};
    int32_t digits =
        strcmp(logical->urn, TB_TIMESTAMP_URN) == 0 ? read_int32(r, logical->argument) : -1;
    if (strcmp(logical->urn, TB_MILLIS_INSTANT_URN) == 0) {
        *out = tb_scalar_type(TB_TIMESTAMP);
        origin = (tb_type_origin){.spelling = TB_SPELT_MILLIS};
    } else if (digits >= 0 && digits <= 6) {
        /* A finer one stays a row, since a TIMESTAMP would lose its nanoseconds. */
        *out = tb_scalar_type(TB_TIMESTAMP);
        origin = (tb_type_origin){.spelling = TB_SPELT_SUBSECONDS, .digits = (uint8_t)digits};
    }
    origin.logical_type = tb_proto_bytes(tb_proto_pack(logical, r->arena));
    return origin.logical_type.data ? set_origin(r, out, origin) : tb_error_nomem(r->err);
}

static tb_status read_type_info(reader *r, const Beam__FieldType *type, tb_type *out)
{
    switch (type->type_info_case) {
    case BEAM__FIELD_TYPE__TYPE_INFO_ATOMIC_TYPE:
        if (!type->atomic_type || (size_t)type->atomic_type >= TB_COUNT(tb_atomic_kinds))
            break;
        *out = tb_scalar_type(tb_atomic_kinds[type->atomic_type]);
        return TB_OK;
    case BEAM__FIELD_TYPE__TYPE_INFO_ARRAY_TYPE:
        return read_container(r, TB_ARRAY, &type->array_type->element_type, 1, out);
    case BEAM__FIELD_TYPE__TYPE_INFO_ITERABLE_TYPE:
        TB_TRY(read_container(r, TB_ARRAY, &type->iterable_type->element_type, 1, out));
        return set_origin(r, out, (tb_type_origin){.spelling = TB_SPELT_ITERABLE});
    case BEAM__FIELD_TYPE__TYPE_INFO_MAP_TYPE:
        return read_container(
            r, TB_MAP,
            (ProtobufCBinaryData[]){type->map_type->key_type, type->map_type->value_type}, 2, out);
    case BEAM__FIELD_TYPE__TYPE_INFO_ROW_TYPE:
        return read_row(r, type->row_type->schema, out);
    case BEAM__FIELD_TYPE__TYPE_INFO_LOGICAL_TYPE:
        return read_logical(r, type->logical_type, out);
    default:
        break;
    }
    return tb_error_set(r->err, TB_UNSUPPORTED, "its type is not one of Beam's that Tiebeam knows");
}

static tb_status read_type(reader *r, ProtobufCBinaryData bytes, tb_type *out)
{
    if (r->depth >= TB_MAX_TYPE_DEPTH)
        return tb_error_set(r->err, TB_UNSUPPORTED, "types nest more than %d deep",
                            TB_MAX_TYPE_DEPTH);
    if (r->messages.reserved_bytes > MAX_UNPACKED_BYTES)
        return tb_error_set(r->err, TB_UNSUPPORTED, "the schema takes more than %d MiB to read",
                            MAX_UNPACKED_BYTES >> 20);
    const Beam__FieldType *type = unpack(r, &beam__field_type__descriptor, bytes);
    if (!type)
        return malformed(r);
    r->depth++;
    tb_status status = read_type_info(r, type, out);
    r->depth--;
    out->nullable = type->nullable;
    return status;
}

static tb_status read_schema(reader r, tb_bytes schema, tb_type *row)
{
    tb_status status = read_row(&r, tb_proto_data(schema), row);
    tb_arena_deinit(&r.messages);
    return status == TB_OK ? tb_type_check(row, r.err) : status;
}

tb_status tb_schema_from_beam(tb_bytes schema, tb_arena *arena, tb_type *row, tb_error *err)
{
    return read_schema((reader){.arena = arena, .err = err}, schema, row);
}

tb_status tb_options_schema_from_beam(tb_bytes schema, tb_arena *arena, tb_type *row, tb_error *err)
{
    return read_schema((reader){.arena = arena, .takes_any = true, .err = err}, schema, row);
}
