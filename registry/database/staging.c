#include "database/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/arena_printf.h"
#include "database/load.h"
#include "database/notes.h"
#include "util/clock.h"
#include "util/random.h"

#define PREFIX "tiebeam_staging_"

enum {
    PREFIX_BYTES = sizeof PREFIX - 1,
    NAME_BYTES = sizeof PREFIX "1234567890_0123456789abcdef" - 1,
    KEPT_SECONDS = 2 * 24 * 60 * 60
};

static bool is_staging_name(const char *name)
{
    return strlen(name) == NAME_BYTES && strncmp(name, PREFIX, PREFIX_BYTES) == 0 &&
           !name[PREFIX_BYTES + strspn(name + PREFIX_BYTES, "0123456789abcdef_")];
}

static tb_status locate(tb_sql_target *target, const char *name, tb_sql_staged *out, tb_error *err)
{
    tb_sql_database *db = &target->db;
    *out = (tb_sql_staged){.is_file = !db->driver->current_schema};
    if (!out->is_file) {
        tb_sql_table table;
        TB_TRY(tb_sql_table_named(db, target->work_schema, name, &table, err));
        out->place = table.quoted;
        return TB_OK;
    }
    tb_real_path real;
    const char *path = tb_arena_printf(&db->arena, "%s-%s", db->url.database, name);
    TB_TRY(path ? tb_check_path(db->host, path, &real, err) : tb_error_nomem(err));
    out->place = tb_arena_strdup(&db->arena, real.text);
    return out->place ? TB_OK : tb_error_nomem(err);
}

static tb_status file_failure(const tb_sql_staged *staged, tb_error *err)
{
    return tb_error_set(err, TB_IO, "cannot stage rows in %s: %s", staged->place, strerror(errno));
}

static tb_status drop_table(tb_sql_database *db, const char *table, tb_error *err)
{
    tb_buffer text = {0};
    tb_buffer_printf(&text, "DROP TABLE IF EXISTS %s", table);
    TB_TRY(tb_sql_keep_text(db, &text, &table, err));
    TB_TRY(tb_sql_connect(db, true, err));
    return tb_sql_execute(db, table, err);
}

static tb_status create_table(tb_sql_target *target, const char *table, bool target_exists,
                              tb_error *err)
{
    tb_sql_database *db = &target->db;
    const char *create = db->driver->create_staging;
    if (db->driver->ddl_commits) /* MySQL may let a user create tables, and not drop them. */
        TB_TRY(drop_table(db, table, err));
    else
        TB_TRY(tb_sql_execute(db, db->driver->begin, err));
    return target_exists ? tb_sql_target_imitate(target, create, table, "", err)
                         : tb_sql_target_create(target, create, table, err);
}

tb_status tb_sql_staging_open(tb_sql_target *target, tb_sql_staging *staging, tb_error *err)
{
    uint64_t random;
    tb_sql_staged staged;
    TB_TRY(tb_random_bytes(&random, sizeof random, err));
    snprintf(staging->name, sizeof staging->name, PREFIX "%010" PRId64 "_%016" PRIx64,
             tb_clock_wall_ms() / 1000, random);
    TB_TRY(locate(target, staging->name, &staged, err));
    if (staged.is_file) {
        int file = open(staged.place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file < 0)
            return file_failure(&staged, err);
        staging->staged = staged;
        if (!(staging->file = fdopen(file, "w")))
            close(file);
        return staging->file ? TB_OK : tb_error_nomem(err);
    }

    tb_sql_database *db = &target->db;
    bool exists;
    tb_status status = tb_sql_target_open(target, &exists, err);
    if (status != TB_OK)
        return status == TB_UNSUPPORTED ? TB_INVALID : status;
    status = create_table(target, staged.place, exists, err);
    if (status != TB_OK)
        return status == TB_INVALID ? TB_UNSUPPORTED : status;
    staging->staged = staged;
    if (!exists)
        TB_TRY(tb_sql_target_match(target, staged.place, err));
    staging->staged.fingerprint = tb_sql_target_fingerprint(target);
    return db->driver->ddl_commits ? tb_sql_execute(db, db->driver->begin, err) : TB_OK;
}

