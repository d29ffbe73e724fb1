#include "exchange/writer.h"
#include "unit.h"

static const tb_field entry[] = {{"key", {TB_STRING}}, {"value", {TB_DECIMAL, true}}};
static const tb_field mixed_fields[] = {
    {"id", {TB_BIGINT, true}},
    {"ratio", {TB_DOUBLE, true}},
    {"name", {TB_STRING, true}},
    {"prices", {TB_MAP, true, .field_count = 2, .fields = entry}},
};
static const tb_type mixed = {TB_ROW, .field_count = 4, .fields = mixed_fields};
static const tb_type single = {TB_ROW, .field_count = 1, .fields = mixed_fields};

typedef struct sample {
    tb_value fields[4];
    tb_value entry[2];
    tb_decimal price;
} sample;

static void fill(sample *row, int64_t n)
{
    row->price = tb_decimal_of((tb_int128)n * -INT64_MAX, (int32_t)(n % 39));
    row->entry[0] = tb_text("net");
    row->entry[1] = n % 2 ? tb_decimal_value(&row->price) : tb_null();
    row->fields[0] = n % 7 ? tb_integer(n * n - 500) : tb_null();
    row->fields[1] = tb_real((double)n / -3);
    row->fields[2] = n % 5 ? tb_blob("abcdefgh", (size_t)n % 9) : tb_null();
    row->fields[3] = n % 11 ? tb_nested(row->entry, n % 3 ? 2 : 0) : tb_null();
}

static tb_buffer pack_samples(int64_t count)
{
    tb_error err;
    tb_block_packer *packer = tb_block_packer_new(&mixed, NULL);
    tb_block_rows rows = {0};
    for (int64_t n = 0; n < count; n++) {
        sample row;
        fill(&row, n);
        tb_block_add(packer, &rows, row.fields);
    }
    tb_buffer block = {0};
    assert_ok(tb_block_pack(packer, &rows, &block, &err));
    tb_block_rows_deinit(&rows);
    tb_block_packer_free(packer);
    return block;
}

static void assert_same_row(const tb_type *type, tb_value got, const tb_value *wanted)
{
    tb_buffer a = {0};
    tb_buffer b = {0};
    tb_value_flatten(type, got, &a);
    tb_value_flatten(type, tb_nested(wanted, type->field_count), &b);
    assert_true(tb_bytes_equal(tb_buffer_bytes(&a), tb_buffer_bytes(&b)));
    tb_buffer_deinit(&a);
    tb_buffer_deinit(&b);
}

static void check_samples(int64_t total, const bool *columns)
{
    tb_error err;
    tb_buffer block = pack_samples(total);
    tb_block_reader *reader = tb_block_reader_new(&mixed, columns);
    assert_ok(tb_block_open(reader, tb_buffer_bytes(&block), &err));
    int64_t n = 0;
    for (size_t count = 1; count;) {
        const tb_value *rows;
        assert_ok(tb_block_next(reader, &rows, &count, &err));
        for (size_t i = 0; i < count; i++) {
            sample row;
            fill(&row, n++);
            for (size_t field = 0; columns && field < 4; field++)
                row.fields[field].is_null |= !columns[field];
            assert_same_row(&mixed, rows[i], row.fields);
        }
    }
    assert_int_equal(n, total);
    tb_block_reader_free(reader);
    tb_buffer_deinit(&block);
}

static void rows_of_every_kind_come_back(void **state)
{
    (void)state;
    const int64_t sizes[] = {0, 1, 2, 9, 1024, 3000};
    for (size_t i = 0; i < TB_COUNT(sizes); i++)
        check_samples(sizes[i], NULL);
}

static void unread_columns_are_null(void **state)
{
    (void)state;
    check_samples(100, (const bool[]){false, true, false, true});
}

