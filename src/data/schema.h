/* Between Tiebeam's types and Beam's serialised Schema and FieldType messages. Results live in the
 * arena given. */
#ifndef TB_DATA_SCHEMA_H
#define TB_DATA_SCHEMA_H

#include <tiebeam/value.h>

TB_MUST_CHECK tb_status tb_schema_from_beam(tb_bytes schema, tb_arena *arena, tb_type *row,
                                            tb_error *err);

/* The same, but it also takes Python's Any: see python_any.h. */
TB_MUST_CHECK tb_status tb_options_schema_from_beam(tb_bytes schema, tb_arena *arena, tb_type *row,
                                                    tb_error *err);

/* The schema's id is a UUID derived from its fields, so equal rows give equal bytes. */
TB_MUST_CHECK tb_status tb_schema_to_beam(const tb_type *row, tb_arena *arena, tb_bytes *schema,
                                          tb_error *err);

TB_MUST_CHECK tb_status tb_field_type_to_beam(const tb_type *type, tb_arena *arena,
                                              tb_bytes *field_type, tb_error *err);

#endif
