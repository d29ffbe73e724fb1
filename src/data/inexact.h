/* Types that some SDK's own row coder reads or writes wrongly. */
#ifndef TB_DATA_INEXACT_H
#define TB_DATA_INEXACT_H

#include <tiebeam/type.h>

/* The digits of Python's default decimal context, to which Beam rounds before 2.79. */
#define TB_PYTHON_DECIMAL_DIGITS 28

typedef enum tb_inexact {
    TB_INEXACT_TINYINT = 1,  /* Python takes it as unsigned. */
    TB_INEXACT_DECIMAL = 2,  /* Python rounds it. */
    TB_INEXACT_SMALLINT = 4, /* Go takes it for a varint, before 2.78. */
    TB_INEXACT_IN_PYTHON = TB_INEXACT_TINYINT | TB_INEXACT_DECIMAL,
} tb_inexact;

/* The steps between which and the rest of a pipeline SMALLINTs would meet stock Beam Go. */
#define TB_FROM_GO_STEP "FromStockGo"
#define TB_TO_GO_STEP "ToStockGo"

/* Those anywhere in `type`. */
static inline unsigned tb_inexact_parts(const tb_type *type)
{
    bool is_long = !type->precision || type->precision > TB_PYTHON_DECIMAL_DIGITS;
    unsigned parts = type->kind == TB_TINYINT              ? TB_INEXACT_TINYINT
                     : type->kind == TB_SMALLINT           ? TB_INEXACT_SMALLINT
                     : type->kind == TB_DECIMAL && is_long ? TB_INEXACT_DECIMAL
                                                           : 0;
    for (uint32_t i = 0; i < type->field_count; i++)
        parts |= tb_inexact_parts(&type->fields[i].type);
    return parts;
}

#endif
