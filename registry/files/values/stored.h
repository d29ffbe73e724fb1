/* Scalars as Parquet and Avro store them, and the values that they become. Whatever unit, width or
 * calendar a file uses, the same value comes out, or an error. Safe from any thread. */
#ifndef TB_FILES_VALUES_STORED_H
#define TB_FILES_VALUES_STORED_H

#include "files/values/legacy_calendar.h"
#include "files/values/names.h"
#include "files/values/spelling.h"

typedef enum tb_meaning {
    TB_MEANS_ITSELF,
    TB_MEANS_DATE,
    TB_MEANS_INSTANT,
    TB_MEANS_TIME_OF_DAY,
    TB_MEANS_DURATION,
    TB_MEANS_INTERVAL, /* Months, days and milliseconds, in four little-endian bytes each. */
    TB_MEANS_UUID,     /* In 16 bytes. */
} tb_meaning;

typedef struct tb_stored {
    tb_type type; /* What it becomes unless another type is asked for, less any fields. */
    tb_meaning meaning;
    int64_t ticks_per_unit; /* Of a second, or of a day for a date; 0 when it is no time. */
    int32_t scale;          /* Of a decimal. */
    tb_calendar calendar;
    bool is_cut_to_micros;    /* Because the user or a table says so. */
    bool is_among_instants;   /* A date is then text as other files' timestamps are. */
    bool is_rounded_to_float; /* A double need then only be within a FLOAT's range. */
} tb_stored;

// clang-format off
#define TB_STORED_DATE(ticks) {{TB_DATE}, TB_MEANS_DATE, (ticks)}
#define TB_STORED_INSTANT(ticks) {{TB_TIMESTAMP}, TB_MEANS_INSTANT, (ticks)}
#define TB_STORED_TIME_OF_DAY(ticks) {{TB_STRING}, TB_MEANS_TIME_OF_DAY, (ticks)}
#define TB_STORED_DURATION(ticks) {{TB_DECIMAL, .precision = 28, .scale = 9}, TB_MEANS_DURATION, (ticks)}
// clang-format on

#define TB_NANOS_PER_SECOND INT64_C(1000000000)

/* A decimal of up to this many digits can be told from its nearest double. */
enum {
    TB_DOUBLE_DECIMAL_DIGITS = 15
};

/* One of more than 38 digits becomes a DECIMAL with a scale for each value. */
tb_stored tb_stored_decimal(int64_t precision, int32_t scale);

/* Applies what the user says of timestamps to something that is to be read as `to`. */
void tb_stored_take_options(tb_stored *stored, tb_kind to, tb_name_rule rule,
                            tb_time_options times);

/* Whether each value is one of kind `to`, or else can be checked as it is read. Only a user's
 * schema, as `rule` tells, has numbers read as text. */
bool tb_stored_converts(const tb_stored *from, tb_kind to, tb_name_rule rule);

/* For messages: "a duration", "an INT". */
const char *tb_stored_phrase(tb_meaning meaning, tb_kind kind);

/* Says that it does not convert, and gives TB_INVALID. */
TB_MUST_CHECK tb_status tb_stored_refuse(const tb_stored *from, tb_kind to, tb_error *err);

/* Each converts one value to a type that tb_stored_converts allows. The result may point into its
 * input and into `arena`. TB_INVALID means that the type cannot hold this value exactly. */
typedef struct tb_conversion {
    const tb_stored *from;
    const tb_type *to;
    tb_arena *arena;
    tb_error *err;
} tb_conversion;

/* A boolean, an integer, a number of ticks, or the digits of a decimal. */
TB_MUST_CHECK tb_status tb_convert_integer(const tb_conversion *job, tb_int128 number,
                                           tb_value *out);
TB_MUST_CHECK tb_status tb_convert_real(const tb_conversion *job, double number, tb_value *out);
/* For a decimal, its digits in big-endian two's complement. */
TB_MUST_CHECK tb_status tb_convert_bytes(const tb_conversion *job, tb_bytes bytes, tb_value *out);

#endif
