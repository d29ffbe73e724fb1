#include "database/target.h"

#include <inttypes.h>

#include "common/params.h"
#include "database/notes.h"
#include "files/values/names.h"

tb_status tb_sql_target_init(tb_sql_target *target, tb_host *host,
                             const tb_sql_write_options *options, const tb_type *row_type,
                             tb_bytes params, tb_error *err)
{
    int64_t pace = 0;
    const char *file = "";
    target->stream_id = "";
    if (params.size) {
        tb_params in =
            tb_params_open(params, TB_SQL_WRITE_PARAMS_VERSION, TB_SQL_WRITE_PARAMS_VERSION);
        pace = tb_params_integer(&in);
        target->stream_id = tb_params_text(&in);
        file = tb_params_text(&in);
        TB_TRY(tb_params_check(&in, err));
    }
    target->options = options;
    target->row_type = row_type;
    target->pace = (tb_sql_pace)pace;
    target->upserts = options->mode == TB_SQL_UPSERT;
    TB_TRY(tb_sql_init(&target->db, host, &options->login, tb_name_bytes(file), err));
    TB_TRY(tb_sql_table_parse(&target->db, options->table, &target->table, err));
    target->work_schema = options->staging_schema ? options->staging_schema : target->table.schema;
    target->columns =
        tb_arena_array(&target->db.arena, row_type->field_count, sizeof *target->columns);
    target->key_fields = tb_arena_array(&target->db.arena, options->key.count, sizeof(uint32_t));
    if (!target->columns || !target->key_fields)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < row_type->field_count; i++)
        target->columns[i].name = row_type->fields[i].name;
    for (size_t i = 0; i < options->key.count; i++) {
        TB_TRY(tb_find_field(host, row_type, options->key.items[i], &target->key_fields[i], err));
        if (tb_kind_is_nested(row_type->fields[target->key_fields[i]].type.kind))
            return tb_error_set(err, TB_INVALID, "key '%s' is a nested field",
                                options->key.items[i]);
    }
    return TB_OK;
}

bool tb_sql_target_is_key(const tb_sql_target *target, uint32_t field)
{
    for (size_t i = 0; i < target->options->key.count; i++)
        if (target->key_fields[i] == field)
            return true;
    return false;
}

void tb_sql_target_write_column(const tb_sql_target *target, const char *before, uint32_t field,
                                tb_buffer *out)
{
    tb_buffer_printf(out, "%s", before);
    tb_sql_write_identifier(&target->db, target->columns[field].name, out);
}

void tb_sql_target_write_columns(const tb_sql_target *target, const char *prefix, tb_buffer *out)
{
    for (uint32_t i = 0; i < target->row_type->field_count; i++) {
        tb_buffer_printf(out, "%s", i ? ", " : "");
        tb_sql_target_write_column(target, prefix, i, out);
    }
}

void tb_sql_target_write_key(const tb_sql_target *target, tb_buffer *out)
{
    for (size_t i = 0; i < target->options->key.count; i++)
        tb_sql_target_write_column(target, i ? ", " : "", target->key_fields[i], out);
}

void tb_sql_target_write_insert(const tb_sql_target *target, tb_buffer *out)
{
    tb_buffer_printf(out, "INSERT %sINTO %s (", target->has_conflict_rules ? "OR ABORT " : "",
                     target->table.quoted);
    tb_sql_target_write_columns(target, "", out);
    tb_buffer_printf(out, ") ");
}

/* By the rule that read_sql names fields by, so that what it reads can be written back. */
tb_status tb_sql_target_match(tb_sql_target *target, const char *table, tb_error *err)
{
    tb_sql_columns columns;
    TB_TRY(tb_sql_describe(&target->db, table, &columns, err));
    tb_arena *arena = &target->db.arena;
    const tb_type *row = target->row_type;
    tb_bytes *names = tb_arena_array(arena, columns.count, sizeof *names);
    for (size_t i = 0; names && i < columns.count; i++)
        names[i] = tb_value_bytes(tb_text(columns.items[i].name));
    const int32_t *fields = names ? tb_columns_match(row, names, columns.count, arena) : NULL;
    if (!fields)
        return tb_error_nomem(err);

    TB_TRY(tb_columns_check(row, NULL, names, fields, columns.count, err));
    memset(target->columns, 0, row->field_count * sizeof *target->columns);
    for (size_t i = 0; i < columns.count; i++)
        if (fields[i] >= 0)
            target->columns[fields[i]] = columns.items[i];
    for (uint32_t i = 0; i < row->field_count; i++)
        if (!target->columns[i].name)
            return tb_error_set(err, TB_INVALID,
                                "table %s has no column for field '%s'; add one, or "
                                "select the field away",
                                target->table.quoted, row->fields[i].name);
    const tb_sql_driver *driver = target->db.driver;
    for (uint32_t i = 0; driver->find_labels && i < row->field_count; i++)
        TB_TRY(driver->find_labels(target->db.connection, &target->table, &target->columns[i],
                                   arena, err));
    return TB_OK;
}

