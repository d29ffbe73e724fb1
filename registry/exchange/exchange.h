/* The exchange: how blocks get from one stage to the tasks of the next, for every transform that
 * shuffles. The runner groups messages by task. A message is a tag, which tells a task's inputs
 * apart, and a block, or just a reference to it where the workers share a stash. */
#ifndef TB_EXCHANGE_EXCHANGE_H
#define TB_EXCHANGE_EXCHANGE_H

#include <tiebeam/graph.h>

#include "exchange/writer.h"

enum {
    TB_MAX_MESSAGE_TAG = 127
};

/* Groups the messages of one or more senders, each of tb_keyed_block_type, into tasks: a key and
 * its ITERABLE of messages. */
const tb_collection *tb_exchange(tb_graph *graph, const char *name,
                                 const tb_collection *const *senders, size_t count);

/* Set `ctx` and `tag`, and zero the rest. */
typedef struct tb_sender {
    tb_context *ctx;
    uint8_t tag;
    uint64_t sent_bytes; /* Of keys and blocks, wherever they went. The owner may reset it. */
    tb_buffer message;
} tb_sender;

void tb_sender_deinit(tb_sender *sender);

/* Makes a message, which is valid until the next call and may be sent any number of times. */
TB_MUST_CHECK tb_status tb_sender_wrap(tb_sender *sender, tb_bytes block, tb_bytes *message,
                                       tb_error *err);

/* Emits a message to output 0, for the task that has this key or number. */
TB_MUST_CHECK tb_status tb_send_keyed(tb_sender *sender, tb_window window, int64_t timestamp_ms,
                                      tb_bytes key, tb_bytes message, tb_error *err);
TB_MUST_CHECK tb_status tb_send_message(tb_sender *sender, tb_window window, uint32_t task,
                                        tb_bytes message, tb_error *err);

/* Wraps and sends: a tb_block_sink whose `self` is a sender. */
tb_status tb_send_block(void *sender, tb_window window, uint32_t task, tb_bytes block,
                        tb_error *err);

/* In setup: checks that a step's input is such tasks. */
TB_MUST_CHECK tb_status tb_check_task_type(const tb_type *type, tb_error *err);

/* The number that tb_send_message or tb_send_to_range gave to a task. */
uint32_t tb_task_number(tb_value task);

/* As tb_send_message, for a task that must also know how many there are: see ranges.h. */
TB_MUST_CHECK tb_status tb_send_to_range(tb_sender *sender, tb_window window, uint32_t range,
                                         uint32_t count, tb_bytes message, tb_error *err);
/* That count, or 1 for another task. */
uint32_t tb_task_range_count(tb_value task);

typedef struct tb_message {
    uint8_t tag;
    tb_bytes whole; /* To send it on. */
} tb_message;

bool tb_message_is_reference(tb_message message);

typedef tb_status (*tb_message_visitor)(void *self, tb_message message, tb_error *err);

/* Visits an ITERABLE of messages: a task's, or a side input. */
TB_MUST_CHECK tb_status tb_receive(tb_context *ctx, tb_value messages, tb_message_visitor visit,
                                   void *self, tb_error *err);

/* The block lies in the message or in `room`. */
TB_MUST_CHECK tb_status tb_message_open(tb_context *ctx, tb_message message, tb_buffer *room,
                                        tb_bytes *block, tb_error *err);

#endif
