/* What the user's SQL can name: the inputs, Tiebeam's readers, plugins' functions, the parameters
 * and the clock. DuckDB binds these tables, but never scans them. */
#ifndef TB_QUERY_CATALOG_H
#define TB_QUERY_CATALOG_H

#include <tiebeam/table.h>

#include "query/plan/planner.h"

#define TB_CLOCK_FUNCTIONS                                                                    \
    "now today ago age current_timestamp current_date current_time localtime localtimestamp " \
    "current_localtime current_localtimestamp get_current_time get_current_timestamp "        \
    "transaction_timestamp"

/* An input, a call of a reader, or the clock. */
typedef struct tb_source {
    const char *name;
    const tb_collection *rows; /* For a reader, only its description. NULL for the clock. */
    tb_scan_spec scan;         /* Names no reader, unless it is one. */
    size_t use_count;
    struct tb_plan_step *step; /* Of an input, once it has one. */
    struct tb_shared *clock;
    struct tb_source *next;
} tb_source;

typedef struct tb_catalog {
    tb_graph *graph;
    tb_source *inputs; /* And then the clock. */
    tb_source *scans;  /* A linked list. */
    tb_source *last_bound;
    int64_t *reading_ms;
} tb_catalog;

void tb_catalog_init(tb_planner *p);

/* DuckDB has a read_csv and a read_json of its own, which cannot be replaced. So it knows each of
 * our readers by this prefix in place of "read_", which keeps every position in the user's SQL. */
#define TB_READER_PREFIX "read$"

/* Adds a table function for each reader. */
void tb_catalog_add_readers(tb_planner *p);

/* In a table function's `bind`: gives it the source's columns and size. */
void tb_catalog_bind(tb_catalog *catalog, duckdb_bind_info info, tb_source *source);

/* Starts a table function that is only ever bound. Give it to tb_catalog_register. */
typedef void tb_catalog_binder(duckdb_bind_info info, void *self);
duckdb_table_function tb_catalog_new_function(tb_planner *p, const char *name,
                                              tb_catalog_binder *bind, void *self);
void tb_catalog_register(tb_planner *p, duckdb_table_function function);

/* Whether a plan may call this table function of DuckDB's. */
bool tb_catalog_allows(const char *function);

#endif
