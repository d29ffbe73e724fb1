#include "join/dense_table.h"

#include "common/pages.h"

enum {
    MAX_KEYS_PER_ROW = 4
};

static int64_t key_of(const tb_key_table *table, uint32_t number)
{
    return (int64_t)tb_unhash_integer(tb_key_table_entry(table, number)->hash);
}

void tb_dense_table_fill(tb_dense_table *dense, const tb_key_table *table)
{
    if (!table->shape.integer_key || !table->count)
        return;
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (uint32_t number = 1; number <= table->count; number++) {
        int64_t key = key_of(table, number);
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    uint64_t span = (uint64_t)greatest - (uint64_t)least;
    if (span >= (uint64_t)table->count * MAX_KEYS_PER_ROW)
        return;
    size_t width = table->shape.value_count;
    size_t size = ((span + 1) * width + 1) * sizeof(tb_value);
    if (tb_key_table_bytes(table) + size + span > table->budget_bytes)
        return;

    bool has_gaps = span >= table->count;
    *dense = (tb_dense_table){malloc(size), width, (uint64_t)least, span + 1,
                              has_gaps ? calloc(span + 1, sizeof(bool)) : NULL};
    if (!dense->values || (has_gaps && !dense->has_key)) {
        tb_dense_table_deinit(dense);
        return;
    }
    tb_prefer_huge_pages(dense->values, size);
    for (uint32_t number = 1; number <= table->count; number++) {
        uint64_t offset = (uint64_t)key_of(table, number) - dense->least_key;
        memcpy(dense->values + offset * width, tb_key_table_entry(table, number)->values,
               width * sizeof(tb_value));
        if (has_gaps)
            dense->has_key[offset] = true;
    }
}

void tb_dense_table_deinit(tb_dense_table *dense)
{
    free(dense->values);
    free(dense->has_key);
    *dense = (tb_dense_table){0};
}

void tb_dense_table_find(const tb_dense_table *dense, const tb_value *rows, size_t count,
                         uint32_t key_field, const tb_value **partners)
{
    const tb_dense_table table = *dense;
    for (size_t i = 0; i < count; i++) {
        const tb_value *key = &rows[i].items[key_field];
        partners[i] = key->is_null ? NULL : tb_dense_table_get(&table, key->i64);
    }
}
