#include "columns/builder.h"

#include "columns/to_rows.h"

enum {
    WIDE_DECIMAL_BYTES = 32
};

static const char *const formats[] = {
    [TB_BOOLEAN] = "b", [TB_TINYINT] = "c", [TB_SMALLINT] = "s", [TB_INT] = "i",
    [TB_BIGINT] = "l",  [TB_FLOAT] = "f",   [TB_DOUBLE] = "g",   [TB_DECIMAL] = "",
    [TB_STRING] = "u",  [TB_BYTES] = "z",   [TB_DATE] = "tdD",   [TB_TIMESTAMP] = "tsu:UTC",
    [TB_ARRAY] = "+l",  [TB_MAP] = "+m",    [TB_ROW] = "+s",
};

static void release_schema(tb_arrow_schema *schema)
{
    schema->release = NULL;
}

void tb_array_forget(tb_arrow_array *array)
{
    array->release = NULL;
}

typedef struct build_rules {
    const char *holder;
    bool widens_decimals;
    tb_arena *arena;
} build_rules;

static tb_status init(tb_builder *builder, const char *name, const tb_type *type,
                      const build_rules *rules, tb_error *err);

/* A map has one child, a struct of a key and a value. */
static tb_status init_entries(tb_builder *map, const build_rules *rules, tb_error *err)
{
    tb_type *entry = tb_arena_alloc(rules->arena, sizeof *entry);
    if (!entry)
        return tb_error_nomem(err);
    *entry = tb_nested_type(TB_KV, map->type->fields, 2);
    TB_TRY(init(map->children, "key_value", entry, rules, err));
    map->children->children[0].schema.flags = 0;
    return TB_OK;
}

static tb_status init_children(tb_builder *builder, const build_rules *rules, tb_error *err)
{
    tb_arena *arena = rules->arena;
    const tb_type *type = builder->type;
    size_t count = type->kind == TB_MAP ? 1 : type->field_count;
    builder->children = tb_arena_array(arena, count, sizeof *builder->children);
    builder->schema.children = tb_arena_array(arena, count, sizeof(void *));
    builder->array.children = tb_arena_array(arena, count, sizeof(void *));
    if (!builder->children || !builder->schema.children || !builder->array.children)
        return tb_error_nomem(err);
    builder->schema.n_children = builder->array.n_children = (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        builder->schema.children[i] = &builder->children[i].schema;
        builder->array.children[i] = &builder->children[i].array;
        const char *name = type->kind == TB_ROW     ? type->fields[i].name
                           : type->kind == TB_ARRAY ? "element"
                           : i                      ? "value"
                                                    : "key";
        TB_TRY(type->kind == TB_MAP
                   ? init_entries(builder, rules, err)
                   : init(&builder->children[i], name, &type->fields[i].type, rules, err));
    }
    return TB_OK;
}

static tb_status init(tb_builder *builder, const char *name, const tb_type *type,
                      const build_rules *rules, tb_error *err)
{
    const char *holder = rules->holder;
    tb_kind kind = type->kind == TB_KV ? TB_ROW : type->kind;
    *builder = (tb_builder){type, .holder = holder, .width = tb_array_width(kind)};
    builder->schema =
        (tb_arrow_schema){formats[kind], name, .flags = type->nullable ? ARROW_FLAG_NULLABLE : 0,
                          .release = release_schema};
    if (kind == TB_DECIMAL && !type->precision && rules->widens_decimals) {
        builder->width = WIDE_DECIMAL_BYTES;
        builder->schema.format = "d:76,38,256";
        return TB_OK;
    }
    if (kind == TB_DECIMAL && !type->precision)
        return tb_error_set(err, TB_INVALID,
                            "%s needs a precision for the decimal '%s'; cast it to DECIMAL(p,s)",
                            holder, name);
    if (kind == TB_DECIMAL) {
        snprintf(builder->format, sizeof builder->format, "d:%u,%u", type->precision, type->scale);
        builder->schema.format = builder->format;
    }
    return tb_kind_is_nested(kind) ? init_children(builder, rules, err) : TB_OK;
}

