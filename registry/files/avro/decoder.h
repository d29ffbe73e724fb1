/* Avro records to rows. It works on any bytes, such as a block's or a message's. A bound schema is
 * only read, so threads may share one. */
#ifndef TB_FILES_AVRO_DECODER_H
#define TB_FILES_AVRO_DECODER_H

#include "files/avro/schema.h"
#include "files/values/stand_ins.h"

/* Ties the writer's schema to the row type wanted, which it borrows. Fields match by name. One that
 * the writer lacks is null; one that the type lacks is skipped, unless `refuses_extra_fields`. A
 * field with a negative entry in `slots`, which may be NULL, is skipped too. */
TB_MUST_CHECK tb_status tb_avro_bind(tb_avro_node *record, const tb_type *row, const int32_t *slots,
                                     bool refuses_extra_fields, tb_arena *arena, tb_error *err);

/* The same in full. */
typedef struct tb_avro_wish {
    const tb_type *row;
    tb_name_rule rule; /* Whose names the row has. */
    const int32_t *slots;
    bool refuses_extra_columns;
    bool refuses_extra_fields; /* In nested records. */
    tb_bytes guide;            /* Optional: see guide.h. */
    tb_calendar calendar;      /* The writer's. */
    tb_time_options times;
    tb_stand_ins *stand_ins; /* Optional. */
    bool doubts_names;       /* See tb_columns_check_slips. */
} tb_avro_wish;

TB_MUST_CHECK tb_status tb_avro_bind_wish(tb_avro_node *record, const tb_avro_wish *wish,
                                          tb_arena *arena, tb_error *err);

/* Consumes one record, and puts each field into `row` at its slot, or without `slots` at its own
 * position. Values point into the input and into `arena`. TB_INVALID means a value that its type
 * cannot hold, and the record is consumed all the same. TB_IO means bytes that are not Avro. */
TB_MUST_CHECK tb_status tb_avro_decode(const tb_avro_node *record, const int32_t *slots,
                                       tb_bytes *in, tb_arena *arena, tb_value *row, tb_error *err);

/* The same for one value of any bound node. */
TB_MUST_CHECK tb_status tb_avro_decode_value(const tb_avro_node *node, tb_bytes in, tb_arena *arena,
                                             tb_value *out, tb_error *err);

#endif
