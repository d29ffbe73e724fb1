/* Streams rows with COPY in its binary format: see "COPY" in PostgreSQL's manual. */
#include "common/calendar.h"
#include "database/postgres/session.h"
#include "database/values.h"

/* PostgreSQL counts from the year 2000. */
enum {
    EPOCH_DAYS = 10957,
    HEADER_BYTES = 19
};

/* COPY takes no parameters, so they are bound to the transaction's settings, which the query reads.
 */
void tb_postgres_write_scan_param(size_t index, const tb_sql_column *column, tb_buffer *out)
{
    tb_buffer_printf(out, "(SELECT current_setting('tiebeam.bound%zu')::%s)", index,
                     column->type_name);
}

tb_status tb_postgres_scan(void *connection, tb_sql_statement query, tb_sql_columns columns,
                           tb_error *err)
{
    tb_postgres_session *session = connection;
    for (size_t i = 0; i < query.param_count; i++) {
        char name[40];
        snprintf(name, sizeof name, "tiebeam.bound%zu", i);
        TB_TRY(tb_postgres_set(session, name, query.params[i].bytes.data, err));
    }
    session->columns = columns;
    session->awaits_header = true;

    tb_buffer text = {0};
    PGresult *result = NULL;
    tb_buffer_printf(&text, "COPY (%s) TO STDOUT (FORMAT binary)", query.text);
    tb_status status = tb_buffer_check(&text, err);
    if (status == TB_OK)
        status = tb_postgres_query(session, (tb_sql_statement){text.data}, &result, err);
    PQclear(result);
    tb_buffer_deinit(&text);
    return status;
}

/* Consumes a signed big-endian number of 1 to 8 bytes. */
static bool take(tb_bytes *in, size_t width, int64_t *out)
{
    if (width > in->size || width < 1 || width > 8)
        return false;
    uint64_t bits = (uint64_t)(int64_t)(int8_t)in->data[0];
    for (size_t i = 1; i < width; i++)
        bits = bits << 8 | (uint8_t)in->data[i];
    *out = (int64_t)bits;
    *in = tb_bytes_of(in->data + width, in->size - width);
    return true;
}

static tb_status malformed(tb_error *err)
{
    return tb_error_set(err, TB_IO, "the server sent a malformed row");
}

static tb_status misfit(const tb_sql_column *column, const char *what, tb_error *err)
{
    return tb_sql_misfit(column, tb_value_bytes(tb_text(what)), err);
}

/* A wide type, such as numeric(65,30), pads even a small number to over 38 digits. This is the
 * nearest scale that leaves room for the digits before the point. */
static int64_t fitting_scale(int64_t scale, int64_t weight, tb_bytes digits)
{
    int64_t first = 0;
    int64_t whole_digits = take(&digits, 2, &first) && weight >= 0 ? 4 * weight : 0;
    for (; weight >= 0 && first > 0; first /= 10)
        whole_digits++;
    int64_t room = whole_digits < TB_MAX_DECIMAL_DIGITS ? TB_MAX_DECIMAL_DIGITS - whole_digits : 0;
    return scale < 0 || scale > room ? room : scale;
}

/* A count of base-10000 digits, the first one's weight, a sign, a scale, and the digits. */
static tb_status decode_numeric(const tb_sql_column *column, tb_bytes in, tb_arena *arena,
                                tb_value *out, tb_error *err)
{
    int64_t count, weight, sign, scale, digit;
    if (!take(&in, 2, &count) || !take(&in, 2, &weight) || !take(&in, 2, &sign) ||
        !take(&in, 2, &scale))
        return malformed(err);
    if (sign != 0 && sign != 0x4000)
        return misfit(column, "NaN or infinity", err);
    scale = fitting_scale(scale, weight, in);

    tb_int128 unscaled = 0;
    bool fits = true;
    for (int64_t place = 4 * weight + scale; count > 0 && fits; count--, place -= 4) {
        if (!take(&in, 2, &digit))
            return malformed(err);
        tb_int128 part = 0;
        if (place < 0) {
            int64_t unit = place > -4 ? (int64_t)tb_power_of_ten((int32_t)-place) : 10000;
            fits = digit % unit == 0;
            part = digit / unit;
        } else if (digit) {
            fits = place < TB_MAX_DECIMAL_DIGITS &&
                   (place <= 34 || digit < tb_power_of_ten(TB_MAX_DECIMAL_DIGITS - (int32_t)place));
            part = fits ? digit * tb_power_of_ten((int32_t)place) : 0;
        }
        unscaled += part;
    }
    if (!fits)
        return misfit(column, "a number of over 38 digits", err);
    tb_decimal *decimal = tb_arena_alloc(arena, sizeof *decimal);
    if (!decimal)
        return tb_error_nomem(err);
    *decimal = tb_decimal_of(sign ? -unscaled : unscaled, (int32_t)scale);
    *out = tb_decimal_value(decimal);
    return TB_OK;
}

