#include "query/engine/to_vectors.h"

#include "columns/to_rows.h"
#include "common/decimal.h"

/* DuckDB expects the parts of a null struct or fixed array to be null too. */
static void write_null(const tb_layout *layout, duckdb_vector vector, idx_t at)
{
    tb_duck.vector_ensure_validity_writable(vector);
    tb_duck.vector_get_validity(vector)[at / 64] &= ~(UINT64_C(1) << at % 64);
    for (uint32_t i = 0; layout->carrier.kind == TB_ROW && i < layout->carrier.field_count; i++)
        write_null(&layout->children[i], tb_duck.struct_vector_get_child(vector, i), at);
    for (uint32_t i = 0; i < layout->array_size; i++)
        write_null(layout->children, tb_duck.array_vector_get_child(vector),
                   at * layout->array_size + i);
}

__attribute__((always_inline)) static inline void write_integer(uint8_t width, void *data, idx_t at,
                                                                tb_int128 number)
{
    if (width == 8)
        ((int64_t *)data)[at] = (int64_t)number;
    else if (width == 4)
        ((int32_t *)data)[at] = (int32_t)number;
    else if (width == 2)
        ((int16_t *)data)[at] = (int16_t)number;
    else if (width == 1)
        ((int8_t *)data)[at] = (int8_t)number;
    else
        memcpy((char *)data + at * sizeof number, &number, sizeof number);
}

/* See trim_sign in from_vectors.c. */
static tb_int128 extend_sign(tb_value bytes)
{
    tb_int128 number = ((uint8_t)bytes.data[bytes.size - 1] ^ 0x80) - 0x80;
    for (uint32_t i = bytes.size - 1; i-- > 0;)
        number = number * 256 + (uint8_t)bytes.data[i];
    return number;
}

static void write_text(tb_vector_writer *writer, duckdb_vector vector, duckdb_string_t *data,
                       idx_t at, tb_value text)
{
    if (text.size > sizeof data->value.inlined.inlined) {
        tb_duck.unsafe_vector_assign_string_element_len(vector, at, text.data, text.size);
        writer->written_bytes += text.size;
        return;
    }
    data[at] = (duckdb_string_t){.value.inlined.length = text.size};
    if (text.size)
        memcpy(data[at].value.inlined.inlined, text.data, text.size);
}

static tb_status write_decimal(const tb_layout *layout, void *data, idx_t at,
                               const tb_decimal *number, tb_error *err)
{
    const tb_type *type = &layout->carrier;
    tb_decimal fitted = *number;
    if (number->scale != type->scale &&
        (!tb_decimal_fit(number, type, &fitted) || tb_decimal_compare(number, &fitted) != 0))
        return tb_error_set(err, TB_INVALID,
                            "a DECIMAL with no precision is read as DECIMAL(%d,%d), which cannot "
                            "hold one of its values. CAST the field in a select first",
                            type->precision, type->scale);
    write_integer(layout->width, data, at, tb_decimal_unscaled(&fitted));
    return TB_OK;
}

static tb_status write_list(tb_vector_writer *writer, const tb_layout *layout, duckdb_vector vector,
                            idx_t at, tb_value list, tb_error *err)
{
    uint32_t parts = layout->carrier.field_count;
    idx_t start = tb_duck.list_vector_get_size(vector), count = list.size / parts;
    if (tb_duck.list_vector_reserve(vector, start + count) != DuckDBSuccess ||
        tb_duck.list_vector_set_size(vector, start + count) != DuckDBSuccess)
        return tb_error_nomem(err);
    duckdb_list_entry *entries = tb_duck.vector_get_data(vector);
    entries[at] = (duckdb_list_entry){start, count};
    duckdb_vector items = tb_duck.list_vector_get_child(vector);
    for (uint32_t part = 0; part < parts; part++) {
        duckdb_vector into = parts == 1 ? items : tb_duck.struct_vector_get_child(items, part);
        for (idx_t i = 0; i < count; i++)
            TB_TRY(tb_vector_write_value(writer, &layout->children[part], into, start + i,
                                         list.items[i * parts + part], err));
    }
    return TB_OK;
}

static tb_status write_nested(tb_vector_writer *writer, const tb_layout *layout,
                              duckdb_vector vector, idx_t at, tb_value value, tb_error *err)
{
    if (layout->carrier.kind != TB_ROW && !layout->array_size)
        return write_list(writer, layout, vector, at, value, err);
    if (value.size != (layout->array_size ? layout->array_size : layout->carrier.field_count))
        return tb_error_set(err, TB_INVALID, "a shuffled value is damaged");
    for (uint32_t i = 0; i < value.size; i++)
        TB_TRY(layout->array_size
                   ? tb_vector_write_value(writer, layout->children,
                                           tb_duck.array_vector_get_child(vector),
                                           at * layout->array_size + i, value.items[i], err)
                   : tb_vector_write_value(writer, &layout->children[i],
                                           tb_duck.struct_vector_get_child(vector, i), at,
                                           value.items[i], err));
    return TB_OK;
}

