#include "delta/scan.h"

#include <inttypes.h>

#include "delta/partition.h"
#include "files/stream/input.h"

/* Fills the places that the file does not, once for all batches, and gives the file's slots. */
static tb_status lay_out_rows(tb_delta_scan *scan, const json_t *add, int32_t *file_slots,
                              tb_error *err)
{
    const tb_delta_schema *schema = scan->schema;
    for (uint32_t i = 0; i < scan->width; i++)
        scan->cells[i] = tb_null();
    for (uint32_t i = 0; i < schema->row.field_count; i++) {
        file_slots[i] = schema->is_partition[i] ? -1 : scan->slots[i];
        if (schema->is_partition[i] && scan->slots[i] >= 0)
            TB_TRY(tb_delta_partition_value(&schema->physical.fields[i], add, &scan->table->arena,
                                            &scan->cells[scan->slots[i]], err));
    }
    for (size_t i = scan->width; i < (size_t)TB_BATCH_ROWS * scan->width; i++)
        scan->cells[i] = scan->cells[i - scan->width];
    return TB_OK;
}

static tb_status open_file(tb_delta_scan *scan, const json_t *add, tb_error *err)
{
    const tb_delta_schema *schema = scan->schema;
    int32_t *slots = tb_arena_array(&scan->table->arena, schema->row.field_count, sizeof *slots);
    scan->cells = malloc(((size_t)TB_BATCH_ROWS * scan->width + 1) * sizeof *scan->cells);
    if (!slots || !scan->cells)
        return tb_error_nomem(err);
    TB_TRY(lay_out_rows(scan, add, slots, err));
    if (scan->input->size != tb_json_integer(add, "size"))
        return tb_error_set(err, TB_INVALID, "it has %" PRId64 " bytes, but the log says %" PRId64,
                            scan->input->size, tb_json_integer(add, "size"));
    TB_TRY(tb_delta_vector_load(scan->table, add, &scan->deleted, err));
    TB_TRY(tb_parquet_open(scan->input, &scan->file, err));
    return tb_parquet_select(scan->file, &schema->stored, slots,
                             (tb_parquet_wish){TB_NAMES_STRICT, schema->mapping == TB_DELTA_BY_ID},
                             err);
}

static tb_status blame(const tb_delta_scan *scan, tb_status status, tb_error *err)
{
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", scan->path);
}

tb_status tb_delta_scan_open(tb_delta_scan *scan, const json_t *add, tb_error *err)
{
    scan->path = tb_delta_resolve(scan->table, scan->table->root, tb_json_text(add, "path"));
    tb_status status = tb_delta_open(scan->table, scan->path, &scan->input, err);
    if (status == TB_NOT_FOUND)
        return tb_error_wrap(err, status, "a data file is gone, perhaps to a vacuum");
    TB_TRY(status);
    return blame(scan, open_file(scan, add, err), err);
}

void tb_delta_scan_close(tb_delta_scan *scan)
{
    tb_parquet_close(scan->file);
    tb_input_close(scan->input);
    tb_delta_vector_deinit(&scan->deleted);
    free(scan->cells);
    scan->file = NULL;
    scan->input = NULL;
    scan->cells = NULL;
}

tb_status tb_delta_scan_group(tb_delta_scan *scan, size_t group, tb_delta_row_taker take,
                              void *self, tb_error *err)
{
    TB_TRY(blame(scan, tb_parquet_start_group(scan->file, group, err), err));
    int64_t first_row = tb_parquet_group(scan->file, group).first_row;
    for (size_t count = 1; count > 0; first_row += (int64_t)count) {
        tb_status status =
            tb_parquet_read(scan->file, scan->cells, scan->width, TB_BATCH_ROWS, &count, err);
        if (status == TB_INVALID && count == 1 && tb_delta_vector_has(&scan->deleted, first_row))
            continue;
        TB_TRY(blame(scan, status, err));
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (!scan->deleted.bucket_count ||
                !tb_delta_vector_has(&scan->deleted, first_row + (int64_t)i))
                scan->rows[kept++] = tb_nested(scan->cells + i * scan->width, scan->width);
        if (kept > 0)
            TB_TRY(take(self, scan->rows, kept, err));
    }
    return TB_OK;
}
