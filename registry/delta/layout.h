/* Schema enforcement: how input rows go into a table's files, and what its schema must gain. */
#ifndef TB_DELTA_LAYOUT_H
#define TB_DELTA_LAYOUT_H

#include "delta/protocol.h"
#include "delta/write.h"

/* Starts zeroed. A file has only the columns that the input has: readers fill in the rest. */
typedef struct tb_delta_layout {
    json_t *schema;          /* The table's, once this input is written. */
    json_t *partition_names; /* Likewise. */
    bool changes_schema;

    tb_type row;      /* The input's fields, under the table's names and types. */
    tb_type file;     /* Those that are not partition columns, in the table's order. */
    uint32_t *order;  /* Fields of `row`: those of `file`, then the partition columns in turn. */
    bool *is_checked; /* For each field of `row`: whether tb_delta_conform must see its values. */
    bool has_checks;
    bool is_reordered; /* Whether `file` begins otherwise than `row`. */
    int64_t signature; /* Files that were written under another one do not fit. */
    tb_arena arena;
} tb_delta_layout;

static inline tb_delta_change tb_delta_change_of(const tb_delta_write_options *options)
{
    return options->mode == TB_DELTA_MODE_OVERWRITE ? TB_DELTA_OVERWRITE : TB_DELTA_APPEND;
}

/* Replaces the layout. Refuses a table that cannot be written, and an input that does not fit. */
TB_MUST_CHECK tb_status tb_delta_layout_make(tb_delta_layout *layout, tb_host *host,
                                             const tb_delta_write_options *options,
                                             const tb_type *input,
                                             const tb_delta_snapshot *snapshot, tb_error *err);
void tb_delta_layout_deinit(tb_delta_layout *layout);

#endif
