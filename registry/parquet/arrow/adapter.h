/* All that Tiebeam asks of Apache Arrow. The adapter is C++ and holds no logic of its own; columns
 * cross through Arrow's C data interface. A handle belongs to one thread, and only that thread is
 * called back. */
#ifndef TB_PARQUET_ARROW_ADAPTER_H
#define TB_PARQUET_ARROW_ADAPTER_H

#include <sys/random.h>
#include <tiebeam/columns.h>
#include <tiebeam/file_format.h>
#include <tiebeam/file_system.h>

typedef struct ArrowSchema tb_arrow_schema;
typedef struct ArrowArray tb_arrow_array;

/* What a row group's footer says of one flat column. */
typedef struct tb_arrow_statistics {
    int64_t null_count; /* -1 when unknown. */
    /* Two values, the least and the greatest, for the caller to release. Zeroed when unknown. */
    tb_arrow_schema schema;
    tb_arrow_array limits;
} tb_arrow_statistics;

typedef tb_status tb_arrow_append(void *target, tb_bytes data, tb_error *err);

/* The target is a tb_buffer. */
static inline tb_status tb_arrow_append_to_buffer(void *target, tb_bytes data, tb_error *err)
{
    tb_buffer_append((tb_buffer *)target, data.data, data.size);
    return tb_buffer_check((tb_buffer *)target, err);
}

/* Formats beside Arrow's own in a Parquet file's schema. The first three are fixed-size binary. */
#define TB_ARROW_FORMAT_INT96 "int96"
#define TB_ARROW_FORMAT_INTERVAL "interval"
#define TB_ARROW_FORMAT_UUID "uuid"
#define TB_ARROW_FORMAT_UNREADABLE "unreadable"

typedef void tb_arrow_visit(void *visitor, tb_bytes key, tb_bytes value);

typedef struct tb_arrow_parquet_reader {
    tb_status (*open)(tb_input *input, void **reader, tb_arrow_schema *schema, int *groups,
                      tb_error *err);
    tb_status (*describe_group)(void *reader, int group, int64_t *offset, int64_t *rows,
                                tb_error *err);
    tb_status (*statistics)(void *reader, int group, int field, tb_arrow_statistics *out,
                            tb_error *err);
    /* What the footer shows that a field takes at the least, decoded, in all groups. */
    tb_status (*field_bytes)(void *reader, int field, double *out, tb_error *err);
    void (*visit_metadata)(void *reader, tb_arrow_visit *visit, void *visitor);
    /* Leaves are the fields that are not nested, counted depth first. Whether the footer shows that
     * one has no values; and whether one of nanoseconds has any that are not whole microseconds, by
     * the footer or, with `probes`, by its first values. */
    tb_status (*is_empty)(void *reader, int leaf, bool *out, tb_error *err);
    tb_status (*has_nanos)(void *reader, int leaf, bool probes, bool *out, tb_error *err);
    /* `fields` ascend. Each batch is a struct of them; `release` is NULL after the last. */
    tb_status (*start_group)(void *reader, int group, const int *fields, size_t count,
                             tb_error *err);
    tb_status (*next_batch)(void *reader, tb_arrow_array *batch, tb_error *err);
    void (*close)(void *reader);
} tb_arrow_parquet_reader;

typedef struct tb_arrow_parquet_writer {
    /* Releases the schema before it returns. */
    tb_status (*create)(tb_arrow_schema *schema, const char *codec, tb_arrow_append *append,
                        void *target, void **writer, tb_error *err);
    /* The first batch must start a group. Its buffers stay in use until the next call returns,
     * which is also when a failure to encode it is reported. */
    tb_status (*write)(void *writer, tb_arrow_array *batch, bool starts_group, tb_error *err);
    tb_status (*finish)(void *writer, tb_error *err);
    void (*discard)(void *writer);
} tb_arrow_parquet_writer;

/* Arrow's IPC stream format. */
typedef struct tb_arrow_ipc {
    /* Writes a stream of one batch. Releases the schema and the batch. `codec` may be NULL. */
    tb_status (*encode)(tb_arrow_schema *schema, tb_arrow_array *batch, const char *codec,
                        tb_arrow_append *append, void *target, tb_error *err);
    /* Copies a whole stream, and checks all of its offsets and text. */
    tb_status (*open)(tb_bytes bytes, void **stream, tb_arrow_schema *schema, tb_error *err);
    /* The batch's `release` is NULL after the last. */
    tb_status (*next_batch)(void *stream, tb_arrow_array *batch, tb_error *err);
    /* Writes a stream of one row of the latest batch. */
    tb_status (*encode_row)(void *stream, int64_t row, tb_arrow_append *append, void *target,
                            tb_error *err);
    void (*close)(void *stream);
} tb_arrow_ipc;

