#include "query/engine/from_vectors.h"

#include "columns/builder.h"

static bool is_null(const uint64_t *validity, idx_t at)
{
    return validity && !(validity[at / 64] >> at % 64 & 1);
}

__attribute__((always_inline)) static inline tb_int128 read_integer(uint8_t width, const void *data,
                                                                    idx_t at)
{
    if (width == 8)
        return ((const int64_t *)data)[at];
    if (width == 4)
        return ((const int32_t *)data)[at];
    if (width == 2)
        return ((const int16_t *)data)[at];
    if (width == 1)
        return ((const int8_t *)data)[at];
    tb_int128 number;
    memcpy(&number, (const char *)data + at * sizeof number, sizeof number);
    return number;
}

/* Most HUGEINTs are small sums, so a value of 16 bytes travels without those that repeat its sign.
 */
static tb_value trim_sign(const char *bytes)
{
    int64_t halves[2];
    memcpy(halves, bytes, sizeof halves);
    bool is_small = halves[1] == (halves[0] < 0 ? -1 : 0);
    return tb_blob(bytes,
                   is_small ? (size_t)(71 - __builtin_clrsbll(halves[0])) / 8 : sizeof halves);
}

static tb_value read_bytes(uint8_t width, const void *data, idx_t at)
{
    if (width)
        return trim_sign((const char *)data + at * width);
    const duckdb_string_t *text = (const duckdb_string_t *)data + at;
    uint32_t size = text->value.inlined.length;
    bool is_inlined = size <= sizeof text->value.inlined.inlined;
    return tb_blob(is_inlined ? text->value.inlined.inlined : text->value.pointer.ptr, size);
}

static bool read_nested(const tb_layout *layout, duckdb_vector vector, idx_t at, tb_value *out,
                        tb_arena *arena)
{
    duckdb_list_entry run = {at, 1};
    duckdb_vector holder = vector;
    if (layout->array_size) {
        run = (duckdb_list_entry){at * layout->array_size, layout->array_size};
        holder = tb_duck.array_vector_get_child(vector);
    } else if (layout->carrier.kind != TB_ROW) {
        run = ((const duckdb_list_entry *)tb_duck.vector_get_data(vector))[at];
        holder = tb_duck.list_vector_get_child(vector);
    }
    uint32_t parts = layout->carrier.field_count;
    tb_value *items = tb_arena_array(arena, run.length * parts, sizeof *items);
    *out = tb_nested(items, run.length * parts);
    bool is_read = items != NULL;
    for (uint32_t i = 0; is_read && run.length && i < parts; i++)
        is_read = tb_vector_to_values(
            &layout->children[i],
            layout->carrier.kind == TB_ARRAY ? holder : tb_duck.struct_vector_get_child(holder, i),
            run.offset, run.length, items + i, parts, arena);
    return is_read;
}

bool tb_vector_to_values(const tb_layout *layout, duckdb_vector vector, idx_t start, size_t count,
                         tb_value *out, size_t stride, tb_arena *arena)
{
    tb_kind kind = layout->carrier.kind;
    uint8_t width = layout->width;
    const uint64_t *validity = tb_duck.vector_get_validity(vector);
    const void *data = tb_kind_is_nested(kind) ? NULL : tb_duck.vector_get_data(vector);
    bool is_plain = width && kind != TB_FLOAT && kind != TB_DECIMAL && kind != TB_BYTES;
    tb_decimal *decimals = NULL;
    if (kind == TB_DECIMAL && !(decimals = tb_arena_array(arena, count, sizeof *decimals)))
        return false;
    for (idx_t at = start; at < start + count; at++, out += stride) {
        if (is_null(validity, at)) {
            *out = tb_null();
        } else if (!data) {
            if (!read_nested(layout, vector, at, out, arena))
                return false;
        } else if (is_plain) {
            *out = tb_integer((int64_t)read_integer(width, data, at));
        } else if (decimals) {
            *decimals = tb_decimal_of(read_integer(width, data, at), layout->carrier.scale);
            *out = tb_decimal_value(decimals++);
        } else {
            *out =
                kind == TB_FLOAT ? tb_real(((const float *)data)[at]) : read_bytes(width, data, at);
        }
    }
    return true;
}

static bool gather_bytes(uint8_t width, const void *data, size_t count, const void **buffers,
                         tb_arena *arena)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += is_null(buffers[0], i) ? 0 : read_bytes(width, data, i).size;
    int32_t *offsets = tb_arena_array(arena, count + 1, sizeof *offsets);
    char *bytes = total <= INT32_MAX ? tb_arena_alloc(arena, total + 1) : NULL;
    if (!offsets || !bytes)
        return false;
    offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        tb_value value = is_null(buffers[0], i) ? tb_text("") : read_bytes(width, data, i);
        memcpy(bytes + offsets[i], value.data, value.size);
        offsets[i + 1] = offsets[i] + (int32_t)value.size;
    }
    buffers[1] = offsets;
    buffers[2] = bytes;
    return true;
}

static const void *pack_booleans(const uint8_t *values, size_t count, tb_arena *arena)
{
    uint8_t *bits = tb_arena_alloc(arena, count / 8 + 1);
    if (!bits)
        return NULL;
    memset(bits, 0, count / 8 + 1);
    for (size_t i = 0; i < count; i++)
        bits[i / 8] |= (uint8_t)((values[i] & 1) << i % 8);
    return bits;
}

static const void *widen_decimals(uint8_t width, const void *data, size_t count, tb_arena *arena)
{
    char *wide = tb_arena_array(arena, count, sizeof(tb_int128));
    for (size_t i = 0; wide && i < count; i++) {
        tb_int128 number = read_integer(width, data, i);
        memcpy(wide + i * sizeof number, &number, sizeof number);
    }
    return wide;
}

bool tb_vector_to_array(const tb_layout *layout, duckdb_vector vector, size_t count,
                        tb_arrow_array *out, tb_arena *arena)
{
    tb_kind kind = layout->carrier.kind;
    const void **buffers = tb_arena_array(arena, 3, sizeof *buffers);
    if (!buffers)
        return false;
    const void *data = buffers[1] = tb_duck.vector_get_data(vector);
    buffers[0] = tb_duck.vector_get_validity(vector);
    *out = (tb_arrow_array){.length = (int64_t)count,
                            .null_count = buffers[0] ? -1 : 0,
                            .n_buffers = tb_array_has_offsets(kind) ? 3 : 2,
                            .buffers = buffers,
                            .release = tb_array_forget};
    out->null_count = (int64_t)tb_array_count_nulls(out, 0, count);
    if (tb_array_has_offsets(kind))
        return gather_bytes(layout->width, data, count, buffers, arena);
    if (kind == TB_BOOLEAN)
        buffers[1] = pack_booleans(data, count, arena);
    else if (layout->width != tb_array_width(kind))
        buffers[1] = widen_decimals(layout->width, data, count, arena);
    return buffers[1] != NULL;
}
