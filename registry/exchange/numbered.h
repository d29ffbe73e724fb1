/* An exchange whose tasks the sender chooses. It gives tasks as tb_exchange does. */
#ifndef TB_EXCHANGE_NUMBERED_H
#define TB_EXCHANGE_NUMBERED_H

#include "exchange/exchange.h"

/* For the `dofns` of a transform that uses it. */
#define TB_NUMBERED_DOFNS &tb_exchange_send_step, &tb_exchange_wake_step

extern const tb_dofn tb_exchange_send_step, tb_exchange_wake_step;

enum {
    /* Of a message that holds no block. */
    TB_TAG_WAKE = TB_MAX_MESSAGE_TAG
};

typedef enum tb_numbering {
    /* Field 0, an integer, names a row's task, and is left out of the blocks. */
    TB_TASK_BY_FIELD,
    /* Any task will do for any row. */
    TB_TASK_ANY,
    /* There is one task, even if there are no rows. */
    TB_TASK_ONLY
} tb_numbering;

/* Bounded rows in the global window, and the tag that their messages get. */
typedef struct tb_tagged_rows {
    const tb_collection *rows;
    uint8_t tag;
} tb_tagged_rows;

TB_MUST_CHECK tb_status tb_exchange_numbered(tb_graph *graph, const char *name,
                                             tb_numbering numbering, uint32_t task_count,
                                             const tb_tagged_rows *inputs, size_t input_count,
                                             const tb_collection **tasks, tb_error *err);

#endif
