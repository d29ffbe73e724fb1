/* Packs rows into a block for each window and partition, in bounded memory. A writer belongs to
 * one thread. Blocks come to about 64 KiB, less when many partitions share the memory. */
#ifndef TB_EXCHANGE_WRITER_H
#define TB_EXCHANGE_WRITER_H

#include <tiebeam/context.h>

#include "exchange/block.h"

/* Takes a finished block, valid until it returns. It must not call the writer. */
typedef tb_status (*tb_block_sink)(void *self, tb_window window, uint32_t partition, tb_bytes block,
                                   tb_error *err);

typedef struct tb_block_writer_spec {
    const tb_type *row;
    const bool *columns;       /* As in block.h. */
    size_t memory_limit_bytes; /* For rows that wait; 0 means 32 MiB. */
    tb_block_sink sink;
    void *sink_self;
} tb_block_writer_spec;

typedef struct tb_block_writer tb_block_writer;

/* NULL when memory runs out. */
tb_block_writer *tb_block_writer_new(const tb_block_writer_spec *spec);
/* Drops the rows that wait. */
void tb_block_writer_free(tb_block_writer *writer);

/* Copies a row's fields, and may call the sink for any window. Any number is a partition. */
TB_MUST_CHECK tb_status tb_block_writer_add(tb_block_writer *writer, tb_window window,
                                            uint32_t partition, const tb_value *fields,
                                            tb_error *err);

/* Sends every row that waits. Call it in finish_bundle. */
TB_MUST_CHECK tb_status tb_block_writer_flush(tb_block_writer *writer, tb_error *err);

/* A sink whose `self` is a tb_context. It emits, to output 0 and at the window's last timestamp,
 * the partition as four bytes paired with the block. */
tb_status tb_block_emit(void *context, tb_window window, uint32_t partition, tb_bytes block,
                        tb_error *err);

/* KV<BYTES, BYTES>: what tb_block_emit emits. */
tb_type tb_keyed_block_type(void);

/* Emits one element at the last timestamp of `window`, from any callback. */
TB_MUST_CHECK tb_status tb_emit_in_window(tb_context *ctx, uint32_t output, tb_window window,
                                          tb_value value, tb_error *err);

#endif
