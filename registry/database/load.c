#include "database/load.h"

#include "database/exact.h"
#include "database/notes.h"

/* SQLite's limit on parameters is the lowest, and MySQL's packets start at 16 MiB. */
enum {
    MOST_PARAMS = 32766,
    STATEMENT_BYTES = 1 << 20
};

typedef struct loader {
    tb_sql_target *target;
    const char *table;
    bool copies;
    size_t width;
    size_t most_rows;
    tb_sql_param *params;
    tb_arena arena; /* For one statement. */
    tb_buffer text;
    size_t text_rows; /* How many rows the text has places for. */
} loader;

static tb_status take_value(loader *l, uint32_t field, tb_bytes *cells, tb_sql_param *out,
                            tb_error *err)
{
    const tb_type *row_type = l->target->row_type;
    bool is_tag = field == row_type->field_count;
    out->kind = is_tag ? TB_BIGINT : row_type->fields[field].type.kind;
    TB_TRY(tb_sql_cell_take(cells, &out->bytes, err));
    if (is_tag || !out->bytes.data)
        return TB_OK;
    const tb_sql_column *column = &l->target->columns[field];
    tb_status status = tb_sql_fit_exactly(column, out, &l->arena, err);
    if (status == TB_OK)
        status = l->target->db.driver->adapt_value(column, out, &l->arena, err);
    if (status == TB_OK)
        return TB_OK;
    return tb_error_wrap(err, status, "column '%s' (%s) cannot hold a value of field '%s'",
                         column->name, column->type_name, row_type->fields[field].name);
}

static void write_statement(loader *l, size_t rows)
{
    tb_buffer *text = &l->text;
    text->size = 0;
    l->text_rows = rows;
    if (l->table) {
        tb_buffer_printf(text, "%s%s (", l->copies ? "" : "INSERT INTO ", l->table);
        tb_sql_target_write_columns(l->target, "", text);
        tb_buffer_printf(text, "%s) ", l->target->upserts ? ", " TB_SQL_TAG : "");
    } else {
        tb_sql_target_write_insert(l->target, text);
    }
    for (size_t row = 0; !l->copies && row < rows; row++) {
        tb_buffer_printf(text, "%s", row ? ", (" : "VALUES (");
        for (size_t i = 0; i < l->width; i++) {
            tb_sql_write_placeholder(&l->target->db, row * l->width + i, text);
            tb_buffer_append_byte(text, i + 1 < l->width ? ',' : ')');
        }
    }
}

static tb_status send_statement(loader *l, tb_bytes *cells, int64_t *count, tb_error *err)
{
    tb_arena_reset(&l->arena);
    size_t rows = 0;
    for (size_t start = cells->size;
         cells->size && rows < l->most_rows && start - cells->size < STATEMENT_BYTES; rows++)
        for (uint32_t i = 0; i < l->width; i++)
            TB_TRY(take_value(l, i, cells, &l->params[rows * l->width + i], err));
    *count += (int64_t)rows;

    if (rows != l->text_rows)
        write_statement(l, rows);
    tb_sql_statement statement = {tb_buffer_text(&l->text), l->params, rows * l->width};
    TB_TRY(tb_buffer_check(&l->text, err));
    const tb_sql_database *db = &l->target->db;
    return l->copies ? db->driver->copy_in(db->connection, statement, l->width, err)
                     : db->driver->run(db->connection, statement, NULL, NULL, err);
}

tb_status tb_sql_load(tb_sql_target *target, const char *table, tb_bytes cells, int64_t *count,
                      tb_error *err)
{
    /* COPY would pass over the target's rules, and refuses a view or row security. */
    loader l = {target, table, table && target->db.driver->copy_in,
                target->row_type->field_count + target->upserts};
    size_t fitting = l.width < MOST_PARAMS ? MOST_PARAMS / l.width : 1;
    uint64_t wanted = (uint64_t)target->options->batch_size;
    l.most_rows = wanted && wanted < fitting ? (size_t)wanted : fitting;
    l.params = malloc(l.most_rows * l.width * sizeof *l.params);
    tb_status status = l.params ? TB_OK : tb_error_nomem(err);
    while (status == TB_OK && cells.size)
        status = send_statement(&l, &cells, count, err);
    free(l.params);
    tb_arena_deinit(&l.arena);
    tb_buffer_deinit(&l.text);
    return status;
}
