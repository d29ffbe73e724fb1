#include "files/avro/decoder.h"

#include <endian.h>

#include "common/parse.h"
#include "files/avro/binary.h"
#include "files/values/list.h"
#include "files/values/spelling.h"
#include "util/utf8.h"

/* Nulls take no bytes, so a few bytes could claim any number of them. */
enum {
    SPARE_VALUES = 1 << 20,
    MAX_RECURSION = 4000
};

/* One call's state. After a bad value the rest of the record is only walked. */
typedef struct decoding {
    tb_bytes in;
    uint64_t values_left;
    tb_arena *arena;
    tb_error *err;
    tb_status fault;
    size_t depth; /* Of records inside themselves. */
} decoding;

/* Each returns false when the bytes are malformed. `out` is NULL for a value that is skipped. */
static bool decode(decoding *job, const tb_avro_node *node, tb_value *out);

static tb_conversion conversion(const decoding *job, const tb_avro_node *node)
{
    return (tb_conversion){&node->stored, node->target, job->arena, job->err};
}

static tb_status from_integer(decoding *job, const tb_avro_node *node, int64_t number,
                              tb_value *out)
{
    tb_kind kind = node->target->kind;
    *out = tb_integer(number);
    if (node->is_verbatim)
        return TB_OK;
    if (!node->stored.calendar && (kind == TB_INT || kind == TB_DATE
                                       ? number == (int32_t)number
                                       : kind == TB_TIMESTAMP && node->meaning == TB_AVRO_MILLIS &&
                                             !__builtin_mul_overflow(number, 1000, &out->i64)))
        return TB_OK;
    tb_conversion how = conversion(job, node);
    return tb_convert_integer(&how, number, out);
}

static tb_status from_bytes(decoding *job, const tb_avro_node *node, tb_bytes bytes, tb_value *out)
{
    tb_kind kind = node->target->kind;
    bool is_text = node->kind == TB_AVRO_STRING || node->kind == TB_AVRO_ENUM;
    *out = tb_blob(bytes.data, bytes.size);
    if (kind == TB_BYTES ||
        (is_text && kind == TB_STRING && tb_utf8_valid_prefix(bytes) == bytes.size))
        return TB_OK;
    if (is_text && kind != TB_STRING)
        return tb_spelling_read(node->target, node->style, tb_trim(bytes), job->arena, out,
                                job->err);
    tb_conversion how = conversion(job, node);
    how.from = is_text ? &(const tb_stored){{TB_STRING}} : how.from;
    return tb_convert_bytes(&how, bytes, out);
}

static bool decode_real(decoding *job, const tb_avro_node *node, tb_value *out)
{
    tb_bytes bytes;
    if (!tb_avro_take_fixed(&job->in, node->kind == TB_AVRO_FLOAT ? 4 : 8, &bytes))
        return false;
    uint64_t bits = 0;
    memcpy(&bits, bytes.data, bytes.size);
    bits = le64toh(bits);
    uint32_t low = (uint32_t)bits;
    float single;
    memcpy(&single, &low, sizeof single);
    if (out)
        *out = node->kind == TB_AVRO_FLOAT ? tb_real(single) : tb_integer((int64_t)bits);
    if (out && !node->is_verbatim) {
        tb_conversion how = conversion(job, node);
        job->fault = tb_convert_real(&how, out->f64, out);
    }
    return true;
}

static bool decode_list(decoding *job, const tb_avro_node *node, tb_value *out)
{
    tb_list list = {0};
    for (uint64_t count = 1; count > 0;) {
        if (!tb_avro_take_count(&job->in, &count) || count > job->values_left)
            return false;
        for (uint64_t i = 0; i < count; i++) {
            tb_value *items =
                out && !job->fault ? tb_list_extend(&list, node->count, job->arena) : NULL;
            if (out && !job->fault && !items)
                job->fault = tb_error_nomem(job->err);
            for (size_t j = 0; j < node->count; j++)
                if (!decode(job, &node->children[j], items ? &items[j] : NULL))
                    return false;
        }
    }
    if (out)
        *out = tb_nested(list.items, list.count);
    return true;
}

/* Gives the node's blank row, or NULL when there is to be none. */
static tb_value *new_row(decoding *job, const tb_avro_node *node, tb_value *out)
{
    if (!out)
        return NULL;
    uint32_t count = node->target->field_count;
    tb_value *items = tb_arena_alloc(job->arena, count * sizeof *items);
    if (items)
        *out = tb_nested(memcpy(items, node->blank, count * sizeof *items), count);
    else
        job->fault = tb_error_nomem(job->err);
    return items;
}

