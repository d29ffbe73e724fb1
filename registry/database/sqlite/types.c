#include "database/sqlite/types.h"

#include <float.h>
#include <math.h>

#include "common/parse.h"
#include "database/exact.h"
#include "database/values.h"

enum {
    ROWS_SAMPLED = 1000
};

/* The first fragment found decides, much as for SQLite's own column affinity. */
static tb_type declared_type(const char *declared)
{
    static const struct {
        const char *fragment;
        tb_kind kind;
    } fragments[] = {
        {"RANGE", 0},
        {"[]", 0},
        {"DECIMAL", TB_DECIMAL},
        {"NUMERIC", TB_DECIMAL},
        {"BOOL", TB_BOOLEAN},
        {"DATETIME", TB_TIMESTAMP},
        {"TIMESTAMP", TB_TIMESTAMP},
        {"DATE", TB_DATE},
        {"INTERVAL", 0},
        {"POINT", 0},
        {"INT", TB_BIGINT},
        {"CHAR", TB_STRING},
        {"CLOB", TB_STRING},
        {"TEXT", TB_STRING},
        {"BLOB", TB_BYTES},
        {"REAL", TB_DOUBLE},
        {"FLOA", TB_DOUBLE},
        {"DOUB", TB_DOUBLE},
    };
    size_t i = 0;
    while (i < TB_COUNT(fragments) && !strcasestr(declared, fragments[i].fragment))
        i++;
    tb_kind kind = i < TB_COUNT(fragments) ? fragments[i].kind : 0;
    const char *arguments = strchr(declared, '(');
    if (kind != TB_DECIMAL || !arguments)
        return tb_scalar_type(kind);
    const char *comma = strchr(arguments, ',');
    return tb_sql_decimal_type(strtol(arguments + 1, NULL, 10),
                               comma ? strtol(comma + 1, NULL, 10) : 0);
}

/* A column's `code`. See "Determination Of Column Affinity" in SQLite's manual. */
enum {
    NO_AFFINITY,
    TEXT_AFFINITY,
    NUMERIC_AFFINITY,
    REAL_AFFINITY
};

static uint32_t affinity_of(const char *declared)
{
    if (strcasestr(declared, "INT"))
        return NUMERIC_AFFINITY;
    if (strcasestr(declared, "CHAR") || strcasestr(declared, "CLOB") ||
        strcasestr(declared, "TEXT"))
        return TEXT_AFFINITY;
    if (!*declared || strcasestr(declared, "BLOB"))
        return NO_AFFINITY;
    return strcasestr(declared, "REAL") || strcasestr(declared, "FLOA") ||
                   strcasestr(declared, "DOUB")
               ? REAL_AFFINITY
               : NUMERIC_AFFINITY;
}

/* SQLite would keep 2.75 in an INTEGER column, but then it could not be read as one. */
static void map_declared(const char *declared, tb_sql_column *column)
{
    const tb_type *type = &column->type;
    column->type = declared_type(declared);
    column->code = affinity_of(declared);
    if (type->kind == TB_DECIMAL && column->code == TEXT_AFFINITY)
        column->split_cast = "NUMERIC";
    if (type->kind == TB_BIGINT || type->precision)
        column->storage = TB_SQL_FIXED_POINT;
    else if (type->kind == TB_DATE)
        column->storage = TB_SQL_DATE;
    column->limit = type->scale;
}

/* Widens what the earlier rows suggested: integers, then doubles, then text, then bytes. */
static tb_kind widen(tb_kind kind, int storage_class)
{
    static const tb_kind kinds[] = {[SQLITE_INTEGER] = TB_BIGINT,
                                    [SQLITE_FLOAT] = TB_DOUBLE,
                                    [SQLITE_TEXT] = TB_STRING,
                                    [SQLITE_BLOB] = TB_BYTES,
                                    [SQLITE_NULL] = 0};
    return kinds[storage_class] > kind ? kinds[storage_class] : kind;
}

tb_status tb_sqlite_map_columns(sqlite3_stmt *query, tb_arena *arena, tb_sql_columns *out,
                                tb_error *err)
{
    int count = sqlite3_column_count(query);
    tb_sql_column *columns = tb_arena_array(arena, (size_t)count, sizeof *columns);
    bool *sampled = tb_arena_array(arena, (size_t)count, sizeof *sampled);
    if (!columns || !sampled)
        return tb_error_nomem(err);
    bool any_sampled = false;
    for (int i = 0; i < count; i++) {
        const char *declared = sqlite3_column_decltype(query, i);
        const char *name = sqlite3_column_name(query, i);
        columns[i].name = name ? tb_arena_strdup(arena, name) : NULL;
        columns[i].type_name = tb_arena_strdup(arena, declared ? declared : "no declared type");
        if (!columns[i].name || !columns[i].type_name)
            return tb_error_nomem(err);
        map_declared(declared ? declared : "", &columns[i]);
        any_sampled |= sampled[i] = !columns[i].type.kind;
    }
    for (int row = 0; any_sampled && row < ROWS_SAMPLED && sqlite3_step(query) == SQLITE_ROW; row++)
        for (int i = 0; i < count; i++)
            if (sampled[i])
                columns[i].type.kind = widen(columns[i].type.kind, sqlite3_column_type(query, i));
    for (int i = 0; i < count; i++) {
        tb_kind kind = columns[i].type.kind =
            columns[i].type.kind ? columns[i].type.kind : TB_STRING;
        columns[i].ordered = kind != TB_BOOLEAN && kind != TB_DOUBLE && kind != TB_BYTES;
    }
    *out = (tb_sql_columns){columns, (size_t)count};
    return TB_OK;
}

