/* Keeps SQLite to the database that it was given. */
#ifndef TB_DATABASE_SQLITE_GUARD_H
#define TB_DATABASE_SQLITE_GUARD_H

#include <sqlite3.h>

#include <tiebeam/host.h>

/* Under --allow-path, SQLite's own file system with a check before each use of a name. Checking the
 * database's path is not enough: a journal can name any file, which a rollback then deletes. */
typedef struct tb_sqlite_guard {
    sqlite3_vfs calls;
    sqlite3_vfs *unguarded; /* NULL when there is no confinement. */
    tb_host *host;
    char name[32];
    tb_error refusal; /* Empty until there is one. */
} tb_sqlite_guard;

/* As sqlite3_open_v2. The guard starts zeroed, and must stay in place until tb_sqlite_close.
 * Neither a query nor the file's views and triggers can attach a file or load code. */
int tb_sqlite_open(tb_sqlite_guard *guard, tb_host *host, const char *path, int flags,
                   sqlite3 **out);
void tb_sqlite_close(tb_sqlite_guard *guard, sqlite3 *file);

#endif
