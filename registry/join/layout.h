/* What a join compares and what it outputs, worked out from its options and input types: once at
 * expansion, and again in each worker. A layout lives in its host's memory. */
#ifndef TB_JOIN_LAYOUT_H
#define TB_JOIN_LAYOUT_H

#include <tiebeam/host.h>

#include "join/options.h"

/* An output column takes the left row's field if there is one, or else the right row's. */
typedef struct tb_join_source {
    int32_t field[2]; /* -1 for none. */
} tb_join_source;

typedef struct tb_join_layout {
    const tb_join_options *options;
    tb_exchange_spec exchange;
    tb_type output;
    tb_join_source *sources;
    uint32_t source_count; /* The output's fields, and any stamps after them. */
} tb_join_layout;

TB_MUST_CHECK tb_status tb_join_layout_init(tb_join_layout *layout, tb_host *host,
                                            const tb_join_options *options, const tb_type rows[2],
                                            tb_error *err);

enum {
    TB_STAMP_TIMESTAMP,
    TB_STAMP_PLACE, /* A number that stands for a window and pane. */
    TB_STAMP_COUNT
};

/* Ends one side's rows with a BIGINT field for each stamp. They come out just past the end of each
 * output row. */
TB_MUST_CHECK tb_status tb_join_layout_stamp(tb_join_layout *layout, tb_host *host, int side,
                                             tb_error *err);

#endif
