#include "expansion/python_names.h"

#include "util/python_names.h"

tb_status tb_python_check_names(const tb_type *type, tb_error *err)
{
    for (uint32_t i = 0; i < type->field_count; i++) {
        const char *name = type->fields[i].name;
        if (type->kind == TB_ROW && !tb_python_is_field_name(name))
            return tb_error_set(err, TB_UNSUPPORTED,
                                "Beam's Python SDK cannot hold a field named '%s': a name must be "
                                "an identifier that starts with a letter and is no keyword. Rename "
                                "it with AS in an expression or with a read's `schema` option, or "
                                "leave it out with `columns`",
                                name);
        TB_TRY(tb_python_check_names(&type->fields[i].type, err));
    }
    return TB_OK;
}
