/* Tying a file's cells to the schema's fields, and reading a cell however it is spelt. */
#include <ctype.h>
#include <strings.h>

#include "files/csv/reader.h"
#include "files/values/guess.h"
#include "files/values/names.h"

/* Without a header, the cells fill the fields that no folder does, in order. */
static int32_t *match_by_position(tb_csv_reader *self, const tb_read *read)
{
    size_t width = 0;
    int32_t *fields = tb_arena_array(&self->file_arena, read->type.field_count, sizeof *fields);
    for (uint32_t i = 0; fields && i < read->type.field_count; i++)
        if (read->slots[i] != TB_SLOT_SUPPLIED)
            fields[width++] = (int32_t)i;
    self->layout.width = self->least_cells = width;
    return fields;
}

static int32_t *match_by_name(tb_csv_reader *self, const tb_read *read)
{
    tb_arena *arena = &self->file_arena;
    tb_bytes *originals = tb_arena_array(arena, read->type.field_count, sizeof *originals);
    if (!originals)
        return NULL;
    const tb_bytes notes = read->notes;
    size_t at = notes.size ? strnlen(notes.data, notes.size) + 1 : 0;
    for (uint32_t i = 0; i < read->type.field_count && at < notes.size; i++) {
        originals[i] = tb_bytes_of(notes.data + at, strnlen(notes.data + at, notes.size - at));
        at += originals[i].size + 1;
    }
    return tb_columns_match_known(&read->type, originals, self->layout.names, self->layout.width,
                                  arena);
}

static tb_status check_extra_cells(tb_csv_reader *self, const tb_read *read, const int32_t *fields,
                                   tb_error *err)
{
    const tb_csv_layout *layout = &self->layout;
    self->least_cells = 0;
    for (uint32_t i = 0; i < layout->width; i++) {
        if (layout->names[i].size > 0 || fields[i] >= 0)
            self->least_cells = i + 1;
        if (fields[i] >= 0 || !read->is_complete)
            continue;
        if (layout->names[i].size > 0)
            return tb_error_set(err, TB_INVALID,
                                "it has a column %s that the files sampled lack; give `schema`, or "
                                "set `ignore_extra_columns`",
                                tb_excerpt_of(layout->names[i]).text);
        self->unnamed_cells[self->unnamed_count++] = i;
    }
    return TB_OK;
}

static tb_status refuse_missing(const tb_csv_reader *self, const char *name, tb_error *err)
{
    tb_buffer header = {0};
    for (size_t i = 0; i < self->layout.width && i < 12; i++)
        tb_buffer_printf(&header, "%s%s", i ? ", " : "", tb_excerpt_of(self->layout.names[i]).text);
    tb_error_format(err,
                    "it has no column '%s', only %s%s; set `allow_missing_columns` to read nulls, "
                    "`skip_rows` if the header is further down, or `header` to false to take "
                    "columns by position",
                    name, tb_buffer_text(&header), self->layout.width > 12 ? "..." : "");
    tb_buffer_deinit(&header);
    return TB_INVALID;
}

/* A missing column is given a cell that no record has. */
static tb_status list_columns(tb_csv_reader *self, const tb_read *read, const int32_t *fields,
                              tb_error *err)
{
    uint32_t *cells = tb_arena_array(&self->file_arena, read->type.field_count, sizeof *cells);
    if (!cells)
        return tb_error_nomem(err);
    memset(cells, 0xff, read->type.field_count * sizeof *cells);
    size_t matched = 0;
    size_t missing = 0;
    for (uint32_t i = 0; i < self->layout.width; i++) {
        if (fields[i] >= 0)
            cells[fields[i]] = i;
        matched += fields[i] >= 0;
    }
    for (uint32_t i = 0; i < read->type.field_count; i++) {
        const tb_field *field = &read->type.fields[i];
        int32_t slot = read->slots[i];
        bool is_needed =
            slot >= 0 || (slot == TB_SLOT_UNUSED && !self->options->source.columns.items);
        bool is_missing = cells[i] == UINT32_MAX && is_needed;
        /* A name in another encoding may be the very one. */
        if (is_missing && missing++ == 0)
            TB_TRY(tb_csv_check_names(&self->layout, err));
        if (is_missing && (!self->options->source.allow_missing_columns || !matched))
            return refuse_missing(self, field->name, err);
        if (slot != TB_SLOT_SUPPLIED)
            self->columns[self->column_count++] =
                (tb_csv_column){.cell = cells[i], .slot = slot, .field = field};
    }
    return TB_OK;
}

static bool has_quick_path(const tb_csv_reader *self, const tb_csv_column *column)
{
    tb_kind kind = column->field->type.kind;
    bool has_point = kind == TB_DOUBLE || kind == TB_DECIMAL;
    if (column->cell == UINT32_MAX || (has_point && column->style & TB_STYLE_COMMA) ||
        (kind == TB_STRING && self->layout.dialect.skips_spaces))
        return false;
    /* A chosen null such as -999 or "false" could pass for a value. */
    for (size_t i = 0; kind != TB_STRING && i < self->options->null_values.count; i++)
        if (strpbrk(self->options->null_values.items[i], "0123456789e"))
            return false;
    return true;
}

static void prepare_quick_paths(tb_csv_reader *self)
{
    self->starts_null['N'] = self->starts_null['\\'] = true;
    for (size_t i = 0; i < self->options->null_values.count; i++)
        self->starts_null[(uint8_t)self->options->null_values.items[i][0]] = true;
    size_t kept = 0;
    for (size_t i = 0; i < self->column_count; i++) {
        tb_csv_column column = self->columns[i];
        column.quick_kind = has_quick_path(self, &column) ? column.field->type.kind : 0;
        if (column.slot >= 0)
            self->columns[kept++] = column;
    }
    self->column_count = kept;
}

