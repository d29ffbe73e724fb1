/* Each of Tiebeam's readers as a table function, with its first option by position and the rest by
 * name. */
#include <tiebeam/plugin.h>

#include "query/plan/catalog.h"
#include "util/clock.h"

typedef struct reader {
    tb_catalog *catalog;
    const tb_transform *transform;
} reader;

/* NULL past the last. */
static const tb_option *option_at(const tb_transform *transform, size_t index)
{
    if (!transform->options)
        return NULL;
    const void *row = (const char *)transform->options + index * transform->option_row_size;
    return ((const tb_option *)row)->name ? row : NULL;
}

/* The settings of one call, in the host's memory. */
typedef struct call {
    tb_host *host;
    tb_setting *settings;
    uint32_t count;
    bool has_run_out;
} call;

static void add_setting(call *to, tb_setting setting)
{
    if (!(to->count & (to->count - 1))) {
        tb_setting *room = tb_alloc(to->host, 2 * (size_t)to->count + 1, sizeof *room);
        to->has_run_out |= !room;
        if (!room)
            return;
        to->settings = to->count ? memcpy(room, to->settings, to->count * sizeof *room) : room;
    }
    to->settings[to->count++] = setting;
}

/* `key` is NULL unless the value is an entry of a map. */
static void add_value_take(call *to, const char *option, const char *key, duckdb_value value)
{
    char *text = tb_duck.is_null_value(value) ? NULL : tb_duck.get_varchar(value);
    size_t size = text ? (key ? strlen(key) : 0) + strlen(text) + 2 : 0;
    char *kept = text ? tb_alloc(to->host, size, 1) : NULL;
    to->has_run_out |= text && !kept;
    if (kept) {
        snprintf(kept, size, "%s%s%s", key ? key : "", key ? "=" : "", text);
        add_setting(to, (tb_setting){option, kept});
    }
    tb_duck.free(text);
    tb_duck.destroy_value(&value);
}

/* A list repeats the option, and a struct or a map gives its entries. */
static void add_argument_take(call *to, const char *option, duckdb_value value)
{
    duckdb_logical_type type = tb_duck.get_value_type(value);
    duckdb_type id = tb_duck.is_null_value(value) ? DUCKDB_TYPE_SQLNULL : tb_duck.get_type_id(type);
    if (id == DUCKDB_TYPE_LIST) {
        for (idx_t i = 0; i < tb_duck.get_list_size(value); i++)
            add_value_take(to, option, NULL, tb_duck.get_list_child(value, i));
    } else if (id == DUCKDB_TYPE_STRUCT) {
        for (idx_t i = 0; i < tb_duck.struct_type_child_count(type); i++) {
            char *key = tb_duck.struct_type_child_name(type, i);
            add_value_take(to, option, key, tb_duck.get_struct_child(value, i));
            tb_duck.free(key);
        }
    } else if (id == DUCKDB_TYPE_MAP) {
        for (idx_t i = 0; i < tb_duck.get_map_size(value); i++) {
            duckdb_value key_value = tb_duck.get_map_key(value, i);
            char *key = tb_duck.get_varchar(key_value);
            add_value_take(to, option, key, tb_duck.get_map_value(value, i));
            tb_duck.free(key);
            tb_duck.destroy_value(&key_value);
        }
    } else {
        add_value_take(to, option, NULL, value);
        return;
    }
    tb_duck.destroy_value(&value);
}

static bool is_reference(const char *value)
{
    return strncmp(value, "env:", 4) == 0 || strncmp(value, "file:", 5) == 0;
}

static bool is_relative_path(const tb_option *option, const char *path)
{
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789+-.");
    bool is_url = scheme && strncmp(path + scheme, "://", 3) == 0;
    bool names_secret = option->flags & TB_OPT_SECRET && is_reference(path);
    return option->flags & TB_OPT_PATH && *path && *path != '/' && !is_url && !names_secret;
}

/* Puts `folder` before the relative paths among the settings from `first` on. */
static void resolve_paths(call *given, uint32_t first, const tb_option *option, const char *folder)
{
    for (uint32_t i = first; folder && *folder && i < given->count; i++) {
        const char *path = given->settings[i].value;
        if (!is_relative_path(option, path))
            continue;
        size_t size = strlen(folder) + strlen(path) + 2;
        char *whole = tb_alloc(given->host, size, 1);
        given->has_run_out |= !whole;
        if (!whole)
            return;
        snprintf(whole, size, "%s/%s", folder, path);
        given->settings[i].value = whole;
    }
}

static bool url_has_password(const char *url)
{
    const char *host = strstr(url, "//"), *at = host ? strrchr(host, '@') : NULL;
    return (at && memchr(host, ':', (size_t)(at - host))) || strcasestr(url, "password=");
}

/* Of a secret option. A URL or a map is that only because it may hold a secret among other things.
 */
