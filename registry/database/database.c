#include "database/database.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "common/arena_printf.h"
#include "database/confine.h"

static const struct {
    const char *scheme;
    const tb_sql_driver *driver;
} schemes[] = {
    {"postgresql", &tb_postgres_driver}, {"postgres", &tb_postgres_driver},
    {"mysql", &tb_mysql_driver},         {"mariadb", &tb_mysql_driver},
    {"sqlite", &tb_sqlite_driver},
};

tb_status tb_sql_keep_text(tb_sql_database *db, tb_buffer *text, const char **out, tb_error *err)
{
    *out = text->failed ? NULL : tb_arena_copy(&db->arena, text->data, text->size);
    tb_buffer_deinit(text);
    return *out ? TB_OK : tb_error_nomem(err);
}

static tb_status resolve_file(tb_sql_database *db, tb_bytes resolved, tb_error *err)
{
    if (db->url.database[0] == '/')
        return TB_OK;
    char folder[PATH_MAX];
    tb_buffer path = {0};
    if (resolved.size)
        tb_buffer_append(&path, resolved.data, resolved.size);
    else if (getcwd(folder, sizeof folder))
        tb_buffer_printf(&path, "%s/%s", folder, db->url.database);
    else
        return tb_error_set(err, TB_IO, "cannot find the current folder: %s", strerror(errno));
    TB_TRY(tb_sql_keep_text(db, &path, &db->url.database, err));
    db->resolved_file = tb_value_bytes(tb_text(db->url.database));
    return TB_OK;
}

tb_status tb_sql_init(tb_sql_database *db, tb_host *host, const tb_sql_login *login,
                      tb_bytes resolved_file, tb_error *err)
{
    db->host = host;
    db->read_timeout_seconds = login->read_timeout_seconds;
    tb_sql_url *url = &db->url;
    TB_TRY(tb_sql_url_parse(login->url, &db->arena, url, err));
    for (size_t i = 0; i < TB_COUNT(schemes); i++)
        if (strcmp(schemes[i].scheme, url->scheme) == 0)
            db->driver = schemes[i].driver;
    if (!db->driver)
        return tb_error_set(
            err, TB_UNSUPPORTED,
            "option 'url': only postgresql://, mysql:// and sqlite:/// are supported");
    url->user = login->username ? login->username : url->user;
    url->password = login->password ? login->password : url->password;

    tb_buffer name = {0};
    if (url->host_list) {
        if (db->driver != &tb_postgres_driver)
            return tb_error_set(err, TB_UNSUPPORTED,
                                "option 'url': only a postgresql:// URL can list several hosts");
        tb_buffer_printf(&name, "%s at %s", db->driver->product, url->host_list);
    } else if (db->driver->default_port) {
        tb_buffer_printf(&name, "%s at %s:%s", db->driver->product,
                         url->host ? url->host : "localhost",
                         url->port ? url->port : db->driver->default_port);
    } else {
        TB_TRY(resolve_file(db, resolved_file, err));
        tb_buffer_printf(&name, "%s file %s", db->driver->product, url->database);
    }
    TB_TRY(tb_sql_keep_text(db, &name, &db->name, err));
    return tb_is_confined(host) ? tb_sql_url_confine(url, host, &db->arena, err) : TB_OK;
}

void tb_sql_deinit(tb_sql_database *db)
{
    tb_sql_disconnect(db);
    tb_arena_deinit(&db->arena);
}

tb_status tb_sql_connect(tb_sql_database *db, bool writes, tb_error *err)
{
    if (db->connection)
        return TB_OK;
    tb_sql_access access = {writes, db->read_timeout_seconds};
    tb_status status = db->driver->connect(db->host, &db->url, access, &db->connection, err);
    if (status == TB_OK)
        return TB_OK;
    tb_sql_disconnect(db);
    return tb_error_wrap(err, status, "cannot connect");
}

void tb_sql_disconnect(tb_sql_database *db)
{
    if (db->connection)
        db->driver->close(db->connection);
    db->connection = NULL;
}

tb_status tb_sql_blame(const tb_sql_database *db, tb_status status, tb_error *err)
{
    return status == TB_OK || !db->name ? status : tb_error_wrap(err, status, "%s", db->name);
}

tb_status tb_sql_execute(tb_sql_database *db, const char *text, tb_error *err)
{
    return db->driver->run(db->connection, (tb_sql_statement){text}, NULL, NULL, err);
}

tb_status tb_sql_run(tb_sql_database *db, tb_buffer *text, const tb_sql_param *params,
                     size_t param_count, const char **first, tb_error *err)
{
    tb_sql_statement statement = {tb_buffer_text(text), params, param_count};
    tb_status status = tb_buffer_check(text, err);
    if (status == TB_OK)
        status = db->driver->run(db->connection, statement, &db->arena, first, err);
    tb_buffer_deinit(text);
    return status;
}

void tb_sql_write_identifier(const tb_sql_database *db, const char *name, tb_buffer *out)
{
    char quote = db->driver->quote;
    tb_buffer_append(out, &quote, 1);
    for (; *name; name++)
        tb_buffer_append(out, (char[]){*name, quote}, *name == quote ? 2 : 1);
    tb_buffer_append(out, &quote, 1);
}

void tb_sql_write_placeholder(const tb_sql_database *db, size_t index, tb_buffer *out)
{
    if (db->driver->placeholder == '$')
        tb_buffer_printf(out, "$%zu", index + 1);
    else
        tb_buffer_append_byte(out, '?');
}

/* Unquotes one part in place, and leaves `*rest` after its dot, or NULL. */
static const char *take_name_part(char **rest)
{
    char *part = *rest, *from = part, *to = part;
    bool quoted = *from == '"';
    for (from += quoted; *from && (quoted || *from != '.'); from++) {
        if (quoted && from[0] == '"' && from[1] != '"')
            quoted = false;
        else
            *to++ = quoted && *from == '"' ? *from++ : *from;
    }
    *rest = *from ? from + 1 : NULL;
    *to = '\0';
    return part;
}

tb_status tb_sql_table_parse(tb_sql_database *db, const char *text, tb_sql_table *out,
                             tb_error *err)
{
    char *rest = tb_arena_strdup(&db->arena, text);
    if (!rest)
        return tb_error_nomem(err);
    *out = (tb_sql_table){.name = take_name_part(&rest)};
    if (rest) {
        out->schema = out->name;
        out->name = take_name_part(&rest);
    }
    if (rest || !*out->name || (out->schema && !*out->schema))
        return tb_error_set(err, TB_INVALID,
                            "table '%s' is not NAME or SCHEMA.NAME; put a part that "
                            "holds a dot in double quotes, or use the option 'query'",
                            text);
    return tb_sql_table_named(db, out->schema, out->name, out, err);
}

tb_status tb_sql_table_named(tb_sql_database *db, const char *schema, const char *name,
                             tb_sql_table *out, tb_error *err)
{
    *out = (tb_sql_table){schema, name};
    tb_buffer quoted = {0};
    if (schema) {
        tb_sql_write_identifier(db, schema, &quoted);
        tb_buffer_append_byte(&quoted, '.');
    }
    tb_sql_write_identifier(db, name, &quoted);
    return tb_sql_keep_text(db, &quoted, &out->quoted, err);
}

tb_status tb_sql_describe(tb_sql_database *db, const char *from, tb_sql_columns *out, tb_error *err)
{
    const char *query = tb_arena_printf(&db->arena, "SELECT * FROM %s", from);
    return query ? db->driver->describe(db->connection, query, &db->arena, out, err)
                 : tb_error_nomem(err);
}
