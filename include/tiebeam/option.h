/* A transform's options. One table declares them; the host derives the Beam configuration schema,
 * validation, help and wrappers from it, and fills the transform's own struct. */
#ifndef TIEBEAM_OPTION_H
#define TIEBEAM_OPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct tb_strings {
    const char *const *items; /* NULL when the option is absent. */
    size_t count;
} tb_strings;

typedef struct tb_string_map {
    const char *const *keys; /* Sorted. NULL when the option is absent. */
    const char *const *values;
    size_t count;
} tb_string_map;

typedef struct tb_maybe_int {
    bool present;
    int64_t value;
} tb_maybe_int;

/* Each comment names the C type at the option's offset. An absent option is zeroed. */
enum {
    TB_OPT_STRING = 1,         /* const char * */
    TB_OPT_BOOL = 2,           /* bool */
    TB_OPT_INT = 3,            /* int64_t */
    TB_OPT_MAYBE_INT = 4,      /* tb_maybe_int */
    TB_OPT_DOUBLE = 5,         /* double */
    TB_OPT_STRINGS = 6,        /* tb_strings; callers may give one string. */
    TB_OPT_STRING_MAP = 7,     /* tb_string_map */
    TB_OPT_CHOICE = 8,         /* uint32_t: a position in `choices`. */
    TB_OPT_ERROR_HANDLING = 9, /* const char *: TAG of Beam's {output: TAG}. */
};

enum {
    TB_OPT_REQUIRED = 1 << 0,
    /* A string made absolute at expansion, unless it is a URL. One that --allow-path forbids is
     * refused. */
    TB_OPT_PATH = 1 << 1,
    /* Never shown. A string or map value of the form env:NAME or file:PATH travels as that
     * reference, and is resolved in each process that uses it. Any other stays out of the pipeline
     * when the service's own pool runs it, unless `expand` copies it into `params`. */
    TB_OPT_SECRET = 1 << 2,
    TB_OPT_POSITIVE = 1 << 3,
    TB_OPT_NOT_NEGATIVE = 1 << 4,
    /* A string that callers may also give as an integer. */
    TB_OPT_NUMBER_AS_TEXT = 1 << 5,
    /* A reader's list of the columns to give, and its SQL condition that every row given must meet.
     * A scan is pushed into these: see table.h. Since 1.1. */
    TB_OPT_SCAN_COLUMNS = 1 << 6,
    TB_OPT_SCAN_FILTER = 1 << 7,
};

/* Grows only at the end. */
typedef struct tb_option {
    const char *name; /* snake_case. NULL ends the table. */
    uint32_t type;
    uint32_t flags;
    size_t offset;
    const char *doc;
    const char *fallback;       /* The default, as it would be typed on the command line. */
    const char *const *choices; /* Ends with NULL. */
} tb_option;

/* One option as text, for tb_apply. Repeat a name to build a list; a map entry is "key=value".
 * Since 1.1, a secret option whose value is NULL gets the caller's own secret option of that name,
 * as that was given, so a reference stays a reference. */
typedef struct tb_setting {
    const char *name;
    const char *value;
} tb_setting;

#endif
