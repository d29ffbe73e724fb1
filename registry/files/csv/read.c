/* The CSV reader's inner loops. */
#include "files/csv/reader.h"
#include "files/csv/resync.h"

/* Reads a cell whose first mark, at `*mark`, is a quote. Leaves `*mark` at the one that ends it. */
static void split_quoted(const tb_csv_dialect *dialect, const tb_chunk *chunk, uint32_t start,
                         const uint32_t **mark, tb_csv_cell *cell)
{
    const uint32_t *marks = *mark;
    const char *data = chunk->data;
    if (marks[0] == start && marks[1] < chunk->size && data[marks[1]] == data[start] &&
        marks[2] == marks[1] + 1 && data[marks[2]] != data[start]) {
        *cell = (tb_csv_cell){start + 1, marks[1] - start - 1, TB_CELL_QUOTED};
        *mark += 2;
        return;
    }
    size_t end = tb_csv_cell_at(dialect, chunk, start, false, cell);
    while (**mark < end)
        (*mark)++;
}

/* As tb_csv_record_at, for a plain dialect, but going from mark to mark. */
static inline size_t split_by_marks(const tb_csv_dialect *dialect, const tb_chunk *chunk,
                                    uint32_t start, const uint32_t **cursor, tb_csv_record *record)
{
    const char *data = chunk->data;
    const uint32_t size = (uint32_t)chunk->size;
    const char delimiter = dialect->delimiter.data[0];
    const uint32_t *mark = *cursor;
    tb_csv_cell *cell = record->cells;
    const tb_csv_cell *last = cell + TB_CSV_MAX_CELLS - 1;
    record->flags = 0;
    for (;; start = *mark++ + 1, cell += cell < last) {
        uint32_t end = *mark;
        *cell = (tb_csv_cell){start, end - start, 0};
        if (end < size && data[end] == delimiter)
            continue;
        if (end == size || (uint8_t)data[end] != dialect->quote)
            break;
        split_quoted(dialect, chunk, start, &mark, cell);
        record->flags |= cell->flags;
        if (*mark == size || data[*mark] != delimiter)
            break;
    }
    record->count = (size_t)(cell - record->cells) + 1;
    record->end = *mark;
    size_t next = tb_chunk_after_line(chunk, *mark);
    *cursor = mark + (next > *mark ? next - *mark : 0);
    return next;
}

static inline bool read_decimal_quickly(tb_arena *arena, const tb_type *type, const char *text,
                                        size_t size, tb_value *out)
{
    tb_decimal *room = tb_arena_alloc(arena, sizeof *room);
    out->decimal = room;
    return room && tb_quick_decimal(text, size, type, room);
}

/* Returns false, with no verdict, on all but the plainest spellings. */
static inline bool read_quickly(tb_csv_reader *self, tb_csv_column *column, const char *text,
                                tb_csv_cell cell, tb_value *out)
{
    *out = tb_integer(0);
    if (cell.size == 0) {
        out->is_null = true;
        return !cell.flags && column->field->type.nullable;
    }
    switch (column->quick_kind) {
    case TB_BIGINT:
        return tb_quick_integer(text, cell.size, &out->i64);
    case TB_INT:
        return tb_quick_integer(text, cell.size, &out->i64) && out->i64 == (int32_t)out->i64;
    case TB_DOUBLE:
        return !(column->may_be_versions && text[cell.size - 1] == '0') &&
               tb_quick_double(text, cell.size, &out->f64);
    case TB_DECIMAL:
        return read_decimal_quickly(&self->rows.arena, &column->field->type, text, cell.size, out);
    case TB_BOOLEAN:
        return tb_quick_boolean(text, cell.size, &out->i64);
    case TB_DATE:
        return cell.size == 10 && tb_quick_date(text, &column->memo, &out->i64);
    case TB_TIMESTAMP:
        return tb_quick_timestamp(text, cell.size, &column->memo, &out->i64);
    case TB_STRING:
        *out = tb_blob(text, cell.size);
        return !(cell.flags & TB_CELL_ESCAPED) && !self->starts_null[(uint8_t)text[0]] &&
               (self->marks.is_ascii || tb_is_ascii(tb_bytes_of(text, cell.size)));
    default:
        return false;
    }
}

