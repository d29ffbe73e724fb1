/* read_csv and write_csv: their options, and the writer. */
#include "common/print.h"
#include "files/csv/formula.h"
#include "files/csv/reader.h"
#include "files/csv/sniff.h"
#include "files/formats.h"
#include "files/values/names.h"

typedef struct csv_writer {
    const tb_csv_write_options *options;
    tb_delimiter delimiter;
    tb_bytes null_text;
    bool needs_quotes[256];
    tb_buffer text;
    tb_buffer value;
} csv_writer;

/* Quotes whatever a reader could take for structure, padding, a null or another delimiter. */
static bool needs_quotes(const csv_writer *self, tb_bytes text)
{
    if (text.size == 0 || tb_trim(text).size != text.size || tb_is_null_word(text) ||
        tb_bytes_equal(text, self->null_text) || text.data[0] == TB_UTF8_BOM[0])
        return true;
    bool found = false;
    for (size_t i = 0; i < text.size; i++)
        found |= self->needs_quotes[(uint8_t)text.data[i]];
    return found;
}

static void append_cell(csv_writer *self, tb_bytes text, bool is_text)
{
    static const char formula_starts[] = "=+-@\t\r";
    tb_buffer *out = &self->text;
    tb_bytes visible = tb_trim(text);
    bool is_formula = is_text && self->options->escape_formulas && text.size > 0 &&
                      (memchr(formula_starts, text.data[0], sizeof formula_starts - 1) ||
                       (visible.size && memchr(formula_starts, visible.data[0], 4)));
    if (!is_formula && !needs_quotes(self, text)) {
        tb_buffer_append(out, text.data, text.size);
        return;
    }
    tb_buffer_append(out, "\"'", 1 + is_formula);
    for (const char *quote; text.size && (quote = memchr(text.data, '"', text.size));) {
        size_t size = (size_t)(quote + 1 - text.data);
        tb_buffer_append(out, text.data, size);
        tb_buffer_append_byte(out, '"');
        text = tb_bytes_of(quote + 1, text.size - size);
    }
    tb_buffer_append(out, text.data, text.size);
    tb_buffer_append_byte(out, '"');
}

static void end_cell(csv_writer *self, bool is_last)
{
    if (is_last)
        tb_buffer_append_byte(&self->text, '\n');
    else
        tb_buffer_append(&self->text, self->delimiter.data, self->delimiter.size);
}

static tb_status csv_begin(void *opaque, tb_write *write, tb_error *err)
{
    csv_writer *self = opaque;
    const tb_csv_write_options *options = self->options = write->options;
    tb_csv_dialect dialect;
    TB_TRY(tb_csv_dialect_parse(options->delimiter, "\"", NULL, NULL, &dialect, err));
    self->delimiter = dialect.delimiter;
    for (size_t i = 0; i < self->delimiter.size; i++)
        self->needs_quotes[(uint8_t)self->delimiter.data[i]] = true;
    self->needs_quotes['"'] = self->needs_quotes['\r'] = self->needs_quotes['\n'] = true;
    self->null_text = tb_name_bytes(options->null_value ? options->null_value : "");
    for (size_t i = 0; i < self->null_text.size; i++)
        if (self->needs_quotes[(uint8_t)self->null_text.data[i]])
            return tb_error_set(err, TB_INVALID,
                                "`null_value` cannot hold a quote, a line ending or the delimiter");
    for (const char *other = TB_SNIFF_DELIMITERS; *other; other++)
        self->needs_quotes[(uint8_t)*other] = true;

    for (uint32_t i = 0; options->header && i < write->type.field_count; i++) {
        append_cell(self, tb_name_bytes(write->type.fields[i].name), true);
        end_cell(self, i + 1 == write->type.field_count);
    }
    return tb_write_drain(write, &self->text, err);
}

