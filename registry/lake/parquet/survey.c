/* The schema of a set of Parquet files, from the footers of a sample. */
#include "files/source/source.h"
#include "files/values/names.h"
#include "files/values/types.h"
#include "lake/parquet/file.h"
#include "lake/parquet/format.h"

static bool is_supported(const tb_type *type)
{
    for (uint32_t i = 0; i < type->field_count; i++)
        if (!is_supported(&type->fields[i].type))
            return false;
    return type->kind || type->nullable;
}

/* False when memory runs out. */
static bool copy_type(tb_type *type, tb_arena *arena)
{
    tb_field *fields = tb_arena_array(arena, type->field_count, sizeof *fields);
    for (uint32_t i = 0; fields && i < type->field_count; i++) {
        fields[i] = (tb_field){tb_arena_strdup(arena, type->fields[i].name), type->fields[i].type};
        if (!fields[i].name || !copy_type(&fields[i].type, arena))
            return false;
    }
    type->fields = fields;
    return fields != NULL;
}

static tb_status drop_unsupported(tb_strings wanted, tb_type *row, tb_error *err)
{
    tb_field *fields = (tb_field *)row->fields;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < row->field_count; i++) {
        bool needed = !wanted.items;
        for (size_t j = 0; !needed && j < wanted.count; j++)
            needed = tb_column_names_alike(tb_name_bytes(wanted.items[j]),
                                           tb_name_bytes(fields[i].name));
        if (is_supported(&fields[i].type))
            fields[kept++] = fields[i];
        else if (needed)
            return tb_error_set(err, TB_UNSUPPORTED,
                                "column '%s' has a type that Tiebeam cannot hold; "
                                "leave it out with `columns`",
                                fields[i].name);
    }
    row->field_count = kept;
    return TB_OK;
}

static tb_status add_file(tb_survey *survey, size_t index, tb_arena *arena, tb_sighting *out,
                          tb_error *err)
{
    tb_input *input;
    tb_parquet_file *file;
    tb_type *type = tb_arena_alloc(arena, sizeof *type);
    if (!type)
        return tb_error_nomem(err);
    TB_TRY(survey->open(survey, index, &input, err));
    TB_TRY(tb_parquet_open(input, &file, err));
    *type = *tb_parquet_type(file);
    bool is_copied = copy_type(type, arena);
    tb_parquet_close(file);
    if (!is_copied)
        return tb_error_nomem(err);
    *out = (tb_sighting){type, ((tb_source_survey *)survey)->path};
    return drop_unsupported(((const tb_source_options *)survey->options)->columns, type, err);
}

tb_status tb_parquet_survey(tb_survey *survey, tb_error *err)
{
    tb_arena arena = {0};
    tb_sighting *seen = tb_arena_array(&arena, survey->file_count, sizeof *seen);
    tb_status status = seen ? TB_OK : tb_error_nomem(err);
    for (size_t i = 0; i < survey->file_count && status == TB_OK; i++)
        status = add_file(survey, i, &arena, &seen[i], err);
    if (status == TB_OK)
        status = tb_source_conclude(survey, seen, survey->file_count, &arena, err);
    tb_arena_deinit(&arena);
    return status;
}
