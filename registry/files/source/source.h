/* The splittable source behind every read transform: Impulse (or an input of paths), Plan,
 * Reshuffle, Read. A transform's options struct begins with a tb_source_options. */
#ifndef TB_FILES_SOURCE_SOURCE_H
#define TB_FILES_SOURCE_SOURCE_H

#include <tiebeam/file_format.h>

#include "common/bad_rows.h"
#include "files/options.h"
#include "files/values/shape.h"
#include "files/values/spelling.h"
#include "files/values/stand_ins.h"
#include "files/values/types.h"

typedef struct tb_source_options {
    const char *path;
    const char *path_field;
    const char *schema;
    tb_strings columns;
    tb_maybe_int bundle_size_bytes;
    uint32_t compression;
    const char *file_name_column;
    bool hive_partitioning;
    bool allow_empty_match;
    const char *error_output;
    tb_bad_limits bad_limits;
    tb_string_map storage_options;
    const char *filter; /* Read also gives the columns that it needs, which a later step drops. */

    /* Only some transforms have these. */
    const char *encoding;
    int64_t max_record_bytes;
    int64_t sample_bytes;
    bool ignore_extra_columns;
    bool allow_missing_columns;
    tb_time_options times;
    const char *format;
    tb_string_map format_options;
} tb_source_options;

extern const char *const tb_source_compressions[];
extern const char *const tb_source_inputs[];
extern const tb_dofn *const tb_source_dofns[];

/* `usual_schema` serves when there is neither a `schema` nor a file to look at. It may be NULL. */
TB_MUST_CHECK tb_status tb_source_expand(tb_graph *graph, const char *format,
                                         const char *usual_schema, tb_error *err);

/* What a built-in format's tb_survey is the start of. */
typedef struct tb_source_survey {
    tb_survey survey;
    /* The format sets the files' own names for the type's fields, as tb_type_rename lists them. */
    tb_bytes spellings;
    tb_strings refusals; /* For each column, or for none: why it cannot be read, or NULL. */
    const char *path;    /* Of the file last opened. It lasts as long as the survey. */
} tb_source_survey;

/* For a format whose schemas lie apart from the rows, and so are cheap: raises `file_count`. */
void tb_source_sample_widely(tb_survey *survey);

/* For one that samples rows: raises it to as many files as `sample_bytes` holds whole. */
void tb_source_sample_small_files(tb_survey *survey);

/* Sets the survey's type, spellings and refusals from a merged row. */
TB_MUST_CHECK tb_status tb_source_conclude(tb_survey *survey, const tb_shape *merged,
                                           tb_arena *arena, tb_error *err);

/* What a built-in format's tb_read is the start of. */
typedef struct tb_source_read {
    tb_read read;
    tb_type spelt;      /* The type under the names to look for in a file, */
    tb_name_rule rule;  /* and how to look for them. */
    int64_t blank_rows; /* The format adds those that it skips. */
    /* As `is_complete`, for the fields inside the columns that are read, also with `columns`. */
    bool has_all_nested_fields;
    tb_stand_ins *stand_ins; /* For the format to note its matches in. NULL if inferred. */
    tb_status (*reject_rows)(tb_read *read, int64_t offset, tb_bytes record, size_t rows,
                             bool takes_rest, tb_error *err);
} tb_source_read;

enum {
    /* The most rows that one bad record may take with it, unless the user sets a limit. */
    TB_MAX_SWALLOWED_ROWS = 10,
    /* The files that a survey opens at the least, and that share `sample_bytes`. */
    TB_SAMPLE_FILES = 8
};

/* As `read->reject`, for a record that a stray quote or bracket has run on through `rows` rows, its
 * own included. If it `takes_rest` of the file, any further row is too many. */
TB_MUST_CHECK static inline tb_status tb_source_reject_rows(tb_read *read, int64_t offset,
                                                            tb_bytes record, size_t rows,
                                                            bool takes_rest, tb_error *err)
{
    return ((tb_source_read *)read)->reject_rows(read, offset, record, rows, takes_rest, err);
}

/* Whether a file that seems to show a mistake in the user's `schema` is refused. */
static inline bool tb_source_doubts_schema(const tb_read *read)
{
    return !read->is_inferred && !((const tb_source_options *)read->options)->allow_missing_columns;
}

