#include "row_table.h"

#include "common/print.h"
#include "data/type_text.h"
#include "util/utf8.h"

enum {
    HEADING_ROWS = 2,
    MAX_HELD_ROWS = 1000,
    MAX_HELD_BYTES = 1 << 20,
    MAX_WIDTH = 80, /* A wider cell is printed whole, but does not widen its column. */
};

static size_t width_of(const char *text)
{
    return (size_t)tb_utf8_count(text, strlen(text));
}

/* Control characters are spelt out: data must not break a line, or reach the terminal as a command.
 */
static void add_cell(tb_row_table *table, size_t column)
{
    tb_buffer *cells = &table->cells;
    size_t start = cells->size;
    const uint8_t *text = (const uint8_t *)table->text.data;
    for (size_t i = 0; i < table->text.size; i++) {
        bool is_c1 = text[i] == 0xc2 && i + 1 < table->text.size && text[i + 1] < 0xa0;
        if (text[i] == '\n' || text[i] == '\r' || text[i] == '\t')
            tb_buffer_printf(cells, "\\%c", text[i] == '\n' ? 'n' : text[i] == '\r' ? 'r' : 't');
        else if (is_c1 || text[i] < ' ' || text[i] == 0x7f)
            tb_buffer_printf(cells, "\\x%02x", text[i += is_c1]);
        else
            tb_buffer_append_byte(cells, text[i]);
    }
    tb_buffer_append_byte(cells, '\0');
    cells->failed |= table->text.failed;
    table->text.size = 0;

    size_t width = cells->failed ? 0 : width_of(cells->data + start);
    if (width > table->widths[column] && width <= MAX_WIDTH)
        table->widths[column] = width;
}

tb_status tb_row_table_init(tb_row_table *table, const tb_type *type, FILE *out, tb_error *err)
{
    table->type = type;
    table->out = out;
    table->only_column = (tb_field){"element", *type};
    table->columns = type->kind == TB_ROW ? type->fields : &table->only_column;
    table->column_count = type->kind == TB_ROW ? type->field_count : 1;
    table->widths = calloc(table->column_count + 1, sizeof *table->widths);
    if (!table->widths)
        return tb_error_nomem(err);

    for (size_t i = 0; i < table->column_count; i++) {
        tb_buffer_printf(&table->text, "%s", table->columns[i].name);
        add_cell(table, i);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        tb_type_print(&table->columns[i].type, &table->text);
        tb_buffer_printf(&table->text, "%s", table->columns[i].type.nullable ? "" : " NOT NULL");
        add_cell(table, i);
    }
    table->row_count = HEADING_ROWS;
    return tb_buffer_check(&table->cells, err);
}

void tb_row_table_deinit(tb_row_table *table)
{
    free(table->widths);
    tb_buffer_deinit(&table->cells);
    tb_buffer_deinit(&table->text);
}

tb_status tb_row_table_add(tb_row_table *table, tb_value row, tb_error *err)
{
    for (size_t i = 0; i < table->column_count; i++) {
        tb_value value = table->type->kind == TB_ROW && !row.is_null ? row.items[i] : row;
        if (value.is_null)
            tb_buffer_printf(&table->text, "NULL");
        else
            tb_print_value(&table->columns[i].type, value, &table->text);
        add_cell(table, i);
    }
    TB_TRY(tb_buffer_check(&table->cells, err));
    if (++table->row_count >= MAX_HELD_ROWS || table->cells.size >= MAX_HELD_BYTES)
        tb_row_table_flush(table);
    return TB_OK;
}

/* Returns the cell that follows the row. */
static const char *print_row(const tb_row_table *table, const char *cell)
{
    for (size_t i = 0; i < table->column_count; i++, cell += strlen(cell) + 1) {
        tb_kind kind = table->columns[i].type.kind;
        size_t width = width_of(cell);
        int gap = width < table->widths[i] ? (int)(table->widths[i] - width) : 0;
        bool is_number = kind >= TB_TINYINT && kind <= TB_DECIMAL;
        bool is_last = i + 1 == table->column_count;
        fprintf(table->out, "%*s%s%*s", is_number ? gap : 0, "", cell,
                is_last ? 0 : 2 + (is_number ? 0 : gap), "");
    }
    fputc('\n', table->out);
    return cell;
}

static void print_rule(const tb_row_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        fputs(i ? "  " : "", table->out);
        for (size_t j = 0; j < table->widths[i]; j++)
            fputc('-', table->out);
    }
    fputc('\n', table->out);
}

void tb_row_table_flush(tb_row_table *table)
{
    const char *cell = table->cells.data;
    for (size_t i = 1; i <= table->row_count && !table->cells.failed; i++) {
        cell = print_row(table, cell);
        if (!table->has_begun && i == HEADING_ROWS)
            print_rule(table);
    }
    table->has_begun = true;
    table->row_count = table->cells.size = 0;
}
