/* A step's fragment, ready to run over whatever its tables hold. It belongs to the step. */
#ifndef TB_QUERY_STATEMENT_H
#define TB_QUERY_STATEMENT_H

#include "exchange/exchange.h"
#include "query/steps/session.h"
#include "query/steps/tables.h"

/* One execution of a statement. */
typedef struct tb_run {
    tb_fiber *fiber; /* NULL once it has ended. */
    duckdb_prepared_statement prepared;
    tb_pane pane;
    duckdb_result result;
    bool has_result;
    bool is_abandoned;
    duckdb_data_chunk chunk; /* That waits to be emitted. */
    uint64_t emitted_rows;
} tb_run;

/* Starts zeroed, and must not move. */
typedef struct tb_statement {
    tb_context *ctx;
    tb_fragment fragment;
    tb_session session;
    tb_feed_table *tables; /* One for each feed. */
    tb_spill_file spill;
    tb_buffer block;
    duckdb_prepared_statement prepared;
    duckdb_prepared_statement unmerged; /* Once it is needed. */
    tb_layout result;
    tb_run run;
    tb_arena arena; /* For one chunk of the result. */
} tb_statement;

/* In setup: reads the fragment. */
TB_MUST_CHECK tb_status tb_statement_init(tb_statement *statement, tb_context *ctx, tb_error *err);
/* A step's teardown, if the statement is its first member. */
void tb_statement_deinit(void *self);

/* Makes `tables`, unless that is done. Many instances of a step never get a row, and so need not
 * load DuckDB. */
TB_MUST_CHECK tb_status tb_statement_prepare(tb_statement *statement, tb_error *err);

/* Adds the block of a message to one of the tables. */
TB_MUST_CHECK tb_status tb_statement_add_block(tb_statement *statement, size_t feed,
                                               tb_message message, tb_error *err);

/* Begins a run, whose rows will be at the end of the global window and in this pane. */
TB_MUST_CHECK tb_status tb_statement_start(tb_statement *statement, tb_pane pane, bool is_unmerged,
                                           tb_error *err);

/* Emits rows until the run ends, or has read all that a streamed table holds. */
TB_MUST_CHECK tb_status tb_statement_advance(tb_statement *statement, tb_error *err);

#endif
