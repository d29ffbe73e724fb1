/* Beam's names for Tiebeam's types. Private to this folder. */
#ifndef TB_DATA_BEAM_TYPES_H
#define TB_DATA_BEAM_TYPES_H

#include <tiebeam/type.h>

#include "proto/schema.pb-c.h"

#define TB_DATE_URN "beam:logical_type:date:v1"
#define TB_DECIMAL_URN "beam:logical_type:decimal:v1"
#define TB_FIXED_DECIMAL_URN "beam:logical_type:fixed_decimal:v1"
#define TB_MICROS_INSTANT_URN "beam:logical_type:micros_instant:v1"
#define TB_MILLIS_INSTANT_URN "beam:logical_type:millis_instant:v1"
#define TB_TIMESTAMP_URN "beam:logical_type:timestamp:v1"

/* Indexed by Beam's AtomicType. */
extern const tb_kind tb_atomic_kinds[BEAM__ATOMIC_TYPE__BYTES + 1];

/* The row that represents a TIMESTAMP: whole seconds, then `digits` digits of a second. */
extern const tb_type tb_micros_instant_row;
const tb_type *tb_subseconds_row(uint8_t digits);

#endif
