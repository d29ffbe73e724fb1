#include "query/steps/tables.h"

#include <tiebeam/context.h>

/* A database is shared by steps, and its callbacks are not told which one is calling. */
static _Thread_local struct {
    tb_feed_table *tables;
    size_t count;
} current;

void tb_tables_use(tb_feed_table *tables, size_t count)
{
    current.tables = tables;
    current.count = count;
}

tb_status tb_feed_table_init(tb_feed_table *table, tb_host *host, duckdb_connection connection,
                             const tb_feed *feed, tb_spill_file *spill, tb_error *err)
{
    table->feed = feed;
    table->spill = spill;
    tb_failure failure;
    if (tb_database_prepare(connection, feed->columns, &table->shape, &failure) != TB_OK)
        return tb_error_set(err, TB_INTERNAL, "%s", failure.error.message);
    TB_TRY(tb_layout_of_result(host, table->shape, &table->layout, err));
    bool fits = feed->row.kind == TB_ROW && table->layout.carrier.field_count == feed->field_count;
    for (size_t i = 0; fits && i < feed->field_count; i++)
        fits = feed->fields[i] < feed->row.field_count &&
               tb_layout_holds(&table->layout.children[i], &feed->row.fields[feed->fields[i]].type);
    return fits ? TB_OK : tb_error_set(err, TB_INVALID, "the step's input is not as planned");
}

void tb_feed_table_clear(tb_feed_table *table)
{
    for (size_t i = 0; i < table->chunk_count; i++)
        tb_duck.data_chunk_reset(table->chunks[i]);
    table->chunk_count = 0;
    table->writer.written_bytes = 0;
    tb_block_store_clear(&table->blocks, table->spill);
}

void tb_feed_table_stream(tb_feed_table *table, tb_fiber *reader)
{
    table->streamed_to = reader;
    table->has_scan = false;
}

void tb_feed_table_end_stream(tb_feed_table *table)
{
    table->streamed_to = NULL;
}

void tb_feed_table_deinit(tb_feed_table *table)
{
    if (!table->feed)
        return;
    tb_block_store_clear(&table->blocks, table->spill);
    for (size_t i = 0; i < table->made_count; i++)
        tb_duck.destroy_data_chunk(&table->chunks[i]);
    free(table->chunks);
    tb_arena_deinit(&table->writer.scratch);
    tb_duck.destroy_prepare(&table->shape);
}

static duckdb_data_chunk make_chunk(const tb_feed_table *table)
{
    size_t count = table->feed->field_count;
    duckdb_logical_type *types = calloc(count + 1, sizeof *types);
    if (!types)
        return NULL;
    for (size_t i = 0; i < count; i++)
        types[i] = tb_duck.prepared_statement_column_logical_type(table->shape, i);
    duckdb_data_chunk chunk = tb_duck.create_data_chunk(types, count);
    for (size_t i = 0; i < count; i++)
        tb_duck.destroy_logical_type(&types[i]);
    free(types);
    return chunk;
}

typedef struct room {
    duckdb_data_chunk chunk;
    idx_t at;
    size_t count;
} room;

/* Lengthens the last chunk, or a new one, by up to `wanted` rows. */
static tb_status make_room(tb_feed_table *table, size_t wanted, room *out, tb_error *err)
{
    idx_t capacity = tb_duck.vector_size();
    if (!table->chunk_count ||
        tb_duck.data_chunk_get_size(table->chunks[table->chunk_count - 1]) == capacity) {
        if (table->chunk_count == table->made_count) {
            duckdb_data_chunk *chunks =
                realloc(table->chunks, (table->made_count + 1) * sizeof *chunks);
            table->chunks = chunks ? chunks : table->chunks;
            if (!chunks || !(chunks[table->made_count] = make_chunk(table)))
                return tb_error_nomem(err);
            table->made_count++;
        }
        table->chunk_count++;
    }
    out->chunk = table->chunks[table->chunk_count - 1];
    out->at = tb_duck.data_chunk_get_size(out->chunk);
    out->count = wanted < capacity - out->at ? wanted : capacity - out->at;
    tb_duck.data_chunk_set_size(out->chunk, out->at + out->count);
    return TB_OK;
}

static tb_status write_rows(tb_feed_table *table, room into, const tb_value *rows, tb_error *err)
{
    const tb_feed *feed = table->feed;
    for (size_t i = 0; i < feed->field_count; i++) {
        tb_status status = tb_vector_write_field(&table->writer, &table->layout.children[i],
                                                 tb_duck.data_chunk_get_vector(into.chunk, i),
                                                 into.at, rows, feed->fields[i], into.count, err);
        if (status != TB_OK)
            return tb_error_wrap(err, status, "field %s", feed->row.fields[feed->fields[i]].name);
    }
    return TB_OK;
}

tb_status tb_feed_table_add_rows(tb_feed_table *table, const tb_value *rows, size_t count,
                                 tb_error *err)
{
    room into;
    for (size_t done = 0; done < count; done += into.count) {
        TB_TRY(make_room(table, count - done, &into, err));
        TB_TRY(write_rows(table, into, rows + done, err));
    }
    return TB_OK;
}

