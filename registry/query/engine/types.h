/* Tiebeam's types in DuckDB, and DuckDB's in Tiebeam's rows.
 *
 * Between two steps, a value of any of DuckDB's types travels in a carrier: the Tiebeam type that
 * means the same, or else one that holds its bits. */
#ifndef TB_QUERY_TYPES_H
#define TB_QUERY_TYPES_H

#include <tiebeam/host.h>

#include "query/engine/library.h"

enum {
    /* Of the DECIMAL(38) that stands for one with no precision. */
    TB_LOOSE_DECIMAL_SCALE = 9
};

/* NULL for a type that no row holds. The caller destroys it. */
duckdb_logical_type tb_duckdb_type_of(const tb_type *type);

/* How a vector stores the values of a type. */
typedef struct tb_layout {
    tb_type carrier;
    uint8_t width;       /* Of a value in the vector's data; 0 for text and nested types. */
    uint32_t array_size; /* Of an ARRAY that DuckDB keeps with no offsets; else 0. */
    const struct tb_layout *children; /* One for each of the carrier's fields. */
} tb_layout;

/* Its parts live in the host. TB_UNSUPPORTED for a type that cannot be carried. */
TB_MUST_CHECK tb_status tb_layout_of(tb_host *host, duckdb_logical_type type, tb_layout *out,
                                     tb_error *err);

/* The same for the row that a statement gives. */
TB_MUST_CHECK tb_status tb_layout_of_result(tb_host *host, duckdb_prepared_statement statement,
                                            tb_layout *out, tb_error *err);

/* Whether values of `type` may be stored in this layout: it differs from the carrier at most in
 * names, nullability, and decimals that have no precision. */
bool tb_layout_holds(const tb_layout *layout, const tb_type *type);

#endif