static tb_status decode_scalar(const tb_sql_column *column, tb_bytes in, tb_arena *arena,
                               tb_value *out, tb_error *err)
{
    if (column->code <= TB_POSTGRES_JSON) {
        *out = tb_blob(tb_arena_copy(arena, in.data, in.size), in.size);
        return out->data ? TB_OK : tb_error_nomem(err);
    }
    if (column->code == TB_POSTGRES_NUMERIC)
        return decode_numeric(column, in, arena, out, err);

    size_t width = in.size;
    *out = tb_integer(0);
    if (!take(&in, width, &out->i64))
        return malformed(err);
    if (column->code == TB_POSTGRES_REAL && width == sizeof(float)) {
        float single;
        memcpy(&single, &(int32_t){(int32_t)out->i64}, sizeof single);
        *out = tb_real(single);
    } else if (column->code == TB_POSTGRES_DATE) {
        if (out->i64 == INT32_MAX || out->i64 == INT32_MIN)
            return misfit(column, "infinity", err);
        out->i64 += EPOCH_DAYS;
    } else if (column->code == TB_POSTGRES_TIMESTAMP) {
        if (out->i64 == INT64_MIN ||
            __builtin_add_overflow(out->i64, EPOCH_DAYS * TB_MICROS_PER_DAY, &out->i64))
            return misfit(column, "infinity", err);
    }
    return TB_OK;
}

static tb_status decode_field(const tb_sql_column *column, bool array, tb_bytes *in,
                              tb_arena *arena, tb_value *out, tb_error *err);

/* The count of dimensions, flags, the element's type, each dimension's size and first index, and
 * the elements. */
static tb_status decode_array(const tb_sql_column *column, tb_bytes in, tb_arena *arena,
                              tb_value *out, tb_error *err)
{
    int64_t dimensions, skipped, count = 0;
    if (!take(&in, 4, &dimensions) || !take(&in, 8, &skipped) ||
        (dimensions && (!take(&in, 4, &count) || !take(&in, 4, &skipped))) ||
        (uint64_t)count > in.size)
        return malformed(err);
    if (dimensions > 1)
        return misfit(column, "an array of several dimensions", err);
    tb_value *items = tb_arena_array(arena, (size_t)count, sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (int64_t i = 0; i < count; i++)
        TB_TRY(decode_field(column, false, &in, arena, &items[i], err));
    *out = tb_nested(items, (size_t)count);
    return TB_OK;
}

static tb_status decode_field(const tb_sql_column *column, bool array, tb_bytes *in,
                              tb_arena *arena, tb_value *out, tb_error *err)
{
    int64_t size;
    if (!take(in, 4, &size) || size > (int64_t)in->size)
        return malformed(err);
    *out = tb_null();
    if (size < 0)
        return TB_OK;
    tb_bytes bytes = tb_bytes_of(in->data, (size_t)size);
    *in = tb_bytes_of(in->data + size, in->size - (size_t)size);
    return (array ? decode_array : decode_scalar)(column, bytes, arena, out, err);
}

/* The server sends one row a message, with the header before the first. A count of -1 ends them. */
static tb_status decode_row(tb_postgres_session *session, tb_bytes in, tb_arena *arena,
                            tb_value *row, bool *found, tb_error *err)
{
    size_t header = session->awaits_header ? HEADER_BYTES : 0;
    session->awaits_header = false;
    int64_t count;
    if (in.size < header)
        return malformed(err);
    in = tb_bytes_of(in.data + header, in.size - header);
    if (!take(&in, 2, &count) || (count >= 0 && (size_t)count != session->columns.count))
        return malformed(err);
    *found = count >= 0;
    for (int64_t i = 0; i < count; i++) {
        const tb_sql_column *column = &session->columns.items[i];
        TB_TRY(decode_field(column, column->type.kind == TB_ARRAY, &in, arena, &row[i], err));
    }
    return TB_OK;
}

tb_status tb_postgres_next_row(void *connection, tb_arena *arena, tb_value *row, bool *found,
                               tb_error *err)
{
    tb_postgres_session *session = connection;
    char *message;
    int size;
    *found = false;
    while ((size = PQgetCopyData(session->pg, &message, true)) >= 0) {
        if (!size) {
            TB_TRY(tb_postgres_receive(session, err));
            continue;
        }
        tb_status status =
            decode_row(session, tb_bytes_of(message, (size_t)size), arena, row, found, err);
        PQfreemem(message);
        if (status != TB_OK || *found)
            return status;
    }
    /* Only the final result tells a complete stream from one that was cut off. */
    PGresult *result;
    TB_TRY(tb_postgres_answer(session, size == -1, &result, err));
    PQclear(result);
    return TB_OK;
}
