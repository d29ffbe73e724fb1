#include "streams/contents.h"

#include <inttypes.h>

#include "common/print.h"

enum {
    CONTENTS_VERSION = 1
};

static int64_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool find_span(const json_t *spans, const char *partition, tb_span *out)
{
    const json_t *numbers = json_object_get(spans, partition);
    *out = (tb_span){json_integer_value(json_array_get(numbers, 0)),
                     json_integer_value(json_array_get(numbers, 1)),
                     json_integer_value(json_array_get(numbers, 2)),
                     json_integer_value(json_array_get(numbers, 3))};
    return numbers != NULL;
}

tb_span tb_span_union(tb_span a, tb_span b)
{
    return (tb_span){a.first < b.first ? a.first : b.first, a.next > b.next ? a.next : b.next,
                     a.earliest_ms < b.earliest_ms ? a.earliest_ms : b.earliest_ms,
                     a.latest_ms > b.latest_ms ? a.latest_ms : b.latest_ms};
}

tb_status tb_spans_add(json_t *spans, const char *partition, tb_span span, tb_error *err)
{
    tb_span known;
    if (find_span(spans, partition, &known))
        span = tb_span_union(span, known);
    json_t *numbers = json_pack("[IIII]", (json_int_t)span.first, (json_int_t)span.next,
                                (json_int_t)span.earliest_ms, (json_int_t)span.latest_ms);
    return json_object_set_new(spans, partition, numbers) == 0 ? TB_OK : tb_error_nomem(err);
}

#define EACH_SPAN(spans, partition, found)                                         \
    for (void *at = json_object_iter(spans);                                       \
         at && find_span(spans, (partition) = json_object_iter_key(at), &(found)); \
         at = json_object_iter_next(spans, at))

static tb_status merge_spans(json_t *into, json_t *spans, tb_error *err)
{
    const char *partition;
    tb_span more;
    EACH_SPAN (spans, partition, more) {
        TB_TRY(tb_spans_add(into, partition, more, err));
    }
    return TB_OK;
}

tb_status tb_contents_sum(const json_t *notes, const char *run, json_t **out, tb_error *err)
{
    *out = NULL;
    json_auto_t *spans = json_object();
    if (!spans)
        return tb_error_nomem(err);
    uint64_t rows = 0, digest = 0;
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *part = json_object_get(json_array_get(notes, i), "contents");
        rows += (uint64_t)integer_at(part, "rows");
        digest += (uint64_t)integer_at(part, "digest");
        TB_TRY(merge_spans(spans, json_object_get(part, "spans"), err));
    }
    /* A batch may have read nothing. A window with rows but no spans has only its digest. */
    bool has_spans = run || json_object_size(spans) > 0;
    /* 53 bits survive a program that reads JSON numbers as doubles. */
    *out = json_pack("{si sI sI sO*}", "version", CONTENTS_VERSION, "rows", (json_int_t)rows,
                     "digest", (json_int_t)(digest >> 11), "spans", has_spans ? spans : NULL);
    if (!*out || (run && json_object_set_new(*out, "run", json_string(run)) != 0))
        return tb_error_nomem(err);
    return TB_OK;
}

static bool all_follow(json_t *spans, const json_t *before)
{
    const char *partition;
    tb_span one, other;
    EACH_SPAN (spans, partition, one) {
        if (find_span(before, partition, &other) && one.first < other.next)
            return false;
    }
    return true;
}

/* The times tell these records from those of a topic that was created anew. */
static bool all_lie_within(json_t *spans, const json_t *outer)
{
    const char *partition;
    tb_span one, other;
    EACH_SPAN (spans, partition, one) {
        if (!find_span(outer, partition, &other) || one.first < other.first ||
            one.next > other.next || one.earliest_ms < other.earliest_ms ||
            one.latest_ms > other.latest_ms)
            return false;
    }
    return true;
}

