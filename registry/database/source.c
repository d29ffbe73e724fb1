#include "database/source.h"

#include <ctype.h>

#include "files/values/names.h"

static tb_status write_from(tb_sql_source *source, const tb_sql_read_options *options,
                            tb_sql_table *table, tb_error *err)
{
    if (options->table) {
        TB_TRY(tb_sql_table_parse(&source->db, options->table, table, err));
        source->from = table->quoted;
        return TB_OK;
    }
    size_t size = strlen(options->query);
    while (size &&
           (isspace((unsigned char)options->query[size - 1]) || options->query[size - 1] == ';'))
        size--;
    /* The line break ends a trailing comment. */
    tb_buffer from = {0};
    tb_buffer_printf(&from, "(%.*s\n) AS tiebeam_source", (int)size, options->query);
    return tb_sql_keep_text(&source->db, &from, &source->from, err);
}

/* A row of `columns`, under the database's names or under names that every SDK can hold. */
static tb_status row_type_of(tb_sql_columns columns, bool renamed, tb_arena *arena, tb_type *out,
                             tb_error *err)
{
    tb_field *fields = tb_arena_array(arena, columns.count, sizeof *fields);
    tb_bytes *given = tb_arena_array(arena, columns.count, sizeof *given);
    if (!fields || !given)
        return tb_error_nomem(err);
    for (size_t i = 0; i < columns.count; i++)
        given[i] = tb_value_bytes(tb_text(columns.items[i].name));
    const char **names = tb_column_names(given, columns.count, arena);
    if (!names)
        return tb_error_nomem(err);
    for (size_t i = 0; i < columns.count; i++)
        fields[i] =
            (tb_field){renamed ? names[i] : given[i].data, tb_nullable(columns.items[i].type)};
    *out = tb_nested_type(TB_ROW, fields, columns.count);
    return TB_OK;
}

static tb_status choose_columns(tb_sql_source *source, tb_host *host, tb_strings wanted,
                                tb_sql_columns all, const tb_type *all_row, tb_error *err)
{
    source->columns = all;
    if (wanted.count) {
        source->columns.count = wanted.count;
        source->columns.items = tb_arena_array(&source->db.arena, wanted.count, sizeof *all.items);
        if (!source->columns.items)
            return tb_error_nomem(err);
    }
    for (size_t i = 0; i < source->columns.count; i++) {
        uint32_t index = (uint32_t)i;
        if (wanted.count)
            TB_TRY(tb_find_field(host, all_row, wanted.items[i], &index, err));
        const tb_sql_column *column = &all.items[index];
        if (tb_field_index(all_row, column->name) != (int32_t)index)
            return tb_error_set(err, TB_INVALID, "two columns are named '%s'; rename one with AS",
                                column->name);
        source->columns.items[i] = *column;
    }
    return row_type_of(source->columns, true, &source->db.arena, &source->row_type, err);
}

static tb_status choose_split_column(tb_sql_source *source, tb_host *host,
                                     const tb_sql_read_options *options, const tb_sql_table *table,
                                     tb_sql_columns all, const tb_type *all_row, tb_error *err)
{
    tb_sql_database *db = &source->db;
    const char *name = options->partition_column;
    bool required =
        name || options->num_partitions > 1 || options->lower_bound || options->upper_bound;
    if (!name && table->name)
        TB_TRY(db->driver->primary_key(db->connection, table, &db->arena, &name, err));
    if (!name)
        return required
                   ? tb_error_set(err, TB_INVALID,
                                  "there is no primary key to split on; set 'partition_column'")
                   : TB_OK;

    uint32_t index;
    TB_TRY(tb_find_field(host, all_row, name, &index, err));
    const tb_sql_column *column = &all.items[index];
    if (!column->ordered)
        return required
                   ? tb_error_set(err, TB_INVALID,
                                  "cannot split on column '%s' (%s); set 'partition_column' to an "
                                  "integer, decimal, date, timestamp or text column",
                                  column->name, column->type_name)
                   : TB_OK;
    source->split_column = column;
    tb_buffer quoted = {0};
    if (column->split_cast)
        tb_buffer_printf(&quoted, "CAST(");
    tb_sql_write_identifier(db, column->name, &quoted);
    if (column->split_cast)
        tb_buffer_printf(&quoted, " AS %s)", column->split_cast);
    return tb_sql_keep_text(db, &quoted, &source->split_name, err);
}

tb_status tb_sql_source_open(tb_sql_source *source, tb_host *host,
                             const tb_sql_read_options *options, tb_bytes resolved_file,
                             tb_error *err)
{
    tb_sql_table table = {0};
    tb_sql_columns all;
    tb_type all_row;
    TB_TRY(tb_sql_init(&source->db, host, &options->login, resolved_file, err));
    TB_TRY(write_from(source, options, &table, err));
    TB_TRY(tb_sql_connect(&source->db, false, err));
    TB_TRY(tb_sql_describe(&source->db, source->from, &all, err));
    TB_TRY(row_type_of(all, false, &source->db.arena, &all_row, err));
    TB_TRY(choose_columns(source, host, options->columns, all, &all_row, err));
    return choose_split_column(source, host, options, &table, all, &all_row, err);
}