/* Returns the block's size. */
static size_t check_numbers(const int64_t *numbers, size_t count)
{
    tb_error err;
    tb_block_packer *packer = tb_block_packer_new(&single, NULL);
    tb_block_reader *reader = tb_block_reader_new(&single, NULL);
    tb_block_rows waiting = {0};
    tb_buffer block = {0};
    for (size_t i = 0; i < count; i++)
        tb_block_add(packer, &waiting, &(tb_value){.i64 = numbers[i]});
    assert_ok(tb_block_pack(packer, &waiting, &block, &err));
    assert_ok(tb_block_open(reader, tb_buffer_bytes(&block), &err));
    const tb_value *rows;
    size_t got;
    assert_ok(tb_block_next(reader, &rows, &got, &err));
    assert_int_equal(got, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(rows[i].items[0].i64, numbers[i]);
    size_t size = block.size;
    tb_buffer_deinit(&block);
    tb_block_rows_deinit(&waiting);
    tb_block_reader_free(reader);
    tb_block_packer_free(packer);
    return size;
}

static void integers_take_only_the_bits_that_they_need(void **state)
{
    (void)state;
    int64_t numbers[1000];
    uint64_t random = 1;
    for (unsigned bits = 1; bits <= 64; bits++) {
        for (size_t i = 0; i < 1000; i++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            numbers[i] = (int64_t)((random >> (64 - bits)) - 77);
        }
        assert_true(check_numbers(numbers, 1000) <= 125 * (bits > 56 ? 64 : bits) + 24);
    }
    for (int64_t i = 0; i < 1000; i++)
        numbers[i] = INT64_MAX - 3 * i;
    assert_true(check_numbers(numbers, 1000) < 24);
    check_numbers((const int64_t[]){INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN}, 4);
}

/* Flattening the rows touches all that they point to, for the sanitizer to check. */
static tb_status read_all(tb_block_reader *reader, tb_bytes block, tb_error *err)
{
    TB_TRY(tb_block_open(reader, block, err));
    for (size_t count = 1; count;) {
        const tb_value *rows;
        TB_TRY(tb_block_next(reader, &rows, &count, err));
        tb_buffer flat = {0};
        for (size_t i = 0; i < count; i++)
            tb_value_flatten(&mixed, rows[i], &flat);
        tb_buffer_deinit(&flat);
    }
    return TB_OK;
}

static void damage_never_reads_out_of_bounds(void **state)
{
    (void)state;
    tb_error err;
    tb_block_reader *reader = tb_block_reader_new(&mixed, NULL);
    for (int64_t rows = 4; rows <= 40; rows *= 10) {
        tb_buffer block = pack_samples(rows);
        for (size_t at = 0; at < block.size; at++) {
            assert_fails(read_all(reader, tb_bytes_of(block.data, at), &err), "damaged");
            for (int bit = 0; bit < 8; bit++) {
                ((uint8_t *)block.data)[at] ^= 1 << bit;
                tb_status status = read_all(reader, tb_buffer_bytes(&block), &err);
                assert_true(status == TB_OK || status == TB_INVALID || status == TB_UNSUPPORTED);
                ((uint8_t *)block.data)[at] ^= 1 << bit;
            }
        }
        tb_buffer_deinit(&block);
    }
    assert_fails(read_all(reader, tb_bytes_of("\2\0\0", 3), &err), "format 2");
    tb_block_reader_free(reader);
}

static tb_status check_and_count(void *self, tb_window window, uint32_t partition, tb_bytes block,
                                 tb_error *err)
{
    tb_block_reader *reader = tb_block_reader_new(&single, NULL);
    tb_status status = tb_block_open(reader, block, err);
    for (size_t count = 1; count && status == TB_OK;) {
        const tb_value *rows;
        status = tb_block_next(reader, &rows, &count, err);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(rows[i].items[0].i64 % 7, window.start_ms);
            assert_int_equal(rows[i].items[0].i64 % 10, partition);
        }
        *(int64_t *)self += (int64_t)count;
    }
    tb_block_reader_free(reader);
    return status;
}

static void the_writer_keeps_windows_and_partitions_apart_in_bounded_memory(void **state)
{
    (void)state;
    tb_error err;
    int64_t sent = 0;
    tb_block_writer *writer =
        tb_block_writer_new(&(tb_block_writer_spec){&single, NULL, 80000, check_and_count, &sent});
    for (int64_t n = 0; n < 50000; n++) {
        tb_window window = {n % 7, 100};
        assert_ok(tb_block_writer_add(writer, window, n % 10, &(tb_value){.i64 = n}, &err));
        assert_true((n - sent) * 8 < 80000);
    }
    assert_ok(tb_block_writer_flush(writer, &err));
    assert_int_equal(sent, 50000);
    tb_block_writer_free(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_every_kind_come_back),
        cmocka_unit_test(unread_columns_are_null),
        cmocka_unit_test(integers_take_only_the_bits_that_they_need),
        cmocka_unit_test(damage_never_reads_out_of_bounds),
        cmocka_unit_test(the_writer_keeps_windows_and_partitions_apart_in_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
