#include "files/stream/scanner.h"

#include "files/stream/marks.h"

enum {
    SEARCH_BYTES = 32 << 10
};

void tb_scanner_attach(tb_scanner *scanner, tb_input *input)
{
    scanner->input = input;
    scanner->held.size = 0;
    scanner->held_offset = 0;
    scanner->holds_end = false;
}

void tb_scanner_deinit(tb_scanner *scanner)
{
    tb_buffer_deinit(&scanner->held);
}

/* Keeps what is held from `offset` on, so that decoded input never has to go backwards. */
static tb_status slide(tb_scanner *scanner, int64_t offset, size_t size, tb_error *err)
{
    tb_buffer *held = &scanner->held;
    uint64_t skipped = (uint64_t)(offset - scanner->held_offset);
    held->size = skipped < held->size ? held->size - skipped : 0;
    if (held->size)
        memmove(held->data, held->data + skipped, held->size);
    scanner->held_offset = offset;

    size_t wanted = size - held->size;
    char *room = tb_buffer_reserve(held, wanted + TB_MARKS_PADDING);
    if (!room)
        return tb_error_nomem(err);
    size_t got;
    TB_TRY(scanner->input->read_at(scanner->input, offset + (int64_t)held->size, room, wanted, &got,
                                   err));
    memset(room + got, 0, TB_MARKS_PADDING);
    held->size += got;
    scanner->holds_end = got < wanted;
    return TB_OK;
}

tb_status tb_scanner_load(tb_scanner *scanner, int64_t offset, size_t size, tb_chunk *chunk,
                          tb_error *err)
{
    /* One byte more than was asked for shows whether the chunk is the last. */
    uint64_t skipped = (uint64_t)(offset - scanner->held_offset);
    if (skipped > scanner->held.size ||
        (!scanner->holds_end && scanner->held.size - skipped <= size)) {
        TB_TRY(slide(scanner, offset, size + 1, err));
        skipped = 0;
    }
    size_t left = scanner->held.size - skipped;
    *chunk =
        (tb_chunk){scanner->held.data + skipped, left < size ? left : size, offset, left <= size};
    return TB_OK;
}

tb_status tb_scanner_open_text(tb_scanner *scanner, tb_input *input, bool trusts_zeros,
                               tb_chunk *head, tb_error *err)
{
    tb_scanner_attach(scanner, input);
    TB_TRY(tb_scanner_load(scanner, 0, TB_HEAD_BYTES, head, err));
    if (head->size >= 3 && memcmp(head->data, TB_UTF8_BOM, 3) == 0) {
        *head = (tb_chunk){head->data + 3, head->size - 3, 3, head->is_last};
        return TB_OK;
    }
    /* UTF-16 is often valid UTF-8 too, and would be read as nonsense. */
    size_t size = trusts_zeros ? 0 : head->size < 1024 ? head->size : 1024;
    size_t zeros = 0;
    for (size_t i = 0; i < size; i++)
        zeros += head->data[i] == '\0';
    if (zeros >= 4 && zeros > size / 16)
        return tb_error_set(err, TB_INVALID,
                            "it is full of zero bytes; if it is text, set `encoding`, for example "
                            "to utf-16le, utf-16be or utf-8");
    return TB_OK;
}

tb_status tb_scanner_find(tb_scanner *scanner, int64_t offset, int64_t end, tb_bytes pattern,
                          int64_t *found, tb_error *err)
{
    *found = -1;
    for (; offset < end; offset += SEARCH_BYTES) {
        tb_chunk chunk;
        TB_TRY(tb_scanner_load(scanner, offset, SEARCH_BYTES + pattern.size - 1, &chunk, err));
        const char *match = memmem(chunk.data, chunk.size, pattern.data, pattern.size);
        if (match && offset + (match - chunk.data) < end)
            *found = offset + (match - chunk.data);
        if (match || chunk.is_last)
            break;
    }
    return TB_OK;
}

tb_status tb_scanner_next_line(tb_scanner *scanner, int64_t offset, int64_t *found, tb_error *err)
{
    for (;;) {
        tb_chunk chunk;
        TB_TRY(tb_scanner_load(scanner, offset, SEARCH_BYTES, &chunk, err));
        size_t end = tb_chunk_line_end(&chunk, 0);
        size_t next = tb_chunk_after_line(&chunk, end);
        if (next || chunk.is_last) {
            *found = offset + (int64_t)next;
            return TB_OK;
        }
        offset += (int64_t)end;
    }
}

tb_status tb_scanner_first_line(tb_scanner *scanner, tb_read *read, int64_t *found, tb_error *err)
{
    *found = -1;
    for (int64_t offset = read->start - 1;; offset += SEARCH_BYTES) {
        tb_chunk chunk;
        TB_TRY(tb_scanner_load(scanner, offset, SEARCH_BYTES, &chunk, err));
        size_t end = tb_chunk_line_end(&chunk, 0);
        if (end < chunk.size)
            return tb_scanner_next_line(scanner, offset + (int64_t)end, found, err);
        int64_t chunk_end = offset + (int64_t)chunk.size;
        if (chunk.is_last || read->claim_until(read, chunk_end + 1) <= chunk_end)
            return TB_OK;
    }
}

tb_status tb_scanner_run(tb_scanner *scanner, const tb_scan *scan, int64_t *offset, tb_error *err)
{
    size_t most = (size_t)scan->max_record_bytes + scan->terminator_size;
    for (size_t size = TB_CHUNK_BYTES;;) {
        tb_chunk chunk;
        TB_TRY(tb_scanner_load(scanner, *offset, size < most ? size : most, &chunk, err));
        int64_t chunk_end = *offset + (int64_t)chunk.size;
        int64_t end = scan->read ? scan->read->claim_until(scan->read, chunk_end) : scan->end;
        if (chunk.size == 0 || end <= *offset)
            return TB_OK;

        size_t owned = end < chunk_end ? (size_t)(end - *offset) : chunk.size;
        size_t used = 0;
        TB_TRY(scan->parse(scan->self, &chunk, owned, &used, err));
        if (used == 0 && size >= most)
            return tb_error_set(
                err, TB_INVALID,
                "the record at byte %lld is longer than `max_record_bytes` (%lld)%s",
                (long long)*offset, (long long)scan->max_record_bytes,
                scan->hint ? scan->hint : "");
        size = used ? TB_CHUNK_BYTES : size * 4;
        *offset += (int64_t)used;
        if (end < chunk_end && *offset >= end)
            return TB_OK;
    }
}
