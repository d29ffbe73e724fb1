#include "streams/run_id.h"

#include <ctype.h>

#include "util/random.h"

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
    return tb_random_hex(out->text, sizeof out->text - 1, err);
}
