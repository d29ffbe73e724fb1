#include "database/ledger.h"

#include <inttypes.h>

#include "util/clock.h"

#define DAY_MS INT64_C(86400000)

enum {
    KEPT_DAYS = 30
};

static tb_status create_table(tb_sql_ledger *ledger, tb_error *err)
{
    tb_sql_database *db = &ledger->target->db;
    const tb_type string = {TB_STRING};
    tb_buffer text = {0};
    tb_buffer_printf(&text, "CREATE TABLE %s (table_name ", ledger->table.quoted);
    db->driver->write_type(&string, true, &text);
    tb_buffer_printf(&text, " NOT NULL, commit_id ");
    db->driver->write_type(&string, true, &text);
    tb_buffer_printf(&text, " NOT NULL, window_start_ms BIGINT NOT NULL, window_end_ms BIGINT NOT "
                            "NULL, part BIGINT NOT NULL, contents ");
    db->driver->write_type(&string, false, &text);
    tb_buffer_printf(&text, " NOT NULL, expires_ms BIGINT, PRIMARY KEY (table_name, commit_id, "
                            "window_start_ms, window_end_ms, part))");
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

static tb_status find_schema(tb_sql_database *db, const tb_sql_table *table, const char **out,
                             tb_error *err)
{
    *out = table->schema;
    return *out || !db->driver->find_schema
               ? TB_OK
               : db->driver->find_schema(db->connection, table, &db->arena, out, err);
}

/* Tables of one name in several schemas may share a ledger, by `staging_schema` or a search path.
 * One beside its ledger goes by its bare name, so that the two can move together. */
static tb_status name_target(tb_sql_ledger *ledger, tb_sql_target *target, tb_error *err)
{
    tb_sql_database *db = &target->db;
    tb_sql_table table = target->table;
    const char *schema, *ledger_schema;
    TB_TRY(find_schema(db, &table, &schema, err));
    TB_TRY(find_schema(db, &ledger->table, &ledger_schema, err));
    bool is_apart = schema && ledger_schema && strcmp(schema, ledger_schema) != 0;
    TB_TRY(tb_sql_table_named(db, schema, table.name, &table, err));
    ledger->target_name = is_apart ? table.quoted : table.name;
    return TB_OK;
}

tb_status tb_sql_ledger_open(tb_sql_ledger *ledger, tb_sql_target *target, tb_error *err)
{
    tb_sql_database *db = &target->db;
    TB_TRY(tb_sql_table_named(db, target->work_schema, "tiebeam_commits", &ledger->table, err));
    TB_TRY(name_target(ledger, target, err));
    ledger->target = target;

    tb_sql_columns columns;
    tb_status status = tb_sql_describe(db, ledger->table.quoted, &columns, err);
    if (status == TB_NOT_FOUND && (status = create_table(ledger, err)) != TB_OK) {
        /* Another writer may have been quicker. */
        tb_error unused;
        if (tb_sql_describe(db, ledger->table.quoted, &columns, &unused) == TB_OK)
            return TB_OK;
    }
    return unusable(ledger, status, err);
}

/* Runs `action` on the target's rows, or with `of_id` the id's, that also meet `condition`. */
static tb_status run_where(tb_sql_ledger *ledger, const char *action, bool of_id,
                           const char *condition, const char **first, tb_error *err)
{
    tb_sql_database *db = &ledger->target->db;
    const tb_sql_param params[] = {tb_sql_text(ledger->target_name, TB_STRING),
                                   tb_sql_text(ledger->commit_id, TB_STRING)};
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%s FROM %s WHERE table_name = ", action, ledger->table.quoted);
    tb_sql_write_placeholder(db, 0, &text);
    if (of_id) {
        tb_buffer_printf(&text, " AND commit_id = ");
        tb_sql_write_placeholder(db, 1, &text);
    }
    tb_buffer_printf(&text, "%s", condition);
    return unusable(ledger, tb_sql_run(db, &text, params, 1 + of_id, first, err), err);
}

tb_status tb_sql_ledger_find(tb_sql_ledger *ledger, const char **contents, tb_error *err)
{
    char condition[160];
    int size = snprintf(condition, sizeof condition,
                        " AND window_start_ms = %" PRId64 " AND window_end_ms = %" PRId64,
                        ledger->window.start_ms, ledger->window.end_ms);
    TB_TRY(run_where(ledger, "SELECT max(part)", true, condition, contents, err));
    ledger->count = *contents ? strtoll(*contents, NULL, 10) : 0;
    if (!*contents)
        return TB_OK;
    snprintf(condition + size, sizeof condition - (size_t)size, " AND part = %" PRId64,
             ledger->count);
    return run_where(ledger, "SELECT contents", true, condition, contents, err);
}

tb_status tb_sql_ledger_add(tb_sql_ledger *ledger, const char *contents, tb_error *err)
{
    tb_sql_database *db = &ledger->target->db;
    const tb_sql_param params[] = {tb_sql_text(ledger->target_name, TB_STRING),
                                   tb_sql_text(ledger->commit_id, TB_STRING),
                                   tb_sql_text(contents, TB_STRING)};
    tb_buffer text = {0};
    tb_buffer_printf(&text,
                     "INSERT INTO %s (window_start_ms, window_end_ms, part, expires_ms, "
                     "table_name, commit_id, contents) VALUES (%" PRId64 ", %" PRId64 ", %" PRId64,
                     ledger->table.quoted, ledger->window.start_ms, ledger->window.end_ms,
                     ledger->count + 1);
    if (ledger->expires)
        tb_buffer_printf(&text, ", %" PRId64, tb_clock_wall_ms() + KEPT_DAYS * DAY_MS);
    else
        tb_buffer_printf(&text, ", NULL");
    for (size_t i = 0; i < TB_COUNT(params); i++) {
        tb_buffer_printf(&text, ", ");
        tb_sql_write_placeholder(db, i, &text);
    }
    tb_buffer_printf(&text, ")");
    return unusable(ledger, tb_sql_run(db, &text, params, TB_COUNT(params), NULL, err), err);
}

tb_status tb_sql_ledger_has_id(tb_sql_ledger *ledger, bool *out, tb_error *err)
{
    const char *found;
    TB_TRY(run_where(ledger, "SELECT 1", true, " LIMIT 1", &found, err));
    *out = found;
    return TB_OK;
}

tb_status tb_sql_ledger_forget_id(tb_sql_ledger *ledger, tb_error *err)
{
    bool is_known;
    TB_TRY(tb_sql_ledger_has_id(ledger, &is_known, err));
    return is_known ? run_where(ledger, "DELETE", true, "", NULL, err) : TB_OK;
}

/* MySQL's DELETE waits for other commits to the table, so it is run at most daily. */
void tb_sql_ledger_prune(tb_sql_ledger *ledger)
{
    char condition[64];
    const char *found = NULL;
    tb_error err;
    snprintf(condition, sizeof condition, " AND expires_ms < %" PRId64,
             tb_clock_wall_ms() / DAY_MS * DAY_MS);
    tb_status status = run_where(ledger, "SELECT min(part)", false, condition, &found, &err);
    if (status == TB_OK && found)
        status = run_where(ledger, "DELETE", false, condition, NULL, &err);
    if (status != TB_OK)
        tb_log(ledger->target->db.host, TB_LOG_INFO, "%s: old commits stay on record: %s",
               ledger->target->db.name, err.message);
}
