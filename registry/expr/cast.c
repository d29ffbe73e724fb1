/* CAST and TRY_CAST. */
#include <math.h>

#include "common/calendar.h"
#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"
#include "expr/builtin.h"
#include "expr/order.h"
#include "util/utf8.h"

static bool is_time(tb_kind kind)
{
    return kind == TB_DATE || kind == TB_TIMESTAMP;
}

bool tb_castable(const tb_type *from, const tb_type *to)
{
    if (to->kind > TB_ROW)
        return false;
    if (from->kind == TB_UNTYPED || to->kind == TB_STRING)
        return true;
    if (tb_kind_is_nested(from->kind) || tb_kind_is_nested(to->kind)) {
        bool alike = from->kind == to->kind && from->field_count == to->field_count;
        for (uint32_t i = 0; alike && i < from->field_count; i++)
            alike = tb_castable(&from->fields[i].type, &to->fields[i].type);
        return alike;
    }
    if (from->kind == TB_STRING || from->kind == to->kind)
        return true;
    if (is_time(from->kind) || is_time(to->kind))
        return (is_time(from->kind) || tb_kind_is_integer(from->kind)) &&
               (is_time(to->kind) || tb_kind_is_integer(to->kind));
    return from->kind != TB_BYTES && to->kind != TB_BYTES;
}

/* Each of the functions below returns false for a value that has no equal in the new type. */

static bool store_real(double number, tb_kind kind, tb_value *out)
{
    *out = tb_real(kind == TB_FLOAT ? (float)number : number);
    return !isinf(out->f64) || isinf(number);
}

static bool from_decimal(tb_site *site, const tb_decimal *number, const tb_type *to, tb_value *out)
{
    tb_decimal fitted;
    if (tb_held_as_real(to->kind))
        return store_real(tb_decimal_to_double(number), to->kind, out);
    if (to->kind == TB_BOOLEAN) {
        *out = tb_integer(tb_decimal_unscaled(number) != 0);
        return true;
    }
    if (to->kind == TB_DECIMAL) {
        if (!tb_decimal_fit(number, to, &fitted))
            return false;
        *out = tb_site_decimal(site, fitted);
        return true;
    }
    if (!tb_decimal_rescale(number, 0, &fitted))
        return false;
    *out = tb_integer((int64_t)fitted.low);
    return tb_decimal_unscaled(&fitted) == out->i64 && tb_integer_fits(out->i64, to->kind);
}

static bool from_integer(tb_site *site, int64_t number, const tb_type *to, tb_value *out)
{
    if (to->kind == TB_DECIMAL) {
        tb_decimal decimal = tb_decimal_of(number, 0);
        return from_decimal(site, &decimal, to, out);
    }
    if (tb_held_as_real(to->kind))
        return store_real(to->kind == TB_FLOAT ? (float)number : (double)number, to->kind, out);
    *out = tb_integer(to->kind == TB_BOOLEAN ? number != 0 : number);
    if (to->kind == TB_DATE)
        return tb_date_fits(number);
    return !tb_kind_is_integer(to->kind) || tb_integer_fits(number, to->kind);
}

static bool from_time(tb_site *site, tb_kind from, int64_t time, const tb_type *to, tb_value *out)
{
    if (from == TB_TIMESTAMP && to->kind == TB_DATE)
        time = tb_floor_div(time, TB_MICROS_PER_DAY);
    if (from == TB_DATE && to->kind == TB_TIMESTAMP &&
        __builtin_mul_overflow(time, TB_MICROS_PER_DAY, &time))
        return false;
    return from_integer(site, time, to, out);
}

static tb_bytes trim_blanks(tb_bytes text)
{
    static const char blanks[] = " \t\r\n\f\v";
    while (text.size && memchr(blanks, text.data[text.size - 1], sizeof blanks - 1))
        text.size--;
    while (text.size && memchr(blanks, *text.data, sizeof blanks - 1))
        text = tb_bytes_of(text.data + 1, text.size - 1);
    return text;
}

