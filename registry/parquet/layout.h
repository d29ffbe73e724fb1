/* Arrow's types, as its C data interface spells them. */
#ifndef TB_PARQUET_LAYOUT_H
#define TB_PARQUET_LAYOUT_H

#include "files/values/stored.h"
#include "parquet/arrow/adapter.h"

typedef enum tb_arrow_form {
    TB_ARROW_UNKNOWN,
    TB_ARROW_NULL,
    TB_ARROW_BITS,
    TB_ARROW_SIGNED, /* Also dates, times and durations. */
    TB_ARROW_UNSIGNED,
    TB_ARROW_INT96,
    TB_ARROW_REAL,
    TB_ARROW_DECIMAL,
    TB_ARROW_BYTES, /* `width` is that of its offsets, as for a list. */
    TB_ARROW_FIXED_BYTES,
    TB_ARROW_BYTES_VIEW,
    TB_ARROW_LIST,
    TB_ARROW_FIXED_LIST, /* `width` is the number of items in each. */
    TB_ARROW_MAP,
    TB_ARROW_STRUCT,
} tb_arrow_form;

typedef struct tb_arrow_layout {
    tb_arrow_form form;
    int64_t width;
    tb_stored stored; /* Its kind is 0 when Tiebeam has nothing for it. */
} tb_arrow_layout;

tb_arrow_layout tb_arrow_layout_of(const char *format);

/* The field's Parquet id in decimal, or empty. */
tb_bytes tb_arrow_field_id(const tb_arrow_schema *field);

#endif
