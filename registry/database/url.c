#include "database/url.h"

#include "common/percent.h"

static tb_status invalid(const char *fault, tb_error *err)
{
    return tb_error_set(err, TB_INVALID, "option 'url': %s", fault);
}

/* Ends `text` at its first `separator`, and returns what followed, or NULL. */
static char *cut(char *text, char separator)
{
    char *found = text ? strchr(text, separator) : NULL;
    if (found)
        *found++ = '\0';
    return found;
}

/* An empty part counts as absent. */
static const char *decode(char *text)
{
    return text && *text ? tb_percent_decode(text) : NULL;
}

static tb_status parse_settings(char *query, tb_sql_url *out, tb_error *err)
{
    for (char *next; query && *query; query = next) {
        next = cut(query, '&');
        char *value = cut(query, '=');
        if (!value || !*query || out->setting_count == TB_SQL_MOST_URL_SETTINGS)
            return invalid("after the ? come at most 32 name=value settings, joined by &", err);
        const char *name = decode(query);
        if (strcmp(name, "user") == 0) {
            out->user = decode(value);
        } else if (strcmp(name, "password") == 0) {
            out->password = decode(value);
        } else {
            out->setting_names[out->setting_count] = name;
            out->setting_values[out->setting_count++] = *value ? decode(value) : "";
        }
    }
    return TB_OK;
}

static tb_status parse_host(char *host, tb_sql_url *out, tb_error *err)
{
    char *after_address = *host == '[' ? cut(++host, ']') : host;
    out->port = decode(cut(after_address, ':'));
    out->host = decode(host);
    if (out->port && (out->port[strspn(out->port, "0123456789")] || strlen(out->port) > 5))
        return invalid("the port is not a number", err);
    return TB_OK;
}

static tb_status parse_host_list(char *list, tb_arena *arena, tb_sql_url *out, tb_error *err)
{
    size_t room = strlen(list) + 1;
    char *hosts = tb_arena_array(arena, room, 1), *ports = tb_arena_array(arena, room, 1);
    if (!hosts || !ports || !(out->host_list = tb_arena_strdup(arena, list)))
        return tb_error_nomem(err);
    char *hosts_end = hosts, *ports_end = ports;
    for (char *next; list; list = next) {
        next = cut(list, ',');
        TB_TRY(parse_host(list, out, err));
        hosts_end = stpcpy(stpcpy(hosts_end, out->host ? out->host : ""), next ? "," : "");
        ports_end = stpcpy(stpcpy(ports_end, out->port ? out->port : ""), next ? "," : "");
    }
    out->host = hosts;
    out->port = ports;
    return TB_OK;
}

static tb_status parse_server(char *rest, tb_arena *arena, tb_sql_url *out, tb_error *err)
{
    char *at = strrchr(rest, '@');
    if (at) {
        *at = '\0';
        /* Guessing where such a password ends could put part of it in an error, as a host name. */
        if (strpbrk(rest, "/?"))
            return invalid("write / and ? in a password as %2F and %3F, and a later @ as %40", err);
        out->password = decode(cut(rest, ':'));
        out->user = decode(rest);
        rest = at + 1;
    }
    TB_TRY(parse_settings(cut(rest, '?'), out, err));
    out->database = decode(cut(rest, '/'));
    return strchr(rest, ',') ? parse_host_list(rest, arena, out, err) : parse_host(rest, out, err);
}

tb_status tb_sql_url_parse(const char *text, tb_arena *arena, tb_sql_url *out, tb_error *err)
{
    char *scheme = tb_arena_strdup(arena, text + (strncmp(text, "jdbc:", 5) == 0 ? 5 : 0));
    if (!scheme)
        return tb_error_nomem(err);
    char *rest = cut(scheme, ':');
    if (!rest || strncmp(rest, "//", 2) != 0)
        return invalid("expected postgresql://, mysql:// or sqlite:/// at the start", err);
    *out = (tb_sql_url){.scheme = scheme};
    if (strcmp(scheme, "sqlite") != 0)
        return parse_server(rest + 2, arena, out, err);

    if (rest[2] != '/' || !rest[3])
        return invalid("expected sqlite:///relative/path or sqlite:////absolute/path", err);
    out->database = rest + 3;
    return TB_OK;
}
