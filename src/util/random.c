#include "util/random.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

tb_status tb_random_bytes(void *out, size_t size, tb_error *err)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t got = getrandom((char *)out + filled, size - filled, 0);
        if (got < 0 && errno != EINTR)
            return tb_error_set(err, TB_IO, "cannot get random bytes: %s", strerror(errno));
        filled += got > 0 ? (size_t)got : 0;
    }
    return TB_OK;
}

tb_status tb_random_hex(char *out, size_t digits, tb_error *err)
{
    TB_TRY(tb_random_bytes(out, digits, err));
    for (size_t i = 0; i < digits; i++)
        out[i] = "0123456789abcdef"[out[i] & 15];
    out[digits] = '\0';
    return TB_OK;
}
