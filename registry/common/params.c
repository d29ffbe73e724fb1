/* The version is one byte, counted from '0'. Texts end in a NUL, integers are decimal texts, and
 * bytes follow their size. */
#include "common/params.h"

#include <inttypes.h>

#include "common/parse.h"

void tb_params_begin(tb_buffer *out, int version)
{
    tb_buffer_append_byte(out, (uint8_t)('0' + version));
}

void tb_params_put_char(tb_buffer *out, char value)
{
    tb_buffer_append_byte(out, (uint8_t)value);
}

void tb_params_put_integer(tb_buffer *out, int64_t value)
{
    tb_buffer_printf(out, "%" PRId64 "%c", value, '\0');
}

void tb_params_put_text(tb_buffer *out, const char *text)
{
    tb_buffer_append(out, text, strlen(text) + 1);
}

void tb_params_put_bytes(tb_buffer *out, tb_bytes bytes)
{
    tb_params_put_integer(out, (int64_t)bytes.size);
    tb_params_put_rest(out, bytes);
}

void tb_params_put_rest(tb_buffer *out, tb_bytes bytes)
{
    tb_buffer_append(out, bytes.data, bytes.size);
}

static tb_bytes take(tb_params *in, size_t size)
{
    in->failed = in->failed || size > in->rest.size;
    if (in->failed)
        return tb_bytes_of("", 0);
    const char *start = in->rest.data;
    in->rest = tb_bytes_of(start + size, in->rest.size - size);
    return tb_bytes_of(start, size);
}

tb_params tb_params_open(tb_bytes params, int oldest_version, int newest_version)
{
    tb_params in = {params};
    in.version = (uint8_t)tb_params_char(&in) - '0';
    in.is_newer = in.version > newest_version;
    in.failed = in.is_newer || in.version < oldest_version;
    return in;
}

char tb_params_char(tb_params *in)
{
    return *take(in, 1).data;
}

int64_t tb_params_integer(tb_params *in)
{
    const char *text = tb_params_text(in);
    int64_t value = 0;
    in->failed = in->failed || !tb_parse_int64(tb_bytes_of(text, strlen(text)), &value);
    return in->failed ? 0 : value;
}

const char *tb_params_text(tb_params *in)
{
    return take(in, in->failed ? 0 : strnlen(in->rest.data, in->rest.size) + 1).data;
}

tb_bytes tb_params_bytes(tb_params *in)
{
    return take(in, (size_t)tb_params_integer(in));
}

tb_bytes tb_params_rest(tb_params *in)
{
    return take(in, in->rest.size);
}

tb_status tb_params_check(const tb_params *in, tb_error *err)
{
    if (in->is_newer)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "this step was expanded by a newer Tiebeam; upgrade the worker");
    if (in->failed || in->rest.size)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "this step was expanded by another version of Tiebeam, so expand it "
                            "again: for a precompiled file, with `tiebeam upgrade`");
    return TB_OK;
}
