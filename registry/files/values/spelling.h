/* Scalar values as people and spreadsheets spell them. Safe from any thread. */
#ifndef TB_FILES_VALUES_SPELLING_H
#define TB_FILES_VALUES_SPELLING_H

#include <tiebeam/host.h>
#include <tiebeam/option.h>

/* How a column writes numbers and dates. Of each pair, one bit settles the matter. With neither or
 * both, a value is read only if it has one reading, but with neither 1.234 is taken as standard. */
typedef uint32_t tb_style;
enum {
    TB_STYLE_POINT = 1 << 0, /* 1,234.5 */
    TB_STYLE_COMMA = 1 << 1, /* 1.234,5 */
    TB_STYLE_DAY_FIRST = 1 << 2,
    TB_STYLE_MONTH_FIRST = 1 << 3,
    TB_STYLE_MARKS = TB_STYLE_POINT | TB_STYLE_COMMA,
    TB_STYLE_ORDERS = TB_STYLE_DAY_FIRST | TB_STYLE_MONTH_FIRST,
    /* The type is a guess, which 007 contradicts: as a number it would lose its zeros. */
    TB_STYLE_GUESSED = 1 << 4,
    /* 03.02.2031 has its day first unless the user says otherwise. */
    TB_STYLE_DOTTED_MONTH_FIRST = 1 << 5,
    /* Only with this are 1,234, (9) and 31/01/2031 read. Programs do not write them. */
    TB_STYLE_SPREADSHEET = 1 << 6,
    TB_STYLE_DROPS_NANOS = 1 << 7,
    /* Times a position in tb_timestamp_units. */
    TB_STYLE_FIRST_UNIT = 1 << 8,
};

/* What the user says of timestamps. */
typedef struct tb_time_options {
    uint32_t timestamp_unit;
    bool truncate_timestamps;
} tb_time_options;

extern const char *const tb_timestamp_units[];

/* A reader's rows for them, for an options struct with a `tb_time_options times`. */
// clang-format off
#define TB_TIME_OPTIONS(options_struct)                                                            \
    {"timestamp_unit", TB_OPT_CHOICE, 0, offsetof(options_struct, times.timestamp_unit),           \
     "What a number counts since 1970, where the schema has a TIMESTAMP.", "none",                 \
     tb_timestamp_units},                                                                          \
    {"truncate_timestamps", TB_OPT_BOOL, 0, offsetof(options_struct, times.truncate_timestamps),   \
     "Drops a timestamp's digits past the microsecond. Otherwise they are an error.", "false"}
// clang-format on

static inline tb_style tb_time_style(const tb_time_options *options)
{
    return options->timestamp_unit * TB_STYLE_FIRST_UNIT |
           (options->truncate_timestamps ? TB_STYLE_DROPS_NANOS : 0);
}

/* `style`, with `fallback` for each pair of which it says nothing. */
static inline tb_style tb_style_or(tb_style style, tb_style fallback)
{
    return style | (style & TB_STYLE_MARKS ? 0 : fallback & TB_STYLE_MARKS) |
           (style & TB_STYLE_ORDERS ? 0 : fallback & TB_STYLE_ORDERS);
}

/* Drops spaces, tabs and no-break spaces from both ends. */
tb_bytes tb_trim(tb_bytes text);

/* Whether `text` is one of the usual spellings of null, such as NA. */
bool tb_is_null_word(tb_bytes text);

enum {
    TB_STANDARD_TEXT_BYTES = 128
};

/* A value rewritten as common/parse.h reads it. */
typedef struct tb_standard_text {
    size_t size; /* 0 when the value cannot be read in the way that was asked. */
    char data[TB_STANDARD_TEXT_BYTES];
} tb_standard_text;

/* `way` is one of TB_STYLE_MARKS. Takes grouped digits, and (1) or 1- for -1. */
void tb_standard_number(tb_bytes text, tb_style way, tb_standard_text *standard);

/* `way` is one of TB_STYLE_ORDERS, with or without TB_STYLE_DOTTED_MONTH_FIRST. Takes a date with
 * an optional time, and checks both. With no order, the year is first or the month has a name. */
void tb_standard_time(tb_bytes text, tb_style way, tb_standard_text *standard);

/* Whether a number, as written, is more likely a code: 007 or +4930123456. */
bool tb_spells_code(tb_bytes text);

/* Whether it is digits around an E, as in 12E3: programs give an exponent a sign or a point. */
bool tb_spells_bare_exponent(tb_bytes text);

/* Whether a standard timestamp has digits past the microsecond that are not zero. */
bool tb_spells_nanos(tb_bytes text);

/* Reads trimmed text as any scalar type but STRING. A DECIMAL or BYTES value goes in `arena`. The
 * error quotes the text, and names the option that would settle an ambiguous one. */
TB_MUST_CHECK tb_status tb_spelling_read(const tb_type *type, tb_style style, tb_bytes text,
                                         tb_arena *arena, tb_value *out, tb_error *err);

/* Says that `text` is not of the type. */
tb_status tb_spelling_refuse(const tb_type *type, tb_style style, tb_bytes text, tb_error *err);

/* The SQL name of a kind, with its article: "a BIGINT". */
const char *tb_kind_phrase(tb_kind kind);

#endif
