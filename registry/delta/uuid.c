#include "delta/uuid.h"

#include "util/random.h"

tb_uuid tb_uuid_of(const uint8_t bytes[16])
{
    tb_uuid uuid = {{0}};
    char *out = uuid.text;
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return uuid;
}

tb_status tb_uuid_random(tb_uuid *out, tb_error *err)
{
    uint8_t bytes[16];
    TB_TRY(tb_random_bytes(bytes, sizeof bytes, err));
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    *out = tb_uuid_of(bytes);
    return TB_OK;
}
