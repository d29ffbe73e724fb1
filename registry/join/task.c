/* Input whose smaller side does not fit is cut into parts by hash, again and again. What no cut can
 * shrink, which is one key, is joined a tableful at a time. */
#include "join/task.h"

#include "exchange/store.h"
#include "exchange/writer.h"

enum {
    PART_COUNT = 16,
    MAX_DEPTH = 8,
    /* A smaller writer would make blocks of a row or two. */
    MIN_WRITER_BYTES = 64 << 10
};

enum {
    ROWS = 0,
    BARE_KEYS = 1
};

typedef struct input {
    tb_block_store stores[2][2]; /* By side, then ROWS or BARE_KEYS. */
} input;

struct tb_join_task {
    tb_matcher matcher;
    tb_block_reader *readers[2];
    tb_spill_file spill;
    input all;
    uint64_t limit_bytes;
    uint64_t input_rows;

    int pinned_side;
    bool pinned_fits;
    uint64_t pinned_file_size;
    tb_block_writer *deferred; /* Rows sent past a side that does not fit. */
};

tb_status tb_join_task_new(const tb_join_layout *layout, const bool *is_read, tb_join_sink sink,
                           tb_join_task **out, tb_error *err)
{
    tb_join_task *task = *out = calloc(1, sizeof *task);
    if (!task)
        return tb_error_nomem(err);
    tb_spill_file_init(&task->spill, layout->options->spill_directory, 0);
    tb_status status = tb_matcher_init(&task->matcher, layout, is_read, sink, err);
    for (int side = 0; side < 2 && status == TB_OK; side++) {
        task->readers[side] = tb_block_reader_new(&layout->exchange.sides[side].row,
                                                  task->matcher.output.columns[side]);
        if (!task->readers[side])
            status = tb_error_nomem(err);
    }
    if (status != TB_OK) {
        tb_join_task_free(task);
        *out = NULL;
    }
    return status;
}

static void clear_input(tb_join_task *task, input *in)
{
    for (int side = 0; side < 2; side++) {
        tb_block_store_clear(&in->stores[side][ROWS], &task->spill);
        tb_block_store_clear(&in->stores[side][BARE_KEYS], &task->spill);
    }
}

void tb_join_task_free(tb_join_task *task)
{
    if (!task)
        return;
    clear_input(task, &task->all);
    tb_spill_file_deinit(&task->spill);
    tb_block_writer_free(task->deferred);
    tb_block_reader_free(task->readers[TB_LEFT]);
    tb_block_reader_free(task->readers[TB_RIGHT]);
    tb_matcher_deinit(&task->matcher);
    free(task);
}

tb_status tb_join_task_reset(tb_join_task *task, uint64_t memory_limit_bytes, tb_error *err)
{
    clear_input(task, &task->all);
    tb_matcher_clear(&task->matcher);
    tb_block_writer_free(task->deferred);
    task->deferred = NULL;
    task->limit_bytes = memory_limit_bytes;
    task->spill.budget_bytes = memory_limit_bytes / 8;
    return tb_spill_file_truncate(&task->spill, 0, err);
}

tb_status tb_join_task_add(tb_join_task *task, int side, bool are_bare_keys, tb_bytes block,
                           tb_error *err)
{
    tb_block_store *store = &task->all.stores[side][are_bare_keys];
    uint64_t rows_before = store->size.rows;
    TB_TRY(tb_block_store_add(store, &task->spill, block, err));
    task->input_rows += store->size.rows - rows_before;
    return TB_OK;
}

static tb_status visit_store(tb_join_task *task, int side, tb_block_store rest,
                             tb_block_visitor visit, void *self, tb_error *err)
{
    for (;;) {
        tb_bytes block;
        TB_TRY(tb_block_store_next(&rest, &task->spill, &block, err));
        if (!block.size)
            return TB_OK;
        TB_TRY(tb_block_visit(task->readers[side], block, visit, self, err));
    }
}

static tb_block_size side_size(const input *in, int side)
{
    tb_block_size rows = in->stores[side][ROWS].size;
    tb_block_size bare_keys = in->stores[side][BARE_KEYS].size;
    return (tb_block_size){rows.rows + bare_keys.rows, rows.heap_bytes + bare_keys.heap_bytes};
}

static uint64_t table_estimate(const tb_join_task *task, const input *in, int side)
{
    return tb_key_table_estimate(tb_matcher_shape(&task->matcher, side), side_size(in, side));
}

/* One side goes through the table, and the whole of the other probes each tableful. */
typedef struct pass {
    tb_join_task *task;
    const input *in;
    int side;
    bool owns_table;
    unsigned probe_outputs;
    bool inserts_bare_keys;
    bool overflowed;
} pass;

typedef struct prober {
    tb_matcher *matcher;
    unsigned outputs;
} prober;

