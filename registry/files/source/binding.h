/* A tb_read that is fitted to an output's columns, and to the path of one file after another. */
#ifndef TB_FILES_SOURCE_BINDING_H
#define TB_FILES_SOURCE_BINDING_H

#include "columns/assembly.h"
#include "files/source/steps.h"

/* Starts zeroed. Its owner sets `claim_until`, `claim_file`, `emit`, `emit_columns` and
 * `reject_rows`. */
typedef struct tb_binding {
    union { /* First, so that it leads back here. */
        tb_read read;
        tb_source_read source;
    };
    tb_file_format format;
    int32_t *usual_slots; /* Before a path supplies any. The owner may mark some as unused. */
    int32_t *slots;
    tb_value *row_values; /* One for each of the read's rows. */
    tb_type file_columns; /* Of one file, once a folder's name has called for them. */
    tb_predicate *filter;
    tb_assembly assembly; /* Adds the path's fields to the format's columns. */
    tb_arena arena;
} tb_binding;

/* Borrows `output`, and what `spec` points to. Deinit the binding after a failure too. */
TB_MUST_CHECK tb_status tb_binding_init(tb_binding *self, tb_host *host,
                                        const tb_source_options *options,
                                        const tb_source_spec *spec, const tb_type *output,
                                        tb_error *err);
void tb_binding_deinit(tb_binding *self);

/* Gives the read the `filter` option, if there is one. */
TB_MUST_CHECK tb_status tb_binding_take_filter(tb_binding *self, tb_error *err);

/* Fills in the fields that come from the path, and their bounds. Borrows it until the next call. */
TB_MUST_CHECK tb_status tb_binding_enter_file(tb_binding *self, const tb_file_entry *file,
                                              size_t base_size, tb_error *err);

#endif
