/* Python's Any, in which a value of any type travels behind a tag. Only options may be sent so.
 *
 * Beam Python forces an option into the type that discovery gave: "xy" becomes the list [x, y],
 * "false" becomes true, and 2.75 becomes 2. It leaves alone what it puts in a row of one Any. */
#ifndef TB_DATA_PYTHON_ANY_H
#define TB_DATA_PYTHON_ANY_H

#include <tiebeam/value.h>

#define TB_PYTHON_ANY_URN "beam:logical:pythonsdk_any:v1"

/* What an Any decodes to: a row in which at most one field is not null. */
extern const tb_type tb_python_any_type;

TB_MUST_CHECK tb_status tb_python_any_decode(tb_bytes *in, tb_arena *arena, tb_value *out,
                                             tb_error *err);

/* If this is a row of one Any, replaces it with the value inside. */
void tb_python_any_unwrap(const tb_type **type, tb_value *value);

#endif
