#include "objects/session.h"

#include "common/arena_printf.h"
#include "common/json.h"
#include "objects/xml.h"
#include "util/clock.h"

void tb_request_add_header(tb_http_request *request, const char *name, const char *value)
{
    size_t count = 0;
    while (request->headers[count].name)
        count++;
    request->headers[count] = (tb_http_header){name, value};
}

static const char *whole_url(const tb_arrow_bucket *bucket, const char *path, tb_arena *arena)
{
    const char *endpoint = bucket->endpoint;
    if (!endpoint && !bucket->is_gcs)
        return tb_arena_printf(arena, "https://s3.%s.amazonaws.com%s", bucket->region, path);
    endpoint = endpoint ? endpoint : "storage.googleapis.com";
    size_t size = strlen(endpoint);
    return tb_arena_printf(arena, "%s%.*s%s", strstr(endpoint, "://") ? "" : "https://",
                           (int)(size - (size && endpoint[size - 1] == '/')), endpoint, path);
}

static tb_status prepare_for_gcs(tb_object_session *session, tb_http_request *request,
                                 tb_arena *arena, tb_error *err)
{
    if (!(request->url = whole_url(&session->bucket, request->url, arena)))
        return tb_error_nomem(err);
    if (session->bucket.anonymous)
        return TB_OK;
    const char *token = session->bucket.token;
    if (!token)
        TB_TRY(tb_session_google_token(session, &token, err));
    const char *authorization = tb_arena_printf(arena, "Bearer %s", token);
    tb_request_add_header(request, "authorization", authorization);
    return authorization ? TB_OK : tb_error_nomem(err);
}

static tb_status prepare_for_s3(tb_object_session *session, tb_http_request *request,
                                tb_arena *arena, tb_error *err)
{
    tb_arrow_bucket bucket;
    TB_TRY(session->arrow->identify(session->store, &bucket, err));
    if (!(request->url = whole_url(&bucket, request->url, arena)))
        return tb_error_nomem(err);
    return bucket.access_key_id ? tb_s3_sign(&bucket, request, arena, err) : TB_OK;
}

static tb_status send_once(tb_object_session *session, tb_http_request request, tb_arena *arena,
                           tb_error *err)
{
    request.route = session->bucket.route;
    session->answer.code = 0;
    if (*request.url == '/')
        TB_TRY((session->bucket.is_gcs ? prepare_for_gcs : prepare_for_s3)(session, &request, arena,
                                                                           err));
    return session->arrow->send(&request, &session->answer, err);
}

/* Whether `text` could give away a credential, or upset a log. */
static bool is_unfit(tb_object_session *session, const char *text)
{
    tb_arrow_bucket bucket = session->bucket;
    tb_error ignored;
    if (!bucket.is_gcs && session->arrow->identify(session->store, &bucket, &ignored) != TB_OK)
        return true;
    const char *secrets[] = {
        bucket.token, bucket.secret_access_key, tb_buffer_text(&session->google_token), "\n", "\r",
        "\x1b"};
    for (size_t i = 0; i < TB_COUNT(secrets); i++)
        if (secrets[i] && *secrets[i] && strstr(text, secrets[i]))
            return true;
    return false;
}

/* Appends the code and the message of an answer that is an error. A token service's description may
 * quote the credentials that it was sent, so that gives only a code. */
static void explain(tb_object_session *session, tb_buffer *out)
{
    tb_buffer *body = &session->answer.body, code = {0}, message = {0};
    json_auto_t *json = json_loads(tb_buffer_text(body), 0, NULL);
    const char *parts[] = {tb_xml_text(tb_buffer_bytes(body), "Code", &code),
                           tb_xml_text(tb_buffer_bytes(body), "Message", &message),
                           tb_json_text(json, "error"),
                           tb_json_text(json_object_get(json, "error"), "message")};
    for (size_t i = 0; i < TB_COUNT(parts); i++)
        if (parts[i] && *parts[i] && !is_unfit(session, parts[i]))
            tb_buffer_printf(out, ": %.400s", parts[i]);
    tb_buffer_deinit(&code);
    tb_buffer_deinit(&message);
}

static tb_status judge(tb_object_session *session, const tb_http_request *request, tb_error *err)
{
    tb_http_answer *answer = &session->answer;
    long code = answer->code;
    /* S3 sends the status of a long copy before it knows how that will end. */
    bool failed_late = code / 100 == 2 && !session->bucket.is_gcs && request->content_type &&
                       strstr(tb_buffer_text(&answer->body), "<Error>");
    if (code / 100 == 2 && !failed_late)
        return TB_OK;
    tb_buffer reason = {0};
    explain(session, &reason);
    tb_error_format(err, "the server answered with HTTP status %ld%s%s", code,
                    tb_buffer_text(&reason),
                    code == 301 ? "; the bucket may be in another `region`" : "");
    tb_buffer_deinit(&reason);
    if (code == 412 || code == 501)
        return code == 412 ? TB_EXISTS : TB_UNSUPPORTED;
    bool may_pass = failed_late || code == 408 || code == 409 || code == 429 || code >= 500 ||
                    strstr(tb_buffer_text(&answer->body), "<Code>RequestTimeout</Code>");
    return may_pass ? TB_IO : TB_INVALID;
}

tb_status tb_session_send(tb_object_session *session, const tb_http_request *request, tb_error *err)
{
    for (int64_t retries = 0;; retries++) {
        tb_arena arena = {0};
        tb_status status = send_once(session, *request, &arena, err);
        tb_arena_deinit(&arena);
        bool is_answered = status == TB_OK;
        if (is_answered)
            status = judge(session, request, err);
        int64_t pause_ms = status == TB_IO ? tb_retry_pause_ms(retries, is_answered) : -1;
        if (pause_ms < 0)
            return status;
        tb_clock_sleep_ms(pause_ms);
    }
}
