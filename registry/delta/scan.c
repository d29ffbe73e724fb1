#include "delta/scan.h"

#include <inttypes.h>

#include "delta/partition.h"
#include "files/stream/input.h"

/* Fills the places that the file does not, once for all batches, and gives the file's slots. */
static tb_status lay_out_rows(tb_delta_scan *scan, const json_t *add, int32_t *file_slots,
                              tb_error *err)
{
    const tb_delta_schema *schema = scan->schema;
    uint32_t width = scan->row->field_count;
    for (uint32_t i = 0; i < width; i++)
        scan->cells[i] = tb_null();
    for (uint32_t i = 0; i < schema->row.field_count; i++) {
        file_slots[i] = schema->is_partition[i] ? -1 : scan->slots[i];
        if (schema->is_partition[i] && scan->slots[i] >= 0)
            TB_TRY(tb_delta_partition_value(&schema->physical.fields[i], add, &scan->table->arena,
                                            &scan->cells[scan->slots[i]], err));
    }
    for (size_t i = width; i < (size_t)TB_BATCH_ROWS * width; i++)
        scan->cells[i] = scan->cells[i - width];
    scan->assembly.row = scan->row;
    return tb_assembly_start(&scan->assembly, file_slots, scan->slots, schema->row.field_count,
                             scan->cells, err);
}

static tb_status open_file(tb_delta_scan *scan, const json_t *add, tb_error *err)
{
    const tb_delta_schema *schema = scan->schema;
    int32_t *slots = tb_arena_array(&scan->table->arena, schema->row.field_count, sizeof *slots);
    scan->cells =
        malloc(((size_t)TB_BATCH_ROWS * scan->row->field_count + 1) * sizeof *scan->cells);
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
    tb_assembly_deinit(&scan->assembly);
    free(scan->cells);
    scan->file = NULL;
    scan->input = NULL;
    scan->cells = NULL;
}

/* Gives some of the group's rows, from number `first_row` of the file on; none at its end. */
static tb_status give_rows(tb_delta_scan *scan, int64_t first_row, const tb_delta_taker *taker,
                           void *self, size_t *count, tb_error *err)
{
    uint32_t width = scan->row->field_count;
    if (scan->gives_columns && !scan->deleted.bucket_count) {
        const tb_arrow_array *const *arrays;
        TB_TRY(blame(scan, tb_parquet_read_columns(scan->file, width, &arrays, count, err), err));
        if (*count) {
            TB_TRY(blame(scan, tb_assembly_fill(&scan->assembly, arrays, *count, err), err));
            return taker->take_columns(self, &scan->assembly.batch, err);
        }
    }
    tb_status status = tb_parquet_read(scan->file, scan->cells, width, TB_BATCH_ROWS, count, err);
    if (status == TB_INVALID && *count == 1 && tb_delta_vector_has(&scan->deleted, first_row))
        return TB_OK;
    TB_TRY(blame(scan, status, err));
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!scan->deleted.bucket_count ||
            !tb_delta_vector_has(&scan->deleted, first_row + (int64_t)i))
            scan->rows[kept++] = tb_nested(scan->cells + i * width, width);
    return kept > 0 ? taker->take_rows(self, scan->rows, kept, err) : TB_OK;
}

tb_status tb_delta_scan_group(tb_delta_scan *scan, size_t group, const tb_delta_taker *taker,
                              void *self, tb_error *err)
{
    TB_TRY(blame(scan, tb_parquet_start_group(scan->file, group, err), err));
    int64_t first_row = tb_parquet_group(scan->file, group).first_row;
    for (size_t count = 1; count > 0; first_row += (int64_t)count)
        TB_TRY(give_rows(scan, first_row, taker, self, &count, err));
    return TB_OK;
}
