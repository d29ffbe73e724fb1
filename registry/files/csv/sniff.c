#include "files/csv/sniff.h"

#include <ctype.h>

#include "common/parse.h"
#include "files/values/guess.h"

/* The outline of a record that is not blank. */
typedef struct outline {
    size_t start;
    size_t cells;
    size_t filled;
    size_t reach; /* The count of cells up to the last that is filled. */
    bool is_broken;
    bool follows_blank;
} outline;

/* The head of a file as one delimiter would have it. */
typedef struct attempt {
    tb_csv_dialect dialect;
    outline rows[TB_SNIFF_ROWS];
    size_t count;
    size_t header;
    size_t fitting;      /* Rows as wide as the header, itself included; 0 if it has one cell. */
    bool may_have_title; /* But nothing shows that it is not a header of one column. */
} attempt;

size_t tb_csv_next_filled(const tb_csv_dialect *dialect, const tb_chunk *head, size_t *at,
                          tb_csv_record *record)
{
    while (*at < head->size) {
        size_t next = tb_csv_record_at(dialect, head, *at, record);
        if (!next || !tb_csv_record_is_blank(head, record))
            return next;
        *at = next;
    }
    return 0;
}

static void outline_rows(attempt *self, const tb_chunk *head, tb_csv_record *record)
{
    for (size_t at = 0; self->count < TB_SNIFF_ROWS;) {
        size_t start = at;
        size_t next = tb_csv_next_filled(&self->dialect, head, &start, record);
        if (!next)
            return;
        outline row = {start, record->count, 0, 0, record->flags & TB_CELL_BROKEN, start > at};
        for (size_t i = 0; i < record->count; i++) {
            if (tb_trim(tb_csv_cell_bytes(head, record->cells[i])).size > 0) {
                row.filled++;
                row.reach = i + 1;
            }
        }
        self->rows[self->count++] = row;
        at = next;
    }
}

/* BOOLEAN, DOUBLE for any number, TIMESTAMP for any date, STRING for a word, and else 0. */
static tb_kind family_of(tb_bytes text)
{
    tb_guess guess = {0};
    if (text.size > 0 && !tb_is_null_word(text))
        tb_guess_add(&guess, text);
    tb_kind kind = tb_guess_form(&guess);
    if (kind == TB_STRING)
        return isdigit((uint8_t)text.data[0]) ? 0 : TB_STRING;
    return kind == TB_BIGINT ? TB_DOUBLE : kind == TB_DATE ? TB_TIMESTAMP : kind;
}

/* Years head columns as often as words do. */
static bool is_year(tb_bytes text)
{
    int64_t year;
    return text.size == 4 && tb_parse_int64(text, &year) && year >= 1800 && year < 2200;
}

typedef struct contrast {
    bool header_has_values;
    bool header_stands_out; /* Some column has values of another family than its top. */
} contrast;

static contrast contrast_at(const tb_csv_dialect *dialect, const tb_chunk *head, size_t at,
                            tb_csv_record *record)
{
    enum {
        COLUMNS = 64,
        ROWS = 4
    };
    contrast found = {false, false};
    tb_kind tops[COLUMNS] = {0};
    for (size_t row = 0; row <= ROWS; row++) {
        size_t next = tb_csv_next_filled(dialect, head, &at, record);
        for (size_t i = 0; next && i < record->count && i < COLUMNS; i++) {
            tb_bytes text = tb_trim(tb_csv_cell_bytes(head, record->cells[i]));
            tb_kind family = row == 0 && is_year(text) ? 0 : family_of(text);
            bool is_value = family && family != TB_STRING;
            if (row == 0) {
                found.header_has_values |= is_value;
                tops[i] = family;
            }
            found.header_stands_out |= is_value && tops[i] && tops[i] != family;
        }
        at = next ? next : head->size;
    }
    return found;
}

/* pandas names columns 0, 1, 2 when they have no names, after a blank for its index. */
static bool numbers_columns(const tb_csv_dialect *dialect, const tb_chunk *head, size_t at,
                            tb_csv_record *record)
{
    size_t next = tb_csv_next_filled(dialect, head, &at, record);
    size_t first = next && record->cells[0].size == 0;
    for (size_t i = first; next && i < record->count; i++) {
        int64_t number;
        if (!tb_parse_int64(tb_csv_cell_bytes(head, record->cells[i]), &number) ||
            number != (int64_t)(i - first))
            return false;
    }
    /* 0,1 begins many a list of pairs. */
    return next && (first || record->count > 2);
}

bool tb_csv_looks_like_data(const tb_csv_dialect *dialect, const tb_chunk *head, size_t at,
                            tb_csv_record *record)
{
    contrast found = contrast_at(dialect, head, at, record);
    return found.header_has_values && !found.header_stands_out &&
           !numbers_columns(dialect, head, at, record);
}

/* How far the table's rows are filled: by the commonest width, where later rows count for more. */
static size_t table_reach(const attempt *self)
{
    size_t best_votes = 0;
    size_t best_reach = 0;
    for (size_t i = 0; i < self->count; i++) {
        size_t votes = 0;
        size_t reach = 0;
        for (size_t j = 0; j < self->count; j++) {
            if (self->rows[j].cells == self->rows[i].cells) {
                votes += j + 1;
                reach = self->rows[j].reach > reach ? self->rows[j].reach : reach;
            }
        }
        if (votes > best_votes || (votes == best_votes && reach > best_reach)) {
            best_votes = votes;
            best_reach = reach;
        }
    }
    return best_reach;
}

