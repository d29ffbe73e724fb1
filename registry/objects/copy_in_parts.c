/* S3's multipart copy, for an object that is too large to copy in one request. */
#include <inttypes.h>

#include "common/percent.h"
#include "objects/session.h"
#include "objects/xml.h"

enum {
    USUAL_PARTS = 64,
    LEAST_PART_BYTES = 5 << 20, /* S3's own limit. */
    MOST_PART_BYTES = 1 << 30   /* Quick enough not to time out. */
};

typedef struct copy {
    tb_object_session *session;
    const char *to;
    tb_buffer source;    /* Escaped. */
    tb_buffer upload_id; /* Escaped. */
    tb_buffer parts;     /* The XML that completes the upload. */
    tb_buffer url;
    tb_buffer element;
} copy;

static tb_status send_step(copy *self, tb_http_request request, int part, tb_error *err)
{
    self->url.size = 0;
    tb_buffer_printf(&self->url, "/");
    tb_percent_encode(self->to, "/", &self->url);
    tb_buffer_printf(&self->url, "?");
    if (part)
        tb_buffer_printf(&self->url, "partNumber=%d&", part);
    tb_buffer_printf(&self->url, "%s=%s", self->upload_id.size ? "uploadId" : "uploads",
                     tb_buffer_text(&self->upload_id));
    TB_TRY(tb_buffer_check(&self->url, err));
    request.url = self->url.data;
    request.content_type = request.body.size ? "application/xml" : "application/octet-stream";
    return tb_session_send(self->session, &request, err);
}

/* Valid until the next call. */
static tb_status take_element(copy *self, const char *name, const char **text, tb_error *err)
{
    *text = tb_xml_text(tb_buffer_bytes(&self->session->answer.body), name, &self->element);
    TB_TRY(tb_buffer_check(&self->element, err));
    return **text ? TB_OK : tb_error_set(err, TB_IO, "the server's answer has no %s", name);
}

static tb_status copy_part(copy *self, int part, int64_t start, int64_t end, tb_error *err)
{
    char range[64];
    snprintf(range, sizeof range, "bytes=%" PRId64 "-%" PRId64, start, end - 1);
    tb_http_request request = {"PUT", .headers = {{"x-amz-copy-source", self->source.data},
                                                  {"x-amz-copy-source-range", range}}};
    const char *etag;
    TB_TRY(send_step(self, request, part, err));
    TB_TRY(take_element(self, "ETag", &etag, err));
    tb_buffer_printf(&self->parts, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>", part,
                     etag);
    return TB_OK;
}

static tb_status copy_all(copy *self, int64_t size, tb_error *err)
{
    const char *id;
    TB_TRY(tb_buffer_check(&self->source, err));
    TB_TRY(send_step(self, (tb_http_request){"POST"}, 0, err));
    TB_TRY(take_element(self, "UploadId", &id, err));
    tb_percent_encode(id, "", &self->upload_id);
    TB_TRY(tb_buffer_check(&self->upload_id, err));

    int64_t step = size / USUAL_PARTS + 1;
    step = step < LEAST_PART_BYTES  ? LEAST_PART_BYTES
           : step > MOST_PART_BYTES ? MOST_PART_BYTES
                                    : step;
    tb_buffer_printf(&self->parts, "<CompleteMultipartUpload>");
    int part = 1;
    for (int64_t at = 0; at < size; at += step)
        TB_TRY(copy_part(self, part++, at, size - at < step ? size : at + step, err));
    tb_buffer_printf(&self->parts, "</CompleteMultipartUpload>");
    TB_TRY(tb_buffer_check(&self->parts, err));
    TB_TRY(
        send_step(self, (tb_http_request){"POST", .body = tb_buffer_bytes(&self->parts)}, 0, err));
    const char *etag;
    return take_element(self, "ETag", &etag, err);
}

tb_status tb_session_copy_in_parts(tb_object_session *session, const char *from, const char *to,
                                   int64_t size, tb_error *err)
{
    copy self = {session, to};
    tb_percent_encode(from, "/", &self.source);
    tb_status status = copy_all(&self, size, err);
    tb_error ignored;
    /* The parts of an upload that is neither completed nor aborted are paid for, unseen. */
    if (status != TB_OK && self.upload_id.size &&
        send_step(&self, (tb_http_request){"DELETE"}, 0, &ignored) != TB_OK)
        tb_error_prefix(err, "an incomplete upload may remain");
    tb_buffer_deinit(&self.source);
    tb_buffer_deinit(&self.upload_id);
    tb_buffer_deinit(&self.parts);
    tb_buffer_deinit(&self.url);
    tb_buffer_deinit(&self.element);
    return status;
}
