/* Unpredictable bytes from the system. Safe from any thread. */
#ifndef TB_UTIL_RANDOM_H
#define TB_UTIL_RANDOM_H

#include <tiebeam/error.h>

TB_MUST_CHECK tb_status tb_random_bytes(void *out, size_t size, tb_error *err);

/* Writes `digits` hex digits and a terminator. */
TB_MUST_CHECK tb_status tb_random_hex(char *out, size_t digits, tb_error *err);

#endif
