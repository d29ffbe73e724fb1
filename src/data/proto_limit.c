/* Counts a message's fields before protobuf-c, which has no limits, allocates for them. */
#include "data/proto.h"
#include "data/wire.h"

enum {
    MAX_FIELDS = 500000
};

static bool read_field(tb_bytes *in, uint64_t *number, tb_bytes *body)
{
    uint64_t key, ignored;
    *body = (tb_bytes){0};
    if (!tb_varint_take(in, &key))
        return false;
    /* Cut to 32 bits, as protobuf-c does. */
    *number = (uint32_t)(key >> 3);
    switch (key & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        /* Not by its value: protobuf-c accepts one that overflows. */
        while (tb_wire_read_big_endian(in, 1, &ignored))
            if (ignored < 0x80)
                return true;
        return false;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return tb_wire_read_big_endian(in, 8, &ignored);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return tb_wire_read_big_endian(in, 4, &ignored);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return tb_wire_read_sized(in, body);
    default:
        return false;
    }
}

/* False for a malformed message. No message of proto/ is recursive, which bounds the depth. */
static bool count_fields(const ProtobufCMessageDescriptor *type, tb_bytes in, size_t *count)
{
    size_t before = *count;
    uint64_t seen = 0;
    while (in.size && ++*count <= MAX_FIELDS) {
        uint64_t number;
        tb_bytes body;
        if (!read_field(&in, &number, &body))
            return false;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, (unsigned)number);
        if (!field || field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        /* A lone message that comes again is merged, by copying all that it has so far. */
        uint64_t bit = UINT64_C(1) << (field - type->fields) % 64;
        if (field->label != PROTOBUF_C_LABEL_REPEATED && seen & bit)
            *count += *count - before;
        seen |= bit;
        if (!count_fields(field->descriptor, body, count))
            return false;
    }
    return true;
}

tb_status tb_proto_check(const ProtobufCMessageDescriptor *descriptor, tb_bytes bytes,
                         tb_error *err)
{
    size_t count = 0;
    if (!count_fields(descriptor, bytes, &count))
        return tb_error_set(err, TB_INVALID, "malformed %s", descriptor->short_name);
    if (count > MAX_FIELDS)
        return tb_error_set(err, TB_UNSUPPORTED, "the %s has more than %d fields",
                            descriptor->short_name, MAX_FIELDS);
    return TB_OK;
}
