#include "files/values/legacy_calendar.h"

#include "common/calendar.h"
#include "files/values/names.h"

enum {
    FIRST_GREGORIAN_DAY = -141427,
    JULIAN_MARCH_OF_YEAR_0 = -719470,
    DAYS_IN_FOUR_YEARS = 1461
};

static bool is_text(tb_bytes bytes, const char *text)
{
    return tb_bytes_equal(bytes, tb_name_bytes(text));
}

static bool is_utc(tb_bytes zone)
{
    static const char *const names[] = {"UTC",     "Etc/UTC",   "GMT",           "Etc/GMT", "Z",
                                        "+00:00",  "UCT",       "Universal",     "Zulu",    "GMT0",
                                        "Etc/UCT", "GMT+00:00", "Etc/Universal", "Etc/Zulu"};
    for (size_t i = 0; i < TB_COUNT(names); i++)
        if (is_text(zone, names[i]))
            return true;
    return false;
}

void tb_spark_marks_add(tb_spark_marks *marks, tb_bytes key, tb_bytes value)
{
    if (is_text(key, "org.apache.spark.version") && value.size) {
        char text[8], *rest;
        snprintf(text, sizeof text, "%.*s", (int)(value.size < 7 ? value.size : 7), value.data);
        long major = strtol(text, &rest, 10);
        marks->version = (int)(100 * major + (*rest ? strtol(rest + 1, NULL, 10) : 0));
    }
    marks->has_legacy_dates |= is_text(key, "org.apache.spark.legacyDateTime");
    marks->has_legacy_int96 |= is_text(key, "org.apache.spark.legacyINT96");
    marks->has_hive_dates |= is_text(key, "writer.date.proleptic") && is_text(value, "false");
    marks->has_zone |= is_text(key, "org.apache.spark.timeZone") && !is_utc(value);
}

tb_calendar tb_spark_calendar(const tb_spark_marks *marks, bool is_int96)
{
    bool is_legacy = (is_int96 ? marks->has_legacy_int96 : marks->has_legacy_dates) ||
                     (marks->version && marks->version < (is_int96 ? 301 : 300));
    return !is_legacy ? TB_PROLEPTIC : marks->has_zone ? TB_LEGACY_IN_ZONE : TB_LEGACY_IN_UTC;
}

/* Years that begin in March have the same months in both calendars. A 29 February that only the
 * Julian calendar has becomes 1 March, as it does in Spark. */
int64_t tb_legacy_date(int64_t days)
{
    if (days >= FIRST_GREGORIAN_DAY)
        return days;
    int64_t since = days - JULIAN_MARCH_OF_YEAR_0;
    int64_t year = tb_floor_div(4 * since + 3, DAYS_IN_FOUR_YEARS);
    int64_t into_year = since - tb_floor_div(year * DAYS_IN_FOUR_YEARS, 4);
    return tb_days_from_civil((tb_civil_date){year, 3, 1}) + into_year;
}

tb_status tb_legacy_instant(tb_calendar calendar, int64_t *micros, tb_error *err)
{
    int64_t days = tb_floor_div(*micros, TB_MICROS_PER_DAY);
    if (calendar == TB_LEGACY_IN_ZONE && days < TB_LEGACY_END_DAY)
        return tb_error_set(err, TB_INVALID,
                            "Spark wrote a time before 1900 in its legacy calendar and a zone "
                            "other than UTC; write the file again with its rebase mode CORRECTED");
    *micros += (tb_legacy_date(days) - days) * TB_MICROS_PER_DAY;
    return TB_OK;
}
