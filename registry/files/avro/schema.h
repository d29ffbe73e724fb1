/* Avro schemas, and their counterparts among Tiebeam's types. Safe from any thread. */
#ifndef TB_FILES_AVRO_SCHEMA_H
#define TB_FILES_AVRO_SCHEMA_H

#include <tiebeam/value.h>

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
} tb_avro_kind;

typedef enum tb_avro_meaning {
    TB_AVRO_PLAIN,
    TB_AVRO_DATE,
    TB_AVRO_MILLIS,
    TB_AVRO_MICROS,
    TB_AVRO_NANOS,
    TB_AVRO_DECIMAL,
    TB_AVRO_DECIMAL_TEXT, /* Ours: a decimal whose scale varies. */
} tb_avro_meaning;

/* A schema is a tree: each use of a named type has a copy of its own. */
typedef struct tb_avro_node {
    tb_avro_kind kind;
    tb_avro_meaning meaning;
    uint8_t precision;
    uint8_t scale;
    size_t size;  /* Of a fixed. */
    size_t count; /* Of children, or of an enum's names. A map has two: its key and its value. */
    struct tb_avro_node *children;
    tb_bytes *names; /* Of a record's fields, or of an enum's symbols. */

    /* Set by the decoder. */
    const tb_type *target; /* NULL for a value that is skipped. */
    int32_t field;         /* Its place in the row that its parent gives, or -1. */
    bool gives_members;    /* A union that gives a row, with a field for each branch. */
} tb_avro_node;

/* Gives a record, in `arena`. Any other schema becomes the record's one field, `value`. */
TB_MUST_CHECK tb_status tb_avro_schema_parse(tb_bytes json, tb_arena *arena, tb_avro_node **out,
                                             tb_error *err);

/* The type that holds every value of the schema, in `arena`; false when memory runs out. */
TB_MUST_CHECK bool tb_avro_schema_type(const tb_avro_node *node, tb_arena *arena, tb_type *out);

/* The same, under the schema's own names. */
TB_MUST_CHECK bool tb_avro_spelt_type(const tb_avro_node *node, tb_arena *arena, tb_type *out);

/* For a union: the kind that holds all of its branches but null, or 0 if none does. */
tb_kind tb_avro_union_kind(const tb_avro_node *node);

/* The kind that tb_avro_schema_type gives. */
tb_kind tb_avro_node_kind(const tb_avro_node *node);

#endif
