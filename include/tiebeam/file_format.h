/* A way to store rows in a file. Register one as a tb_extension of kind TB_FILE_FORMAT, and
 * `read_files` and `write_files` take its name as their `format`. They do the listing, splitting,
 * compression, folder columns and committing; a format only turns bytes into rows and back. To give
 * it transforms of its own, call those two through tb_apply.
 *
 * Every struct here grows only at the end, and belongs to the thread that is calling the format.
 * The caller puts the file's name before a format's errors. */
#ifndef TIEBEAM_FILE_FORMAT_H
#define TIEBEAM_FILE_FORMAT_H

#include <tiebeam/table.h>

#define TB_FILE_FORMAT "file_format"

struct ArrowArray;

/* The content of one file. */
typedef struct tb_input tb_input;
struct tb_input {
    const char *path;
    /* -1 for content that is decoded as it is read. Going backwards in that starts it again. */
    int64_t size;
    /* Gives fewer than `size` bytes only at the end. */
    tb_status (*read_at)(tb_input *input, int64_t offset, void *data, size_t size, size_t *got,
                         tb_error *err);
};

/* Finding the schema, at expansion. */
typedef struct tb_survey tb_survey;
struct tb_survey {
    tb_host *host;
    const void *options;    /* The calling transform's own struct. */
    tb_string_map settings; /* Its `format_options`. */

    /* A sample of the files: at least one. An input is valid until the next is opened. */
    size_t file_count;
    tb_status (*open)(tb_survey *survey, size_t index, tb_input **input, tb_error *err);

    /* The format sets these, in memory from tb_alloc. */
    tb_type type;
    tb_bytes notes; /* Optional: anything else that it learnt. It comes back in tb_read. */
};

enum {
    TB_SLOT_UNUSED = -1,  /* The file has this field, but nothing looks at it. */
    TB_SLOT_SUPPLIED = -2 /* It comes from the file's path, whether or not the file has it too. */
};

/* Reading the records of one file that begin at `start` or later, for as far as `claim_until`
 * allows. A record, or a block of them, belongs to whoever claims its first byte. */
typedef struct tb_read tb_read;
struct tb_read {
    tb_host *host;
    const void *options;
    tb_string_map settings;
    tb_bytes notes;

    tb_type type;         /* A row; the same for every file. */
    bool is_inferred;     /* It came from the survey, not from the user. */
    bool is_complete;     /* A field of the file that it lacks would be lost: report that. */
    const int32_t *slots; /* For each of its fields, a position in an output row, or a TB_SLOT_. */

    tb_input *input;
    int64_t start;
    /* The reader's last call was for another piece of this file, so what it learnt still holds. */
    bool continues_file;

    /* Room for `row_capacity` output rows of `row_width` values. Set every slot in each row. */
    tb_value *rows;
    size_t row_capacity;
    uint32_t row_width;

    /* Claims the offsets below `end`, and returns the end granted. If that is less, read the
     * records that begin below it and return. */
    int64_t (*claim_until)(tb_read *read, int64_t end);
    /* For a file that cannot be split. If true, read all of it; if false, none. */
    bool (*claim_file)(tb_read *read);
    /* Sends on the first `count` of `rows`. What they point to may be reused when it returns. */
    tb_status (*emit)(tb_read *read, size_t count, tb_error *err);
    /* Reports a record, with the cause in `err`. TB_OK means that it went to `error_handling`. */
    tb_status (*reject)(tb_read *read, int64_t offset, tb_bytes record, tb_error *err);

    /* The rest is since 1.1. */

    /* The read's `filter` over `type`, or NULL. A format with statistics sets `bounds` for the
     * fields that have slots, and skips what cannot match. The caller has set those from the file's
     * path, and drops the rows that do not match. */
    const tb_predicate *filter;
    tb_bounds *bounds;

    /* As `emit`, for columns: see columns.h. `arrays` has `row_width` places, and an array of
     * `count` values or more at each slot. Either call may be used at any time. */
    tb_status (*emit_columns)(tb_read *read, const struct ArrowArray *const *arrays, size_t count,
                              tb_error *err);
    bool wants_columns; /* Whether that call is the cheaper one for the next rows. */
};

/* Writing one file. It stays valid until the writer is released. */
typedef struct tb_write tb_write;
struct tb_write {
    tb_host *host;
    const void *options;
    tb_string_map settings;

    tb_type type;            /* A row. */
    const char *compression; /* With TB_FORMAT_OWN_CODECS: the user's choice, or NULL. */
    tb_status (*append)(tb_write *write, tb_bytes data, tb_error *err);
};

enum {
    /* It is read from front to back, so a file that is compressed as a whole can be read too. */
    TB_FORMAT_STREAM = 1 << 0,
    /* It is text: UTF-16 and the like reach the format as UTF-8, and errors give line numbers. */
    TB_FORMAT_TEXT = 1 << 1,
    /* Its writer takes `compression`. Otherwise the caller compresses each file as a whole. */
    TB_FORMAT_OWN_CODECS = 1 << 2,
    /* `read` goes from front to back, and may be run at expansion, on several threads, until its
     * input fails. What it has emitted by then gives the estimate. Since 1.1. */
    TB_FORMAT_SAMPLED = 1 << 3,
};

/* A reader or writer starts as zeroed bytes that the caller owns. A reader serves many files in
 * turn, and a writer one. Leave out the reading or the writing half if there is none. */
typedef struct tb_file_format {
    uint32_t struct_size;
    uint32_t flags;
    const char *suffix; /* Of the files written: ".csv". */

    /* Optional: without it, users must give `schema`. */
    tb_status (*survey)(tb_survey *survey, tb_error *err);
    size_t reader_size;
    tb_status (*read)(void *reader, tb_read *read, tb_error *err);
    void (*release_reader)(void *reader); /* Optional. */

    /* `begin` is also called at expansion, with output that goes nowhere, so that it can refuse a
     * type or an option early. Only `write` is required. */
    size_t writer_size;
    tb_status (*begin)(void *writer, tb_write *write, tb_error *err);
    tb_status (*write)(void *writer, tb_write *write, const tb_value *rows, size_t count,
                       tb_error *err);
    tb_status (*end)(void *writer, tb_write *write, tb_error *err);
    void (*release_writer)(void *writer); /* Always called, also after a failure. */

    /* Optional, for a format that keeps counts, in place of TB_FORMAT_SAMPLED: at expansion, the
     * size of the fields that have slots, in the whole of `read->input`. It may fill `rows`, but
     * calls none of the read's functions. Any failure but TB_NOMEM only means that there is no
     * estimate. Since 1.1. */
    tb_status (*estimate)(tb_read *read, tb_estimate *out, tb_error *err);
    /* Optional: as `write`, for rows that come as the array of a tb_columns. Since 1.1. */
    tb_status (*write_columns)(void *writer, tb_write *write, const struct ArrowArray *rows,
                               tb_error *err);
} tb_file_format;

#endif
