/* Fitting values to a table's columns, where layout.h finds that their types leave a doubt. */
#ifndef TB_DELTA_CONFORM_H
#define TB_DELTA_CONFORM_H

#include <tiebeam/value.h>

/* Refuses a value that a column of `type` cannot hold exactly, and rescales decimals into `arena`.
 */
TB_MUST_CHECK tb_status tb_delta_conform(const tb_type *type, tb_value *value, tb_arena *arena,
                                         tb_error *err);

#endif
