/* A table whose unique integer keys lie close together, as ids do. A row's values are found by
 * subtraction, which costs one cache miss where a hash table costs two. */
#ifndef TB_JOIN_DENSE_TABLE_H
#define TB_JOIN_DENSE_TABLE_H

#include "exchange/key_table.h"

/* Starts zeroed. */
typedef struct tb_dense_table {
    tb_value *values; /* NULL unless it is filled. */
    size_t width;
    uint64_t least_key;
    uint64_t key_count; /* From the least to the greatest. */
    bool *has_key;      /* NULL if it has them all. */
} tb_dense_table;

/* From a table with one row for each key, whose heap it borrows. Does nothing if the keys lie too
 * far apart, or that table's budget has no room left. */
void tb_dense_table_fill(tb_dense_table *dense, const tb_key_table *table);
void tb_dense_table_deinit(tb_dense_table *dense);

/* The values of a key's row, which start to load; or NULL. */
static inline const tb_value *tb_dense_table_get(const tb_dense_table *dense, int64_t key)
{
    uint64_t offset = (uint64_t)key - dense->least_key;
    if (offset >= dense->key_count || (dense->has_key && !dense->has_key[offset]))
        return NULL;
    __builtin_prefetch(dense->values + offset * dense->width);
    return dense->values + offset * dense->width;
}

/* Gives the values of each row's partner, or NULL. */
void tb_dense_table_find(const tb_dense_table *dense, const tb_value *rows, size_t count,
                         uint32_t key_field, const tb_value **partners);

#endif
