#include "parquet/estimate.h"

enum {
    SAMPLE_ROWS = 1024,
    SAMPLE_VALUES = 64 << 10
};

typedef struct estimator {
    tb_parquet_file *file;
    const tb_type *wanted;
    int32_t *slots; /* Of the fields that vary in size. */
    uint32_t width;
    double rows;
    double bytes;
    tb_arena arena;
} estimator;

static size_t largest_group(const tb_parquet_file *file)
{
    size_t largest = 0;
    for (size_t i = 1; i < tb_parquet_group_count(file); i++)
        if (tb_parquet_group(file, i).rows > tb_parquet_group(file, largest).rows)
            largest = i;
    return largest;
}

static tb_status add_varying(estimator *self, tb_parquet_wish wish, tb_error *err)
{
    size_t capacity = SAMPLE_VALUES / self->width + 1, count;
    capacity = capacity < SAMPLE_ROWS ? capacity : SAMPLE_ROWS;
    tb_value *sample = tb_arena_array(&self->arena, capacity * self->width, sizeof *sample);
    if (!sample)
        return tb_error_nomem(err);
    TB_TRY(tb_parquet_select(self->file, self->wanted, self->slots, wish, err));
    TB_TRY(tb_parquet_start_group(self->file, largest_group(self->file), err));
    TB_TRY(tb_parquet_read(self->file, sample, self->width, capacity, &count, err));
    for (uint32_t i = 0; i < self->wanted->field_count; i++) {
        if (self->slots[i] < 0)
            continue;
        double sampled = 0, stored;
        for (size_t row = 0; row < count; row++)
            sampled += (double)tb_plain_bytes(&self->wanted->fields[i].type,
                                              sample[row * self->width + (size_t)self->slots[i]]);
        sampled *= self->rows / (double)count;
        TB_TRY(tb_parquet_field_bytes(self->file, i, &stored, err));
        stored += self->rows * (double)tb_plain_bytes(self->wanted, tb_null());
        self->bytes += sampled > stored ? sampled : stored;
    }
    return TB_OK;
}

static tb_status estimate(estimator *self, const int32_t *slots, tb_parquet_wish wish,
                          tb_error *err)
{
    if (!(self->slots = tb_arena_array(&self->arena, self->wanted->field_count, sizeof *slots)))
        return tb_error_nomem(err);
    for (size_t i = 0; i < tb_parquet_group_count(self->file); i++)
        self->rows += (double)tb_parquet_group(self->file, i).rows;
    for (uint32_t i = 0; i < self->wanted->field_count; i++) {
        int64_t fixed = tb_fixed_plain_bytes(&self->wanted->fields[i].type);
        self->slots[i] = slots[i] >= 0 && !fixed ? (int32_t)self->width++ : -1;
        self->bytes += slots[i] >= 0 ? self->rows * (double)fixed : 0;
    }
    return self->width && self->rows > 0 ? add_varying(self, wish, err) : TB_OK;
}

tb_status tb_parquet_estimate(tb_input *input, const tb_type *wanted, const int32_t *slots,
                              tb_parquet_wish wish, tb_estimate *out, tb_error *err)
{
    estimator self = {.wanted = wanted};
    TB_TRY(tb_parquet_open(input, &self.file, err));
    tb_status status = estimate(&self, slots, wish, err);
    tb_parquet_close(self.file);
    tb_arena_deinit(&self.arena);
    *out = tb_estimate_of(self.rows, self.bytes);
    return status;
}