static tb_status probe_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    const prober *probe = self;
    return tb_matcher_probe(probe->matcher, rows, count, probe->outputs, err);
}

static tb_status start_table(tb_join_task *task, const input *in, int side, tb_error *err)
{
    return tb_matcher_reset(&task->matcher, side, side_size(in, side),
                            tb_key_table_budget(task->limit_bytes), err);
}

static tb_status finish_table(const pass *run, tb_error *err)
{
    tb_join_task *task = run->task;
    int other = !run->side;
    const tb_block_store *stores = run->in->stores[other];
    prober probe = {&task->matcher, run->probe_outputs};
    TB_TRY(visit_store(task, other, stores[ROWS], probe_rows, &probe, err));
    if (!run->owns_table)
        return TB_OK;
    probe.outputs = 0;
    TB_TRY(visit_store(task, other, stores[BARE_KEYS], probe_rows, &probe, err));
    return tb_matcher_finish_table(&task->matcher, err);
}

static tb_status insert_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    pass *run = self;
    for (size_t taken;; rows += taken, count -= taken) {
        TB_TRY(tb_matcher_insert(&run->task->matcher, rows, count, run->inserts_bare_keys, &taken,
                                 err));
        if (taken == count)
            return TB_OK;
        run->overflowed = true;
        run->probe_outputs &= ~(unsigned)TB_PROBE_ALONE;
        TB_TRY(finish_table(run, err));
        TB_TRY(start_table(run->task, run->in, run->side, err));
    }
}

static tb_status run_pass(pass *run, tb_error *err)
{
    const tb_block_store *stores = run->in->stores[run->side];
    TB_TRY(start_table(run->task, run->in, run->side, err));
    TB_TRY(visit_store(run->task, run->side, stores[ROWS], insert_rows, run, err));
    run->inserts_bare_keys = true;
    if (run->probe_outputs & TB_PROBE_ALONE)
        TB_TRY(visit_store(run->task, run->side, stores[BARE_KEYS], insert_rows, run, err));
    TB_TRY(finish_table(run, err));
    tb_matcher_clear(&run->task->matcher);
    return TB_OK;
}

static tb_status join_whole(tb_join_task *task, const input *in, int side, unsigned owned_sides,
                            tb_error *err)
{
    bool owns_other = owned_sides >> !side & 1;
    pass pairing = {task, in, side, .owns_table = owned_sides >> side & 1,
                    .probe_outputs = TB_PROBE_PAIRS | (owns_other ? TB_PROBE_ALONE : 0)};
    TB_TRY(run_pass(&pairing, err));
    if (!pairing.overflowed || !owns_other)
        return TB_OK;
    /* No one tableful could tell that a probing row has no partner, so the sides change places. */
    return run_pass(&(pass){task, in, !side, .owns_table = true}, err);
}

typedef struct cutter {
    tb_join_task *task;
    input *parts;
    int side;
    int role;
    uint64_t depth;
    tb_block_writer *writer;
} cutter;

static tb_block_writer *new_writer(tb_join_task *task, int side, tb_block_sink sink, void *self)
{
    uint64_t share = task->limit_bytes / 8;
    return tb_block_writer_new(&(tb_block_writer_spec){
        &task->matcher.layout->exchange.sides[side].row, task->matcher.output.columns[side],
        share > MIN_WRITER_BYTES ? share : MIN_WRITER_BYTES, sink, self});
}

static tb_status store_part(void *self, tb_window window, uint32_t part, tb_bytes block,
                            tb_error *err)
{
    (void)window;
    cutter *cut = self;
    return tb_block_store_add(&cut->parts[part].stores[cut->side][cut->role], &cut->task->spill,
                              block, err);
}

static tb_status cut_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    cutter *cut = self;
    tb_row_keys *keys = &cut->task->matcher.keys[cut->side];
    TB_TRY(
        tb_row_keys_read(keys, &cut->task->matcher.layout->exchange, cut->side, rows, count, err));
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = keys->items[i].is_null ? i : keys->items[i].hash;
        uint32_t part = tb_hash_integer(hash + cut->depth) % PART_COUNT;
        TB_TRY(tb_block_writer_add(cut->writer, tb_global_window(), part, rows[i].items, err));
    }
    return TB_OK;
}

static tb_status cut_store(cutter cut, tb_block_store store, tb_error *err)
{
    cut.writer = new_writer(cut.task, cut.side, store_part, &cut);
    if (!cut.writer)
        return tb_error_nomem(err);
    tb_status status = visit_store(cut.task, cut.side, store, cut_rows, &cut, err);
    if (status == TB_OK)
        status = tb_block_writer_flush(cut.writer, err);
    tb_block_writer_free(cut.writer);
    return status;
}

