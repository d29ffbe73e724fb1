#include "delta/stats.h"

#include <inttypes.h>
#include <math.h>

#include "common/calendar.h"
#include "common/json.h"
#include "common/print.h"
#include "delta/partition.h"
#include "util/utf8.h"

/* The years 1 to 9999, which every reader can parse. */
#define FIRST_DAY INT64_C(-719162)
#define LAST_DAY INT64_C(2932896)

static const char last_character[] = "\xf4\x8f\xbf\xbf";

static size_t count_leaves(const tb_type *type)
{
    if (type->kind != TB_ROW)
        return 1;
    size_t count = 0;
    for (uint32_t i = 0; i < type->field_count; i++)
        count += count_leaves(&type->fields[i].type);
    return count;
}

tb_status tb_delta_stats_init(tb_delta_stats *stats, const tb_type *row, size_t most, tb_error *err)
{
    size_t leaves = count_leaves(row);
    *stats = (tb_delta_stats){.count = leaves < most ? leaves : most};
    stats->columns = calloc(stats->count + 1, sizeof *stats->columns);
    return stats->columns ? TB_OK : tb_error_nomem(err);
}

void tb_delta_stats_deinit(tb_delta_stats *stats)
{
    free(stats->columns);
    *stats = (tb_delta_stats){0};
}