tb_status tb_builder_init(tb_builder *builder, const tb_field *field, const char *holder,
                          tb_arena *arena, tb_error *err)
{
    return init(builder, field->name, &field->type, &(build_rules){holder, false, arena}, err);
}

tb_status tb_builder_init_wide(tb_builder *builder, const tb_field *field, const char *holder,
                               tb_arena *arena, tb_error *err)
{
    return init(builder, field->name, &field->type, &(build_rules){holder, true, arena}, err);
}

void tb_builder_deinit(tb_builder *builder)
{
    for (int64_t i = 0; i < builder->schema.n_children; i++)
        tb_builder_deinit(&builder->children[i]);
    tb_buffer_deinit(&builder->validity);
    tb_buffer_deinit(&builder->offsets);
    tb_buffer_deinit(&builder->data);
}

static void add_bit(tb_buffer *bits, int64_t index, bool bit)
{
    if (index % 8 == 0)
        tb_buffer_append_byte(bits, bit);
    else if (!bits->failed)
        bits->data[index / 8] = (char)(bits->data[index / 8] | bit << index % 8);
}

/* Two's complement multiplies as if it had no sign. */
static void store_wide_decimal(const tb_decimal *decimal, char *room)
{
    uint32_t limbs[WIDE_DECIMAL_BYTES / sizeof(uint32_t)];
    memset(limbs, decimal->high < 0 ? 0xff : 0, sizeof limbs);
    memcpy(limbs, &(tb_int128){tb_decimal_unscaled(decimal)}, sizeof(tb_int128));
    for (int32_t left = TB_MAX_DECIMAL_DIGITS - decimal->scale; left > 0; left -= 9) {
        uint64_t carry = 0, factor = (uint64_t)tb_power_of_ten(left < 9 ? left : 9);
        for (size_t i = 0; i < TB_COUNT(limbs); i++, carry >>= 32) {
            carry += limbs[i] * factor;
            limbs[i] = (uint32_t)carry;
        }
    }
    memcpy(room, limbs, sizeof limbs);
}

/* Arrow is little-endian wherever Tiebeam runs, so a narrower integer is the first bytes of a wide
 * one. */
static tb_status add_fixed(tb_builder *builder, tb_value value, tb_error *err)
{
    tb_kind kind = builder->type->kind;
    char *room = tb_buffer_reserve(&builder->data, WIDE_DECIMAL_BYTES);
    if (!room)
        return tb_error_nomem(err);
    builder->data.size += builder->width;
    if (value.is_null)
        memset(room, 0, WIDE_DECIMAL_BYTES);
    else if (builder->width == WIDE_DECIMAL_BYTES)
        store_wide_decimal(value.decimal, room);
    else if (kind == TB_DECIMAL)
        memcpy(room, &(tb_int128){tb_decimal_unscaled(value.decimal)}, sizeof(tb_int128));
    else if (kind == TB_FLOAT)
        memcpy(room, &(float){(float)value.f64}, sizeof(float));
    else if (kind == TB_DATE && value.i64 != (int32_t)value.i64)
        return tb_error_set(err, TB_INVALID, "'%s' holds a date that %s cannot",
                            builder->schema.name, builder->holder);
    else
        memcpy(room, &value.i64, sizeof value.i64);
    return TB_OK;
}

static tb_status add(tb_builder *builder, tb_value value, bool parent_is_null, tb_error *err);

static tb_status add_items(tb_builder *builder, tb_value value, tb_error *err)
{
    const tb_type *type = builder->type;
    if (type->kind == TB_ROW || type->kind == TB_KV) {
        for (uint32_t i = 0; i < type->field_count; i++)
            TB_TRY(add(&builder->children[i], value.is_null ? value : value.items[i], value.is_null,
                       err));
        return TB_OK;
    }
    for (uint32_t i = 0; !value.is_null && i < value.size; i += type->field_count)
        TB_TRY(add(builder->children,
                   type->kind == TB_MAP ? tb_nested(&value.items[i], 2) : value.items[i], false,
                   err));
    return TB_OK;
}

