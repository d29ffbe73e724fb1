/* Inferring the columns and their types from a sample of CSV files. */
#include "common/parse.h"
#include "files/csv/csv.h"
#include "files/values/guess.h"
#include "files/values/names.h"
#include "files/values/types.h"

typedef struct column {
    tb_guess guess;
    size_t typed;
    size_t others;
    tb_excerpt first_other;
} column;

typedef struct surveyor {
    tb_survey *survey;
    const tb_csv_read_options *options;
    tb_scanner scanner;
    tb_arena arena;
    tb_arena scratch;
    tb_csv_record record;
    tb_csv_layout layout;
    int32_t *positions; /* In `columns`, of each of the current file's cells. */
    tb_field *fields;
    tb_bytes *originals; /* The name of each column in the first file that has it. */
    column *columns;
    uint32_t count;
    bool has_commas; /* Some file is delimited by them. */
    bool has_semicolons;
} surveyor;

bool tb_csv_is_chosen_null(const tb_csv_read_options *options, tb_bytes text)
{
    for (size_t i = 0; i < options->null_values.count; i++)
        if (tb_bytes_equal(text, tb_name_bytes(options->null_values.items[i])))
            return true;
    return false;
}

static void add_cell(surveyor *self, const tb_chunk *chunk, size_t index)
{
    column *target = &self->columns[self->positions[index]];
    tb_guess *guess = &target->guess;
    tb_bytes text;
    tb_error ignored;
    if (tb_csv_cell_text(&self->layout.dialect, self->layout.charset, chunk,
                         self->record.cells[index], &self->scratch, &text, &ignored) != TB_OK)
        text = tb_csv_cell_bytes(chunk, self->record.cells[index]);
    text = tb_trim(text);
    if (text.size == 0 || tb_csv_is_chosen_null(self->options, text))
        return;
    if (self->options->null_values.items && tb_null_word(text))
        tb_guess_add_text(guess);
    else
        tb_guess_add(guess, text);

    double number;
    if (tb_guess_kind(guess, 0) != TB_STRING || tb_parse_double(text, &number))
        target->typed += !tb_null_word(text);
    else if (!tb_null_word(text) && target->others++ == 0)
        target->first_other = tb_excerpt_of(text);
}

/* Rows that are broken or out of line say nothing about types; reading will report them. */
static tb_status add_records(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                             tb_error *err)
{
    (void)err;
    surveyor *self = opaque;
    const tb_csv_record *record = &self->record;
    size_t width = self->layout.width;
    for (size_t next; *used < owned; *used = next) {
        if (!(next = tb_csv_record_at(&self->layout.dialect, chunk, *used, &self->record)))
            break;
        bool fits = record->count <= width
                        ? record->count == width || self->options->allow_missing_columns ||
                              self->layout.names[record->count].size == 0
                        : record->cells[width].size == 0;
        for (size_t i = 0;
             fits && !(record->flags & TB_CELL_BROKEN) && i < width && i < record->count; i++)
            add_cell(self, chunk, i);
    }
    tb_arena_reset(&self->scratch);
    return TB_OK;
}

static tb_status add_columns(surveyor *self, tb_error *err)
{
    const tb_csv_layout *layout = &self->layout;
    tb_type known = tb_nested_type(TB_ROW, self->fields, self->count);
    self->positions =
        tb_columns_match_known(&known, self->originals, layout->names, layout->width, &self->arena);
    const char **names = tb_column_names(layout->names, layout->width, &self->arena);
    if (!self->positions || !names)
        return tb_error_nomem(err);
    for (size_t i = 0; i < layout->width; i++) {
        if (self->positions[i] >= 0)
            continue;
        if (self->count == TB_FILES_MAX_COLUMNS)
            return tb_error_set(err, TB_UNSUPPORTED, "there are over %d columns",
                                TB_FILES_MAX_COLUMNS);
        self->positions[i] = (int32_t)self->count;
        self->columns[self->count].guess.style =
            tb_csv_chosen_style(self->options) & TB_STYLE_DOTTED_MONTH_FIRST;
        self->originals[self->count] = layout->names[i];
        self->fields[self->count++].name = names[i];
    }
    return TB_OK;
}

static tb_status add_file(surveyor *self, size_t index, tb_error *err)
{
    const tb_source_options *options = &self->options->source;
    tb_csv_layout *layout = &self->layout;
    tb_type known = tb_nested_type(TB_ROW, self->fields, self->count);
    tb_input *input;
    TB_TRY(self->survey->open(self->survey, index, &input, err));
    TB_TRY(tb_csv_find_layout(&self->scanner, input, self->options, self->count ? &known : NULL,
                              &self->record, &self->arena, layout, err));
    if (layout->width == 0)
        return TB_OK;
    if (layout->title_rows)
        tb_log(self->survey->host, TB_LOG_WARNING,
               "%s: skipping %zu title rows above the header; set `skip_rows` to confirm or change "
               "that",
               input->path, layout->title_rows);
    self->has_commas |= layout->dialect.delimiter.data[0] == ',';
    self->has_semicolons |= layout->dialect.delimiter.data[0] == ';';
    TB_TRY(add_columns(self, err));
    int64_t offset = layout->data_start;
    const tb_scan scan = {
        .parse = add_records,
        .self = self,
        .end = tb_source_sample_end(self->survey, offset),
        .max_record_bytes = options->max_record_bytes,
        .terminator_size = 2,
        .hint = TB_CSV_LONG_RECORD_HINT,
    };
    return tb_scanner_run(&self->scanner, &scan, &offset, err);
}

