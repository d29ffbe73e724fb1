/* The options of `query`. */
#ifndef TB_QUERY_OPTIONS_H
#define TB_QUERY_OPTIONS_H

#include <tiebeam/option.h>

typedef struct tb_query_options {
    const char *sql;
    tb_string_map parameters;
    const char *time_zone;
    tb_maybe_int num_partitions;
    int64_t broadcast_threshold_bytes;
    int64_t memory_limit_bytes;
    const char *spill_directory;
    tb_string_map storage_options;
    const char *working_directory;
    bool explain;
} tb_query_options;

#endif
