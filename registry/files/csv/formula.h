/* Text that a spreadsheet would run when it opens a CSV file. Safe from any thread. */
#ifndef TB_FILES_CSV_FORMULA_H
#define TB_FILES_CSV_FORMULA_H

#include <tiebeam/buffer.h>

/* Whether it is an expression after '=', or calls a function or a program after '+', '-' or '@'.
 * Far more text merely begins with a sign, such as "+49 30 1234", "@ann" or "- milk (2 l)", and is
 * not. */
bool tb_is_formula(tb_bytes text);

#endif
