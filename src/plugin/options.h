/* From what a caller sent to a transform's options struct, in two steps. Checking gives the
 * canonical row, which is what payloads store; binding gives the struct. Results live in the arena
 * given. */
#ifndef TB_PLUGIN_OPTIONS_H
#define TB_PLUGIN_OPTIONS_H

#include "plugin/registry.h"

/* A row with its type, as in a configuration payload. */
typedef struct tb_config {
    tb_type type;
    tb_value row;
} tb_config;

/* Checks a plugin's declarations: types, offsets, names and defaults. */
TB_MUST_CHECK tb_status tb_options_check_table(const tb_entry *entry, tb_error *err);

/* The configuration schema: one field for each option, nullable unless required. */
TB_MUST_CHECK tb_status tb_options_schema(const tb_entry *entry, tb_arena *arena, tb_type *out,
                                          tb_error *err);

/* Matches `given` to the options by name, and gives a row of tb_options_schema with defaults filled
 * in and paths made absolute against the current folder. Secret references stay references. */
TB_MUST_CHECK tb_status tb_options_check(const tb_entry *entry, const tb_config *given,
                                         tb_arena *arena, tb_config *out, tb_error *err);

/* The same for options typed as text. A list is a repeated name or a JSON array; a map is repeated
 * "key=value" entries or a JSON object; error handling is the tag. */
TB_MUST_CHECK tb_status tb_options_parse(const tb_entry *entry, const tb_setting *settings,
                                         size_t count, tb_arena *arena, tb_config *out,
                                         tb_error *err);

/* Checks `config` (so one stored by an older version gains new defaults), resolves secret
 * references, and gives the transform's struct. */
TB_MUST_CHECK tb_status tb_options_bind(const tb_entry *entry, const tb_config *config,
                                        tb_arena *arena, const void **options, tb_error *err);

/* Fails, naming the option, if a canonical row holds a secret that is not a reference. */
TB_MUST_CHECK tb_status tb_options_require_references(const tb_entry *entry,
                                                      const tb_config *config, tb_error *err);

/* Replaces each such secret of a canonical row with a handle; see secrets.h. */
TB_MUST_CHECK tb_status tb_options_hold_secrets(const tb_entry *entry, tb_config *config,
                                                tb_arena *arena, tb_error *err);

#endif
