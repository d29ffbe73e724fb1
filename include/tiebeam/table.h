/* Readers as tables. All of it is since 1.1. */
#ifndef TIEBEAM_TABLE_H
#define TIEBEAM_TABLE_H

#include <tiebeam/graph.h>

/* Rounds up, and stops short of overflowing. */
static inline tb_estimate tb_estimate_of(double rows, double bytes)
{
    const double most = 0x1p62;
    tb_estimate estimate = {(int64_t)(rows < most ? rows + 0.999 : most),
                            (int64_t)(bytes < most ? bytes + 0.999 : most)};
    return estimate;
}

/* What a value adds to tb_estimate.bytes. A row counts as the sum of its fields. */
static inline int64_t tb_plain_bytes(const tb_type *type, tb_value value)
{
    int64_t bytes = 8;
    if (value.is_null || value.is_stream)
        return bytes;
    if (type->kind == TB_STRING || type->kind == TB_BYTES)
        return bytes + value.size;
    for (uint32_t i = 0; tb_kind_is_nested(type->kind) && i < value.size; i++)
        bytes += tb_plain_bytes(tb_item_type(type, i), value.items[i]);
    return type->kind == TB_DECIMAL ? bytes + 16 : bytes;
}

#endif
