/* MySQL's types as Tiebeam's, and back. */
#include <math.h>

#include "common/parse.h"
#include "database/exact.h"
#include "database/mysql/session.h"
#include "database/values.h"

enum {
    BINARY_CHARSET = 63,
    CHARACTER_BYTES = 4, /* Of the connection's utf8mb4, in which lengths are given. */
    FIRST_YEAR = 1901,
    /* Of the column that is created for a DECIMAL with no precision. */
    WIDE_PRECISION = 65,
    WIDE_SCALE = 30
};

/* Only these collations tell "a" from "a ". Each server skips the comment meant for the other. */
static const char text_key_type[] = "VARCHAR(255) CHARACTER SET utf8mb4 "
                                    "/*M! COLLATE utf8mb4_nopad_bin */ "
                                    "/*!80017 COLLATE utf8mb4_0900_bin */";

static void map_integer(const MYSQL_FIELD *field, tb_kind kind, tb_sql_column *column)
{
    /* An unsigned integer needs the next wider type. */
    bool widens = field->flags & UNSIGNED_FLAG;
    column->type_name = "integer";
    column->type =
        widens && kind == TB_BIGINT ? tb_sql_decimal_type(20, 0) : tb_scalar_type(kind + widens);
    column->ordered = true;
}

static void map_as(tb_kind kind, const char *type_name, bool ordered, tb_sql_column *column)
{
    column->type = tb_scalar_type(kind);
    column->type_name = type_name;
    column->ordered = ordered;
}

static void map_column(const MYSQL_FIELD *field, tb_sql_column *column)
{
    column->code = field->type;
    switch (field->type) {
    case MYSQL_TYPE_TINY:
        if (field->length == 1)
            map_as(TB_BOOLEAN, "TINYINT(1)", false, column);
        else
            map_integer(field, TB_TINYINT, column);
        break;
    case MYSQL_TYPE_SHORT:
        map_integer(field, TB_SMALLINT, column);
        break;
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
        map_integer(field, TB_INT, column);
        break;
    case MYSQL_TYPE_LONGLONG:
        map_integer(field, TB_BIGINT, column);
        break;
    case MYSQL_TYPE_YEAR:
        map_as(TB_SMALLINT, "YEAR", false, column);
        break;
    case MYSQL_TYPE_FLOAT:
        map_as(TB_FLOAT, "FLOAT", false, column);
        break;
    case MYSQL_TYPE_DOUBLE:
        map_as(TB_DOUBLE, "DOUBLE", false, column);
        break;
    case MYSQL_TYPE_NEWDECIMAL:
        /* The length is for display: it counts the point and the sign. */
        map_as(TB_DECIMAL, "DECIMAL", true, column);
        column->type = tb_sql_decimal_type((long)field->length - (field->decimals > 0) -
                                               !(field->flags & UNSIGNED_FLAG),
                                           field->decimals);
        break;
    case MYSQL_TYPE_DATE:
        map_as(TB_DATE, "DATE", true, column);
        break;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
        map_as(TB_TIMESTAMP, "DATETIME", true, column);
        break;
    case MYSQL_TYPE_TIME:
        map_as(TB_STRING, "TIME", false, column);
        break;
    case MYSQL_TYPE_BIT:
        map_as(field->length == 1 ? TB_BOOLEAN : TB_BYTES, "BIT", false, column);
        break;
    case MYSQL_TYPE_JSON:
    case MYSQL_TYPE_NULL:
        map_as(TB_STRING, "JSON", false, column);
        break;
    case MYSQL_TYPE_GEOMETRY:
        map_as(TB_STRING, "GEOMETRY", false, column);
        column->fetch_prefix = "ST_AsText(";
        column->fetch_suffix = ")";
        break;
    default:
        if (field->charsetnr == BINARY_CHARSET)
            map_as(TB_BYTES, "binary", false, column);
        else
            map_as(TB_STRING, "text", !(field->flags & (ENUM_FLAG | SET_FLAG)), column);
    }
}

static void store_as(tb_sql_storage storage, unsigned long limit, tb_sql_column *column)
{
    column->storage = storage;
    column->limit = limit < TB_SQL_UNLIMITED ? (int32_t)limit : TB_SQL_UNLIMITED;
}

static void map_storage(const MYSQL_FIELD *field, tb_sql_column *column)
{
    tb_kind kind = column->type.kind;
    if (kind == TB_FLOAT || kind == TB_DOUBLE)
        store_as(kind == TB_FLOAT ? TB_SQL_FLOAT : TB_SQL_DOUBLE,
                 field->decimals > WIDE_SCALE ? TB_SQL_UNLIMITED : field->decimals, column);
    else if (kind <= TB_DECIMAL || field->type == MYSQL_TYPE_BIT)
        store_as(TB_SQL_FIXED_POINT, field->decimals, column);
    else if (kind == TB_DATE || kind == TB_TIMESTAMP)
        store_as(kind == TB_DATE ? TB_SQL_DATE : TB_SQL_TIMESTAMP, field->decimals, column);
    else if (field->type == MYSQL_TYPE_TIME)
        store_as(TB_SQL_DURATION, field->decimals, column);
    else if (field->flags & (ENUM_FLAG | SET_FLAG))
        column->code = MYSQL_TYPE_ENUM;
    else if (kind == TB_BYTES)
        store_as(TB_SQL_AS_GIVEN, field->length, column);
    else
        store_as(TB_SQL_TEXT, field->length / CHARACTER_BYTES, column);
}