static bool from_text(tb_site *site, tb_bytes text, const tb_type *to, tb_value *out)
{
    text = trim_blanks(text);
    *out = tb_integer(0);
    int64_t number;
    tb_decimal decimal;
    switch (to->kind) {
    case TB_BOOLEAN:
    case TB_FLOAT:
    case TB_DOUBLE:
    case TB_TIMESTAMP:
        return tb_parse_value(to->kind, text, out);
    case TB_DATE:
        if (tb_parse_date(text, &number))
            return from_integer(site, number, to, out);
        return tb_parse_timestamp(text, &number) && from_time(site, TB_TIMESTAMP, number, to, out);
    default:
        if (tb_parse_int64(text, &number))
            return from_integer(site, number, to, out);
        return tb_parse_decimal(text, &decimal) && from_decimal(site, &decimal, to, out);
    }
}

static bool from_real(tb_site *site, const tb_type *from, double number, const tb_type *to,
                      tb_value *out)
{
    if (tb_held_as_real(to->kind))
        return store_real(number, to->kind, out);
    if (to->kind == TB_BOOLEAN)
        return from_integer(site, number != 0, to, out);
    if (to->kind != TB_DECIMAL) {
        number = nearbyint(number);
        return number >= -0x1p63 && number < 0x1p63 && from_integer(site, (int64_t)number, to, out);
    }
    /* By way of its shortest text, so that 0.1 gives 0.1 and not its binary neighbour. */
    if (to->precision && fabs(number) < 1e-20) {
        tb_decimal tiny = tb_decimal_of((tb_int128)round(number * pow(10, to->scale)), to->scale);
        return from_decimal(site, &tiny, to, out);
    }
    tb_buffer *text = tb_site_buffer(site);
    tb_print_value(from, tb_real(number), text);
    return from_text(site, tb_buffer_bytes(text), to, out);
}

static bool cast_value(tb_site *site, const tb_type *from, tb_value value, const tb_type *to,
                       tb_value *out);

static bool cast_items(tb_site *site, const tb_type *from, tb_value value, const tb_type *to,
                       tb_value *out)
{
    tb_value *items = tb_evaluation_alloc(site->evaluation, value.size * sizeof *items);
    for (uint32_t i = 0; items && i < value.size; i++) {
        const tb_type *item_type = tb_item_type(to, i);
        if (!cast_value(site, tb_item_type(from, i), value.items[i], item_type, &items[i]) ||
            (items[i].is_null && !item_type->nullable))
            return false;
    }
    *out = tb_nested(items, value.size);
    return items != NULL;
}

static bool cast_value(tb_site *site, const tb_type *from, tb_value value, const tb_type *to,
                       tb_value *out)
{
    *out = value;
    if (value.is_null)
        return true;
    if (tb_held_as_bytes(from->kind) && tb_held_as_bytes(to->kind))
        return from->kind == TB_STRING || to->kind == TB_BYTES ||
               tb_utf8_valid_prefix(tb_value_bytes(value)) == value.size;
    if (to->kind == TB_STRING) {
        tb_print_value(from, value, tb_site_buffer(site));
        *out = tb_site_take_buffer(site);
        return true;
    }
    if (tb_kind_is_nested(from->kind))
        return cast_items(site, from, value, to, out);
    if (from->kind == TB_STRING)
        return from_text(site, tb_value_bytes(value), to, out);
    if (from->kind == TB_DECIMAL)
        return from_decimal(site, value.decimal, to, out);
    if (tb_held_as_real(from->kind))
        return from_real(site, from, value.f64, to, out);
    return from_time(site, from->kind, value.i64, to, out);
}

static tb_value fail(tb_site *site, tb_value value)
{
    const tb_expr *cast = site->expr;
    if (cast->lenient)
        return tb_null();
    const char *shown = tb_site_quote(site, &cast->args[0]->type, value);
    return tb_site_fail(site, "cannot cast %s to %s", shown, cast->name);
}

void tb_cast_kernel(tb_site *site, const tb_vector *args, tb_selection selection, tb_value *out)
{
    const tb_type *from = &site->expr->args[0]->type;
    const tb_type *to = &site->expr->type;
    if (tb_kind_is_integer(from->kind) && to->kind == TB_DOUBLE) {
        TB_FOR_SELECTED (row, selection) {
            const tb_value *value = tb_vector_at(args[0], row);
            out[row] = value->is_null ? tb_null() : tb_real((double)value->i64);
        }
        return;
    }
    TB_FOR_SELECTED (row, selection) {
        tb_value value = *tb_vector_at(args[0], row);
        site->row = row;
        if (!cast_value(site, from, value, to, &out[row]))
            out[row] = fail(site, value);
    }
}
