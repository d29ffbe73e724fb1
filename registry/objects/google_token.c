/* Google's application default credentials (AIP-4110). Arrow finds them for its own requests but
 * does not give them out, so this looks in the same places, in the same order. */
#include <errno.h>
#include <limits.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <unistd.h>

#include "common/json.h"
#include "common/percent.h"
#include "objects/session.h"

#define SCOPE "https://www.googleapis.com/auth/devstorage.read_write"

enum {
    ASSERTION_SECONDS = 3600,
    RENEWAL_MARGIN_SECONDS = 240,
    MOST_SIGNATURE_BYTES = 2048
};

static tb_status need(const json_t *credentials, const char *name, const char **value,
                      tb_error *err)
{
    *value = tb_json_text(credentials, name);
    return *value ? TB_OK : tb_error_set(err, TB_INVALID, "it has no '%s'", name);
}

static void append_base64url(tb_bytes data, tb_buffer *out)
{
    char *text = tb_buffer_reserve(out, data.size / 3 * 4 + 5);
    if (!text)
        return;
    EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)data.data, (int)data.size);
    for (; *text && *text != '='; text++, out->size++)
        *text = (char)(*text == '+' ? '-' : *text == '/' ? '_' : *text);
}

static void append_jwt_part(const json_t *part, tb_buffer *out)
{
    char *text = json_dumps(part, JSON_COMPACT);
    out->failed |= !text;
    if (text)
        append_base64url(tb_bytes_of(text, strlen(text)), out);
    free(text);
}

/* Signs what `out` holds from `start` on. */
static tb_status append_signature(const char *pem, size_t start, tb_buffer *out, tb_error *err)
{
    TB_TRY(tb_buffer_check(out, err));
    unsigned char signature[MOST_SIGNATURE_BYTES];
    size_t size = sizeof signature;
    char no_passphrase[] = ""; /* Or else OpenSSL would ask the terminal for one. */
    BIO *source = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase) : NULL;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    bool is_signed = key && digest && EVP_PKEY_base_id(key) == EVP_PKEY_RSA &&
                     EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, key) == 1 &&
                     EVP_DigestSign(digest, signature, &size, (unsigned char *)out->data + start,
                                    out->size - start) == 1;
    EVP_MD_CTX_free(digest);
    EVP_PKEY_free(key);
    BIO_free(source);
    if (!is_signed)
        return tb_error_set(err, TB_INVALID, "its 'private_key' is not an RSA key in PEM");
    tb_buffer_append_byte(out, '.');
    append_base64url(tb_bytes_of(signature, size), out);
    return TB_OK;
}

/* RFC 7523. */
static tb_status service_account_form(const json_t *credentials, const char *url, tb_buffer *form,
                                      tb_error *err)
{
    const char *email, *key;
    TB_TRY(need(credentials, "client_email", &email, err));
    TB_TRY(need(credentials, "private_key", &key, err));
    json_int_t now = time(NULL);
    json_auto_t *header = json_pack("{ss ss ss*}", "alg", "RS256", "typ", "JWT", "kid",
                                    tb_json_text(credentials, "private_key_id"));
    json_auto_t *claims = json_pack("{ss ss ss sI sI}", "iss", email, "scope", SCOPE, "aud", url,
                                    "iat", now, "exp", now + ASSERTION_SECONDS);
    tb_buffer_printf(form, "grant_type=");
    tb_percent_encode("urn:ietf:params:oauth:grant-type:jwt-bearer", "", form);
    tb_buffer_printf(form, "&assertion=");
    size_t start = form->size;
    append_jwt_part(header, form);
    tb_buffer_append_byte(form, '.');
    append_jwt_part(claims, form);
    return append_signature(key, start, form, err);
}

/* RFC 6749, section 6. */
static tb_status user_form(const json_t *credentials, tb_buffer *form, tb_error *err)
{
    static const char *const names[] = {"client_id", "client_secret", "refresh_token"};
    tb_buffer_printf(form, "grant_type=refresh_token");
    for (size_t i = 0; i < TB_COUNT(names); i++) {
        const char *value;
        TB_TRY(need(credentials, names[i], &value, err));
        tb_buffer_printf(form, "&%s=", names[i]);
        tb_percent_encode(value, "", form);
    }
    return TB_OK;
}

