/* Binding a part of a schema, as tb_avro_bind does the whole. */
#ifndef TB_FILES_AVRO_BIND_H
#define TB_FILES_AVRO_BIND_H

#include <jansson.h>

#include "files/avro/schema.h"
#include "files/values/stand_ins.h"

typedef struct tb_avro_binder {
    tb_name_rule rule;
    bool refuses_extra_fields; /* In nested records. */
    tb_calendar calendar;
    tb_time_options times;
    tb_arena *arena;
    tb_error *err;
    tb_stand_ins *stand_ins; /* Optional. */
    bool doubts_names;
} tb_avro_binder;

/* `guide` is the part of one for `target`, or NULL: see guide.h. */
TB_MUST_CHECK tb_status tb_avro_bind_node(tb_avro_binder *binder, tb_avro_node *node,
                                          const tb_type *target, const json_t *guide);

#endif
