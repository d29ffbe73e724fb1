/* Blocks: rows of any type, packed by column and compressed, to cross a shuffle or go to disk.
 * Any field may be null, whatever its type says. Each object here belongs to one thread, and
 * borrows the ROW type and the `columns` that it is given. `columns` has one flag for each field,
 * or is NULL for all: a field that is left out costs nothing, and reads as null. */
#ifndef TB_EXCHANGE_BLOCK_H
#define TB_EXCHANGE_BLOCK_H

#include <tiebeam/value.h>

enum {
    TB_BLOCK_MAX_ROWS = 1 << 16
};

/* Rows that wait to be packed. Starts zeroed. */
typedef struct tb_block_rows {
    tb_buffer words; /* For each row: a word for each column, then its null bits. */
    tb_buffer blobs;
    size_t count;
    uint64_t heap_bytes;
} tb_block_rows;

void tb_block_rows_deinit(tb_block_rows *rows);

typedef struct tb_block_packer tb_block_packer;

/* NULL when memory runs out. */
tb_block_packer *tb_block_packer_new(const tb_type *row, const bool *columns);
void tb_block_packer_free(tb_block_packer *packer);

/* Copies a row into `rows`, which must hold fewer than TB_BLOCK_MAX_ROWS. A failure is reported by
 * tb_block_pack. */
void tb_block_add(const tb_block_packer *packer, tb_block_rows *rows, const tb_value *fields);

/* Appends a block of `rows` to `out`, and empties them. */
TB_MUST_CHECK tb_status tb_block_pack(tb_block_packer *packer, tb_block_rows *rows, tb_buffer *out,
                                      tb_error *err);

typedef struct tb_block_size {
    uint64_t rows;
    uint64_t heap_bytes; /* The sum of tb_value_heap_bytes over all fields. */
} tb_block_size;

/* Reads only the header. */
TB_MUST_CHECK tb_status tb_block_measure(tb_bytes block, tb_block_size *out, tb_error *err);

typedef struct tb_block_reader tb_block_reader;

/* NULL when memory runs out. */
tb_block_reader *tb_block_reader_new(const tb_type *row, const bool *columns);
void tb_block_reader_free(tb_block_reader *reader);

/* Starts on a block, which is not needed after the call. A damaged block is TB_INVALID, here or in
 * tb_block_next, and one from a later release is TB_UNSUPPORTED. */
TB_MUST_CHECK tb_status tb_block_open(tb_block_reader *reader, tb_bytes block, tb_error *err);

/* Gives up to TB_BATCH_ROWS rows, valid until the next call. `*count` is 0 at the end. */
TB_MUST_CHECK tb_status tb_block_next(tb_block_reader *reader, const tb_value **rows, size_t *count,
                                      tb_error *err);

typedef tb_status (*tb_block_visitor)(void *self, const tb_value *rows, size_t count,
                                      tb_error *err);

/* Opens a block and gives each batch of its rows to `visit`. */
TB_MUST_CHECK tb_status tb_block_visit(tb_block_reader *reader, tb_bytes block,
                                       tb_block_visitor visit, void *self, tb_error *err);

static inline bool tb_kind_is_blob(tb_kind kind)
{
    return kind == TB_STRING || kind == TB_BYTES;
}

static inline bool tb_kind_is_number(tb_kind kind)
{
    return !tb_kind_is_blob(kind) && kind != TB_DECIMAL && !tb_kind_is_nested(kind);
}

/* Appends one value of any type, nulls included, uncompressed. */
void tb_value_flatten(const tb_type *type, tb_value value, tb_buffer *out);

/* The arena memory that tb_value_keep takes for a value. */
uint64_t tb_value_heap_bytes(const tb_type *type, tb_value value);

#endif