/* Where a survey stops in a file whose data begins at `start`. */
static inline int64_t tb_source_sample_end(const tb_survey *survey, int64_t start)
{
    int64_t shares =
        survey->file_count < TB_SAMPLE_FILES ? (int64_t)survey->file_count : TB_SAMPLE_FILES;
    int64_t share = ((const tb_source_options *)survey->options)->sample_bytes / shares;
    return share >= INT64_MAX - start ? INT64_MAX : start + share + (share == 0);
}

// clang-format off
#define TB_SOURCE_OPTIONS                                                                          \
    {TB_OPTION_OF(tb_source_options, path, TB_OPT_STRING), .flags = TB_OPT_PATH,                   \
     .doc = "A file, folder or glob. With an input, the folder that its paths lie in."},           \
    {TB_OPTION_OF(tb_source_options, schema, TB_OPT_STRING),                                       \
     .doc = "The columns, as in \"id BIGINT, name STRING\". Inferred from the files if absent."},  \
    {TB_OPTION_OF(tb_source_options, columns, TB_OPT_STRINGS), .flags = TB_OPT_SCAN_COLUMNS,       \
     .doc = "The columns to read, in the order wanted. All of them if absent."},                   \
    {TB_OPTION_OF(tb_source_options, path_field, TB_OPT_STRING),                                   \
     .doc = "The field of the input that holds paths, if it has several."},                        \
    {TB_OPTION_OF(tb_source_options, bundle_size_bytes, TB_OPT_MAYBE_INT),                         \
     .flags = TB_OPT_POSITIVE,                                                                     \
     .doc = "Files are split or packed to about this size. By default, 1/32 of the total, kept "   \
            "between 4 and 128 MiB."},                                                             \
    {TB_OPTION_OF(tb_source_options, compression, TB_OPT_CHOICE),                                  \
     .choices = tb_source_compressions, .fallback = "auto",                                        \
     .doc = "How whole files are compressed; auto tells by their content."},                       \
    {TB_OPTION_OF(tb_source_options, file_name_column, TB_OPT_STRING),                             \
     .doc = "Adds a column of this name, holding the path of each row's file."},                   \
    {TB_OPTION_OF(tb_source_options, hive_partitioning, TB_OPT_BOOL), .fallback = "true",          \
     .doc = "Takes columns from the key=value folders below the path."},                           \
    {TB_OPTION_OF(tb_source_options, allow_empty_match, TB_OPT_BOOL), .fallback = "false",         \
     .doc = "Gives no rows, and no error, when the path matches no file."},                        \
    TB_ERROR_HANDLING_OPTION(tb_source_options),                                                   \
    TB_BAD_LIMIT_OPTIONS(tb_source_options),                                                       \
    TB_STORAGE_OPTION(tb_source_options),                                                          \
    {TB_OPTION_OF(tb_source_options, filter, TB_OPT_STRING), .flags = TB_OPT_SCAN_FILTER,          \
     .doc = "A SQL condition on the rows. Folders and row groups that cannot meet it are not read."}

#define TB_ENCODING_OPTION                                                                         \
    {TB_OPTION_OF(tb_source_options, encoding, TB_OPT_STRING),                                     \
     .doc = "Any that iconv knows, for files with no byte-order mark. UTF-8 if absent."}

#define TB_MAX_RECORD_OPTION(default_bytes)                                                        \
    {TB_OPTION_OF(tb_source_options, max_record_bytes, TB_OPT_INT), .flags = TB_OPT_POSITIVE,      \
     .fallback = (default_bytes), .doc = "A longer record fails the job. At most 512 MiB."}

#define TB_SAMPLE_OPTION                                                                           \
    {TB_OPTION_OF(tb_source_options, sample_bytes, TB_OPT_INT), .flags = TB_OPT_POSITIVE,          \
     .fallback = "2097152", .doc = "How much data the schema is inferred from."}

#define TB_EXTRA_COLUMNS_OPTION                                                                    \
    {TB_OPTION_OF(tb_source_options, ignore_extra_columns, TB_OPT_BOOL), .fallback = "false",      \
     .doc = "Drops columns that the inferred schema lacks. Otherwise they are an error."}
// clang-format on

/* The members that every read transform's tb_transform has. */
#define TB_SOURCE_TRANSFORM \
    .struct_size = sizeof(tb_transform), .inputs = tb_source_inputs, .dofns = tb_source_dofns

#endif
