/* The text of the times that Tiebeam has no type for. Safe from any thread. */
#ifndef TB_FILES_VALUES_TIME_TEXT_H
#define TB_FILES_VALUES_TIME_TEXT_H

#include <tiebeam/value.h>

enum {
    TB_TIME_TEXT_BYTES = 64,
    TB_INTERVAL_BYTES = 12
};

/* "04:05:06.5", from nanoseconds since midnight. Returns the length. */
size_t tb_format_time_of_day(int64_t nanos, char text[TB_TIME_TEXT_BYTES]);
TB_MUST_CHECK bool tb_parse_time_of_day(tb_bytes text, int64_t *nanos);

/* As a TIMESTAMP is printed, with up to three more digits. */
void tb_print_nano_instant(int64_t micros, int32_t nanos, tb_buffer *out);
TB_MUST_CHECK bool tb_parse_nano_instant(tb_bytes text, int64_t *nanos);

/* ISO 8601's "P1M2DT3.004S", from little-endian months, days and milliseconds. */
size_t tb_format_interval(const char stored[TB_INTERVAL_BYTES], char text[TB_TIME_TEXT_BYTES]);
TB_MUST_CHECK bool tb_parse_interval(tb_bytes text, char stored[TB_INTERVAL_BYTES]);

#endif
