#ifndef TB_TESTS_TABLES_H
#define TB_TESTS_TABLES_H

#include <tiebeam/columns.h>
#include <tiebeam/plugin.h>

extern const tb_transform describe_table, scan_table, list_readers, read_squares, probe;
extern const tb_file_format sorted_format;

/* An array of BIGINTs with no nulls. It must not move. */
typedef struct bigints {
    struct ArrowArray array;
    const void *buffers[2];
} bigints;

static inline struct ArrowArray *bigints_init(bigints *self, const int64_t *values, int64_t count)
{
    *self = (bigints){{count, .n_buffers = 2, .buffers = self->buffers}, {NULL, values}};
    return &self->array;
}

#endif
