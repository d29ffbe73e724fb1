/* Finding a slip of the fingers in a user's schema, which would otherwise read as nulls. */
#include <ctype.h>

#include "files/values/names.h"

enum {
    /* Shorter names that are one letter apart are as likely to be two names. */
    MIN_LOOKALIKE_BYTES = 4
};

static bool same_letters(const char *a, const char *b, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (tolower((uint8_t)a[i]) != tolower((uint8_t)b[i]))
            return false;
    return true;
}

/* Another letter in the place of one is no slip: "height" and "weight" are both meant. */
bool tb_names_one_slip(tb_bytes a, tb_bytes b)
{
    if (a.size < b.size)
        return tb_names_one_slip(b, a);
    if (a.size > b.size + 1 || b.size < MIN_LOOKALIKE_BYTES)
        return false;
    size_t at = 0;
    while (at < b.size && same_letters(a.data + at, b.data + at, 1))
        at++;
    if (at == a.size || !isalpha((uint8_t)a.data[at]))
        return false;
    if (a.size > b.size)
        return same_letters(a.data + at + 1, b.data + at, b.size - at) &&
               (at + 1 < a.size || a.data[at] == 's');
    return at + 1 < a.size && same_letters(a.data + at, b.data + at + 1, 1) &&
           same_letters(a.data + at + 1, b.data + at, 1) &&
           same_letters(a.data + at + 2, b.data + at + 2, a.size - at - 2);
}

tb_status tb_columns_check_slips(const tb_type *row, const int32_t *slots, const tb_bytes *names,
                                 const int32_t *fields, size_t count, tb_arena *arena,
                                 tb_error *err)
{
    bool *is_filled = tb_arena_array(arena, row->field_count, sizeof *is_filled);
    if (!is_filled)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        if (fields[i] >= 0)
            is_filled[fields[i]] = true;
    for (uint32_t field = 0; field < row->field_count; field++) {
        if (is_filled[field] || (slots && slots[field] < 0))
            continue;
        tb_bytes wanted = tb_name_bytes(row->fields[field].name);
        for (size_t i = 0; i < count; i++)
            if (fields[i] < 0 && tb_names_one_slip(wanted, names[i]))
                return tb_error_set(err, TB_INVALID,
                                    "it has no field '%s', but has '%.*s'; correct `schema`, or "
                                    "set `allow_missing_columns` to read nulls",
                                    wanted.data, (int)names[i].size, names[i].data);
    }
    return TB_OK;
}
