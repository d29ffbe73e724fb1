/* Inferring the columns and their types from a sample of CSV files. */
#include "common/parse.h"
#include "files/csv/csv.h"
#include "files/values/guess.h"
#include "files/values/names.h"
#include "files/values/types.h"

typedef struct column {
    tb_evidence evidence;
    bool has_null_words;
    size_t typed;
    size_t others;
    tb_excerpt first_other;
    const char *ambiguity; /* Why the first file that could not be read without an option cannot. */
    size_t ambiguous_file;
} column;

typedef struct surveyor {
    tb_survey *survey;
    const tb_csv_read_options *options;
    tb_scanner scanner;
    tb_arena arena;
    tb_arena scratch;
    tb_csv_record record;
    tb_field *fields;
    tb_bytes *originals; /* The name of each column in the first file that has it. */
    column *columns;
    uint32_t count;
    tb_style styles; /* All that any file has shown. */

    /* Of the file in hand, for each of its cells. */
    tb_csv_layout layout;
    int32_t *positions; /* In `columns`. */
    tb_guess *guesses;
} surveyor;

bool tb_csv_is_chosen_null(const tb_csv_read_options *options, tb_bytes text)
{
    for (size_t i = 0; i < options->null_values.count; i++)
        if (tb_bytes_equal(text, tb_name_bytes(options->null_values.items[i])))
            return true;
    return false;
}

static tb_status add_cell(surveyor *self, const tb_chunk *chunk, size_t index, tb_error *err)
{
    column *target = &self->columns[self->positions[index]];
    tb_guess *guess = &self->guesses[index];
    tb_bytes text;
    TB_TRY(tb_csv_cell_text(&self->layout.dialect, chunk, self->record.cells[index], &self->scratch,
                            &text, err));
    text = tb_trim(text);
    if (text.size == 0 || tb_csv_is_chosen_null(self->options, text))
        return TB_OK;
    if (!self->options->null_values.items && tb_is_null_word(text)) {
        target->has_null_words = true;
        return TB_OK;
    }
    tb_guess_add(guess, text);

    double number;
    if (tb_guess_form(guess) != TB_STRING || tb_parse_double(text, &number))
        target->typed++;
    else if (target->others++ == 0)
        target->first_other = tb_excerpt_of(text);
    return TB_OK;
}

static tb_status add_records(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                             tb_error *err)
{
    surveyor *self = opaque;
    const tb_csv_record *record = &self->record;
    size_t width = self->layout.width;
    for (size_t next; *used < owned; *used = next) {
        if (!(next = tb_csv_record_at(&self->layout.dialect, chunk, *used, &self->record)))
            break;
        bool fits = tb_csv_record_fits(self->options, &self->layout, record);
        for (size_t i = 0; fits && i < width && i < record->count; i++)
            TB_TRY(add_cell(self, chunk, i, err));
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
        self->originals[self->count] = layout->names[i];
        self->fields[self->count++].name = names[i];
    }
    return TB_OK;
}

/* 1,2 is a pair of ids as often as a number, unless its file has semicolons and no points. */
static tb_style allowed_marks(const surveyor *self)
{
    tb_style chosen = tb_csv_chosen_style(self->options) & TB_STYLE_MARKS;
    bool has_points = false;
    bool is_proven = false;
    for (size_t i = 0; i < self->layout.width; i++) {
        const tb_guess *guess = &self->guesses[i];
        bool is_typed = tb_guess_form(guess) != TB_STRING;
        has_points |= is_typed && guess->style & TB_STYLE_POINT;
        is_proven |= is_typed && tb_guess_proves_commas(guess);
    }
    bool has_commas = is_proven || (self->layout.dialect.delimiter.data[0] == ';' && !has_points);
    return chosen ? chosen : has_commas ? TB_STYLE_MARKS : TB_STYLE_POINT;
}

