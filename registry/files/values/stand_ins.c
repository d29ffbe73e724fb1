#include "files/values/stand_ins.h"

enum {
    FIRST_CAPACITY = 16,
    /* JSON's keys can be spelt in endless ways. */
    MAX_ENTRIES = 1 << 18
};

typedef struct tb_stand_in {
    const tb_field *field;
    uint32_t name_hash;
    tb_name_use use;
} tb_stand_in;

static tb_stand_in *slot_for(const tb_stand_ins *self, tb_stand_in wanted)
{
    for (size_t at = wanted.name_hash + (uintptr_t)wanted.field / sizeof(tb_field);; at++) {
        tb_stand_in *slot = &self->entries[at & (self->capacity - 1)];
        if (!slot->field || (slot->field == wanted.field && slot->name_hash == wanted.name_hash))
            return slot;
    }
}

static bool grow(tb_stand_ins *self)
{
    tb_stand_ins old = *self;
    size_t capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    tb_stand_in *entries = calloc(capacity, sizeof *entries);
    if (!entries)
        return false;
    self->entries = entries;
    self->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].field)
            *slot_for(self, old.entries[i]) = old.entries[i];
    free(old.entries);
    return true;
}

tb_status tb_stand_ins_note(tb_stand_ins *self, const tb_field *field, tb_bytes name,
                            tb_name_use use, tb_error *err)
{
    if (2 * self->count >= self->capacity && !grow(self))
        return tb_error_nomem(err);
    tb_stand_in entry = {field, (uint32_t)tb_name_hash(name), use};
    tb_stand_in *slot = slot_for(self, entry);
    if (!slot->field && self->count < MAX_ENTRIES) {
        *slot = entry;
        self->count++;
    }
    if (!slot->field || slot->use == use)
        return TB_OK;
    self->has_conflict = true;
    return tb_error_set(err, TB_UNSUPPORTED,
                        "'%.*s' would be read as '%s' where it comes alone, but some of the data "
                        "has both; name both in `schema`, in double quotes",
                        (int)name.size, name.data, field->name);
}

/* `owners` is zeroed, and has room for each field and then each name. */
static tb_status note_match(tb_stand_ins *self, const tb_type *row, const int32_t *slots,
                            const tb_bytes *names, const int32_t *fields, size_t count,
                            tb_bytes *owners, tb_arena *scratch, tb_error *err)
{
    tb_bytes *spare = owners + row->field_count;
    size_t spare_count = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t field = fields[i];
        if (field < 0 && names[i].size)
            spare[spare_count++] = names[i];
        if (field < 0 || !names[i].size || (slots && slots[field] < 0))
            continue;
        owners[field] = names[i];
        if (!tb_bytes_equal(names[i], tb_name_bytes(row->fields[field].name)))
            TB_TRY(tb_stand_ins_note(self, &row->fields[field], names[i], TB_NAME_STOOD_IN, err));
    }
    if (spare_count == 0)
        return TB_OK;
    /* What the other names would have filled, had the owners not been there. */
    const int32_t *wanted = tb_columns_match(row, spare, spare_count, scratch);
    if (!wanted)
        return tb_error_nomem(err);
    for (size_t i = 0; i < spare_count; i++) {
        int32_t field = tb_columns_candidate(wanted[i]);
        if (field >= 0 && owners[field].size && !tb_bytes_equal(owners[field], spare[i]))
            TB_TRY(
                tb_stand_ins_note(self, &row->fields[field], spare[i], TB_NAME_STOOD_BESIDE, err));
    }
    return TB_OK;
}

tb_status tb_stand_ins_note_match(tb_stand_ins *self, const tb_type *row, const int32_t *slots,
                                  const tb_bytes *names, const int32_t *fields, size_t count,
                                  tb_error *err)
{
    if (!self)
        return TB_OK;
    tb_bytes *owners = calloc(row->field_count + count + 1, sizeof *owners);
    if (!owners)
        return tb_error_nomem(err);
    tb_arena scratch = {0};
    tb_status status = note_match(self, row, slots, names, fields, count, owners, &scratch, err);
    free(owners);
    tb_arena_deinit(&scratch);
    return status;
}

void tb_stand_ins_deinit(tb_stand_ins *self)
{
    free(self->entries);
}
