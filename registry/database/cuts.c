#include "database/cuts.h"

#include <inttypes.h>

#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"

enum {
    ROWS_PER_AUTOMATIC_PARTITION = 250000,
    MOST_AUTOMATIC_PARTITIONS = 64
};

static bool is_stepped(tb_kind kind)
{
    return tb_kind_is_integer(kind) || kind == TB_DECIMAL || kind == TB_DATE ||
           kind == TB_TIMESTAMP;
}

/* A value as a count of the type's smallest steps, which for a DECIMAL with no scale are ones. */
static tb_status read_bound(const tb_sql_column *column, const char *text, tb_int128 *out,
                            tb_error *err)
{
    tb_bytes bytes = tb_value_bytes(tb_text(text));
    tb_kind kind = column->type.kind;
    tb_decimal decimal = {0};
    int64_t number = 0;
    bool read = kind == TB_DATE        ? tb_parse_date(bytes, &number)
                : kind == TB_TIMESTAMP ? tb_parse_timestamp(bytes, &number)
                : kind == TB_DECIMAL
                    ? tb_parse_decimal(bytes, &decimal) &&
                          tb_decimal_rescale(&decimal, column->type.scale, &decimal)
                    : tb_parse_int64(bytes, &number);
    if (!read)
        return tb_error_set(err, TB_INVALID, "the bound '%s' is not a value of column '%s' (%s)",
                            text, column->name, column->type_name);
    *out = kind == TB_DECIMAL ? tb_decimal_unscaled(&decimal) : number;
    return TB_OK;
}

tb_status tb_sql_check_bounds(const tb_sql_source *source, const tb_sql_read_options *options,
                              tb_error *err)
{
    const tb_sql_column *column = source->split_column;
    if (!column || (!options->lower_bound && !options->upper_bound))
        return TB_OK;
    if (!is_stepped(column->type.kind))
        return tb_error_set(err, TB_INVALID,
                            "column '%s' is text, which is split by quantiles; leave out "
                            "'lower_bound' and 'upper_bound'",
                            column->name);
    tb_int128 lower = 0, upper = 0;
    if (options->lower_bound)
        TB_TRY(read_bound(column, options->lower_bound, &lower, err));
    if (options->upper_bound)
        TB_TRY(read_bound(column, options->upper_bound, &upper, err));
    if (options->lower_bound && options->upper_bound && lower > upper)
        return tb_error_set(err, TB_INVALID, "'lower_bound' is above 'upper_bound'");
    return TB_OK;
}

static tb_status count_values(tb_sql_source *source, int64_t *out, tb_error *err)
{
    tb_buffer text = {0};
    const char *count;
    tb_buffer_printf(&text, "SELECT count(%s) FROM %s", source->split_name, source->from);
    TB_TRY(tb_sql_run(&source->db, &text, NULL, 0, &count, err));
    *out = count ? strtoll(count, NULL, 10) : 0;
    return TB_OK;
}

/* Each cut is looked up as lying above the one before, so the cuts are in the order in which the
 * database compares them, whatever its collation. With an index it all costs one pass. */
static tb_status find_quantiles(tb_sql_source *source, int64_t values, int64_t partitions,
                                tb_sql_cuts *cuts, tb_error *err)
{
    const char *name = source->split_name;
    int64_t step = values / partitions + (values % partitions != 0);
    while ((int64_t)cuts->count < partitions - 1 && values) {
        tb_buffer text = {0};
        tb_buffer_printf(&text, "SELECT %s FROM %s WHERE %s %s", name, source->from, name,
                         cuts->count ? "> " : "IS NOT NULL");
        tb_sql_param last = {0};
        if (cuts->count) {
            tb_sql_write_placeholder(&source->db, 0, &text);
            last = tb_sql_text(cuts->items[cuts->count - 1], source->split_column->type.kind);
        }
        tb_buffer_printf(&text, " ORDER BY 1 LIMIT 1 OFFSET %" PRId64, step - (cuts->count > 0));
        TB_TRY(
            tb_sql_run(&source->db, &text, &last, cuts->count > 0, &cuts->items[cuts->count], err));
        if (!cuts->items[cuts->count])
            break;
        cuts->count++;
    }
    return TB_OK;
}

/* A bound that is not given is the column's own least or greatest value, if it has any. */
static tb_status find_bound(tb_sql_source *source, const char *given, const char *extreme,
                            tb_int128 *out, bool *found, tb_error *err)
{
    if (!given) {
        tb_buffer text = {0};
        tb_buffer_printf(&text, "SELECT %s(%s) FROM %s", extreme, source->split_name, source->from);
        TB_TRY(tb_sql_run(&source->db, &text, NULL, 0, &given, err));
    }
    *found &= given != NULL;
    return given ? read_bound(source->split_column, given, out, err) : TB_OK;
}

static tb_status add_step(tb_sql_source *source, tb_int128 steps, tb_sql_cuts *cuts, tb_error *err)
{
    const tb_type *type = &source->split_column->type;
    if (tb_kind_is_integer(type->kind) && !tb_integer_fits((int64_t)steps, type->kind))
        return TB_OK;
    tb_decimal decimal = tb_decimal_of(steps, type->scale);
    tb_buffer text = {0};
    tb_print_value(
        type, type->kind == TB_DECIMAL ? tb_decimal_value(&decimal) : tb_integer((int64_t)steps),
        &text);
    return tb_sql_keep_text(&source->db, &text, &cuts->items[cuts->count++], err);
}

static tb_status find_steps(tb_sql_source *source, const tb_sql_read_options *options,
                            int64_t partitions, tb_sql_cuts *cuts, tb_error *err)
{
    tb_int128 lower = 0, upper = 0;
    bool found = true;
    TB_TRY(find_bound(source, options->lower_bound, "min", &lower, &found, err));
    TB_TRY(find_bound(source, options->upper_bound, "max", &upper, &found, err));

    /* Divided first, because the distance between two decimals can overflow. */
    tb_int128 stride = upper / partitions - lower / partitions;
    tb_int128 remainder = upper % partitions - lower % partitions;
    tb_int128 whole_strides = lower, last = lower;
    for (int64_t i = 1; found && lower < upper && i < partitions; i++) {
        whole_strides += stride;
        tb_int128 cut = whole_strides + remainder * i / partitions;
        if (cut > last) {
            TB_TRY(add_step(source, cut, cuts, err));
            last = cut;
        }
    }
    return TB_OK;
}

tb_status tb_sql_find_cuts(tb_sql_source *source, const tb_sql_read_options *options,
                           tb_sql_cuts *out, tb_error *err)
{
    *out = (tb_sql_cuts){0};
    int64_t partitions = options->num_partitions, values = 0;
    bool bounded = options->lower_bound || options->upper_bound;
    if (!source->split_column || partitions == 1)
        return TB_OK;
    if (!partitions || !bounded)
        TB_TRY(count_values(source, &values, err));
    if (!partitions) {
        partitions = values / ROWS_PER_AUTOMATIC_PARTITION + 1;
        partitions =
            partitions < MOST_AUTOMATIC_PARTITIONS ? partitions : MOST_AUTOMATIC_PARTITIONS;
    }
    out->items = tb_arena_array(&source->db.arena, (size_t)partitions, sizeof *out->items);
    if (!out->items)
        return tb_error_nomem(err);
    return bounded ? find_steps(source, options, partitions, out, err)
                   : find_quantiles(source, values, partitions, out, err);
}
