/* What a read_delta asks of a table: its columns and its filter. */
#ifndef TB_DELTA_QUERY_H
#define TB_DELTA_QUERY_H

#include <tiebeam/dofn.h>

#include "delta/schema.h"
#include "expr/evaluate.h"
#include "expr/prune.h"

typedef struct tb_delta_read_options {
    tb_delta_location location;
    tb_maybe_int version;
    const char *timestamp;
    tb_strings columns;
    const char *filter;
    int64_t bundle_size_bytes;
    const char *positions_output;
} tb_delta_read_options;

/* Starts zeroed, and must not move. */
typedef struct tb_delta_query {
    tb_delta_schema schema;
    tb_type row;           /* The output's fields, then those that only the filter looks at. */
    uint32_t output_count; /* Of the former. */
    int32_t *slots;        /* For each column of the table, its field in `row`, or -1. */
    bool *is_filtered;     /* For each column of the table. */
    tb_bounds *bounds;     /* Room for one for each column of the table. */
    tb_expr *table_filter; /* Over the table's columns. NULL without a filter, as is the next. */
    tb_expr *row_filter;   /* Over `row`. */

    tb_expr_scope table_scope;
    tb_expr_scope row_scope;
    tb_evaluation evaluation;
    tb_arena arena;
} tb_delta_query;

/* The part of a snapshot that a query depends on, as JSON. */
void tb_delta_query_save(const tb_delta_snapshot *snapshot, tb_buffer *out);

TB_MUST_CHECK tb_status tb_delta_query_init(tb_delta_query *query, tb_host *host,
                                            const tb_delta_read_options *options, tb_bytes saved,
                                            tb_error *err);
void tb_delta_query_deinit(tb_delta_query *query);

/* Sets the bounds of the filter's partition columns, and clears the others. */
TB_MUST_CHECK tb_status tb_delta_bound_partitions(tb_delta_query *query, const json_t *add,
                                                  tb_arena *arena, tb_error *err);

/* Whether a file may hold a row that passes the filter, by its partition values and statistics. */
TB_MUST_CHECK tb_status tb_delta_file_may_match(tb_delta_query *query, const json_t *add,
                                                tb_arena *arena, bool *out, tb_error *err);

/* The step that reads. Its input is an add action and a range of the file's bytes. */
#define TB_DELTA_TASK_SCHEMA "action STRING NOT NULL, start BIGINT NOT NULL, stop BIGINT NOT NULL"
enum {
    TB_DELTA_TASK_ACTION,
    TB_DELTA_TASK_START,
    TB_DELTA_TASK_STOP,
    TB_DELTA_TASK_FIELDS
};
extern const tb_dofn tb_delta_read_dofn;

#endif
