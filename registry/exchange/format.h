/* The layout of a block, private to this library. Sizes and counts are varints.
 *
 *   block:   version byte, rows, heap bytes, column count, columns
 *   column:  kind << 3 | flags; unless all null: [plain size, if compressed] size, body
 *   body:    [null bitmap] numbers [the bytes of every value, for a kind that is not a number]
 *   numbers: width | delta << 7, base, [start, if delta], `width` bits a row, low bit first
 *
 * A number is `base` plus its bits, added to the number before it if `delta` is set. For other
 * kinds the numbers are the values' sizes. A compressed body is one zstd frame. */
#ifndef TB_EXCHANGE_FORMAT_H
#define TB_EXCHANGE_FORMAT_H

#include "exchange/block.h"
#include "exchange/varint.h"

enum {
    TB_BLOCK_VERSION = 1,
    TB_COLUMN_SOME_NULL = 1,
    TB_COLUMN_ALL_NULL = 2,
    TB_COLUMN_COMPRESSED = 4,
    TB_COLUMN_KIND_SHIFT = 3,
    TB_NUMBERS_DELTA = 0x80,
    /* Wider numbers take all 64 bits, so that one unaligned load always holds a whole number. */
    TB_NUMBERS_MAX_NARROW_BITS = 56,
    TB_BLOCK_MAX_BODY_BYTES = INT32_MAX,
};

/* Reads what tb_value_flatten wrote. The value points into the input and `arena`. Damage sets
 * in->failed; false means that memory ran out. */
TB_MUST_CHECK bool tb_value_unflatten(const tb_type *type, tb_unread *in, tb_arena *arena,
                                      tb_value *out);

#endif
