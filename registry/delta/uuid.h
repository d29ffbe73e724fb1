/* UUIDs as text. Safe from any thread. */
#ifndef TB_DELTA_UUID_H
#define TB_DELTA_UUID_H

#include <tiebeam/error.h>

typedef struct tb_uuid {
    char text[37];
} tb_uuid;

tb_uuid tb_uuid_of(const uint8_t bytes[16]);
TB_MUST_CHECK tb_status tb_uuid_random(tb_uuid *out, tb_error *err);

#endif
