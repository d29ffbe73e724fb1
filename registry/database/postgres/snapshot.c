#include "database/postgres/snapshot.h"

#include <inttypes.h>

#include "database/postgres/session.h"

/* The server must neither time the loop out nor notice that its client has left. */
static const char allow_waiting[] =
    "SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN "
    "('statement_timeout', 'transaction_timeout', 'client_connection_check_interval')";

static const char wait_for_readers[] =
    "DO $$ DECLARE seen timestamptz := clock_timestamp(); BEGIN "
    "WHILE clock_timestamp() < seen + current_setting('tiebeam.lease')::interval LOOP "
    "PERFORM pg_sleep(0.25), pg_stat_clear_snapshot(); "
    "IF EXISTS (SELECT FROM pg_stat_activity WHERE application_name = "
    "replace(current_setting('application_name'), 'snapshot', 'reader')) "
    "THEN seen := clock_timestamp(); END IF; END LOOP; END $$";

/* The catalogs' rows are seen as of the snapshot, while their functions tell how things are now. A
 * partition made since then is harmless, because the snapshot sees none of its rows. */
static const char find_changed_table[] =
    "SELECT now.identity FROM pg_locks l "
    "CROSS JOIN pg_identify_object('pg_class'::regclass, l.relation, 0) now "
    "LEFT JOIN pg_class c ON c.oid = l.relation "
    "WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' "
    "AND now.type IN ('table', 'view', 'materialized view') AND CASE "
    "WHEN c.oid IS NULL THEN coalesce(pg_partition_root(l.relation) = l.relation, true) "
    "ELSE c.relfilenode NOT IN (0, pg_relation_filenode(c.oid)) "
    "OR now.identity <> format('%s.%I', c.relnamespace::regnamespace, c.relname) "
    "OR c.relispartition <> coalesce(pg_partition_root(c.oid) <> c.oid, false) "
    "OR EXISTS (SELECT FROM pg_inherits i WHERE i.inhparent = c.oid AND CASE c.relkind "
    "WHEN 'p' THEN pg_partition_root(i.inhrelid) IS DISTINCT FROM pg_partition_root(c.oid) "
    "ELSE pg_table_is_visible(i.inhrelid) IS NULL END) END LIMIT 1";

/* A snapshot needs a transaction of its own. */
static tb_status begin_anew(tb_sql_database *db, tb_error *err)
{
    TB_TRY(tb_sql_execute(db, "COMMIT", err));
    return tb_sql_execute(db, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", err);
}

static tb_status set_role(tb_sql_database *db, const char *role, const char *lease, tb_error *err)
{
    char name[64];
    snprintf(name, sizeof name, "tiebeam %s %s", role, lease);
    return tb_postgres_set(db->connection, "application_name", name, err);
}

tb_status tb_postgres_hold_snapshot(tb_sql_database *db, int64_t lease_seconds,
                                    tb_postgres_snapshot *snapshot, tb_error *err)
{
    char length[32];
    snprintf(length, sizeof length, "%" PRId64 " s",
             lease_seconds < INT32_MAX ? lease_seconds : INT32_MAX);
    TB_TRY(begin_anew(db, err));
    TB_TRY(tb_postgres_set(db->connection, "tiebeam.lease", length, err));
    TB_TRY(set_role(db, "snapshot", snapshot->lease, err));
    TB_TRY(tb_sql_execute(db, allow_waiting, err));
    TB_TRY(db->driver->run(db->connection, (tb_sql_statement){"SELECT pg_export_snapshot()"},
                           &db->arena, &snapshot->id, err));

    tb_postgres_session *session = db->connection;
    if (!PQsendQuery(session->pg, wait_for_readers))
        return tb_postgres_failure(session, NULL, err);
    tb_sql_disconnect(db);
    return TB_OK;
}

tb_status tb_postgres_adopt_snapshot(tb_sql_database *db, const tb_postgres_snapshot *snapshot,
                                     tb_error *err)
{
    /* SET takes no parameters, so the id is checked instead. */
    if (snapshot->id[strspn(snapshot->id, "0123456789ABCDEF-")])
        return tb_error_set(err, TB_INVALID, "the snapshot's id is malformed");
    TB_TRY(begin_anew(db, err));
    tb_buffer text = {0};
    tb_buffer_printf(&text, "SET TRANSACTION SNAPSHOT '%s'", snapshot->id);
    tb_status status = tb_sql_run(db, &text, NULL, 0, NULL, err);
    if (status == TB_OK)
        return set_role(db, "reader", snapshot->lease, err);
    if (status != TB_INVALID)
        return status;
    return tb_error_wrap(err, status,
                         "the read's snapshot has expired; raise 'snapshot_lease_seconds', or "
                         "set 'snapshot' to false behind a connection pooler");
}

tb_status tb_postgres_check_snapshot(tb_sql_database *db, tb_error *err)
{
    const char *changed;
    TB_TRY(db->driver->run(db->connection, (tb_sql_statement){find_changed_table}, &db->arena,
                           &changed, err));
    if (changed)
        return tb_error_set(err, TB_INVALID,
                            "table %s was truncated, rewritten or replaced during the read, or its "
                            "partitions were; run the job again",
                            changed);
    return TB_OK;
}

tb_status tb_postgres_lock_tables(tb_sql_database *db, const char *from, tb_error *err)
{
    tb_buffer text = {0};
    tb_buffer_printf(&text, "SELECT FROM %s LIMIT 0", from);
    return tb_sql_run(db, &text, NULL, 0, NULL, err);
}

tb_status tb_postgres_is_computed(tb_sql_database *db, const char *quoted_table, bool *out,
                                  tb_error *err)
{
    const char *found;
    const tb_sql_param name = tb_sql_text(quoted_table, TB_STRING);
    const tb_sql_statement query = {
        "SELECT 1 FROM pg_class WHERE oid = $1::regclass AND relkind IN ('v', 'f')", &name, 1};
    TB_TRY(db->driver->run(db->connection, query, &db->arena, &found, err));
    *out = found;
    return TB_OK;
}

tb_status tb_postgres_release_snapshot(tb_sql_database *db, const char *lease, tb_error *err)
{
    TB_TRY(tb_sql_connect(db, false, err));
    const tb_sql_param name = tb_sql_text(lease, TB_STRING);
    const tb_sql_statement cancel = {"SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                                     "WHERE application_name = 'tiebeam snapshot ' || $1",
                                     &name, 1};
    return db->driver->run(db->connection, cancel, NULL, NULL, err);
}
