/* The hash join in memory: one side's rows are put in a table, the other side's look them up, and
 * the output leaves in batches.
 *
 * Some types of join output a row alone, because it has a partner or because it has none. A bare
 * key settles that for the rows that it matches, and pairs with nothing. */
#ifndef TB_JOIN_MATCHER_H
#define TB_JOIN_MATCHER_H

#include "exchange/key_table.h"
#include "join/layout.h"

typedef struct tb_join_sink {
    tb_status (*emit)(void *self, const tb_value *rows, size_t count, tb_error *err);
    void *self;
} tb_join_sink;

typedef struct tb_join_pick {
    uint32_t column;
    int32_t value[2]; /* In a probing row's fields, or in an entry's values; -1 for none. */
} tb_join_pick;

typedef struct tb_matcher {
    const tb_join_layout *layout;
    tb_join_sink sink;
    bool *columns[2];  /* The fields that each side's rows must have. */
    uint32_t *kept[2]; /* Those of them that are output. */
    uint32_t kept_count[2];
    tb_join_pick *picks[2]; /* The output columns that are read, for each side in the table. */
    uint32_t pick_count;

    int side; /* In the table. */
    tb_key_table table;
    tb_row_keys keys[2];
    tb_key_slot *starts[TB_BATCH_ROWS]; /* Where the search for each key in hand goes on. */

    tb_value *rows;
    tb_value *fields;
    size_t row_count;
    tb_arena arena;
} tb_matcher;

/* `is_read` has a flag for each of the layout's sources, or is NULL for all. Borrows `layout`. */
TB_MUST_CHECK tb_status tb_matcher_init(tb_matcher *matcher, const tb_join_layout *layout,
                                        const bool *is_read, tb_join_sink sink, tb_error *err);
void tb_matcher_deinit(tb_matcher *matcher);

static inline tb_key_table_shape tb_matcher_shape(const tb_matcher *matcher, int side)
{
    return (tb_key_table_shape){matcher->kept_count[side], matcher->layout->exchange.integer_key};
}

/* Starts an empty table for `side`. */
TB_MUST_CHECK tb_status tb_matcher_reset(tb_matcher *matcher, int side, tb_block_size expected,
                                         uint64_t budget_bytes, tb_error *err);

/* Here and below, `count` is at most TB_BATCH_ROWS. Takes fewer only when the table is full. */
TB_MUST_CHECK tb_status tb_matcher_insert(tb_matcher *matcher, const tb_value *rows, size_t count,
                                          bool are_bare_keys, size_t *taken, tb_error *err);

/* What a probe outputs. It always marks the entries that it finds. */
enum {
    TB_PROBE_PAIRS = 1,
    TB_PROBE_ALONE = 2 /* Right only if the table holds every key of its side. */
};

TB_MUST_CHECK tb_status tb_matcher_probe(tb_matcher *matcher, const tb_value *rows, size_t count,
                                         unsigned outputs, tb_error *err);

/* Outputs the table's rows that are kept alone, once every key of the other side has probed. */
TB_MUST_CHECK tb_status tb_matcher_finish_table(tb_matcher *matcher, tb_error *err);

#endif
