/* Runs a transform that takes no input in this process, and prints its rows. */
#ifndef TB_CLI_SHOW_ROWS_H
#define TB_CLI_SHOW_ROWS_H

#include "command.h"

// clang-format off
#define TB_SHOW_ROWS_FLAGS                                                                         \
    {.name = "format", .value = "FORMAT", .fallback = "table",                                     \
     .doc = "table, or jsonl for one JSON value a line."},                                         \
    {.name = "output", .value = "TAG", .fallback = "output",                                       \
     .doc = "Which output to show, such as the one that error_handling names."}
// clang-format on

/* Stops the transform after `limit` rows, unless that is 0. */
TB_MUST_CHECK tb_status tb_cli_show_rows(const tb_invocation *call, int64_t limit, tb_error *err);

#endif