static inline int compare_text(tb_value a, tb_value b)
{
    if (a.size && b.size && *a.data != *b.data)
        return (uint8_t)*a.data - (uint8_t)*b.data;
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared && a.data != b.data ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool is_less(tb_kind kind, tb_value a, tb_value b)
{
    if (kind == TB_STRING)
        return compare_text(a, b) < 0;
    if (kind == TB_DECIMAL)
        return tb_decimal_unscaled(a.decimal) < tb_decimal_unscaled(b.decimal);
    return kind == TB_DOUBLE ? a.f64 < b.f64 : a.i64 < b.i64;
}

/* `value` may be the one that `out` holds. */
static void keep(tb_kind kind, tb_value value, tb_delta_extreme *out)
{
    out->value = value;
    if (kind == TB_DECIMAL) {
        out->decimal = *value.decimal;
        out->value.decimal = &out->decimal;
    } else if (kind == TB_STRING) {
        out->value =
            tb_blob(out->text, value.size < sizeof out->text ? value.size : sizeof out->text);
        if (value.size)
            memmove(out->text, value.data, out->value.size);
    }
}

/* The way from a row down to one of its leaves. */
typedef struct leaf_path {
    uint32_t fields[TB_MAX_TYPE_DEPTH];
    int depth;
} leaf_path;

/* Inlined for each `kind`, so that the loop does not choose a comparison for every row. A kind of 0
 * counts only the nulls. */
__attribute__((always_inline)) static inline void add_values(tb_delta_column_stats *column,
                                                             tb_kind kind, const leaf_path *path,
                                                             const tb_value *rows, size_t count)
{
    bool has_values = column->has_values, has_nan = false;
    tb_value least = column->least.value, most = column->most.value;
    int64_t nulls = 0;
    for (size_t i = 0; i < count; i++) {
        const tb_value *value = &rows[i].items[path->fields[0]];
        for (int level = 1; level < path->depth && !value->is_null; level++)
            value = &value->items[path->fields[level]];
        if (value->is_null) {
            nulls++;
        } else if (kind == TB_DOUBLE && isnan(value->f64)) {
            has_nan = true;
        } else if (kind && !has_values) {
            least = most = *value;
            has_values = true;
        } else if (kind) {
            least = is_less(kind, *value, least) ? *value : least;
            most = is_less(kind, most, *value) ? *value : most;
        }
    }
    column->nulls += nulls;
    column->has_nan |= has_nan;
    column->has_values = has_values;
    if (has_values) {
        keep(kind, least, &column->least);
        keep(kind, most, &column->most);
    }
}

static void add_leaf(tb_delta_column_stats *column, tb_kind kind, const leaf_path *path,
                     const tb_value *rows, size_t count)
{
    if (kind == TB_STRING)
        add_values(column, TB_STRING, path, rows, count);
    else if (kind == TB_DECIMAL)
        add_values(column, TB_DECIMAL, path, rows, count);
    else if (kind == TB_FLOAT || kind == TB_DOUBLE)
        add_values(column, TB_DOUBLE, path, rows, count);
    else if (kind == TB_BYTES || tb_kind_is_nested(kind))
        add_values(column, 0, path, rows, count);
    else
        add_values(column, TB_BIGINT, path, rows, count);
}

static void add_leaves(tb_delta_stats *stats, const tb_type *row, leaf_path *path, size_t *leaf,
                       const tb_value *rows, size_t count)
{
    path->depth++;
    for (uint32_t i = 0; i < row->field_count && *leaf < stats->count; i++) {
        tb_kind kind = row->fields[i].type.kind;
        path->fields[path->depth - 1] = i;
        if (kind == TB_ROW) {
            add_leaves(stats, &row->fields[i].type, path, leaf, rows, count);
            continue;
        }
        tb_delta_column_stats *column = &stats->columns[(*leaf)++];
        add_leaf(column, kind, path, rows, count);
    }
    path->depth--;
}

void tb_delta_stats_add(tb_delta_stats *stats, const tb_type *row, const tb_value *rows,
                        size_t count)
{
    leaf_path path = {.depth = 0};
    size_t leaf = 0;
    stats->rows += (int64_t)count;
    add_leaves(stats, row, &path, &leaf, rows, count);
}

/* Of an array that has a value. Inlined for each `kind`, as add_values is. With a NaN, the extremes
 * mean nothing, and none is printed. */
__attribute__((always_inline)) static inline void
find_extremes(tb_kind kind, const tb_arrow_array *array, int64_t at, int64_t end, bool has_nulls,
              tb_value *extremes, bool *has_nan)
{
    const void *const buffers[] = {NULL, array->buffers[1],
                                   kind == TB_STRING ? array->buffers[2] : NULL};
    tb_kind order = kind == TB_FLOAT ? TB_DOUBLE : kind;
    while (tb_array_is_null(array, at))
        at++;
    tb_value least = tb_array_value(kind, buffers, at), most = least;
    bool is_nan = false;
    for (; at < end; at++) {
        if (has_nulls && !tb_bit_at(array->buffers[0], at))
            continue;
        tb_value value = tb_array_value(kind, buffers, at);
        is_nan |= order == TB_DOUBLE && isnan(value.f64);
        least = is_less(order, value, least) ? value : least;
        most = is_less(order, most, value) ? value : most;
    }
    extremes[0] = least;
    extremes[1] = most;
    *has_nan |= is_nan;
}

static void find_decimal_extremes(const tb_arrow_array *array, int64_t at, int64_t end,
                                  int32_t scale, tb_decimal *room, tb_value *extremes)
{
    tb_int128 most = -tb_power_of_ten(TB_MAX_DECIMAL_DIGITS), least = -most;
    for (; at < end; at++) {
        if (tb_array_is_null(array, at))
            continue;
        tb_int128 value = tb_array_unscaled(array, at);
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    for (int i = 0; i < 2; i++) {
        room[i] = tb_decimal_of(i ? most : least, scale);
        extremes[i] = tb_decimal_value(&room[i]);
    }
}

/* An array counts as its nulls, and as two rows: its least value and its greatest. */
static void add_array(tb_delta_column_stats *column, const tb_type *type,
                      const tb_arrow_array *array, int64_t start, int64_t count)
{
    int64_t nulls = (int64_t)tb_array_count_nulls(array, start, (size_t)count);
    column->nulls += nulls;
    if (nulls == count || type->kind == TB_BYTES)
        return;
    int64_t at = array->offset + start, end = at + count;
    tb_decimal room[2];
    tb_value extremes[2];
    if (type->kind == TB_DECIMAL)
        find_decimal_extremes(array, at, end, type->scale, room, extremes);
    else if (type->kind == TB_STRING)
        find_extremes(TB_STRING, array, at, end, nulls > 0, extremes, &column->has_nan);
    else if (type->kind == TB_DOUBLE)
        find_extremes(TB_DOUBLE, array, at, end, nulls > 0, extremes, &column->has_nan);
    else if (type->kind == TB_BIGINT || type->kind == TB_TIMESTAMP)
        find_extremes(TB_BIGINT, array, at, end, nulls > 0, extremes, &column->has_nan);
    else if (type->kind == TB_INT || type->kind == TB_DATE)
        find_extremes(TB_INT, array, at, end, nulls > 0, extremes, &column->has_nan);
    else
        find_extremes(type->kind, array, at, end, nulls > 0, extremes, &column->has_nan);
    const tb_value rows[] = {tb_nested(&extremes[0], 1), tb_nested(&extremes[1], 1)};
    add_leaf(column, type->kind, &(leaf_path){.depth = 1}, rows, TB_COUNT(rows));
}

void tb_delta_stats_add_columns(tb_delta_stats *stats, const tb_type *row,
                                const tb_arrow_array *rows)
{
    stats->rows += rows->length;
    for (size_t i = 0; i < stats->count; i++)
        add_array(&stats->columns[i], &row->fields[i].type, rows->children[i], rows->offset,
                  rows->length);
}

/* A greatest value that is cut ends in the last character of all, to stay above the whole one. */
static bool print_text(tb_value value, bool is_most, tb_buffer *out)
{
    char text[TB_DELTA_STATS_TEXT_BYTES + sizeof last_character];
    if (value.size > TB_DELTA_STATS_TEXT_BYTES) {
        size_t size = tb_utf8_valid_prefix(tb_bytes_of(value.data, TB_DELTA_STATS_TEXT_BYTES));
        if (is_most && (uint8_t)value.data[size] >= (uint8_t)*last_character)
            return false;
        memcpy(text, value.data, size);
        memcpy(text + size, last_character, sizeof last_character);
        value = tb_blob(text, size + (is_most ? sizeof last_character - 1 : 0));
    }
    tb_print_json(&(tb_type){TB_STRING}, value, out);
    return true;
}

static bool print_timestamp(const tb_type *type, int64_t micros, bool is_most, tb_buffer *out)
{
    if (micros < FIRST_DAY * TB_MICROS_PER_DAY ||
        micros >= (LAST_DAY + 1) * TB_MICROS_PER_DAY - 999)
        return false;
    tb_buffer_append_byte(out, '"');
    tb_delta_print_timestamp(type, micros + (is_most ? 999 : 0), 'T', 3, out);
    tb_buffer_append_byte(out, '"');
    return true;
}

/* False when there is no bound that every reader would take rightly. */
static bool print_extreme(const tb_type *type, const tb_delta_column_stats *column, bool is_most,
                          tb_buffer *out)
{
    tb_value value = is_most ? column->most.value : column->least.value;
    if (!column->has_values || column->has_nan)
        return false;
    if (type->kind == TB_STRING)
        return print_text(value, is_most, out);
    if (type->kind == TB_TIMESTAMP)
        return print_timestamp(type, value.i64, is_most, out);
    if (type->kind == TB_DATE && (value.i64 < FIRST_DAY || value.i64 > LAST_DAY))
        return false;
    bool is_real = type->kind == TB_FLOAT || type->kind == TB_DOUBLE;
    if (is_real && !isfinite(value.f64))
        return false;
    /* Some readers order -0.0 below 0.0. */
    if (is_real && value.f64 == 0)
        value.f64 = is_most ? 0.0 : -0.0;
    if (type->kind == TB_DECIMAL)
        tb_print_value(type, value, out);
    else
        tb_print_json(is_real ? &(tb_type){TB_DOUBLE} : type, value, out);
    return true;
}

typedef enum section {
    LEAST,
    MOST,
    NULLS
} section;

typedef struct printer {
    const tb_delta_stats *stats;
    size_t leaf;
    bool lacks_bound; /* Of a column that has ordered values. */
} printer;

static bool print_leaf(printer *self, const tb_type *type, section which, tb_buffer *out)
{
    const tb_delta_column_stats *column = &self->stats->columns[self->leaf++];
    if (which == NULLS) {
        tb_buffer_printf(out, "%" PRId64, column->nulls);
        return true;
    }
    bool is_printed = print_extreme(type, column, which == MOST, out);
    self->lacks_bound |= !is_printed && (column->has_values || column->has_nan);
    return is_printed;
}

static void print_key(const char *name, tb_buffer *out)
{
    tb_buffer_append(out, ",", out->size > 0 && out->data[out->size - 1] != '{');
    tb_print_json(&(tb_type){TB_STRING}, tb_text(name), out);
    tb_buffer_append_byte(out, ':');
}

/* The deltalake package takes a missing bound for NULL, and then finds no row of the file for IS
 * NULL on that column. A count of the nulls prevents that, and for a struct so does an empty
 * object. */
static void print_absent(const json_t *fields, section which, int64_t rows, tb_buffer *out)
{
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const json_t *members = json_object_get(json_object_get(field, "type"), "fields");
        const char *name = tb_json_text(field, "name");
        if (!name || (!members && which != NULLS))
            continue;
        print_key(name, out);
        if (members) {
            tb_buffer_append_byte(out, '{');
            print_absent(members, which, rows, out);
            tb_buffer_append_byte(out, '}');
        } else {
            tb_buffer_printf(out, "%" PRId64, rows);
        }
    }
}

static void print_section(printer *self, const tb_type *row, const json_t *absent, section which,
                          tb_buffer *out)
{
    tb_buffer_append_byte(out, '{');
    for (uint32_t i = 0; i < row->field_count && self->leaf < self->stats->count; i++) {
        const tb_field *field = &row->fields[i];
        size_t start = out->size;
        print_key(field->name, out);
        if (field->type.kind == TB_ROW)
            print_section(self, &field->type, NULL, which, out);
        else if (!print_leaf(self, &field->type, which, out))
            out->size = start;
    }
    print_absent(absent, which, self->stats->rows, out);
    tb_buffer_append_byte(out, '}');
}

/* Bounds are given for all columns or for none: where only some have them, the deltalake package
 * takes the others' as NULL, and skips the file for any comparison with them. */
void tb_delta_stats_print(const tb_delta_stats *stats, const tb_type *row, const json_t *absent,
                          tb_buffer *out)
{
    static const char *const names[] = {"minValues", "maxValues", "nullCount"};
    tb_buffer_printf(out, "{\"numRecords\":%" PRId64, stats->rows);
    printer self = {stats};
    size_t bounds_start = out->size;
    for (section which = LEAST; which <= NULLS; which++) {
        if (which == NULLS && self.lacks_bound)
            out->size = bounds_start;
        self.leaf = 0;
        tb_buffer_printf(out, ",\"%s\":", names[which]);
        print_section(&self, row, absent, which, out);
    }
    tb_buffer_append_byte(out, '}');
}