static void add_offset(tb_builder *builder)
{
    int64_t offset =
        builder->children ? builder->children->array.length : (int64_t)builder->data.size;
    builder->offsets.failed |= offset > INT32_MAX;
    tb_buffer_append(&builder->offsets, &(int32_t){(int32_t)offset}, sizeof(int32_t));
}

static tb_status refuse_null(const tb_builder *builder, tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "'%s' is null, but is declared NOT NULL",
                        builder->schema.name);
}

/* Under a null struct, a field that cannot be null gets an empty value instead. */
static tb_status add(tb_builder *builder, tb_value value, bool parent_is_null, tb_error *err)
{
    bool nullable = builder->schema.flags & ARROW_FLAG_NULLABLE;
    if (value.is_null && !nullable && !parent_is_null)
        return refuse_null(builder, err);
    int64_t index = builder->array.length++;
    if (nullable) {
        add_bit(&builder->validity, index, !value.is_null);
        builder->array.null_count += value.is_null;
    }
    if (builder->width)
        return add_fixed(builder, value, err);
    if (tb_array_has_offsets(builder->type->kind))
        add_offset(builder);
    if (builder->children)
        return add_items(builder, value, err);
    if (builder->type->kind == TB_BOOLEAN)
        add_bit(&builder->data, index, !value.is_null && value.i64);
    else if (!value.is_null)
        tb_buffer_append(&builder->data, value.data, value.size);
    return TB_OK;
}

/* Values that lie `stride` apart; or, with a `field` that is not negative, that field of them. */
typedef struct run {
    const tb_value *values;
    size_t stride;
    size_t count;
    int64_t field;
} run;

static inline const tb_value *value_at(run values, size_t index)
{
    const tb_value *value = &values.values[index * values.stride];
    return values.field < 0 ? value : &value->items[values.field];
}

/* Appends to the first `length` bits one for each value: whether it is not null, or else is true.
 * Returns how many are set. */
__attribute__((always_inline)) static inline size_t add_bits(tb_buffer *bits, size_t length,
                                                             run values, bool of_truth)
{
    if (!tb_buffer_reserve(bits, values.count / 8 + 2))
        return 0;
    uint8_t *out = (uint8_t *)bits->data + length / 8;
    unsigned place = length % 8, byte = place ? *out : 0;
    size_t set = 0;
    for (size_t i = 0; i < values.count; i++) {
        const tb_value *value = value_at(values, i);
        unsigned bit = !value->is_null && (!of_truth || value->i64);
        set += bit;
        byte |= bit << place;
        if (++place == 8) {
            *out++ = (uint8_t)byte;
            place = byte = 0;
        }
    }
    *out = (uint8_t)byte;
    bits->size = (length + values.count + 7) / 8;
    return set;
}

/* Each is stored as eight bytes, of which the next overwrites those beyond the width. */
__attribute__((always_inline)) static inline void add_words(tb_builder *builder, run values)
{
    size_t width = builder->width;
    char *out = tb_buffer_reserve(&builder->data, values.count * width + sizeof(int64_t));
    if (!out)
        return;
    for (size_t i = 0; i < values.count; i++) {
        const tb_value *value = value_at(values, i);
        memcpy(out + i * width, &(int64_t){value->is_null ? 0 : value->i64}, sizeof(int64_t));
    }
    builder->data.size += values.count * width;
}

__attribute__((always_inline)) static inline void add_blobs(tb_builder *builder, run values)
{
    size_t total = 0, end = builder->data.size;
    for (size_t i = 0; i < values.count; i++)
        total += value_at(values, i)->is_null ? 0 : value_at(values, i)->size;
    builder->offsets.failed |= end + total > INT32_MAX;
    char *offsets = tb_buffer_reserve(&builder->offsets, values.count * sizeof(int32_t));
    if (builder->offsets.failed || !tb_buffer_reserve(&builder->data, total))
        return;
    char *data = builder->data.data;
    for (size_t i = 0; i < values.count; i++) {
        const tb_value *value = value_at(values, i);
        memcpy(offsets + i * sizeof(int32_t), &(int32_t){(int32_t)end}, sizeof(int32_t));
        if (!value->is_null && value->size) {
            memcpy(data + end, value->data, value->size);
            end += value->size;
        }
    }
    builder->offsets.size += values.count * sizeof(int32_t);
    builder->data.size = end;
}

