/* The hash join in memory: one side's rows are put in a table, the other side's look them up, and
 * the output leaves in batches.
 *
 * Some types of join output a row alone, because it has a partner or because it has none. A bare
 * key settles that for the rows that it matches, and pairs with nothing. */
#ifndef TB_JOIN_MATCHER_H
#define TB_JOIN_MATCHER_H

#include "exchange/key_table.h"
#include "join/dense_table.h"
#include "join/output.h"

typedef struct tb_matcher {
    const tb_join_layout *layout;
    tb_join_output output;

    int side; /* In the table. */
    tb_key_table table;
    bool has_one_row_a_key; /* And no bare key. */
    tb_row_keys keys[2];
    tb_key_slot *starts[TB_BATCH_ROWS]; /* Where the search for each key in hand goes on. */
    tb_key_entry *heads[TB_BATCH_ROWS];
    const tb_value *partners[TB_BATCH_ROWS];
    tb_dense_table dense; /* Stands in for `table` once it has been filled. */
} tb_matcher;

/* `is_read` has a flag for each of the layout's sources. Borrows `layout`. */
TB_MUST_CHECK tb_status tb_matcher_init(tb_matcher *matcher, const tb_join_layout *layout,
                                        const bool *is_read, tb_join_sink sink, tb_error *err);
void tb_matcher_deinit(tb_matcher *matcher);

static inline tb_key_table_shape tb_matcher_shape(const tb_matcher *matcher, int side)
{
    return (tb_key_table_shape){matcher->output.kept_count[side],
                                matcher->layout->exchange.integer_key};
}

/* Starts an empty table for `side`. */
TB_MUST_CHECK tb_status tb_matcher_reset(tb_matcher *matcher, int side, tb_block_size expected,
                                         uint64_t budget_bytes, tb_error *err);

/* Here and below, `count` is at most TB_BATCH_ROWS. Takes fewer only when the table is full. */
TB_MUST_CHECK tb_status tb_matcher_insert(tb_matcher *matcher, const tb_value *rows, size_t count,
                                          bool are_bare_keys, size_t *taken, tb_error *err);

/* For a table that is whole and will be probed much, with TB_PROBE_PAIRS: makes that faster if the
 * keys allow. */
void tb_matcher_optimise(tb_matcher *matcher);

/* Frees the table. */
void tb_matcher_clear(tb_matcher *matcher);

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
