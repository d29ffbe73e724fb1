#include "files/json/records.h"

tb_status tb_json_records_open(tb_json_records *records, tb_input *input,
                               const tb_source_options *options, int64_t *start, tb_error *err)
{
    tb_chunk head;
    TB_TRY(tb_scanner_open_text(&records->scanner, input, options->encoding != NULL, &head, err));
    *start = head.offset;
    records->is_in_array = records->is_unclosed = false;

    tb_json_cursor cursor = tb_json_cursor_of(tb_bytes_of(head.data, head.size));
    int first = tb_json_peek(&cursor);
    const char *line_end = head.data + tb_chunk_line_end(&head, (size_t)(cursor.at - head.data));
    tb_error ignored;
    /* A value that the head cuts short fails within a token of its end. */
    bool is_sound = tb_json_skip(&cursor, 0, &ignored) == TB_OK ||
                    (!head.is_last && cursor.end - cursor.at < 64);
    records->has_lines = first != '[' && !(is_sound && cursor.at > line_end);
    return TB_OK;
}

static tb_json_cursor cursor_over(const tb_json_records *records, const tb_chunk *chunk,
                                  size_t start, size_t end)
{
    return (tb_json_cursor){chunk->data + start, chunk->data + end,
                            chunk->data + chunk->size + TB_MARKS_PADDING,
                            records->has_lines && records->marks.is_ascii};
}

static tb_status parse_lines(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                             tb_error *err)
{
    tb_json_records *records = opaque;
    TB_TRY(tb_marks_find(&records->marks, tb_bytes_of(chunk->data, chunk->size), '\n', '\n', err));
    for (const uint32_t *mark = records->marks.offsets; *used < owned; mark++) {
        if (*mark < *used)
            continue;
        size_t next = tb_chunk_after_line(chunk, *mark);
        if (!next)
            break;
        tb_json_cursor cursor = cursor_over(records, chunk, *used, *mark);
        if (records->read && tb_json_peek(&cursor) < 0)
            ((tb_source_read *)records->read)->blank_rows++;
        while (tb_json_peek(&cursor) >= 0) {
            TB_TRY(records->take(records->self, &cursor, chunk->offset + (cursor.at - chunk->data),
                                 err));
            tb_json_take(&cursor, ',');
        }
        *used = next;
    }
    return records->flush ? records->flush(records->self, err) : TB_OK;
}

/* Finds the end of a value by its brackets and quotes alone; 0 if the chunk lacks it. No string
 * goes past its line, so a stray quote does not either. */
static size_t value_end(const tb_chunk *chunk, size_t start)
{
    size_t depth = 0;
    bool is_in_string = false;
    for (size_t at = start; at < chunk->size; at++) {
        char byte = chunk->data[at];
        if (is_in_string) {
            at += byte == '\\';
            is_in_string = byte != '"' && byte != '\n';
        } else if (depth == 0 && at > start && (byte == ',' || byte == ']' || byte == '\n')) {
            return at;
        } else if (byte == '}' || byte == ']') {
            if (depth-- <= 1)
                return at + 1;
        } else {
            depth += byte == '{' || byte == '[';
            is_in_string = byte == '"';
        }
    }
    return 0;
}

static tb_status parse_values(void *opaque, const tb_chunk *chunk, size_t owned, size_t *used,
                              tb_error *err)
{
    tb_json_records *records = opaque;
    while (*used < owned) {
        char byte = chunk->data[*used];
        bool is_bracket = byte == (records->is_in_array ? ']' : '[');
        records->is_in_array ^= is_bracket;
        if (is_bracket || byte == ',' || tb_json_is_space(byte)) {
            ++*used;
            continue;
        }
        size_t end = value_end(chunk, *used);
        if (!end && !chunk->is_last)
            break;
        records->is_unclosed = !end;
        end = end ? end : chunk->size;
        tb_json_cursor cursor = cursor_over(records, chunk, *used, end);
        TB_TRY(records->take(records->self, &cursor, chunk->offset + (int64_t)*used, err));
        *used = (size_t)(cursor.at - chunk->data);
    }
    return records->flush ? records->flush(records->self, err) : TB_OK;
}

tb_status tb_json_records_run(tb_json_records *records, const tb_source_options *options,
                              tb_read *read, int64_t *offset, int64_t end, tb_error *err)
{
    records->read = read;
    const tb_scan scan = {
        .parse = records->has_lines ? parse_lines : parse_values,
        .self = records,
        .read = read,
        .end = end,
        .max_record_bytes = options->max_record_bytes,
        .terminator_size = 2,
    };
    TB_TRY(tb_scanner_run(&records->scanner, &scan, offset, err));
    if (read && records->is_in_array)
        return tb_error_set(err, TB_INVALID, "the file is truncated: its JSON array never closes");
    return TB_OK;
}

size_t tb_json_count_starts(const tb_json_records *records, tb_bytes text)
{
    size_t count = 1;
    if (records->has_lines) {
        /* In JSON itself a comma would part the two. */
        char previous = 0;
        for (size_t i = 0; i < text.size; i++) {
            count += previous == '}' && text.data[i] == '{';
            previous = text.data[i] == ' ' ? previous : text.data[i];
        }
        return count;
    }
    /* Records mostly open alike, up to their first colon, and with their own indentation. */
    const char *end = text.data + text.size;
    const char *colon = text.data[0] == '{' ? memchr(text.data, ':', text.size) : NULL;
    size_t size = colon ? (size_t)(colon - text.data) : 0;
    for (const char *at = colon; at && (at = memmem(at, (size_t)(end - at), text.data, size));
         at += size)
        count++;
    return count;
}

void tb_json_records_deinit(tb_json_records *records)
{
    tb_scanner_deinit(&records->scanner);
    tb_marks_deinit(&records->marks);
}
