/* Spark before 3.0, and since then in its LEGACY mode, counts days before 15 October 1582 in the
 * Julian calendar, and says so in the file. Safe from any thread. */
#ifndef TB_FILES_VALUES_LEGACY_CALENDAR_H
#define TB_FILES_VALUES_LEGACY_CALENDAR_H

#include <tiebeam/value.h>

typedef enum tb_calendar {
    TB_PROLEPTIC,
    TB_LEGACY_IN_UTC,
    TB_LEGACY_IN_ZONE /* Instants before 1900 also depend on Java's rules for that zone. */
} tb_calendar;

/* From 1900-01-01, as days since 1970, the calendars agree in every zone. */
enum {
    TB_LEGACY_END_DAY = -25567
};

/* What a file's metadata says. Starts zeroed. */
typedef struct tb_spark_marks {
    int version; /* 100 times the major number, plus the minor; 0 if it is not given. */
    bool has_legacy_dates;
    bool has_legacy_int96;
    bool has_hive_dates; /* Hive counts a Parquet file's dates that way, but not its timestamps. */
    bool has_zone;       /* One other than UTC. */
} tb_spark_marks;

void tb_spark_marks_add(tb_spark_marks *marks, tb_bytes key, tb_bytes value);

/* Of dates and timestamps, or else of Parquet's INT96, which changed a release later. */
tb_calendar tb_spark_calendar(const tb_spark_marks *marks, bool is_int96);

/* The day with the same year, month and day of the month in the proleptic Gregorian calendar. */
int64_t tb_legacy_date(int64_t days);

/* The same for an instant. TB_INVALID if only the writer's zone rules could tell. */
TB_MUST_CHECK tb_status tb_legacy_instant(tb_calendar calendar, int64_t *micros, tb_error *err);

#endif
