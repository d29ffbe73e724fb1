/* The table properties in a metaData action. */
#ifndef TB_DELTA_PROPERTIES_H
#define TB_DELTA_PROPERTIES_H

#include <tiebeam/option.h>

#include "common/json.h"

#define TB_DELTA_FILE_RETENTION "delta.deletedFileRetentionDuration"
#define TB_DELTA_TRANSACTION_RETENTION "delta.setTransactionRetentionDuration"
#define TB_DELTA_HOUR_MS INT64_C(3600000)

/* NULL when it is not set. */
const char *tb_delta_property(const json_t *metadata, const char *name);

/* In any letter case. */
bool tb_delta_property_is(const json_t *metadata, const char *name, const char *value);

/* Reads a property such as "interval 1 week 2 days". */
TB_MUST_CHECK tb_status tb_delta_duration(const json_t *metadata, const char *name,
                                          int64_t fallback_ms, int64_t *out_ms, tb_error *err);

/* How long tombstones and their files are kept. */
TB_MUST_CHECK tb_status tb_delta_file_retention(const json_t *metadata, int64_t *out_ms,
                                                tb_error *err);

/* The number of commits from one checkpoint to the next. */
int64_t tb_delta_checkpoint_interval(const json_t *metadata);

/* How many leading columns get statistics: enough to cover all that readers expect them for. */
size_t tb_delta_stats_columns(const json_t *metadata);

/* Refuses a property for a new table that is malformed, or that would switch on a feature. */
TB_MUST_CHECK tb_status tb_delta_check_properties(const tb_string_map *properties, tb_error *err);

#endif
