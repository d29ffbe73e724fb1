/* The names that a field may have in Python, whose rows are named tuples. Java and Go hold any
 * name. Safe from any thread. */
#ifndef TB_UTIL_PYTHON_NAMES_H
#define TB_UTIL_PYTHON_NAMES_H

#include <stdbool.h>

bool tb_python_is_keyword(const char *name);

/* An identifier, in any script, that starts with a letter and is no keyword. */
bool tb_python_is_field_name(const char *name);

#endif