static tb_status check_upsert_key(tb_sql_target *target, tb_error *err)
{
    tb_sql_database *db = &target->db;
    size_t count = target->options->key.count;
    const char **key = tb_arena_array(&db->arena, count, sizeof *key);
    if (!key)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        key[i] = target->columns[target->key_fields[i]].name;
    return db->driver->check_upsert_key(db->connection, &target->table, key, count, err);
}

tb_status tb_sql_target_open(tb_sql_target *target, bool *exists, tb_error *err)
{
    tb_sql_database *db = &target->db;
    TB_TRY(tb_sql_connect(db, true, err));
    tb_status status = tb_sql_target_match(target, target->table.quoted, err);
    *exists = status == TB_OK;
    if (!*exists)
        return status == TB_NOT_FOUND && target->options->mode == TB_SQL_CREATE ? TB_OK : status;
    if (db->driver->has_conflict_rules)
        TB_TRY(db->driver->has_conflict_rules(db->connection, &target->table,
                                              &target->has_conflict_rules, err));
    if (db->driver->check_rolls_back)
        TB_TRY(db->driver->check_rolls_back(db->connection, &target->table, err));
    return target->upserts && db->driver->check_upsert_key ? check_upsert_key(target, err) : TB_OK;
}

int64_t tb_sql_target_fingerprint(const tb_sql_target *target)
{
    uint32_t hash = 0;
    for (uint32_t i = 0; i < target->row_type->field_count; i++) {
        const tb_sql_column *column = &target->columns[i];
        hash = ((hash * 31 + column->code) * 31 + column->storage) * 31 + (uint32_t)column->limit;
    }
    return hash;
}

tb_status tb_sql_target_check_empty(tb_sql_target *target, tb_error *err)
{
    const char *any_row;
    tb_buffer text = {0};
    tb_buffer_printf(&text, "SELECT 1 FROM %s LIMIT 1", target->table.quoted);
    TB_TRY(tb_sql_run(&target->db, &text, NULL, 0, &any_row, err));
    if (any_row)
        return tb_error_set(err, TB_EXISTS,
                            "table %s already holds rows; drop it, or use mode append or upsert",
                            target->table.quoted);
    return TB_OK;
}

tb_status tb_sql_target_create(tb_sql_target *target, const char *create, const char *table,
                               tb_error *err)
{
    const tb_sql_driver *driver = target->db.driver;
    bool is_staging = table != target->table.quoted;
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%s %s ", create, table);
    for (uint32_t i = 0; i < target->row_type->field_count; i++) {
        const tb_type *type = &target->row_type->fields[i].type;
        bool is_key = tb_sql_target_is_key(target, i);
        tb_sql_target_write_column(target, i ? ", " : "(", i, &text);
        tb_buffer_printf(&text, " ");
        driver->write_type(type, is_key, &text);
        if (!type->nullable || is_key)
            tb_buffer_printf(&text, " NOT NULL");
    }
    if (is_staging && driver->row_number_type) {
        tb_buffer_printf(&text, ", %s %s", driver->row_number, driver->row_number_type);
    } else if (!is_staging && target->options->key.count) {
        tb_buffer_printf(&text, ", PRIMARY KEY (");
        tb_sql_target_write_key(target, &text);
        tb_buffer_printf(&text, ")");
    }
    tb_buffer_printf(&text, ")");
    return tb_sql_run(&target->db, &text, NULL, 0, NULL, err);
}

/* The outer join rids MySQL's copy of NOT NULL, since NULL may ask for an AUTO_INCREMENT. */
tb_status tb_sql_target_imitate(tb_sql_target *target, const char *create, const char *table,
                                const char *table_options, tb_error *err)
{
    const tb_sql_driver *driver = target->db.driver;
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%s %s %s", create, table, table_options);
    if (driver->row_number_type)
        tb_buffer_printf(&text, " (%s %s)", driver->row_number, driver->row_number_type);
    tb_buffer_printf(&text, " AS SELECT ");
    tb_sql_target_write_columns(target, "t.", &text);
    if (target->upserts)
        tb_buffer_printf(&text, ", %" PRId64 " AS " TB_SQL_TAG, INT64_MAX);
    tb_buffer_printf(&text, " FROM (SELECT 1) AS one LEFT JOIN %s AS t ON false %s",
                     target->table.quoted, driver->no_rows);
    return tb_sql_run(&target->db, &text, NULL, 0, NULL, err);
}
