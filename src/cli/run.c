/* tiebeam run */
#include "commands.h"
#include "show_rows.h"

static tb_status run(const tb_invocation *call, tb_error *err)
{
    return tb_cli_show_rows(call, 0, err);
}

static const tb_flag flags[] = {TB_SHOW_ROWS_FLAGS, {0}};

const tb_command tb_run_command = {
    .name = "run",
    .summary = "Do maintenance, such as delta_compact or delta_vacuum, with no runner.",
    .arguments = "NAME [OPTION=VALUE...]",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .flags = flags,
    .takes_plugins = true,
    .run = run,
};
