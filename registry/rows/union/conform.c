/* Turns the rows of one input into the union's type: moves fields, adds nulls and widens values. */
#include "common/decimal.h"
#include "expr/order.h"
#include "rows/union/union.h"

#define NO_SOURCE UINT32_MAX
#define MICROS_PER_DAY INT64_C(86400000000)

typedef struct conversion {
    const char *name;
    const tb_type *from;
    const tb_type *to;
    bool keeps_value;
    uint32_t source; /* Within a row: the field that it converts, or NO_SOURCE for a null. */
    struct conversion *parts; /* One for each field of `to`. */
} conversion;

static tb_status plan(tb_host *host, conversion *c, tb_error *err);

static tb_status plan_parts(tb_host *host, conversion *c, tb_error *err)
{
    if (!(c->parts = tb_alloc(host, c->to->field_count + 1, sizeof *c->parts)))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < c->to->field_count; i++)
        c->parts[i].source = NO_SOURCE;

    c->keeps_value = c->from->field_count == c->to->field_count;
    for (uint32_t i = 0; i < c->from->field_count; i++) {
        const tb_field *field = &c->from->fields[i];
        uint32_t at = i;
        if (c->to->kind == TB_ROW)
            TB_TRY(tb_find_field(host, c->to, field->name, &at, err));
        c->parts[at] = (conversion){.name = c->to->kind == TB_ROW ? field->name : c->name,
                                    .from = &field->type,
                                    .to = &c->to->fields[at].type,
                                    .source = i};
        TB_TRY(plan(host, &c->parts[at], err));
        c->keeps_value &= at == i && c->parts[at].keeps_value;
    }
    return TB_OK;
}

static tb_status plan(tb_host *host, conversion *c, tb_error *err)
{
    tb_kind from = c->from->kind, to = c->to->kind;
    tb_type widest;
    if (!tb_widen(c->from, c->to, &widest) || widest.kind != to)
        return tb_error_set(err, TB_INVALID, "the step's types are damaged");
    if (tb_kind_is_nested(to))
        return plan_parts(host, c, err);
    if (to == TB_DECIMAL)
        c->keeps_value = from == to && (!c->to->precision || c->from->scale == c->to->scale);
    else
        c->keeps_value = from == to || tb_kind_is_integer(to) || from == TB_FLOAT;
    return TB_OK;
}

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    conversion *row = self;
    *row = (conversion){.name = "", .from = ctx->input_type, .to = &ctx->output_types[0]};
    if (row->from->kind != TB_ROW || row->to->kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "the step's types are damaged");
    TB_TRY(plan_parts(ctx->host, row, err));
    for (uint32_t i = 0; i < row->to->field_count; i++) {
        conversion *field = &row->parts[i];
        if (field->source == NO_SOURCE || tb_field_is_read(ctx, 0, i))
            continue;
        tb_skip_field(ctx, field->source);
        field->source = NO_SOURCE;
    }
    return TB_OK;
}

static tb_status out_of_range(tb_context *ctx, const conversion *c, tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "a value of column '%s' does not fit in a %s", c->name,
                        tb_type_text(ctx->host, c->to));
}

static tb_status convert_to_decimal(tb_context *ctx, const conversion *c, tb_value *value,
                                    tb_error *err)
{
    tb_decimal *wide = tb_scratch(ctx, sizeof *wide);
    if (!wide)
        return tb_error_nomem(err);
    tb_decimal narrow =
        c->from->kind == TB_DECIMAL ? *value->decimal : tb_decimal_of(value->i64, 0);
    *value = tb_decimal_value(wide);
    return tb_decimal_fit(&narrow, c->to, wide) ? TB_OK : out_of_range(ctx, c, err);
}

static tb_status convert(tb_context *ctx, const conversion *c, tb_value *value, tb_error *err);

static tb_status convert_items(tb_context *ctx, const conversion *c, tb_value *value, tb_error *err)
{
    bool is_row = c->to->kind == TB_ROW;
    uint32_t count = is_row ? c->to->field_count : value->size;
    tb_value *items = tb_scratch(ctx, (count + (size_t)1) * sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++) {
        const conversion *part = &c->parts[is_row ? i : i % c->to->field_count];
        uint32_t source = is_row ? part->source : i;
        items[i] = source == NO_SOURCE ? tb_null() : value->items[source];
        if (!items[i].is_null && !part->keeps_value)
            TB_TRY(convert(ctx, part, &items[i], err));
    }
    *value = tb_nested(items, count);
    return TB_OK;
}

static tb_status convert(tb_context *ctx, const conversion *c, tb_value *value, tb_error *err)
{
    if (tb_kind_is_nested(c->to->kind))
        return convert_items(ctx, c, value, err);
    if (c->to->kind == TB_DECIMAL)
        return convert_to_decimal(ctx, c, value, err);
    if (tb_held_as_real(c->to->kind))
        *value = tb_real((double)value->i64);
    else if (__builtin_mul_overflow(value->i64, MICROS_PER_DAY, &value->i64))
        return out_of_range(ctx, c, err);
    return TB_OK;
}

static tb_status process_batch(void *self, tb_context *ctx, const tb_batch *batch, tb_error *err)
{
    const conversion *row = self;
    if (row->keeps_value)
        return tb_emit_batch(ctx, 0, batch, err);
    tb_value *rows = tb_scratch(ctx, (batch->count + 1) * sizeof *rows);
    if (!rows)
        return tb_error_nomem(err);
    for (size_t i = 0; i < batch->count; i++) {
        rows[i] = batch->values[i];
        TB_TRY(convert(ctx, row, &rows[i], err));
    }
    tb_batch conformed = *batch;
    conformed.values = rows;
    return tb_emit_batch(ctx, 0, &conformed, err);
}

const tb_dofn tb_conform_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "conform",
    .self_size = sizeof(conversion),
    .setup = setup,
    .process_batch = process_batch,
};
