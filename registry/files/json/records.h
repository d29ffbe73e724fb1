/* Finding the records of a JSON file: one or more to a line, or else spread over lines, with or
 * without an array around them. Only the first kind can be split. */
#ifndef TB_FILES_JSON_RECORDS_H
#define TB_FILES_JSON_RECORDS_H

#include "files/json/lexer.h"
#include "files/source/source.h"
#include "files/stream/marks.h"
#include "files/stream/scanner.h"

/* Set the first three members, and leave the rest zero. */
typedef struct tb_json_records {
    /* Takes the record at the cursor, and moves past it; or past all of the text, if it is bad. */
    tb_status (*take)(void *self, tb_json_cursor *cursor, int64_t offset, tb_error *err);
    /* Optional: called before the bytes of the records so far go away. */
    tb_status (*flush)(void *self, tb_error *err);
    void *self;

    tb_read *read; /* Of the run in hand, or NULL. */
    tb_scanner scanner;
    tb_marks marks;
    bool has_lines;
    bool is_in_array;
    bool is_unclosed; /* The record in hand runs to the end of the file. */
} tb_json_records;

/* Reads the head of a file, and gives the offset of its first record. */
TB_MUST_CHECK tb_status tb_json_records_open(tb_json_records *records, tb_input *input,
                                             const tb_source_options *options, int64_t *start,
                                             tb_error *err);

/* Takes the records from `*offset` on, for as far as `read` can claim; or without one, up to `end`.
 * Leaves `*offset` at the first that it did not take. */
TB_MUST_CHECK tb_status tb_json_records_run(tb_json_records *records,
                                            const tb_source_options *options, tb_read *read,
                                            int64_t *offset, int64_t end, tb_error *err);

/* How many records seem to begin in text that is not JSON, and was taken for one. */
size_t tb_json_count_starts(const tb_json_records *records, tb_bytes text);

void tb_json_records_deinit(tb_json_records *records);

TB_MUST_CHECK tb_status tb_json_survey(tb_survey *survey, tb_error *err);

/* A key that is missing reads as null, so a mistake in `schema` would go unseen. This refuses a
 * file that has none of the fields, or that lacks one but has a key which is nearly its name. */
TB_MUST_CHECK tb_status tb_json_check_keys(tb_json_records *records, tb_read *read, int64_t start,
                                           tb_error *err);

#endif