static bool decode_fields(decoding *job, const tb_avro_node *record, const int32_t *slots,
                          const char *noun, tb_value *row)
{
    for (size_t i = 0; i < record->count; i++) {
        const tb_avro_node *child = &record->children[i];
        bool is_wanted = row && child->target && !job->fault;
        if (!decode(job, child,
                    is_wanted ? &row[slots ? slots[child->field] : child->field] : NULL))
            return false;
        if (is_wanted && job->fault)
            tb_error_prefix(job->err, "%s '%s'", noun, record->target->fields[child->field].name);
    }
    return true;
}

static bool decode_union(decoding *job, const tb_avro_node *node, tb_value *out)
{
    int64_t index = 0;
    if ((!node->is_implied && !tb_avro_take_long(&job->in, &index)) ||
        (uint64_t)index >= node->count)
        return false;
    const tb_avro_node *branch = &node->children[index];
    if (out && branch->misfit) {
        job->fault = tb_error_set(job->err, TB_INVALID, "%s", branch->misfit);
        out = NULL;
    }
    if (!out || branch->field < 0)
        return decode(job, branch, out);
    tb_value *members = new_row(job, node, out);
    return decode(job, branch, members ? &members[branch->field] : NULL);
}

static bool skip_ancestor(decoding *job, const tb_avro_node *node)
{
    if ((job->depth += node->size) > MAX_RECURSION)
        return false;
    bool is_sound = decode_fields(job, node->ancestor, NULL, "field", NULL);
    job->depth -= is_sound ? node->size : 0;
    return is_sound;
}

static bool take_bytes(decoding *job, const tb_avro_node *node, tb_bytes *bytes)
{
    int64_t index;
    if (node->kind == TB_AVRO_FIXED)
        return tb_avro_take_fixed(&job->in, node->size, bytes);
    if (node->kind != TB_AVRO_ENUM)
        return tb_avro_take_bytes(&job->in, bytes);
    if (!tb_avro_take_long(&job->in, &index) || (uint64_t)index >= node->count)
        return false;
    *bytes = node->names[index];
    return true;
}

static bool decode(decoding *job, const tb_avro_node *node, tb_value *out)
{
    if (job->values_left-- == 0)
        return false;
    out = job->fault ? NULL : out;
    int64_t number;
    tb_bytes bytes;
    switch (node->kind) {
    case TB_AVRO_NULL:
        if (out)
            *out = tb_null();
        if (out && !node->target->nullable)
            job->fault = tb_error_set(job->err, TB_INVALID, "it is null, but declared NOT NULL");
        return true;
    case TB_AVRO_BOOLEAN:
        if (!tb_avro_take_fixed(&job->in, 1, &bytes) || (uint8_t)bytes.data[0] > 1)
            return false;
        if (out)
            *out = tb_integer(bytes.data[0]);
        if (out && !node->is_verbatim)
            job->fault = from_integer(job, node, out->i64, out);
        return true;
    case TB_AVRO_INT:
    case TB_AVRO_LONG:
        if (!tb_avro_take_long(&job->in, &number))
            return false;
        if (out)
            job->fault = from_integer(job, node, number, out);
        return true;
    case TB_AVRO_FLOAT:
    case TB_AVRO_DOUBLE:
        return decode_real(job, node, out);
    case TB_AVRO_ARRAY:
    case TB_AVRO_MAP:
        return decode_list(job, node, out);
    case TB_AVRO_RECORD:
        return decode_fields(job, node, NULL, "field", new_row(job, node, out));
    case TB_AVRO_UNION:
        return decode_union(job, node, out);
    case TB_AVRO_ANCESTOR:
        return skip_ancestor(job, node);
    default:
        if (!take_bytes(job, node, &bytes))
            return false;
        if (out)
            job->fault = from_bytes(job, node, bytes, out);
        return true;
    }
}

static tb_status malformed(const decoding *job)
{
    if (job->depth > MAX_RECURSION)
        return tb_error_set(job->err, TB_IO, "a record contains itself over %d deep",
                            MAX_RECURSION);
    return tb_error_set(job->err, TB_IO, "a record is corrupt, or does not follow its Avro schema");
}

tb_status tb_avro_decode_value(const tb_avro_node *node, tb_bytes in, tb_arena *arena,
                               tb_value *out, tb_error *err)
{
    decoding job = {in, 4 * (uint64_t)in.size + SPARE_VALUES, arena, err, TB_OK};
    return decode(&job, node, out) ? job.fault : malformed(&job);
}

tb_status tb_avro_decode(const tb_avro_node *record, const int32_t *slots, tb_bytes *in,
                         tb_arena *arena, tb_value *row, tb_error *err)
{
    for (uint32_t i = 0; i < record->target->field_count; i++)
        if (!slots || slots[i] >= 0)
            row[slots ? slots[i] : (int32_t)i] = record->blank[i];
    decoding job = {*in, 4 * (uint64_t)in->size + SPARE_VALUES, arena, err, TB_OK};
    if (!decode_fields(&job, record, slots, "column", row))
        return malformed(&job);
    *in = job.in;
    return job.fault;
}
