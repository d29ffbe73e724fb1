#include "database/mysql/session.h"

/* The connection goes first: closing a statement would read the rest of its rows. */
static void close_session(void *connection)
{
    tb_mysql_session *session = connection;
    if (session->mysql)
        mysql_close(session->mysql);
    if (session->statement)
        mysql_stmt_close(session->statement);
    free(session->statement_text);
    free(session->cells);
    tb_buffer_deinit(&session->long_value);
    free(session);
}

#define OF_TABLE "table_schema = COALESCE(?, DATABASE()) AND table_name = ?"

static tb_status primary_key(void *connection, const tb_sql_table *table, tb_arena *arena,
                             const char **out, tb_error *err)
{
    const tb_sql_param params[] = {tb_sql_text(table->schema, TB_STRING),
                                   tb_sql_text(table->name, TB_STRING)};
    const tb_sql_statement query = {
        "SELECT column_name FROM information_schema.statistics WHERE " OF_TABLE
        " AND index_name = 'PRIMARY' AND seq_in_index = 1",
        params, 2};
    return tb_mysql_run(connection, query, arena, out, err);
}

static tb_status find_schema(void *connection, const tb_sql_table *table, tb_arena *arena,
                             const char **out, tb_error *err)
{
    (void)table;
    return tb_mysql_run(connection, (tb_sql_statement){"SELECT DATABASE()"}, arena, out, err);
}

static tb_status check_rolls_back(void *connection, const tb_sql_table *table, tb_error *err)
{
    const tb_sql_param params[] = {tb_sql_text(table->schema, TB_STRING),
                                   tb_sql_text(table->name, TB_STRING)};
    const tb_sql_statement query = {
        "SELECT engine FROM information_schema.tables WHERE " OF_TABLE
        " AND engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO')",
        params, 2};
    tb_arena arena = {0};
    const char *engine = NULL;
    tb_status status = tb_mysql_run(connection, query, &arena, &engine, err);
    if (status == TB_OK && engine)
        status = tb_error_set(err, TB_UNSUPPORTED,
                              "table %s uses %s, which has no transactions, so a failed write "
                              "would leave some of its rows; run ALTER TABLE %s ENGINE=InnoDB",
                              table->quoted, engine, table->quoted);
    tb_arena_deinit(&arena);
    return status;
}

static tb_status find_labels(void *connection, const tb_sql_table *table, tb_sql_column *column,
                             tb_arena *arena, tb_error *err)
{
    if (column->code != MYSQL_TYPE_ENUM)
        return TB_OK;
    const tb_sql_param params[] = {tb_sql_text(table->schema, TB_STRING),
                                   tb_sql_text(table->name, TB_STRING),
                                   tb_sql_text(column->name, TB_STRING)};
    const tb_sql_statement query = {
        "SELECT column_type FROM information_schema.columns WHERE " OF_TABLE " AND column_name = ?",
        params, 3};
    return tb_mysql_run(connection, query, arena, &column->labels, err);
}

static tb_status check_upsert_key(void *connection, const tb_sql_table *table,
                                  const char *const *key, size_t key_count, tb_error *err)
{
    tb_arena arena = {0};
    tb_buffer text = {0};
    tb_sql_param *params = tb_arena_array(&arena, key_count + 2, sizeof *params);
    tb_buffer_printf(&text,
                     "SELECT 1 FROM information_schema.statistics WHERE " OF_TABLE
                     " AND non_unique = 0 GROUP BY index_name HAVING count(*) = %zu "
                     "AND count(sub_part) = 0 AND min(column_name IN (?",
                     key_count);
    for (size_t i = 1; i < key_count; i++)
        tb_buffer_printf(&text, ", ?");
    tb_buffer_printf(&text, "))");

    const char *found = NULL;
    tb_status status = params ? tb_buffer_check(&text, err) : tb_error_nomem(err);
    if (status == TB_OK) {
        params[0] = tb_sql_text(table->schema, TB_STRING);
        params[1] = tb_sql_text(table->name, TB_STRING);
        for (size_t i = 0; i < key_count; i++)
            params[i + 2] = tb_sql_text(key[i], TB_STRING);
        status = tb_mysql_run(connection, (tb_sql_statement){text.data, params, key_count + 2},
                              &arena, &found, err);
    }
    if (status == TB_OK && !found)
        status = tb_error_set(err, TB_INVALID,
                              "table %s has no unique constraint on the whole columns of 'key'",
                              table->quoted);
    tb_buffer_deinit(&text);
    tb_arena_deinit(&arena);
    return status;
}

const tb_sql_driver tb_mysql_driver = {
    .product = "MySQL",
    .default_port = "3306",
    .quote = '`',
    .placeholder = '?',
    .begin = "START TRANSACTION",
    .current_schema = "DATABASE()",
    .create_staging = "CREATE TABLE",
    .row_number = "tiebeam_row",
    .row_number_type = "BIGINT AUTO_INCREMENT PRIMARY KEY",
    .no_rows = "LIMIT 0",
    .temporary_options = "",
    .ddl_commits = true,
    .connect = tb_mysql_connect,
    .close = close_session,
    .run = tb_mysql_run,
    .describe = tb_mysql_describe,
    .primary_key = primary_key,
    .scan = tb_mysql_scan,
    .next_row = tb_mysql_next_row,
    .write_type = tb_mysql_write_type,
    .write_value = tb_mysql_write_value,
    .adapt_value = tb_mysql_adapt_value,
    .find_schema = find_schema,
    .find_labels = find_labels,
    .check_rolls_back = check_rolls_back,
    .check_upsert_key = check_upsert_key,
};
