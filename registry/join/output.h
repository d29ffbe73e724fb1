/* Makes a join's output rows, of a probing row and a stored one, and sends them in batches. Only
 * the columns that later steps read are set. */
#ifndef TB_JOIN_OUTPUT_H
#define TB_JOIN_OUTPUT_H

#include "join/layout.h"

typedef struct tb_join_sink {
    tb_status (*emit)(void *self, const tb_value *rows, size_t count, tb_error *err);
    void *self;
} tb_join_sink;

typedef struct tb_join_copy {
    uint32_t from; /* In a probing row's fields, or in an entry's values. */
    uint32_t to;
} tb_join_copy;

typedef struct tb_join_copies {
    tb_join_copy *items;
    uint32_t count;
} tb_join_copies;

typedef struct tb_join_pair {
    const tb_value *probing;
    const tb_value *stored;
} tb_join_pair;

typedef struct tb_join_output {
    tb_join_sink sink;
    bool *columns[2];  /* The fields that each side's rows must have. */
    uint32_t *kept[2]; /* Those of them that are output, in the order of an entry's values. */
    uint32_t kept_count[2];
    tb_join_copies from_probing[2]; /* For each side, when it probes. */
    tb_join_copies from_stored[2];  /* And when it is stored. */
    int stored_side;

    uint32_t width;
    size_t capacity;
    size_t count;
    tb_join_pair *pairs;
    tb_value *rows;
    tb_value *fields;
    tb_arena arena;
} tb_join_output;

/* `is_read` has a flag for each of the layout's sources. Deinit it even after a failure. */
TB_MUST_CHECK tb_status tb_join_output_init(tb_join_output *output, const tb_join_layout *layout,
                                            const bool *is_read, tb_join_sink sink, tb_error *err);
void tb_join_output_deinit(tb_join_output *output);

TB_MUST_CHECK tb_status tb_join_output_flush(tb_join_output *output, tb_error *err);

/* Either row may be NULL. Both must last until the next flush. */
TB_MUST_CHECK static inline tb_status tb_join_output_add(tb_join_output *output,
                                                         const tb_value *probing,
                                                         const tb_value *stored, tb_error *err)
{
    output->pairs[output->count] = (tb_join_pair){probing, stored};
    return ++output->count == output->capacity ? tb_join_output_flush(output, err) : TB_OK;
}

#endif
