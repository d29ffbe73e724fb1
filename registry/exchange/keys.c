#include "exchange/keys.h"

#include <xxhash.h>

#include "common/key.h"

uint64_t tb_hash_bytes(tb_bytes bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

/* Leaves only the size in `bytes`, since the buffer may yet move. */
static tb_row_key append_key(const tb_exchange_side *side, size_t key_count, const tb_value *fields,
                             tb_buffer *out)
{
    size_t start = out->size;
    bool is_null = false;
    for (size_t i = 0; i < key_count; i++) {
        uint32_t field = side->keys[i];
        is_null |= fields[field].is_null;
        tb_key_append(&side->row.fields[field].type, fields[field], out);
    }
    return (tb_row_key){.bytes.size = out->size - start, .is_null = is_null};
}

tb_status tb_row_keys_read(tb_row_keys *keys, const tb_exchange_spec *spec, int side,
                           const tb_value *rows, size_t count, tb_error *err)
{
    if (spec->integer_key) {
        uint32_t field = spec->sides[side].keys[0];
        for (size_t i = 0; i < count; i++) {
            const tb_value *value = &rows[i].items[field];
            keys->items[i].hash = tb_hash_integer(value->is_null ? 0 : (uint64_t)value->i64);
            keys->items[i].is_null = value->is_null;
        }
        return TB_OK;
    }

    keys->bytes.size = 0;
    for (size_t i = 0; i < count; i++)
        keys->items[i] =
            append_key(&spec->sides[side], spec->key_count, rows[i].items, &keys->bytes);
    TB_TRY(tb_buffer_check(&keys->bytes, err));
    const char *next = keys->bytes.data;
    for (size_t i = 0; i < count; i++) {
        tb_row_key *key = &keys->items[i];
        key->bytes.data = next;
        key->hash = tb_hash_bytes(key->bytes);
        next += key->bytes.size;
    }
    return TB_OK;
}

void tb_row_keys_deinit(tb_row_keys *keys)
{
    tb_buffer_deinit(&keys->bytes);
}
