#include "database/commit.h"

#include "database/ledger.h"
#include "database/load.h"
#include "database/merge.h"
#include "database/notes.h"
#include "database/staging.h"
#include "streams/contents.h"

static const char temporary_table[] = "tiebeam_rows";

typedef struct commit {
    tb_sql_target *target;
    tb_bytes *carried; /* The cells of rows that came in their notes. */
    size_t carried_count;
    tb_sql_staged *staged;
    size_t staged_count;
    int64_t rows;

    const char *run_id;   /* NULL in a stream. */
    json_t *descriptions; /* The notes on the contents. */
    json_t *contents;

    tb_sql_ledger ledger; /* It is not opened when the commit needs no record. */
    bool is_done;
    bool is_another_runs;
    bool adds_late_records; /* To a window that was committed without them. */
    bool table_exists;
    bool made_table; /* And no rollback will take it away. */
} commit;

static tb_status count_rows(commit *c, tb_bytes cells, tb_error *err)
{
    for (tb_bytes cell; cells.size; c->rows++)
        for (uint32_t i = 0; i < c->target->row_type->field_count + c->target->upserts; i++)
            TB_TRY(tb_sql_cell_take(&cells, &cell, err));
    return TB_OK;
}

static tb_status read_note(commit *c, tb_bytes note, tb_error *err)
{
    if (!note.size)
        return tb_sql_note_damaged(err);
    tb_bytes cells = tb_bytes_of(note.data + 1, note.size - 1), id;
    switch (*note.data) {
    case TB_SQL_NOTE_RUN:
        TB_TRY(tb_sql_cell_take(&cells, &id, err));
        c->run_id = id.data;
        return id.data ? TB_OK : tb_sql_note_damaged(err);
    case TB_SQL_NOTE_ROWS:
        c->carried[c->carried_count++] = cells;
        return count_rows(c, cells, err);
    case TB_SQL_NOTE_STAGED:
        TB_TRY(tb_sql_staged_parse(c->target, cells, &c->staged[c->staged_count], err));
        c->rows += c->staged[c->staged_count++].rows;
        return TB_OK;
    case TB_SQL_NOTE_CONTENTS:
        return json_array_append_new(c->descriptions, json_loadb(note.data, note.size, 0, NULL))
                   ? tb_error_nomem(err)
                   : TB_OK;
    default:
        return tb_sql_note_damaged(err);
    }
}

static tb_status read_notes(commit *c, const tb_bytes *notes, size_t count, tb_error *err)
{
    tb_arena *arena = &c->target->db.arena;
    c->carried = tb_arena_array(arena, count, sizeof *c->carried);
    c->staged = tb_arena_array(arena, count, sizeof *c->staged);
    c->descriptions = json_array();
    if (!c->carried || !c->staged || !c->descriptions)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        TB_TRY(read_note(c, notes[i], err));
    if (c->target->pace == TB_SQL_ONE_COMMIT && !c->run_id)
        return tb_error_set(err, TB_INTERNAL, "the runner delivered the rows without the run's id");
    if (json_array_size(c->descriptions))
        return tb_contents_sum(c->descriptions, c->run_id, &c->contents, err);
    c->contents =
        json_pack("{sI ss}", "rows", (json_int_t)c->rows, "run", c->run_id ? c->run_id : "");
    return c->contents ? TB_OK : tb_error_nomem(err);
}

static tb_status compare_contents(commit *c, const json_t *stored, tb_error *err)
{
    tb_sql_target *target = c->target;
    tb_overlap overlap = TB_OVERLAP_REPLAY;
    tb_status status = TB_OK;
    if (json_array_size(c->descriptions))
        status =
            tb_contents_compare(c->contents, stored, target->options->commit_id, &overlap, err);
    /* Appended rows cannot be taken back, to make way for a larger commit. */
    if (status == TB_OK && overlap == TB_OVERLAP_SUPERSET && !target->upserts)
        status = tb_contents_refuse(c->contents, stored, err);
    if (status == TB_INVALID) {
        const char *subject =
            tb_contents_subject(c->run_id ? NULL : &c->ledger.window, &target->db.arena);
        return subject ? tb_error_wrap(err, status, "%s", subject) : tb_error_nomem(err);
    }
    TB_TRY(status);
    c->is_done = overlap == TB_OVERLAP_REPLAY;
    c->adds_late_records = !c->run_id && json_object_get(c->contents, "earlier");
    c->is_another_runs =
        c->is_done && c->run_id &&
        !json_equal(json_object_get(stored, "run"), json_object_get(c->contents, "run"));
    return TB_OK;
}

