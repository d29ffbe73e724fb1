/* Avro schemas, and their counterparts among Tiebeam's types. Safe from any thread. */
#ifndef TB_FILES_AVRO_SCHEMA_H
#define TB_FILES_AVRO_SCHEMA_H

#include "files/values/shape.h"

typedef enum tb_avro_kind {
    TB_AVRO_NULL,
    TB_AVRO_BOOLEAN,
    TB_AVRO_INT,
    TB_AVRO_LONG,
    TB_AVRO_FLOAT,
    TB_AVRO_DOUBLE,
    TB_AVRO_BYTES,
    TB_AVRO_STRING,
    TB_AVRO_FIXED,
    TB_AVRO_ENUM,
    TB_AVRO_ARRAY,
    TB_AVRO_MAP,
    TB_AVRO_RECORD,
    TB_AVRO_UNION,
    TB_AVRO_ANCESTOR, /* A record, inside itself. */
} tb_avro_kind;

typedef enum tb_avro_meaning {
    TB_AVRO_PLAIN,
    TB_AVRO_DATE,
    TB_AVRO_MILLIS,
    TB_AVRO_MICROS,
    TB_AVRO_NANOS,
    TB_AVRO_TIME_MILLIS,
    TB_AVRO_TIME_MICROS,
    TB_AVRO_DURATION,
    TB_AVRO_UUID, /* As a fixed. */
    TB_AVRO_DECIMAL,
    TB_AVRO_DECIMAL_TEXT, /* Ours: a decimal whose scale varies. */
} tb_avro_meaning;

/* A schema is a tree: each use of a named type has a copy of its own. */
typedef struct tb_avro_node {
    tb_avro_kind kind;
    tb_avro_meaning meaning;
    bool is_local;     /* A timestamp with no zone. */
    uint8_t precision; /* 0 for over 38 digits. */
    int32_t scale;
    size_t size;  /* Of a fixed; or how deep an ancestor is met. */
    size_t count; /* Of children, or of an enum's names. A map has two: its key and its value. */
    struct tb_avro_node *children;
    tb_bytes *names;            /* Of a record's fields, or of an enum's symbols. */
    const char *default_symbol; /* Of an enum, or NULL. */
    const struct tb_avro_node *ancestor;
    tb_label type_name; /* Of a named type: its full name, with its simple names as aliases. */

    /* Of a record's field. */
    const char *const *aliases;
    size_t alias_count;
    const char *fallback; /* Its default as JSON, or NULL. */

    /* Set by the decoder. */
    const tb_type *target; /* NULL for a value that is skipped. */
    int32_t field;         /* Its place in the row that its parent gives, or -1. */
    tb_stored stored;
    tb_style style;     /* Of text that is read as another type. */
    bool is_verbatim;   /* It needs no conversion. */
    bool is_implied;    /* A union of one branch that the writer does not have. */
    const char *misfit; /* Why a union's branch cannot be read, if so. */
    tb_value *blank;    /* The row that it gives, before any field is read. */
} tb_avro_node;

/* Gives a record, in `arena`. Any other schema becomes the record's one field, `value`. */
TB_MUST_CHECK tb_status tb_avro_schema_parse(tb_bytes json, tb_arena *arena, tb_avro_node **out,
                                             tb_error *err);

/* A deep copy, in `arena`, that is not bound; false when memory runs out. */
TB_MUST_CHECK bool tb_avro_node_copy(const tb_avro_node *node, tb_arena *arena, tb_avro_node *out);

/* The row type that holds every value of the schema, in `arena`. */
TB_MUST_CHECK tb_status tb_avro_schema_type(const tb_avro_node *record, tb_arena *arena,
                                            tb_type *out, tb_error *err);

/* The shape of the file at `path`, in `arena`, with the fields' nodes as origins; false when memory
 * runs out. */
TB_MUST_CHECK bool tb_avro_shape(const tb_avro_node *record, const char *path, tb_arena *arena,
                                 tb_shape *out);

tb_stored tb_avro_stored(const tb_avro_node *node);

/* What a union knows its branch by. */
tb_label tb_avro_branch(const tb_avro_node *node);

/* The kind that tb_avro_schema_type gives. */
tb_kind tb_avro_node_kind(const tb_avro_node *node);

#endif