/* Inlined with all that it calls, so that the loops know which kind of run they have. */
__attribute__((always_inline)) static inline tb_status add_run(tb_builder *builder, run values,
                                                               tb_error *err)
{
    tb_kind kind = builder->type->kind;
    if (builder->children || kind == TB_DECIMAL || kind == TB_FLOAT || kind == TB_DATE) {
        for (size_t i = 0; i < values.count; i++)
            TB_TRY(add(builder, *value_at(values, i), false, err));
        return TB_OK;
    }
    size_t length = (size_t)builder->array.length;
    size_t nulls = values.count - add_bits(&builder->validity, length, values, false);
    TB_TRY(tb_buffer_check(&builder->validity, err));
    if (nulls && !(builder->schema.flags & ARROW_FLAG_NULLABLE))
        return refuse_null(builder, err);
    builder->array.null_count += (int64_t)nulls;
    builder->array.length += (int64_t)values.count;
    if (kind == TB_BOOLEAN)
        add_bits(&builder->data, length, values, true);
    else if (builder->width)
        add_words(builder, values);
    else
        add_blobs(builder, values);
    TB_TRY(tb_buffer_check(&builder->offsets, err));
    return tb_buffer_check(&builder->data, err);
}

tb_status tb_builder_add_values(tb_builder *builder, const tb_value *values, size_t stride,
                                size_t count, tb_error *err)
{
    return add_run(builder, (run){values, stride, count, -1}, err);
}

tb_status tb_builder_add_rows(tb_builder *builder, const tb_value *rows, size_t count,
                              tb_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (rows[i].is_null)
            return refuse_null(builder, err);
    builder->array.length += (int64_t)count;
    for (uint32_t i = 0; i < builder->type->field_count; i++) {
        tb_builder *child = &builder->children[i];
        if (child->is_skipped)
            child->array.length = child->array.null_count = builder->array.length;
        else
            TB_TRY(add_run(child, (run){rows, 1, count, i}, err));
    }
    return TB_OK;
}

/* Appends to the first `length` bits those of `from` that begin at `at`; or ones, if it is NULL. */
static void copy_bits(tb_buffer *bits, size_t length, const uint8_t *from, size_t at, size_t count)
{
    if (!tb_buffer_reserve(bits, count / 8 + 2))
        return;
    uint8_t *out = (uint8_t *)bits->data + length / 8;
    unsigned place = length % 8, pending = place ? *out : 0;
    for (size_t done = 0; done < count;) {
        /* As many as the next byte of `from` has left. */
        unsigned shift = from ? (at + done) % 8 : 0;
        unsigned taken = count - done < 8 - shift ? (unsigned)(count - done) : 8 - shift;
        pending |= ((from ? from[(at + done) / 8] : 255U) >> shift & ((1U << taken) - 1)) << place;
        done += taken;
        if ((place += taken) >= 8) {
            *out++ = (uint8_t)pending;
            pending >>= 8;
            place -= 8;
        }
    }
    *out = (uint8_t)pending;
    bits->size = (length + count + 7) / 8;
}

static void copy_blobs(tb_builder *builder, const tb_arrow_array *array, size_t at, size_t count)
{
    const int32_t *offsets = (const int32_t *)array->buffers[1] + at;
    size_t total = (size_t)(offsets[count] - offsets[0]);
    builder->offsets.failed |= builder->data.size + total > INT32_MAX;
    int32_t *out = (int32_t *)tb_buffer_reserve(&builder->offsets, count * sizeof *out);
    if (builder->offsets.failed)
        return;
    int32_t shift = (int32_t)builder->data.size - offsets[0];
    for (size_t i = 0; i < count; i++)
        out[i] = offsets[i] + shift;
    builder->offsets.size += count * sizeof *out;
    if (total > 0)
        tb_buffer_append(&builder->data, (const char *)array->buffers[2] + offsets[0], total);
}

