#include "unit.h"

#include "columns/assembly.h"
#include "columns/to_rows.h"
#include "data/type_text.h"

enum {
    ROWS = 300
};

static const char every_kind[] =
    "a BOOLEAN, b TINYINT, c SMALLINT, d INT NOT NULL, e BIGINT, f FLOAT, g DOUBLE, "
    "h DECIMAL(30,2), i STRING, j BYTES NOT NULL, k DATE, l TIMESTAMP, m ARRAY<ARRAY<STRING>>, "
    "n MAP<STRING NOT NULL, DECIMAL(5,0)>, o STRUCT<p INT NOT NULL, q ARRAY<BOOLEAN>>";

static uint32_t draw(uint32_t below)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % below;
}

static tb_value random_value(const tb_type *type, tb_arena *arena)
{
    int64_t number = (int64_t)draw(200) - 100;
    if (type->nullable && draw(4) == 0)
        return tb_null();
    if (type->kind == TB_STRING || type->kind == TB_BYTES)
        return tb_blob(&"abcdefghij"[draw(5)], draw(5));
    if (type->kind == TB_FLOAT || type->kind == TB_DOUBLE)
        return tb_real((double)number / 4);
    if (type->kind == TB_DECIMAL) {
        tb_decimal decimal =
            tb_decimal_of(number * tb_power_of_ten(type->precision - 3), type->scale);
        return tb_decimal_value((const tb_decimal *)tb_arena_copy(arena, &decimal, sizeof decimal));
    }
    if (!tb_kind_is_nested(type->kind))
        return tb_integer(type->kind == TB_BOOLEAN ? number & 1 : number);
    size_t count = (size_t)type->field_count * (type->kind == TB_ROW ? 1 : draw(3));
    tb_value *items = tb_arena_array(arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = random_value(tb_item_type(type, i), arena);
    return tb_nested(items, count);
}

static void assert_same(const tb_type *type, tb_value a, tb_value b)
{
    assert_int_equal(a.is_null, b.is_null);
    if (a.is_null)
        return;
    assert_int_equal(a.size, b.size);
    if (type->kind == TB_STRING || type->kind == TB_BYTES)
        assert_memory_equal(a.data, b.data, a.size);
    else if (type->kind == TB_DECIMAL)
        assert_true(tb_decimal_unscaled(a.decimal) == tb_decimal_unscaled(b.decimal) &&
                    a.decimal->scale == b.decimal->scale);
    else if (!tb_kind_is_nested(type->kind))
        assert_int_equal(a.i64, b.i64);
    for (uint32_t i = 0; tb_kind_is_nested(type->kind) && i < a.size; i++)
        assert_same(tb_item_type(type, i), a.items[i], b.items[i]);
}

typedef struct expected {
    const tb_type *type;
    const tb_value *next;
} expected;

static tb_status compare_rows(void *opaque, const tb_value *rows, size_t count, tb_error *err)
{
    (void)err;
    expected *self = opaque;
    for (size_t i = 0; i < count; i++)
        assert_same(self->type, rows[i], *self->next++);
    return TB_OK;
}

static void assert_holds(const tb_type *type, const tb_arrow_array *batch, const tb_value *rows,
                         size_t count)
{
    tb_error err;
    expected self = {type, rows};
    assert_ok(tb_batch_check_columns(type, NULL, batch, &err));
    assert_ok(tb_batch_visit_rows(type, NULL, batch, compare_rows, &self, &err));
    assert_ptr_equal(self.next, rows + count);
}

typedef struct sample {
    tb_field row;
    tb_value rows[ROWS];
    tb_builder builder;
} sample;

static sample *make_sample(const char *schema, tb_arena *arena)
{
    tb_error err;
    sample *self = tb_arena_array(arena, 1, sizeof *self);
    self->row.name = "row";
    assert_ok(tb_schema_parse(schema, arena, &self->row.type, &err));
    for (size_t i = 0; i < ROWS; i++)
        self->rows[i] = random_value(&self->row.type, arena);
    assert_ok(tb_builder_init(&self->builder, &self->row, TB_COLUMNS_HOLDER, arena, &err));
    assert_ok(tb_builder_add_rows(&self->builder, self->rows, ROWS, &err));
    assert_ok(tb_builder_seal(&self->builder, &err));
    return self;
}

static void any_slice_gives_back_its_rows(void **state)
{
    sample *made = make_sample(every_kind, *state);
    for (size_t start = 0; start <= ROWS; start += 13) {
        size_t count = draw(ROWS - start + 1);
        tb_arrow_array slice = tb_array_slice(&made->builder.array, start, count);
        assert_holds(&made->row.type, &slice, made->rows + start, count);
    }
    tb_builder_deinit(&made->builder);
}

static void slices_and_rows_join_at_any_bit(void **state)
{
    tb_error err;
    tb_builder joined;
    sample *made = make_sample(every_kind, *state);
    assert_ok(tb_builder_init(&joined, &made->row, TB_COLUMNS_HOLDER, *state, &err));
    for (size_t first = 0; first < 10; first++) {
        tb_builder_clear(&joined);
        for (size_t start = first, count; start < ROWS; start += count) {
            count = 1 + draw(ROWS - start < 90 ? ROWS - start : draw(2) ? 90 : 3);
            tb_arrow_array slice = tb_array_slice(&made->builder.array, start, count);
            assert_ok(draw(3) ? tb_builder_add_batch(&joined, &slice, &err)
                              : tb_builder_add_rows(&joined, made->rows + start, count, &err));
        }
        assert_ok(tb_builder_seal(&joined, &err));
        assert_holds(&made->row.type, &joined.array, made->rows + first, ROWS - first);
    }
    tb_builder_deinit(&joined);
    tb_builder_deinit(&made->builder);
}

static void a_malformed_batch_is_refused_by_column(void **state)
{
    tb_error err;
    sample *made = make_sample("n INT, t ARRAY<INT>", *state);
    const tb_arrow_array *batch = &made->builder.array;
    const char *const refusals[][2] = {
        {"n INT NOT NULL, t ARRAY<INT>", "column 'n': it holds a null"},
        {"n STRING, t ARRAY<INT>", "column 'n': an array has 2 buffers"},
        {"n INT, t INT", "column 't': an array has 2 buffers and 1 children"},
        {"n INT", "2 children, but its type has 1 and 1"},
    };
    for (size_t i = 0; i < TB_COUNT(refusals); i++) {
        tb_type type;
        assert_ok(tb_schema_parse(refusals[i][0], *state, &type, &err));
        assert_fails(tb_batch_check_columns(&type, NULL, batch, &err), refusals[i][1]);
    }
    batch->children[1]->children[0]->length--;
    assert_fails(tb_batch_check_columns(&made->row.type, NULL, batch, &err), "but needs");
    tb_builder_deinit(&made->builder);
}

static void a_constant_grows_with_the_batch_and_changes_with_the_file(void **state)
{
    tb_error err;
    sample *made = make_sample("n INT", *state);
    tb_type row;
    assert_ok(tb_schema_parse("key STRING, n INT, unread DOUBLE", *state, &row, &err));
    tb_assembly assembly = {&row};
    const tb_arrow_array *arrays[] = {NULL, made->builder.array.children[0], NULL};
    const tb_value keys[] = {tb_text("one"), tb_null(), tb_text("three")};
    for (const tb_value *key = keys; key < keys + TB_COUNT(keys); key++) {
        assert_ok(tb_assembly_start(&assembly, (int32_t[]){1, -1, -1}, (int32_t[]){1, 0, -1}, 3,
                                    key, &err));
        for (size_t count = 2; count <= ROWS; count *= 10) {
            tb_value last;
            assert_ok(tb_assembly_fill(&assembly, arrays, count, &err));
            assert_ok(
                tb_batch_check_columns(&row, (bool[]){true, true, false}, &assembly.batch, &err));
            const tb_arrow_array *constant = assembly.batch.children[0];
            assert_true(tb_array_is_constant(TB_STRING, constant, 0, count));
            assert_true(tb_array_to_values(&row.fields[0].type, constant, (int64_t)count - 1, 1,
                                           &last, 1, *state));
            assert_same(&row.fields[0].type, last, *key);
        }
    }
    assert_fails(tb_batch_check_columns(&row, NULL, &assembly.batch, &err), "column 'unread'");
    assert_false(tb_array_is_constant(TB_INT, arrays[1], 0, ROWS));
    tb_assembly_deinit(&assembly);
    tb_builder_deinit(&made->builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(any_slice_gives_back_its_rows),
        arena_test(slices_and_rows_join_at_any_bit),
        arena_test(a_malformed_batch_is_refused_by_column),
        arena_test(a_constant_grows_with_the_batch_and_changes_with_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
