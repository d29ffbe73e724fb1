/* AWS Signature Version 4. libcurl can sign too, but Debian 12's puts x-amz-copy-source-range
 * before x-amz-copy-source, and so cannot copy a part. */
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "common/arena_printf.h"
#include "objects/session.h"

typedef struct hex_digest {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
} hex_digest;

static hex_digest to_hex(const unsigned char *digest)
{
    hex_digest hex;
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", digest[i]);
    return hex;
}

static hex_digest hash(tb_bytes data)
{
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    SHA256((const unsigned char *)data.data, data.size, digest);
    return to_hex(digest);
}

/* Each of `texts` is signed with the signature of the one before. */
static hex_digest sign_in_turn(const char *secret, const char *const *texts, size_t count)
{
    unsigned char key[SHA256_DIGEST_LENGTH] = {0}, next[SHA256_DIGEST_LENGTH] = {0};
    for (size_t i = 0; i < count; i++) {
        HMAC(EVP_sha256(), i ? (const void *)key : secret, (int)(i ? sizeof key : strlen(secret)),
             (const unsigned char *)texts[i], strlen(texts[i]), next, NULL);
        memcpy(key, next, sizeof key);
    }
    return to_hex(key);
}

static int compare_headers(const void *a, const void *b)
{
    return strcmp(((const tb_http_header *)a)->name, ((const tb_http_header *)b)->name);
}

/* `out` has room for the request's headers, its content type, and an end with no name. */
static void sort_headers(const tb_http_request *request, tb_http_header *out)
{
    size_t count = 0;
    for (; request->headers[count].name; count++)
        out[count] = request->headers[count];
    if (request->content_type)
        out[count++] = (tb_http_header){"content-type", request->content_type};
    qsort(out, count, sizeof *out, compare_headers);
    out[count] = (tb_http_header){NULL};
}

static void append_header_names(const tb_http_header *headers, tb_buffer *out)
{
    for (size_t i = 0; headers[i].name; i++)
        tb_buffer_printf(out, "%s%s", i ? ";" : "", headers[i].name);
}

static void append_canonical_request(const char *method, const char *path,
                                     const tb_http_header *headers, const char *body_hash,
                                     tb_buffer *out)
{
    size_t path_size = strcspn(path, "?");
    tb_buffer_printf(out, "%s\n%.*s\n%s\n", method, (int)path_size, path,
                     path + path_size + (path[path_size] == '?'));
    for (const tb_http_header *header = headers; header->name; header++)
        tb_buffer_printf(out, "%s:%s\n", header->name, header->value);
    tb_buffer_printf(out, "\n");
    append_header_names(headers, out);
    tb_buffer_printf(out, "\n%s", body_hash);
}

tb_status tb_s3_sign(const tb_arrow_bucket *bucket, tb_http_request *request, tb_arena *arena,
                     tb_error *err)
{
    struct tm utc;
    char now[32], day[16];
    gmtime_r(&(time_t){time(NULL)}, &utc);
    strftime(now, sizeof now, "%Y%m%dT%H%M%SZ", &utc);
    strftime(day, sizeof day, "%Y%m%d", &utc);
    const char *authority = strstr(request->url, "://") + 3, *path = strchr(authority, '/');
    const char *host = tb_arena_copy(arena, authority, (size_t)(path - authority));
    const char *date = tb_arena_strdup(arena, now);
    const char *body_hash = tb_arena_strdup(arena, hash(request->body).text);
    const char *scope = tb_arena_printf(arena, "%s/%s/s3/aws4_request", day, bucket->region);
    const char *secret = tb_arena_printf(arena, "AWS4%s", bucket->secret_access_key);
    if (!host || !date || !body_hash || !scope || !secret)
        return tb_error_nomem(err);
    tb_request_add_header(request, "host", host);
    tb_request_add_header(request, "x-amz-content-sha256", body_hash);
    tb_request_add_header(request, "x-amz-date", date);
    if (bucket->token)
        tb_request_add_header(request, "x-amz-security-token", bucket->token);
    tb_http_header headers[TB_COUNT(request->headers) + 1];
    sort_headers(request, headers);

    tb_buffer text = {0};
    append_canonical_request(request->method, path, headers, body_hash, &text);
    hex_digest request_hash = hash(tb_buffer_bytes(&text));
    text.size = 0;
    tb_buffer_printf(&text, "AWS4-HMAC-SHA256\n%s\n%s\n%s", now, scope, request_hash.text);
    const char *steps[] = {day, bucket->region, "s3", "aws4_request", tb_buffer_text(&text)};
    hex_digest signature = sign_in_turn(secret, steps, TB_COUNT(steps));
    text.size = 0;
    tb_buffer_printf(
        &text, "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=", bucket->access_key_id, scope);
    append_header_names(headers, &text);
    tb_buffer_printf(&text, ", Signature=%s", signature.text);
    const char *authorization = text.failed ? NULL : tb_arena_strdup(arena, text.data);
    tb_buffer_deinit(&text);
    tb_request_add_header(request, "authorization", authorization);
    return authorization ? TB_OK : tb_error_nomem(err);
}
