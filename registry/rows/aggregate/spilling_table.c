#include "rows/aggregate/spilling_table.h"

#include "exchange/writer.h"

enum {
    PART_COUNT = 1 << TB_SPILL_PART_BITS,
    /* So few groups are over the limit because they are large, and parts would not help. */
    MIN_GROUPS_TO_SPILL = 64,
    /* Only groups with one hash could get this far. */
    MAX_DEPTH = 12,
};

tb_status tb_spilling_table_init(tb_spilling_table *table, tb_error *err)
{
    table->groups = (tb_groups){table->row->fields, table->key_count, table->row->field_count};
    table->keys = tb_alloc(table->space->ctx->host, table->key_count + 1, sizeof *table->keys);
    table->reader = tb_block_reader_new(table->row, NULL);
    return table->keys && table->reader ? TB_OK : tb_error_nomem(err);
}

void tb_spilling_table_deinit(tb_spilling_table *table)
{
    for (size_t i = 0; table->has_parts && i < PART_COUNT; i++)
        tb_block_store_clear(&table->parts[i], &table->space->spill);
    tb_groups_clear(&table->groups);
    tb_block_reader_free(table->reader);
}

static uint32_t part_of(uint64_t hash, uint32_t depth)
{
    return (uint32_t)(tb_hash_mix(hash, depth) >> (64 - TB_SPILL_PART_BITS));
}

static tb_status store_block(void *self, tb_window window, uint32_t part, tb_bytes block,
                             tb_error *err)
{
    (void)window;
    tb_spilling_table *table = self;
    return tb_block_store_add(&table->parts[part], &table->space->spill, block, err);
}

static tb_status move_to_parts(tb_spilling_table *table, tb_error *err)
{
    if (!table->has_parts)
        tb_counter_add(table->space->ctx, "aggregate_splits", 1);
    table->has_parts = true;

    tb_groups *groups = &table->groups;
    tb_block_writer *writer = tb_block_writer_new(&(tb_block_writer_spec){
        table->row, NULL, table->space->writer_limit_bytes, store_block, table});
    tb_status status = writer ? TB_OK : tb_error_nomem(err);
    for (uint32_t group = 0; status == TB_OK && group < groups->count; group++)
        status = tb_block_writer_add(writer, tb_global_window(),
                                     part_of(groups->hashes[group], table->depth),
                                     tb_group_cells(groups, group), err);
    if (status == TB_OK)
        status = tb_block_writer_flush(writer, err);
    tb_block_writer_free(writer);
    tb_groups_clear(groups);
    return status;
}

tb_status tb_spilling_table_make_room(tb_spilling_table *table, tb_error *err)
{
    bool is_full = table->groups.count >= MIN_GROUPS_TO_SPILL && table->depth < MAX_DEPTH &&
                   tb_groups_bytes(&table->groups) > table->limit_bytes;
    return is_full ? move_to_parts(table, err) : TB_OK;
}

tb_status tb_spilling_table_find(tb_spilling_table *table, const tb_value *rows, size_t count,
                                 tb_selection *all, tb_error *err)
{
    tb_table_space *space = table->space;
    *all = tb_evaluation_start(&space->scan, rows, count);
    for (uint32_t i = 0; i < table->key_count; i++)
        table->keys[i] =
            tb_expr_evaluate(&(tb_expr){.kind = TB_EXPR_FIELD, .field = i}, &space->scan, *all);
    TB_TRY(tb_evaluation_check(&space->scan, err));
    tb_groups_hash(&table->groups, table->keys, 0, *all, space->hashes);
    return tb_groups_find(&table->groups, table->keys, *all, space->hashes, space->found, err);
}

static tb_status merge_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    tb_spilling_table *table = self;
    tb_selection all;
    TB_TRY(tb_spilling_table_find(table, rows, count, &all, err));
    for (uint32_t i = 0; i < table->accumulator_count; i++)
        TB_TRY(tb_accumulator_merge(&table->accumulators[i], &table->groups, table->space->found,
                                    rows, all, err));
    return tb_spilling_table_make_room(table, err);
}

tb_status tb_spilling_table_merge(tb_spilling_table *table, tb_bytes block, tb_error *err)
{
    return tb_block_visit(table->reader, block, merge_rows, table, err);
}

static tb_status merge_part(tb_spilling_table *table, tb_block_store rest, tb_error *err)
{
    for (;;) {
        tb_bytes block;
        TB_TRY(tb_block_store_next(&rest, &table->space->spill, &block, err));
        if (!block.size)
            return TB_OK;
        TB_TRY(tb_spilling_table_merge(table, block, err));
    }
}

static tb_status drain_parts(tb_spilling_table *table, tb_table_visitor visit, void *self,
                             tb_error *err)
{
    TB_TRY(move_to_parts(table, err));
    tb_block_store parts[PART_COUNT];
    memcpy(parts, table->parts, sizeof parts);
    memset(table->parts, 0, sizeof parts);
    table->has_parts = false;

    table->depth++;
    tb_status status = TB_OK;
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (status == TB_OK)
            status = merge_part(table, parts[i], err);
        tb_block_store_clear(&parts[i], &table->space->spill);
        if (status == TB_OK)
            status = tb_spilling_table_drain(table, visit, self, err);
    }
    table->depth--;
    return status;
}

tb_status tb_spilling_table_drain(tb_spilling_table *table, tb_table_visitor visit, void *self,
                                  tb_error *err)
{
    if (table->has_parts)
        return drain_parts(table, visit, self, err);
    TB_TRY(visit(self, &table->groups, err));
    tb_groups_reset(&table->groups);
    return TB_OK;
}
