/* Reading arrays of the Arrow types that <tiebeam/columns.h> lists. Safe from any thread.
 *
 * `start` counts from an array's offset, and `at` from the start of its buffers. */
#ifndef TB_COLUMNS_ARRAY_H
#define TB_COLUMNS_ARRAY_H

#include <tiebeam/columns.h>

typedef struct ArrowSchema tb_arrow_schema;
typedef struct ArrowArray tb_arrow_array;

/* Of one value; 0 for the kinds whose values vary in size, or are bits. */
static inline size_t tb_array_width(tb_kind kind)
{
    static const uint8_t widths[TB_ITERABLE + 1] = {
        [TB_TINYINT] = 1, [TB_SMALLINT] = 2, [TB_INT] = 4,  [TB_BIGINT] = 8,   [TB_FLOAT] = 4,
        [TB_DOUBLE] = 8,  [TB_DECIMAL] = 16, [TB_DATE] = 4, [TB_TIMESTAMP] = 8};
    return widths[kind];
}

static inline bool tb_array_has_offsets(tb_kind kind)
{
    return kind == TB_STRING || kind == TB_BYTES || kind == TB_ARRAY || kind == TB_MAP;
}

static inline bool tb_bit_at(const void *bits, int64_t at)
{
    return ((const uint8_t *)bits)[at >> 3] >> (at & 7) & 1;
}

/* For any kind but DECIMAL and the nested ones. It takes no notice of nulls. */
__attribute__((always_inline)) static inline tb_value
tb_array_value(tb_kind kind, const void *const *buffers, int64_t at)
{
    const void *data = buffers[1];
    const int32_t *words = data;
    switch (kind) {
    case TB_BOOLEAN:
        return tb_integer(tb_bit_at(data, at));
    case TB_TINYINT:
        return tb_integer(((const int8_t *)data)[at]);
    case TB_SMALLINT:
        return tb_integer(((const int16_t *)data)[at]);
    case TB_INT:
    case TB_DATE:
        return tb_integer(words[at]);
    case TB_FLOAT:
        return tb_real(((const float *)data)[at]);
    case TB_DOUBLE:
        return tb_real(((const double *)data)[at]);
    case TB_STRING:
    case TB_BYTES:
        return tb_blob(buffers[2] ? (const char *)buffers[2] + words[at] : "",
                       (size_t)(words[at + 1] - words[at]));
    default:
        return tb_integer(((const int64_t *)data)[at]);
    }
}

static inline tb_int128 tb_array_unscaled(const tb_arrow_array *decimals, int64_t at)
{
    tb_int128 unscaled;
    memcpy(&unscaled, (const char *)decimals->buffers[1] + at * 16, sizeof unscaled);
    return unscaled;
}

/* Rows [start, start + count) of a batch. */
static inline tb_arrow_array tb_array_slice(const tb_arrow_array *batch, size_t start, size_t count)
{
    tb_arrow_array slice = *batch;
    slice.offset += (int64_t)start;
    slice.length = (int64_t)count;
    return slice;
}

size_t tb_array_count_nulls(const tb_arrow_array *array, int64_t start, size_t count);

/* Whether the values, of a kind that is not nested, are all null or all have the same bits. */
bool tb_array_is_constant(tb_kind kind, const tb_arrow_array *array, int64_t start, size_t count);

/* Whether `type` is a row, all of which has Arrow types. */
bool tb_type_has_columns(const tb_type *type);
bool tb_types_share_columns(const tb_type *a, const tb_type *b);

/* Checks the outline of a batch. Fields that `is_read`, unless NULL, denies may be of the null
 * type. */
TB_MUST_CHECK tb_status tb_batch_check_columns(const tb_type *row, const bool *is_read,
                                               const tb_arrow_array *batch, tb_error *err);

#endif
