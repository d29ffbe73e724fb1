#include "parquet/arrow/http.h"

#include <curl/curl.h>
#include <strings.h>

enum {
    MOST_ANSWER_BYTES = 64 << 20
};

typedef struct transfer {
    CURL *curl;
    struct curl_slist *headers;
    tb_buffer text;
    char reason[CURL_ERROR_SIZE];
} transfer;

static tb_status add_header(transfer *t, const char *name, const char *value, tb_error *err)
{
    if (strpbrk(value, "\r\n"))
        return tb_error_set(err, TB_INVALID, "the value for %s holds a line break", name);
    t->text.size = 0;
    tb_buffer_printf(&t->text, "%s: %s", name, value);
    struct curl_slist *headers =
        t->text.failed ? NULL : curl_slist_append(t->headers, t->text.data);
    if (!headers)
        return tb_error_nomem(err);
    t->headers = headers;
    return TB_OK;
}

static size_t keep_answer(char *data, size_t size, size_t count, void *target)
{
    tb_buffer *body = target;
    tb_buffer_append(body, data, size * count);
    return body->size <= MOST_ANSWER_BYTES ? size * count : 0;
}

static size_t keep_etag(char *data, size_t size, size_t count, void *target)
{
    tb_http_answer *answer = target;
    size_t start = strlen("etag:"), end = size * count;
    if (end > start && strncasecmp(data, "etag:", start) == 0)
        snprintf(answer->etag, sizeof answer->etag, "%.*s", (int)(end - start), data + start);
    return end;
}

static void set_route(CURL *curl, const tb_http_route *route)
{
    if (route->proxy) {
        curl_easy_setopt(curl, CURLOPT_PROXY, route->proxy);
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
    }
    if (route->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, route->ca_file);
    if (route->ca_folder)
        curl_easy_setopt(curl, CURLOPT_CAPATH, route->ca_folder);
}

static tb_status fail(const transfer *t, CURLcode code, tb_error *err)
{
    const char *reason = *t->reason ? t->reason : curl_easy_strerror(code);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return tb_error_set(
            err, TB_INVALID,
            "%s; name the authorities to trust in SSL_CERT_FILE or, for S3, AWS_CA_BUNDLE", reason);
    /* libcurl's own message would quote a proxy's URL, which may hold a password. */
    bool may_quote_proxy = code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_URL_MALFORMAT;
    return tb_error_set(err, TB_IO, "%s", may_quote_proxy ? curl_easy_strerror(code) : reason);
}

static tb_status perform(transfer *t, const tb_http_request *request, tb_http_answer *answer,
                         tb_error *err)
{
    for (const tb_http_header *header = request->headers; header->name; header++)
        TB_TRY(add_header(t, header->name, header->value, err));
    set_route(t->curl, &request->route);
    if (strcmp(request->method, "HEAD") == 0)
        curl_easy_setopt(t->curl, CURLOPT_NOBODY, 1L);
    if (request->content_type) {
        TB_TRY(add_header(t, "Content-Type", request->content_type, err));
        curl_easy_setopt(t->curl, CURLOPT_POSTFIELDS, request->body.size ? request->body.data : "");
        curl_easy_setopt(t->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
    }
    curl_easy_setopt(t->curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(t->curl, CURLOPT_URL, request->url);
    curl_easy_setopt(t->curl, CURLOPT_PATH_AS_IS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(t->curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(t->curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(t->curl, CURLOPT_HTTPHEADER, t->headers);
    curl_easy_setopt(t->curl, CURLOPT_WRITEFUNCTION, keep_answer);
    curl_easy_setopt(t->curl, CURLOPT_WRITEDATA, &answer->body);
    curl_easy_setopt(t->curl, CURLOPT_HEADERFUNCTION, keep_etag);
    curl_easy_setopt(t->curl, CURLOPT_HEADERDATA, answer);
    curl_easy_setopt(t->curl, CURLOPT_FILETIME, 1L);
    curl_easy_setopt(t->curl, CURLOPT_ERRORBUFFER, t->reason);
    curl_easy_setopt(t->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(t->curl, CURLOPT_CONNECTTIMEOUT, 10L);
    curl_easy_setopt(t->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(t->curl, CURLOPT_LOW_SPEED_TIME, request->content_type ? 300L : 60L);
    CURLcode sent = curl_easy_perform(t->curl);
    if (sent != CURLE_OK)
        return fail(t, sent, err);
    curl_off_t length = -1, modified_s = -1;
    curl_easy_getinfo(t->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    curl_easy_getinfo(t->curl, CURLINFO_FILETIME_T, &modified_s);
    answer->length = length;
    answer->modified_s = modified_s;
    curl_easy_getinfo(t->curl, CURLINFO_RESPONSE_CODE, &answer->code);
    return tb_buffer_check(&answer->body, err);
}

tb_status tb_http_send(const tb_http_request *request, tb_http_answer *answer, tb_error *err)
{
    answer->code = 0;
    answer->body.size = 0;
    *answer->etag = '\0';
    if (!answer->connection)
        answer->connection = curl_easy_init();
    transfer t = {answer->connection};
    if (!t.curl)
        return tb_error_nomem(err);
    tb_status status = perform(&t, request, answer, err);
    curl_easy_reset(t.curl);
    curl_slist_free_all(t.headers);
    tb_buffer_deinit(&t.text);
    return status;
}

void tb_http_hang_up(tb_http_answer *answer)
{
    curl_easy_cleanup(answer->connection);
    tb_buffer_deinit(&answer->body);
    *answer = (tb_http_answer){0};
}