/* A file holds runs of rows, each after its size. */
tb_status tb_sql_staging_add(tb_sql_target *target, tb_sql_staging *staging, tb_bytes cells,
                             int64_t rows, tb_error *err)
{
    if (!staging->file)
        return tb_sql_load(target, staging->staged.place, cells, &staging->staged.rows, err);
    staging->staged.rows += rows;
    bool kept = fwrite(&(uint64_t){cells.size}, sizeof(uint64_t), 1, staging->file) &&
                fwrite(cells.data, cells.size, 1, staging->file);
    return kept ? TB_OK : file_failure(&staging->staged, err);
}

tb_status tb_sql_staging_finish(tb_sql_target *target, tb_sql_staging *staging, tb_buffer *note,
                                tb_error *err)
{
    FILE *file = staging->file;
    staging->file = NULL;
    if (!file)
        TB_TRY(tb_sql_execute(&target->db, "COMMIT", err));
    else if (fclose(file) != 0)
        return file_failure(&staging->staged, err);
    /* A connection lasts one bundle, so an idle worker holds none, and none goes stale. */
    tb_sql_disconnect(&target->db);

    tb_buffer_append_byte(note, TB_SQL_NOTE_STAGED);
    tb_sql_cell_write_text(note, staging->name);
    tb_sql_cell_write_integer(note, staging->staged.rows);
    tb_sql_cell_write_integer(note, staging->staged.fingerprint);
    TB_TRY(tb_buffer_check(note, err));
    *staging = (tb_sql_staging){0};
    return TB_OK;
}

void tb_sql_staging_abandon(tb_sql_target *target, tb_sql_staging *staging)
{
    if (staging->file)
        (void)fclose(staging->file);
    tb_sql_disconnect(&target->db);
    if (staging->staged.place)
        tb_sql_staged_remove(target, &staging->staged);
    *staging = (tb_sql_staging){0};
}

tb_status tb_sql_staged_parse(tb_sql_target *target, tb_bytes cells, tb_sql_staged *out,
                              tb_error *err)
{
    tb_bytes name;
    TB_TRY(tb_sql_cell_take(&cells, &name, err));
    if (!name.data || !is_staging_name(name.data))
        return tb_sql_note_damaged(err);
    TB_TRY(locate(target, name.data, out, err));
    TB_TRY(tb_sql_cell_take_integer(&cells, &out->rows, err));
    return tb_sql_cell_take_integer(&cells, &out->fingerprint, err);
}

static tb_status rows_lost(const tb_sql_staged *staged, tb_error *err)
{
    return tb_error_set(err, TB_INVALID,
                        "the rows staged in %s are gone: an earlier try of this commit failed, the "
                        "server crashed, or they were two days old; run the job again",
                        staged->place);
}

tb_status tb_sql_staged_check_table(tb_sql_target *target, const tb_sql_staged *staged,
                                    tb_error *err)
{
    if (staged->fingerprint != tb_sql_target_fingerprint(target))
        return tb_error_set(err, TB_INVALID,
                            "the columns of table %s have changed during the job; run it again",
                            target->table.quoted);
    const char *count;
    tb_buffer text = {0};
    tb_buffer_printf(&text, "SELECT count(*) FROM %s", staged->place);
    tb_status status = tb_sql_run(&target->db, &text, NULL, 0, &count, err);
    if (status == TB_NOT_FOUND || (status == TB_OK && strtoll(count, NULL, 10) != staged->rows))
        return rows_lost(staged, err);
    return status;
}

