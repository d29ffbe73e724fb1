/* Runs a transform that takes no input in this process, and prints its rows. */
#ifndef TB_CLI_SHOW_ROWS_H
#define TB_CLI_SHOW_ROWS_H

#include "command.h"
#include "expansion/local.h"

// clang-format off
#define TB_ROW_FORMAT_FLAG                                                                         \
    {.name = "format", .value = "FORMAT", .fallback = "table",                                     \
     .doc = "table, or jsonl for one JSON value a line."}
#define TB_SHOW_ROWS_FLAGS                                                                         \
    TB_ROW_FORMAT_FLAG,                                                                            \
    {.name = "output", .value = "TAG", .fallback = "output",                                       \
     .doc = "Which output to show, such as the one that error_handling names."}
// clang-format on

typedef enum tb_row_format {
    TB_ROWS_AS_TABLE,
    TB_ROWS_AS_JSON,
    TB_ROWS_AS_TEXT /* Each row is one STRING, printed as it is. */
} tb_row_format;

/* Reads TB_ROW_FORMAT_FLAG. */
TB_MUST_CHECK tb_status tb_cli_row_format(const tb_invocation *call, tb_row_format *out,
                                          tb_error *err);

/* Stops the transform after `limit` rows of the output `tag`, unless that is 0. */
TB_MUST_CHECK tb_status tb_cli_print_source(const tb_registry *registry,
                                            const tb_local_call *source, const char *tag,
                                            tb_row_format format, int64_t limit, tb_error *err);

/* All of that, for the arguments NAME OPTION=VALUE... and TB_SHOW_ROWS_FLAGS. */
TB_MUST_CHECK tb_status tb_cli_show_rows(const tb_invocation *call, int64_t limit, tb_error *err);

#endif
