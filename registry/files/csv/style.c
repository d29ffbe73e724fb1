/* Finding how one file writes its numbers and dates. Every piece of the file does this from the
 * same rows, and so comes to the same answer. */
#include "files/csv/reader.h"
#include "files/values/guess.h"

typedef struct gathering {
    tb_style shown;
    tb_style needed; /* Both bits of each pair that a value is known to depend on. */
} gathering;

/* Every column gives evidence, read or not, so that a value's meaning does not depend on that. */
static size_t gather_chunk(tb_csv_reader *self, const tb_chunk *chunk, gathering *found)
{
    const tb_csv_record *record = &self->record;
    size_t at = 0;
    for (size_t next; at < chunk->size; at = next) {
        if (!(next = tb_csv_record_at(&self->layout.dialect, chunk, at, &self->record)))
            break;
        bool fits = tb_csv_record_fits(self->options, &self->layout, record);
        for (size_t i = 0; fits && i < self->column_count; i++) {
            tb_csv_column *column = &self->columns[i];
            if (column->cell >= record->count)
                continue;
            tb_bytes text = tb_trim(tb_csv_cell_bytes(chunk, record->cells[column->cell]));
            column->style |= tb_style_shown(column->field->type.kind, text, &found->needed);
            found->shown |= column->style;
        }
    }
    return at;
}

static bool is_unsettled(const tb_csv_reader *self, const gathering *found)
{
    tb_style known = found->shown | tb_csv_chosen_style(self->options);
    return (found->needed & TB_STYLE_MARKS && !(known & TB_STYLE_MARKS)) ||
           (found->needed & TB_STYLE_ORDERS && !(known & TB_STYLE_ORDERS));
}

/* Reads the head, and while that leaves a doubt, as far as a survey could have. */
static tb_status gather(tb_csv_reader *self, gathering *found, tb_error *err)
{
    const tb_source_options *options = &self->options->source;
    int64_t offset = self->layout.data_start;
    for (size_t size = TB_HEAD_BYTES;;) {
        tb_chunk chunk;
        TB_TRY(tb_scanner_load(&self->scanner, offset, size, &chunk, err));
        size_t used = gather_chunk(self, &chunk, found);
        offset += (int64_t)used;
        if (chunk.is_last || !is_unsettled(self, found) ||
            offset - self->layout.data_start >= options->sample_bytes ||
            (!used && size >= (size_t)options->max_record_bytes))
            return TB_OK;
        size = used ? TB_HEAD_BYTES : size * 2;
    }
}

tb_status tb_csv_find_styles(tb_csv_reader *self, const tb_read *read, tb_error *err)
{
    bool has_notes = read->notes.size > 0 && read->notes.data[read->notes.size - 1] == '\0';
    char *letters = NULL;
    tb_style sampled = has_notes ? (tb_style)strtoul(read->notes.data, &letters, 10) : 0;
    size_t letter_count = letters && *letters == ' ' ? strlen(++letters) : 0;
    gathering found = {.needed = sampled};
    TB_TRY(gather(self, &found, err));
    tb_style shared = tb_csv_shared_style(&self->layout, found.shown, read->is_inferred);
    /* Another file's decimal commas settle nothing, but they do put 1.234 in doubt. */
    shared = tb_style_or(shared, sampled & TB_STYLE_COMMA ? TB_STYLE_MARKS : 0);
    for (size_t i = 0; i < self->column_count; i++) {
        tb_csv_column *column = &self->columns[i];
        column->style =
            tb_style_or(tb_csv_chosen_style(self->options), tb_style_or(column->style, shared));
        /* As an integer, 12.000 is more likely thousands than a fraction. */
        if (tb_kind_is_integer(column->field->type.kind))
            column->style = tb_style_or(column->style, TB_STYLE_MARKS);
        size_t field = (size_t)(column->field - read->type.fields);
        column->may_be_versions = field < letter_count && letters[field] == TB_CSV_NOTE_VERSIONS;
        column->may_be_ids = field < letter_count && letters[field] == TB_CSV_NOTE_IDS;
        column->style |= read->is_inferred ? TB_STYLE_GUESSED : 0;
    }
    return TB_OK;
}
