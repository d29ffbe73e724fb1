#include "kafka/commit/ledger.h"

#include "common/calendar.h"
#include "files/avro/binary.h"

enum {
    LEDGER_VERSION = 1
};

tb_status tb_kafka_ledger_load(tb_kafka_ledger *ledger, tb_bytes saved, tb_error *err)
{
    ledger->partitions.count = ledger->waiting.count = ledger->chosen.count = 0;
    ledger->watermark_ms = ledger->closed_ms = TB_TIME_MIN_MS;
    ledger->wake_ms = TB_KAFKA_NEVER;
    if (saved.size == 0)
        return TB_OK;
    int64_t version;
    if (!tb_avro_take_long(&saved, &version) || version != LEDGER_VERSION ||
        !tb_avro_take_long(&saved, &ledger->watermark_ms) ||
        !tb_avro_take_long(&saved, &ledger->closed_ms) ||
        !tb_avro_take_long(&saved, &ledger->wake_ms))
        return tb_error_set(err, TB_UNSUPPORTED,
                            "the saved offsets are malformed, or from a newer release of Tiebeam");
    TB_TRY(tb_kafka_cursors_decode(&saved, &ledger->partitions, err));
    TB_TRY(tb_kafka_cursors_decode(&saved, &ledger->waiting, err));
    return tb_kafka_cursors_decode(&saved, &ledger->chosen, err);
}

void tb_kafka_ledger_save(const tb_kafka_ledger *ledger, tb_buffer *out)
{
    const int64_t numbers[] = {LEDGER_VERSION, ledger->watermark_ms, ledger->closed_ms,
                               ledger->wake_ms};
    for (size_t i = 0; i < TB_COUNT(numbers); i++)
        tb_avro_put_long(numbers[i], out);
    tb_kafka_cursors_encode(ledger->partitions, out);
    tb_kafka_cursors_encode(ledger->waiting, out);
    tb_kafka_cursors_encode(ledger->chosen, out);
}

void tb_kafka_ledger_deinit(tb_kafka_ledger *ledger)
{
    free(ledger->partitions.items);
    free(ledger->waiting.items);
    free(ledger->chosen.items);
}

static int64_t window_start(const tb_window_fn *windows, int64_t time_ms)
{
    return tb_floor_div(time_ms - windows->offset_ms, windows->size_ms) * windows->size_ms +
           windows->offset_ms;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Offset `next` of the cursor's partition will be safe when the window of `time_ms` has ended. */
static tb_status wait_for(tb_kafka_ledger *ledger, const tb_kafka_cursor *cursor, int64_t next,
                          int64_t time_ms, tb_error *err)
{
    tb_kafka_cursor entry = *cursor;
    entry.next = next;
    entry.done_ms = window_start(&ledger->windows, time_ms) + ledger->windows.size_ms;
    for (size_t i = 0; i < ledger->waiting.count; i++) {
        tb_kafka_cursor *known = &ledger->waiting.items[i];
        if (known->done_ms == entry.done_ms && tb_kafka_same_partition(known, cursor)) {
            known->next = later(known->next, next);
            return TB_OK;
        }
    }
    return tb_kafka_cursors_add(&ledger->waiting, &entry, err);
}

static void wake_for_the_next_window(tb_kafka_ledger *ledger)
{
    ledger->wake_ms = TB_KAFKA_NEVER;
    for (size_t i = 0; i < ledger->waiting.count; i++)
        if (ledger->waiting.items[i].done_ms < ledger->wake_ms)
            ledger->wake_ms = ledger->waiting.items[i].done_ms;
    /* An earlier run may have had other windows. */
    int64_t resumed_ms =
        window_start(&ledger->windows, ledger->closed_ms - 1) + ledger->windows.size_ms;
    ledger->wake_ms = later(ledger->wake_ms, resumed_ms);
}

tb_status tb_kafka_ledger_add(tb_kafka_ledger *ledger, const tb_kafka_cursor *cursor, tb_error *err)
{
    tb_kafka_cursor *partition = tb_kafka_cursors_find(ledger->partitions, cursor);
    if (!partition) {
        TB_TRY(tb_kafka_cursors_add(&ledger->partitions, cursor, err));
        partition = &ledger->partitions.items[ledger->partitions.count - 1];
        partition->next = partition->done_offset = -1;
    }
    partition->done_offset = later(partition->done_offset, cursor->next);
    ledger->watermark_ms = later(ledger->watermark_ms, cursor->watermark_ms);
    if (cursor->done_offset > 0)
        ledger->closed_ms = later(ledger->closed_ms, cursor->done_ms);

    if (cursor->latest_ms == TB_TIME_MIN_MS) /* It has read no record. */
        partition->next = later(partition->next, cursor->next);
    else
        TB_TRY(wait_for(ledger, cursor, cursor->next,
                        later(cursor->latest_ms, cursor->watermark_ms), err));
    /* A record from the far future holds the offset, but the windows before it still end. */
    if (cursor->watermark_ms > TB_TIME_MIN_MS)
        TB_TRY(wait_for(ledger, cursor, -1, cursor->watermark_ms, err));
    if (ledger->chosen.count == 0)
        wake_for_the_next_window(ledger);
    return TB_OK;
}

/* Says whether there were any. */
static bool release_offsets(tb_kafka_ledger *ledger)
{
    size_t kept = 0, count = ledger->waiting.count;
    for (size_t i = 0; i < count; i++) {
        const tb_kafka_cursor *entry = &ledger->waiting.items[i];
        if (entry->done_ms > ledger->closed_ms) {
            ledger->waiting.items[kept++] = *entry;
            continue;
        }
        tb_kafka_cursor *partition = tb_kafka_cursors_find(ledger->partitions, entry);
        partition->next = later(partition->next, entry->next);
    }
    ledger->waiting.count = kept;
    return kept < count;
}

tb_status tb_kafka_ledger_advance(tb_kafka_ledger *ledger, int64_t now_ms, tb_error *err)
{
    ledger->chosen.count = 0;
    int64_t closed_ms = window_start(&ledger->windows, now_ms);
    bool has_moved = closed_ms >= ledger->closed_ms;
    ledger->closed_ms = later(ledger->closed_ms, closed_ms);
    has_moved = has_moved && release_offsets(ledger);
    for (size_t i = 0; has_moved && i < ledger->partitions.count; i++) {
        tb_kafka_cursor choice = ledger->partitions.items[i];
        choice.done_ms = ledger->closed_ms;
        if (choice.next >= 0)
            TB_TRY(tb_kafka_cursors_add(&ledger->chosen, &choice, err));
    }
    if (ledger->chosen.count)
        ledger->wake_ms = later(now_ms, ledger->watermark_ms) + 1;
    else
        wake_for_the_next_window(ledger);
    return TB_OK;
}