static tb_status join_input(tb_join_task *task, const input *in, unsigned owned_sides,
                            unsigned depth, uint64_t parent_bytes, tb_error *err)
{
    int side = table_estimate(task, in, TB_RIGHT) <= table_estimate(task, in, TB_LEFT);
    uint64_t bytes = table_estimate(task, in, side);
    if (bytes <= tb_key_table_budget(task->limit_bytes))
        return join_whole(task, in, side, owned_sides, err);
    if (depth == MAX_DEPTH || bytes > parent_bytes - parent_bytes / 8) {
        /* Few keys are left, and a table holds each bare key once. */
        bool right_shrinks = task->matcher.layout->exchange.sides[TB_RIGHT].keys_only;
        return join_whole(task, in, right_shrinks ? TB_RIGHT : side, owned_sides, err);
    }

    input parts[PART_COUNT] = {0};
    uint64_t file_size = task->spill.file_size;
    tb_status status = TB_OK;
    for (int i = 0; i < 4 && status == TB_OK; i++)
        status =
            cut_store((cutter){task, parts, i / 2, i % 2, depth}, in->stores[i / 2][i % 2], err);
    for (int i = 0; i < PART_COUNT; i++) {
        if (status == TB_OK)
            status = join_input(task, &parts[i], owned_sides, depth + 1, bytes, err);
        clear_input(task, &parts[i]);
    }
    return status == TB_OK ? tb_spill_file_truncate(&task->spill, file_size, err) : status;
}

tb_status tb_join_task_run(tb_join_task *task, unsigned owned_sides, tb_error *err)
{
    for (int side = 0; side < 2; side++)
        if (!tb_side_tracks_matches(&task->matcher.layout->exchange.sides[side]))
            owned_sides &= ~(1U << side);
    return join_input(task, &task->all, owned_sides, 0, UINT64_MAX, err);
}

static tb_status pin_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    tb_join_task *task = self;
    size_t taken = 0;
    if (task->pinned_fits)
        TB_TRY(tb_matcher_insert(&task->matcher, rows, count, false, &taken, err));
    task->pinned_fits = taken == count;
    return TB_OK;
}

tb_status tb_join_task_pin(tb_join_task *task, int side, tb_error *err)
{
    task->pinned_side = side;
    task->pinned_fits = true;
    task->pinned_file_size = task->spill.file_size;
    TB_TRY(start_table(task, &task->all, side, err));
    TB_TRY(visit_store(task, side, task->all.stores[side][ROWS], pin_rows, task, err));
    if (!task->pinned_fits) {
        tb_matcher_clear(&task->matcher);
        return TB_OK;
    }
    clear_input(task, &task->all);
    tb_matcher_optimise(&task->matcher);
    return tb_spill_file_truncate(&task->spill, 0, err);
}

static tb_status defer_block(void *self, tb_window window, uint32_t partition, tb_bytes block,
                             tb_error *err)
{
    (void)window;
    (void)partition;
    tb_join_task *task = self;
    return tb_join_task_add(task, !task->pinned_side, false, block, err);
}

tb_status tb_join_task_send_rows(tb_join_task *task, const tb_value *rows, size_t count,
                                 tb_error *err)
{
    if (task->pinned_fits) {
        task->input_rows += count;
        return tb_matcher_probe(&task->matcher, rows, count, TB_PROBE_PAIRS | TB_PROBE_ALONE, err);
    }
    if (!task->deferred)
        task->deferred = new_writer(task, !task->pinned_side, defer_block, task);
    if (!task->deferred)
        return tb_error_nomem(err);
    for (size_t i = 0; i < count; i++)
        TB_TRY(tb_block_writer_add(task->deferred, tb_global_window(), 0, rows[i].items, err));
    return TB_OK;
}

tb_status tb_join_task_drain(tb_join_task *task, tb_error *err)
{
    if (task->deferred)
        TB_TRY(tb_block_writer_flush(task->deferred, err));
    int side = !task->pinned_side;
    tb_block_store *sent = &task->all.stores[side][ROWS];
    if (!sent->size.rows)
        return TB_OK;
    task->input_rows += side_size(&task->all, task->pinned_side).rows;
    TB_TRY(tb_join_task_run(task, 1U << side, err));
    tb_block_store_clear(sent, &task->spill);
    return tb_spill_file_truncate(&task->spill, task->pinned_file_size, err);
}

const tb_matcher *tb_join_task_matcher(const tb_join_task *task)
{
    return &task->matcher;
}

void tb_join_task_count_rows(tb_join_task *task, size_t count)
{
    task->input_rows += count;
}

bool tb_join_task_defers(const tb_join_task *task)
{
    return !task->pinned_fits;
}

const bool *tb_join_task_columns(const tb_join_task *task, int side)
{
    return task->matcher.output.columns[side];
}

tb_join_usage tb_join_task_take_usage(tb_join_task *task)
{
    tb_join_usage usage = {task->input_rows, task->spill.written_bytes};
    task->input_rows = task->spill.written_bytes = 0;
    return usage;
}
