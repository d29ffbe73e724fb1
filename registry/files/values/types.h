/* Building the types that surveys give. */
#ifndef TB_FILES_VALUES_TYPES_H
#define TB_FILES_VALUES_TYPES_H

#include <tiebeam/host.h>

/* The kind that holds every value of both, or 0. */
tb_kind tb_kind_holding(tb_kind a, tb_kind b);

/* Makes `*type` a copy, in `arena`, under names that every SDK can hold; false when memory runs
 * out. `spellings`, unless NULL, gains the old names of rows' fields, depth first, each with a
 * terminator. */
TB_MUST_CHECK bool tb_type_rename(tb_type *type, tb_arena *arena, tb_buffer *spellings);

/* The reverse, in the host's memory. It consumes the spellings, and borrows them. A field that has
 * none keeps its name. */
TB_MUST_CHECK bool tb_type_respell(tb_host *host, tb_type *type, tb_bytes *spellings);

/* Moves all that `*type` points to into the host's memory; false when memory runs out. */
TB_MUST_CHECK bool tb_type_keep(tb_host *host, tb_type *type);

#endif
