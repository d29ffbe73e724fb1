/* The `error_handling` option: where a record goes when it cannot be processed. */
#ifndef TB_COMMON_BAD_ROWS_H
#define TB_COMMON_BAD_ROWS_H

#include <tiebeam/plugin.h>

/* The option's row, for an options struct with a `const char *error_output`. */
#define TB_ERROR_HANDLING_OPTION(options_struct)                                                \
    {                                                                                           \
        .name = "error_handling", .type = TB_OPT_ERROR_HANDLING,                                \
        .offset = offsetof(options_struct, error_output),                                       \
        .doc = "Names a second output for bad records. Without it, a bad record fails the job." \
    }

typedef struct tb_bad_limits {
    tb_maybe_int rows;
    tb_maybe_int bytes;
} tb_bad_limits;

/* A reader's rows for them, for an options struct with a `tb_bad_limits bad_limits`. */
// clang-format off
#define TB_BAD_LIMIT_OPTIONS(options_struct)                                                       \
    {"max_bad_rows", TB_OPT_MAYBE_INT, TB_OPT_NOT_NEGATIVE,                                        \
     offsetof(options_struct, bad_limits.rows),                                                    \
     "With error_handling, the job fails if one bundle has more bad rows than this."},             \
    {"max_bad_bytes", TB_OPT_MAYBE_INT, TB_OPT_NOT_NEGATIVE,                                       \
     offsetof(options_struct, bad_limits.bytes),                                                   \
     "With error_handling, the job fails if one bundle's bad records have more bytes than this."}
// clang-format on

/* What a bundle has set aside. Counting afresh in each lets a stream run for ever. */
typedef struct tb_bad_tally {
    int64_t rows;
    int64_t bytes;
} tb_bad_tally;

/* Adds a bad record, whose cause is in `err`. Past a limit, fails with that and the cause. */
TB_MUST_CHECK tb_status tb_bad_tally_add(tb_bad_tally *tally, const tb_bad_limits *limits,
                                         size_t rows, size_t bytes, tb_error *err);

/* As tb_par_do, for a DoFn with one output or two. With an `error_output` tag it gains another,
 * as number 1, which is set as that output of the transform: (error_message STRING, failed_row,
 * source STRING). */
const tb_collection *tb_par_do_with_bad_rows(tb_graph *graph, const char *name,
                                             const tb_collection *input, tb_par_do_spec spec,
                                             const char *error_output, tb_type failed_row_type);

/* Reports a bad record, whose cause is in `err` and which came from `source` ("a.csv, byte 17").
 * With an `error_output` it is emitted and counted; otherwise this fails with the cause and source.
 */
TB_MUST_CHECK tb_status tb_bad_row(tb_context *ctx, const char *error_output, tb_value failed_row,
                                   const char *source, int64_t timestamp_ms, tb_error *err);

#endif
