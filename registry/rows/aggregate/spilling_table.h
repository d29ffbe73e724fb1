/* A table of groups in bounded memory. When it is full, its groups move to one of several parts by
 * their hashes, and it starts again. Draining it merges each part in turn, in the same way. */
#ifndef TB_ROWS_SPILLING_TABLE_H
#define TB_ROWS_SPILLING_TABLE_H

#include "exchange/store.h"
#include "rows/aggregate/accumulator.h"

enum {
    TB_SPILL_PART_BITS = 5
};

/* What the tables of one task share. Set the first three members; zero the rest. */
typedef struct tb_table_space {
    tb_context *ctx;
    tb_spill_file spill;
    size_t writer_limit_bytes;

    tb_evaluation scan;
    uint64_t hashes[TB_BATCH_ROWS];
    uint32_t found[TB_BATCH_ROWS];
} tb_table_space;

/* Set the members up to `limit_bytes`, zero the rest, and call init. */
typedef struct tb_spilling_table {
    tb_table_space *space;
    const tb_type *row;
    uint32_t key_count;
    const tb_accumulator *accumulators; /* Of the fields after the keys. */
    uint32_t accumulator_count;
    size_t limit_bytes;

    tb_groups groups;
    tb_block_reader *reader;
    tb_vector *keys;
    uint32_t depth;
    bool has_parts;
    tb_block_store parts[1 << TB_SPILL_PART_BITS];
} tb_spilling_table;

TB_MUST_CHECK tb_status tb_spilling_table_init(tb_spilling_table *table, tb_error *err);
/* Accepts a zeroed table. */
void tb_spilling_table_deinit(tb_spilling_table *table);

TB_MUST_CHECK tb_status tb_spilling_table_merge(tb_spilling_table *table, tb_bytes block,
                                                tb_error *err);

/* To add to groups in another way: finds the group of each of at most TB_BATCH_ROWS rows, which
 * begin with the keys. It starts `scan` on the rows, and fills `found`. Then call make_room. */
TB_MUST_CHECK tb_status tb_spilling_table_find(tb_spilling_table *table, const tb_value *rows,
                                               size_t count, tb_selection *all, tb_error *err);
TB_MUST_CHECK tb_status tb_spilling_table_make_room(tb_spilling_table *table, tb_error *err);

/* Empties the table. Each group is in `groups` during exactly one call of `visit`, complete. */
typedef tb_status (*tb_table_visitor)(void *self, const tb_groups *groups, tb_error *err);
TB_MUST_CHECK tb_status tb_spilling_table_drain(tb_spilling_table *table, tb_table_visitor visit,
                                                void *self, tb_error *err);

#endif