tb_status tb_sql_staged_load_file(tb_sql_target *target, const tb_sql_staged *staged,
                                  const char *table, tb_error *err)
{
    FILE *file = fopen(staged->place, "re");
    if (!file)
        return errno == ENOENT ? rows_lost(staged, err) : file_failure(staged, err);
    tb_status status = TB_OK;
    tb_buffer cells = {0};
    int64_t rows = 0;
    for (uint64_t size; status == TB_OK && fread(&size, sizeof size, 1, file);) {
        char *room = tb_buffer_reserve(&cells, size);
        status = !room ? tb_error_nomem(err)
                 : fread(room, size, 1, file)
                     ? tb_sql_load(target, table, tb_bytes_of(room, size), &rows, err)
                     : rows_lost(staged, err);
    }
    tb_buffer_deinit(&cells);
    (void)fclose(file);
    return status == TB_OK && rows != staged->rows ? rows_lost(staged, err) : status;
}

void tb_sql_staged_remove(tb_sql_target *target, const tb_sql_staged *staged)
{
    tb_error err;
    tb_status status = !staged->is_file ? drop_table(&target->db, staged->place, &err)
                       : unlink(staged->place) == 0 || errno == ENOENT ? TB_OK
                                                                       : file_failure(staged, &err);
    if (status != TB_OK)
        tb_log(target->db.host, TB_LOG_WARNING, "%s: cannot remove %s: %s", target->db.name,
               staged->place, err.message);
}

static tb_status remove_if_old(tb_sql_target *target, const char *name, tb_error *err)
{
    if (!is_staging_name(name) ||
        strtoll(name + PREFIX_BYTES, NULL, 10) > tb_clock_wall_ms() / 1000 - KEPT_SECONDS)
        return TB_OK;
    tb_sql_staged staged;
    TB_TRY(locate(target, name, &staged, err));
    tb_sql_staged_remove(target, &staged);
    return TB_OK;
}

static tb_status sweep_tables(tb_sql_target *target, tb_error *err)
{
    tb_sql_database *db = &target->db;
    for (const char *name = PREFIX; name;) {
        const tb_sql_param params[] = {tb_sql_text(target->work_schema, TB_STRING),
                                       tb_sql_text(name, TB_STRING)};
        tb_buffer text = {0};
        tb_buffer_printf(&text, "SELECT table_name FROM information_schema.tables "
                                "WHERE table_schema = coalesce(");
        tb_sql_write_placeholder(db, 0, &text);
        tb_buffer_printf(&text, ", %s) AND table_name LIKE '" PREFIX "%%' AND table_name > ",
                         db->driver->current_schema);
        tb_sql_write_placeholder(db, 1, &text);
        tb_buffer_printf(&text, " ORDER BY 1 LIMIT 1");
        TB_TRY(tb_sql_run(db, &text, params, 2, &name, err));
        if (name)
            TB_TRY(remove_if_old(target, name, err));
    }
    return TB_OK;
}

static tb_status sweep_files(tb_sql_target *target, tb_error *err)
{
    tb_buffer pattern = {0};
    for (const char *at = target->db.url.database; *at; at++)
        tb_buffer_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    tb_buffer_printf(&pattern, "-" PREFIX "*");
    glob_t found = {0};
    tb_status status = tb_buffer_check(&pattern, err);
    if (status == TB_OK && glob(pattern.data, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; status == TB_OK && i < found.gl_pathc; i++)
            status = remove_if_old(target, strrchr(found.gl_pathv[i], '-') + 1, err);
    globfree(&found);
    tb_buffer_deinit(&pattern);
    return status;
}

void tb_sql_staging_sweep(tb_sql_target *target)
{
    tb_error err;
    if ((target->db.driver->current_schema ? sweep_tables : sweep_files)(target, &err) != TB_OK)
        tb_log(target->db.host, TB_LOG_WARNING, "%s: cannot look for old staged rows: %s",
               target->db.name, err.message);
}
