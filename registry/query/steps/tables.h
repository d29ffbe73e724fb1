/* The tables that a fragment reads, one for each feed. A table holds rows that were pushed to its
 * step, until DuckDB has pulled them, as often as it likes. It belongs to one thread. */
#ifndef TB_QUERY_TABLES_H
#define TB_QUERY_TABLES_H

#include "exchange/store.h"
#include "query/engine/database.h"
#include "query/engine/to_vectors.h"
#include "query/steps/fiber.h"
#include "query/steps/fragment.h"

/* Starts zeroed. It holds either chunks or blocks, as its feed's origin says. */
typedef struct tb_feed_table {
    const tb_feed *feed;
    duckdb_prepared_statement shape; /* Has its columns. */
    tb_layout layout;
    tb_vector_writer writer;

    duckdb_data_chunk *chunks;
    size_t chunk_count; /* In use. Those past it are kept for later rows. */
    size_t made_count;
    tb_fiber *streamed_to; /* See tb_feed_table_stream. */
    bool has_scan;

    tb_block_store blocks;
    tb_spill_file *spill;
} tb_feed_table;

/* Adds TB_FEED_FUNCTION to a database. */
TB_MUST_CHECK tb_status tb_tables_register(duckdb_connection connection, tb_error *err);

/* Says which tables that function finds, for the statements that this thread binds from now on. */
void tb_tables_use(tb_feed_table *tables, size_t count);

/* Borrows `feed` and `spill`. Deinit it even after a failure. */
TB_MUST_CHECK tb_status tb_feed_table_init(tb_feed_table *table, tb_host *host,
                                           duckdb_connection connection, const tb_feed *feed,
                                           tb_spill_file *spill, tb_error *err);
void tb_feed_table_deinit(tb_feed_table *table);

/* Both copy the rows, and count their bytes in the table's writer. */
TB_MUST_CHECK tb_status tb_feed_table_add_rows(tb_feed_table *table, const tb_value *rows,
                                               size_t count, tb_error *err);
TB_MUST_CHECK tb_status tb_feed_table_add_columns(tb_feed_table *table, const tb_arrow_array *batch,
                                                  tb_error *err);

void tb_feed_table_clear(tb_feed_table *table);

/* From now on, the fiber pauses when it has read all the chunks, and expects new ones in their
 * place when it is resumed. Once the stream is ended, those are the last. */
void tb_feed_table_stream(tb_feed_table *table, tb_fiber *reader);
void tb_feed_table_end_stream(tb_feed_table *table);

#endif
