#include "query/steps/fragment.h"

#include "common/params.h"

enum {
    /* Raise it with DuckDB's version too: the SQL names functions that are private to it. */
    FRAGMENT_VERSION = 1
};

void tb_fragment_write(tb_host *host, const tb_fragment *fragment, tb_buffer *out)
{
    tb_params_begin(out, FRAGMENT_VERSION);
    tb_params_put_text(out, fragment->clauses);
    tb_params_put_text(out, fragment->unmerged_clauses);
    tb_params_put_text(out, fragment->select);
    tb_params_put_integer(out, fragment->is_partial);
    tb_params_put_integer(out, fragment->is_gather);
    tb_params_put_integer(out, fragment->is_result);
    tb_params_put_integer(out, fragment->is_ordered);
    tb_params_put_integer(out, (int64_t)fragment->feed_count);
    for (size_t i = 0; i < fragment->feed_count; i++) {
        const tb_feed *feed = &fragment->feeds[i];
        tb_params_put_integer(out, feed->origin);
        tb_params_put_text(out, feed->origin == TB_FEED_ROWS ? "" : tb_type_text(host, &feed->row));
        tb_params_put_text(out, feed->columns);
        tb_params_put_integer(out, (int64_t)feed->field_count);
        for (size_t j = 0; j < feed->field_count; j++)
            tb_params_put_integer(out, feed->fields[j]);
    }
    tb_params_put_integer(out, (int64_t)fragment->probe_count);
    for (size_t i = 0; i < fragment->probe_count; i++) {
        tb_params_put_text(out, fragment->probes[i].query);
        tb_params_put_text(out, fragment->probes[i].label);
    }
}

/* Reads a count, and makes room for that many items. Each takes a byte of the params at least. */
static void *take_array(tb_host *host, tb_params *in, size_t item_size, size_t *count)
{
    *count = (size_t)tb_params_integer(in);
    in->failed |= *count > in->rest.size;
    if (in->failed)
        *count = 0;
    return tb_alloc(host, *count, item_size);
}

static tb_status take_feed(tb_host *host, tb_params *in, tb_feed *feed, tb_error *err)
{
    int64_t origin = tb_params_integer(in);
    in->failed |= origin < TB_FEED_ROWS || origin > TB_FEED_SIDE_INPUT;
    feed->origin = (tb_feed_origin)origin;
    const char *row = tb_params_text(in);
    feed->columns = tb_params_text(in);
    if (!(feed->fields = take_array(host, in, sizeof *feed->fields, &feed->field_count)))
        return tb_error_nomem(err);
    for (size_t i = 0; i < feed->field_count; i++)
        feed->fields[i] = (uint32_t)tb_params_integer(in);
    return in->failed || origin == TB_FEED_ROWS ? TB_OK : tb_parse_type(host, row, &feed->row, err);
}

tb_status tb_fragment_read(tb_host *host, tb_bytes params, tb_fragment *out, tb_error *err)
{
    tb_params in = tb_params_open(params, FRAGMENT_VERSION, FRAGMENT_VERSION);
    out->clauses = tb_params_text(&in);
    out->unmerged_clauses = tb_params_text(&in);
    out->select = tb_params_text(&in);
    out->is_partial = tb_params_integer(&in);
    out->is_gather = tb_params_integer(&in);
    out->is_result = tb_params_integer(&in);
    out->is_ordered = tb_params_integer(&in);
    if (!(out->feeds = take_array(host, &in, sizeof *out->feeds, &out->feed_count)))
        return tb_error_nomem(err);
    for (size_t i = 0; i < out->feed_count; i++)
        TB_TRY(take_feed(host, &in, &out->feeds[i], err));
    if (!(out->probes = take_array(host, &in, sizeof *out->probes, &out->probe_count)))
        return tb_error_nomem(err);
    for (size_t i = 0; i < out->probe_count; i++) {
        out->probes[i].query = tb_params_text(&in);
        out->probes[i].label = tb_params_text(&in);
    }
    return tb_params_check(&in, err);
}
