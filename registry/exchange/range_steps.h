/* What the two steps of ranges.h share, private to this library. */
#ifndef TB_EXCHANGE_RANGE_STEPS_H
#define TB_EXCHANGE_RANGE_STEPS_H

#include "exchange/ranges.h"

enum {
    TB_RANGE_TAG_ROWS = 0,
    TB_RANGE_TAG_SAMPLES = 1
};

/* A key, and the bytes of the rows that it stands for. */
enum {
    TB_SAMPLE_KEY,
    TB_SAMPLE_WEIGHT,
    TB_SAMPLE_FIELDS
};

extern const tb_type tb_sample_row;

typedef struct tb_range_spec {
    tb_type row;
    uint32_t ranges; /* 0 to go by `target_bytes`. */
    uint64_t target_bytes;
    uint32_t route_tasks;
    size_t waiting_bytes; /* For a block writer. */
} tb_range_spec;

TB_MUST_CHECK tb_status tb_range_spec_read(tb_context *ctx, tb_range_spec *spec, tb_error *err);

/* How many ranges rows of this size are cut into. */
uint32_t tb_range_count(const tb_range_spec *spec, uint64_t bytes);

#endif