static bool is_literal_secret(const tb_option *option, const char *setting)
{
    size_t key_size = option->type == TB_OPT_STRING_MAP ? strcspn(setting, "=") : 0;
    const char *value = setting + key_size + (key_size && setting[key_size]);
    if (is_reference(value))
        return false;
    if (!key_size)
        return !strstr(option->name, "url") || url_has_password(value);
    static const char *const signs[] = {"secret", "password", "token", "credential", "pem", "jaas"};
    for (size_t i = 0; i < TB_COUNT(signs); i++) {
        const char *found = strcasestr(setting, signs[i]);
        if (found && found < value)
            return true;
    }
    return false;
}

/* The SQL and its parameters are not secret: a runner stores and displays them. */
static tb_status check_secrets(const call *given, uint32_t first, const tb_option *option,
                               tb_error *err)
{
    for (uint32_t i = first; option->flags & TB_OPT_SECRET && i < given->count; i++)
        if (!tb_is_preview(given->host) && is_literal_secret(option, given->settings[i].value))
            return tb_error_set(err, TB_INVALID,
                                "%s holds a secret, which the runner would store and show with the "
                                "SQL. Give it as 'env:NAME' or 'file:PATH'",
                                option->name);
    return TB_OK;
}

static bool is_same_scan(const tb_scan_spec *a, const tb_scan_spec *b)
{
    bool is_same = a->reader == b->reader && a->setting_count == b->setting_count;
    for (uint32_t i = 0; is_same && i < a->setting_count; i++) {
        const char *first = a->settings[i].value, *second = b->settings[i].value;
        is_same = a->settings[i].name == b->settings[i].name &&
                  (first && second ? strcmp(first, second) == 0 : first == second);
    }
    return is_same;
}

/* DuckDB binds a call many times, and describing it may mean reading files. */
static tb_status find_source(tb_catalog *catalog, const tb_scan_spec *scan, tb_source **out,
                             tb_error *err)
{
    for (*out = catalog->scans; *out; *out = (*out)->next)
        if (is_same_scan(&(*out)->scan, scan))
            return TB_OK;
    tb_source *source = *out = tb_alloc(catalog->graph->host, 1, sizeof *source);
    if (!source)
        return tb_error_nomem(err);
    *source = (tb_source){scan->reader, .scan = *scan, .next = catalog->scans};
    int64_t start_ms = tb_clock_steady_ms();
    tb_status status = tb_describe_scan(catalog->graph, scan, &source->rows, err);
    *catalog->reading_ms += tb_clock_steady_ms() - start_ms;
    if (status != TB_OK)
        return tb_error_wrap(err, status, "%s", scan->reader);
    if (source->rows->unbounded || source->rows->window_fn.kind != TB_WINDOWS_GLOBAL)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "%s gives a stream with these options, and a query takes only bounded "
                            "rows",
                            scan->reader);
    catalog->scans = source;
    return TB_OK;
}

static void bind_reader(duckdb_bind_info info, void *own)
{
    const reader *self = own;
    const tb_query_options *options = self->catalog->graph->options;
    call given = {self->catalog->graph->host};
    const tb_option *option;
    tb_error err;
    tb_status status = TB_OK;
    for (size_t i = 0; status == TB_OK && (option = option_at(self->transform, i)); i++) {
        duckdb_value value = i == 0 ? tb_duck.bind_get_parameter(info, 0)
                                    : tb_duck.bind_get_named_parameter(info, option->name);
        if (value) {
            uint32_t first = given.count;
            add_argument_take(&given, option->name, value);
            resolve_paths(&given, first, option, options->working_directory);
            status = check_secrets(&given, first, option, &err);
        } else if (option->type == TB_OPT_STRING_MAP &&
                   strcmp(option->name, "storage_options") == 0) {
            add_setting(&given, (tb_setting){option->name, NULL});
        }
    }
    tb_scan_spec scan = {self->transform->name, given.settings, given.count};
    tb_source *source = NULL;
    if (status == TB_OK)
        status = given.has_run_out ? tb_error_nomem(&err)
                                   : find_source(self->catalog, &scan, &source, &err);
    if (status == TB_OK)
        tb_catalog_bind(self->catalog, info, source);
    else
        tb_duck.bind_set_error(info, err.message);
}

static void add_reader(tb_planner *p, const tb_transform *transform)
{
    reader *self = tb_planner_alloc(p, 1, sizeof *self);
    *self = (reader){p->catalog, transform};
    const char *name = tb_format(p, TB_READER_PREFIX "%s", transform->name + strlen("read_"));
    duckdb_table_function function = tb_catalog_new_function(p, name, bind_reader, self);
    duckdb_logical_type any = tb_duck.create_logical_type(DUCKDB_TYPE_ANY);
    const tb_option *option;
    for (size_t i = 0; (option = option_at(transform, i)); i++) {
        if (i == 0)
            tb_duck.table_function_add_parameter(function, any);
        /* A table function has one output, so bad rows would have nowhere to go. */
        else if (option->type != TB_OPT_ERROR_HANDLING)
            tb_duck.table_function_add_named_parameter(function, option->name, any);
    }
    tb_duck.destroy_logical_type(&any);
    tb_catalog_register(p, function);
}

void tb_catalog_add_readers(tb_planner *p)
{
    const tb_transform *transform;
    for (size_t i = 0; (transform = tb_reader_at(p->graph, i)); i++)
        add_reader(p, transform);
}
