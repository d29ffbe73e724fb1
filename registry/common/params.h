/* The one way to pack a step's params: a version, then fields that are read in the order written.
 * Params are stored in precompiled expansions, so raise the version whenever the fields change. */
#ifndef TB_COMMON_PARAMS_H
#define TB_COMMON_PARAMS_H

#include <tiebeam/buffer.h>

/* `version` is from 1 to 200. Check the buffer once, after the last field. */
void tb_params_begin(tb_buffer *out, int version);
void tb_params_put_char(tb_buffer *out, char value);
void tb_params_put_integer(tb_buffer *out, int64_t value);
void tb_params_put_text(tb_buffer *out, const char *text);
void tb_params_put_bytes(tb_buffer *out, tb_bytes bytes);
/* Bytes that are the last field, and so need no size. */
void tb_params_put_rest(tb_buffer *out, tb_bytes bytes);

/* Fields point into the params. After a failure they are zero or empty, so read them all, and call
 * tb_params_check before using any. */
typedef struct tb_params {
    tb_bytes rest;
    int version;
    bool is_newer;
    bool failed;
} tb_params;

tb_params tb_params_open(tb_bytes params, int oldest_version, int newest_version);
char tb_params_char(tb_params *in);
int64_t tb_params_integer(tb_params *in);
const char *tb_params_text(tb_params *in);
tb_bytes tb_params_bytes(tb_params *in);
tb_bytes tb_params_rest(tb_params *in);

/* Fails, and says what to upgrade, unless the version is known and the fields were all there is. */
TB_MUST_CHECK tb_status tb_params_check(const tb_params *in, tb_error *err);

#endif
