/* Database URLs. One may hold a password, so no message quotes one. */
#ifndef TB_DATABASE_URL_H
#define TB_DATABASE_URL_H

#include <tiebeam/value.h>

enum {
    TB_SQL_MOST_URL_SETTINGS = 32
};

/* Parts are percent-decoded, and NULL when absent. */
typedef struct tb_sql_url {
    const char *scheme;
    const char *user;
    const char *password;
    const char *host; /* With several hosts, these two are lists joined by commas. */
    const char *port;
    const char *host_list; /* As written, when there are several. */
    const char *database;  /* For SQLite, the file. */
    const char *setting_names[TB_SQL_MOST_URL_SETTINGS];
    const char *setting_values[TB_SQL_MOST_URL_SETTINGS];
    size_t setting_count;
} tb_sql_url;

TB_MUST_CHECK tb_status tb_sql_url_parse(const char *text, tb_arena *arena, tb_sql_url *out,
                                         tb_error *err);

#endif