/* One file's decimal mark and date order say nothing about another's. */
static tb_status settle_file(surveyor *self, size_t index, tb_error *err)
{
    tb_style marks = allowed_marks(self);
    tb_style shown = 0;
    for (size_t i = 0; i < self->layout.width; i++) {
        tb_guess_allow_marks(&self->guesses[i], marks);
        shown |= tb_guess_form(&self->guesses[i]) != TB_STRING ? self->guesses[i].style : 0;
    }
    self->styles |= shown;
    tb_style shared = tb_csv_shared_style(&self->layout, shown, true);
    for (size_t i = 0; i < self->layout.width; i++) {
        const tb_guess *guess = &self->guesses[i];
        column *target = &self->columns[self->positions[i]];
        tb_style style = tb_style_or(guess->chosen, tb_style_or(guess->style, shared));
        if (tb_guess_settle(guess, style, &target->evidence, err) == TB_OK || target->ambiguity)
            continue;
        target->ambiguous_file = index;
        if (!(target->ambiguity = tb_arena_strdup(&self->arena, err->message)))
            return tb_error_nomem(err);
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
    TB_TRY(add_columns(self, err));
    for (size_t i = 0; i < layout->width; i++)
        self->guesses[i] = (tb_guess){.chosen = tb_csv_chosen_style(self->options)};
    int64_t offset = layout->data_start;
    tb_scan scan = {
        .parse = add_records,
        .self = self,
        .end = tb_source_sample_end(self->survey, offset),
        .max_record_bytes = options->max_record_bytes,
        .terminator_size = 2,
        .hint = TB_CSV_LONG_RECORD_HINT,
    };
    TB_TRY(tb_scanner_run(&self->scanner, &scan, &offset, err));
    /* Sorted dates may not reach a 13th within this file's share of the sample. */
    bool lacks_order = false;
    for (size_t i = 0; i < layout->width; i++)
        lacks_order |= tb_guess_lacks_order(&self->guesses[i]);
    if (lacks_order && offset >= scan.end && offset - layout->data_start < options->sample_bytes) {
        if (__builtin_add_overflow(layout->data_start, options->sample_bytes, &scan.end))
            scan.end = INT64_MAX;
        TB_TRY(tb_scanner_run(&self->scanner, &scan, &offset, err));
    }
    return settle_file(self, index, err);
}

/* Nothing is lost when a column stays text, but the user should hear why: it may be for a row of
 * totals or units, or one mistyped cell. */
static void warn_of_text(tb_host *host, const char *name, const column *seen)
{
    const char *doubt = tb_evidence_doubt(&seen->evidence);
    if (doubt)
        tb_log(host, TB_LOG_WARNING, "column '%s' is read as STRING because %s", name, doubt);
    else if (seen->others > 0 && seen->typed >= 3 * seen->others)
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

static bool save_notes(const surveyor *self)
{
    tb_survey *survey = self->survey;
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%u ", self->styles);
    for (uint32_t i = 0; i < survey->type.field_count; i++) {
        const tb_evidence *evidence = &self->columns[i].evidence;
        tb_kind kind = self->fields[i].type.kind;
        tb_buffer_printf(&text, "%c",
                         kind == TB_DOUBLE && tb_evidence_may_be_versions(evidence)
                             ? TB_CSV_NOTE_VERSIONS
                         : kind == TB_BIGINT && tb_evidence_may_be_ids(evidence) ? TB_CSV_NOTE_IDS
                                                                                 : '-');
    }
    tb_buffer_printf(&text, "%c", '\0');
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

static bool is_asked_for(const surveyor *self, uint32_t index)
{
    const tb_strings *columns = &self->options->source.columns;
    for (size_t i = 0; i < columns->count; i++) {
        tb_bytes asked = tb_name_bytes(columns->items[i]);
        if (tb_column_names_alike(asked, tb_name_bytes(self->fields[index].name)) ||
            tb_column_names_alike(asked, self->originals[index]) ||
            tb_bytes_equal(asked, self->originals[index]))
            return true;
    }
    return !columns->items;
}

static tb_status choose_kind(surveyor *self, uint32_t index, tb_kind *kind, tb_error *err)
{
    const column *seen = &self->columns[index];
    const char *name = self->fields[index].name;
    *kind = tb_evidence_kind(&seen->evidence);
    bool is_remarkable = *kind == TB_STRING ? seen->typed > 0 : seen->ambiguity != NULL;
    if (!is_remarkable || !is_asked_for(self, index))
        return TB_OK;
    if (*kind == TB_STRING) {
        warn_of_text(self->survey->host, name, seen);
        return TB_OK;
    }
    /* An error names the file that was opened last. */
    tb_input *input;
    TB_TRY(self->survey->open(self->survey, seen->ambiguous_file, &input, err));
    return tb_error_set(err, TB_INVALID, "column '%s': %s", name, seen->ambiguity);
}

static tb_status conclude(surveyor *self, tb_error *err)
{
    tb_survey *survey = self->survey;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        tb_kind kind;
        TB_TRY(choose_kind(self, i, &kind, err));
        /* A delimiter at the end of each line is not a column. */
        if (self->options->header && self->originals[i].size == 0 && !kind &&
            !self->columns[i].has_null_words)
            continue;
        self->originals[kept] = self->originals[i];
        self->columns[kept] = self->columns[i];
        self->fields[kept++] =
            (tb_field){self->fields[i].name, tb_nullable(tb_scalar_type(kind ? kind : TB_STRING))};
    }
    survey->type = tb_nested_type(TB_ROW, self->fields, kept);
    if (!rename_repeats(self, kept) || !tb_type_keep(survey->host, &survey->type) ||
        !save_notes(self))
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
        .guesses = calloc(TB_FILES_MAX_COLUMNS, sizeof(tb_guess)),
    };
    tb_status status =
        self.record.cells && self.fields && self.originals && self.columns && self.guesses
            ? TB_OK
            : tb_error_nomem(err);
    tb_source_sample_small_files(survey);
    for (size_t i = 0; status == TB_OK && i < survey->file_count; i++)
        status = add_file(&self, i, err);
    if (status == TB_OK)
        status = conclude(&self, err);
    free(self.record.cells);
    free(self.fields);
    free(self.originals);
    free(self.columns);
    free(self.guesses);
    tb_scanner_deinit(&self.scanner);
    tb_arena_deinit(&self.arena);
    tb_arena_deinit(&self.scratch);
    return status;
}
