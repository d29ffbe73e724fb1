#include "show_rows.h"

#include <errno.h>
#include <inttypes.h>

#include "call.h"
#include "common/print.h"
#include "direct/direct.h"
#include "plugin/access.h"
#include "row_table.h"

typedef struct display {
    const tb_direct *direct;
    const char *tag;
    int64_t limit;
    int64_t shown;
    int64_t elsewhere;
    tb_row_format format;
    tb_row_table table;
    tb_buffer line;
} display;

static tb_status show(void *state, const char *tag, tb_value value, const tb_envelope *envelope,
                      tb_error *err)
{
    (void)envelope;
    display *self = state;
    if (strcmp(tag, self->tag) != 0) {
        self->elsewhere++;
        return TB_OK;
    }
    if (self->format == TB_ROWS_AS_TEXT) {
        tb_value text = value.items[0];
        fwrite(text.data, 1, text.size, stdout);
        if (text.size && text.data[text.size - 1] != '\n')
            putchar('\n');
    } else if (self->format == TB_ROWS_AS_JSON) {
        self->line.size = 0;
        tb_print_json(self->table.type, value, &self->line);
        tb_buffer_append_byte(&self->line, '\n');
        TB_TRY(tb_buffer_check(&self->line, err));
        fwrite(self->line.data, 1, self->line.size, stdout);
    } else {
        TB_TRY(tb_row_table_add(&self->table, value, err));
    }
    if (ferror(stdout) && (errno != EPIPE || !tb_access_is_preview()))
        return tb_error_set(err, TB_IO, "writing to standard output: %s", strerror(errno));
    if (++self->shown == self->limit || ferror(stdout))
        return tb_error_set(err, TB_CANCELLED, "the preview has enough rows");
    return TB_OK;
}

/* A stream may wait a long time for its next row. */
static void show_pending(void *state)
{
    display *self = state;
    if (self->format == TB_ROWS_AS_TABLE && self->shown > 0)
        tb_row_table_flush(&self->table);
    fflush(stdout);
}

static tb_status unknown_output(const display *self, tb_error *err)
{
    tb_buffer tags = {0};
    const char *tag;
    for (size_t i = 0; (tag = tb_direct_output_tag(self->direct, i)); i++)
        tb_buffer_printf(&tags, "%s%s", i ? ", " : "", tag);
    tb_error_format(err, "there is no output '%s'; the outputs are: %s", self->tag,
                    tb_buffer_text(&tags));
    tb_buffer_deinit(&tags);
    return TB_USAGE;
}

static tb_status print_rows(display *self, tb_direct *direct, tb_error *err)
{
    const tb_type *type = tb_direct_output_type(direct, self->tag);
    if (!type)
        return unknown_output(self, err);
    TB_TRY(tb_row_table_init(&self->table, type, stdout, err));
    tb_direct_observer observer = {self, show, NULL, show_pending};
    tb_status status = tb_direct_run(direct, &observer, err);
    if (self->format == TB_ROWS_AS_TABLE && (status == TB_OK || self->shown > 0))
        tb_row_table_flush(&self->table);
    fflush(stdout);
    if (self->elsewhere > 0)
        fprintf(stderr, "%" PRId64 " %s to other outputs; --output TAG shows one\n",
                self->elsewhere, self->elsewhere == 1 ? "row went" : "rows went");
    return status;
}

static tb_status require_source(const tb_entry *entry, tb_error *err)
{
    for (size_t i = 0; i < entry->input_count; i++)
        if (!entry->input_is_optional[i])
            return tb_error_set(err, TB_USAGE,
                                "%s needs an input, and only a source runs without a pipeline; "
                                "`tiebeam expand` shows its output schema",
                                entry->transform.name);
    return TB_OK;
}

tb_status tb_cli_row_format(const tb_invocation *call, tb_row_format *out, tb_error *err)
{
    static const char *const names[] = {[TB_ROWS_AS_TABLE] = "table", [TB_ROWS_AS_JSON] = "jsonl"};
    size_t format;
    TB_TRY(tb_flag_choice(call, "format", names, TB_COUNT(names), &format, err));
    *out = (tb_row_format)format;
    return TB_OK;
}

tb_status tb_cli_print_source(const tb_registry *registry, const tb_local_call *source,
                              const char *tag, tb_row_format format, int64_t limit, tb_error *err)
{
    tb_direct *direct;
    TB_TRY(tb_direct_new(registry, source, &direct, err));
    display self = {.direct = direct, .tag = tag, .limit = limit, .format = format};
    tb_status status = print_rows(&self, direct, err);
    tb_row_table_deinit(&self.table);
    tb_buffer_deinit(&self.line);
    tb_direct_free(direct);
    return status;
}

static tb_status run_source(const tb_invocation *call, int64_t limit, const tb_registry *registry,
                            tb_arena *arena, tb_error *err)
{
    tb_row_format format;
    tb_local_call source = {0};
    TB_TRY(tb_cli_row_format(call, &format, err));
    TB_TRY(tb_cli_read_call(call, registry, arena, &source.entry, &source.config, err));
    TB_TRY(require_source(source.entry, err));
    return tb_cli_print_source(registry, &source, tb_flag_text(call, "output"), format, limit, err);
}

tb_status tb_cli_show_rows(const tb_invocation *call, int64_t limit, tb_error *err)
{
    tb_registry *registry;
    TB_TRY(tb_cli_open_registry(call, &registry, err));
    tb_arena arena = {0};
    tb_status status = run_source(call, limit, registry, &arena, err);
    tb_arena_deinit(&arena);
    tb_registry_free(registry);
    return status;
}
