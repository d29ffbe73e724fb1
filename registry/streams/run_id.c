#include "streams/run_id.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

static const char placeholder[sizeof(tb_run_id)] = "@@@@@@@@@TIEBEAM_RUN_ID@@@@@@@@@";

tb_bytes tb_run_id_params(void)
{
    return tb_bytes_of(placeholder, strlen(placeholder));
}

tb_status tb_run_id_get(const tb_context *ctx, tb_run_id *out, tb_error *err)
{
    *out = (tb_run_id){{0}};
    bool is_given = ctx->params.size == sizeof out->text - 1;
    for (size_t i = 0; is_given && i < ctx->params.size; i++)
        is_given = isxdigit((unsigned char)(out->text[i] = ctx->params.data[i]));
    if (is_given)
        return TB_OK;
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return tb_error_set(err, TB_IO, "the system gave no random bytes");
    snprintf(out->text, sizeof out->text, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return TB_OK;
}
