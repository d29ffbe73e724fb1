/* The table that write_sql writes, and tables with the same columns. */
#ifndef TB_DATABASE_TARGET_H
#define TB_DATABASE_TARGET_H

#include "database/write.h"

/* An upsert's rows each have a number beside them, to settle those that share a key. In a stream it
 * is the event time, and otherwise a hash of the row. */
#define TB_SQL_TAG "tiebeam_tag"

/* Starts zeroed. End it with tb_sql_deinit on its database, even after a failure. */
typedef struct tb_sql_target {
    tb_sql_database db;
    const tb_sql_write_options *options;
    const tb_type *row_type;
    tb_sql_pace pace;
    const char *stream_id;
    bool upserts;
    bool has_conflict_rules;
    tb_sql_table table;
    const char *work_schema; /* Of the staging tables and the ledger. NULL for the connection's. */
    tb_sql_column *columns;  /* For each field. Just the field's name until they are matched. */
    uint32_t *key_fields;
} tb_sql_target;

/* Does not connect. Borrows `options` and `row_type`. `params` are a step's, or
 * empty at expansion. */
TB_MUST_CHECK tb_status tb_sql_target_init(tb_sql_target *target, tb_host *host,
                                           const tb_sql_write_options *options,
                                           const tb_type *row_type, tb_bytes params, tb_error *err);

/* Connects and, if the table exists, matches its columns and checks that it can be written. A
 * missing table is an error unless the mode is create. */
TB_MUST_CHECK tb_status tb_sql_target_open(tb_sql_target *target, bool *exists, tb_error *err);

/* Finds each field's column in `table`. */
TB_MUST_CHECK tb_status tb_sql_target_match(tb_sql_target *target, const char *table,
                                            tb_error *err);

/* Changes when any matched column does, in a way that bears on what it can hold. */
int64_t tb_sql_target_fingerprint(const tb_sql_target *target);

TB_MUST_CHECK tb_status tb_sql_target_check_empty(tb_sql_target *target, tb_error *err);

/* Creates `table`, the target or a staging table, from the rows' type. `create` starts the
 * statement. */
TB_MUST_CHECK tb_status tb_sql_target_create(tb_sql_target *target, const char *create,
                                             const char *table, tb_error *err);

/* Creates `table` with the types of the matched columns, and none of their constraints. */
TB_MUST_CHECK tb_status tb_sql_target_imitate(tb_sql_target *target, const char *create,
                                              const char *table, const char *table_options,
                                              tb_error *err);

bool tb_sql_target_is_key(const tb_sql_target *target, uint32_t field);
void tb_sql_target_write_column(const tb_sql_target *target, const char *before, uint32_t field,
                                tb_buffer *out);
/* These write names joined by commas. `prefix` goes before each. */
void tb_sql_target_write_columns(const tb_sql_target *target, const char *prefix, tb_buffer *out);
void tb_sql_target_write_key(const tb_sql_target *target, tb_buffer *out);

/* INSERT INTO the table (its columns), and a space. */
void tb_sql_target_write_insert(const tb_sql_target *target, tb_buffer *out);

#endif
