/* At the start of any line the parser is in one of two states: between records, or inside quotes.
 * So go back some way, and follow both. The truth is known once they agree, which the first quoted
 * cell nearly always brings about, or once one of them has been inside quotes for longer than a
 * record may be. If neither happens, go back further: in the end to a known record. */
#include "files/csv/resync.h"

enum {
    FIRST_LOOK_BYTES = 16 << 10
};

typedef struct reading {
    bool is_open;
    int64_t record_start; /* At the latest. */
} reading;

typedef struct tracker {
    const tb_csv_dialect *dialect;
    int64_t longest; /* No record that the scanner accepts reaches this size. */
    int64_t start;
    reading readings[2];
    size_t count;
    bool is_over;
    tb_scan *scan;
} tracker;

static bool ends_open(const tb_csv_dialect *dialect, const tb_chunk *line, bool is_open)
{
    if (!is_open && (uint8_t)line->data[0] == dialect->comment)
        return false;
    for (size_t at = 0;; at += dialect->delimiter.size, is_open = false) {
        tb_csv_cell cell;
        at = tb_csv_cell_at(dialect, line, at, is_open, &cell);
        if (at == line->size)
            return cell.flags & TB_CELL_UNCLOSED;
    }
}

/* Takes stock at the start of a line. */
static void settle(tracker *self, int64_t offset)
{
    reading *readings = self->readings;
    for (size_t i = 0; i < self->count; i++)
        if (!readings[i].is_open)
            readings[i].record_start = offset;
    if (self->count == 2 && readings[0].is_open == readings[1].is_open) {
        self->count = 1;
    } else if (self->count == 2) {
        size_t open = readings[1].is_open;
        if (offset - readings[open].record_start > self->longest) {
            readings[0] = readings[!open];
            self->count = 1;
        }
    }
    self->is_over = offset >= self->start && (self->count == 2 || !readings[0].is_open);
}

/* The start of the line that holds `at`, which is no earlier than `floor`. */
static size_t line_start(const tb_chunk *chunk, size_t floor, size_t at)
{
    while (at > floor &&
           !(tb_chunk_ends_line(chunk, at - 1) && tb_chunk_after_line(chunk, at - 1) == at))
        at--;
    return at;
}

static tb_status follow_lines(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                              tb_error *err)
{
    (void)owned, (void)err;
    tracker *self = opaque;
    int quote = self->dialect->quote;
    int64_t goal = self->start - chunk->offset;
    size_t last = goal <= 0 ? 0 : (goal < (int64_t)chunk->size ? (size_t)goal : chunk->size) - 1;
    while (!self->is_over && *used < chunk->size) {
        /* Lines without a quote change nothing, so pass over them. */
        size_t at = *used;
        if (at < last) {
            const char *next_quote = memchr(chunk->data + at, quote, last - at);
            at = line_start(chunk, at, next_quote ? (size_t)(next_quote - chunk->data) : last);
        }
        if (at == *used) {
            tb_chunk line = {chunk->data + at, tb_chunk_line_end(chunk, at) - at, 0, true};
            if (!(at = tb_chunk_after_line(chunk, at + line.size)))
                break;
            for (size_t i = 0; i < self->count; i++)
                self->readings[i].is_open =
                    ends_open(self->dialect, &line, self->readings[i].is_open);
        }
        *used = at;
        settle(self, chunk->offset + (int64_t)at);
    }
    if (self->is_over)
        self->scan->end = chunk->offset + (int64_t)*used;
    return TB_OK;
}

/* Whether an odd count of escapes comes before `at`, going back no further than `known`. */
static tb_status find_escaped(tb_scanner *scanner, int escape, int64_t known, int64_t at,
                              bool *is_escaped, tb_error *err)
{
    *is_escaped = false;
    while (at > known) {
        int64_t from = at - FIRST_LOOK_BYTES > known ? at - FIRST_LOOK_BYTES : known;
        tb_chunk before;
        TB_TRY(tb_scanner_load(scanner, from, (size_t)(at - from), &before, err));
        for (; before.size > 0 && (uint8_t)before.data[before.size - 1] == escape; before.size--)
            *is_escaped = !*is_escaped;
        at = before.size > 0 ? known : from;
    }
    return TB_OK;
}

/* With no quotes, a record begins after each line ending that is not escaped. */
static tb_status resync_unquoted(tb_scanner *scanner, const tb_csv_dialect *dialect, int64_t known,
                                 int64_t start, int64_t *found, tb_error *err)
{
    for (int64_t from = start - 1;; from = *found) {
        bool is_escaped = false;
        TB_TRY(tb_scanner_next_line(scanner, from, found, err));
        if (dialect->escape != TB_CSV_NONE && *found < scanner->input->size)
            TB_TRY(find_escaped(scanner, dialect->escape, known, *found - 1, &is_escaped, err));
        if (!is_escaped)
            return TB_OK;
    }
}

tb_status tb_csv_resync(tb_scanner *scanner, const tb_csv_dialect *dialect,
                        int64_t max_record_bytes, int64_t known, int64_t start, int64_t *found,
                        tb_error *err)
{
    if (dialect->quote == TB_CSV_NONE)
        return resync_unquoted(scanner, dialect, known, start, found, err);
    tracker self = {.dialect = dialect, .longest = max_record_bytes + 2, .start = start};
    tb_scan scan = {.parse = follow_lines,
                    .self = &self,
                    .max_record_bytes = max_record_bytes,
                    .terminator_size = 2};
    self.scan = &scan;
    int64_t enough = self.longest + self.longest / 64;
    for (int64_t back = FIRST_LOOK_BYTES < enough ? FIRST_LOOK_BYTES : enough;;
         back = back < enough / 16 ? back * 16
                : back < enough    ? enough
                                   : back * 4) {
        *found = known;
        self.count = start - back > known ? 2 : 1;
        if (self.count == 2)
            TB_TRY(tb_scanner_next_line(scanner, start - back, found, err));
        self.readings[0] = (reading){false, *found};
        self.readings[1] = (reading){true, *found};
        settle(&self, *found);
        scan.end = self.is_over ? *found : INT64_MAX;
        TB_TRY(tb_scanner_run(scanner, &scan, found, err));
        if (self.count == 1 || *found >= scanner->input->size)
            return TB_OK;
    }
}
