/* PostgreSQL's types as Tiebeam's, and back. */
#include "common/arena_printf.h"
#include "database/postgres/session.h"
#include "database/values.h"

enum {
    TIME_DIGITS = 6,
    CENT_DIGITS = 2,
    NAME_BYTES = 63
};

typedef struct mapping {
    const char *name; /* pg_type.typname */
    tb_kind kind;
    uint32_t code;
    tb_sql_storage storage;
    int32_t limit; /* Where the type has no modifier. */
    bool ordered;
    const char *cast; /* To a type whose binary form is understood. */
} mapping;

static const mapping mappings[] = {
    {"bool", TB_BOOLEAN, TB_POSTGRES_INTEGER},
    {"int2", TB_SMALLINT, TB_POSTGRES_INTEGER, TB_SQL_FIXED_POINT, 0, true},
    {"int4", TB_INT, TB_POSTGRES_INTEGER, TB_SQL_FIXED_POINT, 0, true},
    {"int8", TB_BIGINT, TB_POSTGRES_INTEGER, TB_SQL_FIXED_POINT, 0, true},
    {"oid", TB_BIGINT, TB_POSTGRES_INTEGER, TB_SQL_FIXED_POINT, 0, false, "int8"},
    {"float4", TB_FLOAT, TB_POSTGRES_REAL, TB_SQL_FLOAT, TB_SQL_UNLIMITED},
    {"float8", TB_DOUBLE, TB_POSTGRES_REAL, TB_SQL_DOUBLE, TB_SQL_UNLIMITED},
    {"numeric", TB_DECIMAL, TB_POSTGRES_NUMERIC, TB_SQL_FIXED_POINT, TB_SQL_UNLIMITED, true},
    {"money", TB_DECIMAL, TB_POSTGRES_NUMERIC, TB_SQL_FIXED_POINT, CENT_DIGITS, false, "numeric"},
    {"date", TB_DATE, TB_POSTGRES_DATE, TB_SQL_DATE, 0, true},
    {"timestamp", TB_TIMESTAMP, TB_POSTGRES_TIMESTAMP, TB_SQL_TIMESTAMP, TIME_DIGITS, true},
    {"timestamptz", TB_TIMESTAMP, TB_POSTGRES_TIMESTAMP, TB_SQL_ZONED_TIMESTAMP, TIME_DIGITS, true},
    {"bytea", TB_BYTES, TB_POSTGRES_BLOB},
    {"text", TB_STRING, TB_POSTGRES_BLOB, .ordered = true},
    {"varchar", TB_STRING, TB_POSTGRES_BLOB, TB_SQL_TEXT, TB_SQL_UNLIMITED, true},
    {"bpchar", TB_STRING, TB_POSTGRES_BLOB, TB_SQL_TEXT, TB_SQL_UNLIMITED, true},
    {"name", TB_STRING, TB_POSTGRES_CLIPPED_TEXT, TB_SQL_AS_GIVEN, NAME_BYTES, true},
    {"char", TB_STRING, TB_POSTGRES_CLIPPED_TEXT, TB_SQL_AS_GIVEN, 1, false, "text"},
    {"citext", TB_STRING, TB_POSTGRES_BLOB, .ordered = true},
    {"json", TB_STRING, TB_POSTGRES_JSON},
    {"jsonb", TB_STRING, TB_POSTGRES_JSON, .cast = "text"},
    {"uuid", TB_STRING, TB_POSTGRES_BLOB, .ordered = true, .cast = "text"},
    {"time", TB_STRING, TB_POSTGRES_BLOB, TB_SQL_TIME, TIME_DIGITS, true, "text"},
    {"timetz", TB_STRING, TB_POSTGRES_BLOB, TB_SQL_DURATION, TIME_DIGITS, false, "text"},
    {"interval", TB_STRING, TB_POSTGRES_BLOB, TB_SQL_DURATION, TIME_DIGITS, false, "text"},
    {"enum", TB_STRING, TB_POSTGRES_BLOB, .ordered = true, .cast = "text"},
};
static const mapping any_other = {"", TB_STRING, TB_POSTGRES_BLOB, .cast = "text"};

/* Steps down through domains and one level of array. Gives the type's own name, and then the
 * mapping name, the modifier of the last domain, and whether an array was passed. */
static const char type_query[] =
    "WITH RECURSIVE chain (type, modifier, is_array, depth) AS (SELECT $1::oid, -1, false, 0 "
    "UNION ALL SELECT CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, "
    "greatest(modifier, t.typtypmod), is_array OR t.typtype <> 'd', depth + 1 "
    "FROM chain JOIN pg_type t ON t.oid = type LEFT JOIN pg_type e ON e.oid = t.typelem "
    "WHERE t.typtype = 'd' OR (e.typarray = t.oid AND NOT is_array)) "
    "SELECT format_type($1, -1), CASE typtype WHEN 'e' THEN 'enum' WHEN 'b' THEN typname END, "
    "modifier, is_array FROM chain JOIN pg_type ON oid = type ORDER BY depth DESC LIMIT 1";

