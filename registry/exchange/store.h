/* Lists of blocks that stay in memory up to a budget, and go to disk after it. The file has no name
 * from the moment that it is made, so it cannot outlive the process. */
#ifndef TB_EXCHANGE_STORE_H
#define TB_EXCHANGE_STORE_H

#include "exchange/block.h"

/* The budget and the file that some stores share. */
typedef struct tb_spill_file {
    const char *directory;
    uint64_t budget_bytes;
    uint64_t held_bytes;
    int file; /* -1 until it is needed. */
    uint64_t file_size;
    uint64_t written_bytes; /* Only grows; the owner may reset it. */
    tb_buffer block;
} tb_spill_file;

/* Starts zeroed. Blocks are chained through their headers, so those on disk take no memory. */
typedef struct tb_block_store {
    struct tb_held_block *held;
    uint64_t last_on_disk; /* The newest one's offset, plus 1. */
    tb_block_size size;
} tb_block_store;

/* A NULL directory means $TMPDIR, or else /tmp. */
void tb_spill_file_init(tb_spill_file *spill, const char *directory, uint64_t budget_bytes);
void tb_spill_file_deinit(tb_spill_file *spill);

/* Gives back the disk past an earlier `file_size`, which no store may still use. */
TB_MUST_CHECK tb_status tb_spill_file_truncate(tb_spill_file *spill, uint64_t file_size,
                                               tb_error *err);

TB_MUST_CHECK tb_status tb_block_store_add(tb_block_store *store, tb_spill_file *spill,
                                           tb_bytes block, tb_error *err);
void tb_block_store_clear(tb_block_store *store, tb_spill_file *spill);

/* Takes the next block off `rest`, a copy of a store. It is valid until the next call with this
 * `spill`, and empty at the end. */
TB_MUST_CHECK tb_status tb_block_store_next(tb_block_store *rest, tb_spill_file *spill,
                                            tb_bytes *block, tb_error *err);

#endif