tb_status tb_csv_bind_columns(tb_csv_reader *self, tb_read *read, tb_error *err)
{
    tb_csv_layout *layout = &self->layout;
    tb_arena *arena = &self->file_arena;
    TB_TRY(tb_csv_find_layout(&self->scanner, read->input, self->options, &read->type,
                              &self->record, arena, layout, err));
    if (layout->width == 0 && self->options->header)
        return TB_OK;
    const int32_t *fields =
        self->options->header ? match_by_name(self, read) : match_by_position(self, read);
    self->column_count = self->unnamed_count = 0;
    self->columns = tb_arena_array(arena, read->type.field_count, sizeof *self->columns);
    self->unnamed_cells = tb_arena_array(arena, layout->width, sizeof *self->unnamed_cells);
    if (!fields || !self->columns || !self->unnamed_cells)
        return tb_error_nomem(err);
    if (self->options->header) {
        TB_TRY(
            tb_columns_check(&read->type, read->slots, layout->names, fields, layout->width, err));
        TB_TRY(tb_stand_ins_note_match(((tb_source_read *)read)->stand_ins, &read->type,
                                       read->slots, layout->names, fields, layout->width, err));
    }
    TB_TRY(list_columns(self, read, fields, err));
    if (self->options->header)
        TB_TRY(check_extra_cells(self, read, fields, err));
    TB_TRY(tb_csv_find_styles(self, read, err));
    prepare_quick_paths(self);
    return TB_OK;
}

/* In a text column NA may be Namibia, so only what databases write is null, and only bare. */
static bool is_null(const tb_csv_reader *self, tb_bytes text, tb_kind kind, bool is_literal)
{
    bool is_text = kind == TB_STRING || kind == TB_BYTES;
    if (is_text && is_literal)
        return false;
    if (text.size == 0)
        return true;
    if (self->options->null_values.items)
        return tb_csv_is_chosen_null(self->options, text);
    if (is_text)
        return tb_bytes_equal(text, tb_name_bytes("NULL")) ||
               tb_bytes_equal(text, tb_name_bytes("\\N"));
    if (text.size == 3 && strncasecmp(text.data, "nan", 3) == 0)
        return kind != TB_FLOAT && kind != TB_DOUBLE;
    return tb_is_null_word(text);
}

/* As 1.10 or 2.120. */
static bool is_padded_version(tb_bytes text)
{
    size_t at = 0;
    while (at < text.size && isdigit((uint8_t)text.data[at]))
        at++;
    return (at + 3 == text.size || at + 4 == text.size) && strchr(".,", text.data[at]) &&
           text.data[at + 1] != '0' && text.data[text.size - 1] == '0' &&
           isdigit((uint8_t)text.data[text.size - 2]);
}

static tb_status read_nested(tb_csv_reader *self, const tb_field *field, tb_bytes json,
                             tb_value *out, tb_error *err)
{
    const tb_type *row = &self->rows.read->type;
    if (!self->decoders && !(self->decoders = calloc(row->field_count, sizeof *self->decoders)))
        return tb_error_nomem(err);
    tb_json_decoder **decoder = &self->decoders[field - row->fields];
    const tb_json_spec spec = {.type = &field->type,
                               .times = self->options->source.times,
                               .stand_ins = ((tb_source_read *)self->rows.read)->stand_ins};
    if (!*decoder)
        TB_TRY(tb_json_decoder_new(&spec, decoder, err));
    return tb_json_decode(*decoder, json, &self->rows.arena, out, err);
}

tb_status tb_csv_read_cell(tb_csv_reader *self, const tb_csv_column *column, const tb_chunk *chunk,
                           tb_csv_cell cell, tb_value *out, tb_error *err)
{
    const tb_type *type = &column->field->type;
    tb_arena *arena = &self->rows.arena;
    tb_bytes text;
    TB_TRY(tb_csv_cell_text(&self->layout.dialect, chunk, cell, arena, &text, err));
    if (!self->marks.is_ascii)
        TB_TRY(tb_check_utf8(text, err));
    bool is_quoted = cell.flags & TB_CELL_QUOTED;
    if (type->kind != TB_STRING || (self->layout.dialect.skips_spaces && !is_quoted))
        text = tb_trim(text);
    if (is_null(self, text, type->kind, cell.flags & (TB_CELL_QUOTED | TB_CELL_ESCAPED))) {
        /* What cannot be null is taken at its word. */
        *out = type->nullable ? tb_null() : tb_blob(text.data, text.size);
        if (type->nullable || type->kind == TB_STRING)
            return TB_OK;
        return tb_error_set(err, TB_INVALID, "%s is null, but the column is declared NOT NULL",
                            tb_excerpt_of(text).text);
    }
    *out = tb_blob(text.data, text.size);
    if (type->kind == TB_STRING)
        return TB_OK;
    if (tb_kind_is_nested(type->kind))
        return read_nested(self, column->field, text, out, err);
    if (column->may_be_versions && is_padded_version(text))
        return tb_error_set(err, TB_INVALID,
                            "%s would lose a last zero, which no value sampled had and in a "
                            "version counts; give `schema`, or set `decimal_separator`",
                            tb_excerpt_of(text).text);
    if (column->may_be_ids && text.size && tb_is_like_id(text, tb_csv_chosen_style(self->options)))
        return tb_spelling_refuse(type, column->style, text, err);
    return tb_spelling_read(type, column->style, text, arena, out, err);
}