/* The way to a server. What is NULL is libcurl's default. */
typedef struct tb_http_route {
    const char *proxy; /* A URL, or empty for none. */
    const char *ca_file;
    const char *ca_folder;
} tb_http_route;

/* How long to wait before sending a request again, after `retries` earlier repeats; -1 to give up.
 * A store that is busy gets about a minute, and one that cannot be reached a second or two. */
static inline int64_t tb_retry_pause_ms(int64_t retries, bool is_answered)
{
    if (retries >= (is_answered ? 12 : 4))
        return -1;
    int64_t pause_ms = retries < 7 ? INT64_C(100) << retries : 10000;
    /* Workers that were refused together must not come back together. */
    uint8_t jitter = 0;
    return getrandom(&jitter, 1, 0) == 1 ? pause_ms - pause_ms * jitter / 1024 : pause_ms;
}

/* How to reach a bucket. What is NULL comes from the store's usual sources. */
typedef struct tb_arrow_bucket {
    bool is_gcs;
    const char *name;
    const char *endpoint;
    const char *region;
    const char *access_key_id;
    const char *secret_access_key;
    const char *token; /* S3's session token, or an OAuth access token for GCS. */
    bool anonymous;
    tb_http_route route;
} tb_arrow_bucket;

typedef struct tb_http_header {
    const char *name;
    const char *value;
} tb_http_header;

typedef struct tb_http_request {
    const char *method;
    const char *url;
    tb_http_header headers[8]; /* Up to the first with no name. */
    const char *content_type;  /* NULL when there is no body. */
    tb_bytes body;
    tb_http_route route;
} tb_http_request;

/* Starts zeroed. Using it again reuses the connection, until `hang_up`. */
typedef struct tb_http_answer {
    long code;
    tb_buffer body;
    int64_t length;     /* Content-Length, or -1. */
    int64_t modified_s; /* Last-Modified, or -1. */
    char etag[128];
    void *connection;
} tb_http_answer;

/* GCS gives each version of an object its own time. */
static inline tb_file_info tb_gcs_object_info(int64_t size, int64_t written_ms)
{
    tb_file_info info = {false, size, written_ms, written_ms};
    return info;
}

/* Paths are "bucket/key". The calls mean what tb_file_system's do. Only GCS is listed and read
 * through Arrow, which tells nothing of the versions of S3's objects. */
typedef struct tb_arrow_objects {
    tb_status (*connect)(const tb_arrow_bucket *bucket, void **store, tb_error *err);
    void (*disconnect)(void *store);
    tb_status (*stat)(void *store, const char *path, tb_file_info *info, tb_error *err);
    /* This fetches all that lies below the folder, at any depth. */
    tb_status (*list)(void *store, const char *path, tb_file_visitor visit, void *visitor,
                      tb_error *err);
    tb_status (*open)(void *store, const char *path, bool writes, void **file, tb_error *err);
    /* The generation of an open GCS object that has a Content-Encoding, or else 0. */
    tb_status (*encoded_generation)(void *file, int64_t *generation, tb_error *err);
    tb_status (*read_at)(void *file, int64_t offset, void *data, size_t size, size_t *got,
                         tb_error *err);
    tb_status (*append)(void *file, tb_bytes data, tb_error *err);
    tb_status (*finish)(void *file, tb_error *err);
    void (*close)(void *file);
    tb_status (*move)(void *store, const char *from, const char *to, tb_error *err);
    tb_status (*remove)(void *store, const char *path, tb_error *err);
    /* The S3 bucket with the region and keys that are in use now, valid until the next call. */
    tb_status (*identify)(void *store, tb_arrow_bucket *out, tb_error *err);
    /* One request, never repeated. Any answer is TB_OK; TB_IO leaves open whether it took effect.
     */
    tb_status (*send)(const tb_http_request *request, tb_http_answer *answer, tb_error *err);
    void (*hang_up)(tb_http_answer *answer);
    /* Once, when no store is connected. */
    void (*shut_down)(void);
} tb_arrow_objects;

/* The adapter exports one of these, as tb_arrow_adapter. */
typedef struct tb_arrow {
    const tb_arrow_parquet_reader *parquet_reader;
    const tb_arrow_parquet_writer *parquet_writer;
    const tb_arrow_objects *objects;
    const tb_arrow_ipc *ipc;
} tb_arrow;

#endif
