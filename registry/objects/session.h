/* A connection to one bucket, and the requests to it that Arrow has no call for. Paths are
 * "bucket/key". */
#ifndef TB_OBJECTS_SESSION_H
#define TB_OBJECTS_SESSION_H

#include <time.h>

#include "files/storage/storage.h"
#include "parquet/arrow/adapter.h"

typedef struct tb_object_session {
    const tb_arrow_objects *arrow;
    const tb_string_map *settings;
    void *store;
    tb_arrow_bucket bucket;
    char url[300]; /* "s3://bucket" */
    bool puts_are_conditional;
    tb_buffer described_url; /* Of the latest stat, if `described` has not been used yet. */
    tb_file_info described;
    tb_http_answer answer; /* To the latest request. */
    tb_buffer google_token;
    time_t google_token_expiry;
} tb_object_session;

static inline const char *tb_session_key(const tb_object_session *session, const char *path)
{
    const char *key = path + strlen(session->bucket.name);
    return key + (*key == '/');
}

void tb_request_add_header(tb_http_request *request, const char *name, const char *value);

/* Signs a request whose header names are in lower case, and whose query is escaped and in order.
 * The headers that it adds point into `bucket` and `arena`. */
TB_MUST_CHECK tb_status tb_s3_sign(const tb_arrow_bucket *bucket, tb_http_request *request,
                                   tb_arena *arena, tb_error *err);

/* Sends a request, and again after a fault that may pass. A URL that begins with "/" is the
 * store's, and gets its credentials. Gives TB_EXISTS for a failed precondition. The error has only
 * the answer's code and message, since the rest may repeat the request's credentials. */
TB_MUST_CHECK tb_status tb_session_send(tb_object_session *session, const tb_http_request *request,
                                        tb_error *err);

/* As tb_file_system.put_if_absent. */
TB_MUST_CHECK tb_status tb_session_put_if_absent(tb_object_session *session, const char *path,
                                                 tb_bytes content, tb_error *err);

/* One version of an object. */
typedef struct tb_object_version {
    tb_file_info info;
    int64_t generation; /* On GCS. */
} tb_object_version;

/* Reads bytes that lie within the object, as they are stored. Gives TB_NOT_FOUND if that version is
 * gone. */
TB_MUST_CHECK tb_status tb_session_read(tb_object_session *session, const char *path,
                                        const tb_object_version *version, int64_t offset,
                                        char *data, size_t size, tb_error *err);

/* For S3. The copy appears whole or not at all. */
TB_MUST_CHECK tb_status tb_session_copy_in_parts(tb_object_session *session, const char *from,
                                                 const char *to, int64_t size, tb_error *err);

/* An access token from Google's application default credentials, valid until the next call. */
TB_MUST_CHECK tb_status tb_session_google_token(tb_object_session *session, const char **token,
                                                tb_error *err);

#endif
