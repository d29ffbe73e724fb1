/* The steps of write_sql that begin a run and commit its rows. */
#include "database/commit.h"
#include "database/ledger.h"
#include "database/notes.h"
#include "database/staging.h"
#include "streams/contents.h"
#include "streams/run_id.h"
#include "util/clock.h"

enum {
    PRUNING_PERIOD_MS = 60 * 60 * 1000
};

static tb_status init_target(tb_sql_target *target, const tb_context *ctx, tb_error *err)
{
    return tb_sql_target_init(target, ctx->host, ctx->options, &ctx->output_types[1], ctx->params,
                              err);
}

/* The note also gives an empty input a commit. */
static tb_status name_run(void *self, tb_context *ctx, tb_value impulse, tb_error *err)
{
    (void)self;
    (void)impulse;
    tb_run_id run;
    TB_TRY(tb_run_id_get(ctx, &run, err));
    tb_buffer note = {0};
    tb_buffer_append_byte(&note, TB_SQL_NOTE_RUN);
    tb_sql_cell_write_text(&note, run.text);
    tb_status status = tb_sql_note_emit(ctx, &note, ctx->window, ctx->timestamp_ms, err);
    tb_buffer_deinit(&note);
    return status;
}

const tb_dofn tb_sql_name_run_dofn = {sizeof(tb_dofn), "name_run", .process = name_run};

/* Reports early what the commit would. */
static tb_status check_target(tb_sql_target *target, const tb_context *ctx, tb_value run_note,
                              tb_error *err)
{
    bool exists, has_committed = false;
    tb_bytes cells = tb_bytes_of(run_note.data + 1, run_note.size - (run_note.size > 0)), run_id;
    TB_TRY(tb_sql_cell_take(&cells, &run_id, err));
    TB_TRY(init_target(target, ctx, err));
    TB_TRY(tb_sql_target_open(target, &exists, err));
    tb_sql_staging_sweep(target);
    if (target->upserts)
        return TB_OK;

    const char *given = target->options->commit_id;
    tb_sql_ledger ledger = {given ? tb_commit_id_name(given) : run_id.data};
    TB_TRY(tb_sql_ledger_open(&ledger, target, err));
    TB_TRY(tb_sql_ledger_has_id(&ledger, &has_committed, err));
    bool must_be_empty = exists && target->options->mode == TB_SQL_CREATE && !has_committed;
    return must_be_empty ? tb_sql_target_check_empty(target, err) : TB_OK;
}

static tb_status begin(void *self, tb_context *ctx, tb_value run, tb_error *err)
{
    (void)self;
    tb_sql_target target = {0};
    tb_status status = tb_sql_blame(&target.db, check_target(&target, ctx, run.items[1], err), err);
    tb_sql_deinit(&target.db);
    return status == TB_OK ? tb_emit(ctx, run, err) : status;
}

const tb_dofn tb_sql_begin_dofn = {sizeof(tb_dofn), "begin", .process = begin};

typedef struct arrival {
    tb_window window;
    int64_t timestamp_ms;
    size_t order;
    tb_bytes note;
} arrival;

/* A bundle's windows come in any order, and an upsert must make the earlier first. So the notes
 * wait for the bundle's end. */
typedef struct committer {
    tb_buffer arrivals;
    tb_arena arena; /* Behind their notes. */
    int64_t next_pruning_ms;
} committer;

static tb_status keep_note(committer *c, const tb_context *ctx, tb_value note, tb_error *err)
{
    arrival kept = {ctx->window, ctx->timestamp_ms, c->arrivals.size,
                    tb_bytes_of(tb_arena_copy(&c->arena, note.data, note.size), note.size)};
    tb_buffer_append(&c->arrivals, &kept, sizeof kept);
    return kept.note.data ? tb_buffer_check(&c->arrivals, err) : tb_error_nomem(err);
}

/* Takes one note or, when they are grouped, all of a window's. */
static tb_status keep_notes(void *self, tb_context *ctx, tb_value element, tb_error *err)
{
    if (ctx->input_type->fields[1].type.kind != TB_ITERABLE)
        return keep_note(self, ctx, element.items[1], err);
    tb_cursor *cursor;
    const tb_value *page;
    TB_TRY(tb_cursor_open(ctx, element.items[1], &cursor, err));
    for (size_t count = 1; count;) {
        TB_TRY(tb_cursor_next(ctx, cursor, &page, &count, err));
        for (size_t i = 0; i < count; i++)
            TB_TRY(keep_note(self, ctx, page[i], err));
    }
    return TB_OK;
}

static int compare_arrivals(const void *left, const void *right)
{
    const arrival *a = left, *b = right;
    if (a->window.end_ms != b->window.end_ms)
        return a->window.end_ms < b->window.end_ms ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static tb_status commit_window(committer *c, tb_context *ctx, const arrival *arrivals, size_t count,
                               tb_error *err)
{
    tb_bytes *notes = tb_arena_array(&c->arena, count, sizeof *notes);
    if (!notes)
        return tb_error_nomem(err);
    bool is_empty = true;
    for (size_t i = 0; i < count; i++) {
        notes[i] = arrivals[i].note;
        is_empty &= notes[i].size && *notes[i].data == TB_SQL_NOTE_CONTENTS;
    }
    if (is_empty) /* The window's records gave no rows. */
        return TB_OK;
    int64_t now_ms = tb_clock_wall_ms();
    tb_sql_commit_input input = {arrivals->window, notes, count, now_ms >= c->next_pruning_ms};
    if (input.prunes_ledger)
        c->next_pruning_ms = now_ms + PRUNING_PERIOD_MS;

    int64_t rows = 0;
    tb_sql_target target = {0};
    tb_status status = init_target(&target, ctx, err);
    if (status == TB_OK)
        status = tb_sql_commit(&target, &input, &rows, err);
    status = tb_sql_blame(&target.db, status, err);
    tb_sql_deinit(&target.db);
    TB_TRY(status);

    tb_counter_add(ctx, "rows_written", rows);
    const tb_value fields[] = {tb_text(target.options->table), tb_integer(rows)};
    const tb_value summary = tb_nested(fields, 2);
    const arrival *last = &arrivals[count - 1];
    return tb_emit_batch(
        ctx, 0, &(tb_batch){&summary, NULL, 1, last->timestamp_ms, last->window, tb_no_pane()},
        err);
}

static tb_status commit_windows(void *self, tb_context *ctx, tb_error *err)
{
    committer *c = self;
    arrival *arrivals = (arrival *)c->arrivals.data;
    size_t count = c->arrivals.size / sizeof *arrivals;
    if (count)
        qsort(arrivals, count, sizeof *arrivals, compare_arrivals);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && tb_window_equal(arrivals[start].window, arrivals[end].window))
            end++;
        TB_TRY(commit_window(c, ctx, arrivals + start, end - start, err));
    }
    c->arrivals.size = 0;
    tb_arena_deinit(&c->arena);
    return TB_OK;
}

static void teardown(void *self)
{
    committer *c = self;
    tb_buffer_deinit(&c->arrivals);
    tb_arena_deinit(&c->arena);
}

const tb_dofn tb_sql_commit_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "commit",
    .self_size = sizeof(committer),
    .process = keep_notes,
    .finish_bundle = commit_windows,
    .teardown = teardown,
};
