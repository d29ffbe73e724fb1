#include "query/engine/types.h"

/* The first row for a kind gives its DuckDB type. */
static const struct scalar {
    duckdb_type id;
    tb_kind carrier;
    uint8_t width;
} scalars[] = {
    {DUCKDB_TYPE_BOOLEAN, TB_BOOLEAN, 1},
    {DUCKDB_TYPE_TINYINT, TB_TINYINT, 1},
    {DUCKDB_TYPE_SMALLINT, TB_SMALLINT, 2},
    {DUCKDB_TYPE_INTEGER, TB_INT, 4},
    {DUCKDB_TYPE_BIGINT, TB_BIGINT, 8},
    {DUCKDB_TYPE_FLOAT, TB_FLOAT, 4},
    {DUCKDB_TYPE_DOUBLE, TB_DOUBLE, 8},
    {DUCKDB_TYPE_VARCHAR, TB_STRING, 0},
    {DUCKDB_TYPE_BLOB, TB_BYTES, 0},
    {DUCKDB_TYPE_DATE, TB_DATE, 4},
    {DUCKDB_TYPE_TIMESTAMP_TZ, TB_TIMESTAMP, 8},
    {DUCKDB_TYPE_TIMESTAMP, TB_TIMESTAMP, 8},
    {DUCKDB_TYPE_UTINYINT, TB_TINYINT, 1},
    {DUCKDB_TYPE_USMALLINT, TB_SMALLINT, 2},
    {DUCKDB_TYPE_UINTEGER, TB_INT, 4},
    {DUCKDB_TYPE_UBIGINT, TB_BIGINT, 8},
    {DUCKDB_TYPE_SQLNULL, TB_INT, 4},
    {DUCKDB_TYPE_TIME, TB_BIGINT, 8},
    {DUCKDB_TYPE_TIME_NS, TB_BIGINT, 8},
    {DUCKDB_TYPE_TIME_TZ, TB_BIGINT, 8},
    {DUCKDB_TYPE_TIMESTAMP_S, TB_BIGINT, 8},
    {DUCKDB_TYPE_TIMESTAMP_MS, TB_BIGINT, 8},
    {DUCKDB_TYPE_TIMESTAMP_NS, TB_BIGINT, 8},
    {DUCKDB_TYPE_TIMESTAMP_TZ_NS, TB_BIGINT, 8},
    {DUCKDB_TYPE_HUGEINT, TB_BYTES, 16},
    {DUCKDB_TYPE_UHUGEINT, TB_BYTES, 16},
    {DUCKDB_TYPE_UUID, TB_BYTES, 16},
    {DUCKDB_TYPE_INTERVAL, TB_BYTES, 16},
    {DUCKDB_TYPE_BIT, TB_BYTES, 0},
    {DUCKDB_TYPE_BIGNUM, TB_BYTES, 0},
    {DUCKDB_TYPE_GEOMETRY, TB_BYTES, 0},
};

static duckdb_logical_type nested_type_of(const tb_type *type)
{
    duckdb_logical_type made = NULL, *parts = calloc(type->field_count + 1, sizeof *parts);
    const char **names = calloc(type->field_count + 1, sizeof *names);
    bool is_whole = parts && names && type->field_count;
    for (uint32_t i = 0; is_whole && i < type->field_count; i++) {
        names[i] = type->fields[i].name;
        parts[i] = tb_duckdb_type_of(&type->fields[i].type);
        is_whole = parts[i] != NULL;
    }
    if (is_whole && type->kind == TB_ARRAY)
        made = tb_duck.create_list_type(parts[0]);
    else if (is_whole && type->kind == TB_MAP)
        made = tb_duck.create_map_type(parts[0], parts[1]);
    else if (is_whole && type->kind == TB_ROW)
        made = tb_duck.create_struct_type(parts, names, type->field_count);
    for (uint32_t i = 0; parts && i < type->field_count; i++)
        tb_duck.destroy_logical_type(&parts[i]);
    free(parts);
    free(names);
    return made;
}

duckdb_logical_type tb_duckdb_type_of(const tb_type *type)
{
    if (type->kind == TB_DECIMAL && !type->precision)
        return tb_duck.create_decimal_type(TB_MAX_DECIMAL_DIGITS, TB_LOOSE_DECIMAL_SCALE);
    if (type->kind == TB_DECIMAL)
        return tb_duck.create_decimal_type(type->precision, type->scale);
    for (size_t i = 0; i < TB_COUNT(scalars); i++)
        if (scalars[i].carrier == type->kind)
            return tb_duck.create_logical_type(scalars[i].id);
    return nested_type_of(type);
}