static tb_status find_earlier_commit(commit *c, tb_error *err)
{
    const char *text;
    TB_TRY(tb_sql_ledger_find(&c->ledger, &text, err));
    if (!text)
        return TB_OK;
    json_auto_t *stored = json_loads(text, 0, NULL);
    if (!stored)
        return tb_error_set(err, TB_INVALID, "cannot read the contents of commit '%s' in table %s",
                            c->ledger.commit_id, c->ledger.table.quoted);
    return compare_contents(c, stored, err);
}

static tb_status consult_ledger(commit *c, tb_error *err)
{
    tb_sql_target *target = c->target;
    const char *given = target->options->commit_id;
    /* An upsert may run twice, as long as its rows are still there and none are newer. */
    if (target->pace == TB_SQL_COMMIT_EACH_BUNDLE ||
        (target->upserts && c->run_id && !given && !c->staged_count))
        return TB_OK;
    c->ledger.commit_id = given       ? tb_commit_id_name(given)
                          : c->run_id ? c->run_id
                                      : target->stream_id;
    c->ledger.expires = !given || tb_commit_id_may_expire(given);
    TB_TRY(tb_sql_ledger_open(&c->ledger, target, err));
    /* What was committed to a table that has since been dropped went with it. */
    if (!c->table_exists && given)
        return tb_sql_ledger_forget_id(&c->ledger, err);
    return find_earlier_commit(c, err);
}

static tb_status record(commit *c, tb_error *err)
{
    size_t size = json_dumpb(c->contents, NULL, 0, JSON_COMPACT);
    char *text = tb_arena_array(&c->target->db.arena, size + 1, 1);
    if (!size || !text || json_dumpb(c->contents, text, size, JSON_COMPACT) != size)
        return tb_error_nomem(err);
    return tb_sql_ledger_add(&c->ledger, text, err);
}

static bool has_rows_outside_tables(const commit *c)
{
    return c->carried_count || (c->staged_count && c->staged->is_file);
}

static tb_status create_tables(commit *c, tb_error *err)
{
    tb_sql_target *target = c->target;
    const tb_sql_driver *driver = target->db.driver;
    if (!c->table_exists) {
        TB_TRY(tb_sql_target_create(target, "CREATE TABLE", target->table.quoted, err));
        c->made_table = driver->ddl_commits;
        return tb_sql_target_match(target, target->table.quoted, err);
    }
    if (!target->upserts || !has_rows_outside_tables(c))
        return TB_OK;
    tb_status status = tb_sql_target_imitate(target, "CREATE TEMPORARY TABLE", temporary_table,
                                             driver->temporary_options, err);
    return status == TB_OK ? TB_OK
                           : tb_error_wrap(err, status, "an upsert needs a temporary table");
}

/* A stream's later windows find the rows of its first. */
static tb_status check_created_table(commit *c, tb_error *err)
{
    bool is_ours = false;
    if (c->target->pace != TB_SQL_ONE_COMMIT)
        TB_TRY(tb_sql_ledger_has_id(&c->ledger, &is_ours, err));
    return is_ours ? TB_OK : tb_sql_target_check_empty(c->target, err);
}

/* The rows of a window's late records may be parts of its aggregates, so they replace nothing. */
static tb_status merge(commit *c, const char *table, tb_error *err)
{
    bool is_partial = c->target->upserts && c->adds_late_records;
    tb_status status = tb_sql_merge(c->target, table, c->target->upserts && !is_partial, err);
    if (status != TB_INVALID || !is_partial)
        return status;
    const char *subject = tb_contents_subject(&c->ledger.window, &c->target->db.arena);
    return tb_error_wrap(err, status,
                         "records came late for %s, and rows made from them alone would replace "
                         "those of the whole window; start the read before the window, under "
                         "another 'commit_id'",
                         subject ? subject : "a window");
}