static tb_status check_shape(const tb_csv_reader *self, const tb_chunk *chunk, tb_error *err)
{
    const tb_csv_record *record = &self->record;
    if (record->flags & TB_CELL_UNCLOSED)
        return tb_error_set(err, TB_INVALID,
                            "a quote is never closed; if the file is whole, and quotes mean "
                            "nothing in it, set `quote` to \"\"");
    if (record->flags & TB_CELL_STRAY)
        return tb_error_set(err, TB_INVALID,
                            "text follows a closing quote; set `escape` if the file escapes "
                            "quotes, or `quote` to \"\" if they mean nothing in it");
    bool fits = record->count >= self->least_cells || self->options->source.allow_missing_columns;
    for (size_t i = self->layout.width; i < record->count; i++)
        fits &= record->cells[i].size == 0 || self->options->source.ignore_extra_columns;
    if (!fits)
        return tb_error_set(
            err, TB_INVALID,
            "the row has %zu values, but there are %zu columns; check `delimiter` "
            "and `skip_rows`, or set %s",
            record->count, self->layout.width,
            record->count < self->layout.width ? "`allow_missing_columns`"
            : record->count > self->layout.width + 1 || !self->options->header
                ? "`ignore_extra_columns`"
                : "`unnamed_column` if every row has, or else `ignore_extra_columns`");
    for (size_t i = 0; i < self->unnamed_count && self->unnamed_cells[i] < record->count; i++) {
        tb_bytes text = tb_trim(tb_csv_cell_bytes(chunk, record->cells[self->unnamed_cells[i]]));
        if (text.size > 0)
            return tb_error_set(err, TB_INVALID,
                                "%s is in column %u, which has no name and was empty in the "
                                "sample; raise `sample_bytes`, or set `ignore_extra_columns`",
                                tb_excerpt_of(text).text, self->unnamed_cells[i] + 1);
    }
    return TB_OK;
}

/* In a file with no quoting, a value that begins with a quote takes in the rows up to the next. */
static tb_status check_quoted_lines(const tb_csv_reader *self, tb_bytes text, tb_error *err)
{
    size_t lines;
    if ((!memchr(text.data, '\n', text.size) && !memchr(text.data, '\r', text.size)) ||
        self->layout.width < 2 ||
        tb_csv_count_row_lines(&self->layout.dialect, text, self->layout.width, &lines) < lines ||
        lines < self->doubted_lines)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "quotes join %zu lines that each look like a row; set `quote` to \"\" if "
                        "quotes mean nothing in this file, or else `escape` to the quote",
                        lines);
}

static inline tb_status read_row(tb_csv_reader *self, const tb_chunk *chunk, tb_bytes text,
                                 size_t most_marks, tb_error *err)
{
    const tb_csv_record *record = &self->record;
    if (record->count != self->layout.width || record->flags & TB_CELL_BROKEN ||
        self->unnamed_count)
        TB_TRY(check_shape(self, chunk, err));
    if (record->flags && self->doubted_lines &&
        most_marks >= self->doubted_lines * self->layout.width)
        TB_TRY(check_quoted_lines(self, text, err));
    tb_value *row = tb_rows_next(&self->rows);
    const tb_csv_cell *cells = record->cells;
    const size_t count = record->count;
    const char *data = chunk->data;
    for (tb_csv_column *column = self->columns, *end = column + self->column_count; column < end;
         column++) {
        tb_csv_cell cell = column->cell < count ? cells[column->cell] : (tb_csv_cell){0};
        tb_value *out = &row[column->slot];
        if (read_quickly(self, column, data + cell.start, cell, out))
            continue;
        tb_status status = tb_csv_read_cell(self, column, chunk, cell, out, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "column '%s'", column->field->name);
    }
    return TB_OK;
}

static bool is_skipped(const tb_csv_reader *self, const tb_chunk *chunk)
{
    const tb_csv_record *record = &self->record;
    if (record->count == 0)
        return true;
    if (!tb_csv_record_is_blank(chunk, record))
        return false;
    return self->options->skip_blank_rows || record->count < self->least_cells;
}

/* Counts the rows that a quote out of place has made one with this. A sound value may hold some
 * lines that look like rows, but seldom nothing else. */
static tb_status reject(tb_csv_reader *self, int64_t offset, tb_bytes text, tb_error *err)
{
    const tb_csv_record *record = &self->record;
    size_t lines;
    size_t rows = tb_csv_count_row_lines(&self->layout.dialect, text, self->layout.width, &lines);
    bool is_broken = record->flags & TB_CELL_BROKEN;
    bool has_swallowed = lines > 1 && (is_broken || (self->layout.width > 1 && rows * 2 > lines));
    return tb_source_reject_rows(self->rows.read, offset, text, has_swallowed ? lines : 1,
                                 record->flags & TB_CELL_UNCLOSED && rows > 1, err);
}