/* Escaping changes the value and leaving it is unsafe, so the user must choose. */
static tb_status check_is_no_formula(const csv_writer *self, const tb_field *field, tb_bytes text,
                                     tb_error *err)
{
    if (self->options->escape_formulas || self->options->allow_formulas || !tb_is_formula(text))
        return TB_OK;
    return tb_error_set(
        err, TB_INVALID,
        "column '%s': a spreadsheet would run %s as a formula; set `escape_formulas` to put an "
        "apostrophe before it, or `allow_formulas` to write it as it is",
        field->name, tb_excerpt_of(text).text);
}

static tb_status append_row(csv_writer *self, const tb_type *type, const tb_value *values,
                            tb_error *err)
{
    /* Readers skip blank rows, so a row of nothing but nulls spells out its first. */
    uint32_t nulls = 0;
    while (nulls < type->field_count && values[nulls].is_null)
        nulls++;
    if (nulls == type->field_count && self->null_text.size == 0)
        tb_buffer_append(&self->text, "NULL", 4);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tb_type *field = &type->fields[i].type;
        if (values[i].is_null) {
            tb_buffer_append(&self->text, self->null_text.data, self->null_text.size);
        } else if (field->kind == TB_STRING) {
            TB_TRY(check_is_no_formula(self, &type->fields[i], tb_value_bytes(values[i]), err));
            append_cell(self, tb_value_bytes(values[i]), true);
        } else {
            self->value.size = 0;
            tb_print_value(field, values[i], &self->value);
            tb_bytes text = tb_buffer_bytes(&self->value);
            /* Quotes set only text apart from null. */
            if (field->kind != TB_BYTES && text.size > 0 && tb_bytes_equal(text, self->null_text))
                return tb_error_set(err, TB_INVALID,
                                    "column '%s': %s would read back as null; choose another "
                                    "`null_value`",
                                    type->fields[i].name, tb_excerpt_of(text).text);
            append_cell(self, text, field->kind == TB_BYTES);
        }
        end_cell(self, i + 1 == type->field_count);
    }
    return TB_OK;
}

static tb_status csv_write(void *opaque, tb_write *write, const tb_value *rows, size_t count,
                           tb_error *err)
{
    csv_writer *self = opaque;
    for (size_t i = 0; i < count; i++)
        TB_TRY(append_row(self, &write->type, rows[i].items, err));
    TB_TRY(tb_buffer_check(&self->value, err));
    return tb_write_drain(write, &self->text, err);
}

static void csv_release_writer(void *opaque)
{
    csv_writer *self = opaque;
    tb_buffer_deinit(&self->text);
    tb_buffer_deinit(&self->value);
}

const tb_file_format tb_csv_format = {
    .struct_size = sizeof(tb_file_format),
    .flags = TB_FORMAT_STREAM | TB_FORMAT_TEXT | TB_FORMAT_SAMPLED,
    .suffix = ".csv",
    .survey = tb_csv_survey,
    .reader_size = sizeof(tb_csv_reader),
    .read = tb_csv_read,
    .release_reader = tb_csv_release_reader,
    .writer_size = sizeof(csv_writer),
    .begin = csv_begin,
    .write = csv_write,
    .release_writer = csv_release_writer,
};

static tb_status expand_read(tb_graph *graph, tb_error *err)
{
    const tb_csv_read_options *options = graph->options;
    tb_csv_dialect dialect;
    TB_TRY(tb_csv_dialect_parse(options->delimiter, options->quote, options->escape,
                                options->comment, &dialect, err));
    return tb_source_expand(graph, "csv", NULL, err);
}

static const char *const decimal_separators[] = {"auto", "point", "comma", NULL};
static const char *const date_orders[] = {"auto", "day_first", "month_first", NULL};
static const char *const unnamed_columns[] = {"none", "first", "last", NULL};

