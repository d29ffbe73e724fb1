/* The step of write_sql that turns rows into notes. A stream's rows, and a small bundle's, travel
 * in them. A large bundle's are staged, so that the runner need not hold them. */
#include "database/notes.h"
#include "database/staging.h"

enum {
    NOTE_BYTES = 1 << 20
};

typedef struct stager {
    tb_sql_target target;
    bool may_stage;
    tb_sql_staging staging;
    tb_buffer note; /* The rows that are not yet sent. */
    int64_t rows;
    tb_window window;
    int64_t timestamp_ms; /* The latest of those rows'. */
} stager;

static tb_status setup(void *self, tb_context *ctx, tb_error *err)
{
    stager *s = self;
    TB_TRY(
        tb_sql_target_init(&s->target, ctx->host, ctx->options, ctx->input_type, ctx->params, err));
    s->may_stage = s->target.pace == TB_SQL_ONE_COMMIT;
    return TB_OK;
}

/* FNV-1a. */
static int64_t hash_of(tb_bytes cells)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (size_t i = 0; i < cells.size; i++)
        hash = (hash ^ (uint8_t)cells.data[i]) * UINT64_C(1099511628211);
    return (int64_t)hash;
}

static tb_status write_cell(stager *s, uint32_t index, tb_value value, tb_error *err)
{
    const tb_field *field = &s->target.row_type->fields[index];
    if (value.is_null) {
        if (s->target.upserts && tb_sql_target_is_key(&s->target, index))
            return tb_error_set(err, TB_INVALID, "key '%s' is null, so the row cannot be upserted",
                                field->name);
        tb_sql_cell_write_null(&s->note);
        return TB_OK;
    }
    size_t start = tb_sql_cell_start(&s->note);
    tb_status status = s->target.db.driver->write_value(&field->type, value, &s->note, err);
    tb_sql_cell_end(&s->note, start);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "field '%s'", field->name);
}

static tb_status add_row(stager *s, const tb_context *ctx, tb_value row, tb_error *err)
{
    if (!s->rows++) {
        tb_buffer_append_byte(&s->note, TB_SQL_NOTE_ROWS);
        s->window = ctx->window;
        s->timestamp_ms = ctx->timestamp_ms;
    } else if (ctx->timestamp_ms > s->timestamp_ms) {
        s->timestamp_ms = ctx->timestamp_ms;
    }
    size_t start = s->note.size;
    for (uint32_t i = 0; i < s->target.row_type->field_count; i++)
        TB_TRY(write_cell(s, i, row.items[i], err));
    TB_TRY(tb_buffer_check(&s->note, err));
    if (s->target.upserts)
        tb_sql_cell_write_integer(
            &s->note, s->target.pace == TB_SQL_ONE_COMMIT
                          ? hash_of(tb_bytes_of(s->note.data + start, s->note.size - start))
                          : ctx->timestamp_ms);
    return tb_buffer_check(&s->note, err);
}

static tb_status start_staging(stager *s, tb_error *err)
{
    tb_status status = tb_sql_staging_open(&s->target, &s->staging, err);
    if (status != TB_UNSUPPORTED)
        return tb_sql_blame(&s->target.db, status, err);
    tb_log(s->target.db.host, TB_LOG_WARNING,
           "%s: the runner will hold the rows until the commit, since they cannot be staged; "
           "'staging_schema' can name a schema where they can: %s",
           s->target.db.name, err->message);
    tb_sql_disconnect(&s->target.db);
    s->may_stage = false;
    return TB_OK;
}

static tb_status send_rows(stager *s, tb_context *ctx, tb_error *err)
{
    if (!s->rows)
        return TB_OK;
    if (s->may_stage && s->note.size >= NOTE_BYTES && !s->staging.staged.place)
        TB_TRY(start_staging(s, err));
    tb_bytes cells = tb_bytes_of(s->note.data + 1, s->note.size - 1);
    if (s->staging.staged.place)
        TB_TRY(tb_sql_blame(&s->target.db,
                            tb_sql_staging_add(&s->target, &s->staging, cells, s->rows, err), err));
    else
        TB_TRY(tb_sql_note_emit(ctx, &s->note, s->window, s->timestamp_ms, err));
    s->note.size = 0;
    s->rows = 0;
    return TB_OK;
}

static tb_status process(void *self, tb_context *ctx, tb_value row, tb_error *err)
{
    stager *s = self;
    if (s->note.size >= NOTE_BYTES || !tb_window_equal(s->window, ctx->window))
        TB_TRY(send_rows(s, ctx, err));
    return add_row(s, ctx, row, err);
}

static tb_status finish_bundle(void *self, tb_context *ctx, tb_error *err)
{
    stager *s = self;
    TB_TRY(send_rows(s, ctx, err));
    if (!s->staging.staged.place)
        return TB_OK;
    TB_TRY(tb_sql_blame(&s->target.db,
                        tb_sql_staging_finish(&s->target, &s->staging, &s->note, err), err));
    TB_TRY(tb_sql_note_emit(ctx, &s->note, s->window, s->timestamp_ms, err));
    s->note.size = 0;
    return TB_OK;
}

static void teardown(void *self)
{
    stager *s = self;
    tb_sql_staging_abandon(&s->target, &s->staging);
    tb_sql_deinit(&s->target.db);
    tb_buffer_deinit(&s->note);
}

const tb_dofn tb_sql_stage_dofn = {
    .struct_size = sizeof(tb_dofn),
    .name = "stage",
    .self_size = sizeof(stager),
    .setup = setup,
    .process = process,
    .finish_bundle = finish_bundle,
    .teardown = teardown,
};