static tb_status write_rows(commit *c, tb_error *err)
{
    tb_sql_target *target = c->target;
    const char **tables = tb_arena_array(&target->db.arena, c->staged_count + 1, sizeof *tables);
    if (!tables)
        return tb_error_nomem(err);
    size_t table_count = 0;
    const char *into = target->upserts ? temporary_table : NULL;
    if (into && has_rows_outside_tables(c))
        tables[table_count++] = into;

    for (size_t i = 0; i < c->carried_count; i++)
        TB_TRY(tb_sql_load(target, into, c->carried[i], &(int64_t){0}, err));
    for (size_t i = 0; i < c->staged_count; i++) {
        const tb_sql_staged *staged = &c->staged[i];
        TB_TRY(staged->is_file ? tb_sql_staged_load_file(target, staged, into, err)
                               : tb_sql_staged_check_table(target, staged, err));
        if (!staged->is_file)
            tables[table_count++] = staged->place;
    }
    if (target->upserts && target->pace == TB_SQL_ONE_COMMIT && table_count)
        TB_TRY(tb_sql_check_keys(target, tables, table_count, err));
    for (size_t i = 0; i < table_count; i++)
        TB_TRY(merge(c, tables[i], err));
    return TB_OK;
}

static tb_status transact(commit *c, tb_error *err)
{
    tb_sql_database *db = &c->target->db;
    if (db->driver->ddl_commits)
        TB_TRY(create_tables(c, err));
    TB_TRY(tb_sql_execute(db, db->driver->begin, err));
    if (!db->driver->ddl_commits)
        TB_TRY(create_tables(c, err));
    if (c->table_exists && c->target->options->mode == TB_SQL_CREATE)
        TB_TRY(check_created_table(c, err));
    /* First, so that another try of this commit waits here for the outcome of this one. */
    if (c->ledger.target)
        TB_TRY(record(c, err));
    TB_TRY(write_rows(c, err));
    tb_status status = tb_sql_execute(db, "COMMIT", err);
    return status == TB_IO ? tb_error_wrap(err, status, "the commit may or may not have been made")
                           : status;
}

/* Another try may have won, or this one without our hearing of it. If not, undoes the rest. */
static tb_status settle_failure(commit *c, tb_error *err)
{
    tb_sql_database *db = &c->target->db;
    tb_sql_disconnect(db);
    if (!c->ledger.target)
        return TB_OK;
    TB_TRY(tb_sql_connect(db, true, err));
    TB_TRY(find_earlier_commit(c, err));
    if (c->is_done || !c->made_table)
        return TB_OK;
    /* With the lock, nobody's rows can arrive between the look and the drop. */
    tb_buffer text = {0};
    tb_buffer_printf(&text, "LOCK TABLES %s WRITE", c->target->table.quoted);
    TB_TRY(tb_sql_run(db, &text, NULL, 0, NULL, err));
    tb_status status = tb_sql_target_check_empty(c->target, err);
    if (status == TB_OK) {
        tb_buffer_printf(&text, "DROP TABLE %s", c->target->table.quoted);
        status = tb_sql_run(db, &text, NULL, 0, NULL, err);
    }
    tb_sql_disconnect(db);
    return status;
}

static tb_status commit_once(commit *c, tb_error *err)
{
    TB_TRY(tb_sql_target_open(c->target, &c->table_exists, err));
    TB_TRY(consult_ledger(c, err));
    tb_status status = c->is_done ? TB_OK : transact(c, err);
    tb_error later;
    if (status != TB_OK && settle_failure(c, &later) != TB_OK)
        tb_log(c->target->db.host, TB_LOG_WARNING, "%s: cannot tidy up after a failed commit: %s",
               c->target->db.name, later.message);
    return c->is_done ? TB_OK : status;
}

tb_status tb_sql_commit(tb_sql_target *target, const tb_sql_commit_input *input, int64_t *rows,
                        tb_error *err)
{
    commit c = {target, .ledger.window = input->window};
    tb_status status = read_notes(&c, input->notes, input->note_count, err);
    if (status == TB_OK)
        status = commit_once(&c, err);
    json_decref(c.descriptions);
    json_decref(c.contents);
    /* Where a retry may succeed, it will need the rows. */
    for (size_t i = 0; status != TB_IO && i < c.staged_count; i++)
        tb_sql_staged_remove(target, &c.staged[i]);
    TB_TRY(status);

    if (c.ledger.target && input->prunes_ledger && target->db.connection)
        tb_sql_ledger_prune(&c.ledger);
    *rows = c.is_another_runs ? 0 : c.rows;
    if (c.is_another_runs)
        tb_log(target->db.host, TB_LOG_WARNING,
               "%s: nothing is written, since table %s already has the commit '%s'",
               target->db.name, target->table.quoted, c.ledger.commit_id);
    return TB_OK;
}