static tb_status parse_records(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                               tb_error *err)
{
    tb_csv_reader *self = opaque;
    const tb_csv_dialect *dialect = &self->layout.dialect;
    const bool is_plain = dialect->delimiter.size == 1 && !dialect->skips_spaces &&
                          dialect->escape == TB_CSV_NONE && dialect->comment == TB_CSV_NONE;
    char quote = dialect->quote == TB_CSV_NONE ? '\n' : (char)dialect->quote;
    TB_TRY(tb_marks_find(&self->marks, tb_bytes_of(chunk->data, chunk->size),
                         dialect->delimiter.data[0], quote, err));
    const uint32_t *mark = self->marks.offsets;
    size_t at = 0;
    size_t last = 0;
    for (size_t next; at < owned; last = at, at = next) {
        const uint32_t *first_mark = mark;
        next = is_plain ? split_by_marks(dialect, chunk, (uint32_t)at, &mark, &self->record)
                        : tb_csv_record_at(dialect, chunk, at, &self->record);
        if (!next)
            break;
        bool may_be_blank = self->record.count == 0 || self->record.cells[0].size == 0 ||
                            (int8_t)chunk->data[at] <= ' ';
        if (may_be_blank && is_skipped(self, chunk)) {
            ((tb_source_read *)self->rows.read)->blank_rows += self->record.count > 0;
            continue;
        }
        tb_bytes text = tb_bytes_of(chunk->data + at, self->record.end - at);
        tb_status status =
            read_row(self, chunk, text, is_plain ? (size_t)(mark - first_mark) : text.size, err);
        if (status == TB_OK)
            self->rows.count++;
        else
            TB_TRY(status == TB_INVALID ? reject(self, chunk->offset + (int64_t)at, text, err)
                                        : status);
        TB_TRY(tb_rows_flush_if_full(&self->rows, err));
    }
    *used = at;
    if (at > 0) {
        self->known_from = chunk->offset + (int64_t)last + 1;
        self->known_record = chunk->offset + (int64_t)at;
    }
    return tb_rows_flush(&self->rows, err);
}

static tb_status open_file(tb_csv_reader *self, tb_read *read, tb_error *err)
{
    self->rows.read = read;
    self->options = read->options;
    if (!self->record.cells &&
        !(self->record.cells = malloc(TB_CSV_MAX_CELLS * sizeof(tb_csv_cell))))
        return tb_error_nomem(err);
    tb_arena_reset(&self->file_arena);
    TB_TRY(tb_csv_bind_columns(self, read, err));
    const tb_csv_dialect *dialect = &self->layout.dialect;
    /* Files with other delimiters are often written with no quoting. */
    bool is_usually_quoted = dialect->delimiter.data[0] == ',' || dialect->delimiter.data[0] == ';';
    self->doubted_lines = dialect->quote == TB_CSV_NONE || self->options->escape ? 0
                          : is_usually_quoted ? TB_MAX_SWALLOWED_ROWS + 2
                                              : 2;
    self->known_from = 0;
    self->known_record = self->layout.data_start;
    return TB_OK;
}

/* Gives -1 if no record begins in the piece. */
static tb_status find_first_record(tb_csv_reader *self, tb_read *read, int64_t *found,
                                   tb_error *err)
{
    int64_t known = read->start >= self->known_from ? self->known_record : self->layout.data_start;
    *found = known;
    if (known >= read->start)
        return TB_OK;
    TB_TRY(tb_scanner_first_line(&self->scanner, read, found, err));
    if (*found < 0)
        return TB_OK;
    TB_TRY(tb_csv_resync(&self->scanner, &self->layout.dialect,
                         self->options->source.max_record_bytes, known, read->start, found, err));
    self->known_from = read->start;
    self->known_record = *found;
    return TB_OK;
}

tb_status tb_csv_read(void *reader, tb_read *read, tb_error *err)
{
    tb_csv_reader *self = reader;
    if (read->continues_file)
        tb_scanner_attach(&self->scanner, read->input);
    else
        TB_TRY(open_file(self, read, err));
    int64_t offset = -1;
    if (self->layout.width > 0)
        TB_TRY(find_first_record(self, read, &offset, err));
    if (offset < 0)
        return TB_OK;
    const tb_scan scan = {
        .parse = parse_records,
        .self = self,
        .read = read,
        .max_record_bytes = self->options->source.max_record_bytes,
        .terminator_size = 2,
        .hint = TB_CSV_LONG_RECORD_HINT,
    };
    return tb_scanner_run(&self->scanner, &scan, &offset, err);
}

void tb_csv_release_reader(void *reader)
{
    tb_csv_reader *self = reader;
    for (uint32_t i = 0; self->decoders && i < self->rows.read->type.field_count; i++)
        tb_json_decoder_free(self->decoders[i]);
    free(self->decoders);
    free(self->record.cells);
    tb_arena_deinit(&self->rows.arena);
    tb_arena_deinit(&self->file_arena);
    tb_scanner_deinit(&self->scanner);
    tb_marks_deinit(&self->marks);
}
