/* A table's schema as Tiebeam's types. */
#ifndef TB_DELTA_SCHEMA_H
#define TB_DELTA_SCHEMA_H

#include "delta/protocol.h"

/* Three views of the same columns. One that Tiebeam cannot hold has a kind of 0. */
typedef struct tb_delta_schema {
    tb_type row;        /* Under names that every SDK can hold. */
    tb_type physical;   /* Under the names in statistics and partition values. */
    tb_type stored;     /* Under the names or ids by which Parquet's columns are found. */
    const char **names; /* Of the top level, as the table spells them. */
    tb_delta_mapping mapping;
    bool *is_partition;
    uint32_t *partitions; /* Column numbers, in the order of the folders. */
    uint32_t partition_count;
    bool has_void; /* Somewhere, a column that is always null and in no file. */
} tb_delta_schema;

/* The result lies in `arena`. */
TB_MUST_CHECK tb_status tb_delta_schema_read(const json_t *metadata, tb_delta_mapping mapping,
                                             tb_arena *arena, tb_delta_schema *out, tb_error *err);

/* Refuses a column that Tiebeam cannot hold. */
TB_MUST_CHECK tb_status tb_delta_check_column(const tb_delta_schema *schema, uint32_t column,
                                              tb_error *err);

/* In the physical and stored views, and from tb_delta_scalar, a TIMESTAMP's scale marks
 * timestamp_ntz. */
static inline bool tb_delta_is_zoneless(const tb_type *timestamp)
{
    return timestamp->scale != 0;
}

/* The type that Delta calls `name`; a kind of 0 if there is none. */
tb_type tb_delta_scalar(const char *name);

/* Delta's name for a kind that is neither nested nor DECIMAL. */
const char *tb_delta_kind_name(tb_kind kind);

/* The names of a struct's `fields` as in the `row` view. */
TB_MUST_CHECK tb_status tb_delta_field_names(const json_t *fields, tb_arena *arena,
                                             const char ***out, tb_error *err);

#endif
