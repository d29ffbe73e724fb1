/* Writing one Parquet file. A writer belongs to one thread. */
#ifndef TB_PARQUET_WRITER_H
#define TB_PARQUET_WRITER_H

#include "columns/array.h"

#define TB_PARQUET_CODECS "snappy, zstd, gzip, lz4, brotli or none"

typedef struct tb_parquet_writer tb_parquet_writer;

typedef struct tb_parquet_layout {
    tb_type row;             /* A DECIMAL in it needs a precision. */
    const char *compression; /* One of TB_PARQUET_CODECS; snappy when NULL. */
    /* Optional: whether this TIMESTAMP, a pointer into `row`'s fields, has no zone. Others are UTC.
     */
    bool (*is_zoneless)(void *target, const tb_type *timestamp);
    tb_status (*append)(void *target, tb_bytes data, tb_error *err);
    void *target;
    size_t group_bytes; /* Optional: makes row groups smaller, counted before compression. */
} tb_parquet_layout;

/* Borrows what `layout` points to until the writer is freed. */
TB_MUST_CHECK tb_status tb_parquet_writer_new(const tb_parquet_layout *layout,
                                              tb_parquet_writer **out, tb_error *err);

/* Copies the rows. It holds at most one row group, of about 64 MiB, and two batches of up to 4 MiB.
 */
TB_MUST_CHECK tb_status tb_parquet_write(tb_parquet_writer *writer, const tb_value *rows,
                                         size_t count, tb_error *err);

/* The same for the array of a tb_columns. */
TB_MUST_CHECK tb_status tb_parquet_write_columns(tb_parquet_writer *writer,
                                                 const tb_arrow_array *rows, tb_error *err);

/* Appends the rest of the file. */
TB_MUST_CHECK tb_status tb_parquet_finish(tb_parquet_writer *writer, tb_error *err);

/* Appends nothing. */
void tb_parquet_writer_free(tb_parquet_writer *writer);

#endif
