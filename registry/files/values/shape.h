/* What files say of their columns, and the one type that holds them all. Safe from any thread. */
#ifndef TB_FILES_VALUES_SHAPE_H
#define TB_FILES_VALUES_SHAPE_H

#include "files/values/stored.h"

/* What something goes by. Two that share a name or an alias are the same, unless a file has both.
 */
typedef struct tb_label {
    const char *name;
    const char *const *aliases;
    size_t alias_count;
} tb_label;

typedef struct tb_shape tb_shape;
struct tb_shape {
    tb_label field;  /* In a row. */
    tb_label branch; /* In a union, should it be one's branch here or in another file. */
    tb_type type;    /* Less its fields. A kind of 0 holds only nulls. */
    tb_meaning meaning;
    bool is_union;       /* A row with a field for each branch. */
    bool is_empty;       /* The file has no value for it, so its type may be arbitrary. */
    const char *refusal; /* Why it cannot be read, if so. */
    tb_shape *children;  /* As many as the type has fields. */
    const char *path;    /* Of the file. */
    void *origin;        /* The format's own. */

    /* Of a merged shape: those that it was made from, in the order of the files. */
    const tb_shape **seen;
    size_t seen_count;
};

/* Merges rows into one, in `arena`; false when memory runs out. Rows gain each other's fields, as
 * nullable, and unions each other's branches. A column that no type can hold has a `refusal`. */
TB_MUST_CHECK bool tb_shapes_merge(const tb_shape **rows, size_t count, tb_arena *arena,
                                   tb_shape *out);

/* Makes a TIMESTAMP of each one that is text for the sake of its nanoseconds. */
void tb_shape_drop_nanos(tb_shape *shape);

/* A merged shape's type, under the files' own names. What has only nulls, or is refused, is text.
 */
TB_MUST_CHECK bool tb_shape_type(const tb_shape *shape, tb_arena *arena, tb_type *out);

#endif