tb_status tb_vector_write_field(tb_vector_writer *writer, const tb_layout *layout,
                                duckdb_vector vector, idx_t at, const tb_value *rows,
                                uint32_t field, size_t count, tb_error *err)
{
    tb_kind kind = layout->carrier.kind;
    uint8_t width = layout->width;
    void *data = kind == TB_ROW || layout->array_size ? NULL : tb_duck.vector_get_data(vector);
    bool is_plain = width && kind != TB_FLOAT && kind != TB_DECIMAL && kind != TB_BYTES;
    writer->written_bytes += count * (width ? width : sizeof(duckdb_string_t));
    for (size_t i = 0; i < count; i++, at++) {
        const tb_value *value = &rows[i].items[field];
        if (value->is_null)
            write_null(layout, vector, at);
        else if (!data || tb_kind_is_nested(kind))
            TB_TRY(write_nested(writer, layout, vector, at, *value, err));
        else if (is_plain)
            write_integer(width, data, at, value->i64);
        else if (!width)
            write_text(writer, vector, data, at, *value);
        else if (kind == TB_FLOAT)
            ((float *)data)[at] = (float)value->f64;
        else if (kind == TB_DECIMAL)
            TB_TRY(write_decimal(layout, data, at, value->decimal, err));
        else if (value->size && value->size <= width)
            write_integer(width, data, at, extend_sign(*value));
        else
            return tb_error_set(err, TB_INVALID, "a shuffled value is damaged");
    }
    return TB_OK;
}

tb_status tb_vector_write_value(tb_vector_writer *writer, const tb_layout *layout,
                                duckdb_vector vector, idx_t at, tb_value value, tb_error *err)
{
    tb_value row = tb_nested(&value, 1);
    return tb_vector_write_field(writer, layout, vector, at, &row, 0, 1, err);
}

static tb_status write_as_values(tb_vector_writer *writer, const tb_layout *layout,
                                 duckdb_vector vector, idx_t at, const tb_type *type,
                                 const tb_arrow_array *array, int64_t start, size_t count,
                                 tb_error *err)
{
    tb_arena_reset(&writer->scratch);
    tb_value *values = tb_arena_array(&writer->scratch, 2 * count, sizeof *values);
    if (!values || !tb_array_to_values(type, array, start, count, values, 1, &writer->scratch))
        return tb_error_nomem(err);
    tb_value *rows = values + count;
    for (size_t i = 0; i < count; i++)
        rows[i] = tb_nested(&values[i], 1);
    return tb_vector_write_field(writer, layout, vector, at, rows, 0, count, err);
}

tb_status tb_vector_write_array(tb_vector_writer *writer, const tb_layout *layout,
                                duckdb_vector vector, idx_t at, const tb_type *type,
                                const tb_arrow_array *array, int64_t start, size_t count,
                                tb_error *err)
{
    tb_kind kind = type->kind;
    uint8_t width = layout->width;
    if (tb_kind_is_nested(kind) || array->n_buffers == 0 || (kind == TB_BYTES && width))
        return write_as_values(writer, layout, vector, at, type, array, start, count, err);

    char *data = tb_duck.vector_get_data(vector);
    int64_t first = array->offset + start;
    if (width && width == tb_array_width(kind))
        memcpy(data + at * width, (const char *)array->buffers[1] + first * width, count * width);
    else if (kind == TB_DECIMAL)
        for (size_t i = 0; i < count; i++)
            write_integer(width, data, at + i, tb_array_unscaled(array, first + (int64_t)i));
    else if (kind == TB_BOOLEAN)
        for (size_t i = 0; i < count; i++)
            data[at + i] = (char)tb_bit_at(array->buffers[1], first + (int64_t)i);
    else
        for (size_t i = 0; i < count; i++)
            write_text(writer, vector, (duckdb_string_t *)data, at + i,
                       tb_array_value(TB_BYTES, array->buffers, first + (int64_t)i));
    for (size_t i = 0; array->null_count != 0 && i < count; i++)
        if (tb_array_is_null(array, first + (int64_t)i))
            write_null(layout, vector, at + i);
    writer->written_bytes += count * (width ? width : sizeof(duckdb_string_t));
    return TB_OK;
}
