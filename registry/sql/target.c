#include "sql/target.h"

#include "files/values/names.h"

tb_status tb_sql_target_init(tb_sql_target *target, tb_host *host,
                             const tb_sql_write_options *options, const tb_type *row_type,
                             tb_bytes resolved_file, tb_error *err)
{
    target->options = options;
    target->row_type = row_type;
    TB_TRY(tb_sql_init(&target->db, host, &options->login, resolved_file, err));
    TB_TRY(tb_sql_table_parse(&target->db, options->table, &target->table, err));
    target->column_names = tb_arena_array(&target->db.arena, row_type->field_count, sizeof(char *));
    target->key_fields = tb_arena_array(&target->db.arena, options->key.count, sizeof(uint32_t));
    if (!target->column_names || !target->key_fields)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < row_type->field_count; i++)
        target->column_names[i] = row_type->fields[i].name;
    for (size_t i = 0; i < options->key.count; i++) {
        TB_TRY(tb_find_field(host, row_type, options->key.items[i], &target->key_fields[i], err));
        if (tb_kind_is_nested(row_type->fields[target->key_fields[i]].type.kind))
            return tb_error_set(err, TB_INVALID, "key '%s' is a nested field",
                                options->key.items[i]);
    }
    return TB_OK;
}

static bool is_key(const tb_sql_target *target, uint32_t field)
{
    for (size_t i = 0; i < target->options->key.count; i++)
        if (target->key_fields[i] == field)
            return true;
    return false;
}

static void write_column(const tb_sql_target *target, const char *before, uint32_t field,
                         tb_buffer *out)
{
    tb_buffer_printf(out, "%s", before);
    tb_sql_write_identifier(&target->db, target->column_names[field], out);
}

static void write_key_list(const tb_sql_target *target, tb_buffer *out)
{
    for (size_t i = 0; i < target->options->key.count; i++)
        write_column(target, i ? ", " : "(", target->key_fields[i], out);
    tb_buffer_printf(out, ")");
}

tb_status tb_sql_target_create(tb_sql_target *target, tb_error *err)
{
    tb_buffer text = {0};
    tb_buffer_printf(&text, "CREATE TABLE IF NOT EXISTS %s ", target->table.quoted);
    for (uint32_t i = 0; i < target->row_type->field_count; i++) {
        const tb_type *type = &target->row_type->fields[i].type;
        write_column(target, i ? ", " : "(", i, &text);
        tb_buffer_printf(&text, " ");
        target->db.driver->write_type(type, is_key(target, i), &text);
        if (!type->nullable || is_key(target, i))
            tb_buffer_printf(&text, " NOT NULL");
    }
    if (target->options->key.count) {
        tb_buffer_printf(&text, ", PRIMARY KEY ");
        write_key_list(target, &text);
    }
    tb_buffer_printf(&text, ")");
    TB_TRY(tb_sql_run(&target->db, &text, NULL, 0, NULL, err));

    const char *any_row;
    tb_buffer_printf(&text, "SELECT 1 FROM %s LIMIT 1", target->table.quoted);
    TB_TRY(tb_sql_run(&target->db, &text, NULL, 0, &any_row, err));
    if (any_row)
        return tb_error_set(err, TB_EXISTS,
                            "table %s already holds rows; drop it, or use mode append or upsert",
                            target->table.quoted);
    return TB_OK;
}

/* By the rule that read_sql names fields by, so that what it reads can be written back. */
static tb_status match_columns(tb_sql_target *target, tb_sql_columns columns, tb_error *err)
{
    tb_arena *arena = &target->db.arena;
    const tb_type *row = target->row_type;
    tb_bytes *names = tb_arena_array(arena, columns.count, sizeof *names);
    for (size_t i = 0; names && i < columns.count; i++)
        names[i] = tb_value_bytes(tb_text(columns.items[i].name));
    const int32_t *fields = names ? tb_columns_match(row, names, columns.count, arena) : NULL;
    if (!fields)
        return tb_error_nomem(err);

    TB_TRY(tb_columns_check(row, NULL, names, fields, columns.count, err));
    memset(target->column_names, 0, row->field_count * sizeof(char *));
    for (size_t i = 0; i < columns.count; i++)
        if (fields[i] >= 0)
            target->column_names[fields[i]] = columns.items[i].name;
    for (uint32_t i = 0; i < row->field_count; i++)
        if (!target->column_names[i])
            return tb_error_set(err, TB_INVALID,
                                "table %s has no column for field '%s'; add one, or "
                                "select the field away",
                                target->table.quoted, row->fields[i].name);
    return TB_OK;
}

tb_status tb_sql_target_match(tb_sql_target *target, tb_error *err)
{
    tb_sql_database *db = &target->db;
    tb_buffer text = {0};
    const char *query;
    tb_sql_columns columns;
    tb_buffer_printf(&text, "SELECT * FROM %s", target->table.quoted);
    TB_TRY(tb_sql_keep_text(db, &text, &query, err));
    TB_TRY(db->driver->describe(db->connection, query, &db->arena, &columns, err));
    TB_TRY(match_columns(target, columns, err));
    if (target->options->mode != TB_SQL_UPSERT || !db->driver->check_upsert_key)
        return TB_OK;

    size_t count = target->options->key.count;
    const char **key = tb_arena_array(&db->arena, count, sizeof *key);
    if (!key)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        key[i] = target->column_names[target->key_fields[i]];
    return db->driver->check_upsert_key(db->connection, &target->table, key, count, err);
}

static void write_upsert(const tb_sql_target *target, tb_buffer *out)
{
    bool names_key = !target->db.driver->check_upsert_key;
    tb_buffer_printf(out, "%s", names_key ? " ON CONFLICT " : " ON DUPLICATE KEY UPDATE ");
    if (names_key) {
        write_key_list(target, out);
        tb_buffer_printf(out, " DO UPDATE SET ");
    }
    /* A row that is all key sets its key to itself, since the list cannot be empty. */
    bool all_key = target->options->key.count >= target->row_type->field_count;
    const char *separator = "";
    for (uint32_t i = 0; i < target->row_type->field_count; i++) {
        if (is_key(target, i) && !all_key)
            continue;
        write_column(target, separator, i, out);
        write_column(target, names_key ? " = excluded." : " = VALUES(", i, out);
        tb_buffer_append(out, ")", !names_key);
        separator = ", ";
    }
}

void tb_sql_target_write_insert(const tb_sql_target *target, size_t rows, tb_buffer *out)
{
    uint32_t width = target->row_type->field_count;
    tb_buffer_printf(out, "INSERT INTO %s ", target->table.quoted);
    for (uint32_t i = 0; i < width; i++)
        write_column(target, i ? ", " : "(", i, out);
    for (size_t row = 0; row < rows; row++) {
        tb_buffer_printf(out, "%s", row ? "), (" : ") VALUES (");
        for (uint32_t i = 0; i < width; i++) {
            tb_buffer_append(out, ",", i > 0);
            tb_sql_write_placeholder(&target->db, row * width + i, out);
        }
    }
    tb_buffer_printf(out, ")");
    if (target->options->mode == TB_SQL_UPSERT)
        write_upsert(target, out);
}
