/* Reads one version of an object. Arrow reads whichever S3 has at each request, and lets GCS expand
 * an object that has Content-Encoding: gzip, whose size and ranges then mean nothing. */
#include <inttypes.h>

#include "common/percent.h"
#include "objects/listing.h"

enum {
    MOST_RANGE_BYTES = 16 << 20
};

static tb_status get_range(tb_object_session *session, const char *url,
                           const tb_object_version *version, int64_t offset, char *data,
                           size_t size, tb_error *err)
{
    char range[64];
    snprintf(range, sizeof range, "bytes=%" PRId64 "-%" PRId64, offset, offset + (int64_t)size - 1);
    tb_http_request request = {"GET", url, {{"range", range}}};
    if (session->bucket.is_gcs)
        tb_request_add_header(&request, "accept-encoding", "gzip");
    tb_status status = tb_session_send(session, &request, err);
    const tb_http_answer *answer = &session->answer;
    int64_t revision =
        status == TB_OK && !session->bucket.is_gcs ? tb_s3_revision(answer->etag) : 0;
    if (answer->code == 404 || answer->code == 416 ||
        (revision && revision != version->info.revision))
        return tb_error_set(err, TB_NOT_FOUND, "that version of the object is gone");
    TB_TRY(status);
    /* A server may ignore the range. */
    bool is_whole = answer->code != 206;
    if (answer->body.size != (is_whole ? (size_t)version->info.size : size))
        return tb_error_set(err, TB_IO,
                            "the store did not send the object's bytes as they are stored");
    memcpy(data, answer->body.data + (is_whole ? offset : 0), size);
    return TB_OK;
}

tb_status tb_session_read(tb_object_session *session, const char *path,
                          const tb_object_version *version, int64_t offset, char *data, size_t size,
                          tb_error *err)
{
    tb_buffer url = {0};
    if (session->bucket.is_gcs) {
        tb_buffer_printf(&url, "/storage/v1/b/");
        tb_percent_encode(session->bucket.name, "", &url);
        tb_buffer_printf(&url, "/o/");
        tb_percent_encode(tb_session_key(session, path), "", &url);
        tb_buffer_printf(&url, "?alt=media&generation=%" PRId64, version->generation);
    } else {
        tb_buffer_printf(&url, "/");
        tb_percent_encode(path, "/", &url);
    }
    const char *target = tb_buffer_text(&url);
    tb_status status = tb_buffer_check(&url, err);
    for (size_t at = 0; status == TB_OK && at < size; at += MOST_RANGE_BYTES)
        status = get_range(session, target, version, offset + (int64_t)at, data + at,
                           size - at < MOST_RANGE_BYTES ? size - at : MOST_RANGE_BYTES, err);
    tb_buffer_deinit(&url);
    return status;
}
