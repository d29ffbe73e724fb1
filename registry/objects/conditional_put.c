/* Storing an object only if its key is free. */
#include "common/percent.h"
#include "objects/session.h"
#include "util/random.h"

static tb_status put(tb_object_session *session, const char *path, tb_bytes content, tb_error *err)
{
    tb_http_request request = {"POST", .content_type = "application/octet-stream", .body = content};
    tb_buffer url = {0};
    if (session->bucket.is_gcs) {
        tb_buffer_printf(&url, "/upload/storage/v1/b/");
        tb_percent_encode(session->bucket.name, "", &url);
        tb_buffer_printf(&url, "/o?uploadType=media&ifGenerationMatch=0&name=");
        tb_percent_encode(tb_session_key(session, path), "", &url);
    } else {
        tb_buffer_printf(&url, "/");
        tb_percent_encode(path, "/", &url);
        request.method = "PUT";
        tb_request_add_header(&request, "if-none-match", "*");
    }
    request.url = url.data;
    tb_status status = url.failed ? tb_error_nomem(err) : tb_session_send(session, &request, err);
    tb_buffer_deinit(&url);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "in a conditional write");
}

/* A store that does not know the condition ignores it and overwrites, so try it on a spare key. */
static tb_status prove_conditional(tb_object_session *session, const char *path, tb_error *err)
{
    unsigned long long nonce;
    TB_TRY(tb_random_bytes(&nonce, sizeof nonce, err));
    const char *slash = strrchr(path, '/');
    tb_buffer text = {0};
    tb_buffer_printf(&text, "%.*s/.tiebeam-probe-%016llx", slash ? (int)(slash - path) : -1, path,
                     nonce);
    const char *probe = tb_buffer_text(&text);
    tb_status status = tb_buffer_check(&text, err);
    if (status == TB_OK)
        status = put(session, probe, tb_bytes_of("1", 1), err);
    if (status == TB_OK)
        status = put(session, probe, tb_bytes_of("2", 1), err);
    tb_error ignored;
    if (status == TB_OK || status == TB_EXISTS)
        session->arrow->remove(session->store, probe, &ignored);
    tb_buffer_deinit(&text);

    session->puts_are_conditional = status == TB_EXISTS;
    if (status == TB_OK)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "the store at %s ignores conditional writes, so a commit there "
                            "could overwrite another",
                            session->url);
    return status == TB_EXISTS ? TB_OK : status;
}

tb_status tb_session_put_if_absent(tb_object_session *session, const char *path, tb_bytes content,
                                   tb_error *err)
{
    if (!session->puts_are_conditional)
        TB_TRY(prove_conditional(session, path, err));
    return put(session, path, content, err);
}
