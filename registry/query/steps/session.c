#include "query/steps/session.h"

#include <inttypes.h>
#include <pthread.h>

#include "query/engine/functions.h"
#include "query/steps/spill_folder.h"
#include "query/steps/tables.h"
#include "util/nameless_file.h"

typedef struct tb_shared_database {
    struct tb_shared_database *next;
    tb_buffer settings;
    tb_spill_folder spill_folder;
    duckdb_database database;
    size_t session_count;
    size_t running_count;
    bool is_spoilt; /* An internal error makes DuckDB refuse all further work. */
} shared_database;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shared_database *databases;

static void free_database(shared_database *shared)
{
    if (shared->database)
        tb_duck.close(&shared->database);
    tb_buffer_deinit(&shared->settings);
    free(shared);
}

/* An idle database is kept for the next stage, until a different one is needed. */
static void close_idle_databases(void)
{
    for (shared_database **link = &databases; *link;) {
        shared_database *shared = *link;
        if (shared->session_count) {
            link = &shared->next;
        } else {
            *link = shared->next;
            free_database(shared);
        }
    }
}

static tb_status open_database(shared_database *shared, tb_context *ctx, tb_error *err)
{
    const tb_query_options *options = ctx->options;
    const char *parent =
        options->spill_directory ? options->spill_directory : tb_temporary_folder();
    TB_TRY(tb_spill_folder_init(&shared->spill_folder, parent, err));
    TB_TRY(tb_database_open(options, shared->spill_folder.path, &shared->database, err));
    duckdb_connection connection = NULL;
    tb_status status = tb_database_connect(shared->database, &connection, err);
    if (status == TB_OK)
        status = tb_tables_register(connection, err);
    if (status == TB_OK)
        status = tb_functions_register(ctx->host, connection, err);
    /* These would read a step's input twice. */
    if (status == TB_OK)
        status = tb_database_set(connection, "SET disabled_optimizers = ?",
                                 "window_self_join,late_materialization,common_subplan", err);
    if (status == TB_OK)
        status = tb_database_seal(connection, options, err);
    tb_duck.disconnect(&connection);
    return status;
}

static tb_status find_database(tb_context *ctx, shared_database **out, tb_error *err)
{
    const tb_query_options *options = ctx->options;
    shared_database *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return tb_error_nomem(err);
    tb_buffer_printf(&fresh->settings, "%" PRId64 "\n%s\n%s", options->memory_limit_bytes,
                     options->time_zone, options->spill_directory ? options->spill_directory : "");
    tb_status status = tb_buffer_check(&fresh->settings, err);
    shared_database *found = status == TB_OK ? databases : NULL;
    while (found && (found->is_spoilt || strcmp(found->settings.data, fresh->settings.data) != 0))
        found = found->next;
    if (status == TB_OK && !found) {
        close_idle_databases();
        status = open_database(fresh, ctx, err);
    }
    if (status == TB_OK && !found) {
        fresh->next = databases;
        found = databases = fresh;
    } else {
        free_database(fresh);
    }
    if ((*out = found))
        found->session_count++;
    return status;
}

tb_status tb_session_open(tb_session *session, tb_context *ctx, tb_error *err)
{
    pthread_mutex_lock(&lock);
    tb_status status = find_database(ctx, &session->shared, err);
    pthread_mutex_unlock(&lock);
    TB_TRY(status);
    return tb_database_connect(session->shared->database, &session->connection, err);
}

void tb_session_close(tb_session *session)
{
    if (!session->shared)
        return;
    tb_duck.disconnect(&session->connection);
    pthread_mutex_lock(&lock);
    session->shared->session_count--;
    pthread_mutex_unlock(&lock);
    session->shared = NULL;
}

void tb_session_recover(tb_session *session)
{
    tb_failure failure;
    if (tb_database_run(session->connection, "SELECT 1", NULL, NULL, &failure) == TB_OK)
        return;
    pthread_mutex_lock(&lock);
    session->shared->is_spoilt = true;
    pthread_mutex_unlock(&lock);
}

tb_status tb_session_begin(tb_session *session, tb_error *err)
{
    shared_database *shared = session->shared;
    pthread_mutex_lock(&lock);
    tb_status status =
        shared->running_count ? TB_OK : tb_spill_folder_make(&shared->spill_folder, err);
    shared->running_count += status == TB_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

void tb_session_end(tb_session *session)
{
    pthread_mutex_lock(&lock);
    if (--session->shared->running_count == 0)
        tb_spill_folder_remove(&session->shared->spill_folder);
    pthread_mutex_unlock(&lock);
}
