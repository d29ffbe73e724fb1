/* Partition values, which the log holds as text. Fields are those of the physical view. */
#ifndef TB_DELTA_PARTITION_H
#define TB_DELTA_PARTITION_H

#include "delta/schema.h"

/* One column's value in an add action. It points into the action and into `arena`. */
TB_MUST_CHECK tb_status tb_delta_partition_value(const tb_field *field, const json_t *add,
                                                 tb_arena *arena, tb_value *out, tb_error *err);

/* Sets one member of a partitionValues object. */
TB_MUST_CHECK tb_status tb_delta_partition_set(const tb_field *field, tb_value value,
                                               json_t *values, tb_error *err);

/* Appends the folders, each with its slash, of a file that has these partitionValues. */
void tb_delta_partition_folders(json_t *values, tb_buffer *out);

/* Appends a timestamp with 3 or 6 digits of fraction, and with a Z unless it is zoneless. */
void tb_delta_print_timestamp(const tb_type *type, int64_t micros, char separator, int digits,
                              tb_buffer *out);

#endif
