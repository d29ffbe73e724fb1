/* The size of a Parquet file's rows, as tb_estimate counts it. */
#ifndef TB_PARQUET_ESTIMATE_H
#define TB_PARQUET_ESTIMATE_H

#include "parquet/file.h"

/* What each value of `type` counts for; 0 if that varies. */
static inline int64_t tb_fixed_plain_bytes(const tb_type *type)
{
    bool varies =
        type->kind == TB_STRING || type->kind == TB_BYTES || tb_kind_is_nested(type->kind);
    return varies ? 0 : tb_plain_bytes(type, tb_integer(0));
}

/* Of the fields that tb_parquet_select would choose. The footer gives the rows. Most writers leave
 * out how long repeated text is, so a few rows are read if a field varies in size. */
TB_MUST_CHECK tb_status tb_parquet_estimate(tb_input *input, const tb_type *wanted,
                                            const int32_t *slots, tb_parquet_wish wish,
                                            tb_estimate *out, tb_error *err);

#endif
