/* Finding a file's dialect, its header and where its data begins. Every piece of a file does this
 * from the same head, and so comes to the same answer. */
#include <strings.h>

#include "files/csv/csv.h"
#include "files/csv/sniff.h"
#include "files/values/names.h"
#include "util/utf8.h"

typedef struct finder {
    const tb_csv_read_options *options;
    tb_chunk head;
    tb_csv_record *record;
    tb_arena *arena;
    tb_csv_layout *layout;
} finder;

/* Passes over `skip_rows`, and over the "sep=;" line with which Excel is told the delimiter. */
static tb_status skip_preamble(finder *self, tb_scanner *scanner, int64_t *offset, tb_error *err)
{
    const tb_chunk *head = &self->head;
    int64_t lines = self->options->skip_rows.value;
    if (tb_chunk_line_end(head, 0) == 5 && strncasecmp(head->data, "sep=", 4) == 0) {
        if (self->layout->dialect.delimiter.size == 0)
            self->layout->dialect.delimiter = (tb_delimiter){{head->data[4]}, 1};
        lines += lines == 0;
    }
    for (int64_t before = -1; lines > 0 && before < *offset; lines--) {
        before = *offset;
        TB_TRY(tb_scanner_next_line(scanner, before, offset, err));
    }
    return TB_OK;
}

/* Loads enough to hold a header and a record, however long they are. */
static tb_status load_head(finder *self, tb_scanner *scanner, int64_t offset, tb_error *err)
{
    tb_csv_dialect dialect = self->layout->dialect;
    if (dialect.delimiter.size == 0)
        dialect.delimiter = (tb_delimiter){",", 1};
    size_t most = (size_t)self->options->source.max_record_bytes;
    for (size_t size = TB_HEAD_BYTES;; size *= 4) {
        TB_TRY(tb_scanner_load(scanner, offset, size, &self->head, err));
        size_t at = 0;
        size_t second = tb_csv_next_filled(&dialect, &self->head, &at, self->record);
        if (self->head.is_last || size > most ||
            (second && tb_csv_next_filled(&dialect, &self->head, &second, self->record)))
            return TB_OK;
    }
}

/* Reads the record at `*at` or the next that is filled, as the first of the table. */
static size_t read_first(finder *self, tb_csv_dialect *dialect, size_t *at)
{
    const tb_csv_record *record = self->record;
    dialect->skips_spaces = false;
    size_t next = tb_csv_next_filled(dialect, &self->head, at, self->record);
    if (!next || record->count < 2 || dialect->delimiter.data[0] == ' ')
        return next;
    tb_csv_dialect spaced = *dialect;
    spaced.skips_spaces = true;
    tb_csv_record_at(&spaced, &self->head, *at, self->record);
    bool is_spaced = record->count > 1;
    for (size_t i = 1; is_spaced && i < record->count; i++) {
        size_t start = record->cells[i].start - (record->cells[i].flags & TB_CELL_QUOTED);
        is_spaced = self->head.data[start - 1] == ' ' || (i > 1 && start == record->end);
    }
    dialect->skips_spaces = is_spaced && self->options->header;
    return tb_csv_record_at(dialect, &self->head, *at, self->record);
}

static tb_status read_names(finder *self, const tb_csv_dialect *dialect, tb_bytes **out,
                            tb_error *err)
{
    /* With room on each side for `unnamed_column`. */
    tb_bytes *names = tb_arena_array(self->arena, self->record->count + 2, sizeof *names);
    if (!names)
        return tb_error_nomem(err);
    *out = ++names;
    for (size_t i = 0; self->options->header && i < self->record->count; i++) {
        TB_TRY(tb_csv_cell_text(dialect, &self->head, self->record->cells[i], self->arena,
                                &names[i], err));
        names[i] = tb_trim(names[i]);
        if (!(names[i].data = tb_arena_copy(self->arena, names[i].data, names[i].size)))
            return tb_error_nomem(err);
    }
    return TB_OK;
}

/* Counts the fields that the record in hand names; none if it cannot be a header. */
static size_t count_named(finder *self, const tb_csv_dialect *dialect, const tb_type *schema)
{
    tb_bytes *names;
    tb_error ignored;
    size_t count = self->record->count;
    if (self->record->flags & TB_CELL_BROKEN ||
        read_names(self, dialect, &names, &ignored) != TB_OK)
        return 0;
    const int32_t *fields = tb_columns_match(schema, names, count, self->arena);
    size_t named = 0;
    for (size_t i = 0; fields && i < count; i++)
        named += fields[i] >= 0 && names[i].size > 0;
    return named;
}

