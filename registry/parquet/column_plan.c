#include "parquet/column.h"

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

/* A schema of nothing but folders' columns wants nothing from the file. */
static tb_status check_any_match(const tb_type *row, const int32_t *slots, const tb_bytes *names,
                                 const int32_t *fields, size_t count, tb_error *err)
{
    bool is_any_wanted = false;
    for (uint32_t i = 0; i < row->field_count; i++)
        is_any_wanted |= slots[i] >= 0;
    for (size_t i = 0; i < count; i++)
        if (fields[i] >= 0)
            return TB_OK;
    if (!is_any_wanted || count == 0)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "it has none of the fields in `schema`, only others such as '%s'; correct "
                        "it, or set `allow_missing_columns` to read nulls",
                        names[0].data);
}

static tb_status match_names(const tb_column_planner *planner, const tb_arrow_schema *schema,
                             const int32_t *slots, tb_column *row, tb_error *err)
{
    const tb_parquet_wish *wish = &planner->wish;
    size_t count = (size_t)schema->n_children;
    tb_bytes *names = tb_arena_array(planner->arena, count, sizeof *names);
    for (size_t i = 0; names && i < count; i++)
        names[i] = tb_name_bytes(schema->children[i]->name ? schema->children[i]->name : "");
    const int32_t *fields =
        names ? tb_columns_match_by(wish->rule, row->type, names, count, planner->arena) : NULL;
    if (!fields)
        return tb_error_nomem(err);
    TB_TRY(tb_columns_check(row->type, slots, names, fields, count, err));
    TB_TRY(tb_stand_ins_note_match(wish->stand_ins, row->type, slots, names, fields, count, err));
    if (wish->doubts_names)
        TB_TRY(tb_columns_check_slips(row->type, slots, names, fields, count, planner->arena, err));
    if (wish->doubts_names && slots)
        TB_TRY(check_any_match(row->type, slots, names, fields, count, err));
    for (size_t i = 0; i < count; i++) {
        if (fields[i] >= 0)
            row->children[fields[i]].source = (int32_t)i;
        else if (slots ? wish->refuses_extra_columns : wish->refuses_extra_fields)
            return tb_error_set(err, TB_INVALID,
                                "it has a field '%s' that the inferred schema lacks; give "
                                "`schema`, or set `ignore_extra_columns`",
                                names[i].data);
    }
    return TB_OK;
}

static tb_status plan_children(const tb_column_planner *planner, const tb_arrow_schema *schema,
                               const int32_t *slots, tb_column *column, tb_error *err)
{
    const tb_type *type = column->type;
    bool row = type->kind == TB_ROW;
    tb_column *children = column->children =
        tb_arena_array(planner->arena, type->field_count, sizeof *children);
    if (!children)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < type->field_count; i++)
        children[i] = (tb_column){&type->fields[i].type, row ? type->fields[i].name : column->name,
                                  row ? -1 : (int32_t)i};
    if (row)
        TB_TRY(planner->wish.names_are_ids ? match_ids(schema, type, children, err)
                                           : match_names(planner, schema, slots, column, err));

    const tb_arrow_schema *parent = type->kind == TB_MAP ? schema->children[0] : schema;
    for (uint32_t i = 0; i < type->field_count; i++) {
        tb_column *child = &children[i];
        if (child->source >= 0 && (!slots || slots[i] >= 0))
            TB_TRY(tb_column_plan(planner, parent->children[child->source], NULL, child, err));
    }
    return TB_OK;
}

/* A table's own schema says what its columns mean, whatever Arrow has noted in a file. */
static void defer_to_table(tb_stored *stored, const tb_type *type)
{
    stored->is_cut_to_micros = true;
    if (stored->meaning == TB_MEANS_DURATION && type->kind == TB_BIGINT)
        *stored = (tb_stored){{TB_BIGINT}};
}

tb_status tb_column_plan(const tb_column_planner *planner, const tb_arrow_schema *schema,
                         const int32_t *slots, tb_column *out, tb_error *err)
{
    if (schema->dictionary) {
        out->indices = tb_arrow_layout_of(schema->format);
        schema = schema->dictionary;
    }
    out->layout = tb_arrow_layout_of(schema->format);
    tb_stored *stored = &out->layout.stored;
    /* Spark has never counted a timestamp without a zone in its legacy calendar, and had no such
     * type before 3.4. */
    bool is_zoneless = stored->meaning == TB_MEANS_INSTANT && schema->format[0] == 't' &&
                       schema->format[strlen("tsu:")] == '\0' && planner->spark.version >= 304;
    if ((stored->meaning == TB_MEANS_DATE || stored->meaning == TB_MEANS_INSTANT) && !is_zoneless)
        stored->calendar = tb_spark_calendar(&planner->spark, out->layout.form == TB_ARROW_INT96);
    if (stored->meaning == TB_MEANS_DATE && planner->spark.has_hive_dates)
        stored->calendar = TB_LEGACY_IN_UTC;
    tb_stored_take_options(stored, out->type->kind, planner->wish.rule, planner->wish.times);
    if (planner->wish.rule == TB_NAMES_STRICT)
        defer_to_table(stored, out->type);
    if (out->layout.form == TB_ARROW_NULL)
        return TB_OK;
    out->is_misfit =
        !stored->type.kind || !tb_stored_converts(stored, out->type->kind, planner->wish.rule);
    return !out->is_misfit && tb_kind_is_nested(out->type->kind)
               ? plan_children(planner, schema, slots, out, err)
               : TB_OK;
}
