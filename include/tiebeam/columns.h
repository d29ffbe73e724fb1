/* Batches of rows as columns, on Arrow's C data interface. A DoFn takes them with `process_columns`
 * and emits them with tb_emit_columns, and the host converts wherever a neighbouring step works on
 * rows. All of it is since 1.1.
 *
 * plugin.h leaves this header out. Include it after any of Arrow's, nanoarrow's or DuckDB's.
 *
 * Each kind has one Arrow type, with no dictionary:
 *
 *   BOOLEAN  b    TINYINT  c    FLOAT    f      STRING  u    DATE       tdD      ARRAY  +l
 *                 SMALLINT s    DOUBLE   g      BYTES   z    TIMESTAMP  tsu:UTC  MAP    +m
 *                 INT      i    DECIMAL  d:p,s                                   ROW    +s
 *                 BIGINT   l
 *
 * A DECIMAL with no precision has none. */
#ifndef TIEBEAM_COLUMNS_H
#define TIEBEAM_COLUMNS_H

#include <tiebeam/context.h>

/* Arrow's specification fixes these names, layouts and guard. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

/* Rows that share a window and a pane. They are borrowed for one call, so whoever receives them
 * neither releases nor moves an array. */
struct tb_columns {
    /* A struct with no nulls, and a child for each field. Row i lies at i + array->offset +
     * child->offset. The child of a field that is skipped, or not read, may be of Arrow's null
     * type, which has no buffers. */
    const struct ArrowArray *array;
    const int64_t *timestamps_ms; /* One for each row, or NULL if all have `timestamp_ms`. */
    int64_t timestamp_ms;
    tb_window window;
    tb_pane pane;
};

/* Describes the columns of a row type, in the host's memory. Releasing `out` is optional. */
TB_MUST_CHECK static inline tb_status tb_arrow_schema_of(tb_host *host, const tb_type *row,
                                                         struct ArrowSchema *out, tb_error *err)
{
    return host->calls->arrow_schema(host, row, out, err);
}

/* A batch of `array` with the current timestamp, window and pane. */
static inline tb_columns tb_columns_here(const tb_context *ctx, const struct ArrowArray *array)
{
    tb_columns columns = {array, NULL, ctx->timestamp_ms, ctx->window, ctx->pane};
    return columns;
}

/* As tb_emit_batch, to an output of rows. The host checks the arrays' lengths, buffers and nulls.
 * It trusts their types, offsets and values. */
TB_MUST_CHECK static inline tb_status tb_emit_columns(tb_context *ctx, uint32_t output,
                                                      const tb_columns *columns, tb_error *err)
{
    return ctx->calls->emit_columns(ctx, output, columns, err);
}

/* For a DoFn that can emit either form: whether all the steps that read an output take columns.
 * Either is right whatever the answer, which may turn to false while the job runs. */
static inline bool tb_wants_columns(tb_context *ctx, uint32_t output)
{
    return ctx->calls->wants_columns(ctx, output);
}

/* For a DoFn that can take either form: from now on, this instance is given only rows. */
static inline void tb_decline_columns(tb_context *ctx)
{
    ctx->calls->decline_columns(ctx);
}

/* Whether a value is null. `at` counts from the start of the buffers, so it includes offsets. */
static inline bool tb_array_is_null(const struct ArrowArray *array, int64_t at)
{
    if (array->n_buffers == 0)
        return true;
    const uint8_t *validity = (const uint8_t *)array->buffers[0];
    return array->null_count != 0 && validity && !(validity[at >> 3] >> (at & 7) & 1);
}

#endif
