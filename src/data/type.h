/* Comparing, checking, copying and storing types. Results live in the arena given. */
#ifndef TB_DATA_TYPE_H
#define TB_DATA_TYPE_H

#include <tiebeam/value.h>

enum {
    TB_MAX_TYPE_FIELDS = 25000 /* Of all the rows and containers in one type. */
};

/* Adds `more` to `*count`, and fails past that limit. */
TB_MUST_CHECK tb_status tb_type_count_fields(size_t *count, size_t more, tb_error *err);

/* Same kinds, nullability, row field names and origins throughout. */
bool tb_type_equal(const tb_type *a, const tb_type *b);

/* Checks a type that a plugin made: known kinds, field counts, unique names, depth, size. */
TB_MUST_CHECK tb_status tb_type_check(const tb_type *type, tb_error *err);

TB_MUST_CHECK tb_status tb_type_copy(const tb_type *type, tb_arena *arena, tb_type *out,
                                     tb_error *err);

/* A lossless encoding for leaf payloads, which carry its version. Equal types give equal bytes. */
void tb_type_encode(const tb_type *type, tb_buffer *out);
TB_MUST_CHECK tb_status tb_type_decode(tb_bytes bytes, tb_arena *arena, tb_type *out,
                                       tb_error *err);

/* See tb_find_field in <tiebeam/host.h>. */
TB_MUST_CHECK tb_status tb_type_find_field(const tb_type *row, const char *name, uint32_t *index,
                                           tb_error *err);

/* A value that any SDK can decode as `type`, to stand in a field that nothing reads. It may point
 * to `room`. False if no value is sure to do. */
bool tb_type_placeholder(const tb_type *type, tb_decimal *room, tb_value *out);

#endif
