/* Describes S3's objects with their ETags, which Arrow leaves out. Times are whole seconds, so they
 * cannot tell two versions apart. */
#include "common/calendar.h"
#include "common/parse.h"
#include "common/percent.h"
#include "files/values/names.h"
#include "objects/listing.h"
#include "objects/xml.h"

int64_t tb_s3_revision(const char *etag)
{
    const char *quote = strchr(etag, '"');
    etag = quote ? quote + 1 : etag + strspn(etag, " \t");
    size_t size = strcspn(etag, "\"\r\n");
    return size ? (int64_t)tb_name_hash(tb_bytes_of(etag, size)) : 0;
}

static tb_file_info object_info(int64_t size, int64_t written_s, const char *etag)
{
    int64_t revision = tb_s3_revision(etag);
    written_s = written_s > 0 && written_s < INT64_MAX / 1000 ? written_s : 0;
    return (tb_file_info){false, size, revision ? revision : written_s, written_s * 1000};
}

typedef struct lister {
    tb_object_session *session;
    const char *prefix;
    tb_buffer token; /* For the next page. */
    tb_buffer text;
} lister;

static tb_status fetch_page(lister *self, int most, tb_error *err)
{
    tb_buffer *url = &self->text;
    url->size = 0;
    tb_buffer_printf(url, "/");
    tb_percent_encode(self->session->bucket.name, "", url);
    tb_buffer_printf(url, "?");
    if (self->token.size) {
        tb_buffer_printf(url, "continuation-token=");
        tb_percent_encode(self->token.data, "", url);
        tb_buffer_printf(url, "&");
    }
    tb_buffer_printf(url, "delimiter=%%2F&list-type=2&max-keys=%d&prefix=", most);
    tb_percent_encode(self->prefix, "", url);
    const char *target = tb_buffer_text(url);
    TB_TRY(tb_buffer_check(url, err));
    TB_TRY(tb_buffer_check(&self->token, err));
    tb_status status = tb_session_send(self->session, &(tb_http_request){"GET", target}, err);
    TB_TRY(self->session->answer.code == 404 ? TB_NOT_FOUND : status);

    tb_bytes page = tb_buffer_bytes(&self->session->answer.body);
    bool has_more = strcmp(tb_xml_text(page, "IsTruncated", &self->text), "true") == 0;
    bool has_token = *tb_xml_text(page, "NextContinuationToken", &self->token);
    if (!strstr(tb_buffer_text(&self->session->answer.body), "ListBucketResult") ||
        (has_more && !has_token))
        return tb_error_set(err, TB_IO, "the server's answer is not a whole listing");
    self->token.size *= has_more;
    return tb_buffer_check(&self->text, err);
}

static tb_status add_object(lister *self, tb_bytes object, tb_file_list *out, tb_error *err)
{
    int64_t size, micros;
    if (!tb_parse_int64(tb_name_bytes(tb_xml_text(object, "Size", &self->text)), &size) ||
        !tb_parse_timestamp(tb_name_bytes(tb_xml_text(object, "LastModified", &self->text)),
                            &micros))
        return tb_error_set(err, TB_INVALID, "the listing has an object with no size or time");
    tb_file_info info = object_info(size, tb_floor_div(micros, TB_MICROS_PER_SECOND),
                                    tb_xml_text(object, "ETag", &self->text));
    return tb_listing_add(self->prefix, tb_xml_text(object, "Key", &self->text), &info, out, err);
}

static tb_status list_pages(lister *self, tb_file_list *out, tb_error *err)
{
    do {
        TB_TRY(fetch_page(self, 1000, err));
        tb_bytes page = tb_buffer_bytes(&self->session->answer.body), entry;
        for (tb_bytes rest = page; tb_xml_next(&rest, "Contents", &entry);)
            TB_TRY(add_object(self, entry, out, err));
        for (tb_bytes rest = page; tb_xml_next(&rest, "CommonPrefixes", &entry);)
            TB_TRY(tb_listing_add(self->prefix, tb_xml_text(entry, "Prefix", &self->text),
                                  &(tb_file_info){.is_folder = true}, out, err));
        TB_TRY(tb_buffer_check(&self->text, err));
    } while (self->token.size);
    return TB_OK;
}

static tb_status find_any_key(lister *self, tb_error *err)
{
    TB_TRY(fetch_page(self, 1, err));
    tb_bytes page = tb_buffer_bytes(&self->session->answer.body), entry;
    if (!*self->prefix || self->token.size || tb_xml_next(&page, "Contents", &entry) ||
        tb_xml_next(&page, "CommonPrefixes", &entry))
        return TB_OK;
    return tb_error_set(err, TB_NOT_FOUND, "there is no such object");
}

/* With no `out`, it only finds whether the folder exists. */
static tb_status list(tb_object_session *session, const char *path, tb_file_list *out,
                      tb_error *err)
{
    tb_arena arena = {0};
    lister self = {session, tb_listing_prefix(session, path, &arena)};
    tb_status status = !self.prefix ? tb_error_nomem(err)
                       : out        ? list_pages(&self, out, err)
                                    : find_any_key(&self, err);
    tb_buffer_deinit(&self.token);
    tb_buffer_deinit(&self.text);
    tb_arena_deinit(&arena);
    return status;
}

tb_status tb_session_list_s3(tb_object_session *session, const char *path, tb_file_list *out,
                             tb_error *err)
{
    return list(session, path, out, err);
}

static tb_status head(tb_object_session *session, const char *path, tb_file_info *info,
                      tb_error *err)
{
    tb_buffer url = {0};
    tb_buffer_printf(&url, "/");
    tb_percent_encode(path, "/", &url);
    const char *target = tb_buffer_text(&url);
    tb_status status = url.failed
                           ? tb_error_nomem(err)
                           : tb_session_send(session, &(tb_http_request){"HEAD", target}, err);
    tb_buffer_deinit(&url);
    const tb_http_answer *answer = &session->answer;
    TB_TRY(status == TB_INVALID && answer->code == 404 ? TB_NOT_FOUND : status);
    *info = object_info(answer->length, answer->modified_s, answer->etag);
    return answer->length >= 0 ? TB_OK : tb_error_set(err, TB_IO, "the server gave no size");
}

tb_status tb_session_stat_s3(tb_object_session *session, const char *path, tb_file_info *info,
                             tb_error *err)
{
    bool may_be_object = *tb_session_key(session, path) && path[strlen(path) - 1] != '/';
    tb_status status = may_be_object ? head(session, path, info, err) : TB_NOT_FOUND;
    /* An empty object may mark a folder. The answer to a HEAD has no body to say why it was
     * refused. */
    if (status == TB_OK ? info->size > 0
                        : status != TB_NOT_FOUND && session->answer.code / 100 != 4)
        return status;
    tb_error listing;
    tb_status listed = list(session, path, NULL, &listing);
    if (listed == TB_OK)
        *info = (tb_file_info){.is_folder = true};
    if (listed == TB_OK || status == TB_OK)
        return TB_OK;
    if (listed == TB_NOT_FOUND && status != TB_NOT_FOUND)
        return status;
    *err = listing;
    return listed;
}