tb_status tb_feed_table_add_columns(tb_feed_table *table, const tb_arrow_array *batch,
                                    tb_error *err)
{
    const tb_feed *feed = table->feed;
    room into;
    for (int64_t done = 0; done < batch->length; done += (int64_t)into.count) {
        TB_TRY(make_room(table, (size_t)(batch->length - done), &into, err));
        for (size_t i = 0; i < feed->field_count; i++)
            TB_TRY(tb_vector_write_array(&table->writer, &table->layout.children[i],
                                         tb_duck.data_chunk_get_vector(into.chunk, i), into.at,
                                         &feed->row.fields[feed->fields[i]].type,
                                         batch->children[feed->fields[i]], batch->offset + done,
                                         into.count, err));
    }
    return TB_OK;
}

static void bind(duckdb_bind_info info)
{
    duckdb_value argument = tb_duck.bind_get_parameter(info, 0);
    uint64_t number = (uint64_t)tb_duck.get_int64(argument);
    tb_duck.destroy_value(&argument);
    if (number >= current.count) {
        tb_duck.bind_set_error(info, "the step has no such input");
        return;
    }
    tb_feed_table *table = &current.tables[number];
    for (size_t i = 0; i < table->feed->field_count; i++) {
        const char *name = tb_duck.prepared_statement_column_name(table->shape, i);
        duckdb_logical_type type = tb_duck.prepared_statement_column_logical_type(table->shape, i);
        tb_duck.bind_add_result_column(info, name, type);
        tb_duck.destroy_logical_type(&type);
        tb_duck.free((void *)name);
    }
    /* The planner puts the larger side of a join first, and the other should be the one hashed. */
    tb_duck.bind_set_cardinality(info, number ? 10000 : 1000000, false);
    tb_duck.bind_set_bind_data(info, table, NULL);
}

typedef struct scan {
    size_t next_chunk;
    tb_block_store rest;
    tb_block_reader *reader;
    bool has_block;
} scan;

static void free_scan(void *self)
{
    tb_block_reader_free(((scan *)self)->reader);
    free(self);
}

static void start_scan(duckdb_init_info info)
{
    tb_feed_table *table = tb_duck.init_get_bind_data(info);
    if (table->streamed_to && table->has_scan) {
        tb_duck.init_set_error(info, "the step's input cannot be read twice");
        return;
    }
    table->has_scan = true;
    scan *self = calloc(1, sizeof *self);
    if (self)
        tb_duck.init_set_init_data(info, self, free_scan);
    if (self && table->feed->origin != TB_FEED_ROWS) {
        self->rest = table->blocks;
        self->reader = tb_block_reader_new(&table->feed->row, NULL);
    }
    if (!self || (!self->reader && table->feed->origin != TB_FEED_ROWS))
        tb_duck.init_set_error(info, "out of memory");
}

static tb_status unpack_blocks(tb_feed_table *table, scan *self, duckdb_data_chunk out,
                               tb_error *err)
{
    for (room into = {out}; into.at + TB_BATCH_ROWS <= tb_duck.vector_size();) {
        if (!self->has_block) {
            tb_bytes block;
            TB_TRY(tb_block_store_next(&self->rest, table->spill, &block, err));
            if (!block.size)
                break;
            TB_TRY(tb_block_open(self->reader, block, err));
        }
        const tb_value *rows;
        TB_TRY(tb_block_next(self->reader, &rows, &into.count, err));
        self->has_block = into.count > 0;
        tb_duck.data_chunk_set_size(out, into.at + into.count);
        TB_TRY(write_rows(table, into, rows, err));
        into.at += into.count;
    }
    return TB_OK;
}

static void give_chunk(duckdb_function_info info, duckdb_data_chunk out)
{
    tb_feed_table *table = tb_duck.function_get_bind_data(info);
    scan *self = tb_duck.function_get_init_data(info);
    tb_error err;
    if (self->reader && unpack_blocks(table, self, out, &err) != TB_OK)
        tb_duck.function_set_error(info, err.message);
    while (self->next_chunk == table->chunk_count && table->streamed_to) {
        tb_fiber_pause(table->streamed_to);
        self->next_chunk = 0;
    }
    if (self->next_chunk == table->chunk_count)
        return;
    duckdb_data_chunk chunk = table->chunks[self->next_chunk++];
    for (size_t i = 0; i < table->feed->field_count; i++)
        tb_duck.vector_reference_vector(tb_duck.data_chunk_get_vector(out, i),
                                        tb_duck.data_chunk_get_vector(chunk, i));
    tb_duck.data_chunk_set_size(out, tb_duck.data_chunk_get_size(chunk));
}

tb_status tb_tables_register(duckdb_connection connection, tb_error *err)
{
    duckdb_table_function function = tb_duck.create_table_function();
    duckdb_logical_type number = tb_duck.create_logical_type(DUCKDB_TYPE_BIGINT);
    tb_duck.table_function_set_name(function, TB_FEED_FUNCTION);
    tb_duck.table_function_add_parameter(function, number);
    tb_duck.table_function_set_bind(function, bind);
    tb_duck.table_function_set_init(function, start_scan);
    tb_duck.table_function_set_function(function, give_chunk);
    duckdb_state state = tb_duck.register_table_function(connection, function);
    tb_duck.destroy_logical_type(&number);
    tb_duck.destroy_table_function(&function);
    return state == DuckDBSuccess ? TB_OK
                                  : tb_error_set(err, TB_INTERNAL, "DuckDB refuses our tables");
}
