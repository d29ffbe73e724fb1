#include "lake/parquet/column.h"

#include "files/values/names.h"
#include "files/values/spelling.h"

/* Whether each value of `from` is a value of `to`, or else can be checked as it is read. */
static bool converts(const tb_arrow_layout *from, tb_kind to)
{
    tb_kind kind = from->type.kind;
    if (kind == to || from->form == TB_ARROW_NULL)
        return true;
    if (tb_kind_is_integer(kind) || from->form == TB_ARROW_UNSIGNED)
        return tb_kind_is_integer(to) || to == TB_DECIMAL || to == TB_DOUBLE;
    return (kind == TB_FLOAT && to == TB_DOUBLE) || (kind == TB_DATE && to == TB_TIMESTAMP) ||
           (kind == TB_BYTES && to == TB_STRING) || (kind == TB_STRING && to == TB_BYTES);
}

static tb_status match_ids(const tb_arrow_schema *schema, const tb_type *row, tb_column *children,
                           tb_error *err)
{
    bool any_id = !schema->n_children;
    for (int32_t i = 0; i < schema->n_children; i++) {
        tb_bytes id = tb_arrow_field_id(schema->children[i]);
        any_id |= id.size > 0;
        for (uint32_t field = 0; field < row->field_count; field++)
            if (tb_bytes_equal(id, tb_name_bytes(row->fields[field].name)))
                children[field].source = i;
    }
    return any_id ? TB_OK : tb_error_set(err, TB_INVALID, "its columns have no field ids");
}

static tb_status match_names(const tb_arrow_schema *schema, const tb_type *row,
                             const int32_t *slots, tb_name_rule rule, tb_arena *arena,
                             tb_column *children, tb_error *err)
{
    size_t count = (size_t)schema->n_children;
    tb_bytes *names = tb_arena_array(arena, count, sizeof *names);
    for (size_t i = 0; names && i < count; i++)
        names[i] = tb_name_bytes(schema->children[i]->name ? schema->children[i]->name : "");
    const int32_t *fields = names ? tb_columns_match_by(rule, row, names, count, arena) : NULL;
    if (!fields)
        return tb_error_nomem(err);
    TB_TRY(tb_columns_check(row, slots, names, fields, count, err));
    for (size_t i = 0; i < count; i++)
        if (fields[i] >= 0)
            children[fields[i]].source = (int32_t)i;
    return TB_OK;
}

static tb_status plan_children(const tb_arrow_schema *schema, const int32_t *slots,
                               tb_parquet_match match, tb_arena *arena, tb_column *column,
                               tb_error *err)
{
    const tb_type *type = column->type;
    bool row = type->kind == TB_ROW;
    tb_column *children = column->children =
        tb_arena_array(arena, type->field_count, sizeof *children);
    if (!children)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < type->field_count; i++)
        children[i] = (tb_column){&type->fields[i].type, row ? type->fields[i].name : column->name,
                                  row ? -1 : (int32_t)i};
    if (row)
        TB_TRY(match == TB_MATCH_IDS
                   ? match_ids(schema, type, children, err)
                   : match_names(schema, type, slots, (tb_name_rule)match, arena, children, err));

    const tb_arrow_schema *parent = type->kind == TB_MAP ? schema->children[0] : schema;
    for (uint32_t i = 0; i < type->field_count; i++) {
        tb_column *child = &children[i];
        if (child->source >= 0 && (!slots || slots[i] >= 0))
            TB_TRY(tb_column_plan(parent->children[child->source], NULL, match, arena, child, err));
    }
    return TB_OK;
}

tb_status tb_column_plan(const tb_arrow_schema *schema, const int32_t *slots,
                         tb_parquet_match match, tb_arena *arena, tb_column *out, tb_error *err)
{
    if (schema->dictionary) {
        out->indices = tb_arrow_layout_of(schema->format);
        schema = schema->dictionary;
    }
    out->layout = tb_arrow_layout_of(schema->format);
    if (!out->layout.type.kind)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "column '%s' has a type that Tiebeam cannot hold (Arrow's '%s')",
                            out->name, schema->format);
    if (!converts(&out->layout, out->type->kind))
        return tb_error_set(err, TB_INVALID, "column '%s' holds %s, but the schema has %s",
                            out->name, tb_kind_phrase(out->layout.type.kind),
                            tb_kind_phrase(out->type->kind));
    bool nested = tb_kind_is_nested(out->type->kind) && out->layout.form != TB_ARROW_NULL;
    return nested ? plan_children(schema, slots, match, arena, out, err) : TB_OK;
}
