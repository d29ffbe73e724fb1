/* The batches that to_arrow is still filling. A table belongs to one thread. */
#ifndef TB_IPC_OPEN_BATCHES_H
#define TB_IPC_OPEN_BATCHES_H

#include "columns/builder.h"

/* What the rows of one batch share. */
typedef struct tb_batch_key {
    tb_window window;
    tb_pane pane;
    int64_t timestamp_ms;
} tb_batch_key;

typedef struct tb_open_batch {
    tb_batch_key key;
    tb_builder rows;
    tb_builder times; /* Empty unless each row keeps its own timestamp. */
    int64_t earliest_ms;
    size_t peak_bytes;
    struct tb_open_batch *next; /* In the order in which they were opened. */
} tb_open_batch;

/* Set `row`, and leave the rest zero. */
typedef struct tb_open_batches {
    tb_field row;
    tb_open_batch *first;
    tb_open_batch *last;
    tb_open_batch **slots; /* Open addressing, at most half full. */
    size_t slot_count;
    size_t count;
    tb_arena arena;
} tb_open_batches;

/* Opens the batch if need be. It is valid until tb_open_batches_clear. */
TB_MUST_CHECK tb_status tb_open_batches_find(tb_open_batches *table, tb_batch_key key,
                                             tb_open_batch **out, tb_error *err);

/* Frees all of the table's memory. It may then be used again. */
void tb_open_batches_clear(tb_open_batches *table);

#endif
