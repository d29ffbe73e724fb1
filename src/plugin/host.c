#include "plugin/host.h"

#include "base/log.h"
#include "base/names.h"
#include "columns/builder.h"
#include "data/type.h"
#include "data/type_text.h"
#include "plugin/access.h"

static tb_scope *scope_of(tb_host *host)
{
    return (tb_scope *)host;
}

static void *host_alloc(tb_host *host, size_t count, size_t item_size)
{
    return tb_arena_array(&scope_of(host)->arena, count, item_size);
}

TB_PRINTF(3, 0)
static void host_log(tb_host *host, tb_log_level level, const char *format, va_list args)
{
    tb_scope *scope = scope_of(host);
    char message[4096];
    vsnprintf(message, sizeof message, format, args);
    if (scope->log)
        scope->log(scope->log_target, level, message);
    else
        tb_log_stderr(level, "%s", message);
}

static tb_status parse_schema(tb_host *host, const char *text, tb_type *out, tb_error *err)
{
    return tb_schema_parse(text, &scope_of(host)->arena, out, err);
}

static tb_status parse_type(tb_host *host, const char *text, tb_type *out, tb_error *err)
{
    return tb_type_parse(text, &scope_of(host)->arena, out, err);
}

static const char *type_text(tb_host *host, const tb_type *type)
{
    tb_buffer printed = {0};
    tb_type_print(type, &printed);
    const char *text = tb_buffer_text(&printed);

    /* A DoFn may name a type in the message of every bad row, so keep each text once. */
    tb_table_entry *kept = tb_table_insert(&scope_of(host)->type_texts, tb_key(text));
    scope_of(host)->has_run_out |= printed.failed || !kept;
    tb_buffer_deinit(&printed);
    return kept ? kept->key.data : "";
}

static tb_status find_field(tb_host *host, const tb_type *row, const char *name, uint32_t *index,
                            tb_error *err)
{
    (void)host;
    return tb_type_find_field(row, name, index, err);
}

static const char *nearest_name(tb_host *host, const char *name, const char *const *names,
                                size_t count)
{
    (void)host;
    return tb_names_nearest(name, names, count);
}

static const void *find_extension(tb_host *host, const char *kind, const char *name)
{
    return tb_registry_extension(scope_of(host)->registry, kind, name);
}

static const char *extension_name(tb_host *host, const char *kind, size_t index)
{
    return tb_registry_extension_name(scope_of(host)->registry, kind, index);
}

static bool is_confined(tb_host *host)
{
    (void)host;
    return tb_access_is_confined();
}

static tb_status check_path(tb_host *host, const char *path, tb_real_path *out, tb_error *err)
{
    (void)host;
    return tb_access_check_path(path, out, err);
}

static tb_status open_path(tb_host *host, const char *path, int flags, int *fd, tb_error *err)
{
    (void)host;
    return tb_access_open(path, flags, fd, err);
}

static bool is_preview(tb_host *host)
{
    (void)host;
    return tb_access_is_preview();
}

static bool same_type(tb_host *host, const tb_type *a, const tb_type *b)
{
    (void)host;
    return tb_type_equal(a, b);
}

/* An empty builder holds nothing outside its arena. */
static tb_status arrow_schema(tb_host *host, const tb_type *row, tb_arrow_schema *out,
                              tb_error *err)
{
    tb_arena *arena = &scope_of(host)->arena;
    if (row->kind != TB_ROW)
        return tb_error_set(err, TB_INVALID, "only rows can be columns, not %s",
                            type_text(host, row));
    tb_field kept = {""};
    tb_builder builder;
    TB_TRY(tb_type_check(row, err));
    TB_TRY(tb_type_copy(row, arena, &kept.type, err));
    TB_TRY(tb_builder_init(&builder, &kept, TB_COLUMNS_HOLDER, arena, err));
    *out = builder.schema;
    return TB_OK;
}

static const tb_host_calls calls = {
    .struct_size = sizeof calls,
    .alloc = host_alloc,
    .log = host_log,
    .parse_schema = parse_schema,
    .parse_type = parse_type,
    .type_text = type_text,
    .find_field = find_field,
    .nearest_name = nearest_name,
    .find_extension = find_extension,
    .extension_name = extension_name,
    .is_confined = is_confined,
    .check_path = check_path,
    .open_path = open_path,
    .is_preview = is_preview,
    .same_type = same_type,
    .arrow_schema = arrow_schema,
};

void tb_scope_init(tb_scope *scope, const tb_registry *registry)
{
    *scope = (tb_scope){.host = {&calls}, .registry = registry};
}

void tb_scope_deinit(tb_scope *scope)
{
    tb_table_deinit(&scope->type_texts);
    tb_arena_deinit(&scope->arena);
}
