/* Deletion vectors: the rows of a data file that are no longer in the table. */
#ifndef TB_DELTA_DELETION_VECTOR_H
#define TB_DELTA_DELETION_VECTOR_H

#include "delta/table.h"

/* Starts zeroed, with no row deleted. */
typedef struct tb_delta_vector {
    struct tb_delta_bucket *buckets;
    size_t bucket_count;
} tb_delta_vector;

/* Loads the vector of an add action, if it has one. Deinit it after a failure too. */
TB_MUST_CHECK tb_status tb_delta_vector_load(tb_delta_table *table, const json_t *add,
                                             tb_delta_vector *out, tb_error *err);
void tb_delta_vector_deinit(tb_delta_vector *vector);

bool tb_delta_vector_has(const tb_delta_vector *vector, int64_t row);

/* The file that holds an action's vector, spelt as a path in the log; NULL if there is none. */
TB_MUST_CHECK tb_status tb_delta_vector_uri(const json_t *action, tb_arena *arena, const char **out,
                                            tb_error *err);

#endif
