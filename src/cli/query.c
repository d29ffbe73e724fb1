/* tiebeam query */
#include <errno.h>

#include "base/log.h"
#include "call.h"
#include "commands.h"
#include "plugin/access.h"
#include "show_rows.h"

static tb_status read_standard_input(tb_buffer *sql, tb_error *err)
{
    char piece[4096];
    for (size_t size; !sql->failed && (size = fread(piece, 1, sizeof piece, stdin));) {
        if (memchr(piece, '\0', size))
            return tb_error_set(err, TB_INVALID, "the SQL on standard input is not UTF-8 text");
        tb_buffer_append(sql, piece, size);
    }
    if (ferror(stdin))
        return tb_error_set(err, TB_IO, "reading standard input: %s", strerror(errno));
    tb_buffer_append_byte(sql, '\0');
    return tb_buffer_check(sql, err);
}

static tb_status show(const tb_invocation *call, const tb_registry *registry, const char *sql,
                      tb_arena *arena, tb_error *err)
{
    tb_row_format format;
    TB_TRY(tb_cli_row_format(call, &format, err));
    bool explains = tb_flag_is_set(call, "explain");
    if (explains && format == TB_ROWS_AS_TABLE)
        format = TB_ROWS_AS_TEXT;

    tb_local_call source = {0};
    if (tb_registry_find(registry, "tiebeam:query", &source.entry, err) != TB_OK)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "this installation has no `query`: lib/tiebeam/query.so is missing, as "
                            "it is where DuckDB could not be had for the build");
    const tb_setting own[] = {{"sql", sql}, {"explain", "true"}};
    TB_TRY(
        tb_cli_read_options(call, source.entry, own, explains ? 2 : 1, arena, &source.config, err));
    /* One process runs a sort's ranges in the order of their numbers. */
    return tb_cli_print_source(registry, &source, "output", format, 0, err);
}

static tb_status run(const tb_invocation *call, tb_error *err)
{
    /* Each join would tell of its plan among the rows. */
    if (setenv(TB_LOG_LEVEL_VARIABLE, tb_log_level_names[TB_LOG_WARNING], 0) != 0)
        return tb_error_nomem(err);
    tb_access_begin_preview();
    tb_registry *registry;
    TB_TRY(tb_cli_open_registry(call, &registry, err));
    tb_buffer piped = {0};
    tb_arena arena = {0};
    bool is_piped = strcmp(call->arguments[0], "-") == 0;
    tb_status status = is_piped ? read_standard_input(&piped, err) : TB_OK;
    if (status == TB_OK)
        status = show(call, registry, is_piped ? piped.data : call->arguments[0], &arena, err);
    tb_arena_deinit(&arena);
    tb_buffer_deinit(&piped);
    tb_registry_free(registry);
    return status;
}

static const tb_flag flags[] = {
    TB_ROW_FORMAT_FLAG,
    {.name = "explain", .doc = "Show the query's stages, and read no table."},
    {0},
};

const tb_command tb_query_command = {
    .name = "query",
    .summary = "Run SQL, or - for standard input, with no runner, and show its rows.",
    .arguments = "SQL [OPTION=VALUE...]",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .flags = flags,
    .takes_plugins = true,
    .run = run,
};
