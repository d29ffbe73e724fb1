/* A type as the JSON decoder walks it, with the way from a key to its field. */
#ifndef TB_FILES_JSON_PLAN_H
#define TB_FILES_JSON_PLAN_H

#include "files/json/decoder.h"
#include "files/json/key_index.h"
#include "files/values/quick.h"

/* What a key was found to mean. */
typedef struct tb_json_match {
    tb_bytes key;
    int32_t field; /* -1 for none. */
    bool is_exact;
    bool is_remembered; /* So `key` lasts as long as the decoder. */
} tb_json_match;

typedef struct tb_json_node {
    const tb_type *type;
    struct tb_json_node *children; /* One for each of the type's fields. */
    tb_date_memo memo;

    /* For a row: a hash table of its keys, and of others as they are met. */
    tb_json_match *matches;
    size_t match_capacity;
    size_t match_count;
    tb_key_index index;  /* Of its fields' keys. */
    bool has_loose_keys; /* Some field may have a `loose_object` that is the one in hand. */

    /* For a row's field. */
    tb_bytes key;
    tb_bytes opening; /* "key": as it is usually written; empty if it needs escapes. */
    uint64_t last_object;
    bool last_was_exact;
    const char *lookalike; /* For tb_json_check_keys: a key that is one slip of the pen away. */
    tb_json_match loose;   /* The last key that was only like its own, */
    uint64_t loose_object; /* and where that was. */
    const char *noted[2];  /* For each tb_name_use, the remembered key that was last noted. */
} tb_json_node;

struct tb_json_decoder {
    tb_json_node root;
    tb_style style;
    bool refuses_extra_keys;
    bool refuses_extra_nested_keys;
    uint64_t object_count;
    tb_stand_ins *stand_ins; /* NULL for an inferred type. */
    tb_stand_ins own_stand_ins;
    tb_arena arena;
};

/* `scratch` holds nothing that is needed afterwards. */
tb_json_match tb_json_match_key(tb_json_decoder *decoder, tb_json_node *row, tb_bytes key,
                                tb_arena *scratch);

#endif