/* Titles are narrower than the table, and something must show that the row below is a header. */
static void skip_titles(attempt *self, const tb_chunk *head, tb_csv_record *record)
{
    size_t reach = table_reach(self);
    size_t header = 0;
    size_t widest = 0;
    while (header < self->count && self->rows[header].reach < reach &&
           self->rows[header].filled <= (reach > 4 ? reach / 2 : 2)) {
        widest = self->rows[header].filled > widest ? self->rows[header].filled : widest;
        header++;
    }
    if (header == 0 || header == self->count || header > TB_SNIFF_MAX_TITLE_ROWS)
        return;
    const outline *row = &self->rows[header];
    contrast found = contrast_at(&self->dialect, head, row->start, record);
    if (found.header_has_values && !found.header_stands_out)
        return;
    /* Rows just one value short may as well be the header and the start of a ragged table. */
    bool is_set_off =
        row->follows_blank && (found.header_stands_out || self->rows[0].cells == row->cells);
    if (widest > 1 && widest + 1 >= reach && !is_set_off)
        return;
    bool is_padded = widest == 1 && self->rows[0].cells == row->cells;
    bool is_phrase = widest == 1 && reach > 2 && memchr(head->data, ' ', self->rows[1].start);
    if (found.header_stands_out || row->follows_blank || is_padded || is_phrase)
        self->header = header;
    else
        self->may_have_title = self->count - header >= 2;
}

/* Remarks after '#' may be of any width. A header may begin so too, but then values follow it. */
static void skip_remarks(attempt *self, const tb_chunk *head, tb_csv_record *record)
{
    size_t count = 0;
    while (count < self->count && head->data[self->rows[count].start] == '#')
        count++;
    if (count <= self->header || count == self->count ||
        (count == 1 && head->data[self->rows[0].start + 1] != ' '))
        return;
    contrast found = contrast_at(&self->dialect, head, self->rows[count].start, record);
    if (found.header_stands_out && !found.header_has_values)
        self->header = count;
}

static size_t count_fitting(const attempt *self, size_t header)
{
    size_t width = header < self->count ? self->rows[header].cells : 0;
    size_t fitting = 0;
    for (size_t i = header; width > 1 && i < self->count; i++)
        fitting += !self->rows[i].is_broken && self->rows[i].reach <= width &&
                   self->rows[i].cells >= self->rows[header].reach;
    return fitting;
}

static void try_dialect(attempt *self, const tb_chunk *head, bool may_have_titles,
                        tb_csv_record *record)
{
    outline_rows(self, head, record);
    if (may_have_titles) {
        skip_titles(self, head, record);
        skip_remarks(self, head, record);
    }
    self->fitting = count_fitting(self, self->header);
    self->may_have_title &= count_fitting(self, 1) + 1 == self->count;
}

/* Whether the commas below the header are all inside numbers. */
static bool commas_are_decimal(const attempt *other, const tb_chunk *head)
{
    size_t last = other->count - 1;
    size_t start = other->rows[other->header < last ? other->header + 1 : last].start;
    size_t end = tb_chunk_line_end(head, other->rows[last].start);
    for (size_t at = start; at < end; at++)
        if (head->data[at] == ',' && (at == 0 || !isdigit((uint8_t)head->data[at - 1]) ||
                                      !isdigit((uint8_t)head->data[at + 1])))
            return false;
    return true;
}

static tb_status choose_delimiter(const tb_chunk *head, bool may_have_titles, tb_csv_record *record,
                                  attempt *best, tb_error *err)
{
    const tb_csv_dialect given = best->dialect;
    char rival = 0;
    char titled = 0;
    for (const char *delimiter = TB_SNIFF_DELIMITERS; *delimiter; delimiter++) {
        bool is_first = *delimiter == ',';
        if (!is_first && !memchr(head->data, *delimiter, head->size))
            continue;
        attempt next = {.dialect = given};
        next.dialect.delimiter = (tb_delimiter){{*delimiter}, 1};
        try_dialect(&next, head, may_have_titles, record);
        titled = next.may_have_title ? *delimiter : titled;
        bool is_tie = next.fitting > 0 && next.fitting == best->fitting;
        bool breaks_tie =
            is_tie && (*delimiter == '\t' ||
                       (best->dialect.delimiter.data[0] == ',' && commas_are_decimal(&next, head)));
        if (is_first || next.fitting > best->fitting || breaks_tie) {
            *best = next;
            rival = 0;
        } else if (is_tie && best->dialect.delimiter.data[0] != '\t') {
            rival = *delimiter;
        }
    }
    if (rival)
        return tb_error_set(err, TB_INVALID,
                            "both '%c' and '%c' divide the rows evenly; set `delimiter`",
                            best->dialect.delimiter.data[0], rival);
    if (titled && best->fitting == 0)
        return tb_error_set(err, TB_INVALID,
                            "the first row has no %s, but all the rest do; if it is a title, set "
                            "`skip_rows` to 1, and if it heads the only column, set `delimiter` to "
                            "another character",
                            tb_excerpt_of(tb_bytes_of(&titled, 1)).text);
    return TB_OK;
}

tb_status tb_csv_sniff(const tb_chunk *head, bool may_have_titles, tb_csv_record *record,
                       tb_csv_dialect *dialect, size_t *first, size_t *title_rows, tb_error *err)
{
    attempt best = {.dialect = *dialect};
    if (dialect->delimiter.size)
        try_dialect(&best, head, may_have_titles, record);
    else
        TB_TRY(choose_delimiter(head, may_have_titles, record, &best, err));
    *dialect = best.dialect;
    *first = best.count ? best.rows[best.header].start : 0;
    *title_rows = best.header;
    return TB_OK;
}
