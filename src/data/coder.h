/* Beam's standard coders. A coder is immutable once loaded, and safe to share between threads. */
#ifndef TB_DATA_CODER_H
#define TB_DATA_CODER_H

#include <tiebeam/value.h>

typedef enum tb_coder_kind {
    TB_CODER_BYTES,
    TB_CODER_STRING,
    TB_CODER_BOOL,
    TB_CODER_VARINT,
    TB_CODER_DOUBLE,
    TB_CODER_ROW,
    TB_CODER_KV,
    TB_CODER_ITERABLE,
    TB_CODER_STATE_BACKED_ITERABLE,
    TB_CODER_NULLABLE,
    TB_CODER_LENGTH_PREFIX,
    TB_CODER_SHARDED_KEY, /* As KV<BYTES shard id, key>. */
    /* An unknown coder directly inside a length prefix: its value is the encoded BYTES. */
    TB_CODER_OPAQUE,
    /* These carry no tb_value of their own: see windowed.h. */
    TB_CODER_GLOBAL_WINDOW,
    TB_CODER_INTERVAL_WINDOW,
    TB_CODER_CUSTOM_WINDOW,
    TB_CODER_WINDOWED_VALUE,       /* Components: the element, the window. */
    TB_CODER_PARAM_WINDOWED_VALUE, /* The same. */
    TB_CODER_TIMER,                /* Components: the key, the window. */
} tb_coder_kind;

typedef struct tb_coder {
    tb_coder_kind kind;
    const char *urn;
    tb_bytes payload;
    const struct tb_coder *components[2];
    tb_type type; /* Of the values that it carries; a windowed value's is its element's. */
} tb_coder;

/* What an ITERABLE decodes to (with is_stream set): its elements stay encoded, so a large group is
 * never held twice. */
typedef struct tb_stream {
    const tb_coder *element_coder;
    tb_bytes encoded; /* Nested encodings, back to back. */
    /* When not empty, more elements follow under this runner state key. */
    tb_bytes state_token;
    /* For streams that the harness makes itself; NULL from a coder. */
    const void *source;
} tb_stream;

/* A Coder message, as seen through whichever map holds it. */
typedef struct tb_coder_spec {
    const char *urn;
    tb_bytes payload;
    char *const *component_ids;
    size_t component_count;
} tb_coder_spec;

typedef bool tb_coder_lookup(const void *coders, const char *id, tb_coder_spec *out);

/* A tb_coder_lookup over a protobuf-c map<string, Coder> field. */
typedef struct tb_coder_map {
    const void *entries;
    size_t count;
} tb_coder_map;
tb_coder_lookup tb_coder_map_lookup;

/* Builds the coder `id` in `arena`. TB_UNSUPPORTED names a coder that is not standard. */
TB_MUST_CHECK tb_status tb_coder_load(const char *id, tb_coder_lookup *lookup, const void *coders,
                                      tb_arena *arena, const tb_coder **out, tb_error *err);

/* The plain standard coder for elements of `type`, with urn and payload set for a Coder message.
 * TB_UNSUPPORTED when the type can travel only inside a row. */
TB_MUST_CHECK tb_status tb_coder_for_type(const tb_type *type, tb_arena *arena,
                                          const tb_coder **out, tb_error *err);

/* The first TB_CODER_OPAQUE within `coder`, or NULL. */
const tb_coder *tb_coder_find_opaque(const tb_coder *coder);

/* Consumes one value in the nested encoding. It points into the input and into `arena`. */
TB_MUST_CHECK tb_status tb_coder_decode(const tb_coder *coder, tb_bytes *in, tb_arena *arena,
                                        tb_value *out, tb_error *err);

/* Appends one value in the nested encoding. An ITERABLE may be an array, or a stream that is whole
 * in `encoded`; read any other stream into an array first. */
TB_MUST_CHECK tb_status tb_coder_encode(const tb_coder *coder, tb_value value, tb_buffer *out,
                                        tb_error *err);

/* The same in the outer encoding, where the value is all of the bytes. */
TB_MUST_CHECK tb_status tb_coder_decode_outer(const tb_coder *coder, tb_bytes in, tb_arena *arena,
                                              tb_value *out, tb_error *err);
TB_MUST_CHECK tb_status tb_coder_encode_outer(const tb_coder *coder, tb_value value, tb_buffer *out,
                                              tb_error *err);

#endif
