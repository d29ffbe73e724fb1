#include "database/sqlite/guard.h"

/* A file without a name is one of SQLite's own, in TMPDIR. */
static bool allows(tb_sqlite_guard *guard, const char *path)
{
    tb_real_path real;
    return !path || tb_check_path(guard->host, path, &real, &guard->refusal) == TB_OK;
}

static int open_file(sqlite3_vfs *calls, const char *path, sqlite3_file *file, int flags,
                     int *granted)
{
    tb_sqlite_guard *guard = (tb_sqlite_guard *)calls;
    file->pMethods = NULL;
    if (!allows(guard, path))
        return SQLITE_CANTOPEN;
    return guard->unguarded->xOpen(guard->unguarded, path, file, flags, granted);
}

static int delete_file(sqlite3_vfs *calls, const char *path, int syncs)
{
    tb_sqlite_guard *guard = (tb_sqlite_guard *)calls;
    return allows(guard, path) ? guard->unguarded->xDelete(guard->unguarded, path, syncs)
                               : SQLITE_IOERR_DELETE;
}

static int probe_file(sqlite3_vfs *calls, const char *path, int flags, int *answer)
{
    tb_sqlite_guard *guard = (tb_sqlite_guard *)calls;
    *answer = 0;
    return allows(guard, path) ? guard->unguarded->xAccess(guard->unguarded, path, flags, answer)
                               : SQLITE_IOERR_ACCESS;
}

static int install(tb_sqlite_guard *guard, tb_host *host)
{
    guard->host = host;
    if (!(guard->unguarded = sqlite3_vfs_find(NULL)))
        return SQLITE_NOMEM;
    snprintf(guard->name, sizeof guard->name, "tiebeam-%p", (void *)guard);
    /* Other threads change the list that the original is on, under this lock. */
    sqlite3_mutex *lock = sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_MAIN);
    sqlite3_mutex_enter(lock);
    guard->calls = *guard->unguarded;
    sqlite3_mutex_leave(lock);
    guard->calls.zName = guard->name;
    guard->calls.xOpen = open_file;
    guard->calls.xDelete = delete_file;
    guard->calls.xAccess = probe_file;
    return sqlite3_vfs_register(&guard->calls, false);
}

/* VACUUM INTO counts as attaching. fts3_tokenizer takes the address of code. */
static int authorize(void *unused, int action, const char *first, const char *second,
                     const char *database, const char *trigger)
{
    (void)unused, (void)first, (void)database, (void)trigger;
    bool loads_code =
        action == SQLITE_FUNCTION && (sqlite3_stricmp(second, "load_extension") == 0 ||
                                      sqlite3_stricmp(second, "fts3_tokenizer") == 0);
    return loads_code || action == SQLITE_ATTACH ? SQLITE_DENY : SQLITE_OK;
}

int tb_sqlite_open(tb_sqlite_guard *guard, tb_host *host, const char *path, int flags,
                   sqlite3 **out)
{
    *out = NULL;
    bool is_confined = tb_is_confined(host);
    int outcome = is_confined ? install(guard, host) : SQLITE_OK;
    /* The path is a real one by now, so a link in it has appeared since the check. */
    if (outcome == SQLITE_OK)
        outcome = sqlite3_open_v2(path, out, is_confined ? flags | SQLITE_OPEN_NOFOLLOW : flags,
                                  is_confined ? guard->name : NULL);
    return outcome == SQLITE_OK ? sqlite3_set_authorizer(*out, authorize, NULL) : outcome;
}

void tb_sqlite_close(tb_sqlite_guard *guard, sqlite3 *file)
{
    sqlite3_close(file);
    if (guard->unguarded)
        sqlite3_vfs_unregister(&guard->calls);
}
