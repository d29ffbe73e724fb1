#include "database/merge.h"

#include "util/utf8.h"

static void write_keys_of(const tb_sql_target *target, const char *tag, const char *table,
                          tb_buffer *out)
{
    tb_buffer_printf(out, "SELECT ");
    tb_sql_target_write_key(target, out);
    tb_buffer_printf(out, ", %s FROM %s", tag, table);
}

tb_status tb_sql_check_keys(tb_sql_target *target, const char *const *tables, size_t count,
                            tb_error *err)
{
    tb_buffer text = {0};
    /* MySQL sorts ten times faster than it fills the table that it would otherwise group in. */
    const char *select =
        target->db.driver == &tb_mysql_driver ? "SELECT SQL_BIG_RESULT " : "SELECT ";
    tb_sql_target_write_column(target, select, target->key_fields[0], &text);
    tb_buffer_printf(&text, " FROM (");
    /* SQLite's copy of a column loses its collation, and a union has that of its first part. */
    if (target->db.driver == &tb_sqlite_driver) {
        write_keys_of(target, "0 AS " TB_SQL_TAG, target->table.quoted, &text);
        tb_buffer_printf(&text, " WHERE 0 UNION ALL ");
    }
    for (size_t i = 0; i < count; i++) {
        tb_buffer_printf(&text, "%s", i ? " UNION ALL " : "");
        write_keys_of(target, TB_SQL_TAG, tables[i], &text);
    }
    tb_buffer_printf(&text, ") AS tiebeam_keys GROUP BY ");
    tb_sql_target_write_key(target, &text);
    tb_buffer_printf(&text, " HAVING min(" TB_SQL_TAG ") <> max(" TB_SQL_TAG ") LIMIT 1");

    const char *shared;
    TB_TRY(tb_sql_run(&target->db, &text, NULL, 0, &shared, err));
    if (!shared)
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "different rows have the same key, whose '%s' is '%.*s', and nothing says "
                        "which is the later; keep one row for each key, as with Aggregate",
                        target->columns[target->key_fields[0]].name,
                        (int)tb_utf8_valid_prefix(tb_bytes_of(shared, strnlen(shared, 60))),
                        shared);
}

/* PostgreSQL refuses to change one row twice in a statement; the others keep the last change.
 * Sorting also makes writers take their locks in one order, so they do not deadlock. */
static void write_upsert_source(const tb_sql_target *target, const char *table, tb_buffer *out)
{
    bool keeps_first = target->db.driver == &tb_postgres_driver;
    const char *direction = keeps_first ? " DESC" : "";
    tb_buffer_printf(out, "SELECT ");
    if (keeps_first) {
        tb_buffer_printf(out, "DISTINCT ON (");
        tb_sql_target_write_key(target, out);
        tb_buffer_printf(out, ") ");
    }
    tb_sql_target_write_columns(target, "", out);
    tb_buffer_printf(out, " FROM %s WHERE true", table);
    if (target->pace == TB_SQL_ONE_COMMIT)
        return;
    tb_buffer_printf(out, " ORDER BY ");
    if (target->db.driver != &tb_sqlite_driver) {
        tb_sql_target_write_key(target, out);
        tb_buffer_printf(out, ", ");
    }
    tb_buffer_printf(out, TB_SQL_TAG "%s, %s%s", direction, target->db.driver->row_number,
                     direction);
}

static void write_on_conflict(const tb_sql_target *target, tb_buffer *out)
{
    tb_buffer_printf(out, " ON CONFLICT (");
    tb_sql_target_write_key(target, out);
    tb_buffer_printf(out, ") DO ");
    const char *separator = "UPDATE SET ";
    for (uint32_t i = 0; i < target->row_type->field_count; i++) {
        if (tb_sql_target_is_key(target, i))
            continue;
        tb_sql_target_write_column(target, separator, i, out);
        tb_sql_target_write_column(target, " = excluded.", i, out);
        separator = ", ";
    }
    tb_buffer_printf(out, "%s", *separator == ',' ? "" : "NOTHING");
}

static void write_qualified(const tb_sql_target *target, const char *before, uint32_t field,
                            tb_buffer *out)
{
    tb_buffer_printf(out, "%s%s", before, target->table.quoted);
    tb_sql_target_write_column(target, ".", field, out);
}

/* MySQL updates the row that clashes in any unique index. If that has another key, the statement is
 * made to fail, by a subquery of two rows. */
static void write_on_duplicate_key(const tb_sql_target *target, tb_buffer *out)
{
    uint32_t first = target->key_fields[0];
    write_qualified(target, " ON DUPLICATE KEY UPDATE ", first, out);
    for (size_t i = 0; i < target->options->key.count; i++) {
        write_qualified(target, i ? ") AND " : " = IF(", target->key_fields[i], out);
        write_qualified(target, " <=> VALUES(", target->key_fields[i], out);
    }
    write_qualified(target, "), ", first, out);
    write_qualified(target, ", (SELECT ", first, out);
    write_qualified(target, " UNION ALL SELECT ", first, out);
    tb_buffer_printf(out, "))");
    for (uint32_t i = 0; i < target->row_type->field_count; i++) {
        if (tb_sql_target_is_key(target, i))
            continue;
        write_qualified(target, ", ", i, out);
        write_qualified(target, " = VALUES(", i, out);
        tb_buffer_printf(out, ")");
    }
}

tb_status tb_sql_merge(tb_sql_target *target, const char *table, bool upserts, tb_error *err)
{
    tb_buffer text = {0};
    tb_sql_target_write_insert(target, &text);
    if (upserts) {
        write_upsert_source(target, table, &text);
        (target->db.driver->check_upsert_key ? write_on_duplicate_key : write_on_conflict)(target,
                                                                                           &text);
    } else {
        tb_buffer_printf(&text, "SELECT ");
        tb_sql_target_write_columns(target, "", &text);
        tb_buffer_printf(&text, " FROM %s", table);
    }
    tb_status status = tb_sql_run(&target->db, &text, NULL, 0, NULL, err);
    if (status == TB_EXISTS && upserts)
        return tb_error_set(err, TB_INVALID,
                            "a row would duplicate, in another unique index of table %s, a row "
                            "that has a different key",
                            target->table.quoted);
    return status;
}
