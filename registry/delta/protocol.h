/* Which tables Tiebeam may read and change. Each refusal names the feature. */
#ifndef TB_DELTA_PROTOCOL_H
#define TB_DELTA_PROTOCOL_H

#include "delta/snapshot.h"

/* Each asks more of the writer than the one before. */
typedef enum tb_delta_change {
    TB_DELTA_VACUUM,
    TB_DELTA_COMPACT,
    TB_DELTA_APPEND,
    TB_DELTA_OVERWRITE,
} tb_delta_change;

typedef enum tb_delta_mapping {
    TB_DELTA_UNMAPPED,
    TB_DELTA_BY_NAME,
    TB_DELTA_BY_ID,
} tb_delta_mapping;

TB_MUST_CHECK tb_status tb_delta_check_readable(const tb_delta_snapshot *snapshot, tb_error *err);

/* Passes when there is no table yet. */
TB_MUST_CHECK tb_status tb_delta_check_writable(const tb_delta_snapshot *snapshot,
                                                tb_delta_change change, tb_error *err);

tb_delta_mapping tb_delta_column_mapping(const json_t *protocol, const json_t *metadata);

/* The first version whose time is in its commitInfo, or INT64_MAX. */
int64_t tb_delta_first_dated_version(const tb_delta_snapshot *snapshot);

#endif