tb_status tb_mysql_describe(void *connection, const char *query, tb_arena *arena,
                            tb_sql_columns *out, tb_error *err)
{
    tb_mysql_session *session = connection;
    TB_TRY(tb_mysql_prepare(session, query, err));
    MYSQL_RES *shape = mysql_stmt_result_metadata(session->statement);
    if (!shape)
        return tb_mysql_statement_failure(session, err);
    out->count = mysql_num_fields(shape);
    out->items = tb_arena_array(arena, out->count, sizeof *out->items);
    bool allocated = out->items;
    for (unsigned i = 0; allocated && i < out->count; i++) {
        const MYSQL_FIELD *field = mysql_fetch_field_direct(shape, i);
        map_column(field, &out->items[i]);
        map_storage(field, &out->items[i]);
        allocated = (out->items[i].name = tb_arena_strdup(arena, field->name));
    }
    mysql_free_result(shape);
    return allocated ? TB_OK : tb_error_nomem(err);
}

void tb_mysql_write_type(const tb_type *type, bool is_key, tb_buffer *out)
{
    static const char *const names[] = {[TB_BOOLEAN] = "BOOLEAN",
                                        [TB_TINYINT] = "TINYINT",
                                        [TB_SMALLINT] = "SMALLINT",
                                        [TB_INT] = "INT",
                                        [TB_BIGINT] = "BIGINT",
                                        [TB_FLOAT] = "FLOAT",
                                        [TB_DOUBLE] = "DOUBLE",
                                        [TB_STRING] = "LONGTEXT CHARACTER SET utf8mb4",
                                        [TB_BYTES] = "LONGBLOB",
                                        [TB_DATE] = "DATE",
                                        [TB_TIMESTAMP] = "DATETIME(6)",
                                        [TB_ARRAY] = "JSON",
                                        [TB_MAP] = "JSON",
                                        [TB_ROW] = "JSON"};
    if (type->kind == TB_DECIMAL)
        tb_buffer_printf(out, "DECIMAL(%d,%d)", type->precision ? type->precision : WIDE_PRECISION,
                         type->precision ? type->scale : WIDE_SCALE);
    else if (is_key && type->kind == TB_STRING)
        tb_buffer_printf(out, "%s", text_key_type);
    else if (is_key && type->kind == TB_BYTES)
        tb_buffer_printf(out, "VARBINARY(255)");
    else
        tb_buffer_printf(out, "%s", names[type->kind]);
}

tb_status tb_mysql_write_value(const tb_type *type, tb_value value, tb_buffer *out, tb_error *err)
{
    bool real = type->kind == TB_FLOAT || type->kind == TB_DOUBLE;
    if (real && !isfinite(value.f64))
        return tb_error_set(err, TB_INVALID, "MySQL cannot store NaN or infinity");
    /* The shortest text of the largest FLOAT reads as a double that is out of range. */
    tb_sql_write_value(real ? &(tb_type){TB_DOUBLE} : type, value, out);
    return TB_OK;
}

/* MySQL's JSON holds a number as a 64-bit integer or a double. MariaDB's is only text. */
static tb_status check_json_numbers(const char *json, tb_error *err)
{
    for (bool in_string = false; *json;) {
        size_t size = in_string ? 0 : strspn(json, "+-.0123456789eE");
        int64_t integer;
        if (size && !tb_parse_int64(tb_bytes_of(json, size), &integer))
            TB_TRY(tb_sql_check_double(tb_bytes_of(json, size), err));
        in_string ^= *json == '"';
        json += size ? size : 1U + (*json == '\\' && json[1]);
    }
    return TB_OK;
}

/* Whether `text` is a whole number that a list such as enum('a','1') lacks. */
static bool is_position(const char *labels, const char *text)
{
    const char *digits = text + strspn(text, " \t\n\v\f\r+-");
    const char *end = digits + strspn(digits, "0123456789");
    if (end == digits || end[strspn(end, " ")])
        return false;
    size_t size = (size_t)(end - text);
    /* A quote inside a label is doubled, so none is followed by a digit. */
    for (const char *at = labels; at && (at = strpbrk(at, "(,")); at++)
        if (at[1] == '\'' && strncmp(at + 2, text, size) == 0 && at[2 + size] == '\'')
            return false;
    return true;
}

tb_status tb_mysql_adapt_value(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                               tb_error *err)
{
    (void)arena;
    tb_bytes text = param->bytes;
    int64_t year;
    /* As a string, a number would give the bits of its characters. */
    if (column->code == MYSQL_TYPE_BIT && (param->kind == TB_FLOAT || param->kind == TB_DOUBLE))
        param->kind = TB_DECIMAL;
    if (column->code == MYSQL_TYPE_JSON)
        return check_json_numbers(text.data, err);
    if (column->code == MYSQL_TYPE_YEAR && tb_parse_int64(text, &year) && year < FIRST_YEAR &&
        (year || param->kind == TB_STRING))
        return tb_sql_would_change(text, "become another year", err);
    if (column->code == MYSQL_TYPE_ENUM &&
        (param->kind != TB_STRING || is_position(column->labels, text.data)))
        return tb_sql_would_change(text, "be taken for a position in the list of labels", err);
    if (column->code == MYSQL_TYPE_STRING && column->type.kind == TB_BYTES &&
        text.size < (size_t)column->limit)
        return tb_sql_would_change(text, "be padded with zero bytes", err);
    return TB_OK;
}
