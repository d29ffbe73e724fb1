/* Notes: JSON objects that a writer's steps send to the one that commits. They are the values of a
 * KV<BYTES, BYTES> with an empty key, so a GroupByKey gathers those of each window. */
#ifndef TB_STREAMS_NOTES_H
#define TB_STREAMS_NOTES_H

#include <jansson.h>
#include <tiebeam/plugin.h>

tb_type tb_note_type(void);

/* Emits to the step's last output, from any callback. Takes NULL for a failure to make the note. */
TB_MUST_CHECK tb_status tb_note_emit_take(tb_context *ctx, tb_window window, json_t *note,
                                          tb_error *err);

/* Appends the notes of a grouped element to an array. */
TB_MUST_CHECK tb_status tb_notes_read(tb_context *ctx, tb_value grouped, json_t *notes,
                                      tb_error *err);

#endif
