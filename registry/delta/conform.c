#include "delta/conform.h"

#include <inttypes.h>

#include "common/decimal.h"
#include "common/parse.h"
#include "common/print.h"
#include "delta/schema.h"

static tb_status conform_decimal(const tb_type *type, tb_value *value, tb_arena *arena,
                                 tb_error *err)
{
    tb_decimal *fitted = tb_arena_alloc(arena, sizeof *fitted);
    if (!fitted)
        return tb_error_nomem(err);
    if (tb_decimal_fit(value->decimal, type, fitted) &&
        tb_decimal_compare(value->decimal, fitted) == 0) {
        value->decimal = fitted;
        return TB_OK;
    }
    char text[TB_DECIMAL_TEXT_BYTES];
    tb_format_decimal(value->decimal, text);
    return tb_error_set(err, TB_INVALID, "%s does not fit DECIMAL(%d,%d)", text, type->precision,
                        type->scale);
}

tb_status tb_delta_conform(const tb_type *type, tb_value *value, tb_arena *arena, tb_error *err)
{
    if (value->is_null)
        return type->nullable ? TB_OK
                              : tb_error_set(err, TB_INVALID, "a null is where it is NOT NULL");
    if (tb_kind_is_integer(type->kind) && !tb_integer_fits(value->i64, type->kind))
        return tb_error_set(err, TB_INVALID, "%" PRId64 " does not fit the type %s", value->i64,
                            tb_delta_kind_name(type->kind));
    if (type->kind == TB_DECIMAL)
        return conform_decimal(type, value, arena, err);
    if (!tb_kind_is_nested(type->kind))
        return TB_OK;
    tb_value *items = tb_arena_alloc(arena, value->size * sizeof *items);
    if (!items)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < value->size; i++) {
        items[i] = value->items[i];
        TB_TRY(tb_delta_conform(tb_item_type(type, i), &items[i], arena, err));
    }
    value->items = items;
    return TB_OK;
}
