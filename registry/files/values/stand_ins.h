/* A name that is only like a field's, as `_id` is like `id`, may stand in for it. It must not if it
 * is a column of its own, which shows only where the data has both. This remembers which of the two
 * each such name has been, so that they are found in either order. It belongs to one thread. */
#ifndef TB_FILES_VALUES_STAND_INS_H
#define TB_FILES_VALUES_STAND_INS_H

#include "files/values/names.h"

typedef enum tb_name_use {
    TB_NAME_STOOD_IN,
    TB_NAME_STOOD_BESIDE
} tb_name_use;

/* Starts zeroed. Fields are told apart by their addresses. */
typedef struct tb_stand_ins {
    struct tb_stand_in *entries;
    size_t capacity;
    size_t count;
    bool has_conflict;
} tb_stand_ins;

/* A name that has had both uses gives TB_UNSUPPORTED: no one record is to blame. */
TB_MUST_CHECK tb_status tb_stand_ins_note(tb_stand_ins *self, const tb_field *field, tb_bytes name,
                                          tb_name_use use, tb_error *err);

/* Notes the whole of a match, as tb_columns_check takes it. `self` may be NULL. */
TB_MUST_CHECK tb_status tb_stand_ins_note_match(tb_stand_ins *self, const tb_type *row,
                                                const int32_t *slots, const tb_bytes *names,
                                                const int32_t *fields, size_t count, tb_error *err);

void tb_stand_ins_deinit(tb_stand_ins *self);

#endif