static int32_t limit_of(const mapping *mapped, int modifier)
{
    if (modifier < 0)
        return mapped->limit;
    if (mapped->storage == TB_SQL_TEXT)
        return modifier - 4;
    /* A numeric's scale has 11 bits, with a sign. */
    if (mapped->storage == TB_SQL_FIXED_POINT)
        return (((modifier - 4) & 0x7ff) ^ 0x400) - 0x400;
    return (modifier & 0xffff) < mapped->limit ? modifier & 0xffff : mapped->limit;
}

static tb_type mapped_type(const mapping *mapped, int modifier)
{
    if (mapped->kind != TB_DECIMAL)
        return tb_nullable(tb_scalar_type(mapped->kind));
    /* The modifier is 4 more than the precision and scale, in 16 bits each; -1 for none. */
    return modifier < 4 ? tb_sql_decimal_type(0, 0)
                        : tb_sql_decimal_type((modifier - 4) >> 16, (modifier - 4) & 0xffff);
}

static tb_status map_column(const PGresult *about, int modifier, tb_arena *arena,
                            tb_sql_column *column, tb_error *err)
{
    if (!PQntuples(about))
        return tb_error_set(err, TB_INVALID, "the type of column '%s' is gone", column->name);
    const mapping *mapped = &any_other;
    for (size_t i = 0; i < TB_COUNT(mappings); i++)
        if (strcmp(mappings[i].name, PQgetvalue(about, 0, 1)) == 0)
            mapped = &mappings[i];
    modifier = modifier < 0 ? (int)strtol(PQgetvalue(about, 0, 2), NULL, 10) : modifier;
    bool array = *PQgetvalue(about, 0, 3) == 't';

    tb_field *element = tb_arena_array(arena, 1, sizeof *element);
    column->type_name = tb_arena_strdup(arena, PQgetvalue(about, 0, 0));
    column->fetch_suffix =
        mapped->cast ? tb_arena_printf(arena, "::%s%s", mapped->cast, array ? "[]" : "") : "";
    if (!element || !column->type_name || !column->fetch_suffix)
        return tb_error_nomem(err);
    /* A cast would add "/32" to an address, which is not how PostgreSQL shows one. */
    if (strcmp(column->type_name, "inet") == 0) {
        column->fetch_prefix = "abbrev(";
        column->fetch_suffix = ")";
    }
    *element = (tb_field){"", mapped_type(mapped, modifier)};
    column->type = array ? tb_nested_type(TB_ARRAY, element, 1) : element->type;
    column->code = mapped->code;
    column->ordered = mapped->ordered && !array;
    column->storage = mapped->storage;
    column->limit = limit_of(mapped, modifier);
    return TB_OK;
}

static tb_status describe_column(tb_postgres_session *session, const PGresult *shape, int index,
                                 tb_arena *arena, tb_sql_column *columns, tb_error *err)
{
    tb_sql_column *column = &columns[index];
    int same = 0;
    while (PQftype(shape, same) != PQftype(shape, index) ||
           PQfmod(shape, same) != PQfmod(shape, index))
        same++;
    *column = columns[same];
    column->name = tb_arena_strdup(arena, PQfname(shape, index));
    if (!column->name || same < index)
        return column->name ? TB_OK : tb_error_nomem(err);

    char oid[16];
    snprintf(oid, sizeof oid, "%u", PQftype(shape, index));
    const tb_sql_param param = tb_sql_text(oid, TB_BIGINT);
    PGresult *about;
    TB_TRY(tb_postgres_query(session, (tb_sql_statement){type_query, &param, 1}, &about, err));
    tb_status status = map_column(about, PQfmod(shape, index), arena, column, err);
    PQclear(about);
    return status;
}

static tb_status describe(tb_postgres_session *session, const char *query, tb_arena *arena,
                          tb_sql_columns *out, tb_error *err)
{
    PGresult *shape;
    TB_TRY(
        tb_postgres_answer(session, PQsendPrepare(session->pg, "", query, 0, NULL), &shape, err));
    PQclear(shape);
    TB_TRY(tb_postgres_answer(session, PQsendDescribePrepared(session->pg, ""), &shape, err));

    out->count = (size_t)PQnfields(shape);
    out->items = tb_arena_array(arena, out->count, sizeof *out->items);
    tb_status status = out->items ? TB_OK : tb_error_nomem(err);
    for (int i = 0; i < PQnfields(shape) && status == TB_OK; i++)
        status = describe_column(session, shape, i, arena, out->items, err);
    PQclear(shape);
    return status;
}

