#include "ipc/match.h"

#include "common/arena_printf.h"
#include "common/print.h"

static bool is_number(tb_kind kind)
{
    return tb_kind_is_integer(kind) || kind == TB_FLOAT || kind == TB_DOUBLE || kind == TB_DECIMAL;
}

static bool keeps_meaning(const tb_stored *from, tb_kind to)
{
    if (from->type.kind == to)
        return true;
    if (from->meaning == TB_MEANS_INSTANT)
        return to == TB_STRING && from->ticks_per_unit == TB_NANOS_PER_SECOND;
    if (from->meaning == TB_MEANS_DATE)
        return to == TB_TIMESTAMP;
    return !from->meaning && is_number(from->type.kind) && is_number(to);
}

static const char *name_of(const tb_arrow_schema *field)
{
    return field->name ? field->name : "";
}

static tb_status refuse_missing(const tb_arrow_schema *schema, const char *prefix, const char *name,
                                tb_error *err)
{
    tb_buffer names = {0};
    for (int64_t i = 0; i < schema->n_children; i++)
        tb_buffer_printf(&names, "%s%s", i ? ", " : "", name_of(schema->children[i]));
    tb_error_format(err, "the batch lacks the column '%s%s' that the schema has; it has (%.500s)",
                    prefix, name, tb_buffer_text(&names));
    tb_buffer_deinit(&names);
    return TB_INVALID;
}

/* Sets the `source` of each of the row's children. */
static tb_status match_names(const tb_arrow_schema *schema, const char *prefix, tb_column *row,
                             tb_error *err)
{
    const tb_type *type = row->type;
    const char *extra = NULL;
    for (int32_t i = 0; i < schema->n_children; i++) {
        const char *name = name_of(schema->children[i]);
        bool is_in_place = (uint32_t)i < type->field_count && !strcmp(type->fields[i].name, name);
        int32_t field = is_in_place ? i : tb_field_index(type, name);
        if (field < 0)
            extra = extra ? extra : name;
        else if (row->children[field].source >= 0)
            return tb_error_set(err, TB_INVALID, "the batch has the column '%s%s' twice", prefix,
                                name);
        else
            row->children[field].source = i;
    }
    for (uint32_t i = 0; i < type->field_count; i++)
        if (row->children[i].source < 0)
            return refuse_missing(schema, prefix, type->fields[i].name, err);
    if (extra)
        return tb_error_set(err, TB_INVALID, "the batch has a column '%s%s' that the schema lacks",
                            prefix, extra);
    return TB_OK;
}

static tb_status match_children(const tb_column_planner *planner, const tb_arrow_schema *schema,
                                const tb_arrow_array *array, tb_column *column, tb_error *err)
{
    const tb_type *type = column->type;
    bool is_row = type->kind == TB_ROW;
    const char *prefix =
        *column->name && is_row ? tb_arena_printf(planner->arena, "%s.", column->name) : "";
    column->children = tb_arena_array(planner->arena, type->field_count, sizeof(tb_column));
    if (!prefix || !column->children)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const char *name =
            is_row ? tb_arena_printf(planner->arena, "%s%s", prefix, type->fields[i].name)
                   : column->name;
        if (!name)
            return tb_error_nomem(err);
        column->children[i] = (tb_column){&type->fields[i].type, name, is_row ? -1 : (int32_t)i};
    }
    if (is_row)
        TB_TRY(match_names(schema, prefix, column, err));
    if (type->kind == TB_MAP) {
        schema = schema->children[0];
        array = array->children[0];
    }
    for (uint32_t i = 0; i < type->field_count; i++) {
        tb_column *child = &column->children[i];
        TB_TRY(tb_ipc_match(planner, schema->children[child->source],
                            array->children[child->source], child, err));
    }
    return TB_OK;
}

/* Polars has no maps, and gives this in their place. */
static bool is_list_of_pairs(const tb_column *column, const tb_arrow_schema *schema,
                             const tb_arrow_array *array)
{
    return column->layout.form == TB_ARROW_LIST && strcmp(schema->children[0]->format, "+s") == 0 &&
           schema->children[0]->n_children == 2 && array->children[0]->null_count == 0;
}

tb_status tb_ipc_match(const tb_column_planner *planner, const tb_arrow_schema *schema,
                       const tb_arrow_array *array, tb_column *out, tb_error *err)
{
    /* Libraries give a column that has no values any type. */
    if (*out->name && array->null_count == array->length) {
        out->layout = tb_arrow_layout_of("n");
        return TB_OK;
    }
    if (schema->dictionary) {
        out->indices = tb_arrow_layout_of(schema->format);
        schema = schema->dictionary;
        array = array->dictionary;
    }
    out->layout = tb_arrow_layout_of(schema->format);
    tb_stored *stored = &out->layout.stored;
    tb_kind kind = out->type->kind;
    stored->is_cut_to_micros = planner->wish.times.truncate_timestamps;
    stored->is_rounded_to_float = true;
    if (kind == TB_MAP && is_list_of_pairs(out, schema, array)) {
        out->layout.form = TB_ARROW_MAP;
        stored->type.kind = TB_MAP;
    }
    if (!stored->type.kind)
        return tb_error_set(err, TB_INVALID,
                            "column '%s' has an Arrow type (format %s) that Tiebeam cannot hold",
                            out->name, schema->format);
    if (!keeps_meaning(stored, kind))
        return tb_error_set(err, TB_INVALID, "column '%s' holds %s where the schema has %s",
                            out->name, tb_stored_phrase(stored->meaning, stored->type.kind),
                            tb_kind_phrase(kind));
    return tb_kind_is_nested(kind) ? match_children(planner, schema, array, out, err) : TB_OK;
}
