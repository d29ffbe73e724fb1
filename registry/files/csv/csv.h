/* The parts of read_csv and write_csv. */
#ifndef TB_FILES_CSV_CSV_H
#define TB_FILES_CSV_CSV_H

#include "files/csv/dialect.h"
#include "files/sink/sink.h"
#include "files/source/source.h"
#include "files/values/spelling.h"

typedef struct tb_csv_read_options {
    tb_source_options source;
    bool header;
    const char *delimiter;
    const char *quote;
    const char *escape;
    const char *comment;
    tb_maybe_int skip_rows;
    bool skip_blank_rows;
    tb_strings null_values;
    uint32_t decimal_separator; /* 0 for auto, and else in the order of their tb_style bits. */
    uint32_t date_order;
    uint32_t unnamed_column;
} tb_csv_read_options;

enum {
    TB_CSV_UNNAMED_FIRST = 1,
    TB_CSV_UNNAMED_LAST
};

typedef struct tb_csv_write_options {
    tb_sink_options sink;
    bool header;
    const char *delimiter;
    const char *null_value;
    bool escape_formulas;
    bool allow_formulas;
} tb_csv_write_options;

static inline tb_style tb_csv_chosen_style(const tb_csv_read_options *options)
{
    tb_style order = options->date_order * TB_STYLE_DAY_FIRST;
    return options->decimal_separator * TB_STYLE_POINT | order |
           (order == TB_STYLE_MONTH_FIRST ? TB_STYLE_DOTTED_MONTH_FIRST : 0) |
           TB_STYLE_SPREADSHEET | tb_time_style(&options->source.times);
}

/* Whether `text` is one of `null_values`. */
bool tb_csv_is_chosen_null(const tb_csv_read_options *options, tb_bytes text);

/* The survey's notes are the styles that its files showed, as a number in text, and then the name
 * that each field has in the files. Each part has a terminator. */

/* How one file is laid out. */
typedef struct tb_csv_layout {
    tb_csv_dialect dialect;
    size_t width;          /* 0 for a file with no records. */
    tb_bytes *names;       /* Trimmed; empty without a header. */
    tb_bytes foreign_name; /* One that is not UTF-8, which `names` has escaped; or empty. */
    size_t title_rows;
    int64_t data_start;
} tb_csv_layout;

/* Attaches `scanner` and reads the head of the file. `schema` helps to find the header, and may be
 * NULL. The names are in `arena`; `record` is scratch. */
TB_MUST_CHECK tb_status tb_csv_find_layout(tb_scanner *scanner, tb_input *input,
                                           const tb_csv_read_options *options,
                                           const tb_type *schema, tb_csv_record *record,
                                           tb_arena *arena, tb_csv_layout *out, tb_error *err);

/* Fails on a name that is not UTF-8. It matters only if it may be of a column that is wanted. */
TB_MUST_CHECK tb_status tb_csv_check_names(const tb_csv_layout *layout, tb_error *err);

/* Rows that are broken or out of line say nothing about types or styles. Reading reports them. */
bool tb_csv_record_fits(const tb_csv_read_options *options, const tb_csv_layout *layout,
                        const tb_csv_record *record);

/* The style that a column with no evidence of its own borrows, from that of all its file's. */
static inline tb_style tb_csv_shared_style(const tb_csv_layout *layout, tb_style shown,
                                           bool is_inferred)
{
    char delimiter = layout->dialect.delimiter.data[0];
    /* Between commas a decimal comma is too odd for that, and only casts doubt. */
    if (delimiter == ',' && shown & TB_STYLE_COMMA)
        return shown | TB_STYLE_POINT;
    /* Semicolons go with decimal commas so often that between them 1.234 too needs evidence. */
    return delimiter == ';' && is_inferred ? tb_style_or(shown, TB_STYLE_MARKS) : shown;
}

#define TB_CSV_LONG_RECORD_HINT ", or has a quote that is never closed"

TB_MUST_CHECK tb_status tb_csv_survey(tb_survey *survey, tb_error *err);

/* A survey's notes begin with the styles that it saw, a space, and a letter for each column. */
enum {
    TB_CSV_NOTE_VERSIONS = 'v', /* A DOUBLE that 1.10 would have kept as text. */
    TB_CSV_NOTE_IDS = 'i'       /* A BIGINT that 101,102,103 or +44 would have. */
};

#endif