static bool is_same_at(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* A commit of release 1.0.0 has only its count of rows. */
static bool has_same_rows(const json_t *contents, const json_t *stored)
{
    return is_same_at(contents, stored, "rows") &&
           (!json_object_get(stored, "digest") || is_same_at(contents, stored, "digest"));
}

static bool begins_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *tb_commit_id_name(const char *commit_id)
{
    if (begins_with(commit_id, TB_JOB_COMMIT_ID))
        return commit_id + strlen(TB_JOB_COMMIT_ID);
    return commit_id + (tb_commit_id_may_expire(commit_id) ? strlen(TB_GROUP_COMMIT_ID) : 0);
}

bool tb_commit_id_may_expire(const char *commit_id)
{
    return begins_with(commit_id, TB_GROUP_COMMIT_ID);
}

const char *tb_contents_subject(const tb_window *window, tb_arena *arena)
{
    if (!window)
        return "the input";
    const tb_type time = {TB_TIMESTAMP};
    tb_buffer text = {0};
    tb_buffer_printf(&text, "the window from ");
    tb_print_value(&time, tb_integer(window->start_ms * 1000), &text);
    const char *subject = tb_arena_strdup(arena, tb_buffer_text(&text));
    tb_buffer_deinit(&text);
    return subject;
}

tb_status tb_contents_refuse(const json_t *contents, const json_t *stored, tb_error *err)
{
    return tb_error_set(err, TB_INVALID,
                        "it was written before, with %" PRId64 " rows, and now has %" PRId64
                        " that are not the same. Skipping them would lose rows and adding them "
                        "would repeat some, so nothing was written. Start the read after what was "
                        "written, or give another `commit_id` to add them all",
                        integer_at(stored, "rows"), integer_at(contents, "rows"));
}

static tb_status check_is_same_job(const json_t *contents, const json_t *stored,
                                   const char *commit_id, tb_error *err)
{
    if (!begins_with(commit_id, TB_JOB_COMMIT_ID) ||
        (is_same_at(contents, stored, "spans") && has_same_rows(contents, stored)))
        return TB_OK;
    return tb_error_set(err, TB_INVALID,
                        "it was written before, with other rows, by a step of the same name that "
                        "read the same topics. If that was this job, give it commit_id='%s'; if "
                        "not, give it a `commit_id` of its own",
                        tb_commit_id_name(commit_id));
}

tb_status tb_contents_compare(json_t *contents, const json_t *stored, const char *commit_id,
                              tb_overlap *out, tb_error *err)
{
    *out = TB_OVERLAP_REPLAY;
    if (integer_at(stored, "version") > CONTENTS_VERSION)
        return tb_error_set(err, TB_UNSUPPORTED, "a newer release of Tiebeam wrote it before");
    if (is_same_at(contents, stored, "run"))
        return TB_OK;
    json_t *spans = json_object_get(contents, "spans"), *last = json_object_get(stored, "spans");
    if (!last && integer_at(stored, "rows") == 0) { /* A batch that found nothing to read. */
        *out = TB_OVERLAP_NONE;
        return TB_OK;
    }
    if (!spans || !last)
        return has_same_rows(contents, stored) ? TB_OK : tb_contents_refuse(contents, stored, err);

    json_t *earlier = json_object_get(stored, "earlier");
    json_auto_t *written = json_object();
    TB_TRY(written ? merge_spans(written, earlier, err) : tb_error_nomem(err));
    TB_TRY(merge_spans(written, last, err));
    if (all_follow(spans, written)) {
        *out = TB_OVERLAP_NONE;
        earlier = written;
    } else if (all_lie_within(spans, written)) {
        return check_is_same_job(contents, stored, commit_id, err);
    } else if (all_lie_within(last, spans) && all_follow(spans, earlier)) {
        TB_TRY(check_is_same_job(contents, stored, commit_id, err));
        *out = TB_OVERLAP_SUPERSET;
    } else {
        return tb_contents_refuse(contents, stored, err);
    }
    return !earlier || json_object_set(contents, "earlier", earlier) == 0 ? TB_OK
                                                                          : tb_error_nomem(err);
}