/* SQLite's own text for a double has 15 digits, which is too few to tell all doubles apart. */
static tb_status read_real(double real, const tb_sql_column *column, tb_arena *arena, tb_value *out,
                           tb_error *err)
{
    tb_buffer text = {0};
    tb_sql_write_value(&(tb_type){TB_DOUBLE}, tb_real(real), &text);
    tb_status status = tb_buffer_check(&text, err);
    if (status == TB_OK)
        status = tb_sql_read_value(column, tb_bytes_of(text.data, text.size), arena, out, err);
    tb_buffer_deinit(&text);
    return status;
}

/* SQLite adds decimals as doubles, so 0.1 + 0.2 leaves a trace past the 15th digit. That is dropped
 * only where the declared type has no place for it. */
static bool drops_noise(const tb_type *type)
{
    return type->kind == TB_DECIMAL && type->precision && type->precision <= DBL_DIG;
}

static tb_status read_integer_as_real(sqlite3_stmt *query, int index, const tb_sql_column *column,
                                      tb_value *out, tb_error *err)
{
    int64_t integer = sqlite3_column_int64(query, index);
    *out = tb_real((double)integer);
    if ((tb_int128)out->f64 == integer)
        return TB_OK;
    const unsigned char *shown = sqlite3_column_text(query, index);
    return tb_sql_misfit(column, tb_bytes_of(shown, (size_t)sqlite3_column_bytes(query, index)),
                         err);
}

tb_status tb_sqlite_read_value(sqlite3_stmt *query, int index, const tb_sql_column *column,
                               tb_arena *arena, tb_value *out, tb_error *err)
{
    int stored = sqlite3_column_type(query, index);
    tb_kind kind = column->type.kind;
    if (stored == SQLITE_NULL)
        *out = tb_null();
    else if (stored == SQLITE_INTEGER && kind == TB_BIGINT)
        *out = tb_integer(sqlite3_column_int64(query, index));
    else if (stored == SQLITE_FLOAT && kind == TB_DOUBLE)
        *out = tb_real(sqlite3_column_double(query, index));
    else if (stored == SQLITE_INTEGER && kind == TB_DOUBLE)
        return read_integer_as_real(query, index, column, out, err);
    else if (stored == SQLITE_FLOAT && !drops_noise(&column->type))
        return read_real(sqlite3_column_double(query, index), column, arena, out, err);
    else {
        const void *data = stored == SQLITE_BLOB ? sqlite3_column_blob(query, index)
                                                 : sqlite3_column_text(query, index);
        return tb_sql_read_value(
            column, tb_bytes_of(data, (size_t)sqlite3_column_bytes(query, index)), arena, out, err);
    }
    return TB_OK;
}

/* "TEXT" in a decimal's type stops SQLite from rounding its values to doubles. */
void tb_sqlite_write_type(const tb_type *type, bool is_key, tb_buffer *out)
{
    static const char *const names[] = {[TB_BOOLEAN] = "BOOLEAN", [TB_TINYINT] = "BIGINT",
                                        [TB_SMALLINT] = "BIGINT", [TB_INT] = "BIGINT",
                                        [TB_BIGINT] = "BIGINT",   [TB_FLOAT] = "REAL",
                                        [TB_DOUBLE] = "REAL",     [TB_DECIMAL] = "DECIMAL_TEXT",
                                        [TB_STRING] = "TEXT",     [TB_BYTES] = "BLOB",
                                        [TB_DATE] = "DATE",       [TB_TIMESTAMP] = "TIMESTAMP",
                                        [TB_ARRAY] = "TEXT",      [TB_MAP] = "TEXT",
                                        [TB_ROW] = "TEXT"};
    (void)is_key;
    tb_buffer_printf(out, "%s", names[type->kind]);
    if (type->kind == TB_DECIMAL && type->precision)
        tb_buffer_printf(out, "(%u,%u)", type->precision, type->scale);
}

tb_status tb_sqlite_write_value(const tb_type *type, tb_value value, tb_buffer *out, tb_error *err)
{
    bool real = type->kind == TB_FLOAT || type->kind == TB_DOUBLE;
    if (real && isnan(value.f64))
        return tb_error_set(err, TB_INVALID, "SQLite cannot store NaN; it would become NULL");
    tb_sql_write_value(real ? &(tb_type){TB_DOUBLE} : type, value, out);
    return TB_OK;
}

/* A column's affinity turns text that looks like a number into one, and a double into 15 digits of
 * text. So each value is bound as what it will be stored as. */
tb_status tb_sqlite_adapt_value(const tb_sql_column *column, tb_sql_param *param, tb_arena *arena,
                                tb_error *err)
{
    if (param->kind == TB_BYTES || column->code == NO_AFFINITY)
        return TB_OK;
    if (column->code == TEXT_AFFINITY) {
        param->kind = TB_STRING;
        return TB_OK;
    }
    if (param->kind == TB_FLOAT || param->kind == TB_DOUBLE ||
        (param->kind <= TB_BIGINT && column->code == NUMERIC_AFFINITY) ||
        !tb_sql_is_number(param->bytes))
        return TB_OK;

    tb_bytes given = param->bytes;
    int64_t integer;
    TB_TRY(tb_sql_tidy_integer(&param->bytes, arena, err));
    bool is_integer = column->code == NUMERIC_AFFINITY && tb_parse_int64(param->bytes, &integer);
    /* A type such as STRING or JSON has numeric affinity too, which would make 7 of "007". */
    if (param->kind == TB_STRING && !strcasestr(column->type_name, "INT") &&
        !declared_type(column->type_name).kind &&
        !(is_integer && tb_bytes_equal(given, param->bytes)))
        return tb_sql_would_change(given, "become a number", err);
    param->kind = is_integer ? TB_BIGINT : TB_DOUBLE;
    return is_integer ? TB_OK : tb_sql_check_double(given, err);
}