/* Looks for the record, and the delimiter, that name the most of the schema's fields. */
static bool find_by_names(finder *self, const tb_type *schema, size_t *first)
{
    const tb_csv_dialect given = self->layout->dialect;
    /* Matching costs the square of the width for a row that is not the header. */
    size_t rows = self->options->skip_rows.present || schema->field_count > 1000
                      ? 1
                      : TB_SNIFF_MAX_TITLE_ROWS + 1;
    size_t best = 0;
    for (const char *delimiter = given.delimiter.size ? "," : TB_SNIFF_DELIMITERS; *delimiter;
         delimiter++) {
        tb_csv_dialect dialect = given;
        if (given.delimiter.size == 0)
            dialect.delimiter = (tb_delimiter){{*delimiter}, 1};
        for (size_t row = 0, at = 0, end = 0, next;
             row < rows && (next = read_first(self, &dialect, &at)); row++, at = end = next) {
            size_t named = count_named(self, &dialect, schema);
            /* A lone name further down is more likely a value, unless it is all that is wanted and
             * a blank row sets it off. */
            if (named <= best || (row > 0 && named == 1 && (schema->field_count > 1 || at == end)))
                continue;
            best = named;
            *first = at;
            self->layout->dialect = dialect;
            if (named == schema->field_count || (named > 1 && named == self->record->count))
                return true;
        }
    }
    return best > 0;
}

/* A header that is known to be short would pass for one. */
static bool may_have_titles(const tb_csv_read_options *options)
{
    return options->header && !options->skip_rows.present && !options->unnamed_column;
}

static tb_status check_first(finder *self, size_t first, bool is_named, tb_error *err)
{
    const tb_csv_read_options *options = self->options;
    tb_excerpt text =
        tb_excerpt_of(tb_bytes_of(self->head.data + first, self->record->end - first));
    if (self->record->count + (options->unnamed_column != 0) > TB_FILES_MAX_COLUMNS)
        return tb_error_set(err, TB_UNSUPPORTED, "there are over %d columns", TB_FILES_MAX_COLUMNS);
    if (options->header && self->record->flags & TB_CELL_BROKEN)
        return tb_error_set(err, TB_INVALID,
                            "the header %s has a quote out of place; check `delimiter` and `quote`",
                            text.text);
    if (!is_named && may_have_titles(options) &&
        tb_csv_looks_like_data(&self->layout->dialect, &self->head, first, self->record))
        return tb_error_set(err, TB_INVALID,
                            "the first row, %s, looks like data; set `header` to false, or "
                            "`skip_rows` to 0 if it is the header",
                            text.text);
    return TB_OK;
}

/* R's write.table leaves the name of the first column out. Other programs lose that of the last,
 * and taking one for the other would put every value under the wrong name. */
static tb_status check_header_is_whole(finder *self, bool is_quoted, size_t at, tb_error *err)
{
    const tb_csv_layout *layout = self->layout;
    const tb_csv_record *record = self->record;
    char delimiter = layout->dialect.delimiter.data[0];
    if (!is_quoted && delimiter != '\t' && delimiter != ' ')
        return TB_OK;
    bool fills_last = false;
    for (size_t row = 0; row < TB_SNIFF_ROWS; row++) {
        if (!(at = tb_csv_next_filled(&layout->dialect, &self->head, &at, self->record)))
            break;
        if (record->count != layout->width + 1)
            return TB_OK;
        fills_last |= record->cells[layout->width].size > 0;
    }
    if (!fills_last)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "each row has %zu values, but the header only %zu; set `unnamed_column` to "
                        "first, as for a file from R, or to last",
                        layout->width + 1, layout->width);
}

tb_status tb_csv_check_names(const tb_csv_layout *layout, tb_error *err)
{
    return tb_check_utf8(layout->foreign_name, err) == TB_OK
               ? TB_OK
               : tb_error_wrap(err, TB_INVALID, "in the header");
}

