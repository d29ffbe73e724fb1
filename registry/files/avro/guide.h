/* What reading one Avro file needs to know of the others, or of the reader's schema: the other
 * names of each field, its default, and which branches each member of a union stands for.
 *
 * A guide is JSON in the shape of the merged type. Each object may have "names" and "aliases", as
 * objects with those keys; "default", the value as JSON text, or false where the schemas disagree;
 * "union", if it is one; and "children", a list with an object for each of the type's fields.
 * An enum with a default, in the reader's schema, has "symbols" as keys and that "default_symbol".
 */
#ifndef TB_FILES_AVRO_GUIDE_H
#define TB_FILES_AVRO_GUIDE_H

#include "files/avro/schema.h"

/* Appends the guide to a merge of shapes from tb_avro_shape. It binds parts of their schemas. */
TB_MUST_CHECK tb_status tb_avro_guide_print(const tb_shape *merged, bool is_readers,
                                            tb_arena *arena, tb_buffer *out, tb_error *err);

#endif