static const struct scalar *find_scalar(duckdb_type id)
{
    for (size_t i = 0; i < TB_COUNT(scalars); i++)
        if (scalars[i].id == id)
            return &scalars[i];
    return NULL;
}

/* Gives a type that the caller destroys. */
typedef duckdb_logical_type part_getter(void *whole, idx_t index);

static duckdb_logical_type get_list_part(void *list, idx_t index)
{
    (void)index;
    return tb_duck.list_type_child_type(list);
}

static duckdb_logical_type get_array_part(void *array, idx_t index)
{
    (void)index;
    return tb_duck.array_type_child_type(array);
}

static duckdb_logical_type get_map_part(void *map, idx_t index)
{
    return index ? tb_duck.map_type_value_type(map) : tb_duck.map_type_key_type(map);
}

static duckdb_logical_type get_struct_part(void *row, idx_t index)
{
    return tb_duck.struct_type_child_type(row, index);
}

static duckdb_logical_type get_column(void *statement, idx_t index)
{
    return tb_duck.prepared_statement_column_logical_type(statement, index);
}

static tb_status lay_out_parts(tb_host *host, tb_kind kind, void *whole, part_getter *get,
                               idx_t count, tb_layout *out, tb_error *err)
{
    enum {
        NAME_SIZE = 16
    };
    tb_layout *children = tb_alloc(host, count, sizeof *children);
    tb_field *fields = tb_alloc(host, count, sizeof *fields);
    char *names = tb_alloc(host, count, NAME_SIZE);
    if (!children || !fields || !names)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++) {
        duckdb_logical_type part = get(whole, i);
        tb_status status = tb_layout_of(host, part, &children[i], err);
        tb_duck.destroy_logical_type(&part);
        TB_TRY(status);
        snprintf(names + i * NAME_SIZE, NAME_SIZE, "c%u", i);
        fields[i] = (tb_field){names + i * NAME_SIZE, children[i].carrier};
    }
    if (kind == TB_MAP)
        fields[0].type.nullable = false;
    out->carrier = tb_nullable(tb_nested_type(kind, fields, count));
    out->children = children;
    return TB_OK;
}

tb_status tb_layout_of(tb_host *host, duckdb_logical_type type, tb_layout *out, tb_error *err)
{
    *out = (tb_layout){0};
    duckdb_type id = tb_duck.get_type_id(type);
    if (id == DUCKDB_TYPE_LIST)
        return lay_out_parts(host, TB_ARRAY, type, get_list_part, 1, out, err);
    if (id == DUCKDB_TYPE_MAP)
        return lay_out_parts(host, TB_MAP, type, get_map_part, 2, out, err);
    if (id == DUCKDB_TYPE_ARRAY) {
        out->array_size = (uint32_t)tb_duck.array_type_array_size(type);
        return lay_out_parts(host, TB_ARRAY, type, get_array_part, 1, out, err);
    }
    /* A UNION, a VARIANT and a tuple are stored as structs too. */
    idx_t field_count = tb_duck.struct_type_child_count(type);
    if (field_count)
        return lay_out_parts(host, TB_ROW, type, get_struct_part, field_count, out, err);

    const struct scalar *scalar =
        find_scalar(id == DUCKDB_TYPE_ENUM      ? tb_duck.enum_internal_type(type)
                    : id == DUCKDB_TYPE_DECIMAL ? tb_duck.decimal_internal_type(type)
                                                : id);
    if (!scalar)
        return tb_error_set(err, TB_UNSUPPORTED, "its type cannot pass between steps");
    out->carrier = tb_nullable(tb_scalar_type(scalar->carrier));
    out->width = scalar->width;
    if (id == DUCKDB_TYPE_DECIMAL)
        out->carrier =
            (tb_type){TB_DECIMAL, true, tb_duck.decimal_width(type), tb_duck.decimal_scale(type)};
    return TB_OK;
}

tb_status tb_layout_of_result(tb_host *host, duckdb_prepared_statement statement, tb_layout *out,
                              tb_error *err)
{
    *out = (tb_layout){0};
    idx_t count = tb_duck.prepared_statement_column_count(statement);
    TB_TRY(lay_out_parts(host, TB_ROW, statement, get_column, count, out, err));
    out->carrier.nullable = false;
    return TB_OK;
}

bool tb_layout_holds(const tb_layout *layout, const tb_type *type)
{
    const tb_type *carrier = &layout->carrier;
    if (type->kind != carrier->kind || type->field_count != carrier->field_count)
        return false;
    if (type->kind == TB_DECIMAL && type->precision)
        return type->precision == carrier->precision && type->scale == carrier->scale;
    for (uint32_t i = 0; i < type->field_count; i++)
        if (!tb_layout_holds(&layout->children[i], &type->fields[i].type))
            return false;
    return true;
}