static const tb_option read_table[] = {
    TB_SOURCE_OPTIONS,
    {TB_OPTION_OF(tb_csv_read_options, header, TB_OPT_BOOL), .fallback = "true",
     .doc = "Each file names its columns. If false, they are taken by position."},
    {TB_OPTION_OF(tb_csv_read_options, delimiter, TB_OPT_STRING),
     .doc = "What separates values. A comma, semicolon, tab or pipe is detected if absent."},
    {TB_OPTION_OF(tb_csv_read_options, quote, TB_OPT_STRING), .fallback = "\"",
     .doc = "The character around quoted values; empty for none."},
    {TB_OPTION_OF(tb_csv_read_options, escape, TB_OPT_STRING),
     .doc = "A character, such as a backslash, that makes a quote or a delimiter after it text."},
    {TB_OPTION_OF(tb_csv_read_options, comment, TB_OPT_STRING),
     .doc = "Lines that begin with this character are skipped."},
    {TB_OPTION_OF(tb_csv_read_options, skip_rows, TB_OPT_MAYBE_INT), .flags = TB_OPT_NOT_NEGATIVE,
     .doc = "How many lines lie above the header. Titles are detected if absent."},
    {TB_OPTION_OF(tb_csv_read_options, skip_blank_rows, TB_OPT_BOOL), .fallback = "true",
     .doc = "Skips rows with no values. If false, a full row of delimiters is a row of nulls."},
    {TB_OPTION_OF(tb_csv_read_options, null_values, TB_OPT_STRINGS),
     .doc = "The spellings of null, beside the empty value. The usual ones if absent."},
    {TB_OPTION_OF(tb_csv_read_options, decimal_separator, TB_OPT_CHOICE),
     .choices = decimal_separators, .fallback = "auto", .doc = "Whether a half is 0.5 or 0,5."},
    {TB_OPTION_OF(tb_csv_read_options, date_order, TB_OPT_CHOICE), .choices = date_orders,
     .fallback = "auto", .doc = "How to read a date such as 01/02/2031."},
    {TB_OPTION_OF(tb_source_options, allow_missing_columns, TB_OPT_BOOL), .fallback = "false",
     .doc = "Reads nulls where a file lacks a column, or a row ends early."},
    TB_EXTRA_COLUMNS_OPTION,
    {TB_OPTION_OF(tb_csv_read_options, unnamed_column, TB_OPT_CHOICE), .choices = unnamed_columns,
     .fallback = "none",
     .doc = "Which column the header leaves out. R's write.table leaves out the first."},
    TB_TIME_OPTIONS(tb_source_options),
    TB_ENCODING_OPTION,
    TB_SAMPLE_OPTION,
    TB_MAX_RECORD_OPTION("16777216"),
    {NULL},
};

const tb_transform tb_read_csv = {
    TB_SOURCE_TRANSFORM,
    .name = "read_csv",
    .doc = "Reads CSV files, and their relatives with other delimiters.",
    TB_OPTIONS(read_table, tb_csv_read_options),
    .expand = expand_read,
};

static tb_status expand_write(tb_graph *graph, tb_error *err)
{
    return tb_sink_expand(graph, "csv", err);
}

static const tb_option write_table[] = {
    TB_SINK_OPTIONS("One of " TB_STREAM_COMPRESSIONS "."),
    {TB_OPTION_OF(tb_csv_write_options, header, TB_OPT_BOOL), .fallback = "true",
     .doc = "Begins each file with the names of the columns."},
    {TB_OPTION_OF(tb_csv_write_options, delimiter, TB_OPT_STRING), .fallback = ",",
     .doc = "What separates values."},
    {TB_OPTION_OF(tb_csv_write_options, null_value, TB_OPT_STRING),
     .doc = "How null is written. Nothing if absent; the empty string is always quoted."},
    {TB_OPTION_OF(tb_csv_write_options, escape_formulas, TB_OPT_BOOL), .fallback = "false",
     .doc = "Puts an apostrophe before text that a spreadsheet would run as a formula."},
    {TB_OPTION_OF(tb_csv_write_options, allow_formulas, TB_OPT_BOOL), .fallback = "false",
     .doc = "Writes a formula as it is. Without this or `escape_formulas`, one is an error."},
    {NULL},
};

const tb_transform tb_write_csv = {
    TB_SINK_TRANSFORM,
    .name = "write_csv",
    .doc = "Writes rows as CSV files, and outputs a row for each file.",
    TB_OPTIONS(write_table, tb_csv_write_options),
    .expand = expand_write,
};
