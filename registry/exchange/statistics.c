#include "exchange/statistics.h"

static const tb_field fields[TB_STAT_FIELDS] = {{"side", {TB_BIGINT}},
                                                {"bucket", {TB_BIGINT}},
                                                {"rows", {TB_BIGINT}},
                                                {"heap_bytes", {TB_BIGINT}}};
const tb_type tb_statistics_row = {TB_ROW, .field_count = TB_STAT_FIELDS, .fields = fields};

/* Beyond any real input, and low enough that the planner's sums of plain bytes cannot wrap. */
static const uint64_t MOST_ROWS = UINT64_C(1) << 44;
static const uint64_t MOST_HEAP_BYTES = UINT64_C(1) << 60;

tb_status tb_statistics_init(tb_statistics *sums, tb_host *host, uint32_t key_buckets,
                             tb_error *err)
{
    *sums = (tb_statistics){key_buckets, tb_alloc(host, key_buckets + 2, sizeof *sums->buckets)};
    return sums->buckets ? TB_OK : tb_error_nomem(err);
}

void tb_statistics_clear(tb_statistics *sums)
{
    memset(sums->buckets, 0, (sums->key_buckets + 2) * sizeof *sums->buckets);
    *sums = (tb_statistics){sums->key_buckets, sums->buckets};
}

static void add_size(tb_block_size *sum, tb_block_size more)
{
    sum->rows += more.rows;
    sum->heap_bytes += more.heap_bytes;
}

tb_status tb_statistics_add(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    tb_statistics *sums = self;
    for (size_t i = 0; i < count; i++) {
        const tb_value *row = rows[i].items;
        int64_t bucket = row[TB_STAT_BUCKET].i64;
        tb_block_size size = {(uint64_t)row[TB_STAT_ROWS].i64,
                              (uint64_t)row[TB_STAT_HEAP_BYTES].i64};
        if (bucket < TB_EVERY_BUCKET || bucket >= sums->key_buckets + 2 ||
            size.rows > MOST_ROWS - sums->total.rows ||
            size.heap_bytes > MOST_HEAP_BYTES - sums->total.heap_bytes)
            return tb_error_set(err, TB_INVALID, "the statistics of a shuffle are damaged");
        tb_bucket_sizes *sizes = bucket == TB_EVERY_BUCKET ? &sums->shared : &sums->buckets[bucket];
        add_size(&sizes->sides[row[TB_STAT_SIDE].i64 != 0], size);
        add_size(&sums->total, size);
    }
    return TB_OK;
}

static uint64_t share_of(uint64_t whole, uint32_t number, uint32_t count)
{
    return whole / count + (number < whole % count);
}

void tb_statistics_finish(tb_statistics *sums)
{
    uint32_t count = sums->key_buckets;
    for (int side = 0; side < 2; side++) {
        tb_block_size whole = sums->shared.sides[side];
        for (uint32_t i = 0; whole.rows && i < count; i++)
            add_size(&sums->buckets[i].sides[side],
                     (tb_block_size){share_of(whole.rows, i, count),
                                     share_of(whole.heap_bytes, i, count)});
    }
}
