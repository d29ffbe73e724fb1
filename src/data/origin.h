/* How a caller's SDK spelt a type that Tiebeam spells another way. Private to this folder. */
#ifndef TB_DATA_ORIGIN_H
#define TB_DATA_ORIGIN_H

#include <tiebeam/value.h>

typedef enum tb_spelling {
    TB_SPELT_PLAINLY,
    TB_SPELT_ITERABLE,   /* An ARRAY that Beam calls ITERABLE. */
    TB_SPELT_MILLIS,     /* A TIMESTAMP as eight bytes of milliseconds. */
    TB_SPELT_SUBSECONDS, /* A TIMESTAMP as seconds, and `digits` digits of a second. */
    TB_SPELT_PYTHON_ANY, /* See python_any.h. */
} tb_spelling;

struct tb_type_origin {
    tb_kind kind;
    tb_spelling spelling;
    uint8_t digits;
    tb_bytes logical_type; /* A serialised LogicalType, or empty. */
    /* For a row, the field at each place on the wire; NULL when they are in order. It describes one
     * coder's bytes, so copies and comparisons of a type ignore it. */
    const uint32_t *wire_order;
};

/* The origin that outlives a coder, or NULL. A transform that copies a type and then changes its
 * kind has left the origin behind. */
static inline const tb_type_origin *tb_lasting_origin(const tb_type *type)
{
    const tb_type_origin *origin = type->origin;
    bool lasts = origin && origin->kind == type->kind &&
                 (origin->spelling != TB_SPELT_PLAINLY || origin->logical_type.size);
    return lasts ? origin : NULL;
}

static inline tb_spelling tb_type_spelling(const tb_type *type)
{
    const tb_type_origin *origin = tb_lasting_origin(type);
    return origin ? origin->spelling : TB_SPELT_PLAINLY;
}

#endif