/* Only a transaction keeps a pooler from swapping the session between the two requests. */
tb_status tb_postgres_describe(void *connection, const char *query, tb_arena *arena,
                               tb_sql_columns *out, tb_error *err)
{
    tb_postgres_session *session = connection;
    if (PQtransactionStatus(session->pg) != PQTRANS_IDLE)
        return describe(session, query, arena, out, err);
    TB_TRY(tb_postgres_execute(session, "BEGIN", err));
    tb_status status = describe(session, query, arena, out, err);
    if (status != TB_IO)
        TB_TRY(tb_postgres_execute(session, "ROLLBACK", err));
    return status;
}

static bool is_flat_array(const tb_type *type)
{
    return type->kind == TB_ARRAY && !tb_kind_is_nested(type->fields[0].type.kind);
}

void tb_postgres_write_type(const tb_type *type, bool is_key, tb_buffer *out)
{
    static const char *const names[] = {[TB_BOOLEAN] = "boolean",
                                        [TB_TINYINT] = "smallint",
                                        [TB_SMALLINT] = "smallint",
                                        [TB_INT] = "integer",
                                        [TB_BIGINT] = "bigint",
                                        [TB_FLOAT] = "real",
                                        [TB_DOUBLE] = "double precision",
                                        [TB_DECIMAL] = "numeric",
                                        [TB_STRING] = "text",
                                        [TB_BYTES] = "bytea",
                                        [TB_DATE] = "date",
                                        [TB_TIMESTAMP] = "timestamptz",
                                        [TB_ARRAY] = "jsonb",
                                        [TB_MAP] = "jsonb",
                                        [TB_ROW] = "jsonb"};
    (void)is_key;
    const tb_type *item = is_flat_array(type) ? &type->fields[0].type : type;
    tb_buffer_printf(out, "%s", names[item->kind]);
    if (item->kind == TB_DECIMAL && item->precision)
        tb_buffer_printf(out, "(%u,%u)", item->precision, item->scale);
    if (item != type)
        tb_buffer_printf(out, "[]");
}

static void write_array_item(const tb_type *type, tb_value item, tb_buffer *out)
{
    if (type->kind == TB_BYTES) {
        tb_buffer_printf(out, "\\\\x");
        for (uint32_t i = 0; i < item.size; i++)
            tb_buffer_printf(out, "%02x", (uint8_t)item.data[i]);
    } else if (type->kind == TB_STRING) {
        for (uint32_t i = 0; i < item.size; i++) {
            tb_buffer_append(out, "\\", item.data[i] == '"' || item.data[i] == '\\');
            tb_buffer_append(out, &item.data[i], 1);
        }
    } else {
        tb_sql_write_value(type, item, out);
    }
}

static void write_array(const tb_type *item_type, tb_value array, tb_buffer *out)
{
    tb_buffer_printf(out, "{");
    for (uint32_t i = 0; i < array.size; i++) {
        tb_buffer_printf(out, "%s%s", i ? "," : "", array.items[i].is_null ? "NULL" : "\"");
        if (!array.items[i].is_null) {
            write_array_item(item_type, array.items[i], out);
            tb_buffer_printf(out, "\"");
        }
    }
    tb_buffer_printf(out, "}");
}

tb_status tb_postgres_write_value(const tb_type *type, tb_value value, tb_buffer *out,
                                  tb_error *err)
{
    (void)err;
    if (is_flat_array(type))
        write_array(&type->fields[0].type, value, out);
    else
        tb_sql_write_value(type, value, out);
    return TB_OK;
}

tb_status tb_postgres_adapt_value(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                                  tb_error *err)
{
    (void)arena;
    tb_bytes text = param->bytes;
    if (column->code == TB_POSTGRES_JSON && column->type.kind != TB_ARRAY &&
        param->kind == TB_ARRAY && *text.data == '{')
        return tb_error_set(err, TB_INVALID, "an array of scalars needs an array column, not JSON");
    if (column->code == TB_POSTGRES_CLIPPED_TEXT && column->type.kind != TB_ARRAY &&
        text.size > (size_t)column->limit)
        return tb_sql_would_change(text, "be cut short", err);
    /* Only bytea takes raw bytes: any other type would read them as its own binary form. */
    param->kind = column->type.kind == TB_BYTES ? TB_BYTES : TB_STRING;
    if (param->kind != TB_BYTES && memchr(text.data, '\0', text.size))
        return tb_error_set(err, TB_INVALID, "PostgreSQL cannot store a NUL character in text");
    return TB_OK;
}