static tb_csv_notes gather_notes(const surveyor *self)
{
    tb_csv_notes notes = {0, 0};
    for (uint32_t i = 0; i < self->count; i++) {
        const tb_guess *guess = &self->columns[i].guess;
        if (tb_guess_kind(guess, 0) != TB_STRING) {
            notes.style |= guess->style;
            notes.nulls |= guess->nulls;
        }
    }
    notes.style = tb_csv_shared_style(self->has_commas, notes.style);
    /* Semicolons go with decimal commas so often that between them 1.234 too needs evidence. */
    if (self->has_semicolons)
        notes.style = tb_style_or(notes.style, TB_STYLE_MARKS);
    return notes;
}

/* A row of totals or units, or one mistyped cell, turns a column to text. Nothing is lost, but the
 * user should hear why. */
static void warn_of_odd_value(tb_host *host, const char *name, const column *seen)
{
    if (seen->others > 0 && seen->typed >= 3 * seen->others &&
        tb_guess_kind(&seen->guess, 0) == TB_STRING)
        tb_log(host, TB_LOG_WARNING,
               "column '%s' is read as STRING because of %s, unlike most of its values; give "
               "`schema` and `error_handling` to set such rows aside",
               name, seen->first_other.text);
}

/* A column that a later file adds may map to the name of an earlier one. */
static bool rename_repeats(surveyor *self, size_t count)
{
    tb_bytes *names = tb_arena_array(&self->arena, count, sizeof *names);
    for (size_t i = 0; names && i < count; i++)
        names[i] =
            self->originals[i].size ? self->originals[i] : tb_name_bytes(self->fields[i].name);
    const char **distinct = names ? tb_column_names(names, count, &self->arena) : NULL;
    for (size_t i = 0; distinct && i < count; i++)
        self->fields[i].name = distinct[i];
    return distinct != NULL;
}

static bool save_notes(const surveyor *self, tb_csv_notes notes)
{
    tb_survey *survey = self->survey;
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%u %u%c", notes.style, notes.nulls, '\0');
    for (uint32_t i = 0; i < survey->type.field_count; i++) {
        tb_bytes name = self->originals[i];
        tb_buffer_printf(&text, "%.*s%c", (int)name.size, name.size ? name.data : "", '\0');
    }
    char *kept = text.failed ? NULL : tb_alloc(survey->host, 1, text.size);
    if (kept) {
        survey->notes = tb_bytes_of(memcpy(kept, text.data, text.size), text.size);
        size_t head = strlen(kept) + 1;
        ((tb_source_survey *)survey)->spellings = tb_bytes_of(kept + head, text.size - head);
    }
    tb_buffer_deinit(&text);
    return kept != NULL;
}

static tb_status conclude(surveyor *self, tb_error *err)
{
    tb_survey *survey = self->survey;
    tb_csv_notes notes = gather_notes(self);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        const tb_guess *guess = &self->columns[i].guess;
        /* A delimiter at the end of each line is not a column. */
        if (self->options->header && self->originals[i].size == 0 && !tb_guess_has_values(guess))
            continue;
        tb_style style =
            tb_style_or(tb_csv_chosen_style(self->options), tb_style_or(guess->style, notes.style));
        const char *name = self->fields[i].name;
        warn_of_odd_value(survey->host, name, &self->columns[i]);
        if (tb_guess_check(guess, style, err) != TB_OK)
            return tb_error_wrap(err, TB_INVALID, "column '%s'", name);
        self->originals[kept] = self->originals[i];
        self->fields[kept++] =
            (tb_field){name, tb_nullable(tb_scalar_type(tb_guess_kind(guess, style)))};
    }
    survey->type = tb_nested_type(TB_ROW, self->fields, kept);
    if (!rename_repeats(self, kept) || !tb_type_keep(survey->host, &survey->type) ||
        !save_notes(self, notes))
        return tb_error_nomem(err);
    return TB_OK;
}

tb_status tb_csv_survey(tb_survey *survey, tb_error *err)
{
    surveyor self = {
        .survey = survey,
        .options = survey->options,
        .record.cells = calloc(TB_CSV_MAX_CELLS, sizeof(tb_csv_cell)),
        .fields = calloc(TB_FILES_MAX_COLUMNS, sizeof(tb_field)),
        .originals = calloc(TB_FILES_MAX_COLUMNS, sizeof(tb_bytes)),
        .columns = calloc(TB_FILES_MAX_COLUMNS, sizeof(column)),
    };
    tb_status status = self.record.cells && self.fields && self.originals && self.columns
                           ? TB_OK
                           : tb_error_nomem(err);
    for (size_t i = 0; status == TB_OK && i < survey->file_count; i++)
        status = add_file(&self, i, err);
    if (status == TB_OK)
        status = conclude(&self, err);
    free(self.record.cells);
    free(self.fields);
    free(self.originals);
    free(self.columns);
    tb_scanner_deinit(&self.scanner);
    tb_arena_deinit(&self.arena);
    tb_arena_deinit(&self.scratch);
    return status;
}
