/* JSON text to values of a known type, with no tree in between. It works on any bytes, such as a
 * message's. tb_print_json, in common/print.h, is the encoder. A decoder belongs to one thread. */
#ifndef TB_FILES_JSON_DECODER_H
#define TB_FILES_JSON_DECODER_H

#include "files/json/lexer.h"
#include "files/values/spelling.h"
#include "files/values/stand_ins.h"

typedef struct tb_json_decoder tb_json_decoder;

/* Only `type` is required. The decoder borrows what it points to. */
typedef struct tb_json_spec {
    const tb_type *type;
    /* The key of each field of each row in the type, depth first, each with a terminator. A field
     * that has none goes by its name. Keys that are alike match too. */
    tb_bytes keys;
    bool is_inferred;
    bool refuses_extra_keys;
    bool refuses_extra_nested_keys;
    tb_time_options times;
    tb_stand_ins *stand_ins; /* Without these, the decoder keeps its own. */
} tb_json_spec;

TB_MUST_CHECK tb_status tb_json_decoder_new(const tb_json_spec *spec, tb_json_decoder **out,
                                            tb_error *err);
void tb_json_decoder_free(tb_json_decoder *decoder);

/* Decodes the whole of `text`. The value points into it and into `arena`. A missing key is null, a
 * STRING takes any value as its JSON text, and other scalars may be given as strings of their
 * standard text. Bad input gives TB_INVALID, and names the field and the value. */
TB_MUST_CHECK tb_status tb_json_decode(tb_json_decoder *decoder, tb_bytes text, tb_arena *arena,
                                       tb_value *out, tb_error *err);

/* For a row type: decodes the object at the cursor, each field into `row` at its slot. One with a
 * negative slot is only checked to be JSON. */
TB_MUST_CHECK tb_status tb_json_decode_row(tb_json_decoder *decoder, tb_json_cursor *cursor,
                                           const int32_t *slots, tb_arena *arena, tb_value *row,
                                           tb_error *err);

#endif
