#include "common/signature.h"

#include "common/decimal.h"
#include "common/parse.h"
#include "util/utf8.h"

tb_status tb_signature_read(tb_host *host, const tb_function *table, tb_signature *out,
                            tb_error *err)
{
    *out = (tb_signature){.parameters = tb_nested_type(TB_ROW, NULL, 0)};
    size_t size = table->struct_size < sizeof *table ? table->struct_size : sizeof *table;
    const tb_function *function = memcpy(&out->function, table, size);
    if (function->parameters && *function->parameters)
        TB_TRY(tb_parse_schema(host, function->parameters, &out->parameters, err));
    TB_TRY(tb_parse_type(host, function->returns, &out->result, err));
    if (out->result.kind > TB_ROW)
        return tb_error_set(err, TB_INVALID, "a row cannot hold a %s", function->returns);
    return TB_OK;
}

/* A value outside its declared type would corrupt whatever encodes it. */
static bool is_of_type(const tb_type *type, tb_value value)
{
    if (value.is_null)
        return type->nullable;
    if (type->kind == TB_BOOLEAN)
        return value.i64 == 0 || value.i64 == 1;
    if (tb_kind_is_integer(type->kind))
        return tb_integer_fits(value.i64, type->kind);
    if (type->kind == TB_STRING)
        return tb_utf8_valid_prefix(tb_value_bytes(value)) == value.size;
    if (type->kind == TB_DECIMAL) {
        tb_decimal fitted;
        return value.decimal->scale >= 0 && value.decimal->scale <= TB_MAX_DECIMAL_DIGITS &&
               tb_decimal_fit(value.decimal, type, &fitted) && fitted.scale == value.decimal->scale;
    }
    if (type->kind == TB_ROW && value.size != type->field_count)
        return false;
    for (uint32_t i = 0; tb_kind_is_nested(type->kind) && i < value.size; i++)
        if (!is_of_type(tb_item_type(type, i), value.items[i]))
            return false;
    return true;
}

tb_status tb_signature_call(const tb_signature *signature, tb_function_context *context,
                            const tb_value *args, tb_value *out, tb_error *err)
{
    err->message[0] = '\0';
    *out = tb_null();
    TB_TRY(signature->function.call(context, args, out, err));
    if (!is_of_type(&signature->result, *out))
        return tb_error_set(err, TB_INTERNAL, "its result is not a %s",
                            signature->function.returns);
    return TB_OK;
}
