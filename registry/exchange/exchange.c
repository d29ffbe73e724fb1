/* A message is a byte that holds its tag and BY_REFERENCE. Then comes the block, or its size as
 * four bytes and a tb_reference. */
#include "exchange/exchange.h"

#include <endian.h>

#include "common/planned.h"

enum {
    BY_REFERENCE = 0x80,
    REFERENCE_AT = 1 + sizeof(uint32_t),
    REFERENCE_MESSAGE_BYTES = REFERENCE_AT + sizeof(tb_reference),
    /* A smaller block costs the runner little more than its reference would. */
    MIN_STASHED_BYTES = 512
};

const tb_collection *tb_exchange(tb_graph *graph, const char *name,
                                 const tb_collection *const *senders, size_t count)
{
    return tb_group_by_key(graph, name,
                           count == 1 ? senders[0] : tb_flatten(graph, "Gather", senders, count));
}

void tb_sender_deinit(tb_sender *sender)
{
    tb_buffer_deinit(&sender->message);
}

tb_status tb_sender_wrap(tb_sender *sender, tb_bytes block, tb_bytes *message, tb_error *err)
{
    tb_buffer *out = &sender->message;
    tb_reference reference;
    out->size = 0;
    if (block.size >= MIN_STASHED_BYTES && tb_stash(sender->ctx, block, &reference)) {
        uint32_t size = htobe32((uint32_t)block.size);
        tb_buffer_append_byte(out, sender->tag | BY_REFERENCE);
        tb_buffer_append(out, &size, sizeof size);
        tb_buffer_append(out, &reference, sizeof reference);
    } else {
        tb_buffer_append_byte(out, sender->tag);
        tb_buffer_append(out, block.data, block.size);
    }
    *message = tb_buffer_bytes(out);
    return tb_buffer_check(out, err);
}

static bool is_reference(tb_bytes message)
{
    return (uint8_t)message.data[0] & BY_REFERENCE;
}

bool tb_message_is_reference(tb_message message)
{
    return is_reference(message.whole);
}

static uint32_t read_number(const char *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return be32toh(number);
}

tb_status tb_send_keyed(tb_sender *sender, tb_window window, int64_t timestamp_ms, tb_bytes key,
                        tb_bytes message, tb_error *err)
{
    sender->sent_bytes +=
        key.size + (is_reference(message) ? 1 + read_number(message.data + 1) : message.size);
    tb_value pair[] = {tb_blob(key.data, key.size), tb_blob(message.data, message.size)};
    tb_value element = tb_nested(pair, 2);
    tb_batch batch = {&element, NULL, 1, timestamp_ms, window, tb_no_pane()};
    return tb_emit_batch(sender->ctx, 0, &batch, err);
}

tb_status tb_send_message(tb_sender *sender, tb_window window, uint32_t task, tb_bytes message,
                          tb_error *err)
{
    uint32_t key = htobe32(task);
    return tb_send_keyed(sender, window, window.end_ms - 1, tb_bytes_of(&key, sizeof key), message,
                         err);
}

tb_status tb_send_block(void *sender, tb_window window, uint32_t task, tb_bytes block,
                        tb_error *err)
{
    tb_bytes message;
    TB_TRY(tb_sender_wrap(sender, block, &message, err));
    return tb_send_message(sender, window, task, message, err);
}

tb_status tb_check_task_type(const tb_type *type, tb_error *err)
{
    static const tb_field message = {"message", {.kind = TB_BYTES}};
    static const tb_field task[] = {
        {"key", {.kind = TB_BYTES}},
        {"value", {.kind = TB_ITERABLE, .field_count = 1, .fields = &message}},
    };
    tb_type planned = tb_nested_type(TB_KV, task, 2);
    return tb_check_planned(type, &planned, err);
}

uint32_t tb_task_number(tb_value task)
{
    tb_value key = task.items[0];
    return key.size >= sizeof(uint32_t) ? read_number(key.data) : 0;
}

tb_status tb_send_to_range(tb_sender *sender, tb_window window, uint32_t range, uint32_t count,
                           tb_bytes message, tb_error *err)
{
    uint32_t key[] = {htobe32(range), htobe32(count)};
    return tb_send_keyed(sender, window, window.end_ms - 1, tb_bytes_of(key, sizeof key), message,
                         err);
}

uint32_t tb_task_range_count(tb_value task)
{
    tb_value key = task.items[0];
    return key.size == 2 * sizeof(uint32_t) ? read_number(key.data + sizeof(uint32_t)) : 1;
}

tb_status tb_receive(tb_context *ctx, tb_value messages, tb_message_visitor visit, void *self,
                     tb_error *err)
{
    tb_cursor *cursor;
    TB_TRY(tb_cursor_open(ctx, messages, &cursor, err));
    for (size_t count = 1; count;) {
        const tb_value *page;
        TB_TRY(tb_cursor_next(ctx, cursor, &page, &count, err));
        for (size_t i = 0; i < count; i++) {
            tb_bytes whole = tb_value_bytes(page[i]);
            if (!whole.size || (is_reference(whole) && whole.size != REFERENCE_MESSAGE_BYTES))
                return tb_error_set(err, TB_INVALID, "a shuffled message is damaged");
            TB_TRY(visit(self, (tb_message){whole.data[0] & TB_MAX_MESSAGE_TAG, whole}, err));
        }
    }
    tb_cursor_close(ctx, cursor);
    return TB_OK;
}

tb_status tb_message_open(tb_context *ctx, tb_message message, tb_buffer *room, tb_bytes *block,
                          tb_error *err)
{
    *block = tb_bytes_of(message.whole.data + 1, message.whole.size - 1);
    if (!is_reference(message.whole))
        return TB_OK;
    tb_reference reference;
    memcpy(&reference, message.whole.data + REFERENCE_AT, sizeof reference);
    room->size = 0;
    TB_TRY(tb_unstash(ctx, &reference, room, err));
    *block = tb_buffer_bytes(room);
    return TB_OK;
}