static tb_status escape_foreign_names(finder *self, tb_error *err)
{
    tb_csv_layout *layout = self->layout;
    for (tb_bytes *name = layout->names; name < layout->names + layout->width; name++) {
        if (tb_utf8_valid_prefix(*name) == name->size)
            continue;
        layout->foreign_name = *name;
        tb_buffer text = {0};
        tb_charset_escape(*name, &text);
        *name = tb_bytes_of(text.failed ? NULL : tb_arena_copy(self->arena, text.data, text.size),
                            text.size);
        tb_buffer_deinit(&text);
        if (!name->data)
            return tb_error_nomem(err);
    }
    const tb_source_options *options = &self->options->source;
    bool may_be_wanted = !options->columns.items;
    for (size_t i = 0; !may_be_wanted && i < options->columns.count; i++)
        may_be_wanted = !tb_is_ascii(tb_name_bytes(options->columns.items[i]));
    return may_be_wanted && !options->schema ? tb_csv_check_names(layout, err) : TB_OK;
}

/* A header that is one name short does not fit the rows, so they alone tell the delimiter. */
static tb_status sniff_below_header(finder *self, tb_error *err)
{
    size_t start = tb_chunk_after_line(&self->head, tb_chunk_line_end(&self->head, 0));
    tb_chunk rows = self->head;
    if (start < rows.size)
        rows = (tb_chunk){rows.data + start, rows.size - start, 0, rows.is_last};
    size_t first, titles;
    return tb_csv_sniff(&rows, false, self->record, &self->layout->dialect, &first, &titles, err);
}

static tb_status find_table(finder *self, const tb_type *schema, tb_error *err)
{
    const tb_csv_read_options *options = self->options;
    tb_csv_layout *layout = self->layout;
    size_t first = 0;
    if (options->header && options->unnamed_column)
        TB_TRY(sniff_below_header(self, err));
    bool is_named = schema && options->header && find_by_names(self, schema, &first);
    if (!is_named)
        TB_TRY(tb_csv_sniff(&self->head, may_have_titles(options), self->record, &layout->dialect,
                            &first, &layout->title_rows, err));
    size_t next = read_first(self, &layout->dialect, &first);
    if (!next && !self->head.is_last)
        return tb_error_set(err, TB_INVALID,
                            "the first row is longer than `max_record_bytes` (%lld), or has a "
                            "quote that is never closed",
                            (long long)options->source.max_record_bytes);
    layout->data_start = self->head.offset + (int64_t)(options->header ? next : 0);
    if (!next)
        return TB_OK;
    layout->width = self->record->count;
    bool is_quoted = self->record->cells[0].flags & TB_CELL_QUOTED;
    TB_TRY(read_names(self, &layout->dialect, &layout->names, err));
    TB_TRY(escape_foreign_names(self, err));
    TB_TRY(check_first(self, first, is_named, err));
    if (!options->header)
        return TB_OK;
    if (!options->unnamed_column)
        return check_header_is_whole(self, is_quoted, next, err);
    layout->names -= options->unnamed_column == TB_CSV_UNNAMED_FIRST;
    layout->width++;
    return TB_OK;
}

bool tb_csv_record_fits(const tb_csv_read_options *options, const tb_csv_layout *layout,
                        const tb_csv_record *record)
{
    if (record->flags & TB_CELL_BROKEN)
        return false;
    if (record->count > layout->width)
        return record->cells[layout->width].size == 0 || options->source.ignore_extra_columns;
    return record->count == layout->width || options->source.allow_missing_columns ||
           (options->header && layout->names[record->count].size == 0);
}

tb_status tb_csv_find_layout(tb_scanner *scanner, tb_input *input,
                             const tb_csv_read_options *options, const tb_type *schema,
                             tb_csv_record *record, tb_arena *arena, tb_csv_layout *out,
                             tb_error *err)
{
    *out = (tb_csv_layout){0};
    finder self = {.options = options, .record = record, .arena = arena, .layout = out};
    TB_TRY(tb_csv_dialect_parse(options->delimiter, options->quote, options->escape,
                                options->comment, &out->dialect, err));
    const tb_delimiter *delimiter = &out->dialect.delimiter;
    bool trusts_zeros = options->source.encoding || memchr(delimiter->data, '\0', delimiter->size);
    TB_TRY(tb_scanner_open_text(scanner, input, trusts_zeros, &self.head, err));
    int64_t offset = self.head.offset;
    TB_TRY(skip_preamble(&self, scanner, &offset, err));
    TB_TRY(load_head(&self, scanner, offset, err));
    return find_table(&self, schema, err);
}