static tb_status fetch_token(tb_object_session *session, const tb_http_request *request,
                             tb_error *err)
{
    time_t asked = time(NULL);
    TB_TRY(tb_session_send(session, request, err));
    json_auto_t *answer = json_loads(tb_buffer_text(&session->answer.body), 0, NULL);
    const char *token = tb_json_text(answer, "access_token");
    if (!token)
        return tb_error_set(err, TB_INVALID, "the server's answer has no token");
    session->google_token.size = 0;
    tb_buffer_printf(&session->google_token, "%s", token);
    TB_TRY(tb_buffer_check(&session->google_token, err));
    session->google_token_expiry = asked + (int32_t)tb_json_integer(answer, "expires_in");
    return TB_OK;
}

static tb_status ask_with_file(tb_object_session *session, const char *path, tb_buffer *form,
                               tb_error *err)
{
    if (access(path, R_OK) != 0)
        return tb_error_set(err, TB_INVALID, "%s", strerror(errno));
    /* The parser's own message would quote the file. */
    json_auto_t *credentials = json_load_file(path, 0, NULL);
    if (!credentials)
        return tb_error_set(err, TB_INVALID, "it is not JSON");
    const char *type, *url = tb_json_text(credentials, "token_uri");
    url = url ? url : "https://oauth2.googleapis.com/token";
    if (*url == '/')
        return tb_error_set(err, TB_INVALID, "its 'token_uri' is not a URL");
    TB_TRY(need(credentials, "type", &type, err));
    if (strcmp(type, "service_account") == 0)
        TB_TRY(service_account_form(credentials, url, form, err));
    else if (strcmp(type, "authorized_user") == 0)
        TB_TRY(user_form(credentials, form, err));
    else
        return tb_error_set(err, TB_UNSUPPORTED,
                            "a commit cannot use the type '%s'; give the storage option 'token'",
                            type);
    TB_TRY(tb_buffer_check(form, err));
    tb_http_request request = {"POST", url, .content_type = "application/x-www-form-urlencoded",
                               .body = tb_buffer_bytes(form)};
    return fetch_token(session, &request, err);
}

static tb_status ask_metadata_service(tb_object_session *session, tb_buffer *url, tb_error *err)
{
    const char *host = getenv("GCE_METADATA_ROOT");
    tb_buffer_printf(url, "http://%s/computeMetadata/v1/instance/service-accounts/default/token",
                     host ? host : "metadata.google.internal.");
    TB_TRY(tb_buffer_check(url, err));
    tb_http_request request = {"GET", url->data, {{"Metadata-Flavor", "Google"}}};
    return fetch_token(session, &request, err);
}

/* NULL when there is none. */
static const char *find_file(char room[PATH_MAX])
{
    const char *named = getenv("GOOGLE_APPLICATION_CREDENTIALS"), *home = getenv("HOME");
    if (named && *named)
        return named;
    snprintf(room, PATH_MAX, "%s/.config/gcloud/application_default_credentials.json",
             home ? home : "");
    return home && access(room, F_OK) == 0 ? room : NULL;
}

tb_status tb_session_google_token(tb_object_session *session, const char **token, tb_error *err)
{
    if (time(NULL) + RENEWAL_MARGIN_SECONDS >= session->google_token_expiry) {
        char room[PATH_MAX];
        const char *path = find_file(room);
        tb_buffer text = {0};
        tb_status status = path ? ask_with_file(session, path, &text, err)
                                : ask_metadata_service(session, &text, err);
        tb_buffer_deinit(&text);
        /* Nothing has been written, which TB_IO would leave in doubt. */
        if (status != TB_OK)
            return tb_error_wrap(err, status == TB_NOMEM ? status : TB_INVALID,
                                 "getting a Google access token from %s",
                                 path ? path : "the metadata service");
    }
    *token = session->google_token.data;
    return TB_OK;
}
