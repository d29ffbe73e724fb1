#include "sql/ledger.h"

#include <inttypes.h>

static tb_status create_table(tb_sql_ledger *ledger, tb_error *err)
{
    tb_sql_database *db = &ledger->target->db;
    tb_buffer name_type = {0}, text = {0};
    db->driver->write_type(&(tb_type){TB_STRING}, true, &name_type);
    const char *type = tb_buffer_text(&name_type);
    tb_buffer_printf(&text,
                     "CREATE TABLE %s (table_name %s NOT NULL, commit_id %s NOT NULL, "
                     "window_end_ms BIGINT NOT NULL, run_id VARCHAR(32) NOT NULL, "
                     "committed_at TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP, "
                     "PRIMARY KEY (table_name, commit_id, window_end_ms))",
                     ledger->table.quoted, type, type);
    text.failed |= name_type.failed;
    tb_buffer_deinit(&name_type);
    return tb_sql_run(db, &text, NULL, 0, NULL, err);
}

static tb_status unusable(const tb_sql_ledger *ledger, tb_status status, tb_error *err)
{
    if (status == TB_OK || status == TB_IO || status == TB_NOMEM)
        return status;
    return tb_error_wrap(err, status,
                         "commits are recorded in table %s, so that a retry adds no row twice; "
                         "let this user create it, or read and insert into it, or set "
                         "'staging_schema' to a schema where it may",
                         ledger->table.quoted);
}

tb_status tb_sql_ledger_open(tb_sql_target *target, tb_sql_ledger *out, tb_error *err)
{
    tb_sql_database *db = &target->db;
    bool is_apart = target->options->staging_schema && target->table.schema;
    *out = (tb_sql_ledger){target,
                           .target_name = is_apart ? target->table.quoted : target->table.name};
    TB_TRY(tb_sql_table_named(db, target->work_schema, "tiebeam_commits", &out->table, err));

    tb_sql_columns columns;
    tb_status status = tb_sql_describe(db, out->table.quoted, &columns, err);
    if (status == TB_NOT_FOUND && (status = create_table(out, err)) != TB_OK) {
        /* Another writer may have been quicker. */
        tb_error unused;
        if (tb_sql_describe(db, out->table.quoted, &columns, &unused) == TB_OK)
            return TB_OK;
    }
    return unusable(out, status, err);
}

/* Runs `before` LEDGER WHERE the id, and with `in_window` the window, are the entry's. */
static tb_status run_where(tb_sql_ledger *ledger, const char *before, const tb_sql_entry *entry,
                           bool in_window, const char **first, tb_error *err)
{
    tb_sql_database *db = &ledger->target->db;
    const tb_sql_param params[] = {tb_sql_text(ledger->target_name, TB_STRING),
                                   tb_sql_text(entry->commit_id, TB_STRING)};
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%s FROM %s WHERE table_name = ", before, ledger->table.quoted);
    tb_sql_write_placeholder(db, 0, &text);
    tb_buffer_printf(&text, " AND commit_id = ");
    tb_sql_write_placeholder(db, 1, &text);
    if (in_window)
        tb_buffer_printf(&text, " AND window_end_ms = %" PRId64, entry->window_end_ms);
    return unusable(ledger, tb_sql_run(db, &text, params, 2, first, err), err);
}

tb_status tb_sql_ledger_find(tb_sql_ledger *ledger, const tb_sql_entry *entry, const char **run_id,
                             tb_error *err)
{
    return run_where(ledger, "SELECT run_id", entry, true, run_id, err);
}

tb_status tb_sql_ledger_knows(tb_sql_ledger *ledger, const tb_sql_entry *entry, bool *out,
                              tb_error *err)
{
    const char *latest;
    TB_TRY(run_where(ledger, "SELECT max(window_end_ms)", entry, false, &latest, err));
    *out = latest;
    return TB_OK;
}

tb_status tb_sql_ledger_forget(tb_sql_ledger *ledger, const tb_sql_entry *entry, tb_error *err)
{
    return run_where(ledger, "DELETE", entry, false, NULL, err);
}

tb_status tb_sql_ledger_add(tb_sql_ledger *ledger, const tb_sql_entry *entry, tb_error *err)
{
    tb_sql_database *db = &ledger->target->db;
    const tb_sql_param params[] = {tb_sql_text(ledger->target_name, TB_STRING),
                                   tb_sql_text(entry->commit_id, TB_STRING),
                                   tb_sql_text(entry->run_id, TB_STRING)};
    tb_buffer text = {0};
    tb_buffer_printf(&text,
                     "INSERT INTO %s (window_end_ms, table_name, commit_id, run_id) "
                     "VALUES (%" PRId64,
                     ledger->table.quoted, entry->window_end_ms);
    for (size_t i = 0; i < TB_COUNT(params); i++) {
        tb_buffer_printf(&text, ", ");
        tb_sql_write_placeholder(db, i, &text);
    }
    tb_buffer_printf(&text, ")");
    return unusable(ledger, tb_sql_run(db, &text, params, TB_COUNT(params), NULL, err), err);
}
