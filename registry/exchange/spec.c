#include "exchange/spec.h"

#include "common/params.h"
#include "common/planned.h"

enum {
    SPEC_VERSION = 1
};

tb_status tb_exchange_settings_check(const tb_exchange_settings *settings, tb_error *err)
{
    if (settings->num_partitions.present && settings->num_partitions.value > TB_MAX_PARTITIONS)
        return tb_error_set(err, TB_INVALID, "num_partitions must be at most %d",
                            TB_MAX_PARTITIONS);
    if (settings->salt_factor > TB_MAX_SALT_FACTOR)
        return tb_error_set(err, TB_INVALID, "salt_factor must be at most %d", TB_MAX_SALT_FACTOR);
    if (!(settings->skew_factor >= 1))
        return tb_error_set(err, TB_INVALID, "skew_factor must be at least 1");
    return TB_OK;
}

static void put_settings(tb_buffer *out, const tb_exchange_settings *settings)
{
    const int64_t numbers[] = {settings->strategy,
                               settings->num_partitions.present ? settings->num_partitions.value
                                                                : 0,
                               settings->broadcast_threshold_bytes,
                               settings->memory_limit_bytes,
                               tb_real(settings->skew_factor).i64,
                               settings->min_task_rows,
                               settings->target_task_bytes,
                               settings->salt_factor};
    for (size_t i = 0; i < TB_COUNT(numbers); i++)
        tb_params_put_integer(out, numbers[i]);
}

tb_status tb_exchange_spec_write(tb_host *host, const tb_exchange_spec *spec, int side,
                                 tb_bytes *params, tb_error *err)
{
    tb_buffer out = {0};
    tb_params_begin(&out, SPEC_VERSION);
    tb_params_put_integer(&out, side);
    tb_params_put_text(&out, spec->name);
    put_settings(&out, &spec->settings);
    tb_params_put_integer(&out, spec->route_tasks);
    tb_params_put_integer(&out, spec->integer_key);
    tb_params_put_integer(&out, spec->has_other_conditions);
    tb_params_put_integer(&out, (int64_t)spec->key_count);
    for (const tb_exchange_side *own = spec->sides; own < spec->sides + 2; own++) {
        tb_params_put_text(&out, tb_type_text(host, &own->row));
        tb_params_put_integer(&out, own->keeps_unmatched);
        tb_params_put_integer(&out, own->keeps_matched);
        tb_params_put_integer(&out, own->keys_only);
        for (size_t i = 0; i < spec->key_count; i++)
            tb_params_put_integer(&out, own->keys[i]);
    }
    char *kept = out.failed ? NULL : tb_alloc(host, out.size, 1);
    if (kept)
        *params = tb_bytes_of(memcpy(kept, out.data, out.size), out.size);
    tb_buffer_deinit(&out);
    return kept ? TB_OK : tb_error_nomem(err);
}

static int64_t take_number(tb_params *in, int64_t least, int64_t most)
{
    int64_t number = tb_params_integer(in);
    in->failed |= number < least || number > most;
    return in->failed ? least : number;
}

static void take_settings(tb_params *in, tb_exchange_settings *out)
{
    out->strategy = (uint32_t)take_number(in, 0, TB_STRATEGY_SALTED);
    out->num_partitions.value = take_number(in, 0, TB_MAX_PARTITIONS);
    out->num_partitions.present = out->num_partitions.value > 0;
    out->broadcast_threshold_bytes = take_number(in, 0, INT64_MAX);
    out->memory_limit_bytes = take_number(in, 1, INT64_MAX);
    out->skew_factor = tb_integer(take_number(in, 0, INT64_MAX)).f64;
    in->failed |= !(out->skew_factor >= 1);
    out->min_task_rows = take_number(in, 1, INT64_MAX);
    out->target_task_bytes = take_number(in, 1, INT64_MAX);
    out->salt_factor = take_number(in, 1, TB_MAX_SALT_FACTOR);
}

static tb_status take_side(tb_params *in, tb_host *host, size_t key_count, tb_exchange_side *out,
                           tb_error *err)
{
    const char *type = tb_params_text(in);
    if (in->failed)
        return tb_params_check(in, err);
    TB_TRY(tb_parse_type(host, type, &out->row, err));
    if (out->row.kind != TB_ROW || !out->row.field_count)
        return tb_error_set(err, TB_INVALID, "the step's parameters name no row");
    out->keeps_unmatched = take_number(in, 0, 1);
    out->keeps_matched = take_number(in, 0, 1);
    out->keys_only = take_number(in, 0, 1);
    out->keys = tb_alloc(host, key_count, sizeof *out->keys);
    out->is_key = tb_alloc(host, out->row.field_count, sizeof *out->is_key);
    if (!out->keys || !out->is_key)
        return tb_error_nomem(err);
    for (size_t i = 0; i < key_count; i++) {
        out->keys[i] = (uint32_t)take_number(in, 0, out->row.field_count - 1);
        out->is_key[out->keys[i]] = true;
    }
    return TB_OK;
}

tb_status tb_exchange_spec_read(tb_context *ctx, tb_exchange_spec *spec, int *side, tb_error *err)
{
    tb_params in = tb_params_open(ctx->params, SPEC_VERSION, SPEC_VERSION);
    *spec = (tb_exchange_spec){0};
    *side = (int)take_number(&in, TB_LEFT, TB_RIGHT);
    spec->name = tb_params_text(&in);
    take_settings(&in, &spec->settings);
    spec->route_tasks = (uint32_t)take_number(&in, 0, TB_MAX_ROUTE_TASKS);
    spec->integer_key = take_number(&in, 0, 1);
    spec->has_other_conditions = take_number(&in, 0, 1);
    spec->key_count = (size_t)take_number(&in, 1, (int64_t)in.rest.size);
    TB_TRY(take_side(&in, ctx->host, spec->key_count, &spec->sides[TB_LEFT], err));
    TB_TRY(take_side(&in, ctx->host, spec->key_count, &spec->sides[TB_RIGHT], err));
    return tb_params_check(&in, err);
}

tb_status tb_exchange_start_sending(tb_context *ctx, tb_exchange_spec *spec, int *side,
                                    tb_error *err)
{
    TB_TRY(tb_exchange_spec_read(ctx, spec, side, err));
    for (int which = 0; which < 2; which++) {
        tb_exchange_side *own = &spec->sides[which];
        own->is_carried = tb_alloc(ctx->host, own->row.field_count, sizeof *own->is_carried);
        if (!own->is_carried)
            return tb_error_nomem(err);
        for (uint32_t i = 0; i < own->row.field_count; i++) {
            bool is_read =
                !own->keys_only && tb_field_is_read(ctx, 0, tb_exchange_field(spec, which, i));
            own->is_carried[i] = own->is_key[i] || is_read;
            own->carried_count += own->is_carried[i];
        }
    }
    return TB_OK;
}

tb_status tb_exchange_accept_rows(tb_context *ctx, const tb_exchange_side *side, tb_error *err)
{
    TB_TRY(tb_check_planned(ctx->input_type, &side->row, err));
    for (uint32_t i = 0; i < side->row.field_count; i++)
        if (!side->is_carried[i])
            tb_skip_field(ctx, i);
    return TB_OK;
}

void tb_exchange_count(tb_context *ctx, const tb_exchange_spec *spec, const char *metric,
                       uint64_t amount)
{
    char name[96];
    snprintf(name, sizeof name, "%s_%s", spec->name, metric);
    tb_counter_add(ctx, name, (int64_t)amount);
}
