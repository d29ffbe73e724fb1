/* A field's default, which a schema spells in JSON. */
#ifndef TB_FILES_AVRO_DEFAULT_VALUE_H
#define TB_FILES_AVRO_DEFAULT_VALUE_H

#include "files/avro/schema.h"

/* Appends the `fallback` of a record's field in Avro's binary encoding. TB_INVALID if it is not a
 * value of the field's type. */
TB_MUST_CHECK tb_status tb_avro_default_encode(const tb_avro_node *field, tb_buffer *out,
                                               tb_error *err);

#endif
