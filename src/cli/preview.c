/* tiebeam preview */
#include "commands.h"
#include "plugin/access.h"
#include "show_rows.h"

static tb_status run(const tb_invocation *call, tb_error *err)
{
    int64_t limit;
    TB_TRY(tb_flag_count(call, "limit", &limit, err));
    tb_access_begin_preview();
    return tb_cli_show_rows(call, limit, err);
}

static const tb_flag flags[] = {
    {.name = "limit", .value = "N", .fallback = "10", .doc = "How many rows to show; 0 for all."},
    TB_SHOW_ROWS_FLAGS,
    {0},
};

const tb_command tb_preview_command = {
    .name = "preview",
    .summary = "Show a source's schema and first rows, and change nothing.",
    .arguments = "NAME [OPTION=VALUE...]",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .flags = flags,
    .takes_plugins = true,
    .run = run,
};
