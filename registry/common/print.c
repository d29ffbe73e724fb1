#include "common/print.h"

#include <inttypes.h>
#include <math.h>

#include "common/base64.h"
#include "common/calendar.h"
#include "common/shortest.h"

static void print_word(const char *word, tb_buffer *out)
{
    tb_buffer_append(out, word, strlen(word));
}

/* Pads with zeros to `width` digits. */
static void print_integer(int64_t number, int width, tb_buffer *out)
{
    char text[24];
    char *start = text + sizeof text;
    for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number; rest || width > 0;
         rest /= 10, width--)
        *--start = (char)('0' + rest % 10);
    if (number < 0)
        *--start = '-';
    tb_buffer_append(out, start, (size_t)(text + sizeof text - start));
}

static void print_real(double number, bool single, tb_buffer *out)
{
    if (!isfinite(number)) {
        print_word(isnan(number) ? "nan" : number < 0 ? "-inf" : "inf", out);
        return;
    }
    char text[TB_SHORTEST_TEXT_BYTES];
    tb_format_shortest(number, single, text);
    print_word(text, out);
    if (!strpbrk(text, ".e"))
        print_word(".0", out);
}

size_t tb_format_decimal(const tb_decimal *decimal, char text[TB_DECIMAL_TEXT_BYTES])
{
    char reversed[TB_DECIMAL_TEXT_BYTES];
    size_t size = 0;
    tb_int128 rest = tb_decimal_unscaled(decimal);
    for (int32_t place = 0; rest || place <= decimal->scale; place++, rest /= 10) {
        if (place && place == decimal->scale)
            reversed[size++] = '.';
        reversed[size++] = (char)('0' + abs((int)(rest % 10)));
    }
    if (decimal->high < 0)
        reversed[size++] = '-';
    for (size_t i = 0; i < size; i++)
        text[i] = reversed[size - 1 - i];
    text[size] = '\0';
    return size;
}

static void print_part(char separator, int64_t number, tb_buffer *out)
{
    tb_buffer_append_byte(out, (uint8_t)separator);
    print_integer(number, 2, out);
}

static void print_date(int64_t days, tb_buffer *out)
{
    /* An SDK can send any 64-bit count of days; the calendar's arithmetic takes fewer. */
    if (days > INT32_MAX || days < INT32_MIN) {
        tb_buffer_printf(out, "%" PRId64 " days from 1970", days);
        return;
    }
    tb_civil_date date = tb_civil_from_days(days);
    print_integer(date.year, 4, out);
    print_part('-', date.month, out);
    print_part('-', date.day, out);
}

static void print_timestamp(int64_t micros, tb_buffer *out)
{
    int64_t time = (micros % TB_MICROS_PER_DAY + TB_MICROS_PER_DAY) % TB_MICROS_PER_DAY;
    int64_t seconds = time / TB_MICROS_PER_SECOND;
    print_date(tb_floor_div(micros, TB_MICROS_PER_DAY), out);
    print_part(' ', seconds / 3600, out);
    print_part(':', seconds / 60 % 60, out);
    print_part(':', seconds % 60, out);

    int64_t fraction = time % TB_MICROS_PER_SECOND;
    if (fraction) {
        int width = 6;
        for (; fraction % 10 == 0; width--)
            fraction /= 10;
        tb_buffer_append_byte(out, '.');
        print_integer(fraction, width, out);
    }
}

void tb_print_value(const tb_type *type, tb_value value, tb_buffer *out)
{
    char text[TB_DECIMAL_TEXT_BYTES];
    if (tb_kind_is_integer(type->kind))
        print_integer(value.i64, 1, out);
    else if (type->kind == TB_STRING)
        tb_buffer_append(out, value.data, value.size);
    else if (type->kind == TB_BOOLEAN)
        print_word(value.i64 ? "true" : "false", out);
    else if (type->kind == TB_FLOAT || type->kind == TB_DOUBLE)
        print_real(value.f64, type->kind == TB_FLOAT, out);
    else if (type->kind == TB_DECIMAL)
        tb_buffer_append(out, text, tb_format_decimal(value.decimal, text));
    else if (type->kind == TB_DATE)
        print_date(value.i64, out);
    else if (type->kind == TB_TIMESTAMP)
        print_timestamp(value.i64, out);
    else if (type->kind == TB_BYTES)
        tb_base64_append(tb_value_bytes(value), out);
    else
        tb_print_json(type, value, out);
}

static void print_json_string(tb_bytes text, tb_buffer *out)
{
    static const char special[] = "\"\\\n\r\t";
    tb_buffer_append_byte(out, '"');
    size_t copied = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c >= 0x20 && c != '"' && c != '\\')
            continue;
        tb_buffer_append(out, text.data + copied, i - copied);
        copied = i + 1;
        const char *found = memchr(special, c, sizeof special - 1);
        if (found)
            tb_buffer_append(out, (char[]){'\\', "\"\\nrt"[found - special]}, 2);
        else
            tb_buffer_printf(out, "\\u%04x", c);
    }
    if (text.size)
        tb_buffer_append(out, text.data + copied, text.size - copied);
    tb_buffer_append_byte(out, '"');
}

static void print_json_key(const tb_type *type, tb_value key, tb_buffer *out)
{
    tb_buffer text = {0};
    if (key.is_null)
        print_word("null", &text);
    else
        tb_print_value(type, key, &text);
    print_json_string(tb_buffer_bytes(&text), out);
    out->failed |= text.failed;
    tb_buffer_deinit(&text);
}

static void print_json_nested(const tb_type *type, tb_value value, tb_buffer *out)
{
    bool object = type->kind == TB_ROW || type->kind == TB_MAP;
    tb_buffer_append_byte(out, object ? '{' : '[');
    for (uint32_t i = 0; i < value.size && !value.is_stream; i++) {
        if (i)
            tb_buffer_append_byte(out, ',');
        if (type->kind == TB_ROW) {
            print_json_string(tb_value_bytes(tb_text(type->fields[i].name)), out);
        } else if (type->kind == TB_MAP) {
            print_json_key(tb_item_type(type, i), value.items[i], out);
            i++;
        }
        if (object)
            tb_buffer_append_byte(out, ':');
        tb_print_json(tb_item_type(type, i), value.items[i], out);
    }
    tb_buffer_append_byte(out, object ? '}' : ']');
}

void tb_print_json(const tb_type *type, tb_value value, tb_buffer *out)
{
    if (value.is_null) {
        print_word("null", out);
    } else if (type->kind == TB_STRING) {
        print_json_string(tb_value_bytes(value), out);
    } else if (tb_kind_is_nested(type->kind)) {
        print_json_nested(type, value, out);
    } else {
        bool real = type->kind == TB_FLOAT || type->kind == TB_DOUBLE;
        bool quoted = type->kind == TB_BYTES || type->kind == TB_DATE ||
                      type->kind == TB_TIMESTAMP || (real && !isfinite(value.f64));
        tb_buffer_append(out, "\"", quoted);
        tb_print_value(type, value, out);
        tb_buffer_append(out, "\"", quoted);
    }
}