static tb_status add_as_values(tb_builder *builder, const tb_arrow_array *array, int64_t start,
                               size_t count, tb_error *err)
{
    tb_arena arena = {0};
    tb_value *values = tb_arena_alloc(&arena, count * sizeof *values);
    tb_status status =
        values && tb_array_to_values(builder->type, array, start, count, values, 1, &arena)
            ? tb_builder_add_values(builder, values, 1, count, err)
            : tb_error_nomem(err);
    tb_arena_deinit(&arena);
    return status;
}

static tb_status add_array(tb_builder *builder, const tb_arrow_array *array, int64_t start,
                           size_t count, tb_error *err)
{
    size_t nulls = tb_array_count_nulls(array, start, count);
    if (builder->children || nulls == count)
        return add_as_values(builder, array, start, count, err);
    if (nulls && !(builder->schema.flags & ARROW_FLAG_NULLABLE))
        return refuse_null(builder, err);
    size_t length = (size_t)builder->array.length, at = (size_t)(array->offset + start);
    builder->array.null_count += (int64_t)nulls;
    builder->array.length += (int64_t)count;
    copy_bits(&builder->validity, length, nulls ? array->buffers[0] : NULL, at, count);
    if (builder->type->kind == TB_BOOLEAN)
        copy_bits(&builder->data, length, array->buffers[1], at, count);
    else if (builder->width)
        tb_buffer_append(&builder->data, (const char *)array->buffers[1] + at * builder->width,
                         count * builder->width);
    else
        copy_blobs(builder, array, at, count);
    TB_TRY(tb_buffer_check(&builder->validity, err));
    TB_TRY(tb_buffer_check(&builder->offsets, err));
    return tb_buffer_check(&builder->data, err);
}

tb_status tb_builder_add_batch(tb_builder *builder, const tb_arrow_array *batch, tb_error *err)
{
    builder->array.length += batch->length;
    for (uint32_t i = 0; i < builder->type->field_count; i++)
        TB_TRY(add_array(&builder->children[i], batch->children[i], batch->offset,
                         (size_t)batch->length, err));
    return TB_OK;
}

size_t tb_builder_bytes(const tb_builder *builder)
{
    size_t bytes = builder->offsets.size + builder->data.size;
    for (int64_t i = 0; i < builder->array.n_children; i++)
        bytes += tb_builder_bytes(&builder->children[i]);
    return bytes;
}

tb_status tb_builder_seal(tb_builder *builder, tb_error *err)
{
    tb_arrow_array *array = &builder->array;
    array->buffers = builder->buffers;
    array->release = tb_array_forget;
    array->n_buffers = 0;
    if (builder->is_skipped) {
        array->n_children = 0;
        return TB_OK;
    }
    builder->buffers[array->n_buffers++] = array->null_count ? builder->validity.data : NULL;
    if (tb_array_has_offsets(builder->type->kind)) {
        add_offset(builder);
        builder->buffers[array->n_buffers++] = builder->offsets.data;
    }
    if (!builder->children)
        builder->buffers[array->n_buffers++] = tb_buffer_text(&builder->data);
    if (builder->validity.failed || builder->offsets.failed || builder->data.failed)
        return tb_error_nomem(err);
    for (int64_t i = 0; builder->children && i < array->n_children; i++)
        TB_TRY(tb_builder_seal(&builder->children[i], err));
    return TB_OK;
}

void tb_builder_clear(tb_builder *builder)
{
    builder->array.length = builder->array.null_count = 0;
    builder->validity.size = builder->offsets.size = builder->data.size = 0;
    for (int64_t i = 0; i < builder->array.n_children; i++)
        tb_builder_clear(&builder->children[i]);
}
