/* From text to checked trees and projections. */
#include "expr/compiler.h"
#include "util/utf8.h"

enum {
    MAX_DERIVED_NAME_BYTES = 63
};

static bool begin(tb_compiler *c, const char *text)
{
    tb_bytes bytes = tb_bytes_of(text, strlen(text));
    if (tb_utf8_valid_prefix(bytes) != bytes.size) {
        c->status = tb_error_set(c->err, TB_INVALID, "the expression is not valid UTF-8");
        return false;
    }
    return (c->scope->text = tb_compiler_copy(c, bytes)) != NULL;
}

/* A NULL that nothing gave a type is an INT. */
static tb_expr *check_value(tb_compiler *c, const tb_expr *parsed)
{
    tb_expr *expr = tb_check(c, parsed);
    if (expr && expr->type.kind == TB_UNTYPED)
        expr->type = tb_nullable(tb_scalar_type(TB_INT));
    return expr;
}

tb_status tb_expr_compile(tb_expr_scope *scope, const char *text, tb_expr **out, tb_error *err)
{
    tb_compiler c = {scope, err, TB_OK};
    *out = begin(&c, text) ? check_value(&c, tb_parse_expression(&c)) : NULL;
    return c.status;
}

tb_status tb_expr_compile_condition(tb_expr_scope *scope, const char *text, tb_expr **out,
                                    tb_error *err)
{
    tb_compiler c = {scope, err, TB_OK};
    *out = begin(&c, text) ? tb_check_condition(&c, tb_parse_expression(&c)) : NULL;
    return c.status;
}

/* An identifier that every SDK accepts: "sum(cost)" gives sum_cost. */
static const char *derive_name(tb_compiler *c, tb_bytes source)
{
    char *name = tb_compiler_alloc(c, MAX_DERIVED_NAME_BYTES + 8, 1);
    if (!name)
        return NULL;
    size_t size = 0;
    bool after_gap = false;
    for (size_t i = 0; i < source.size && size < MAX_DERIVED_NAME_BYTES; i++) {
        char byte = source.data[i];
        bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
        bool is_kept = is_letter || (byte >= '0' && byte <= '9');
        if (is_kept && size == 0 && !is_letter)
            size = (size_t)(stpcpy(name, "f_") - name);
        else if (is_kept && size > 0 && after_gap)
            name[size++] = '_';
        if (is_kept)
            name[size++] = (char)(is_letter ? byte | 0x20 : byte);
        after_gap = !is_kept;
    }
    return size ? name : "f";
}

/* The name must differ from those of the first `rivals` fields. */
static bool append(tb_compiler *c, tb_projection *projection, uint32_t rivals, tb_expr *expr,
                   const char *name, const char *at)
{
    if (!expr || !name)
        return false;
    for (uint32_t i = 0; i < rivals; i++)
        if (strcmp(projection->fields[i].name, name) == 0)
            return tb_compiler_refuse(c, at,
                                      "two fields are called '%s'; rename one with AS, or leave "
                                      "one out with * EXCLUDE (name)",
                                      name);
    tb_expr **exprs = tb_compiler_grow(c, projection->exprs, projection->count, sizeof *exprs);
    tb_field *fields = tb_compiler_grow(c, projection->fields, projection->count, sizeof *fields);
    if (!exprs || !fields)
        return false;
    exprs[projection->count] = expr;
    fields[projection->count] = (tb_field){name, expr->type};
    *projection = (tb_projection){exprs, fields, projection->count + 1};
    return true;
}

static const bool *find_excluded(tb_compiler *c, const tb_type *row, tb_expr_list names)
{
    bool *excluded = tb_compiler_alloc(c, row->field_count, sizeof *excluded);
    for (uint32_t i = 0; excluded && i < names.count; i++) {
        uint32_t field;
        tb_status status = tb_find_field(c->scope->host, row, names.items[i]->name, &field, c->err);
        if (!tb_compiler_accept(c, names.items[i]->at, status))
            return NULL;
        excluded[field] = true;
    }
    return excluded;
}

static bool append_star(tb_compiler *c, tb_projection *projection, tb_select_item item)
{
    const char *at = c->scope->text;
    const tb_type *row = c->scope->row;
    if (item.expr) {
        const tb_expr *owner = tb_check(c, item.expr);
        if (!owner)
            return false;
        row = &owner->type;
    }
    if (row->kind != TB_ROW)
        return tb_compiler_refuse(c, at, "%s has no fields", tb_compiler_type_text(c, row));

    const bool *excluded = find_excluded(c, row, item.excluded);
    uint32_t earlier = projection->count; /* The row's own names are distinct. */
    for (uint32_t i = 0; excluded && i < row->field_count; i++) {
        tb_expr model = {.kind = item.expr ? TB_EXPR_MEMBER : TB_EXPR_FIELD,
                         .name = row->fields[i].name,
                         .field = i,
                         .source = tb_bytes_of(at, strlen(at)),
                         .at = at};
        tb_expr *parsed = tb_expr_new(c, model, &item.expr, item.expr ? 1 : 0);
        if (!excluded[i] && !append(c, projection, earlier, tb_check(c, parsed), model.name, at))
            return false;
    }
    return excluded != NULL;
}

static bool append_item(tb_compiler *c, tb_projection *projection, tb_select_item item)
{
    tb_expr *expr = check_value(c, item.expr);
    if (!expr)
        return false;
    const char *name = item.alias;
    if (!name && (expr->kind == TB_EXPR_FIELD || expr->kind == TB_EXPR_MEMBER))
        name = expr->name;
    if (!name)
        name = derive_name(c, item.expr->source);
    return append(c, projection, projection->count, expr, name, expr->at);
}

tb_status tb_projection_add(tb_projection *projection, tb_expr_scope *scope, const char *text,
                            tb_error *err)
{
    tb_compiler c = {scope, err, TB_OK};
    tb_select_item item;
    if (begin(&c, text) && tb_parse_select_item(&c, &item))
        (item.is_star ? append_star : append_item)(&c, projection, item);
    return c.status;
}
